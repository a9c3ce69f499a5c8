// Package secrets finds the secret material in a render, and keeps it out of
// commits and messages.
//
// Searching the output for a secret's text misses every transformed copy. So the
// stage is rendered again with the secret changed, and the fields that move hold it.
package secrets

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/object"
)

// Field is one value in a manifest.
type Field struct {
	Object object.ID
	// Path is as diff spells it, except that a Secret's stringData counts as data.
	// With itself at the end it means the last step's own text: a key, or an item's name.
	Path string
}

const itself = "~"

// ParseField reads what Field.String gives, which has no API group.
func ParseField(text string) Field {
	kind, rest, _ := strings.Cut(text, " ")
	name, path, _ := strings.Cut(rest, " ")
	id := object.ID{Kind: kind, Name: name}
	if namespace, name, namespaced := strings.Cut(name, "/"); namespaced {
		id.Namespace, id.Name = namespace, name
	}
	return Field{Object: id, Path: path}
}

func (f Field) String() string { return f.Object.String() + " " + f.Path }

// InSecret reports whether the field is a Secret's data, which sops can encrypt.
func (f Field) InSecret() bool {
	return f.Object.IsSecret() && (strings.HasPrefix(f.Path, "data.") || strings.HasPrefix(f.Path, "data[")) && !strings.HasSuffix(f.Path, itself)
}

// Compare orders fields by object and path.
func (f Field) Compare(other Field) int {
	if order := f.Object.Compare(other.Object); order != 0 {
		return order
	}
	return strings.Compare(f.Path, other.Path)
}

// Texts gives each scalar of an object by its Field.Path, with a Secret's data decoded.
func Texts(o *object.Object) map[string]string {
	texts := map[string]string{}
	if o == nil {
		return texts
	}
	diff.Leaves(o.Fields(), func(path diff.Path, value any) {
		if !o.IsSecret() || (!path.HasPrefix("data") && !path.HasPrefix("stringData")) {
			texts[path.String()] = fmt.Sprint(value)
		}
	})
	if o.IsSecret() {
		for key, value := range object.SecretData(o.Fields()) {
			texts[diff.Keys("data", key).String()] = value
		}
	}
	return texts
}

var step = regexp.MustCompile(`\[(?:"(?:[^"\\]|\\.)*"|[^\]"])*\]|\.?[^.\[~]+`)

// prefixes gives the path up to each of its steps.
func prefixes(path string) []string {
	var all []string
	for _, span := range step.FindAllStringIndex(path, -1) {
		all = append(all, path[:span[1]])
	}
	return all
}

// Material lists the fields that hold secret material, as Field.String.
type Material []string

// Has reports whether it lists the field.
func (m Material) Has(field Field) bool { return slices.Contains(m, field.String()) }

// Shown gives a field as a message may name it. Material can be in the object's
// name, in a key, or in the name of a list item.
func (m Material) Shown(field Field) Field {
	shown, done := Field{Object: field.Object}, 0
	if m.Has(Field{Object: field.Object, Path: "metadata.name"}) {
		shown.Object.Name = Hidden
	}
	if m.Has(Field{Object: field.Object, Path: "metadata.namespace"}) {
		shown.Object.Namespace = Hidden
	}
	for _, prefix := range prefixes(field.Path) {
		last := prefix[done:]
		itemKey, _, _ := strings.Cut(last[1:], "=")
		if m.Has(Field{Object: field.Object, Path: prefix + itself}) || (last[0] == '[' && m.Has(Field{Object: field.Object, Path: prefix + "." + itemKey})) {
			last = "[" + Hidden + "]"
		}
		shown.Path, done = shown.Path+last, len(prefix)
	}
	return shown
}

// ShownText is Shown for a Field.String.
func (m Material) ShownText(field string) string { return m.Shown(ParseField(field)).String() }

// Covers reports whether a difference at path shows any of the fields.
func (m Material) Covers(id object.ID, path diff.Path) bool {
	shown := Field{Object: id, Path: path.String()}.String()
	within := func(inner, outer string) bool {
		rest, found := strings.CutPrefix(inner, outer)
		return found && (rest == "" || strings.ContainsAny(rest[:1], ".["+itself))
	}
	return slices.ContainsFunc(m, func(field string) bool { return within(field, shown) || within(shown, field) })
}
