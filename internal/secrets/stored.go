package secrets

import (
	"fmt"
	"slices"

	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/settings"
)

// Storable gives the values as the lock may hold them. Under refuse, it holds
// only what allowed objects already show, so a private key that is in no
// manifest is dropped: a certificate can be replayed without it.
func (p Policy) Storable(values []generated.Value, trace *Trace) ([]generated.Value, error) {
	if p.Name != settings.Refuse {
		return values, nil
	}
	values = slices.Clone(values)
	for i, value := range values {
		allowed := slices.ContainsFunc(value.Fields, p.AllowsField)
		reach := trace.Reach[value.ID]
		switch {
		case value.Class() == generated.Certificate:
			if (reach.Matters && !slices.ContainsFunc(reach.KeyMoves, func(move Move) bool { return !move.Checksum })) || !allowed {
				values[i].PrivateKey, values[i].Secret = "", false
			}
		case value.Secret && !allowed:
			return nil, fmt.Errorf("the lock would hold the generated secret %s in clear, and the secrets policy is refuse; "+
				"use the sops policy, or if the value is no longer used, forget it with --regenerate '%s'", value.ID, value.ID)
		}
	}
	return values, nil
}

// CheckCarried refuses a secret set value that only the lock would show.
func (p Policy) CheckCarried(secretSets []string, trace *Trace) error {
	for _, name := range secretSets {
		if p.Name == settings.Refuse && len(trace.SecretSets[name]) == 0 {
			return fmt.Errorf("the lock would hold the secret value of %s in clear, and the secrets policy is refuse; "+
				"use the sops policy, or stop carrying it with --carried drop", name)
		}
	}
	return nil
}
