package secrets

import (
	"fmt"
	"maps"
	"slices"

	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/settings"
)

// Storable gives the values as the lock may hold them. Under refuse, it holds
// only what allowed objects already show, so a private key that is in no
// manifest is dropped: a certificate can be replayed without it.
func (p Policy) Storable(values []generated.Value, trace *Trace, wereSealed bool) ([]generated.Value, error) {
	if p.Name != settings.Refuse {
		return values, nil
	}
	values = slices.Clone(values)
	for i, value := range values {
		allowed := slices.ContainsFunc(value.Fields, func(field string) bool { return p.Allows(ParseField(field).Object) })
		reach := trace.Reach[value.ID]
		if wereSealed {
			// The fields that it once reached do not say whether they showed it.
			allowed = slices.ContainsFunc(slices.Concat(reach.Moves, reach.KeyMoves), func(move Move) bool { return !move.Checksum && p.Allows(move.Object) })
		}
		switch {
		case value.Class() == generated.Certificate && !value.SecretKey:
			if (reach.Matters && !reach.ShowsKey()) || !allowed {
				values[i].PrivateKey, values[i].Secret = "", false
			}
		case value.SecretKey || (value.Secret && !allowed):
			return nil, fmt.Errorf("the lock would hold the generated secret %s in clear, and the secrets policy is refuse; "+
				"use the sops policy, or if the value is no longer used, forget it with --regenerate '%s'", value, value)
		}
	}
	return values, nil
}

// CheckCarried refuses a secret set value that only the lock would show.
func (p Policy) CheckCarried(trace *Trace) error {
	for _, name := range slices.Sorted(maps.Keys(trace.SecretSets)) {
		if p.Name == settings.Refuse && len(trace.SecretSets[name]) == 0 {
			return fmt.Errorf("the lock would hold the secret value of %s in clear, and the secrets policy is refuse; "+
				"use the sops policy, or leave the option out and add --carried drop", name)
		}
	}
	return nil
}
