package output

import (
	"fmt"
	"slices"

	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/sealed"
	"github.com/rendergate/rendergate/internal/sops"
)

// Encryption says which objects are committed encrypted, and for whom.
type Encryption struct {
	// Recipients is empty if none is.
	Recipients sops.Recipients
	Wanted     map[object.ID]bool
	// Certificate is nil unless they are committed as SealedSecrets. Namespaces then says where each will be applied.
	Certificate *sealed.Certificate
	Namespaces  map[object.ID]string
}

// Stored is a render as it is committed.
type Stored struct {
	Objects []*object.Object
	// Proofs are for the lock, one for each Secret that became a SealedSecret.
	Proofs []sealed.Proof
}

// Encrypt gives a render as it is to be stored. Ciphertext stays while its plain text does.
// With ours false the folder is being adopted, and nobody else's data key is taken over.
func (r *Reader) Encrypt(rendered []*object.Object, encryption Encryption, ours bool) (Stored, error) {
	if len(encryption.Wanted) == 0 {
		return Stored{Objects: rendered}, nil
	}
	if encryption.Certificate != nil {
		return r.seal(rendered, encryption, ours)
	}
	files, err := r.Files(rendered)
	if err != nil {
		return Stored{}, err
	}
	// An unchanged Secret keeps its text, which must not bring a file's problem along.
	sound := slices.DeleteFunc(files, func(file *File) bool { return file.Problem != "" })
	previous, stored := object.ByID(Objects(sound)), slices.Clone(rendered)
	for i, o := range rendered {
		switch {
		case !encryption.Wanted[o.ID]:
		case ours:
			stored[i], err = r.keyring.Update(previous[o.ID], o, encryption.Recipients)
		default:
			stored[i], err = sops.Encrypt(o, encryption.Recipients)
		}
		if err != nil {
			return Stored{}, fmt.Errorf("%s: %w", r.Folder.Path, err)
		}
	}
	return Stored{Objects: stored}, nil
}

// Mismatch is how a committed Secret's encryption is not what the policy asks for.
type Mismatch string

// The mismatches, in the words of a report.
const (
	NotEncrypted       Mismatch = "committed in clear, but the policy encrypts it"
	ForOtherRecipients Mismatch = "encrypted for other recipients than the policy's"
	NeedlessEncryption Mismatch = "committed encrypted, but the policy leaves it in clear"

	encryptedTwice      Mismatch = "committed encrypted a second time, which Flux does not undo for the SOPS files in it"
	sopsNotSealed       Mismatch = "committed encrypted with sops, but the policy is sealed"
	sealedNotSops       Mismatch = "committed as a SealedSecret, but the policy is sops"
	forOtherCertificate Mismatch = "sealed for another certificate than the policy's"
	forOtherNamespace   Mismatch = "sealed for another namespace"
	lockedForOthers     Mismatch = "kept in the lock for other recipients than the policy's"
)

// Mismatches holds the committed Secrets against the policy.
func (r *Reader) Mismatches(rendered []*object.Object, encryption Encryption) (map[object.ID]Mismatch, error) {
	committed, err := r.Objects(rendered)
	if err != nil {
		return nil, err
	}
	found, fresh := map[object.ID]Mismatch{}, object.ByID(rendered)
	for _, o := range committed {
		proof, isSealed, err := r.proofOf(o, fresh)
		if err != nil {
			return nil, err
		}
		if isSealed && fresh[proof.Secret.ID] != nil {
			if mismatch := r.mismatchOfSealed(o, proof, encryption); mismatch != "" {
				found[proof.Secret.ID] = mismatch
			}
		}
		now := fresh[o.ID]
		if now == nil || !o.IsSecret() || sops.IsEncrypted(now) {
			continue
		}
		switch wanted, encrypted := encryption.Wanted[o.ID], sops.IsEncrypted(o); {
		case wanted && !encrypted:
			found[o.ID] = NotEncrypted
		case wanted && encryption.Certificate != nil:
			found[o.ID] = sopsNotSealed
		case wanted && !sops.IsEncryptedFor(o, encryption.Recipients):
			found[o.ID] = ForOtherRecipients
		case !wanted && encrypted && sops.HoldsOnlyEncryptedFiles(now):
			found[o.ID] = encryptedTwice
		case !wanted && encrypted:
			found[o.ID] = NeedlessEncryption
		}
	}
	return found, nil
}
