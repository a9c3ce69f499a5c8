package lock

import (
	"fmt"

	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/sealed"
	"github.com/rendergate/rendergate/internal/sops"
)

// SealedSecret is one Secret that was committed under the sealed policy.
type SealedSecret struct {
	Namespace string `yaml:"namespace"`
	Name      string `yaml:"name"`
	// Sealed holds the Secret's manifest and its seed, encrypted with age.
	Sealed Text `yaml:"sealed"`
}

// ID names the committed object.
func (s SealedSecret) ID() object.ID { return sealed.ID(s.Namespace, s.Name) }

// OpenProofs decrypts what the lock knows of each SealedSecret. A nil lock has none.
func (l *Lock) OpenProofs(keyring *sops.Keyring) ([]sealed.Proof, error) {
	if l == nil {
		return nil, nil
	}
	contents := Contents{sealed: map[string]Text{}}
	return contents.openProofs(keyring, l.Secrets.SealedSecrets)
}

func (c *Contents) openProofs(keyring *sops.Keyring, entries []SealedSecret) ([]sealed.Proof, error) {
	var proofs []sealed.Proof
	for _, entry := range entries {
		plain, err := c.open(keyring, entry.ID().String(), entry.Sealed, nil)
		if err != nil {
			return nil, err
		}
		objects, err := object.Parse(FileName, plain.Value)
		if err != nil || len(objects) != 1 || !objects[0].IsSecret() || objects[0].Name != entry.Name {
			return nil, fmt.Errorf("cannot open %s in %s: %w", entry.ID(), FileName, sops.ErrTampered)
		}
		proofs = append(proofs, sealed.Proof{Secret: objects[0], Namespace: entry.Namespace, Seed: plain.Seed})
	}
	return proofs, nil
}

func (s sealer) proofs(proofs []sealed.Proof) ([]SealedSecret, error) {
	var entries []SealedSecret
	for _, proof := range proofs {
		text, err := s.seal(sealedValue{Of: proof.ID().String(), Value: proof.Secret.YAML, Seed: proof.Seed})
		if err != nil {
			return nil, err
		}
		entries = append(entries, SealedSecret{Namespace: proof.Namespace, Name: proof.Secret.Name, Sealed: text})
	}
	return entries, nil
}
