package step

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/secrets"
)

// describer turns differences into a result that shows nothing secret.
type describer struct {
	// material lists the fields that hold any, on either side.
	material secrets.Material
	nets     []*secrets.Net
}

func (d *describer) add(trace *secrets.Trace, net *secrets.Net) {
	if d.nets = append(d.nets, net); trace != nil {
		d.material = slices.Concat(d.material, trace.Fields())
	}
}

// distrust seeks the data of Secrets for which no lock says where else it went.
func (d *describer) distrust(objects []*object.Object) {
	net := &secrets.Net{}
	for _, o := range objects {
		if o.IsSecret() {
			for _, value := range object.SecretData(o.Fields()) {
				net.Add(value, "a Secret's data")
			}
		}
	}
	d.nets = append(d.nets, net)
}

// withNotes adds a change for each object that has only a note.
func withNotes(changes []diff.Change, notes map[object.ID]string) []diff.Change {
	for _, id := range slices.SortedFunc(maps.Keys(notes), object.ID.Compare) {
		if !slices.ContainsFunc(changes, func(change diff.Change) bool { return change.ID == id }) {
			changes = append(changes, diff.Change{ID: id, APIVersion: "v1", Kind: diff.Changed})
		}
	}
	slices.SortStableFunc(changes, func(a, b diff.Change) int { return a.ID.Compare(b.ID) })
	return changes
}

func (d *describer) changes(changes []diff.Change, notes map[object.ID]string) []ObjectChange {
	var described []ObjectChange
	for _, change := range changes {
		shown := d.material.Shown(secrets.Field{Object: change.ID}).Object
		one := ObjectChange{APIVersion: change.APIVersion, Kind: shown.Kind, Namespace: shown.Namespace, Name: shown.Name, Change: string(change.Kind), Note: notes[change.ID]}
		held := d.materialIn(change)
		for _, field := range change.Fields {
			one.Fields = append(one.Fields, d.field(change.ID, field, held)...)
		}
		described = append(described, one)
	}
	return described
}

// materialIn gives the values of an object's secret fields. A list item can be at
// one path in the object and at another in a difference, so paths are not enough.
func (d *describer) materialIn(change diff.Change) []string {
	var held []string
	if len(change.Fields) == 0 || !slices.ContainsFunc(d.material, func(field string) bool { return strings.HasPrefix(field, change.ID.String()+" ") }) {
		return nil
	}
	for _, o := range []*object.Object{change.Old, change.New} {
		for path, text := range secrets.Texts(o) {
			if d.material.Has(secrets.Field{Object: change.ID, Path: path}) {
				held = append(held, text)
			}
		}
	}
	return held
}

func (d *describer) field(id object.ID, field diff.Field, held []string) []FieldChange {
	secretData := id.IsSecret() && (field.Path.HasPrefix("data") || field.Path.HasPrefix("stringData"))
	if secretData && len(field.Path) == 1 {
		// All of the data came or went, and its keys are still worth naming.
		old, _ := field.Old.(map[string]any)
		now, _ := field.New.(map[string]any)
		var keys []FieldChange
		for _, key := range diff.Fields(old, now) {
			keys = append(keys, FieldChange{Path: d.path(id, slices.Concat(field.Path, key.Path)), Change: string(key.Kind), Hidden: true})
		}
		if keys != nil {
			return keys
		}
	}
	change := FieldChange{Path: d.path(id, field.Path), Change: string(field.Kind)}
	if change.Hidden = secretData || d.material.Covers(id, field.Path) || d.holdsSecret(id, field, held); change.Hidden {
		return []FieldChange{change}
	}
	if unified, isLong := diff.TextDiff(field.Old, field.New); isLong {
		change.Diff = unified
	} else {
		change.Old, change.New = field.Old, field.New
	}
	return []FieldChange{change}
}

func (d *describer) path(id object.ID, path diff.Path) string {
	text := path.String()
	if id.IsSecret() && path.HasPrefix("stringData") {
		asData := "data" + strings.TrimPrefix(text, "stringData")
		return "stringData" + strings.TrimPrefix(d.material.Shown(secrets.Field{Object: id, Path: asData}).Path, "data")
	}
	return d.material.Shown(secrets.Field{Object: id, Path: text}).Path
}

func (d *describer) holdsSecret(id object.ID, field diff.Field, held []string) (holds bool) {
	for _, value := range []any{field.Old, field.New} {
		diff.LeavesAt(field.Path, value, func(path diff.Path, leaf any) {
			text := fmt.Sprint(leaf)
			holds = holds || (id.IsSecret() && (path.HasPrefix("sops") || path.HasPrefix("metadata", "annotations", cluster.LastApplied))) ||
				slices.Contains(held, text) || slices.ContainsFunc(d.nets, func(net *secrets.Net) bool { return net.Find(text) != "" })
		})
	}
	return holds
}
