package output

import (
	"errors"
	"slices"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/internal/phrase"
)

var (
	// ErrNoLock marks a folder that has manifests and no lock, which may only be lost.
	ErrNoLock = errors.New("pass --adopt to take the folder over")
	// ErrUnlisted marks a folder that has files which its lock does not list.
	ErrUnlisted = errors.New("move that out, or pass --adopt to have it replaced or deleted")
)

// Claimant is a stage that wants to write to a folder.
type Claimant struct {
	Stage string
	// Destination is how messages name the folder.
	Destination string
	Adopt       bool
	// Leaving are the folder's files whose deletion is already staged.
	Leaving []string
	// EarlierLocks are the stage's own. A file that is as one of them wrote it needs no --adopt.
	EarlierLocks []*lock.Lock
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
	unlisted = slices.DeleteFunc(unlisted, func(file *File) bool { return slices.Contains(by.Leaving, file.Name) })
	if at := slices.IndexFunc(unlisted, func(file *File) bool { return f.belongsToSource(file.Name) }); at >= 0 {
		return Claim{}, fault.Errorf(fault.Refused, "%s holds sources, such as %s; give --out a folder of its own", by.Destination, f.Name(unlisted[at].Name))
	}
	for _, file := range unlisted {
		if !file.Adoptable {
			return Claim{}, fault.Errorf(fault.Refused, "%s %s; --adopt leaves it alone, so mend or move it, or give --out another folder", f.Name(file.Name), file.Problem)
		}
		claim.Adopted = append(claim.Adopted, file.Name)
	}
	foreign := slices.DeleteFunc(slices.Clone(claim.Adopted), func(name string) bool {
		return slices.ContainsFunc(by.EarlierLocks, func(earlier *lock.Lock) bool { return f.isAsWrittenBy(earlier, name) })
	})
	if len(foreign) == 0 || by.Adopt {
		return claim, nil
	}
	way := ErrNoLock
	if f.Lock != nil {
		way = ErrUnlisted
	}
	return Claim{}, fault.Errorf(fault.Refused, "%s has %s, which no lock lists and the GitOps tool would apply; %w", by.Destination, phrase.Some(foreign), way)
}

func (f *Folder) isAsWrittenBy(earlier *lock.Lock, name string) bool {
	text, err := f.text(name)
	return err == nil && earlier.Files[name] == Digest(text)
}
