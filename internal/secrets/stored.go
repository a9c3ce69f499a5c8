package secrets

import (
	"slices"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/phrase"
	"github.com/rendergate/rendergate/internal/settings"
)

// Storable gives the values of a render that has passed Check as the lock may hold
// them. Under refuse, it holds only what the manifests show or the lock had in clear.
// So a private key that has been in no manifest is dropped: a certificate can be replayed without it.
func (p Policy) Storable(values []generated.Value, findings Findings, commit Commit) ([]generated.Value, error) {
	if p.Name != settings.Refuse {
		return values, nil
	}
	inClear := map[string]bool{}
	for _, value := range commit.Values {
		inClear[value.Text] = commit.Policy == settings.Refuse
	}
	values = slices.Clone(values)
	for i := range values {
		value, finding := &values[i], findings.Values[values[i].ID]
		wasInClear, wasInUse := inClear[value.Text], slices.ContainsFunc(value.Places, isPassword)
		if !wasInClear {
			value.Places = slices.DeleteFunc(slices.Clone(value.Places), func(place generated.Place) bool { return place.Idle })
		}
		isShown := len(finding.Words) > 0
		if value.Class() == generated.Certificate && !value.SecretKey {
			isShown = len(finding.KeyWords) > 0
			if !isShown && !wasInUse {
				value.PrivateKey, value.Secret = "", false
			}
		}
		if value.SecretKey || (value.Secret && !isShown && !wasInClear) {
			return nil, fault.Errorf(fault.Refused, "the lock would hold the generated secret %s in clear, and the secrets policy is refuse; "+
				"use the sealed or the sops policy, or if the value is no longer used, forget it with --regenerate %s", value, phrase.ShellWord(value.String()))
		}
	}
	return values, nil
}

func isPassword(place generated.Place) bool { return place.Password }

// CheckSets refuses a secret set value that only the lock would show.
func (p Policy) CheckSets(findings Findings) error {
	for _, finding := range findings.Sets {
		if p.Name == settings.Refuse && !finding.Shown {
			return fault.Errorf(fault.Refused, "the lock would hold the secret value of %s in clear, and the secrets policy is refuse; "+
				"use the sealed or the sops policy, or leave the option out and add --carried drop", finding.Set)
		}
	}
	return nil
}
