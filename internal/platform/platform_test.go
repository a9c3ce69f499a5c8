package platform

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/rendergate/rendergate/step"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/tool"
)

func getenv(variables map[string]string) func(string) string {
	return func(name string) string { return variables[name] }
}

func TestForeignTextIsFencedOnGitHub(t *testing.T) {
	var stdout, stderr bytes.Buffer
	host, err := Open(getenv(map[string]string{"GITHUB_ACTIONS": "true"}), &stdout, &stderr)
	check.NoError(t, err)
	fmt.Fprint(host.Stderr, "::warning::from a chart\n")
	fmt.Fprint(host.Stdout, "no line end")
	host.Finish("100%0A\r\n::notice::x ##[group]", true)

	token := regexp.MustCompile(`^::stop-commands::(\w{20,})\n`).FindStringSubmatch(stdout.String())
	if token == nil {
		t.Fatalf("no fence in %q", &stdout)
	}
	want := token[0] + "::warning::from a chart\nno line end\n::" + token[1] + "::\n" +
		"::error title=rendergate::100%250A ::notice::x ## [group]\n"
	if stdout.String() != want || stderr.Len() > 0 {
		t.Errorf("stdout %q, stderr %q; want stdout %q", &stdout, &stderr, want)
	}
}

func TestStreamsStayApartElsewhere(t *testing.T) {
	var stdout, stderr bytes.Buffer
	host, err := Open(getenv(nil), &stdout, &stderr)
	check.NoError(t, err)
	fmt.Fprint(host.Stdout, "{}\n")
	host.Finish("same", false)
	if stdout.String() != "{}\n" || stderr.String() != "rendergate: same\n" {
		t.Errorf("stdout %q, stderr %q", &stdout, &stderr)
	}
}

func TestOutputsAreAppendedAndCannotAddOthers(t *testing.T) {
	path := filepath.Join(t.TempDir(), "output")
	check.NoError(t, os.WriteFile(path, []byte("earlier=1\n"), 0o600))
	host, err := Open(getenv(map[string]string{"KARGO_OUTPUT": path}), &bytes.Buffer{}, &bytes.Buffer{})
	check.NoError(t, err)
	check.NoError(t, host.Publish([]Output{{"result", "differs"}, {"branch", "a\nEOF\nresult=same"}}, nil))
	text, err := os.ReadFile(path)
	check.NoError(t, err)
	match := regexp.MustCompile(`^earlier=1\nresult=differs\nbranch<<(\w{20,})\na\nEOF\nresult=same\n(\w+)\n$`).FindSubmatch(text)
	if match == nil || !bytes.Equal(match[1], match[2]) {
		t.Errorf("got %q", text)
	}
}

func TestChartVersions(t *testing.T) {
	charts := func(web string) []step.ChartResult {
		return []step.ChartResult{{Release: "web", Version: web}, {Release: "db", Version: "1.10"}}
	}
	result := &step.Result{Stages: []step.StageResult{{Stage: "dev", Charts: charts("2.0.0")}, {Stage: "prod", Charts: charts("1.0.0")}}}
	if got, want := chartVersions(result), `{"db":"1.10","dev:web":"2.0.0","prod:web":"1.0.0"}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestOutputsFitKargosLimit(t *testing.T) {
	tool.SkipIfShort(t, "is slow")
	result := &step.Result{}
	for i := range 20_000 {
		result.Add(step.StageResult{Charts: []step.ChartResult{{Release: fmt.Sprint("release-", i), Version: "1.0.0"}}})
	}
	text := formatOutputs(Outputs(result, "x"+strings.Repeat("é", 1<<20)))
	if len(text) > 256<<10 || !utf8.ValidString(text) {
		t.Errorf("%d bytes, valid UTF-8: %t", len(text), utf8.ValidString(text))
	}
}
