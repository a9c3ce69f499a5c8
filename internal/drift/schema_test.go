package drift

import (
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/object"
)

// The product cannot ask Kustomize's schema, which is global and is reset around
// each build, so this holds our table to it.
func TestMergeKeysMatchKustomizesSchema(t *testing.T) {
	kinds := []schema.GroupVersionKind{
		{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition"},
		{Group: "apiregistration.k8s.io", Version: "v1", Kind: "APIService"},
	}
	for kind := range scheme.Scheme.AllKnownTypes() {
		kinds = append(kinds, kind)
	}
	lists := 0
	for _, kind := range kinds {
		apiVersion := kind.GroupVersion().String()
		neverStored := strings.HasSuffix(kind.Kind, "Review") || kind.Kind == "ComponentStatus"
		if !cluster.IsBuiltin(apiVersion, kind.Kind) || neverStored || strings.Contains(kind.Version, "alpha") || strings.Contains(kind.Version, "beta") {
			continue
		}
		root := openapi.SchemaForResourceType(yaml.TypeMeta{APIVersion: apiVersion, Kind: kind.Kind})
		if known := kustomizeKnows(apiVersion, kind.Kind); known != (root != nil) {
			t.Errorf("%v: known is %v", kind, known)
			continue
		}
		s := &subject{source: &object.Object{APIVersion: apiVersion}, id: object.ID{Kind: kind.Kind}, builtin: true}
		var visit func(path diff.Path, at *openapi.ResourceSchema)
		visit = func(path diff.Path, at *openapi.ResourceSchema) {
			if at == nil || path.HasPrefix("status") {
				return
			}
			for name := range at.Schema.Properties {
				visit(withKey(path, name), at.Field(name))
			}
			if !slices.Contains(at.Schema.Type, "array") {
				return
			}
			lists++
			strategy, keys := at.PatchStrategyAndKeyList()
			merges, ours := strings.Contains(strategy, "merge"), s.mergeKey(path)
			if merges != (ours != replacedWhole) || (merges && ours != replacedOnRequest && !slices.Equal(keys, []string{ours})) {
				t.Errorf("%s %s: Kustomize has %q by %v, and we have %q", kind.Kind, path, strategy, keys, ours)
			}
			if merges && ours != replacedOnRequest {
				visit(withItem(path, "", 0, nil), at.Elements())
			}
		}
		visit(nil, root)
	}
	if lists < 100 {
		t.Errorf("only %d lists were checked", lists)
	}
}
