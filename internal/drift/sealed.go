package drift

import (
	"slices"

	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/sealed"
	"github.com/rendergate/rendergate/internal/sops"
)

// unknownValue is read as ciphertext, and so is not compared.
const unknownValue = "ENC[sealed]"

// withUnsealed adds the Secret that the controller should make of each SealedSecret that the lock lists.
func (in Input) withUnsealed(locked *lock.Lock) (Input, error) {
	proofs, err := locked.OpenProofs(in.Keyring)
	if err != nil && !sops.LacksKey(err) {
		return in, err
	}
	committed := object.ByID(in.Objects)
	in.sealedIn = map[object.ID]string{}
	for _, entry := range locked.Secrets.SealedSecrets {
		o := committed[entry.ID()]
		if o == nil {
			continue
		}
		// A patch must name the Secret as the source does, which may be with no namespace.
		namespace, proven := o.Namespace, map[string]string{}
		if at := slices.IndexFunc(proofs, func(proof sealed.Proof) bool { return proof.ID() == o.ID }); at >= 0 {
			namespace, proven = proofs[at].Secret.Namespace, object.SecretData(proofs[at].Secret.Fields())
		}
		values := map[string]string{}
		for _, key := range sealed.Keys(o) {
			values[key] = unknownValue
			if value, isProven := proven[key]; isProven {
				values[key] = value
			}
		}
		secret, err := sealed.Unsealed(o, namespace, values)
		if err != nil {
			return in, err
		}
		in.Objects = append(in.Objects, secret)
		in.sealedIn[o.ID], in.sealedIn[secret.ID] = o.Namespace, o.Namespace
	}
	return in, nil
}

// sealingWarnings tell of a SealedSecret that the controller has given up on, whose Secret may still be right.
func (s *subject) sealingWarnings(live map[string]any) []string {
	if failure := sealed.Failure(live); s.sealed && failure != "" {
		return []string{"the Sealed Secrets controller has not unsealed " + s.id.String() + ": " + failure}
	}
	return nil
}
