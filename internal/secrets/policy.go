package secrets

import (
	"cmp"
	"slices"

	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/sealed"
	"github.com/rendergate/rendergate/internal/settings"
	"github.com/rendergate/rendergate/internal/sops"
)

// Policy says what may be committed.
type Policy struct {
	Name       string
	Recipients sops.Recipients
	// Certificate is nil unless the policy is sealed.
	Certificate *sealed.Certificate
	// Identities let a refusal name the user's own public key. They may be nil.
	Identities *sops.Keyring

	allow []settings.Allowed
	// file is the rendergate.yaml that sets secrets, if one does, and fixed is true if it sets the policy.
	file  string
	fixed bool
	// These are as Decide got them.
	appliedBy, weakest string
	flags              Choice
}

// SameKeys is true of two policies that encrypt nothing, too.
func (p Policy) SameKeys(other Policy) bool {
	return slices.Equal(p.Recipients.Strings(), other.Recipients.Strings()) && p.Certificate.Equal(other.Certificate)
}

// allows reports whether the object is exempt.
func (p Policy) allows(id object.ID) bool {
	return slices.ContainsFunc(p.allow, func(allowed settings.Allowed) bool {
		return allowed.Kind == id.Kind && (allowed.Name == cmp.Or(id.Name, id.GenerateName) || object.IsHashOf(id.Name, allowed.Name)) &&
			(allowed.Namespace == "" || allowed.Namespace == id.Namespace)
	})
}

// Encrypts reports whether an object is committed encrypted.
func (p Policy) Encrypts(o *object.Object, material Material) bool {
	if !settings.Encrypts(p.Name) || !o.IsSecret() || p.allows(o.ID) || sops.IsEncrypted(o) || len(object.SecretData(o.Fields())) == 0 {
		return false
	}
	// A secret manager must be able to read its placeholders, and Flux decrypts only once.
	return (!o.HoldsPlaceholder() && !sops.HoldsOnlyEncryptedFiles(o)) || material.InObject(o.ID)
}
