package secrets

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/settings"
	"github.com/rendergate/rendergate/internal/sops"
)

// Policy says what may be committed.
type Policy struct {
	Name       string
	Recipients sops.Recipients
	allow      []settings.Allowed
	// file is the rendergate.yaml that sets secrets, if one does, and fixed is true if it sets the policy.
	file  string
	fixed bool
}

// Choice is a policy as flags or a lock give it.
type Choice struct {
	Policy     string
	Recipients []string
}

// Decide takes the source's policy, or a stronger flag. fallback counts only
// where neither says anything. weakest is a server's bound, or empty.
func Decide(source inputs.Source, flags, fallback Choice, weakest string) (Policy, error) {
	written := source.Secrets
	// A server's caller controls the repository, which so may neither exempt an
	// object nor choose a key, unless it could commit in clear anyway.
	if weakest != "" && weakest != settings.Plain {
		written.Allow = nil
	}
	if weakest != "" && len(flags.Recipients) > 0 {
		written.Recipients = nil
	}
	policy := Policy{
		Name:  cmp.Or(flags.Policy, written.Policy, fallback.Policy, settings.Refuse),
		allow: written.Allow, file: source.SecretsFile, fixed: written.Policy != "",
	}
	if settings.Strength(policy.Name) < settings.Strength(written.Policy) {
		return policy, fmt.Errorf("--secrets %s would weaken the policy %s that %s sets; drop the flag, or change the file", policy.Name, written.Policy, policy.file)
	}
	if settings.Strength(policy.Name) < settings.Strength(weakest) {
		return policy, fmt.Errorf("the secrets policy %s is weaker than this server allows; use %s", policy.Name, weakest)
	}
	given, err := sops.ParseRecipients(flags.Recipients)
	if err != nil {
		return policy, fmt.Errorf("--age-recipient: %w", err)
	}
	if policy.Recipients, err = sops.ParseRecipients(written.Recipients); err != nil {
		return policy, fault.Errorf(fault.Source, "%s: %w", policy.file, err)
	}
	switch {
	case policy.Name != settings.Sops && len(given) > 0 && flags.Policy == "" && weakest == "":
		return policy, errors.New("--age-recipient has no effect without the sops policy; add --secrets sops")
	case policy.Name != settings.Sops:
		policy.Recipients = nil
	case len(policy.Recipients) > 0:
		for _, recipient := range given.Strings() {
			if !slices.Contains(policy.Recipients.Strings(), recipient) {
				return policy, fmt.Errorf("--age-recipient %s is not among the recipients in %s; drop the flag, or add it to the file", recipient, policy.file)
			}
		}
	case len(given) > 0:
		policy.Recipients = given
	default:
		if policy.Recipients, err = sops.ParseRecipients(fallback.Recipients); err != nil || len(policy.Recipients) == 0 {
			return policy, errors.New("the sops policy needs a recipient; pass --age-recipient age1..., or set secrets.recipients in rendergate.yaml")
		}
	}
	return policy, nil
}

// SameRecipients is true of two policies that encrypt nothing, too.
func (p Policy) SameRecipients(other Policy) bool {
	return slices.Equal(slices.Sorted(slices.Values(p.Recipients.Strings())), slices.Sorted(slices.Values(other.Recipients.Strings())))
}

// allows reports whether the object is exempt.
func (p Policy) allows(id object.ID) bool {
	return slices.ContainsFunc(p.allow, func(allowed settings.Allowed) bool {
		return allowed.Kind == id.Kind && (allowed.Name == id.Name || object.IsHashOf(id.Name, allowed.Name)) &&
			(allowed.Namespace == "" || allowed.Namespace == id.Namespace)
	})
}

// Encrypts reports whether an object is committed encrypted.
func (p Policy) Encrypts(o *object.Object, material Material) bool {
	if p.Name != settings.Sops || !o.IsSecret() || p.allows(o.ID) || sops.IsEncrypted(o) || len(object.SecretData(o.Fields())) == 0 {
		return false
	}
	// A secret manager must be able to read its placeholders.
	return !o.HoldsPlaceholder() || material.InObject(o.ID)
}
