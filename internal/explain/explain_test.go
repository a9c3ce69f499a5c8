package explain_test

import (
	"strings"
	"testing"

	"github.com/rendergate/rendergate/internal/explain"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/harness"
	"github.com/rendergate/rendergate/test/project"
)

func values(p *project.Project, withPlaces bool) explain.Result {
	p.T.Helper()
	pass, target := p.Open()
	return check.Value(explain.Values(p.T.Context(), pass, target, p.Options, withPlaces))(p.T)
}

func TestEachValueIsTracedToWhereItWasSet(t *testing.T) {
	p := project.New(t, project.Files{
		harness.ChartDir + "values.yaml": "kept: 1000000\nremoved: 1\nhosts: [a]\nnested: {one: 1}\ntext: x\n",
		"web/base/kustomization.yaml":    "helmCharts:\n- name: web\n  namespace: shop\n  valuesInline:\n    inline: 'yes'\n",
		project.Values:                   "shared: &shared\n  two: 2\nnested:\n  <<: *shared\nremoved: null\nhosts:\n- b\ntext: |\n  two\n  lines\n",
		project.Settings:                 "charts:\n- valuesFrom: [{kind: ConfigMap, name: tuning}]\n  values:\n    tier: gold\n",
		"snapshot/tuning.yaml":           project.ConfigMap("shop", "tuning", `values.yaml: "tuned: true"`),
	})
	p.Set("nested.one=1", "carried=5")
	p.Promote()
	p.Set("given=x")
	check.Equal(t, "the values", string(values(p, true).YAML), `# Release web of web/stages/prod
carried: 5 # --set carried
given: x # --set given
hosts: # web/stages/prod/values.yaml:6
  - b
inline: "yes" # web/base/kustomization.yaml:5
kept: 1000000 # web/base/charts/web/values.yaml:1
nested:
  one: 1 # --set nested.one
  two: 2 # web/stages/prod/values.yaml:2
removed: null # web/stages/prod/values.yaml:5
shared:
  two: 2 # web/stages/prod/values.yaml:2
text: | # web/stages/prod/values.yaml:8
  two
  lines
tier: gold # web/stages/prod/rendergate.yaml:4
tuned: true # ConfigMap shop/tuning, by valuesFrom in web/stages/prod/rendergate.yaml
`)
	check.Equal(t, "the comments without --explain", strings.Count(string(values(p, false).YAML), "#"), 1)
}

func TestSecretValuesAreHiddenEvenIfTheStageDoesNotRender(t *testing.T) {
	p := project.New(t, project.Files{
		".gitignore":                      "private.yaml\n",
		project.Stage + "/private.yaml":   "ignored: from-an-ignored-file\nunused: not-yet-in-use\n",
		project.Values:                    "tier: silver\nwritten: pw1\n",
		project.Settings:                  "charts:\n- valuesFiles: [values.yaml, private.yaml]\n  valuesFrom: [{kind: Secret, name: vault}]\n",
		"snapshot/vault.yaml":             project.Secret("vault", `values.yaml: "{pin: 4711, users: [{name: a, key: k3y}]}"`),
		project.Templates + "secret.yaml": project.Secret("db", `a: {{ .Values.given | sha256sum }}, b: {{ .Values.ignored }}, c: {{ .Values.written }}`),
	})
	p.Set("given=from-a-flag,tailofthesecret==", "users[0].name=b")
	secrets := []string{"from-an-ignored-file", "from-a-flag", "tailofthesecret", "4711", "k3y", "not-yet-in-use"}
	shown := string(values(p, true).YAML)
	check.Contains(t, shown, "tier: silver", "given: (hidden) # --set given", "pin: (hidden) # Secret shop/vault", "written: (hidden)")
	check.Lacks(t, shown, secrets...)

	p.Write(project.Files{project.Templates + "broken.yaml": `{{ fail "no" }}`})
	result := values(p, true)
	check.Contains(t, string(result.YAML), "tier: silver")
	check.Contains(t, strings.Join(result.Warnings, "\n"), "the stage does not render")
	check.Lacks(t, string(result.YAML)+strings.Join(result.Warnings, "\n"), secrets...)
}
