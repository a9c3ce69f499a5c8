// Package secrets holds the rule that a secret is anything not known to be public.
//
// [Classify] is the one definition of a secret. It works from traces, which say what
// each input of a render moves. A [Policy] says what may be committed, and [Material],
// [Finder] and [Describer] keep secrets out of messages.
package secrets

import (
	"maps"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/field"
	"github.com/rendergate/rendergate/internal/object"
)

// Hidden stands for secret text in a message.
const Hidden = "(hidden)"

// Material is a set of fields that hold secrets. The zero value is empty.
type Material struct {
	// byObject has the paths, by object as reports spell it.
	byObject map[string]map[string]bool
}

// NewMaterial takes fields as field.ID.String gives them, which is how a lock lists them.
func NewMaterial(lists ...[]string) Material {
	m := Material{byObject: map[string]map[string]bool{}}
	for _, text := range slices.Concat(lists...) {
		id := field.Parse(text)
		if m.byObject[id.Object.String()] == nil {
			m.byObject[id.Object.String()] = map[string]bool{}
		}
		m.byObject[id.Object.String()][id.Path] = true
	}
	return m
}

// Has reports whether the field is secret.
func (m Material) Has(id field.ID) bool { return m.byObject[id.Object.String()][id.Path] }

// InObject reports whether any field of the object is secret.
func (m Material) InObject(id object.ID) bool { return len(m.byObject[id.String()]) > 0 }

// Shown gives a field as a message may name it. A secret can be in the object's
// name, in a key, or in the name of a list item.
func (m Material) Shown(id field.ID) field.ID {
	paths := m.byObject[id.Object.String()]
	if len(paths) == 0 {
		return id
	}
	shown, prefix := field.ID{Object: id.Object}, ""
	if paths["metadata.name"] || (paths["metadata.generateName"] && strings.HasSuffix(id.Object.ShownName(), "*")) {
		shown.Object.Name, shown.Object.GenerateName = Hidden, ""
	}
	if paths["metadata.namespace"] {
		shown.Object.Namespace = Hidden
	}
	for _, step := range field.Steps(id.Path) {
		prefix += step
		itemKey, _, _ := strings.Cut(step[1:], "=")
		isSecretItem := step[0] == '[' && paths[prefix+"."+itemKey]
		if paths[prefix+field.Itself] || isSecretItem {
			step = "[" + Hidden + "]"
		}
		shown.Path += step
	}
	return shown
}

// Show is Shown as text.
func (m Material) Show(id field.ID) string {
	return strings.TrimSuffix(m.Shown(id).String(), field.Itself)
}

// Covers reports whether a difference at path shows any secret field.
func (m Material) Covers(id object.ID, path diff.Path) bool {
	changed := path.String()
	within := func(inner, outer string) bool {
		rest, found := strings.CutPrefix(inner, outer)
		return found && (rest == "" || strings.ContainsAny(rest[:1], ".["+field.Itself))
	}
	for secret := range m.byObject[id.String()] {
		if within(secret, changed) || within(changed, secret) {
			return true
		}
	}
	return false
}

// Former lists the fields that were secret once and are not now. The cluster holds
// their old values until it is synced, so drift must go on hiding them.
func Former(earlier, now []string, objects []*object.Object) []string {
	current, present := NewMaterial(now), map[string]bool{}
	for _, o := range objects {
		present[o.String()] = true
	}
	former := map[string]bool{}
	for _, text := range earlier {
		id := field.Parse(text)
		if !present[id.Object.String()] {
			id.Object = sameLiveObject(id.Object, objects)
		}
		// An object whose hashed name has gone has been replaced, and would only make the list grow.
		isReplaced := !present[id.Object.String()] && object.WithoutHash(id.Object.Name) != id.Object.Name
		if !current.Has(id) && !id.InSecret() && !isReplaced {
			former[id.String()] = true
		}
	}
	return slices.Sorted(maps.Keys(former))
}

// sameLiveObject follows a manifest that has gained or lost its namespace.
func sameLiveObject(id object.ID, objects []*object.Object) object.ID {
	for _, o := range objects {
		if o.Kind == id.Kind && o.Name == id.Name && (o.Namespace == "" || id.Namespace == "") {
			id.Namespace = o.Namespace
			break
		}
	}
	return id
}
