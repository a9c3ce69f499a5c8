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

// The schemas in CRDs, the data of ConfigMaps and the specs of custom resources are most
// of what many charts render, and Kustomize hardly ever touches them. So this bulk goes
// around Kustomize, and is written once for all stages, unless something could reach it.

const (
	crdKind       = "CustomResourceDefinition"
	configMapKind = "ConfigMap"
)

// holding says whose bulk to hold back.
type holding struct{ crds, configMaps, customResources bool }

type heldBulk struct {
	// placeholder is what text replaces in Kustomize's output.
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
	case h.customResources && isCustom(id.Kind) && !mayHoldImages(node):
		return holdField(node, kyaml.MappingNode, "spec")
	}
	return nil
}

func holdField(node *kyaml.RNode, shape kyaml.Kind, path ...string) *heldBulk {
	field, err := node.Pipe(kyaml.Lookup(path...))
	if err != nil || field == nil || field.YNode().Kind != shape {
		return nil
	}
	// Kustomize refuses the one, and merges the other in a way of its own.
	if hasNil, _ := field.HasNilEntryInList(); hasNil || hasKey(field.YNode(), "<<") {
		return nil
	}
	text, err := writeAt(path, field.YNode())
	if err != nil {
		return nil
	}
	// It is a map, because Kustomize fails on anything else where it looks for a field.
	standIn := kyaml.NewMapRNode(&map[string]string{"held": source.Digest(text)}).YNode()
	placeholder, err := writeAt(path, standIn)
	if err != nil {
		return nil
	}
	bulk := *field.YNode()
	*field.YNode() = *standIn
	if !survivesRewriting(node.YNode()) {
		*field.YNode() = bulk
		return nil
	}
	// The placeholder must read the same on its way into Kustomize as on its way out.
	clearStyleAlong(path, node)
	return &heldBulk{placeholder: placeholder, text: text}
}

func clearStyleAlong(path []string, node *kyaml.RNode) {
	for _, key := range path {
		entry := node.Field(key)
		entry.Key.YNode().Style, entry.Value.YNode().Style = 0, 0
		node = entry.Value
	}
}

// survivesRewriting is for what is left of an object, which no longer reaches Kustomize as the
// chart printed it. The metadata is written anew in any case.
func survivesRewriting(root *kyaml.Node) bool {
	rest := *root
	rest.Content = nil
	for pair := range slices.Chunk(root.Content, 2) {
		if pair[0].Value != "metadata" {
			rest.Content = append(rest.Content, pair...)
		}
	}
	_, isPlain := plainValue(&rest, false)
	return isPlain
}

// withBulk gives the chart's text with what was held back in its place again. It comes
// in pieces, which spares a copy of megabytes that few runs read.
func (chart *inflated) withBulk() [][]byte {
	var parts [][]byte
	rest := chart.text
	for _, held := range chart.held {
		if held == nil {
			continue
		}
		if before, after, found := bytes.Cut(rest, held.placeholder); found {
			parts, rest = append(parts, before, held.text), after
		}
	}
	return append(parts, rest)
}

// writeAt gives the lines of a field at its real depth, since that decides where long lines break.
func writeAt(path []string, value *kyaml.Node) ([]byte, error) {
	for _, key := range slices.Backward(path) {
		value = &kyaml.Node{Kind: kyaml.MappingNode, Content: []*kyaml.Node{{Kind: kyaml.ScalarNode, Tag: kyaml.NodeTagString, Value: key}, value}}
	}
	text, err := asKustomizeYAML(kyaml.NewRNode(value))
	if err != nil {
		return nil, err
	}
	depth := len(path) - 1
	return bytes.SplitAfterN(text, []byte("\n"), depth+1)[depth], nil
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
