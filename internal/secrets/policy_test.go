package secrets

import (
	"testing"

	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/settings"
	"github.com/rendergate/rendergate/test/check"
)

const (
	ours   = "age1kk58yk5px9c2ggchuhfw4m046nl2en62aalq2tjr8pfelqu4ay3s39892l"
	theirs = "age1ql3z7hjy54pw3hyww5ayyfg7zqgvc7w3j2elw8zmrj2kg5sfn9aqmcac8p"
)

func sopsFor(recipients ...string) Choice {
	return Choice{Policy: settings.Sops, Recipients: recipients}
}

func TestAFlagMayOnlyStrengthenThePolicy(t *testing.T) {
	plain, refuse := Choice{Policy: settings.Plain}, Choice{Policy: settings.Refuse}
	for _, test := range []struct {
		name              string
		file, flags, lock Choice
		server            string
		want              Choice
		wantError         string
	}{
		{name: "the default", want: refuse},
		{name: "a flag", flags: plain, want: plain},
		{name: "the lock, where nothing else says", lock: sopsFor(ours), want: sopsFor(ours)},
		{name: "the file before the lock", file: refuse, lock: plain, want: refuse},
		{name: "a flag before the lock", flags: sopsFor(ours), lock: sopsFor(theirs), want: sopsFor(ours)},
		{name: "a stronger flag", file: plain, flags: sopsFor(ours), want: sopsFor(ours)},
		{name: "all of the file's recipients", file: sopsFor(ours, theirs), flags: sopsFor(ours), want: sopsFor(ours, theirs)},
		{name: "no recipients without sops", file: sopsFor(ours), flags: refuse, want: refuse},
		{name: "a server's recipients", file: sopsFor(theirs), flags: sopsFor(ours), server: settings.Sops, want: sopsFor(ours)},

		{name: "plain against sops", file: sopsFor(ours), flags: plain, wantError: "would weaken the policy sops that rendergate.yaml sets"},
		{name: "sops against refuse", file: refuse, flags: sopsFor(ours), wantError: "would weaken"},
		{name: "a file against a server", file: plain, server: settings.Sops, wantError: "weaker than this server allows"},
		{name: "another recipient", file: sopsFor(ours), flags: sopsFor(theirs), wantError: "not among the recipients"},
		{name: "no recipient", flags: sopsFor(), wantError: "needs a recipient"},
		{name: "a recipient alone", flags: Choice{Recipients: []string{ours}}, wantError: "add --secrets sops"},
		{name: "a bad recipient", flags: sopsFor("age1bad"), wantError: "--age-recipient"},
	} {
		t.Run(test.name, func(t *testing.T) {
			source := inputs.Source{SecretsFile: "rendergate.yaml", Secrets: settings.Secrets{Policy: test.file.Policy, Recipients: test.file.Recipients}}
			policy, err := Decide(source, test.flags, test.lock, test.server)
			if test.wantError != "" {
				check.Error(t, err, test.wantError)
				return
			}
			check.NoError(t, err)
			got := Choice{Policy: policy.Name, Recipients: append([]string(nil), policy.Recipients.Strings()...)}
			check.Equal(t, "policy", got, test.want)
		})
	}
}

func TestAServersCallerCannotAllowAnObject(t *testing.T) {
	source := inputs.Source{Secrets: settings.Secrets{Allow: []settings.Allowed{{Kind: "Secret", Name: "db"}}}}
	for server, want := range map[string]bool{"": true, settings.Plain: true, settings.Sops: false, settings.Refuse: false} {
		policy := check.Value(Decide(source, Choice{}, Choice{}, server))(t)
		check.Equal(t, "under "+server, policy.allows(object.ID{Kind: "Secret", Name: "db"}), want)
	}
}

func TestAllowNamesOneObject(t *testing.T) {
	policy := Policy{allow: []settings.Allowed{{Kind: "Secret", Name: "db"}, {Kind: "ConfigMap", Name: "app", Namespace: "shop"}}}
	for id, want := range map[object.ID]bool{
		{Kind: "Secret", Namespace: "any", Name: "db"}:       true,
		{Kind: "Secret", Name: "db-2456789bcd"}:              true,
		{Kind: "ConfigMap", Namespace: "shop", Name: "app"}:  true,
		{Kind: "Secret", Name: "db-admin"}:                   false,
		{Kind: "ConfigMap", Name: "db"}:                      false,
		{Kind: "ConfigMap", Namespace: "other", Name: "app"}: false,
	} {
		check.Equal(t, id.String(), policy.allows(id), want)
	}
}

func TestSopsEncryptsEachSecretThatNothingElseMustRead(t *testing.T) {
	policy := Policy{Name: settings.Sops, allow: []settings.Allowed{{Kind: "Secret", Name: "allowed"}}}
	material := NewMaterial([]string{"Secret mixed data.b"})
	for _, test := range []struct {
		id, fields string
		want       bool
	}{
		{"Secret source", "stringData: {a: b}", true},
		{"Secret mixed", "stringData: {a: '<path:a#b>', b: c}", true},
		{"Secret placeholder", "stringData: {a: '<path:a#b>'}", false},
		{"Secret allowed", "stringData: {a: b}", false},
		{"Secret empty", "data: {}", false},
		{"Secret encrypted", "data: {a: b}, sops: {mac: c}", false},
		{"Secret file", "stringData: {a: 'sops_mac=ENC[AES256_GCM,data:a]'}", false},
		{"Secret file-and-password", "stringData: {a: 'sops_mac=ENC[AES256_GCM,data:a]', b: c}", true},
		{"ConfigMap app", "data: {a: b}", false},
	} {
		o := manifest(t, test.id, test.fields)
		check.Equal(t, test.id, policy.Encrypts(o, material), test.want)
		check.Equal(t, test.id+" under plain", Policy{Name: settings.Plain}.Encrypts(o, material), false)
	}
}
