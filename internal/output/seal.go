package output

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/field"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/phrase"
	"github.com/rendergate/rendergate/internal/sealed"
)

// This file is the sealed policy. The folder holds a SealedSecret where the render has a
// Secret, and the lock's proof says which Secret that is.

// CheckSealable refuses a render whose Secrets cannot all become SealedSecrets.
func (e Encryption) CheckSealable(rendered []*object.Object) error {
	if e.Certificate == nil {
		return nil
	}
	taken := object.ByID(rendered)
	for _, o := range rendered {
		switch id := sealed.ID(e.Namespaces[o.ID], o.Name); {
		case !e.Wanted[o.ID]:
		case id.Name == "":
			return fault.Errorf(fault.Source, "%s cannot be sealed, because a seal holds for one name; give it a metadata.name", o.ID)
		case id.Namespace == "":
			return fault.Errorf(fault.Options, "%s cannot be sealed, because a seal holds for one namespace and it has none; "+
				"pass --namespace, or set namespace in the kustomization", o.ID)
		case strings.Contains(id.Namespace+id.Name, "${"):
			return fault.Errorf(fault.Source, "%s cannot be sealed, because a seal holds for one name and namespace, and a variable is filled in later; write them out", o.ID)
		case taken[id] != nil:
			return fault.Errorf(fault.Source, "%s cannot be sealed, because the stage has another object for %s; remove one of the two", o.ID, id)
		default:
			taken[id] = o
		}
	}
	return nil
}

// seal keeps each Secret's seed, and so the ciphertext of each value that stays.
func (r *Reader) seal(rendered []*object.Object, encryption Encryption, ours bool) (Stored, error) {
	if err := encryption.CheckSealable(rendered); err != nil {
		return Stored{}, err
	}
	earlier, err := r.proofs()
	if err != nil {
		return Stored{}, err
	}
	stored := Stored{Objects: slices.Clone(rendered)}
	for i, o := range rendered {
		if !encryption.Wanted[o.ID] {
			continue
		}
		proof := sealed.Proof{Secret: o, Namespace: encryption.Namespaces[o.ID], Seed: sealed.NewSeed()}
		if was, known := earlier[proof.ID()]; known && ours {
			proof.Seed = was.Seed
		}
		if stored.Objects[i], err = proof.Seal(encryption.Certificate); err != nil {
			return Stored{}, fault.Mark(fault.Source, err)
		}
		stored.Proofs = append(stored.Proofs, proof)
	}
	slices.SortFunc(stored.Proofs, func(a, b sealed.Proof) int { return a.ID().Compare(b.ID()) })
	return stored, nil
}

func (r *Reader) openProofs() (map[object.ID]sealed.Proof, error) {
	proofs, err := r.Folder.Lock.OpenProofs(r.keyring)
	byID := map[object.ID]sealed.Proof{}
	for _, proof := range proofs {
		byID[proof.ID()] = proof
	}
	return byID, err
}

// proofOf gives none for a SealedSecret that is the source's own, or that the lock does not know.
func (r *Reader) proofOf(o *object.Object, fresh map[object.ID]*object.Object) (proof sealed.Proof, known bool, err error) {
	if !sealed.Is(o.ID) || fresh[o.ID] != nil {
		return proof, false, nil
	}
	proofs, err := r.proofs()
	proof, known = proofs[o.ID]
	return proof, known, err
}

// unseal gives the Secret that a committed object was sealed from, or else the object.
// That is the render's own Secret if the two differ only in ways that sealing drops.
func (r *Reader) unseal(o *object.Object, fresh map[object.ID]*object.Object) (*object.Object, error) {
	proof, known, err := r.proofOf(o, fresh)
	if !known || err != nil {
		return o, err
	}
	promoted := proof.Secret
	if proof.Secret = fresh[promoted.ID]; proof.Secret != nil && r.sealMismatch(o, proof) == "" {
		return proof.Secret, nil
	}
	return promoted, nil
}

// sealMismatch seals again, for the lock's certificate, and holds a committed SealedSecret against that.
func (r *Reader) sealMismatch(o *object.Object, proof sealed.Proof) Mismatch {
	certificate, err := sealed.ParseCertificate(string(r.Folder.Lock.Secrets.Certificate))
	if err != nil {
		return forOtherCertificate
	}
	promoted, err := proof.Seal(certificate)
	if err != nil {
		return forOtherCertificate
	}
	var paths []string
	for _, changed := range diff.Fields(promoted.Fields(), o.Fields()) {
		paths = append(paths, changed.Path.String())
	}
	if len(paths) == 0 {
		return ""
	}
	return Mismatch(fmt.Sprintf("committed as a SealedSecret that is not the promoted one, in %s", phrase.Some(paths)))
}

// mismatchOfSealed holds a SealedSecret of ours against the policy.
func (r *Reader) mismatchOfSealed(o *object.Object, proof sealed.Proof, encryption Encryption) Mismatch {
	locked := r.Folder.Lock.Secrets
	switch {
	case !encryption.Wanted[proof.Secret.ID]:
		return NeedlessEncryption
	case encryption.Certificate == nil:
		return sealedNotSops
	case encryption.Certificate.PEM() != string(locked.Certificate):
		return forOtherCertificate
	case encryption.Namespaces[proof.Secret.ID] != proof.Namespace:
		return forOtherNamespace
	case !slices.Equal(encryption.Recipients.Strings(), locked.Recipients):
		return lockedForOthers
	}
	return r.sealMismatch(o, proof)
}

// Unsealed is Objects with each of our SealedSecrets as the Secret that it stands for.
func (r *Reader) Unsealed(rendered []*object.Object) ([]*object.Object, error) {
	objects, err := r.Objects(rendered)
	fresh := object.ByID(rendered)
	for i := 0; i < len(objects) && err == nil; i++ {
		objects[i], err = r.unseal(objects[i], fresh)
	}
	return objects, err
}

// UnknownValues gives the fields of Secrets that a committed SealedSecret fills, and whose value no proof shows.
func (r *Reader) UnknownValues(rendered []*object.Object) (map[field.ID]bool, error) {
	committed, err := r.Objects(rendered)
	if err != nil {
		return nil, err
	}
	unknown, fresh := map[field.ID]bool{}, object.ByID(rendered)
	for _, o := range committed {
		if !sealed.Is(o.ID) {
			continue
		}
		proof, known, err := r.proofOf(o, fresh)
		if err != nil {
			return nil, err
		}
		var proven map[string]string
		if known {
			proven = object.SecretData(proof.Secret.Fields())
		}
		for _, key := range sealed.Keys(o) {
			_, isProven := proven[key]
			// The Secret's manifest may name no namespace.
			for _, namespace := range []string{o.Namespace, ""} {
				secret := object.ID{Kind: "Secret", Namespace: namespace, Name: o.Name}
				unknown[field.ID{Object: secret, Path: diff.Keys("data", key).String()}] = !isProven
			}
		}
	}
	return unknown, nil
}

// FilesInClear is Files under the names that the objects have once they are encrypted.
func (e Encryption) FilesInClear(layout string, rendered []*object.Object) ([]File, error) {
	if e.Certificate == nil {
		return Files(layout, rendered)
	}
	named, original := slices.Clone(rendered), map[*object.Object]*object.Object{}
	for i, o := range rendered {
		if e.Wanted[o.ID] {
			named[i] = object.FromYAML(sealed.ID(e.Namespaces[o.ID], o.Name), sealed.APIVersion, o.YAML)
		}
		original[named[i]] = o
	}
	files, err := Files(layout, named)
	for _, file := range files {
		for i, o := range file.Objects {
			file.Objects[i] = original[o]
		}
	}
	return files, err
}
