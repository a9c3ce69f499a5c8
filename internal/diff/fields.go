// Package diff compares Kubernetes objects field by field.
package diff

import (
	"maps"
	"slices"
)

// Kind says what happened to a field or an object.
type Kind string

// The kinds of difference, from the old side to the new.
const (
	Added   Kind = "added"
	Removed Kind = "removed"
	Changed Kind = "changed"
)

// Field is one difference. Old is nil for Added, and New for Removed. An added
// or removed map or list is one Field that holds all of it.
type Field struct {
	Path     Path
	Kind     Kind
	Old, New any
	// Reordered marks a list whose items changed places. Old and New are then
	// lists of the items' keys (or of the items, in a list of scalars), in order.
	Reordered bool
}

// Fields lists the differences in a stable order. It is empty if and only if
// Equal holds. List items are matched by a unique key, such as name.
func Fields(old, new map[string]any) []Field {
	var c comparison
	c.maps(nil, old, new)
	return c.fields
}

type comparison struct{ fields []Field }

// add copies the path, whose array the walk goes on to overwrite.
func (c *comparison) add(path Path, kind Kind, old, new any) {
	c.fields = append(c.fields, Field{Path: slices.Clone(path), Kind: kind, Old: old, New: new})
}

func (c *comparison) values(path Path, old, new any) {
	switch old := old.(type) {
	case map[string]any:
		if new, ok := new.(map[string]any); ok {
			c.maps(path, old, new)
			return
		}
	case []any:
		if new, ok := new.([]any); ok {
			c.lists(path, old, new)
			return
		}
	}
	if !Equal(old, new) {
		c.add(path, Changed, old, new)
	}
}

func (c *comparison) maps(path Path, old, new map[string]any) {
	keys := slices.AppendSeq(make([]string, 0, len(old)), maps.Keys(old))
	for key := range new {
		if _, shared := old[key]; !shared {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	for _, key := range keys {
		before, wasThere := old[key]
		after, isThere := new[key]
		at := path.then(Step{Key: key})
		switch {
		case !wasThere:
			c.add(at, Added, nil, after)
		case !isThere:
			c.add(at, Removed, before, nil)
		default:
			c.values(at, before, after)
		}
	}
}

// Leaves visits every scalar, null included, in a stable order. Its paths are
// those of Fields, and visit may keep them.
func Leaves(fields map[string]any, visit func(Path, any)) {
	LeavesAt(nil, fields, visit)
}

// LeavesAt is Leaves for the value found at path, such as a Field's Old or New.
func LeavesAt(path Path, value any, visit func(Path, any)) {
	leaves(slices.Clone(path), value, visit)
}

func leaves(path Path, value any, visit func(Path, any)) {
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			leaves(path.then(Step{Key: key}), value[key], visit)
		}
	case []any:
		key := ListKey(value)
		for i, item := range value {
			leaves(path.then(itemStep(key, value, i)), item, visit)
		}
	default:
		visit(slices.Clone(path), value)
	}
}
