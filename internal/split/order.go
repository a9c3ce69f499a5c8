package split

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/resid"

	manifest "github.com/rendergate/rendergate/internal/object"
)

// output is a built object.
type output struct {
	resource *resource.Resource
	id       resid.ResId
	// sources are the objects that may have become it. They are all in one group.
	sources []*object
}

// finalIDs has the objects under the IDs that they may end with, without any hash.
type finalIDs map[identity][]*object

func indexFinalIDs(objects []*object) (finalIDs, error) {
	final, hashed := finalIDs{}, map[string]bool{}
	for _, o := range objects {
		for _, id := range o.now {
			final[identityOf(id)] = appendNew(final[identityOf(id)], o)
			hashed[id.Name] = hashed[id.Name] || o.mayBeHashed
		}
	}
	for _, o := range objects {
		for _, id := range o.ever {
			if stem := manifest.WithoutHash(id.Name); stem != id.Name && hashed[stem] {
				return nil, fmt.Errorf("%s may be a generated object's name too", id.Name)
			}
		}
	}
	return final, nil
}

func (f finalIDs) sourcesOf(id resid.ResId) []*object {
	if sources := f[identityOf(id)]; sources != nil {
		return sources
	}
	id.Name = manifest.WithoutHash(id.Name)
	return f[identityOf(id)]
}

func inOrder(kustomizer *krusty.Kustomizer, outputs []output, options *types.SortOptions) ([]*resource.Resource, error) {
	if err := checkDistinct(outputs); err != nil {
		return nil, err
	}
	// This run also checks the options, which the parts did not get.
	ranks, err := rankKinds(kustomizer, outputs, options)
	if err != nil {
		return nil, err
	}
	compare := func(a, b output) int {
		if byKind := ranks[a.id.Gvk] - ranks[b.id.Gvk]; byKind != 0 {
			return byKind
		}
		return strings.Compare(sortKey(a.id), sortKey(b.id))
	}
	if options != nil && options.Order == types.FIFOSortOrder {
		if slices.ContainsFunc(outputs, func(o output) bool { return len(o.sources) > 1 }) {
			return nil, errors.New("an object's place in the source is not known")
		}
		compare = func(a, b output) int { return a.sources[0].position - b.sources[0].position }
	}
	slices.SortFunc(outputs, compare)
	resources := make([]*resource.Resource, len(outputs))
	for i, o := range outputs {
		resources[i] = o.resource
	}
	return resources, nil
}

// checkDistinct stands in for Kustomize's sort, which the parts skip.
// Nothing before it notices a local-config object that has taken another's ID.
func checkDistinct(outputs []output) error {
	seen := map[identity]bool{}
	for _, o := range outputs {
		if seen[identityOf(o.id)] {
			return fmt.Errorf("two objects end as %s", o.id)
		}
		seen[identityOf(o.id)] = true
	}
	return nil
}

// sortKey is what Kustomize orders the objects of one kind by.
func sortKey(id resid.ResId) string { return cmp.Or(id.Namespace, "~X") + "|" + id.Name }

// rankKinds has Kustomize sort one empty object of each kind.
func rankKinds(kustomizer *krusty.Kustomizer, outputs []output, options *types.SortOptions) (map[resid.Gvk]int, error) {
	ranks, namespaceKinds := map[resid.Gvk]int{}, 0
	var samples []byte
	for _, o := range outputs {
		if _, isKnown := ranks[o.id.Gvk]; isKnown {
			continue
		}
		ranks[o.id.Gvk] = 0
		samples = fmt.Appendf(samples, "---\n{apiVersion: %q, kind: %q, metadata: {name: sample}}\n", o.id.ApiVersion(), o.id.Kind)
		if o.id.Kind == types.NamespaceKind {
			namespaceKinds++
		}
	}
	if namespaceKinds > 1 && options != nil && options.LegacySortOptions != nil {
		return nil, errors.New("Kustomize's order of two kinds called Namespace can depend on the other objects")
	}
	spec, err := json.Marshal(types.Kustomization{Resources: []string{"samples.yaml"}, SortOptions: options})
	if err != nil {
		return nil, err
	}
	files := filesys.MakeFsInMemory()
	if err := errors.Join(files.WriteFile("/kustomization.yaml", spec), files.WriteFile("/samples.yaml", samples)); err != nil {
		return nil, err
	}
	sorted, err := kustomizer.Run(files, "/")
	if err != nil {
		return nil, err
	}
	for i, id := range sorted.AllIds() {
		ranks[id.Gvk] = i
	}
	return ranks, nil
}
