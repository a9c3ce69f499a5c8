package report

import (
	"encoding/json"
	"errors"
	"flag"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/rendergate/rendergate/step"
	"github.com/rendergate/rendergate/test/check"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func view(t *testing.T, r *step.Result, o Options) string {
	t.Helper()
	var b strings.Builder
	check.NoError(t, Write(&b, r, o))
	return b.String()
}

func stderr(r *step.Result) string {
	var b strings.Builder
	WriteDiagnostics(&b, r, false)
	return b.String()
}

func golden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name)
	if *update {
		check.NoError(t, os.WriteFile(path, []byte(got), 0o600))
	}
	if want, err := os.ReadFile(path); err != nil || string(want) != got {
		t.Errorf("%s differs (%v); if this is right, run the test with -update:\n%s", path, err, got)
	}
}

func TestGoldenFiles(t *testing.T) {
	for name, r := range examples() {
		golden(t, name+".txt", stderr(r)+view(t, r, Options{}))
		golden(t, name+".md", view(t, r, Options{Format: "markdown"}))
	}
	golden(t, "drift-verbose.txt", view(t, drifted(), Options{Verbose: true}))
	golden(t, "scaled.json", view(t, examples()["scaled"], Options{Format: "json"}))
	golden(t, "fleet-message.txt", Message(fleet(), 0)+"\n")
}

func TestOneFieldWithOneCauseIsOneLine(t *testing.T) {
	const want = "Deployment shop/web spec.replicas: 2 -> 5, because ConfigMap platform/sizing changed in the cluster (read by web/templates/deployment.yaml)"
	for _, suffix := range []string{"", " (read by web/templates/deployment.yaml)"} {
		s := scaledStage()
		s.Differences[0].Causes[0].Message += suffix
		if got := view(t, resultOf("verify", 0, s), Options{}); !slices.Contains(strings.Split(got, "\n"), want) {
			t.Errorf("got\n%s", got)
		}
	}
}

func TestVerdictLines(t *testing.T) {
	with := func(verdict step.Verdict, change func(*step.StageResult)) step.StageResult {
		s := stageOf("prod", verdict)
		s.Stage = "prod"
		if change != nil {
			change(&s)
		}
		return s
	}
	clean := func(s *step.StageResult) { s.Drift = &step.DriftResult{Checked: 12} }
	moved := func(s *step.StageResult) { s.Drift = &step.DriftResult{Objects: make([]step.ObjectChange, 2)} }
	for want, r := range map[string]*step.Result{
		"same: prod renders to commit 1a2b3c4d (12 objects, live cluster)":                                             resultOf("verify", 0, with(step.Same, nil)),
		"same: prod renders to commit 1a2b3c4d, and has not drifted (12 objects, live cluster)":                        resultOf("verify", 0, with(step.Same, clean)),
		"same: prod has not drifted from commit 1a2b3c4d (12 objects, live cluster)":                                   resultOf("drift", 0, with(step.Same, clean)),
		"differs: prod has drifted from commit 1a2b3c4d: 2 drifted objects (12 objects, live cluster)":                 resultOf("drift", 0, with(step.Differs, moved)),
		"differs: prod renders to commit 1a2b3c4d, but has drifted: 2 drifted objects (12 objects, live cluster)":      resultOf("verify", 0, with(step.Differs, moved)),
		"differs: prod changed between two renders, so the branch did not move (12 objects, live cluster)":             resultOf("promote", 0, with(step.Differs, nil)),
		"unchanged: prod has nothing new since commit 1a2b3c4d on main (12 objects, live cluster)":                     resultOf("promote", 0, with(step.Unchanged, nil)),
		"unchanged: prod renders as it does at the base (12 objects, live cluster)":                                    resultOf("diff", 0, with(step.Unchanged, nil)),
		"rendered: prod was written to rendered/prod (12 objects, live cluster)":                                       resultOf("render", 0, with(step.Rendered, nil)),
		"promoted: prod is commit 1a2b3c4d on main: no manifest changed (12 objects, live cluster)":                    resultOf("promote", 0, with(step.Promoted, nil)),
		"promoted: 2 stages: 1 promoted, 1 unchanged, as commit 1a2b3c4d on main (live cluster, 1 API request)":        resultOf("promote", 1, with(step.Promoted, nil), with(step.Unchanged, nil)),
		"same: prod renders to commit 1a2b3c4d, as the lock proves without a render (12 objects, live cluster)":        resultOf("verify", 0, with(step.Same, func(s *step.StageResult) { s.Skipped = true })),
		"failed: prod could not be verified (12 objects, live cluster): values.yaml:3: invalid YAML; correct the YAML": resultOf("verify", 0, with(step.Failed, func(s *step.StageResult) { s.Error = "values.yaml:3: invalid YAML; correct the YAML\nmore" })),
		"done: there was no stage to run (shard 3/4)":                                                                  {Command: "verify", Shard: &step.Shard{Index: 3, Count: 4}},
	} {
		if got := Summary(r); got != want {
			t.Errorf("\n got %s\nwant %s", got, want)
		}
		lines := strings.Split(strings.TrimSuffix(view(t, r, Options{}), "\n"), "\n")
		if last := lines[len(lines)-1]; !strings.HasSuffix(last, ")") || !strings.HasPrefix(want, last) {
			t.Errorf("the last line is %q", last)
		}
	}
}

func TestColorAddsOnlyColor(t *testing.T) {
	for name, r := range examples() {
		colored, plain := view(t, r, Options{Color: true}), view(t, r, Options{})
		if colored == plain || regexp.MustCompile("\x1b\\[[0-9;]+m").ReplaceAllString(colored, "") != plain {
			t.Errorf("%s: got %q", name, colored)
		}
	}
}

func TestVerboseListsEverything(t *testing.T) {
	for _, format := range []string{"text", "markdown"} {
		o := Options{Format: format, Verbose: true}
		if !strings.Contains(view(t, firstPromotion(), o), "Service shop/o131") || !strings.Contains(view(t, upgrade(), o), "spec.f24") {
			t.Errorf("%s leaves something out", format)
		}
	}
}

func TestValuesOfDifferentTypesNeverLookAlike(t *testing.T) {
	seen := map[string]any{"(none)": "the mark for a missing field"}
	for _, value := range []any{nil, "null", "~", "", " ", "(none)", true, "true", "yes", int64(5), "5", "5 ", 1.5, "1.5", "1e3", "-5", int64(-5),
		map[string]any{}, "{}", []any{}, "[]", []any{"a", "b"}, []any{"a, b"}, "a\n", `a\n`, "a", "a\u200b"} {
		if other, taken := seen[inline(value)]; taken {
			t.Errorf("%#v and %#v are both shown as %s", value, other, inline(value))
		}
		seen[inline(value)] = value
	}
}

func TestASecretsDataIsHiddenInEveryView(t *testing.T) {
	const leak = "hunter2hunter2"
	build := func() *step.Result {
		changes := []step.ObjectChange{
			objectOf("Secret", "db", "changed",
				changed("data.password", leak, leak+"x"),
				changed("metadata.labels.team", "visible-old", "visible-new"),
				step.FieldChange{Path: `stringData["a.b"]`, Change: "changed", Diff: "-" + leak},
				step.FieldChange{Path: "stringData", Change: "added", New: map[string]any{"k": leak}},
				changed(`metadata.annotations["kubectl.kubernetes.io/last-applied-configuration"]`, leak, ""),
				step.FieldChange{Path: "metadata.annotations", Change: "added", New: map[string]any{"kubectl.kubernetes.io/last-applied-configuration": leak}}),
			objectOf("ConfigMap", "c", "changed", step.FieldChange{Path: "data.url", Change: "changed", Old: leak, Hidden: true}),
		}
		return resultOf("verify", 0, step.StageResult{Verdict: step.Same, Differences: changes, Changes: changes, Drift: &step.DriftResult{Objects: changes}})
	}
	r := build()
	for _, got := range []string{view(t, r, Options{Verbose: true}), view(t, r, Options{Format: "json"}), view(t, r, Options{Format: "markdown"}), Markdown(r, 0), Message(r, 0)} {
		if strings.Contains(got, leak) || !strings.Contains(got, "data.password") || !strings.Contains(got, "visible-new") {
			t.Errorf("got\n%s", got)
		}
	}
	if !reflect.DeepEqual(r, build()) {
		t.Error("the result was changed")
	}
}

func TestMessageFitsAnyLimit(t *testing.T) {
	r := manyDifferences()
	r.Stages[0].Stage = "wéb/stäges/prød"
	whole := Message(r, 0)
	for limit := 1; limit < len(whole)+5; limit++ {
		got := Message(r, limit)
		if len(got) > limit || !utf8.ValidString(got) || limit > 20 && !strings.HasPrefix(got, "differs: ") ||
			limit > 200 && !strings.HasSuffix(got, r.Stages[0].Fix) || (got == whole) != (limit >= len(whole)) {
			t.Fatalf("limit %d: %q", limit, got)
		}
	}
}

func TestJSONAlwaysHasAListOfStages(t *testing.T) {
	var got struct{ Stages []any }
	if err := json.Unmarshal([]byte(view(t, examples()["not-started"], Options{Format: "json"})), &got); err != nil || got.Stages == nil {
		t.Errorf("got %v: %v", got, err)
	}
}

func TestWriteErrors(t *testing.T) {
	if err := Write(io.Discard, fleet(), Options{Format: "yaml"}); err == nil || !strings.Contains(err.Error(), "text, json or markdown") {
		t.Errorf("got %v", err)
	}
	reader, writer := io.Pipe()
	if err := errors.Join(reader.Close(), Write(writer, fleet(), Options{})); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}
