package object

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"

	yamlv2 "go.yaml.in/yaml/v2"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/rendergate/rendergate/internal/source"
)

// Parse reads a YAML or JSON file of manifests as kubectl would: empty
// documents are skipped and lists are unwrapped. An error names the file and
// line, and never quotes the file, which may hold a Secret. The objects of the
// other documents come with it.
func Parse(name string, data []byte) ([]*Object, error) {
	text, err := source.Text(name, data)
	if err != nil {
		return nil, err
	}
	var objects []*Object
	var first error
	for _, document := range source.Documents(text) {
		value, err := decode(document.Text)
		if err != nil {
			first = cmp.Or(first, source.YAMLError(name, document, err))
		}
		if value == nil || err != nil {
			continue
		}
		more, err := appendObjects(nil, value, document.Text)
		if objects = append(objects, more...); err != nil {
			first = cmp.Or(first, fmt.Errorf("%s:%d: %w", name, document.Line, err))
		}
	}
	return objects, first
}

// ErrNotManifest marks valid YAML that is not a Kubernetes object.
var ErrNotManifest = errors.New("not a Kubernetes object: it needs apiVersion, kind and metadata.name")

func appendObjects(objects []*Object, value any, document []byte) ([]*Object, error) {
	fields, _ := value.(map[string]any)
	kind := Text(fields, "kind")
	if _, hasItems := fields["items"]; hasItems && strings.HasSuffix(kind, "List") {
		for _, item := range List(fields, "items") {
			text, err := yamlv2.Marshal(item)
			if err != nil {
				return nil, err
			}
			if objects, err = appendObjects(objects, item, text); err != nil {
				return nil, err
			}
		}
		return objects, nil
	}
	named := Get(fields, "metadata", "name") != nil || Get(fields, "metadata", "generateName") != nil
	if kind == "" || !named {
		return nil, ErrNotManifest
	}
	return append(objects, decoded(fields, document)), nil
}

func decode(document []byte) (any, error) {
	asJSON, err := yaml.YAMLToJSON(document)
	if err != nil {
		return nil, err
	}
	var value any
	err = json.Unmarshal(asJSON, &value)
	return value, err
}

// Join writes objects as one stream, as `kustomize build` prints them.
func Join(objects []*Object) []byte {
	documents := make([][]byte, len(objects))
	for i, o := range objects {
		documents[i] = o.YAML
	}
	return bytes.Join(documents, []byte("---\n"))
}
