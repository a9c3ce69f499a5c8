package kustomize

import (
	"regexp"
	"slices"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"github.com/rendergate/rendergate/internal/object"
)

// unreachable says whose bulk nothing in the stage could read or change.
func (s *Stage) unreachable() holding {
	mergesConfigMaps := func(f *folder) bool {
		return len(f.spec.Generators) > 0 ||
			slices.ContainsFunc(f.spec.ConfigMapGenerator, func(generator types.ConfigMapArgs) bool { return generator.Behavior != "" })
	}
	return holding{
		crds:       !s.mayReach(crdKind),
		configMaps: !s.mayReach(configMapKind) && !slices.ContainsFunc(s.folders, mergesConfigMaps),
	}
}

// mayReach errs towards yes.
func (s *Stage) mayReach(kind string) bool {
	return slices.ContainsFunc(s.folders, func(f *folder) bool {
		spec := f.spec
		if len(spec.Transformers)+len(spec.Validators)+len(spec.Configurations)+len(spec.Crds)+len(spec.Vars) > 0 { //nolint:staticcheck // Deprecated, yet in use.
			return true
		}
		return slices.ContainsFunc(spec.Labels, func(label types.Label) bool { return len(label.FieldSpecs) > 0 }) ||
			slices.ContainsFunc(f.patches, func(text string) bool { return patchMayName(text, kind) }) ||
			slices.ContainsFunc(slices.Concat(spec.Patches, spec.PatchesJson6902), func(patch types.Patch) bool { //nolint:staticcheck // Deprecated, yet in use.
				return patch.Target != nil && maySelect(patch.Target.Kind, kind)
			}) ||
			replacementsMayReach(f, kind)
	})
}

func maySelect(pattern, kind string) bool {
	matches, err := regexp.MatchString("^(?:"+pattern+")$", kind)
	return pattern == "" || matches || err != nil
}

func patchMayName(text, kind string) bool {
	patches, err := object.Parse("", []byte(text))
	return err != nil || slices.ContainsFunc(patches, func(patch *object.Object) bool { return patch.Kind == kind })
}

func replacementsMayReach(f *folder, kind string) bool {
	var all []types.Replacement
	for _, listed := range f.spec.Replacements {
		all = append(all, listed.Replacement)
	}
	for _, text := range f.replacementFiles {
		var several []types.Replacement
		if yaml.Unmarshal([]byte(text), &several) != nil {
			several = make([]types.Replacement, 1)
			if yaml.Unmarshal([]byte(text), &several[0]) != nil {
				return true
			}
		}
		all = append(all, several...)
	}
	return slices.ContainsFunc(all, func(replacement types.Replacement) bool {
		return (replacement.Source != nil && maySelect(replacement.Source.Kind, kind)) ||
			slices.ContainsFunc(replacement.Targets, func(target *types.TargetSelector) bool {
				return target == nil || target.Select == nil || maySelect(target.Select.Kind, kind)
			})
	})
}
