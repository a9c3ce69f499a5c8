package kustomize

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/yaml"

	"github.com/rendergate/rendergate/internal/build"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/source"
)

// The schemas in CRDs are most of what many charts render, and Kustomize hardly
// ever touches them. So spec.versions goes around Kustomize, and is written once
// for all stages, unless something in the stage could reach it.

const crdKind = "CustomResourceDefinition"

type heldVersions struct {
	// placeholder is the line that text replaces in Kustomize's output.
	placeholder, text []byte
	kind              build.Kind
}

// holdVersions swaps a CRD's versions for a placeholder. It gives nil, and
// changes nothing, if Kustomize should see them after all.
func holdVersions(crd *kyaml.RNode) *heldVersions {
	versions, err := crd.Pipe(kyaml.Lookup("spec", "versions"))
	if err != nil || versions == nil || versions.YNode().Kind != kyaml.SequenceNode {
		return nil
	}
	if hasNil, _ := versions.HasNilEntryInList(); hasNil {
		return nil
	}
	wrap := func(key string, value *kyaml.Node) *kyaml.Node {
		return &kyaml.Node{Kind: kyaml.MappingNode, Content: []*kyaml.Node{{Kind: kyaml.ScalarNode, Tag: kyaml.NodeTagString, Value: key}, value}}
	}
	// At its real depth, since that decides where long lines break.
	text, err := asKustomizeYAML(kyaml.NewRNode(wrap("spec", wrap("versions", versions.YNode()))))
	if err != nil {
		return nil
	}
	token := "held-" + strings.TrimPrefix(source.Digest(text), "sha256:")
	held := &heldVersions{placeholder: []byte("  versions: " + token + "\n"), text: bytes.TrimPrefix(text, []byte("spec:\n")), kind: kindOf(crd)}
	*versions.YNode() = kyaml.Node{Kind: kyaml.ScalarNode, Tag: kyaml.NodeTagString, Value: token}
	return held
}

// kindOf reads a CRD without decoding its schemas.
func kindOf(crd *kyaml.RNode) build.Kind {
	text := func(node *kyaml.RNode, path ...string) string {
		found, _ := node.Pipe(kyaml.Lookup(path...))
		return kyaml.GetValue(found)
	}
	var versions []any
	if listed, _ := crd.Pipe(kyaml.Lookup("spec", "versions")); listed != nil {
		for _, node := range listed.Content() {
			version := kyaml.NewRNode(node)
			versions = append(versions, map[string]any{"name": text(version, "name"), "served": text(version, "served") != "false"})
		}
	}
	return build.KindOf(map[string]any{"spec": map[string]any{
		"group": text(crd, "spec", "group"), "scope": text(crd, "spec", "scope"), "versions": versions,
		"names": map[string]any{"kind": text(crd, "spec", "names", "kind")},
	}})
}

// mayReachCRDs errs towards yes.
func (s *Stage) mayReachCRDs() bool {
	return slices.ContainsFunc(s.folders, func(f *folder) bool {
		spec := f.spec
		if len(spec.Transformers)+len(spec.Validators)+len(spec.Configurations)+len(spec.Crds)+len(spec.Vars) > 0 { //nolint:staticcheck // Deprecated, yet in use.
			return true
		}
		return slices.ContainsFunc(spec.Labels, func(label types.Label) bool { return len(label.FieldSpecs) > 0 }) ||
			slices.ContainsFunc(f.patches, patchMayNameCRD) ||
			slices.ContainsFunc(slices.Concat(spec.Patches, spec.PatchesJson6902), func(patch types.Patch) bool { //nolint:staticcheck // Deprecated, yet in use.
				return patch.Target != nil && maySelectCRD(patch.Target.Kind)
			}) ||
			replacementsMayReachCRDs(f)
	})
}

func maySelectCRD(kindPattern string) bool {
	matches, err := regexp.MatchString("^(?:"+kindPattern+")$", crdKind)
	return kindPattern == "" || matches || err != nil
}

func patchMayNameCRD(text string) bool {
	patches, err := object.Parse("", []byte(text))
	return err != nil || slices.ContainsFunc(patches, func(patch *object.Object) bool { return patch.Kind == crdKind })
}

func replacementsMayReachCRDs(f *folder) bool {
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
		return (replacement.Source != nil && maySelectCRD(replacement.Source.Kind)) ||
			slices.ContainsFunc(replacement.Targets, func(target *types.TargetSelector) bool {
				return target == nil || target.Select == nil || maySelectCRD(target.Select.Kind)
			})
	})
}
