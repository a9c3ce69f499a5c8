package kustomize

import (
	"bytes"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/source"
)

// The schemas in CRDs and the data of ConfigMaps are most of what many charts
// render, and Kustomize hardly ever touches them. So this bulk goes around
// Kustomize, and is written once for all stages, unless something could reach it.

const (
	crdKind       = "CustomResourceDefinition"
	configMapKind = "ConfigMap"
)

// holding says whose bulk to hold back.
type holding struct{ crds, configMaps bool }

type heldBulk struct {
	// placeholder is the line that text replaces in Kustomize's output.
	placeholder, text []byte
	// kind is what a CRD defines.
	kind cluster.Kind
}

// hold swaps an object's bulk for a placeholder. It gives nil, and changes
// nothing, if Kustomize should see the whole object.
func (h holding) hold(id object.ID, node *kyaml.RNode) *heldBulk {
	for name := range node.GetAnnotations() {
		if strings.HasPrefix(name, konfig.ConfigAnnoDomain) {
			return nil // It instructs Kustomize, which may then hash the data.
		}
	}
	switch {
	case h.crds && id.IsCRD():
		kind := kindOf(node)
		held := holdField(node, kyaml.SequenceNode, "spec", "versions")
		if held != nil {
			held.kind = kind
		}
		return held
	case h.configMaps && id.Group == "" && id.Kind == configMapKind:
		return holdField(node, kyaml.MappingNode, "data")
	}
	return nil
}

func holdField(node *kyaml.RNode, shape kyaml.Kind, path ...string) *heldBulk {
	field, err := node.Pipe(kyaml.Lookup(path...))
	if err != nil || field == nil || field.YNode().Kind != shape {
		return nil
	}
	if hasNil, _ := field.HasNilEntryInList(); hasNil {
		return nil
	}
	// Written at its real depth, since that decides where long lines break.
	wrapped := field.YNode()
	for _, key := range slices.Backward(path) {
		wrapped = &kyaml.Node{Kind: kyaml.MappingNode, Content: []*kyaml.Node{{Kind: kyaml.ScalarNode, Tag: kyaml.NodeTagString, Value: key}, wrapped}}
	}
	text, err := asKustomizeYAML(kyaml.NewRNode(wrapped))
	if err != nil {
		return nil
	}
	depth := len(path) - 1
	token := "held-" + strings.TrimPrefix(source.Digest(text), "sha256:")
	*field.YNode() = kyaml.Node{Kind: kyaml.ScalarNode, Tag: kyaml.NodeTagString, Value: token}
	return &heldBulk{
		placeholder: []byte(strings.Repeat("  ", depth) + path[depth] + ": " + token + "\n"),
		text:        bytes.SplitAfterN(text, []byte("\n"), depth+1)[depth],
	}
}

// kindOf reads a CRD without decoding its schemas.
func kindOf(crd *kyaml.RNode) cluster.Kind {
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
	return cluster.KindOf(map[string]any{"spec": map[string]any{
		"group": text(crd, "spec", "group"), "scope": text(crd, "spec", "scope"), "versions": versions,
		"names": map[string]any{"kind": text(crd, "spec", "names", "kind")},
	}})
}
