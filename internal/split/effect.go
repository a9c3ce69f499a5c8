package split

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/yaml"
)

// effect is what a patch may do to an object that matters to other objects.
type effect struct {
	deletes           bool
	names, namespaces []string
	mentions, images  []string
}

const directive = "$patch"

func mergeEffect(patch *resource.Resource, options *types.PatchArgs) (effect, error) {
	var e effect
	if options != nil && options.AllowKindChange {
		return e, errors.New("a patch may change a kind")
	}
	if options != nil && options.AllowNameChange {
		e.names = []string{patch.GetName()}
	}
	if whole := patch.Field(directive); whole != nil {
		if e.deletes = kyaml.GetValue(whole.Value) == "delete"; !e.deletes {
			return e, errOwnAnnotations
		}
	}
	if metadata := patch.Field("metadata"); metadata == nil || !sparesOwnAnnotations(metadata.Value) {
		return e, errOwnAnnotations
	}
	e.images = imagesIn(patch.YNode())
	var err error
	e.mentions, err = mentionsIn(patch)
	return e, err
}

// sparesOwnAnnotations reports whether merging a patch's metadata leaves Kustomize's annotations as they are.
func sparesOwnAnnotations(metadata *kyaml.RNode) bool {
	isMerged := func(node *kyaml.RNode) bool {
		return node.YNode().Kind == kyaml.MappingNode && node.Field(directive) == nil
	}
	annotations := metadata.Field("annotations")
	if annotations == nil {
		return isMerged(metadata)
	}
	keys, _ := annotations.Value.Fields()
	return isMerged(metadata) && isMerged(annotations.Value) && !slices.ContainsFunc(keys, namesOwnAnnotation)
}

func jsonEffect(text []byte) (effect, error) {
	var e effect
	if !bytes.HasPrefix(text, []byte("[")) {
		var err error
		if text, err = yaml.YAMLToJSON(text); err != nil {
			return e, err
		}
	}
	var operations []map[string]any
	if err := json.Unmarshal(text, &operations); err != nil {
		return e, err
	}
	for _, operation := range operations {
		if err := e.add(operation); err != nil {
			return e, err
		}
	}
	return e, nil
}

func (e *effect) add(operation map[string]any) error {
	verb, value := operation["op"], operation["value"]
	if verb == "test" {
		return nil
	}
	if verb != "add" && verb != "replace" && verb != "remove" {
		// Any field could become a reference.
		return fmt.Errorf("a JSON patch has the operation %v", verb)
	}
	path, _ := operation["path"].(string)
	texts := textsIn(value)
	if namesOwnAnnotation(path) || slices.ContainsFunc(texts, namesOwnAnnotation) {
		return errOwnAnnotations
	}
	text, isText := value.(string)
	// The library ignores whatever comes before the first slash.
	switch _, field, _ := strings.Cut(path, "/"); {
	case field == "metadata/namespace" && verb == "remove":
		e.namespaces = append(e.namespaces, "")
	case field == "metadata/namespace" && isText:
		e.namespaces = append(e.namespaces, text)
	case field == "metadata/name" && isText:
		e.names = append(e.names, text)
	case slices.Contains([]string{"", "apiVersion", "kind", "metadata", "metadata/name", "metadata/namespace"}, field):
		return fmt.Errorf("a JSON patch changes %q", path)
	default:
		e.mentions, e.images = append(e.mentions, texts...), append(e.images, texts...)
	}
	return nil
}

// textsIn gives a decoded value's keys and strings.
func textsIn(value any) []string {
	var texts []string
	switch value := value.(type) {
	case string:
		texts = append(texts, value)
	case []any:
		for _, item := range value {
			texts = append(texts, textsIn(item)...)
		}
	case map[string]any:
		for key, field := range value {
			texts = append(append(texts, key), textsIn(field)...)
		}
	}
	slices.Sort(texts)
	return texts
}
