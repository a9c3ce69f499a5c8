package secrets

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/sealed"
	"github.com/rendergate/rendergate/internal/settings"
	"github.com/rendergate/rendergate/internal/sops"
)

// Choice is a policy as flags or a lock give it.
type Choice struct {
	Policy     string
	Recipients []string
	// Certificate is in PEM, and CertificateFile is the path that a flag gave for it.
	Certificate, CertificateFile string
}

func (c Choice) hasCertificate() bool { return c.Certificate+c.CertificateFile != "" }

// Decide takes the source's policy, or a flag that is no weaker. fallback counts only
// where neither says anything. weakest is a server's bound, or empty.
func Decide(source inputs.Source, flags, fallback Choice, weakest string) (Policy, error) {
	written := source.Secrets
	// A server's caller controls the repository, which so may neither exempt an
	// object nor choose a key, unless it could commit in clear anyway.
	if bindsCaller(weakest) {
		written.Allow = nil
	}
	if weakest != "" && len(flags.Recipients) > 0 {
		written.Recipients = nil
	}
	policy := Policy{
		Name:  cmp.Or(flags.Policy, written.Policy, fallback.Policy, settings.Refuse),
		allow: written.Allow, file: source.SecretsFile, fixed: written.Policy != "",
		appliedBy: source.AppliedBy, weakest: weakest, flags: flags,
	}
	if settings.Strength(policy.Name) < settings.Strength(written.Policy) {
		return policy, fmt.Errorf("--secrets %s would weaken the policy %s that %s sets; drop the flag, or change the file", policy.Name, written.Policy, policy.file)
	}
	if settings.Strength(policy.Name) < settings.Strength(weakest) {
		return policy, fmt.Errorf("the secrets policy %s is weaker than this server allows; use %s", policy.Name, weakest)
	}
	var err error
	if policy.Certificate, err = policy.chooseCertificate(source, fallback); err != nil {
		return policy, err
	}
	policy.Recipients, err = policy.chooseRecipients(written.Recipients, fallback)
	return policy, err
}

// bindsCaller reports whether a server's bound keeps its caller from committing in clear.
func bindsCaller(weakest string) bool { return weakest != "" && weakest != settings.Plain }

// isUnasked reports whether a user's flag for some policy came without any flag for the policy itself.
func (p Policy) isUnasked() bool { return p.flags.Policy == "" && p.weakest == "" }

func (p Policy) chooseRecipients(inFile []string, fallback Choice) (sops.Recipients, error) {
	given, err := sops.ParseRecipients(p.flags.Recipients)
	if err != nil {
		return nil, fmt.Errorf("--age-recipient: %w", err)
	}
	written, err := sops.ParseRecipients(inFile)
	if err != nil {
		return nil, fault.Errorf(fault.Source, "%s: %w", p.file, err)
	}
	switch {
	case !settings.Encrypts(p.Name) && len(given) > 0 && p.isUnasked():
		return nil, errors.New("--age-recipient has no effect without a policy that encrypts; add --secrets sops or --secrets sealed")
	case !settings.Encrypts(p.Name):
		return nil, nil
	case len(written) > 0:
		for _, recipient := range given.Strings() {
			if !slices.Contains(written.Strings(), recipient) {
				return nil, fmt.Errorf("--age-recipient %s is not among the recipients in %s; drop the flag, or add it to the file", recipient, p.file)
			}
		}
		return written, nil
	case len(given) > 0:
		return given, nil
	}
	locked, err := sops.ParseRecipients(fallback.Recipients)
	if err != nil || len(locked) == 0 {
		return nil, fmt.Errorf("the %s policy needs a recipient; pass --age-recipient age1..., or set secrets.recipients in rendergate.yaml", p.Name)
	}
	return locked, nil
}

func (p Policy) chooseCertificate(source inputs.Source, fallback Choice) (*sealed.Certificate, error) {
	switch {
	case p.Name != settings.Sealed && p.flags.hasCertificate() && p.isUnasked():
		return nil, errors.New("--sealed-cert has no effect without the sealed policy; add --secrets sealed")
	case p.Name != settings.Sealed:
		return nil, nil
	case p.flags.hasCertificate():
		return p.givenCertificate(source)
	case bindsCaller(p.weakest):
		// With a certificate of its own, a caller could read any Secret that a chart can look up.
		return nil, errors.New("this server's file pins no certificate for the sealed policy; use sops, or have secrets.certificate added there")
	case source.CertificateFile != "":
		certificate, err := parseCertificate(source.CertificateFile, source.Certificate)
		return certificate, fault.Mark(fault.Source, err)
	case fallback.hasCertificate():
		return parseCertificate("the lock", fallback.Certificate)
	}
	return nil, errors.New("the sealed policy needs the controller's certificate; save it with `kubeseal --fetch-cert > sealing.crt`, " +
		"and pass --sealed-cert sealing.crt or set secrets.certificate in rendergate.yaml")
}

// givenCertificate lets a server overrule the source, and nobody else.
func (p Policy) givenCertificate(source inputs.Source) (*sealed.Certificate, error) {
	given, err := parseCertificate(cmp.Or(p.flags.CertificateFile, "the lock"), p.flags.Certificate)
	if err != nil || p.weakest != "" || source.CertificateFile == "" {
		return given, err
	}
	if written, _ := sealed.ParseCertificate(source.Certificate); !given.Equal(written) {
		return nil, fmt.Errorf("--sealed-cert is not the certificate in %s, which %s names; drop the flag, or replace that file", source.CertificateFile, p.file)
	}
	return given, nil
}

func parseCertificate(name, text string) (*sealed.Certificate, error) {
	certificate, err := sealed.ParseCertificate(text)
	if err != nil {
		return nil, fmt.Errorf("%s %w", name, err)
	}
	return certificate, nil
}

// CheckExpiry refuses a certificate that has run out, as kubeseal does.
func (p Policy) CheckExpiry() error {
	if p.Certificate == nil || time.Now().Before(p.Certificate.Expiry()) {
		return nil
	}
	return fmt.Errorf("the sealing certificate expired on %s; %s", p.Certificate.Expiry().Format(time.DateOnly), sealed.FetchAgain)
}
