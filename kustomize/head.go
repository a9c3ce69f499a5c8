package kustomize

import (
	"errors"
	"fmt"
	"slices"

	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
)

// checkHead refuses what Helm would on reading an object's apiVersion and annotations.
// Package render spares Helm that reading, and Kustomize would empty such an annotation.
func checkHead(node, metadata *kyaml.RNode) error {
	if version := node.Field("apiVersion"); version != nil && version.Value.YNode().Kind != kyaml.ScalarNode {
		return errors.New("its apiVersion is not text")
	}
	field := metadata.Field("annotations")
	if field == nil {
		return nil
	}
	annotations := field.Value.YNode()
	if annotations.Kind != kyaml.MappingNode {
		if isEmpty := len(annotations.Content) == 0 && annotations.Value == ""; isEmpty || field.Value.IsTaggedNull() {
			return nil
		}
		return errors.New("its annotations are not a map")
	}
	for pair := range slices.Chunk(annotations.Content, 2) {
		// An empty map or list loses nothing as empty text.
		if len(pair[1].Content) > 0 {
			return fmt.Errorf(`its annotation %q is a map or a list, not text (a dot in a key of --set or targetPath is written \.)`, pair[0].Value)
		}
	}
	return nil
}
