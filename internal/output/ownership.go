package output

import (
	"errors"
	"path"
	"slices"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/internal/phrase"
)

// ErrNoLock marks a folder that has manifests and no lock, which may only be lost.
var ErrNoLock = errors.New("pass --adopt to take the folder over")

// Claimant is a stage that wants to write to a folder.
type Claimant struct {
	Stage string
	// Destination is how messages name the folder.
	Destination string
	Adopt       bool
	// Leaving are the folder's files whose deletion is already staged.
	Leaving []string
}

// Claim is a stage's right to write to a folder.
type Claim struct {
	Claimant
	// Lock is nil unless the folder's lock is this stage's.
	Lock *lock.Lock
	// Adopted are the files that no lock lists, which will be replaced or deleted.
	Adopted []string
}

// Claim checks that the folder is the stage's, or may become so.
func (f *Folder) Claim(by Claimant) (Claim, error) {
	claim := Claim{Claimant: by, Lock: f.Lock}
	if f.Lock != nil && f.Lock.Stage != by.Stage {
		if !by.Adopt {
			return Claim{}, fault.Errorf(fault.Refused, "%s belongs to stage %s; check --out, or pass --adopt to take it over. "+
				"If that stage was only renamed, change `stage:` in %s instead, which keeps its generated values", by.Destination, f.Lock.Stage, f.Name(lock.FileName))
		}
		claim.Lock = nil
	}
	unlisted, err := f.Unlisted()
	if err != nil {
		return Claim{}, err
	}
	for _, file := range unlisted {
		if slices.Contains(by.Leaving, file.Name) {
			continue
		}
		if f.buildsSomething(file.Name) {
			return Claim{}, fault.Errorf(fault.Refused, "%s holds sources, such as %s; give --out a folder of its own", by.Destination, f.Name(file.Name))
		}
		claim.Adopted = append(claim.Adopted, file.Name)
	}
	if len(claim.Adopted) == 0 || by.Adopt {
		return claim, nil
	}
	way := ErrNoLock
	if f.Lock != nil {
		way = errors.New("move that out, or pass --adopt to have it replaced or deleted")
	}
	return Claim{}, fault.Errorf(fault.Refused, "%s has %s, which no lock lists and the GitOps tool would apply; %w", by.Destination, phrase.Some(claim.Adopted), way)
}

// buildsSomething tells a source, which is never adopted, from a kustomization
// that only lists the manifests beside it.
func (f *Folder) buildsSomething(name string) bool {
	if IsKustomization(name) {
		return path.Dir(name) != "." || f.IsSource(name)
	}
	return IsChart(name)
}
