package secrets_test

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/binary"
	"encoding/pem"
	"errors"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"filippo.io/age"

	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/sealed"
	"github.com/rendergate/rendergate/test/apiserver"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/harness"
)

const (
	certificateFile = "../../../../stages/prod/sealing.crt"
	sealedDB        = out + "/shop-sealedsecret-db.yaml"
	year            = 365 * 24 * time.Hour
)

// sealingKeys are made once, since RSA keys are slow to make.
var sealingKeys struct {
	sync.Once
	current, renewed apiserver.SealingKey
}

func keys(t testing.TB) (current, renewed apiserver.SealingKey) {
	sealingKeys.Do(func() {
		sealingKeys.current, sealingKeys.renewed = apiserver.NewSealingKey(t, year), apiserver.NewSealingKey(t, 2*year)
	})
	return sealingKeys.current, sealingKeys.renewed
}

func sealedFor(t testing.TB, identity *age.X25519Identity) files {
	key, _ := keys(t)
	return files{
		settings:        "secrets: {policy: sealed, certificate: sealing.crt, recipients: [" + identity.Recipient().String() + "]}\n",
		certificateFile: key.Certificate,
	}
}

func newSealedApp(t *testing.T, templates files) *app {
	t.Helper()
	identity := newIdentity(t)
	a := newApp(t, with(templates, sealedFor(t, identity)))
	a.use(identity)
	return a
}

// unsealed opens a SealedSecret as the controller does, with either private key and without the lock.
func unsealed(t testing.TB, o *object.Object) *object.Object {
	t.Helper()
	current, renewed := keys(t)
	values := map[string]string{}
	for _, name := range sealed.Keys(o) {
		text := []byte(object.Decoded(object.Text(o.Fields(), "spec", "encryptedData", name)))
		end := 2 + binary.BigEndian.Uint16(text)
		var sessionKey []byte
		for _, key := range []apiserver.SealingKey{current, renewed} {
			block, _ := pem.Decode([]byte(key.PrivateKey))
			private := check.Value(x509.ParsePKCS1PrivateKey(block.Bytes))(t)
			if opened, err := rsa.DecryptOAEP(sha256.New(), nil, private, text[2:end], []byte(o.Namespace+"/"+o.Name)); err == nil {
				sessionKey = opened
			}
		}
		gcm := check.Value(cipher.NewGCM(check.Value(aes.NewCipher(sessionKey))(t)))(t)
		values[name] = string(check.Value(gcm.Open(nil, make([]byte, gcm.NonceSize()), text[end:], nil))(t))
	}
	return check.Value(sealed.Unsealed(o, o.Namespace, values))(t)
}

func ciphertextsIn(file string) []string {
	return regexp.MustCompile(`AQ[\w+/=]{300,}`).FindAllString(file, -1)
}

func TestTheRealControllerUnsealsWhatWasPromoted(t *testing.T) {
	t.Parallel()
	const namespace = "sealed"
	cluster := harness.Cluster(t)
	current, renewed := keys(t)
	cluster.StartSealedSecrets(t, current, renewed)
	kubectl := func(args ...string) string { return cluster.Kubectl(t, append([]string{"-n", namespace}, args...)...) }
	kubectl("create", "namespace", namespace)
	kubectl("create", "secret", "generic", "older", "--from-literal=a=b")

	identity := newIdentity(t)
	a := newAppIn(t, namespace, with(sealedFor(t, identity), files{
		"db.yaml":    readBack,
		"older.yaml": secret("older", "a: b", "variable: '${name}'"),
		"login.yaml": `apiVersion: v1
kind: Secret
type: kubernetes.io/basic-auth
metadata:
  name: login
  labels: {team: shop}
  annotations: {note: mine, helm.sh/hook: pre-install, helm.sh/hook-weight: "-5"}
stringData: {username: admin, password: ` + password + `, empty: ""}`,
	}))
	a.use(identity)
	a.cluster = []string{"--kubeconfig", cluster.Kubeconfig}
	drift := func(status int, more ...string) harness.Outcome {
		t.Helper()
		return a.Run(status, append([]string{"drift", "--out", out, "--kubeconfig", cluster.Kubeconfig}, more...)...)
	}
	sync := func() { kubectl("apply", "--validate=false", "-f", a.Dir+"/"+out) }
	handOver := "kubectl -n sealed annotate secret older sealedsecrets.bitnami.com/managed=true"
	a.promote(0).Says(handOver)
	before := a.data()
	a.gitLacks(before["db/password"], before["login/password"])
	drift(1).Says("Secret sealed/db", "controller makes it")

	kubectl(strings.Fields(handOver)[3:]...)
	sync()
	drift(0, "--wait", "1m")
	kubectl("patch", "secret/older", "--field-manager=a-tool", "-p", `{"stringData": {"variable": "filled-in"}}`)
	drift(1).Says("Secret sealed/older", "data.variable")
	kubectl("patch", "secret/older", "--field-manager=a-tool", "-p", `{"stringData": {"variable": "${name}"}}`)
	kubectl("wait", "secret/older", "--for=jsonpath={.metadata.ownerReferences[0].kind}=SealedSecret", "--timeout=1m")
	check.Equal(t, "the unsealed Secret", kubectl("get", "secret/login", "-o", `jsonpath={.type} {.metadata.labels.team} {.metadata.annotations.note} {.data.password}`),
		"kubernetes.io/basic-auth shop mine "+b64(before["login/password"]))
	check.Equal(t, "the hook's order", kubectl("get", "sealedsecret/login", "-o", `jsonpath={.metadata.annotations.helm\.sh/hook-weight}`), "-5")
	a.isAtRest()
	check.Equal(t, "skipped", a.JSON(0, a.args("verify", []string{"--if-changed"})...).Stages[0].Skipped, true)

	a.edit(files{certificateFile: renewed.Certificate})
	a.verify(1).Says("another certificate")
	a.promote(0).Lacks("hand these over")
	a.changed(before)
	drift(1).Says("SealedSecret sealed/db", "spec.encryptedData.password")
	sync()
	a.verify(0, "--drift", "--wait", "1m")

	kubectl("patch", "secret/older", "-p", `{"stringData": {"a": "edited-by-hand", "b": "added-by-hand"}}`)
	drift(1).Says("Secret sealed/older", "data.a", "data.b").Lacks(spellings("edited-by-hand", "added-by-hand")...)
	a.use(nil)
	drift(1, "--verbose").Says("data.b", "no identity opens it")
	a.use(identity)

	// The controller takes ciphertext under any key of the same Secret, so only the proof shows the swap.
	const login = out + "/sealed-sealedsecret-login.yaml"
	texts := ciphertextsIn(a.Read(login))
	a.Commit("Swap", files{login: strings.NewReplacer(texts[1], texts[2], texts[2], texts[1]).Replace(a.Read(login))})
	a.verify(1).Says("Secret login", "not the promoted one", "spec.encryptedData.password", "edited by hand")
	sync()
	apiserver.Eventually(t, func() error {
		if kubectl("get", "secret/login", "-o", "jsonpath={.data.password}") != b64("admin") {
			return errors.New("the controller has not unsealed the swapped values")
		}
		return nil
	})
	// Only the controller's own main turns its status on, so this writes what that would.
	kubectl("patch", "sealedsecret/db", "--subresource=status", "--type=merge", "-p",
		`{"status": {"conditions": [{"type": "Synced", "status": "False", "message": "no key could decrypt secret"}]}}`)
	drift(1).Says("Secret sealed/login", "data.password", "has not unsealed SealedSecret sealed/db: no key could decrypt").Lacks(spellings(before["login/password"])...)
}

func TestASealedValueChangesOnlyWithItsPlainTextOrTheCertificate(t *testing.T) {
	t.Parallel()
	a := newSealedApp(t, files{"db.yaml": secret("db", "a: "+password, "b: "+password)})
	a.promote(0)
	first := ciphertextsIn(a.Read(sealedDB))
	a.edit(files{"db.yaml": strings.Replace(secret("db", "a: "+password, "b: "+password), "metadata:", "metadata:\n  labels: {a: b}", 1)})
	a.verify(1).Says("Secret shop/db", "metadata.labels")
	a.promote(0, "--regenerate", "web:b")
	second := ciphertextsIn(a.Read(sealedDB))
	check.Equal(t, "which ciphertext stayed", []bool{first[0] == second[0], first[1] == second[1]}, []bool{true, false})

	next := newIdentity(t)
	a.edit(sealedFor(t, next))
	a.verify(1).Says("kept in the lock for other recipients")
	a.Env[len(a.Env)-1] += "\n" + next.String()
	a.promote(0)
	a.use(next)
	check.Equal(t, "after new recipients", ciphertextsIn(a.Read(sealedDB)), second)
	a.isAtRest()
	a.gitLacks(a.value("db/a"), a.value("db/b"))
}

func TestAnEditedSealedSecretDiffersAndIsPromotedBack(t *testing.T) {
	t.Parallel()
	a := newSealedApp(t, twoSecrets())
	a.promote(0)
	file, before := a.Read(sealedDB), a.data()
	own, other := ciphertextsIn(file)[0], ciphertextsIn(a.Read(out + "/shop-sealedsecret-mail.yaml"))[0]
	for _, edited := range []string{
		strings.Replace(file, own, other, 1),
		strings.Replace(file, "  template:\n", "  template:\n    data: {more: x}\n", 1),
		strings.Replace(file, "\nmetadata:\n", "\nmetadata:\n  annotations: {sealedsecrets.bitnami.com/cluster-wide: 'true'}\n", 1),
	} {
		a.Commit("Edit", files{sealedDB: edited})
		a.verify(1, "--if-changed").Says("not the promoted one", sealedDB+" was edited by hand", "Fix: ").Lacks(spellings(before["db/password"])...)
	}
	a.promote(0)
	check.Equal(t, "the file", a.Read(sealedDB), file)
}

func TestMovingBetweenPoliciesKeepsEveryValue(t *testing.T) {
	t.Parallel()
	a := newPlainApp(t, twoSecrets())
	a.use(newIdentity(t))
	a.promote(0)
	before := a.data()
	a.apply()
	toSealed := sealedFor(t, a.identity)
	for _, step := range []struct {
		edit           files
		differs, warns string
	}{
		{toSealed, "committed in clear", "git history still holds"},
		{files{settings: sopsFor(a.identity)}, "as a SealedSecret, but the policy is sops", "kubectl -n shop delete sealedsecret db mail --cascade=orphan"},
		{toSealed, "with sops, but the policy is sealed", "annotate secret db mail"},
		{files{settings: plain}, "leaves it in clear", ""},
	} {
		a.edit(step.edit)
		a.verify(1).Says(step.differs)
		a.promote(0).Says(step.warns).Lacks("replaced")
		a.changed(before)
	}
	a.isAtRest()
}

func TestASealedPasswordIsNotReplacedWhenItsLockIsLost(t *testing.T) {
	t.Parallel()
	a := newSealedApp(t, files{"db.yaml": secret("db", "password: "+password)})
	a.promote(0)
	before := a.data()
	a.loseLock()
	a.verify(1)
	a.refuses("--adopt").Says("would replace committed passwords", "Secret shop/db data.password")
	a.apply()
	a.promote(0, "--adopt")
	a.changed(before)
}

func TestFluxCannotForceAnImmutableSecretThatIsSealed(t *testing.T) {
	t.Parallel()
	immutable := func(value string) files {
		return files{"db.yaml": "{apiVersion: v1, kind: Secret, immutable: true, stringData: {a: " + value + "}, " +
			"metadata: {name: db, annotations: {kustomize.toolkit.fluxcd.io/force: enabled}}}"}
	}
	a := newSealedApp(t, immutable("first"))
	a.promote(0)
	a.edit(immutable("second"))
	a.promote(0).Says("changes data, which is immutable", "controller will leave the old Secret").Lacks("cascade")
}

func TestTheSealedPolicyByFlags(t *testing.T) {
	t.Parallel()
	a := newApp(t, twoSecrets())
	a.use(newIdentity(t))
	key, _ := keys(t)
	a.Commit("Certificate", files{"cluster.crt": key.Certificate + key.PrivateKey})
	flags := []string{"--secrets", "sealed", "--sealed-cert", "cluster.crt", "--age-recipient", a.identity.Recipient().String()}
	a.Run(0, a.args("render", append(flags, "--layout", "single"))...)
	check.Lacks(t, a.Read(lockFile), "PRIVATE KEY")
	a.Commit("Rendered", nil)
	a.verify(0)
	a.refuses().Says(refusing)
	a.edit(files{"more.yaml": secret("more", "a: b")})
	a.verify(1).Says("--sealed-cert").Lacks("Fix: ")
	a.verify(1, flags...).Says("Fix: ", strings.Join(flags, " "))
}

func TestWhatCannotBeSealedStopsThePromotion(t *testing.T) {
	t.Parallel()
	a := newSealedApp(t, twoSecrets())
	a.promote(0)
	good, before := sealedFor(t, a.identity), a.data()
	const homeless = "resources: [../../base]\nsecretGenerator: [{name: extra, literals: [a=b]}]\n"
	for _, test := range []struct {
		edit files
		says []string
	}{
		{files{certificateFile: removed}, []string{"sealing.crt does not exist", "kubeseal --fetch-cert"}},
		{files{certificateFile: apiserver.NewSealingKey(t, -time.Hour).Certificate}, []string{"certificate expired on"}},
		{files{"mail.yaml": manifest("Secret", "mail", "data", "token: not base64")}, []string{"Secret shop/mail", "not base64"}},
		{files{"own.yaml": "{apiVersion: bitnami.com/v1alpha1, kind: SealedSecret, metadata: {name: db, namespace: shop}}"}, []string{"another object"}},
		{files{"own.yaml": secret("db-${cluster}", "a: b")}, []string{"a variable is filled in later"}},
		{files{kustomization: homeless}, []string{"Secret extra-", "--namespace"}},
	} {
		a.edit(with(with(good, twoSecrets()), with(files{"own.yaml": removed}, test.edit)))
		a.refuses().Says(test.says...)
	}
	a.verify(1).Says("promote will stop", "--namespace")
	a.use(nil)
	a.refuses("--namespace", "shop").Says("no age identity")
	a.use(newIdentity(t))
	a.verify(2).Says("wrong age identity")
	a.changed(before)
}

func TestWhatOthersMustReadIsNotSealed(t *testing.T) {
	t.Parallel()
	a := newSealedApp(t, files{
		"placeholder.yaml": secret("vault", "a: <path:kv#a>"),
		"empty.yaml":       "{apiVersion: v1, kind: Secret, metadata: {name: empty}}",
		"own.yaml":         "{apiVersion: bitnami.com/v1alpha1, kind: SealedSecret, metadata: {name: own}, spec: {encryptedData: {a: b}}}",
	})
	a.promote(0)
	a.isAtRest()
	check.Equal(t, "the files", strings.Fields(a.Git("ls-files", out+"/*.yaml")), []string{out + "/sealedsecret-own.yaml", out + "/secret-empty.yaml", out + "/shop-secret-vault.yaml"})
}

func TestARollbackKeepsTheRenewedCertificate(t *testing.T) {
	t.Parallel()
	a := newSealedApp(t, twoSecrets())
	a.promote(0)
	_, renewed := keys(t)
	a.edit(files{certificateFile: renewed.Certificate, "more.yaml": configMap("more", "a: b")})
	a.promote(0)
	file := a.Read(sealedDB)
	a.Run(0, a.args("rollback", nil)...)
	check.Equal(t, "the later object is there", a.has("more"), false)
	check.Equal(t, "the SealedSecret", a.Read(sealedDB), file)
	a.verify(0, "--recorded-source")
}
