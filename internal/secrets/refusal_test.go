package secrets

import (
	"os"
	"strings"
	"testing"

	"filippo.io/age"

	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/settings"
	"github.com/rendergate/rendergate/internal/sops"
	"github.com/rendergate/rendergate/test/check"
)

func certificate(t *testing.T) string {
	t.Helper()
	return string(check.Value(os.ReadFile("../sealed/testdata/rsa.crt"))(t))
}

func TestARefusalLeadsWithWhatSuitsTheToolAndTheCaller(t *testing.T) {
	const bySealing, bySops = "      policy: sealed\n", "      policy: sops\n"
	pinned := Choice{Policy: settings.Refuse, Recipients: []string{ours}}
	withCertificate := pinned
	withCertificate.Certificate = certificate(t)
	for name, test := range map[string]struct {
		appliedBy, weakest string
		flags              Choice
		leads, has, lacks  []string
	}{
		"Argo CD": {appliedBy: settings.ArgoCD, leads: []string{bySealing, "kubeseal --fetch-cert > sealing.crt", "age-keygen"}, has: []string{"--secrets sops"}, lacks: []string{bySops}},
		"Flux":    {appliedBy: settings.Flux, leads: []string{bySops}, has: []string{"--secrets sealed", "--secrets plain"}, lacks: []string{bySealing, "kubeseal"}},
		"unnamed": {leads: []string{bySealing, bySops}, has: []string{"allow:"}},

		"a server that allows only refuse": {weakest: settings.Refuse, has: []string{"existing-secret", "secrets.weakest"}, lacks: []string{"sops", "sealed", "plain", "allow", "--"}},
		"a server with no certificate":     {appliedBy: settings.ArgoCD, weakest: settings.Sops, flags: pinned, leads: []string{bySops}, lacks: []string{"sealed", "recipients", "plain", "allow"}},
		"a server with a certificate":      {appliedBy: settings.ArgoCD, weakest: settings.Sops, flags: withCertificate, leads: []string{bySealing, `"secrets": "sealed"`}, lacks: []string{"kubeseal", "--"}},
	} {
		t.Run(name, func(t *testing.T) {
			policy := check.Value(Decide(inputs.Source{AppliedBy: test.appliedBy}, test.flags, Choice{}, test.weakest))(t)
			err := policy.Check(secretIn(password, inSecret), indexOf(), Commit{Stored: indexOf()}, noHints)
			check.Error(t, err, test.has...)
			lead, _, _ := strings.Cut(err.Error(), "Other ways out")
			check.Contains(t, lead, test.leads...)
			check.Lacks(t, err.Error(), test.lacks...)
		})
	}
}

func TestARefusalNamesTheUsersOwnPublicKey(t *testing.T) {
	identity := check.Value(age.GenerateX25519Identity())(t)
	policy := refusing
	policy.Identities = sops.NewKeyring(func(name string) string { return map[string]string{"SOPS_AGE_KEY": identity.String()}[name] })
	err := policy.Check(secretIn(password, inSecret), indexOf(), Commit{Stored: indexOf()}, noHints)
	check.ErrorHiding(t, err, identity.String(), "recipients: ["+identity.Recipient().String()+"]")
	check.Lacks(t, err.Error(), "age-keygen")
}

func TestWhoChoosesTheCertificate(t *testing.T) {
	good, other := certificate(t), "not a certificate"
	for name, test := range map[string]struct {
		file, flag, lock, server, wantError string
	}{
		"the file":                  {file: good, lock: other},
		"a flag":                    {flag: good, lock: other},
		"the lock":                  {lock: good},
		"a server before the file":  {file: other, flag: good, server: settings.Sops},
		"the file, on a lax server": {file: good, server: settings.Plain},

		"nobody":                  {wantError: "needs the controller's certificate"},
		"a flag against the file": {file: other, flag: good, wantError: "not the certificate in sealing.crt"},
		"a server's caller":       {file: good, server: settings.Sops, wantError: "pins no certificate"},
		"a bad file":              {file: other, wantError: "sealing.crt holds no PEM certificate"},
	} {
		t.Run(name, func(t *testing.T) {
			source := inputs.Source{Secrets: settings.Secrets{Policy: settings.Sealed, Recipients: []string{ours}}, Certificate: test.file}
			if test.file != "" {
				source.CertificateFile = "sealing.crt"
			}
			policy, err := Decide(source, Choice{Certificate: test.flag}, Choice{Certificate: test.lock}, test.server)
			if test.wantError != "" {
				check.Error(t, err, test.wantError)
				return
			}
			check.NoError(t, err)
			check.Equal(t, "the certificate", policy.Certificate.PEM(), good)
		})
	}
}
