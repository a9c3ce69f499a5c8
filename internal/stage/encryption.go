package stage

import (
	"fmt"
	"time"

	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/output"
	"github.com/rendergate/rendergate/internal/pipeline"
	"github.com/rendergate/rendergate/internal/sealed"
	"github.com/rendergate/rendergate/internal/secrets"
	"github.com/rendergate/rendergate/internal/sops"
)

// Encryption says which objects of a render the policy encrypts, given its secret fields.
func (s *Stage) Encryption(fresh *pipeline.Render, secretFields []string) output.Encryption {
	material := secrets.NewMaterial(secretFields)
	encryption := output.Encryption{
		Recipients: s.Policy.Recipients, Certificate: s.Policy.Certificate, Wanted: map[object.ID]bool{}, Namespaces: map[object.ID]string{},
	}
	for _, o := range fresh.Objects {
		if s.Policy.Encrypts(o, material) {
			encryption.Wanted[o.ID], encryption.Namespaces[o.ID] = true, fresh.NamespaceOf(o.ID)
		}
	}
	return encryption
}

// Decrypted gives, by name, the encrypted inputs that the renders so far have read.
func (s *Stage) Decrypted() map[string]sops.File { return s.loaded.Decrypted() }

// checkCertificate lets a check go on with the lock's own expired certificate, since the controller still unseals what it sealed.
func (s *Stage) checkCertificate() error {
	if locked := s.Request.Lock; s.Request.Check && locked != nil && s.Policy.Certificate.PEM() == string(locked.Secrets.Certificate) {
		return nil
	}
	return s.Policy.CheckExpiry()
}

func (s *Stage) certificateWarnings() []string {
	certificate := s.Policy.Certificate
	if certificate == nil || time.Until(certificate.Expiry()) > expiryNotice {
		return nil
	}
	return []string{fmt.Sprintf("the sealing certificate is valid only until %s, and no promotion works after that; %s",
		certificate.Expiry().Format(time.DateOnly), sealed.FetchAgain)}
}
