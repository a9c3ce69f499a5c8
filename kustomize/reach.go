package kustomize

import (
	"regexp"
	"slices"

	"sigs.k8s.io/kustomize/api/types"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/yaml"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/object"
)

// unreachable says whose bulk nothing in the stage could read or change.
func (s *Stage) unreachable() holding {
	mergesConfigMaps := func(f *folder) bool {
		return len(f.spec.Generators) > 0 ||
			slices.ContainsFunc(f.spec.ConfigMapGenerator, func(generator types.ConfigMapArgs) bool { return generator.Behavior != "" })
	}
	return holding{
		crds:       !s.mayReach(selects(crdKind)),
		configMaps: !s.mayReach(selects(configMapKind)) && !slices.ContainsFunc(s.folders, mergesConfigMaps),
		// A pattern that is not simply a built-in kind counts as custom too.
		customResources: !s.mayReach(isCustom),
	}
}

// A kindTest says whether a kind, or a pattern for kinds, may stand for the objects in question.
type kindTest func(pattern string) bool

func selects(kind string) kindTest {
	return func(pattern string) bool {
		matches, err := regexp.MatchString("^(?:"+pattern+")$", kind)
		return pattern == "" || matches || err != nil
	}
}

// isCustom goes by the kind alone, as most of Kustomize's built-in rules do.
func isCustom(kind string) bool { return !cluster.IsBuiltinInAnyGroup(kind) }

// mayHoldImages looks for the keys that Kustomize follows to an image in an object of any kind.
func mayHoldImages(node *kyaml.RNode) bool {
	return hasKey(node.YNode(), "containers", "initContainers", "volumes", "template", "jobTemplate")
}

// hasKey looks at every depth.
func hasKey(node *kyaml.Node, keys ...string) bool {
	for i, child := range node.Content {
		isKey := node.Kind == kyaml.MappingNode && i%2 == 0
		if isKey && slices.Contains(keys, child.Value) || hasKey(child, keys...) {
			return true
		}
	}
	return false
}

// mayReach errs towards yes.
func (s *Stage) mayReach(mayBe kindTest) bool {
	return slices.ContainsFunc(s.folders, func(f *folder) bool {
		spec := f.spec
		if len(spec.Transformers)+len(spec.Validators)+len(spec.Configurations)+len(spec.Crds)+len(spec.Vars) > 0 { //nolint:staticcheck // Deprecated, yet in use.
			return true
		}
		return slices.ContainsFunc(spec.Labels, func(label types.Label) bool { return len(label.FieldSpecs) > 0 }) ||
			slices.ContainsFunc(f.patches, func(text string) bool { return patchMayName(text, mayBe) }) ||
			slices.ContainsFunc(slices.Concat(spec.Patches, spec.PatchesJson6902), func(patch types.Patch) bool { //nolint:staticcheck // Deprecated, yet in use.
				return patch.Target != nil && mayBe(patch.Target.Kind)
			}) ||
			replacementsMayReach(f, mayBe)
	})
}

func patchMayName(text string, mayBe kindTest) bool {
	patches, err := object.Parse("", []byte(text))
	return err != nil || slices.ContainsFunc(patches, func(patch *object.Object) bool { return mayBe(patch.Kind) })
}

func replacementsMayReach(f *folder, mayBe kindTest) bool {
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
		return (replacement.Source != nil && mayBe(replacement.Source.Kind)) ||
			slices.ContainsFunc(replacement.Targets, func(target *types.TargetSelector) bool {
				return target == nil || target.Select == nil || mayBe(target.Select.Kind)
			})
	})
}
