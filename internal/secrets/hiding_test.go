package secrets

import (
	"encoding/base64"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/field"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/test/check"
)

func TestOnlyCertificatesAndPublicKeysArePublic(t *testing.T) {
	publicKey := strings.ReplaceAll(certificatePEM, "CERTIFICATE", "RSA PUBLIC KEY")
	for name, test := range map[string]struct {
		text string
		want bool
	}{
		"blanks":                    {" \n", true},
		"a certificate":             {certificatePEM, true},
		"a chain and a public key":  {certificatePEM + "\n" + certificatePEM + publicKey, true},
		"a word":                    {password, false},
		"a private key":             {privateKeyPEM, false},
		"a certificate and its key": {certificatePEM + privateKeyPEM, false},
		"text before a certificate": {password + "\n" + certificatePEM, false},
		"text after a certificate":  {certificatePEM + password, false},
	} {
		check.Equal(t, name, IsPublic(test.text), test.want)
	}
}

func TestASecretIsTakenOutOfAMessage(t *testing.T) {
	const odd = "p@ss word/123"
	for _, test := range []struct{ name, secret, shown, want string }{
		{"as it is", password, password + " and x" + password, "(hidden) and x(hidden)"},
		{"without its line end", password + "\n", password, Hidden},
		{"in a query", odd, url.QueryEscape(odd), Hidden},
		{"in a path", odd, url.PathEscape(odd), Hidden},
		{"in base64", password, base64.StdEncoding.EncodeToString([]byte(password)), Hidden},
		{"a value of a document", `{"db":{"password":"` + password + `"}}`, password, Hidden},
		{"a line of a private key", privateKeyPEM, "c2VjcmV0IG1pZGRsZQ==", Hidden},
		{"any private key", "", fmt.Sprintf("%q", privateKeyPEM), `"(hidden)\n"`},
		{"another word", password, other, other},
		{"a word too short to seek", "admin", "admin", "admin"},
		{"a certificate", certificatePEM, certificatePEM, certificatePEM},
	} {
		t.Run(test.name, func(t *testing.T) {
			var finder Finder
			finder.Add(test.secret, "a secret")
			check.Equal(t, "message", finder.Redact("got "+test.shown+"."), "got "+test.want+".")
		})
	}
	check.Equal(t, "a key that is cut short", new(Finder).Redact("got "+privateKeyPEM[:50]), "got "+Hidden)

	var finder Finder
	finder.Add(password, "a secret")
	finder.Add(password+"-tail", "a longer one")
	check.Equal(t, "a secret that starts with another", finder.Redact("got "+password+"-tail"), "got "+Hidden)
}

func TestAFieldIsNamedWithoutItsSecretParts(t *testing.T) {
	for _, test := range []struct{ secret, field, want string }{
		{inSecret, inSecret, inSecret},
		{"Job a/b metadata.name", "Job a/b spec.x", "Job a/(hidden) spec.x"},
		{"Job a/b metadata.namespace", "Job a/b spec.x", "Job (hidden)/b spec.x"},
		{"Job b spec.key~", "Job b spec.key.below", "Job b spec[(hidden)].below"},
		{`Job b spec["a.b"]~`, `Job b spec["a.b"]~`, "Job b spec[(hidden)]"},
		{"Job b env[name=x].name", "Job b env[name=x].value", "Job b env[(hidden)].value"},
		{"Job b env[name=x].value", "Job b env[name=x].value", "Job b env[name=x].value"},
		{"Job b metadata.name", "Job c spec.x", "Job c spec.x"},
	} {
		check.Equal(t, test.secret, NewMaterial([]string{test.secret}).Show(field.Parse(test.field)), test.want)
	}
}

func TestADifferenceShowsNoSecret(t *testing.T) {
	const app = "ConfigMap app"
	for _, test := range []struct {
		name, id string
		// was and is have $ for the value, which differs.
		was, is      string
		secretFields []string
		wantPath     string
	}{
		{"a Secret's data", "Secret db", "data: {a: $}", "data: {a: $}", nil, "data.a"},
		{"its stringData", "Secret db", "stringData: {a: $}", "stringData: {a: $}", nil, "stringData.a"},
		{"all of its data", "Secret db", "data: {a: $}", "", nil, "data.a"},
		{"its sops block", "Secret db", "", "sops: {mac: $}", nil, "sops"},
		{"a secret key of it", "Secret db", "", "stringData: {$: a}", []string{"Secret db data." + password + "~"}, "stringData[(hidden)]"},
		{"a secret field", app, "data: {url: $}", "data: {url: $}", []string{inConfigMap}, "data.url"},
		{"a map with one in it", app, "", "data: {url: $}", []string{inConfigMap}, "data"},
		{"a long text", app, `data: {url: "a\nb\n$\n"}`, `data: {url: "a\nb\n$\n"}`, []string{inConfigMap}, "data.url"},
		{"an item of a list", app, "args: [a]", "args: [$, a]", []string{app + " args[0]"}, "args[0]"},
		{"a secret key", app, "data: {a: b}", "data: {a: b, $: c}", []string{app + " data." + password + "~"}, "data[(hidden)]"},
	} {
		t.Run(test.name, func(t *testing.T) {
			was, is := manifest(t, test.id, strings.ReplaceAll(test.was, "$", other)), manifest(t, test.id, strings.ReplaceAll(test.is, "$", password))
			changes := describe(Describer{Material: NewMaterial(test.secretFields)}, was, is)
			check.Lacks(t, fmt.Sprint(changes), password, other)
			check.Equal(t, "fields", len(changes[0].Fields), 1)
			check.Equal(t, "path", changes[0].Fields[0].Path, test.wantPath)
			check.Equal(t, "hidden", changes[0].Fields[0].Hidden, true)
		})
	}
}

func describe(describer Describer, was, is *object.Object) []Change {
	return describer.Describe(diff.Objects([]*object.Object{was}, []*object.Object{is}))
}

func TestADifferenceBesideASecretIsShown(t *testing.T) {
	was, is := manifest(t, "ConfigMap app", "data: {url: x, urls: one}"), manifest(t, "ConfigMap app", "data: {url: x, urls: two}")
	check.Equal(t, "fields", describe(Describer{Material: NewMaterial([]string{inConfigMap})}, was, is)[0].Fields,
		[]FieldChange{{Path: "data.urls", Change: "changed", Old: "one", New: "two"}})
}

func TestADifferenceHidesCopiesOfASecretsData(t *testing.T) {
	secret := manifest(t, "Secret db", "stringData: {a: "+password+"}")
	describer := Describer{Finders: []*Finder{FinderOfData([]*object.Object{secret})}}
	copied := describe(describer, manifest(t, "ConfigMap app", "data: {url: x"+password+"}"), manifest(t, "ConfigMap app", "data: {url: z}"))
	check.Equal(t, "a copy", copied[0].Fields, []FieldChange{{Path: "data.url", Change: "changed", Hidden: true}})

	applied := manifest(t, "Secret db, annotations: {"+cluster.LastApplied+": "+other+"}", "stringData: {a: "+password+"}")
	check.Equal(t, "kubectl's copy", describe(Describer{}, secret, applied)[0].Fields, []FieldChange{{Path: "metadata.annotations", Change: "added", Hidden: true}})
}

func TestAFieldThatWasSecretStaysHidden(t *testing.T) {
	objects := []*object.Object{manifest(t, "ConfigMap kept-2456789bcd", "")}
	earlier := []string{
		"ConfigMap app data.dropped", "ConfigMap kept-2456789bcd data.dropped",
		inConfigMap, inSecret, "ConfigMap replaced-2456789bcd data.url",
	}
	check.Equal(t, "fields", Former(earlier, []string{inConfigMap}, objects), earlier[:2])
}

func TestAFormerSecretFollowsAManifestThatGainsOrLosesItsNamespace(t *testing.T) {
	const without, with = "ConfigMap app data.dropped", "ConfigMap shop/app data.dropped"
	for now, test := range map[string]struct{ was, want string }{
		"ConfigMap app, namespace: shop":  {without, with},
		"ConfigMap app":                   {with, without},
		"ConfigMap app, namespace: other": {with, with},
	} {
		check.Equal(t, now, Former([]string{test.was}, nil, []*object.Object{manifest(t, now, "")}), []string{test.want})
	}
}
