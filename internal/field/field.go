// Package field finds places in manifests: a field of an object, a word in that
// field, and the same place in another version of the object.
package field

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/object"
)

// ID names one value in a manifest.
type ID struct {
	Object object.ID
	// Path is as diff spells it, except that a Secret's stringData counts as data.
	// With Itself at the end it means the last step's own text: a key, or an item's name.
	Path string
}

// Itself ends the path of a key, as opposed to that of the key's value.
const Itself = "~"

// Parse reads what ID.String gives, which has no API group.
func Parse(text string) ID {
	kind, rest, _ := strings.Cut(text, " ")
	name, path, _ := strings.Cut(rest, " ")
	id := object.ID{Kind: kind, Name: name}
	if namespace, name, namespaced := strings.Cut(name, "/"); namespaced {
		id.Namespace, id.Name = namespace, name
	}
	return ID{Object: id, Path: path}
}

func (id ID) String() string { return id.Object.String() + " " + id.Path }

// IsKey reports whether the ID means a key's own text.
func (id ID) IsKey() bool { return strings.HasSuffix(id.Path, Itself) }

// InSecret reports whether the field is a value of a Secret's data, which sops can encrypt.
func (id ID) InSecret() bool {
	inData := strings.HasPrefix(id.Path, "data.") || strings.HasPrefix(id.Path, "data[")
	return id.Object.IsSecret() && inData && !id.IsKey()
}

// Lasting is equal for a field and its like after a list is edited or a generator's hash changes.
func (id ID) Lasting() string { return lastingName(id.Object) + " " + withoutIndexes(id.Path) }

// Compare orders fields by object and path.
func (id ID) Compare(other ID) int {
	return cmp.Or(id.Object.Compare(other.Object), strings.Compare(id.Path, other.Path))
}

// Texts gives each scalar of an object, which may be nil, by its path. A Secret's data is decoded.
func Texts(o *object.Object) map[string]string {
	texts := map[string]string{}
	if o == nil {
		return texts
	}
	diff.Leaves(o.Fields(), func(path diff.Path, value any) {
		isData := o.IsSecret() && (path.HasPrefix("data") || path.HasPrefix("stringData"))
		if !isData {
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

var pathStep = regexp.MustCompile(`\[(?:"(?:[^"\\]|\\.)*"|[^\]"])*\]|\.?[^.\[~]+`)

// Steps splits a path into its steps, each spelt as it is in the path.
func Steps(path string) []string { return pathStep.FindAllString(path, -1) }

// Prefixes gives a path up to each of its steps.
func Prefixes(path string) []string {
	var all []string
	for _, span := range pathStep.FindAllStringIndex(path, -1) {
		all = append(all, path[:span[1]])
	}
	return all
}

var listIndex = regexp.MustCompile(`\[\d+\]`)

// withoutIndexes gives the path that a field keeps when a list above it is edited.
func withoutIndexes(path string) string {
	if !strings.Contains(path, "]") {
		return path
	}
	return listIndex.ReplaceAllString(path, "[]")
}
