package output

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/internal/object"
)

// Plan is the manifests that a folder should hold. Nothing has been written yet.
type Plan struct {
	// Files are sorted by name.
	Files     []File
	Deletions []string
	// Changed is false if the folder holds just that, and its lock says so.
	Changed  bool
	Warnings []string
}

// Plan lays out objects, as they are to be stored, in a folder that has been claimed.
func (f *Folder) Plan(claim Claim, layout string, objects []*object.Object) (Plan, error) {
	files, err := Files(layout, objects)
	if err != nil {
		return Plan{}, err
	}
	plan := Plan{Files: files, Changed: claim.Lock == nil || len(claim.Adopted) > 0 || len(claim.Lock.Files) != len(files)}
	replaceable := f.replaceable(claim)
	for _, file := range files {
		someoneElses := f.Has(file.Name) && !replaceable[file.Name] && !slices.Contains(claim.Leaving, file.Name)
		if someoneElses && !claim.Adopt {
			return Plan{}, fault.Errorf(fault.Refused, "%s would be overwritten, and no lock lists it; move it, or pass --adopt", f.Name(file.Name))
		}
		if hiding := f.judgeAbove([]string{file.Name}); len(hiding) > 0 {
			return Plan{}, fault.Errorf(fault.Refused, "%s %s; mend it, or give --out another folder", f.Name(hiding[0].Name), hiding[0].Problem)
		}
		if bytes.Contains(file.Data, []byte(SkipMarker)) {
			plan.Warnings = append(plan.Warnings, fmt.Sprintf("%s has the text %s, so Argo CD will ignore the whole file", f.Name(file.Name), SkipMarker))
		}
		delete(replaceable, file.Name)
		if plan.Changed {
			continue
		}
		same, err := f.Holds(file.Name, file.Data)
		if err != nil {
			return Plan{}, err
		}
		plan.Changed = !same || claim.Lock.Files[file.Name] != Digest(file.Data)
	}
	plan.Deletions = slices.Sorted(maps.Keys(replaceable))
	return plan, nil
}

// replaceable gives the files that a promotion may overwrite or delete.
func (f *Folder) replaceable(claim Claim) map[string]bool {
	names := map[string]bool{}
	for _, name := range claim.Adopted {
		names[name] = true
	}
	if f.Lock == nil {
		return names
	}
	for name := range f.Lock.Files {
		if f.hasManifest(name) {
			names[name] = true
		}
	}
	return names
}

// Writes reports whether a file of the folder is the lock or one of the plan's.
func (p Plan) Writes(name string) bool {
	_, planned := slices.BinarySearchFunc(p.Files, name, func(file File, name string) int { return strings.Compare(file.Name, name) })
	return planned || name == lock.FileName
}
