// Package object holds one Kubernetes manifest, as text and as fields.
package object

import (
	"cmp"
	"fmt"
	"strings"
	"sync"

	yamlv2 "go.yaml.in/yaml/v2"
)

// ID names an object. It leaves out the API version: one object has several.
type ID struct {
	Group     string
	Kind      string
	Namespace string
	Name      string
	// GenerateName tells apart the objects that have no Name. It is empty for any other.
	GenerateName string
}

// NewID takes the group from apiVersion.
func NewID(apiVersion, kind, namespace, name string) ID {
	group, _, grouped := strings.Cut(apiVersion, "/")
	if !grouped {
		group = ""
	}
	return ID{Group: group, Kind: kind, Namespace: namespace, Name: name}
}

// IDOf reads the ID from an object's fields.
func IDOf(fields map[string]any) ID {
	id := NewID(Text(fields, "apiVersion"), Text(fields, "kind"), Text(fields, "metadata", "namespace"), Text(fields, "metadata", "name"))
	if id.Name == "" {
		id.GenerateName = Text(fields, "metadata", "generateName")
	}
	return id
}

// String gives the form that reports use: "Deployment shop/web".
func (id ID) String() string {
	if id.Namespace == "" {
		return id.Kind + " " + id.ShownName()
	}
	return id.Kind + " " + id.Namespace + "/" + id.ShownName()
}

// ShownName has a star for the part of a name that the server will generate.
func (id ID) ShownName() string {
	if id.GenerateName != "" {
		return id.GenerateName + "*"
	}
	return id.Name
}

// IsSecret reports whether this is a core Secret.
func (id ID) IsSecret() bool { return id.Group == "" && id.Kind == "Secret" }

// IsCRD reports whether this is a CustomResourceDefinition.
func (id ID) IsCRD() bool {
	return id.Group == "apiextensions.k8s.io" && id.Kind == "CustomResourceDefinition"
}

// Compare orders IDs by kind, namespace, name and group.
func (id ID) Compare(other ID) int {
	return cmp.Or(cmp.Compare(id.Kind, other.Kind), cmp.Compare(id.Namespace, other.Namespace),
		cmp.Compare(id.ShownName(), other.ShownName()), cmp.Compare(id.Group, other.Group))
}

// Object is one manifest. It never changes once made, so stages may share it.
type Object struct {
	ID
	APIVersion string
	// YAML is the object's one document, with no separator.
	YAML []byte

	decode sync.Once
	fields map[string]any
}

// FromYAML wraps a document that is known to be valid, and decodes it only if
// Fields is called.
func FromYAML(id ID, apiVersion string, document []byte) *Object {
	return &Object{ID: id, APIVersion: apiVersion, YAML: document}
}

// FromFields writes fields as Kustomize would, and keeps the map.
func FromFields(fields map[string]any) (*Object, error) {
	document, err := yamlv2.Marshal(fields)
	if err != nil {
		return nil, fmt.Errorf("writing %s: %w", IDOf(fields), err)
	}
	return decoded(fields, document), nil
}

func decoded(fields map[string]any, document []byte) *Object {
	o := FromYAML(IDOf(fields), Text(fields, "apiVersion"), document)
	o.decode.Do(func() { o.fields = fields })
	return o
}

// Fields gives the object as the API server's client would decode it: maps,
// slices, string, bool, int64, float64 and nil. Copy it before changing it.
func (o *Object) Fields() map[string]any {
	o.decode.Do(func() {
		value, err := decode(o.YAML)
		if err != nil {
			// Reading it as empty would let two broken objects compare as equal.
			panic(fmt.Sprintf("%s was made from a document that is not valid YAML", o.ID))
		}
		o.fields, _ = value.(map[string]any)
	})
	return o.fields
}

// Get follows keys through nested maps, and gives nil where one is missing.
func Get(fields map[string]any, keys ...string) any {
	var value any = fields
	for _, key := range keys {
		parent, _ := value.(map[string]any)
		value = parent[key]
	}
	return value
}

// Text is Get for a string. Anything else gives "".
func Text(fields map[string]any, keys ...string) string {
	text, _ := Get(fields, keys...).(string)
	return text
}

// Map is Get for a map. Anything else gives nil.
func Map(fields map[string]any, keys ...string) map[string]any {
	child, _ := Get(fields, keys...).(map[string]any)
	return child
}

// List is Get for a list. Anything else gives nil.
func List(fields map[string]any, keys ...string) []any {
	items, _ := Get(fields, keys...).([]any)
	return items
}
