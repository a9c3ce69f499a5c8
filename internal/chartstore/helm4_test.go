package chartstore

import (
	"strings"
	"testing"

	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/rendergate/rendergate/internal/version"
	"github.com/rendergate/rendergate/test/check"
)

func TestEachHelmReadsDefaultsItsOwnWay(t *testing.T) {
	const several = "a: {b: 1}\n---\na: {c: 2}\ntext: |\n  no line end"
	request, store := onDisk(t, web(files{"values.yaml": several}, under("charts/db", web(files{"values.yaml": several})))), New(Options{})
	first := must(store.Load(t.Context(), request))
	check.Equal(t, "Helm 3's values", first.Helm.Values, map[string]any{"a": map[string]any{"b": 1.0}})
	check.Contains(t, first.Warnings[0], "web/values.yaml:3: Helm 3 reads only the first document", "set helm: 4")

	request.Helm = version.Helm4
	all, wanted := must(store.Load(t.Context(), request)), must(loader.LoadDir(request.Dir))
	check.Equal(t, "Helm 4's values", all.Helm.Values, wanted.Values)
	check.Equal(t, "its subchart's", all.Helm.Dependencies()[0].Values["text"], "no line end\n")
	check.Equal(t, "its warnings", all.Warnings, nil)
}

func TestOnlyHelm4TakesALargeFile(t *testing.T) {
	request := onDisk(t, web(files{"big": strings.Repeat("x", 5<<20+1)}))
	wantError(t, loadError(t, Options{}, request), "web/big", "set helm: 4")
	request.Helm = version.Helm4
	check.Equal(t, "its size", len(load(t, Options{}, request).Helm.Files[0].Data), 5<<20+1)
}

func TestWhatHelm4RefusesNamesTheLine(t *testing.T) {
	for wanted, changes := range map[string]files{
		"web/Chart.yaml:2 has apiVersion v3, which Helm 4 does not render": {"Chart.yaml": "name: web\napiVersion: v3\nversion: 1.0.0\n"},
		"web/values.yaml:3: values must be a map":                          {"values.yaml": "a: 1\n---\n- " + password},
		"web/values.yaml:4: invalid YAML: indented with":                   {"values.yaml": "a: 1\n---\nb:\n\tc: 1\n"},
		"web/values.yaml:2: Helm 4 allows only a comment after ---":        {"values.yaml": "# Defaults\n--- {a: " + password + "}\n"},
	} {
		request := onDisk(t, web(changes))
		load(t, Options{}, request)
		request.Helm = version.Helm4
		wantError(t, loadError(t, Options{}, request), wanted)
	}
}
