package diff

import (
	"bytes"
	"maps"
	"slices"

	"github.com/rendergate/rendergate/internal/object"
)

// Change is one object that differs. Only a Changed one has Fields and both
// Old and New.
type Change struct {
	ID         object.ID
	APIVersion string
	Kind       Kind
	Fields     []Field
	Old, New   *object.Object
}

// Objects matches objects by ID and lists those that differ, in ID order.
// Objects whose YAML is the same are not decoded. Where an ID is repeated, each
// copy needs a partner of its own, so a second copy shows as added or removed.
func Objects(old, new []*object.Object) []Change {
	type sides struct{ old, new []*object.Object }
	byID := make(map[object.ID]sides, len(new))
	for _, o := range old {
		s := byID[o.ID]
		s.old = append(s.old, o)
		byID[o.ID] = s
	}
	for _, o := range new {
		s := byID[o.ID]
		s.new = append(s.new, o)
		byID[o.ID] = s
	}
	changes := map[object.ID][]Change{}
	for id, s := range byID {
		if found := compareCopies(s.old, s.new); len(found) > 0 {
			changes[id] = found
		}
	}
	var sorted []Change
	for _, id := range slices.SortedFunc(maps.Keys(changes), object.ID.Compare) {
		sorted = append(sorted, changes[id]...)
	}
	return sorted
}

// compareCopies compares objects that share one ID: nearly always one a side.
func compareCopies(old, new []*object.Object) []Change {
	old = slices.DeleteFunc(old, func(before *object.Object) bool {
		i := slices.IndexFunc(new, func(after *object.Object) bool {
			return bytes.Equal(before.YAML, after.YAML) || Equal(before.Fields(), after.Fields())
		})
		if i >= 0 {
			new = slices.Delete(new, i, i+1)
		}
		return i >= 0
	})
	var changes []Change
	paired := min(len(old), len(new))
	for i, o := range new[:paired] {
		changes = append(changes, Change{ID: o.ID, APIVersion: o.APIVersion, Kind: Changed,
			Fields: Fields(old[i].Fields(), o.Fields()), Old: old[i], New: o})
	}
	for _, o := range old[paired:] {
		changes = append(changes, Change{ID: o.ID, APIVersion: o.APIVersion, Kind: Removed, Old: o})
	}
	for _, o := range new[paired:] {
		changes = append(changes, Change{ID: o.ID, APIVersion: o.APIVersion, Kind: Added, New: o})
	}
	return changes
}
