package split

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"
)

// This file finds the objects that each patch may apply to.

func (t *tree) addMergePatches(f *folder, s *scope) error {
	for _, written := range f.spec.PatchesStrategicMerge { //nolint:staticcheck // Deprecated, yet in use.
		documents, err := t.uncut(string(written), []byte(written))
		if err != nil {
			documents, err = t.cutFile(f, string(written))
		}
		if err != nil {
			return err
		}
		if len(documents) == 0 {
			return errEmptyPatch
		}
		for _, d := range documents {
			p := t.newPiece(f)
			f.mergePatches = append(f.mergePatches, listed[types.PatchStrategicMerge]{p, types.PatchStrategicMerge(d.path)})
			if err := s.patchByName(p, d.resources, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

var errEmptyPatch = errors.New("a patch is empty")

func (t *tree) cutFile(f *folder, path string) ([]document, error) {
	text, err := t.files.ReadFile(f.resolve(path))
	if err != nil {
		return nil, err
	}
	return t.cut(f, path, text)
}

func (t *tree) addPatches(f *folder, s *scope) error {
	for _, patch := range f.spec.Patches {
		add := t.addTargeted
		if patch.Target == nil {
			add = t.addUntargeted
		}
		if err := add(f, patch, s); err != nil {
			return err
		}
	}
	return nil
}

func (t *tree) addUntargeted(f *folder, patch types.Patch, s *scope) error {
	documents, err := t.uncut("", []byte(strings.TrimSpace(patch.Patch)))
	if patch.Path != "" {
		documents, err = t.cutFile(f, patch.Path)
	}
	if err != nil {
		return err
	}
	if len(documents) == 0 {
		return errEmptyPatch
	}
	for _, d := range documents {
		p := t.newPiece(f)
		patch.Path = d.path
		f.patches = append(f.patches, listed[types.Patch]{p, patch})
		if err := s.patchByName(p, d.resources, patch.Options); err != nil {
			return err
		}
	}
	return nil
}

func (s *scope) patchByName(p *piece, patches []*resource.Resource, options *types.PatchArgs) error {
	var concerned []*object
	for _, patch := range patches {
		e, err := mergeEffect(patch, options)
		if err != nil {
			return err
		}
		targets := s.everCalled(patch.CurId())
		for _, o := range targets {
			s.apply(e, o)
		}
		concerned = append(concerned, targets...)
	}
	return p.stayWith(concerned)
}

func (t *tree) addTargeted(f *folder, patch types.Patch, s *scope) error {
	patch.Patch = strings.TrimSpace(patch.Patch)
	text, err := t.patchText(f, patch)
	if err != nil {
		return err
	}
	var e effect
	switch merges, notMerge := t.factory.SliceFromBytes(text); {
	case notMerge != nil:
		e, err = jsonEffect(text)
	case len(merges) == 1:
		e, err = mergeEffect(merges[0], patch.Options)
	default:
		err = errors.New("a patch with a target is not one object")
	}
	if err != nil {
		return err
	}
	p := t.newPiece(f)
	f.patches = append(f.patches, listed[types.Patch]{p, patch})
	if err := s.patchSelected(p, patch.Target, e); err != nil {
		return err
	}
	// After such a patch Kustomize checks all IDs, and not only those of its targets.
	for _, o := range s.clashing {
		o.pieces = append(o.pieces, p)
	}
	return nil
}

func (t *tree) addJSONPatches(f *folder, s *scope) error {
	for _, patch := range f.spec.PatchesJson6902 { //nolint:staticcheck // Deprecated, yet in use.
		if patch.Target == nil {
			return errors.New("a JSON patch has no target")
		}
		text, err := t.patchText(f, patch)
		if err != nil {
			return err
		}
		e, err := jsonEffect(text)
		if err != nil {
			return err
		}
		p := t.newPiece(f)
		f.jsonPatches = append(f.jsonPatches, listed[types.Patch]{p, patch})
		if err := s.patchSelected(p, patch.Target, e); err != nil {
			return err
		}
	}
	return nil
}

func (t *tree) patchText(f *folder, patch types.Patch) ([]byte, error) {
	if patch.Path == "" {
		return []byte(patch.Patch), nil
	}
	return t.files.ReadFile(f.resolve(patch.Path))
}

// patchSelected takes the target's labels and annotations to match. Its objects need not stay together.
func (s *scope) patchSelected(p *piece, target *types.Selector, e effect) error {
	selector, err := types.NewSelectorRegex(target)
	if err != nil {
		return err
	}
	candidates := s.objects
	if target.Name != "" && regexp.QuoteMeta(target.Name) == target.Name {
		candidates = s.named[target.Name]
	}
	hasName := func(id resid.ResId) bool { return selector.MatchName(id.Name) }
	hasNamespace := func(id resid.ResId) bool { return selector.MatchNamespace(id.EffectiveNamespace()) }
	for _, o := range candidates {
		if selector.MatchGvk(o.gvk) && slices.ContainsFunc(o.ever, hasName) && slices.ContainsFunc(o.ever, hasNamespace) {
			o.pieces = append(o.pieces, p)
			s.apply(e, o)
		}
	}
	return nil
}

// apply keeps the object's IDs among those that it may have, since the patch may miss it.
func (s *scope) apply(e effect, o *object) {
	o.mentions, o.images = append(o.mentions, e.mentions...), append(o.images, e.images...)
	o.isUncertain = o.isUncertain || e.deletes || len(e.names)+len(e.namespaces) > 0
	for _, name := range e.names {
		s.rename(o, slices.Concat(o.now, called(o.now, name)))
	}
	for _, namespace := range e.namespaces {
		s.rename(o, slices.Concat(o.now, moved(o.now, namespace)))
	}
}
