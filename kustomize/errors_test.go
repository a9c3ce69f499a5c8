package kustomize

import (
	"testing"

	"github.com/rendergate/rendergate/test/check"
)

func TestClashesAreToldInPlainWords(t *testing.T) {
	t.Parallel()
	const absent = ": a generator merges into or replaces Secret shop/other, which is not there; give it that object's name and namespace, or remove its behavior"
	for stage, wanted := range map[string]string{
		"secretGenerator: [{name: other, namespace: shop, behavior: merge}]": "stage/kustomization.yaml" + absent,
		"components: [../outer]": "inner/kustomization.yaml" + absent,
		"resources: [../a]\nsecretGenerator: [{name: login}]": "stage/kustomization.yaml: a generator makes Secret login, which is already there; " +
			"rename it, or set its behavior to merge or replace",
		"resources: [../a, ../b]\nsecretGenerator: [{name: login, behavior: merge}]": "stage/kustomization.yaml: a generator names Secret login, " +
			"which more than one object is or was called; give it the name that its object has now, with any prefix and suffix",
		"namespace: shop\nsecretGenerator: [{name: login, namespace: a}, {name: login, namespace: b}]": "stage/kustomization.yaml: the namespace gives " +
			"two objects of one kind the same name and namespace; rename one, or set their namespaces in separate bases",
	} {
		root := layOut(t, map[string]string{
			"stage/kustomization.yaml": stage,
			"a/kustomization.yaml":     "namePrefix: a-\nsecretGenerator: [{name: login, literals: [password=hidden]}]",
			"b/kustomization.yaml":     "namePrefix: b-\nsecretGenerator: [{name: login, literals: [password=hidden]}]",
			"outer/kustomization.yaml": "kind: Component\ncomponents: [../inner]",
			"inner/kustomization.yaml": "kind: Component\nsecretGenerator: [{name: other, namespace: shop, behavior: replace}]",
		})
		err := buildTaking(t, root, allShortcuts()).err
		if err == nil {
			t.Fatalf("%s was built", stage)
		}
		check.Equal(t, "the error of "+stage, err.Error(), wanted)
	}
}
