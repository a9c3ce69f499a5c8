package harness

// Stage is the stage that App makes.
const Stage = "web/stages/prod"

// ChartDir is where App puts its chart.
const ChartDir = "web/base/charts/web/"

// App gives the files of an app whose base declares the chart web in a
// namespace, with one stage. chart holds the chart's files, from its folder.
func App(namespace string, chart map[string]string) map[string]string {
	files := map[string]string{
		"web/base/kustomization.yaml": "helmCharts:\n- name: web\n  releaseName: web\n  namespace: " + namespace + "\n  includeCRDs: true\n",
		ChartDir + "Chart.yaml":       "apiVersion: v2\nname: web\nversion: 1.0.0\n",
		ChartDir + "values.yaml":      "{}\n",
		Stage + "/kustomization.yaml": "resources:\n- ../../base\n",
	}
	for name, text := range chart {
		files[ChartDir+name] = text
	}
	return files
}
