package sealed

import (
	"os"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/test/check"
)

func read(t *testing.T, name string) string {
	t.Helper()
	return string(check.Value(os.ReadFile("testdata/" + name))(t))
}

const secret = `apiVersion: v1
kind: Secret
immutable: true
metadata:
  name: db
  labels: {team: shop}
  annotations:
    note: mine
    argocd.argoproj.io/sync-wave: "-1"
    sealedsecrets.bitnami.com/cluster-wide: "true"
    kubectl.kubernetes.io/last-applied-configuration: '{"stringData": {"password": "hunter2"}}'
data: {user: YWRtaW4=}
stringData: {password: hunter2}
`

func seal(t *testing.T, manifest, namespace, seed string) *object.Object {
	t.Helper()
	proof := Proof{Secret: check.Value(object.Parse("test", []byte(manifest)))(t)[0], Namespace: namespace, Seed: []byte(seed)}
	return check.Value(proof.Seal(check.Value(ParseCertificate(read(t, "rsa.crt")))(t)))(t)
}

// If this fails, every committed SealedSecret differs from its proof.
func TestAProofGivesTheBytesThatItAlwaysGave(t *testing.T) {
	got := string(seal(t, secret, "shop", "seed").YAML)
	check.Equal(t, "the SealedSecret", got, read(t, "db.yaml"))
	check.Lacks(t, got, "hunter2")
}

// The format's nonce is zero, so one AES key must never encrypt two texts.
func TestEachValueHasAKeyOfItsOwn(t *testing.T) {
	wrappedKeys := map[string]bool{}
	for _, o := range []*object.Object{
		seal(t, secret, "shop", "seed"), seal(t, secret, "shop", "other"), seal(t, secret, "other", "seed"),
		seal(t, strings.Replace(secret, "name: db", "name: other", 1), "shop", "seed"),
		seal(t, strings.Replace(secret, "password: hunter2", "password: hunter3", 1), "shop", "seed"),
	} {
		wrappedKeys[object.Text(o.Fields(), "spec", "encryptedData", "password")[:300]] = true
	}
	check.Equal(t, "distinct keys", len(wrappedKeys), 5)
}

func TestABadCertificateIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"":                   "no PEM certificate",
		read(t, "ecdsa.crt"): "an ECDSA key, and Sealed Secrets takes only RSA",
		"-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n": "damaged",
	} {
		_, err := ParseCertificate(text)
		check.Error(t, err, want, "kubeseal --fetch-cert")
	}
}
