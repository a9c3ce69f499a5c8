package parity

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/harness"
)

// helm is a real Helm, and the setting with which rendergate stands for it.
type helm struct{ program, setting string }

var (
	helm3 = helm{program: "helm"}
	helm4 = helm{program: "helm4", setting: "helm: 4\n"}
	helms = []helm{helm3, helm4}
)

const oneChart = "helmCharts: [{name: web, releaseName: web}]\n"

// chartPrinting gives a stage whose chart has one template.
func chartPrinting(template string) map[string]string {
	return map[string]string{
		"stage/kustomization.yaml":          oneChart,
		"stage/charts/web/Chart.yaml":       "apiVersion: v2\nname: web\nversion: 1.0.0\n",
		"stage/charts/web/values.yaml":      "{}\n",
		"stage/charts/web/templates/a.yaml": template,
	}
}

const configMap = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n"

func TestWhereTheHelmsDifferEachIsFollowed(t *testing.T) {
	third, fourth := layOut(t, helm3, archive(t, "versions")), layOut(t, helm4, archive(t, "versions"))
	for _, found := range check.Value(os.ReadDir(filepath.Join(third, "cases")))(t) {
		t.Run(found.Name(), func(t *testing.T) {
			t.Parallel()
			stage := "cases/" + found.Name()
			if compare(t, helm3, third, stage, stage) == compare(t, helm4, fourth, stage, stage) {
				t.Error("both Helms give the same, so the case shows nothing")
			}
		})
	}
}

func TestWhatOnlyHelm4Reads(t *testing.T) {
	t.Parallel()
	files := chartPrinting(configMap + "data: {values: {{ mustToYaml .Values | quote }}, seconds: '{{ durationSeconds \"2m\" }}'}")
	files["stage/kustomization.yaml"] = "helmCharts: [{name: web, additionalValuesFiles: [more.yaml]}]\n"
	files["stage/charts/web/values.yaml"] = "map: {a: 1}\n---\nmap: {b: 2}\n"
	files["stage/more.yaml"] = "map: {c: 3}\n---\nmap:\n  d: |\n    no line end"
	check.Contains(t, compare(t, helm4, layOut(t, helm4, files), "stage", "stage"), "b: 2", "no line end", `"120"`)
}

// rendergate spares Helm the parsing of its output, so it must refuse by itself what it would get wrong.
func TestWhatHelmRefusesIsNotMisread(t *testing.T) {
	named := chartPrinting(configMap)
	named["stage/kustomization.yaml"] = "helmCharts: [{name: web, nameTemplate: 'a{{ .Chart.Name }}'}]\n"
	for name, test := range map[string]struct {
		files map[string]string
		says  string
	}{
		"map as annotation":    {chartPrinting(configMap + "  annotations: {example: {com/role: admin}}"), `ConfigMap a: its annotation "example" is a map or a list`},
		"list as annotation":   {chartPrinting(configMap + "  annotations: {hosts: [a]}"), `"hosts" is a map or a list`},
		"merged annotation":    {chartPrinting(configMap + "  annotations: {<<: {a: &a {b: c}}}"), `"a" is a map or a list`},
		"text as annotations":  {chartPrinting(configMap + "  annotations: team=shop"), "its annotations are not a map"},
		"list as apiVersion":   {chartPrinting("apiVersion: [v1]\nkind: ConfigMap\nmetadata: {name: a}"), "its apiVersion is not text"},
		"nameTemplate's scope": {named, "gives a nameTemplate no chart"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for _, with := range helms {
				dir := layOut(t, with, test.files)
				harness.In(t, dir).Run(2, "render", "stage", "--offline").Says(test.says)
				if _, err := realBuild(t, with, dir, "stage"); err == nil {
					t.Errorf("%s takes it", with.program)
				}
			}
		})
	}
}

func TestAnEmptyMapAsAnAnnotationLosesNothing(t *testing.T) {
	t.Parallel()
	files := chartPrinting("apiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: ConfigMap, metadata: {name: a, annotations: {b: {}, c: []}}}\n")
	check.Contains(t, compare(t, helm3, layOut(t, helm3, files), "stage", "stage"), `b: ""`, `c: ""`)
}
