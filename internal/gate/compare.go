package gate

import (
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
}

// None reports whether the folder is the same as the render.
func (d Differences) None() bool { return len(d.changes)+len(d.files) == 0 }

// Compare holds a render against the committed folder. material lists the render's secret fields.
func Compare(loaded *stage.Stage, committed *output.Reader, fresh *pipeline.Render, material secrets.Material) (Differences, error) {
	files, err := committed.InClear(fresh.Objects)
	if err != nil {
		return Differences{}, err
	}
	mismatches, err := committed.Mismatches(fresh.Objects, loaded.Encryption(fresh, material))
	if err != nil {
		return Differences{}, err
	}
	found := Differences{changes: diff.Objects(output.Objects(files), fresh.Objects), Mismatches: mismatches}
	found.files = slices.DeleteFunc(files, func(file *output.File) bool { return file.Problem == "" })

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

// Describe gives one change for each object that differs, with nothing secret in it.
func (d Differences) Describe(loaded *stage.Stage, committed *output.Reader, traced *pipeline.Traced) ([]secrets.Change, error) {
	describer := secrets.Describer{
		Material: slices.Concat(committed.Folder.SecretFields(), traced.Outcome.Trace.Fields()),
		Finders:  []*secrets.Net{traced.Finder()},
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
		changes[i].Note = string(d.Mismatches[change.ID])
	}
	return changes, nil
}
