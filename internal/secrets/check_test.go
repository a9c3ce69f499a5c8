package secrets

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/field"
	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/settings"
	"github.com/rendergate/rendergate/test/check"
)

var (
	refusing   = Policy{Name: settings.Refuse}
	encrypting = Policy{Name: settings.Sops}
)

func secretIn(word string, fields ...string) Findings {
	return Classify(Traces{Fresh: indexOf(), Data: []DataTrace{{What: "data of Secret source", OfSecret: true, Trace: moves(word, fields...)}}})
}

func noHints() []string { return nil }

func TestAPolicyRefusesWhatItWouldLeaveInClear(t *testing.T) {
	fresh := indexOf(manifest(t, "Secret db", "data: {password: x}"), manifest(t, "Secret sealed", "data: {password: x}, sops: {mac: x}"))
	allowing := Policy{Name: settings.Refuse, allow: []settings.Allowed{{Kind: "ConfigMap", Name: "app"}}}
	for _, test := range []struct {
		policy  Policy
		field   string
		refused bool
	}{
		{refusing, inSecret, true},
		{refusing, inConfigMap, true},
		{encrypting, inSecret, false},
		{encrypting, inConfigMap, true},
		{encrypting, "Secret db metadata.annotations.copy", true},
		{encrypting, inSecret + field.Itself, true},
		{encrypting, "Secret sealed data.password", true},
		{allowing, inConfigMap, false},
		{allowing, inSecret, true},
		{Policy{Name: settings.Plain}, inConfigMap, false},
	} {
		t.Run(test.policy.Name+" "+test.field, func(t *testing.T) {
			err := test.policy.Check(secretIn(password, test.field), fresh, Commit{Stored: indexOf()}, noHints)
			check.Equal(t, "refused", err != nil, test.refused)
			if test.refused {
				check.ErrorHiding(t, err, password, "data of Secret source")
				check.Equal(t, "kind", fault.KindOf(err), fault.Refused)
			}
		})
	}
}

func TestASecretThatIsInClearInItsFieldAlreadyStays(t *testing.T) {
	const app = "ConfigMap app"
	for _, test := range []struct {
		name             string
		findings         Findings
		id, stored, lock string
		stays            bool
	}{
		{"the same field", secretIn(password, inConfigMap), app, "data: {url: " + password + "}", "", true},
		{"with other words around it", secretIn(password, inConfigMap), app, "data: {url: 'db://a:" + password + "@old'}", "", true},
		{"a short word", secretIn("abc", inConfigMap), app, "data: {url: 'a=abc'}", "", true},
		{"another item of its list", secretIn(password, app+" args[1]"), app, "args: [" + password + "]", "", true},
		{"a key", secretIn(password, app+" data."+password+"~"), app, "data: {" + password + ": x}", "", true},
		{"a Secret that was committed under refuse", secretIn(password, inSecret), "Secret db", "stringData: {password: " + password + "}", settings.Refuse, true},

		{"another value", secretIn(password, inConfigMap), app, "data: {url: " + other + "}", "", false},
		{"another field", secretIn(password, inConfigMap), app, "data: {old: " + password + "}", "", false},
		{"another object", secretIn(password, inConfigMap), "ConfigMap old", "data: {url: " + password + "}", "", false},
		{"a short word inside another", secretIn("abc", inConfigMap), app, "data: {url: abcdef}", "", false},
		{"another key", secretIn(password, app+" data."+password+"~"), app, "data: {" + password + "x: x}", "", false},
		{"one of two words", Findings{Fields: map[field.ID]Secret{field.Parse(inConfigMap): {Words: []string{password, other}}}}, app, "data: {url: " + password + "}", "", false},
		{"a Secret that was encrypted", secretIn(password, inSecret), "Secret db", "data: {password: 'ENC[x]'}, sops: {mac: x}", settings.Sops, false},
		{"--secrets plain was left out", secretIn(password, inSecret), "Secret db", "stringData: {password: " + password + "}", settings.Plain, false},
	} {
		t.Run(test.name, func(t *testing.T) {
			commit := Commit{Stored: indexOf(manifest(t, test.id, test.stored)), Policy: test.lock}
			check.Equal(t, "stays", refusing.Check(test.findings, indexOf(), commit, noHints) == nil, test.stays)
		})
	}
}

func TestASecretThatStaysInClearGetsAWarning(t *testing.T) {
	warnings := encrypting.ExposureWarnings([]string{inSecret, inConfigMap, "ConfigMap app data." + password + "~"})
	check.Equal(t, "warnings", len(warnings), 1)
	check.Contains(t, warnings[0], inConfigMap, "committed there already")
	check.Lacks(t, warnings[0], password, inSecret)
	check.Equal(t, "for what is encrypted", encrypting.ExposureWarnings([]string{inSecret}), nil)
}

func TestARefusalNamesTheFieldsAndTheWaysOutButNoSecret(t *testing.T) {
	findings := secretIn(password, "Secret db-2456789bcd data.password", "Job run-"+password+" metadata.name", "ConfigMap app data."+password+"~")
	refusal := func(policy Policy) error {
		return policy.Check(findings, indexOf(), Commit{Stored: indexOf()}, func() []string { return []string{"auth.existingSecret"} })
	}
	check.ErrorHiding(t, refusal(refusing), password, "Secret db-2456789bcd data.password", "Job (hidden) metadata.name", "ConfigMap app data[(hidden)]",
		"auth.existingSecret", "--secrets sops", "{kind: Secret, name: db}", "--secrets plain", "sops encrypts only a Secret's data")

	// A flag cannot weaken a policy that a file sets, so none is offered.
	fixed := refusal(Policy{Name: settings.Refuse, file: "app/rendergate.yaml", fixed: true})
	check.ErrorHiding(t, fixed, "--secrets", "`policy: plain` in app/rendergate.yaml")
}

func TestALongRefusalIsCutShort(t *testing.T) {
	var fields []string
	for i := range mostListed + 5 {
		fields = append(fields, fmt.Sprintf("Secret db data.key%d", i))
	}
	err := refusing.Check(secretIn(password, fields...), indexOf(), Commit{Stored: indexOf()}, noHints)
	check.Error(t, err, "and 5 more")
	check.Equal(t, "fields listed", strings.Count(err.Error(), "data.key"), mostListed)
}

func TestUnderRefuseTheLockHoldsOnlyWhatGitShowsAnyway(t *testing.T) {
	secret := drawn("randAlphaNum(12)", password)
	secret.Secret = true
	withSecretKey := secret
	withSecretKey.Key, withSecretKey.SecretKey = "s.yaml/["+other+"]/randAlphaNum(12)", true
	withIdlePlace := secret
	withIdlePlace.Places = []generated.Place{{Field: inSecret, Text: other, Password: true, Idle: true}}
	ca := drawn("genCA", certificatePEM)
	caWithKey := ca
	caWithKey.PrivateKey, caWithKey.Secret = privateKeyPEM, true
	shown := moves(password, inSecret).Words
	for _, test := range []struct {
		name    string
		value   generated.Value
		finding ValueFinding
		// lock is the policy of a lock that has the value already.
		lock string
		// want is nil for a refusal.
		want *generated.Value
	}{
		{"a secret that a manifest shows", secret, ValueFinding{Words: shown}, "", &secret},
		{"a secret that none shows", secret, ValueFinding{}, "", nil},
		{"one that the lock had in clear", secret, ValueFinding{}, settings.Refuse, &secret},
		{"one that the lock had encrypted", secret, ValueFinding{}, settings.Sops, nil},
		{"an idle word that the lock had encrypted", withIdlePlace, ValueFinding{Words: shown}, settings.Sops, &secret},
		{"a secret in a value's key", withSecretKey, ValueFinding{Words: shown}, "", nil},
		{"a private key that a manifest shows", caWithKey, ValueFinding{KeyWords: shown}, "", &caWithKey},
		{"a private key that none shows", caWithKey, ValueFinding{Words: shown}, "", &ca},
	} {
		t.Run(test.name, func(t *testing.T) {
			values, findings := []generated.Value{test.value}, Findings{Values: map[generated.ID]ValueFinding{test.value.ID: test.finding}}
			commit := Commit{Policy: test.lock, Values: values}
			check.Equal(t, "under sops", check.Value(encrypting.Storable(values, findings, commit))(t), values)

			stored, err := refusing.Storable(values, findings, commit)
			if test.want == nil {
				check.Error(t, err, "--regenerate")
				check.Lacks(t, err.Error(), password, other)
				return
			}
			check.NoError(t, err)
			check.Equal(t, "under refuse", fmt.Sprint(stored[0].Text, stored[0].PrivateKey, stored[0].Secret, stored[0].Places),
				fmt.Sprint(test.want.Text, test.want.PrivateKey, test.want.Secret, test.want.Places))
		})
	}
}

func TestUnderRefuseASecretSetValueIsNotLeftInTheLockAlone(t *testing.T) {
	tail := inputs.Set{Key: password, Value: other, After: "pw"}
	unseen := Findings{Sets: []SetFinding{{Set: tail}}}
	err := refusing.CheckSets(unseen)
	check.Error(t, err, "a later part of --set pw")
	check.Lacks(t, err.Error(), password, other)
	check.NoError(t, encrypting.CheckSets(unseen))
	check.NoError(t, refusing.CheckSets(Findings{Sets: []SetFinding{{Set: tail, Shown: true}}}))
}
