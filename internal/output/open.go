package output

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/sealed"
	"github.com/rendergate/rendergate/internal/sops"
)

// Reader gives a folder's objects as they compare with a render. It decrypts
// each at most once, and is for one goroutine.
type Reader struct {
	Folder *Folder
	// Layout is how a render would be laid out there.
	Layout  string
	keyring *sops.Keyring
	opened  map[*object.Object]*object.Object
	// edited holds the files that were changed outside sops.
	edited map[string]bool
	// proofs gives the lock's, by the ID of their SealedSecrets.
	proofs func() (map[object.ID]sealed.Proof, error)
}

// NewReader reads nothing yet.
func NewReader(folder *Folder, layout string, keyring *sops.Keyring) *Reader {
	r := &Reader{Folder: folder, Layout: layout, keyring: keyring, opened: map[*object.Object]*object.Object{}, edited: map[string]bool{}}
	r.proofs = sync.OnceValues(r.openProofs)
	return r
}

// Files gives the files that matter. Those that equal the render are not read.
func (r *Reader) Files(rendered []*object.Object) ([]*File, error) {
	files, err := Files(r.Layout, rendered)
	if err != nil {
		return nil, err
	}
	return r.Folder.Manifests(files)
}

// Objects gives the committed objects as they are stored.
func (r *Reader) Objects(rendered []*object.Object) ([]*object.Object, error) {
	files, err := r.Files(rendered)
	return Objects(files), err
}

// InClear is Files with each object decrypted that the render has in clear. One
// that the source holds encrypted is compared as it is.
func (r *Reader) InClear(rendered []*object.Object) ([]*File, error) {
	files, err := r.Files(rendered)
	if err != nil {
		return nil, err
	}
	fresh := object.ByID(rendered)
	inClear := make([]*File, len(files))
	for i, file := range files {
		copied := *file
		copied.Objects = slices.Clone(file.Objects)
		for j, o := range file.Objects {
			if now := fresh[o.ID]; now == nil {
				copied.Objects[j], err = r.unseal(o, fresh)
			} else if now != o && !sops.IsEncrypted(now) {
				copied.Objects[j], err = r.decrypt(file.Name, o)
			}
			if err != nil {
				return nil, err
			}
		}
		inClear[i] = &copied
	}
	return inClear, nil
}

// AllInClear gives every committed object, decrypted as in InClear. It also
// decrypts, where it can, those that the render no longer has.
func (r *Reader) AllInClear(rendered []*object.Object) ([]*object.Object, error) {
	files, err := r.InClear(rendered)
	objects, fresh := Objects(files), object.ByID(rendered)
	for i, o := range objects {
		if fresh[o.ID] != nil || !sops.IsEncrypted(o) {
			continue
		}
		if opened, err := r.keyring.DecryptValues(o); err == nil {
			objects[i] = opened
		}
	}
	return objects, err
}

// Answering gives, in clear, the objects of one file that a lookup would find once they are applied.
func (r *Reader) Answering(file *File, query cluster.Query) ([]*object.Object, error) {
	var found []*object.Object
	for _, o := range file.Objects {
		var err error
		if query.Matches(o.ID) {
			o, err = r.decrypt(file.Name, o)
		} else {
			o, err = r.unseal(o, nil)
		}
		if err != nil {
			return nil, err
		}
		if query.Matches(o.ID) {
			found = append(found, o)
		}
	}
	return found, nil
}

// decrypt gives an object of the named file in clear, which it may be already.
func (r *Reader) decrypt(name string, o *object.Object) (*object.Object, error) {
	if !sops.IsEncrypted(o) {
		return o, nil
	}
	if opened := r.opened[o]; opened != nil {
		return opened, nil
	}
	opened, err := r.keyring.Decrypt(o)
	if errors.Is(err, sops.ErrStaleMAC) {
		// The values are sound, and the comparison shows whatever else was edited.
		r.edited[name] = true
		opened, err = r.keyring.DecryptValues(o)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", r.Folder.Name(name), err)
	}
	r.opened[o] = opened
	return opened, nil
}

// Warnings tell of what reading has met so far.
func (r *Reader) Warnings() []string {
	warnings := r.Folder.Warnings()
	for _, name := range slices.Sorted(maps.Keys(r.edited)) {
		warnings = append(warnings, r.Folder.Name(name)+" was edited outside sops, so `sops -d` refuses it; promote writes it again")
	}
	return warnings
}

// SecretFields lists the committed fields that the folder's lock knows to be secret.
func (f *Folder) SecretFields() []string {
	if f.Lock == nil {
		return nil
	}
	return f.Lock.Secrets.Fields
}
