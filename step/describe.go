package step

import (
	"fmt"
	"maps"
	"slices"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/secrets"
)

// describer turns differences into a result that shows nothing secret.
type describer struct {
	// material lists the fields that hold any, on either side.
	material []string
	traces   []*secrets.Trace
	nets     []*secrets.Net
}

func (d *describer) add(trace *secrets.Trace, net *secrets.Net) {
	if d.nets = append(d.nets, net); trace != nil {
		d.material, d.traces = slices.Concat(d.material, trace.Fields()), append(d.traces, trace)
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
		shown := d.shown(secrets.Field{Object: change.ID}).Object
		one := ObjectChange{APIVersion: change.APIVersion, Kind: shown.Kind, Namespace: shown.Namespace, Name: shown.Name, Change: string(change.Kind), Note: notes[change.ID]}
		for _, field := range change.Fields {
			one.Fields = append(one.Fields, d.field(change.ID, field)...)
		}
		described = append(described, one)
	}
	return described
}

func (d *describer) shown(field secrets.Field) secrets.Field {
	for _, trace := range d.traces {
		field = trace.Shown(field)
	}
	if slices.Contains(d.material, secrets.Field{Object: field.Object, Path: "metadata.name"}.String()) {
		field.Object.Name = secrets.Hidden
	}
	return field
}

func (d *describer) field(id object.ID, field diff.Field) []FieldChange {
	secretData := id.IsSecret() && (field.Path.HasPrefix("data") || field.Path.HasPrefix("stringData"))
	if secretData && len(field.Path) == 1 {
		// All of the data came or went, and its keys are still worth naming.
		old, _ := field.Old.(map[string]any)
		now, _ := field.New.(map[string]any)
		var keys []FieldChange
		for _, key := range diff.Fields(old, now) {
			keys = append(keys, FieldChange{Path: slices.Concat(field.Path, key.Path).String(), Change: string(key.Kind), Hidden: true})
		}
		if keys != nil {
			return keys
		}
	}
	change := FieldChange{Path: d.path(id, field.Path), Change: string(field.Kind)}
	if change.Hidden = secretData || secrets.Covers(d.material, id, field.Path) || d.holdsSecret(id, field); change.Hidden {
		return []FieldChange{change}
	}
	if unified, isLong := diff.TextDiff(field.Old, field.New); isLong {
		change.Diff = unified
	} else {
		change.Old, change.New = field.Old, field.New
	}
	return []FieldChange{change}
}

// path names a list item by its place where its name is secret.
func (d *describer) path(id object.ID, path diff.Path) string {
	path = slices.Clone(path)
	var hidden []int
	for i, step := range path {
		if step.MatchKey != "" && slices.Contains(d.material, secrets.Field{Object: id, Path: slices.Concat(path[:i+1], diff.Keys(step.MatchKey)).String()}.String()) {
			hidden = append(hidden, i)
		}
	}
	for _, i := range hidden {
		path[i].MatchKey, path[i].MatchValue = "", nil
	}
	return path.String()
}

func (d *describer) holdsSecret(id object.ID, field diff.Field) (holds bool) {
	for _, value := range []any{field.Old, field.New} {
		diff.LeavesAt(field.Path, value, func(path diff.Path, leaf any) {
			holds = holds || (id.IsSecret() && (path.HasPrefix("sops") || path.HasPrefix("metadata", "annotations", cluster.LastApplied))) ||
				slices.ContainsFunc(d.nets, func(net *secrets.Net) bool { return net.Find(fmt.Sprint(leaf)) != "" })
		})
	}
	return holds
}
