package split

import (
	"encoding/json"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// view is the source with only one part's pieces listed in its kustomizations.
type view struct {
	filesys.FileSystem
	documents map[string][]byte
	// queued holds a kustomization's text for each visit.
	queued map[string][][]byte
}

func (p *part) view(t *tree) (*view, error) {
	v := &view{FileSystem: t.files, documents: t.documents, queued: map[string][][]byte{}}
	return v, v.queue(t.top, p)
}

func (v *view) queue(f *folder, p *part) error {
	spec := f.spec
	spec.ConfigMapGenerator, spec.SecretGenerator = kept(f.configMaps, p), kept(f.secrets, p)
	spec.Patches, spec.Replicas, spec.Images = kept(f.patches, p), kept(f.replicas, p), kept(f.images, p)
	spec.PatchesStrategicMerge, spec.PatchesJson6902 = kept(f.mergePatches, p), kept(f.jsonPatches, p) //nolint:staticcheck // Deprecated, yet in use.
	// This also keeps a kustomization from being empty, which Kustomize refuses.
	spec.SortOptions = &types.SortOptions{Order: types.FIFOSortOrder}
	spec.Resources = nil
	var children []*folder
	for _, entry := range kept(f.resources, p) {
		if spec.Resources = append(spec.Resources, entry.path); entry.base != nil {
			children = append(children, entry.base)
		}
	}
	text, err := json.Marshal(spec)
	if err != nil {
		return err
	}
	v.queued[f.file] = append(v.queued[f.file], text)
	for _, child := range append(children, f.components...) {
		if err := v.queue(child, p); err != nil {
			return err
		}
	}
	return nil
}

func kept[T any](all []listed[T], p *part) []T {
	var items []T
	for _, one := range all {
		if p.pieces[one.piece] {
			items = append(items, one.item)
		}
	}
	return items
}

func (v *view) ReadFile(path string) ([]byte, error) {
	if visits := v.queued[path]; len(visits) > 0 {
		v.queued[path] = visits[1:]
		return visits[0], nil
	}
	if text, isCut := v.documents[path]; isCut {
		return text, nil
	}
	return v.FileSystem.ReadFile(path)
}
