package kustomize

import (
	"testing"

	"github.com/rendergate/rendergate/test/check"
)

func TestHoldingBulkLeavesTheRestOfTheObjectAlone(t *testing.T) {
	const folded = ">\n    a\n      b\n    c\n"
	for name, text := range map[string]string{
		"a custom resource": "apiVersion: example.com/v1\nkind: Rule\nspec: {a: b}\nstatus:\n  note: " + folded,
		"a ConfigMap":       "apiVersion: v1\nkind: ConfigMap\ndata: {a: b}\nbinaryData:\n  note: " + folded,
		"a CRD":             "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nspec:\n  versions: [{name: v1}]\n  note: " + folded,
	} {
		root := layOut(t, map[string]string{
			"stage/kustomization.yaml":        "helmCharts: [{name: c}]\n",
			"stage/charts/c/Chart.yaml":       "apiVersion: v2\nname: c\nversion: 1.0.0\n",
			"stage/charts/c/values.yaml":      "{}\n",
			"stage/charts/c/templates/a.yaml": "metadata: {name: a}\n" + text,
		})
		wanted := buildTaking(t, root, shortcuts{})
		check.NoError(t, wanted.err)
		check.Equal(t, name, buildTaking(t, root, allShortcuts()).text, wanted.text)
	}
}
