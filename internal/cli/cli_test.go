package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/rendergate/rendergate/internal/options"
	"github.com/rendergate/rendergate/step"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/tool"
)

type ran struct {
	status         int
	stdout, stderr string
}

func invoke(ctx context.Context, environment map[string]string, args ...string) ran {
	var stdout, stderr bytes.Buffer
	p := &program{environment: environment, stdin: strings.NewReader(""), stdout: &stdout, stderr: &stderr}
	status := p.run(ctx, args)
	return ran{status, stdout.String(), stderr.String()}
}

func rendergate(t *testing.T, commandLine string) ran {
	return invoke(t.Context(), nil, strings.Fields(commandLine)...)
}

func enterShop(t *testing.T) {
	dir := t.TempDir()
	check.NoError(t, os.CopyFS(dir, os.DirFS(filepath.Join(tool.Repository(), "examples", "shop"))))
	t.Chdir(dir)
}

func resultIn(t *testing.T, text string) step.Result {
	t.Helper()
	var result step.Result
	if err := json.Unmarshal([]byte(text), &result); err != nil {
		t.Fatalf("%v in %q", err, text)
	}
	return result
}

func TestUsageErrorsAreOneMessageOrAJSONResult(t *testing.T) {
	enterShop(t)
	for commandLine, want := range map[string]string{
		"":                               "rendergate help",
		"verfy a":                        "did you mean verify?",
		"promote":                        "needs one or more stages",
		"verify a --pushh":               "unknown flag --pushh",
		"verify a --push":                "a flag of promote",
		"promote a --out x --out y":      "one out path",
		"promote a --jobs many":          "--jobs must be",
		"diff a":                         "--base",
		"stages web api":                 "one folder",
		"report":                         "one or more files",
		"report absent.json":             "absent.json",
		"report *.json":                  "no file matches",
		"verify */stages/qa --out x":     "no stage matches",
		"verify */[stages --out x":       "not a valid pattern",
		"verify a --report-file no/file": "cannot write the report file",
	} {
		got := rendergate(t, commandLine)
		if got.status != 2 || got.stdout != "" || !strings.Contains(got.stderr, want) || strings.Count(got.stderr, "\n") != 1 {
			t.Errorf("%q gave %+v, want one line with %q", commandLine, got, want)
		}
		if commandLine == "" {
			continue
		}
		got = rendergate(t, commandLine+" --output json")
		if result := resultIn(t, got.stdout); got.status != 2 || result.Verdict != step.Failed || !strings.Contains(result.Error, want) {
			t.Errorf("%q as JSON gave %+v", commandLine, got)
		}
	}
}

func TestHelpExamplesUseRealFlags(t *testing.T) {
	root := (&program{}).rootCommand()
	for _, command := range root.Commands() {
		if command.Hidden || command.Name() == "help" || command.Name() == "completion" {
			continue
		}
		if command.Example == "" {
			t.Errorf("%s has no example", command.Name())
		}
		for line := range strings.Lines(command.Example) {
			line, _, _ = strings.Cut(line, "|")
			if err := command.ParseFlags(strings.Fields(line)); err != nil {
				t.Errorf("%s: %v", line, err)
			}
		}
		if got := rendergate(t, command.Name()+" --help"); got.status != 0 || !strings.Contains(got.stdout, command.Example) {
			t.Errorf("%s --help gave %+v", command.Name(), got)
		}
	}
}

func TestCompletion(t *testing.T) {
	if got := rendergate(t, "__complete promote --layout="); !strings.HasPrefix(got.stdout, "kargo\nkustomize\nsingle\n") {
		t.Errorf("got %+v", got)
	}
	if got := rendergate(t, "completion bash"); got.status != 0 || !strings.Contains(got.stdout, "__start_rendergate") {
		t.Errorf("got %+v", got)
	}
}

func TestUnknownTopicsAreErrors(t *testing.T) {
	for commandLine, want := range map[string]string{"completion bsh": "bash, zsh", "help promot": "did you mean promote?"} {
		if got := rendergate(t, commandLine); got.status != 2 || got.stdout != "" || !strings.Contains(got.stderr, want) {
			t.Errorf("%s gave %+v", commandLine, got)
		}
	}
}

func TestRenderKeepsStdoutForManifests(t *testing.T) {
	enterShop(t)
	plain := rendergate(t, "render web/stages/prod --offline")
	if plain.status != 0 || !strings.HasPrefix(plain.stdout, "apiVersion:") || !strings.Contains(plain.stderr, "warning:") {
		t.Fatalf("got %+v", plain)
	}
	reported := rendergate(t, "render web/stages/prod --offline --output json --report-file report.json")
	saved, err := os.ReadFile("report.json")
	check.NoError(t, err)
	if reported.stdout != plain.stdout || resultIn(t, reported.stderr).Verdict != step.Rendered || string(saved) != reported.stderr {
		t.Errorf("got %+v and the file %s", reported, saved)
	}
}

func TestPatternsMatchStages(t *testing.T) {
	enterShop(t)
	absolute, err := filepath.Abs("web")
	check.NoError(t, err)
	check.NoError(t, os.Symlink("api", "link"))
	check.NoError(t, os.Mkdir("odd[1]", 0o755))
	for patterns, want := range map[string][]string{
		"*/stages/prod":              {"api/stages/prod", "web/stages/prod"},
		"web/**":                     {"web/stages/dev", "web/stages/prod", "web/stages/staging"},
		"**/dev ./web/stages/dev":    {"api/stages/dev", "./web/stages/dev"},
		"link/*/d*":                  {"link/stages/dev"},
		"odd[1]":                     {"odd[1]"},
		absolute + "/*/{dev,prod,x}": {absolute + "/stages/dev", absolute + "/stages/prod"},
	} {
		got, err := expandStages(t.Context(), step.Config{Stages: strings.Fields(patterns)})
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%s gave %v, %v; want %v", patterns, got, err, want)
		}
	}
}

func TestStagesOutput(t *testing.T) {
	enterShop(t)
	check.NoError(t, os.Mkdir("empty", 0o755))
	for commandLine, want := range map[string]string{
		"stages api":                          "api/stages/dev\napi/stages/prod\napi/stages/staging\n",
		"stages api/stages/dev --output json": `[{"path":"api/stages/dev","app":"api","stage":"dev"}]` + "\n",
		"stages empty --output json":          "[]\n",
	} {
		if got := rendergate(t, commandLine); got != (ran{stdout: want}) {
			t.Errorf("%s gave %+v, want %q", commandLine, got, want)
		}
	}
}

func TestStepReportsItsOwnMisuseToThePlatform(t *testing.T) {
	output := filepath.Join(t.TempDir(), "output")
	got := invoke(t.Context(), map[string]string{"KARGO_OUTPUT": output}, "step", "--push")
	written, err := os.ReadFile(output)
	check.NoError(t, err)
	if got.status != 2 || !strings.HasPrefix(string(written), "result=error\nchanged=false\n") || !strings.Contains(string(written), "no arguments") {
		t.Errorf("got %+v and the outputs %q", got, written)
	}
}

func TestStepDoesNothingThatItCannotReport(t *testing.T) {
	enterShop(t)
	got := invoke(t.Context(), map[string]string{
		"KARGO_OUTPUT": "no/such/file", options.ConfigVariable: "{command: render, stages: api/stages/dev, offline: true, out: out}",
	}, "step")
	if _, err := os.Stat("out"); got.status != 2 || !strings.Contains(got.stderr, "KARGO_OUTPUT") || err == nil {
		t.Errorf("got %+v, and for the out folder %v", got, err)
	}
}

func TestCancelledRunFails(t *testing.T) {
	enterShop(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if got := invoke(ctx, nil, "render", "api/stages/dev", "--offline"); got.status != 2 || got.stdout != "" {
		t.Errorf("got %+v", got)
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errors.New("no space left") }

func TestLostOutputIsAnError(t *testing.T) {
	enterShop(t)
	for _, commandLine := range []string{"stages", "render api/stages/dev --offline", "render api/stages/dev --offline --out out"} {
		var stderr bytes.Buffer
		p := &program{stdout: fullDisk{}, stderr: &stderr}
		if status := p.run(t.Context(), strings.Fields(commandLine)); status != 2 || !strings.Contains(stderr.String(), "no space left") {
			t.Errorf("%s gave %d and %q", commandLine, status, &stderr)
		}
	}
}

func TestPanicShowsNeitherStackNorValue(t *testing.T) {
	err := recovering(func() error { panic("hunter2") })
	if err == nil || strings.Contains(err.Error(), "hunter2") || strings.Contains(err.Error(), "\n") {
		t.Errorf("got %v", err)
	}
}

func TestProgress(t *testing.T) {
	var terminal bytes.Buffer
	bar := &progress{terminal: &terminal}
	bar.update(step.Progress{Done: 1, Total: 1})
	if terminal.Len() > 0 {
		t.Errorf("one stage got a bar: %q", &terminal)
	}
	bar.update(step.Progress{Download: "web\x1b[2J", Done: 10, Total: -1})
	var workers sync.WaitGroup
	for range 4 {
		workers.Go(func() { bar.update(step.Progress{Done: 3, Total: 8}) })
	}
	workers.Wait()
	bar.close()
	bar.update(step.Progress{Done: 4, Total: 8})
	drawn, _ := io.ReadAll(&terminal)
	for _, want := range []string{`web\x1b[2J`, "3/8"} {
		if !bytes.Contains(drawn, []byte(want)) {
			t.Errorf("%q lacks %q", drawn, want)
		}
	}
	if !bytes.HasSuffix(drawn, []byte("\r\x1b[K")) {
		t.Errorf("the bar was left on the terminal: %q", drawn)
	}
}
