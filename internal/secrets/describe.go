package secrets

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/field"
	"github.com/rendergate/rendergate/internal/object"
)

// Change is how one object differs, with nothing secret left in it.
type Change struct {
	APIVersion, Kind, Namespace, Name string
	// Change is "added", "removed" or "changed".
	Change string
	Fields []FieldChange
	// Note says what the fields cannot.
	Note string
}

// FieldChange is how one field differs.
type FieldChange struct {
	Path   string
	Change string
	// Old and New are nil where Hidden is true, or Diff has a long text's lines.
	Old, New any
	Hidden   bool
	Diff     string
}

// Describer turns differences into changes that a report may show.
type Describer struct {
	// Material lists the secret fields of both sides.
	Material Material
	// Finders search for what is secret besides.
	Finders []*Finder
}

// FinderOfData searches for the data of Secrets of which no lock says where else it went.
func FinderOfData(objects []*object.Object) *Finder {
	finder := &Finder{}
	for _, o := range objects {
		if o.IsSecret() {
			for _, value := range object.SecretData(o.Fields()) {
				finder.Add(value, "a Secret's data")
			}
		}
	}
	return finder
}

// Describe gives one change for each.
func (d Describer) Describe(changes []diff.Change) []Change {
	var described []Change
	for _, change := range changes {
		shown := d.Material.Shown(field.ID{Object: change.ID}).Object
		one := Change{APIVersion: change.APIVersion, Kind: shown.Kind, Namespace: shown.Namespace, Name: shown.ShownName(), Change: string(change.Kind)}
		secretTexts := d.secretTexts(change)
		for _, changed := range change.Fields {
			one.Fields = append(one.Fields, d.describeField(change.ID, changed, secretTexts)...)
		}
		described = append(described, one)
	}
	return described
}

// secretTexts gives the values of an object's secret fields. A list item can be at
// one path in the object and at another in a difference, so paths are not enough.
func (d Describer) secretTexts(change diff.Change) []string {
	if len(change.Fields) == 0 || !d.Material.InObject(change.ID) {
		return nil
	}
	var texts []string
	for _, o := range []*object.Object{change.Old, change.New} {
		for path, text := range field.Texts(o) {
			if d.Material.Has(field.ID{Object: change.ID, Path: path}) {
				texts = append(texts, text)
			}
		}
	}
	return texts
}

func (d Describer) describeField(id object.ID, changed diff.Field, secretTexts []string) []FieldChange {
	isData := id.IsSecret() && (changed.Path.HasPrefix("data") || changed.Path.HasPrefix("stringData"))
	if isData && len(changed.Path) == 1 {
		if keys := d.describeKeys(id, changed); keys != nil {
			return keys
		}
	}
	change := FieldChange{Path: d.shownPath(id, changed.Path), Change: string(changed.Kind)}
	if isData || d.Material.Covers(id, changed.Path) || d.holdsSecret(id, changed, secretTexts) {
		change.Hidden = true
	} else if unified, isLong := diff.TextDiff(changed.Old, changed.New); isLong {
		change.Diff = unified
	} else {
		change.Old, change.New = changed.Old, changed.New
	}
	return []FieldChange{change}
}

// describeKeys names the keys of a Secret all of whose data came or went.
func (d Describer) describeKeys(id object.ID, changed diff.Field) []FieldChange {
	old, _ := changed.Old.(map[string]any)
	now, _ := changed.New.(map[string]any)
	var keys []FieldChange
	for _, key := range diff.Fields(old, now) {
		keys = append(keys, FieldChange{Path: d.shownPath(id, slices.Concat(changed.Path, key.Path)), Change: string(key.Kind), Hidden: true})
	}
	return keys
}

func (d Describer) shownPath(id object.ID, path diff.Path) string {
	if !id.IsSecret() || !path.HasPrefix("stringData") {
		return d.Material.Shown(field.ID{Object: id, Path: path.String()}).Path
	}
	// Material spells stringData as data.
	asData := "data" + strings.TrimPrefix(path.String(), "stringData")
	return "stringData" + strings.TrimPrefix(d.Material.Shown(field.ID{Object: id, Path: asData}).Path, "data")
}

func (d Describer) holdsSecret(id object.ID, changed diff.Field, secretTexts []string) bool {
	holds := false
	check := func(path diff.Path, leaf any) {
		text := fmt.Sprint(leaf)
		copiesData := id.IsSecret() && (path.HasPrefix("sops") || path.HasPrefix("metadata", "annotations", cluster.LastApplied))
		found := slices.ContainsFunc(d.Finders, func(finder *Finder) bool { return finder.Finds(text) })
		holds = holds || copiesData || found || slices.Contains(secretTexts, text)
	}
	diff.LeavesAt(changed.Path, changed.Old, check)
	diff.LeavesAt(changed.Path, changed.New, check)
	return holds
}
