package gate

import (
	"cmp"
	"maps"
	"slices"

	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/output"
	"github.com/rendergate/rendergate/internal/pipeline"
	"github.com/rendergate/rendergate/internal/secrets"
	"github.com/rendergate/rendergate/internal/stage"
)

// Differences are all that keeps a folder from being what a render gives.
type Differences struct {
	changes []diff.Change
	// Mismatches are the Secrets whose encryption is not the policy's.
	Mismatches map[object.ID]output.Mismatch
	// files are those that are not simply manifests.
	files []*output.File
	// misplaced says, of each object that lies where it does not count, why.
	misplaced map[*object.Object]string
}

// None reports whether the folder is the same as the render.
func (d Differences) None() bool { return len(d.changes)+len(d.files) == 0 }

// Compare holds a render against the committed folder. secretFields are the render's.
func Compare(loaded *stage.Stage, committed *output.Reader, fresh *pipeline.Render, secretFields []string) (Differences, error) {
	files, err := committed.InClear(fresh.Objects)
	if err != nil {
		return Differences{}, err
	}
	mismatches, err := committed.Mismatches(fresh.Objects, loaded.Encryption(fresh, secretFields))
	if err != nil {
		return Differences{}, err
	}
	found := Differences{Mismatches: mismatches, misplaced: map[*object.Object]string{}}
	var applied []*object.Object
	for _, file := range files {
		// A promotion moves a misplaced object to its file, and tells only of what else changes.
		if file.Counts() || !loaded.Request.Check {
			applied = append(applied, file.Objects...)
		} else if len(file.Objects) > 0 {
			found.addMisplaced(file)
			continue
		}
		if file.Problem != "" {
			found.files = append(found.files, file)
		}
	}
	found.changes = append(found.changes, diff.Objects(applied, fresh.Objects)...)

	onlyMismatched := maps.Clone(mismatches)
	for _, change := range found.changes {
		delete(onlyMismatched, change.ID)
	}
	for id := range onlyMismatched {
		found.changes = append(found.changes, diff.Change{ID: id, APIVersion: "v1", Kind: diff.Changed})
	}
	slices.SortStableFunc(found.changes, func(a, b diff.Change) int { return a.ID.Compare(b.ID) })
	return found, nil
}

func (d *Differences) addMisplaced(file *output.File) {
	for _, o := range file.Objects {
		d.changes = append(d.changes, diff.Change{ID: o.ID, APIVersion: o.APIVersion, Kind: diff.Removed, Old: o})
		d.misplaced[o] = "its file " + file.Problem
	}
}

// Describe gives one change for each object that differs, with nothing secret in it.
func (d Differences) Describe(loaded *stage.Stage, committed *output.Reader, traced *pipeline.Traced) ([]secrets.Change, error) {
	describer := secrets.Describer{
		Material: secrets.NewMaterial(committed.Folder.SecretFields(), traced.Secrets.List()),
		Finders:  []*secrets.Finder{traced.Finder()},
	}
	if locked := loaded.Request.Lock; locked == nil || locked.Edited {
		files, err := committed.InClear(traced.Objects)
		if err != nil {
			return nil, err
		}
		describer.Finders = append(describer.Finders, secrets.FinderOfData(output.Objects(files)))
	}
	changes := describer.Describe(d.changes)
	for i, change := range d.changes {
		changes[i].Note = cmp.Or(d.misplaced[change.Old], string(d.Mismatches[change.ID]))
	}
	return changes, nil
}
