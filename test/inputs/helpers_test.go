// Package inputs runs the program on everything that a stage is made from:
// values, charts, cluster objects, flags, and each of those gone wrong.
package inputs

import (
	"encoding/json"
	"maps"
	"reflect"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/test/apiserver"
	"github.com/rendergate/rendergate/test/gitserver"
	"github.com/rendergate/rendergate/test/harness"
)

func TestMain(m *testing.M) {
	apiserver.Isolate()
	harness.Main(m)
}

type files = map[string]string

const (
	stage         = harness.Stage
	base          = "web/base/kustomization.yaml"
	kustomization = stage + "/kustomization.yaml"
	values        = stage + "/values.yaml"
	settings      = stage + "/rendergate.yaml"
	template      = harness.ChartDir + "templates/web.yaml"

	onBase    = "resources: [../../base]\n"
	twoCharts = "helmCharts:\n- {name: web, releaseName: web, namespace: shop}\n- {name: web, releaseName: api, namespace: shop}\n"
)

// configMap is a template for a ConfigMap named after the release.
func configMap(data string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: {{ .Release.Name }}, namespace: {{ .Release.Namespace }}}\ndata:\n  " + data + "\n"
}

// app has a chart that prints its values, with changes laid over it.
func app(namespace string, changes files) files {
	all := harness.App(namespace, files{"values.yaml": "size: 1\n"})
	all[template] = configMap("values: {{ toJson .Values | quote }}")
	maps.Copy(all, changes)
	return all
}

// folder is for tests that need no git.
func folder(t *testing.T, contents files) *harness.Repo {
	t.Helper()
	repo := harness.In(t, gitserver.TempDir(t))
	repo.Write(contents)
	return repo
}

func args(command string, flags ...string) []string {
	if command == "render" {
		return append([]string{command, stage}, flags...)
	}
	return append([]string{command, stage, "--out", "rendered"}, flags...)
}

func find(t *testing.T, outcome harness.Outcome, kind, name string) map[string]any {
	t.Helper()
	objects, err := object.Parse("the output", []byte(outcome.Stdout))
	if err != nil {
		t.Fatal(err)
	}
	for _, o := range objects {
		if o.Kind == kind && o.Name == name {
			return o.Fields()
		}
	}
	t.Fatalf("no %s %s from %s", kind, name, outcome)
	return nil
}

// wantValues checks all the values that the chart printed in a ConfigMap.
func wantValues(t *testing.T, outcome harness.Outcome, name, wantedJSON string) {
	t.Helper()
	printed := object.Text(find(t, outcome, "ConfigMap", name), "data", "values")
	var got, wanted any
	if err := json.Unmarshal([]byte(wantedJSON), &wanted); err != nil {
		t.Fatal(err)
	}
	if json.Unmarshal([]byte(printed), &got) != nil || !reflect.DeepEqual(got, wanted) {
		t.Errorf("%s has the values %s, not %s", name, printed, wantedJSON)
	}
}

// wantWarning checks that text is the only warning, or with no text that there is none.
func wantWarning(t *testing.T, outcome harness.Outcome, text string) {
	t.Helper()
	if strings.Count(outcome.Stderr, "\n") != min(len(text), 1) || !strings.Contains(outcome.Stderr, text) {
		t.Errorf("wanted only the warning %q, got:\n%s", text, outcome.Stderr)
	}
}
