package object

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"gopkg.in/yaml.v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/kustomize/api/resource"

	"github.com/rendergate/rendergate/internal/source"
)

// These stand in for the libraries' own errors, which quote the file.
var (
	errKubectl   = errors.New("kubectl refuses it")
	errKustomize = errors.New("`kustomize build` refuses it")
)

// ParseStrictly is Parse for a file that must mean one thing to every tool. It
// gives an error unless kubectl and Kustomize both read the objects that it does.
func ParseStrictly(name string, data []byte) ([]*Object, error) {
	objects, err := Parse(name, data)
	if err != nil {
		return objects, err
	}
	if err := checkKeys(name, data); err != nil {
		return objects, err
	}
	if err := checkOtherReaders(objects, data); err != nil {
		return objects, fmt.Errorf("%s: %w", name, err)
	}
	return objects, nil
}

// checkKeys also bounds aliases, before Kustomize expands them.
func checkKeys(name string, data []byte) error {
	text, err := source.Text(name, data)
	if err != nil {
		return err
	}
	documents, err := source.ParseYAML(name, text)
	if err != nil {
		return err
	}
	for _, document := range documents {
		if key := repeatedKey(document); key != nil {
			return fmt.Errorf("%s:%d: a key is set twice", name, key.Line)
		}
	}
	return nil
}

func repeatedKey(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.MappingNode {
		seen := map[string]bool{}
		for pair := range slices.Chunk(node.Content, 2) {
			key := pair[0]
			if seen[key.Value] {
				return key
			}
			seen[key.Value] = true
		}
	}
	for _, child := range node.Content {
		if key := repeatedKey(child); key != nil {
			return key
		}
	}
	return nil
}

func checkOtherReaders(objects []*Object, data []byte) error {
	for _, o := range objects {
		if o.APIVersion == "" {
			return errors.New("an object has no apiVersion")
		}
	}
	byKubectl, err := AsKubectl(data)
	if err != nil {
		return err
	}
	if !areEqual(objects, byKubectl) {
		return errors.New("kubectl finds other documents in it than YAML has")
	}
	// Kustomize takes no object with only a generateName, so it is not what applies this file.
	if slices.ContainsFunc(objects, func(o *Object) bool { return o.Name == "" }) {
		return nil
	}
	byKustomize, err := asKustomize(data)
	if err != nil {
		return err
	}
	if !areEqual(objects, byKustomize) {
		return errors.New("kubectl and Kustomize read it differently, as they do an unquoted yes or date")
	}
	return nil
}

// AsKubectl reads a file with the decoder that kubectl and Argo CD share. With an
// error, it gives the objects before the document that has it.
func AsKubectl(data []byte) ([]*Object, error) {
	text := transform.NewReader(bytes.NewReader(data), unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	decoder := kubeyaml.NewYAMLOrJSONDecoder(text, 4096)
	var objects []*Object
	for {
		var document json.RawMessage
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return objects, nil
		}
		if err != nil {
			return objects, errKubectl
		}
		if len(document) == 0 || string(document) == "null" {
			continue
		}
		value, _, err := unstructured.UnstructuredJSONScheme.Decode(document, nil, nil)
		if err != nil {
			return objects, errKubectl
		}
		var items []unstructured.Unstructured
		switch value := value.(type) {
		case *unstructured.UnstructuredList:
			items = value.Items
		case *unstructured.Unstructured:
			items = append(items, *value)
		}
		for _, item := range items {
			o, err := FromFields(item.Object)
			if err != nil {
				return objects, errKubectl
			}
			objects = append(objects, o)
		}
	}
}

// IsEmptyToKustomize reports whether Kustomize takes the file, and finds no object in it.
func IsEmptyToKustomize(data []byte) bool {
	if checkKeys("", data) != nil {
		return false
	}
	objects, err := asKustomize(data)
	return err == nil && len(objects) == 0
}

// asKustomize gives what a build of nothing but this file would print.
func asKustomize(data []byte) (objects []*Object, err error) {
	defer func() {
		// Kustomize panics on some malformed objects.
		if recover() != nil {
			objects, err = nil, errKustomize
		}
	}()
	resources, err := resource.NewFactory(nil).SliceFromBytes(data)
	if err != nil {
		return nil, errKustomize
	}
	for _, r := range resources {
		// A build ends with this, which also makes text of every annotation.
		r.RemoveBuildAnnotations()
		printed, err := r.AsYAML()
		if err != nil {
			return nil, errKustomize
		}
		read, err := Parse("", printed)
		if err != nil {
			return nil, errKustomize
		}
		objects = append(objects, read...)
	}
	return objects, nil
}

// areEqual allows any order, since Kustomize moves a list's items to the end.
func areEqual(a, b []*Object) bool { return slices.Equal(sortedJSON(a), sortedJSON(b)) }

func sortedJSON(objects []*Object) []string {
	texts := make([]string, len(objects))
	for i, o := range objects {
		text, _ := json.Marshal(o.Fields()) // The fields came from JSON.
		texts[i] = string(text)
	}
	slices.Sort(texts)
	return texts
}
