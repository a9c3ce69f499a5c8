package secrets_test

import (
	"path"
	"strconv"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/harness"
)

const hunter = "hunter2-is-the-password"

// encrypt commits a file of the stage as the real sops encrypts it.
func (a *app) encrypt(name, text string, flags ...string) {
	a.T.Helper()
	name = path.Join(harness.Stage, name)
	a.Write(files{name: text})
	a.sops(append(append([]string{"-e", "-i", "--age", a.identity.Recipient().String()}, flags...), name)...)
	a.Commit("Encrypt", nil)
}

func (a *app) addSettings(text string) {
	a.T.Helper()
	a.edit(files{settings: a.Read(harness.Stage+"/rendergate.yaml") + text})
}

func usesValues() files {
	return files{"db.yaml": secret("db", "password: {{ quote .Values.password }}", "pin: {{ quote .Values.pin }}") + configMap("app", "tier: {{ quote .Values.tier }}")}
}

func TestAnEncryptedValuesFileIsDecryptedAndSecret(t *testing.T) {
	t.Parallel()
	for name, text := range map[string]string{
		"secret.yaml": "password: " + hunter + "\npin: 1234\ntier: gold\n",
		"secret.json": `{"password": "` + hunter + `", "pin": 1234, "tier": "gold"}`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newSealedApp(t, usesValues())
			a.addSettings("charts: [{valuesFiles: [" + name + "]}]\n")
			a.encrypt(name, text)
			a.refuses().Says("ConfigMap shop/app data.tier: a value decrypted from "+harness.Stage+"/"+name, "encrypted_regex").Lacks("gold", hunter)

			a.encrypt(name, text, "--encrypted-regex", "^(password|pin)$")
			a.refuses("--secrets", "refuse").Says("Secret shop/db data.password", "Secret shop/db data.pin").Lacks("data.tier")
			a.promote(0)
			check.Equal(t, "the data", a.data(), map[string]string{"db/password": hunter, "db/pin": "1234", "app/tier": "gold"})
			a.isAtRest()
			check.Equal(t, "skipped", a.JSON(0, a.args("verify", []string{"--if-changed"})...).Stages[0].Skipped, true)
			a.gitLacks(hunter)
		})
	}
}

func TestAnEncryptedInputThatDoesNotOpenStopsThePromotion(t *testing.T) {
	t.Parallel()
	a := newPlainApp(t, usesValues())
	identity := newIdentity(t)
	a.use(identity)
	a.encrypt("values.yaml", "password: "+hunter+"\npin: 1234\n")
	good := a.Read(harness.Stage + "/values.yaml")
	withoutBlock, _, _ := strings.Cut(good, "sops:")
	for text, says := range map[string]string{
		strings.Replace(good, "pin:", "tier:", 1):  "tampered",
		"tier: added\n" + good:                     "tampered",
		strings.Replace(good, " age:", " pgp:", 1): "not an age key (PGP)",
		strings.Replace(good, " age:", " kms:", 1): "not an age key (AWS KMS)",
		withoutBlock: "the value password is SOPS ciphertext",
	} {
		a.edit(files{values: text})
		a.refuses().Says(says).Lacks(hunter)
	}
	a.edit(files{values: good, "fail.yaml": `{{ fail (printf "bad %s" (b64enc .Values.password)) }}`})
	a.refuses().Says("bad (hidden)").Lacks(spellings(hunter)...)
	a.use(nil)
	a.refuses().Says("cannot decrypt "+harness.Stage+"/values.yaml", "no age identity", identity.Recipient().String())
}

func TestDiffHidesDecryptedValuesAndNeedsNoKey(t *testing.T) {
	t.Parallel()
	a := newSopsApp(t, files{"app.yaml": configMap("app", "url: db://{{ required \"it\" .Values.password }}@host", "tier: {{ .Values.tier }}")})
	a.encrypt("values.yaml", "password: "+hunter+"\ntier: silver\n", "--encrypted-regex", "^password$")
	a.encrypt("values.yaml", "password: another-password\ntier: gold\n", "--encrypted-regex", "^password$")
	diff := []string{"diff", harness.Stage, "--base", "HEAD~", "--offline"}
	a.Try(diff...).Says("silver", "gold", "data.url").Lacks(hunter, "another-password", "stand-ins")
	a.use(nil)
	a.Try(diff...).Says("silver", "gold", "data.url", "cannot decrypt "+harness.Stage+"/values.yaml", "stand-ins").Lacks("ENC[", "standin0")
}

func TestAGeneratorsEncryptedEnvFileIsDecrypted(t *testing.T) {
	t.Parallel()
	generator := func(kind string) files {
		return files{kustomization: "resources: [../../base]\nnamespace: shop\n" + kind + "Generator: [{name: db, envs: [db.env], files: [key.pem], options: {disableNameSuffixHash: true}}]\n"}
	}
	a := newSopsApp(t, generator("configMap"))
	a.encrypt("key.pem", "a whole\nfile\n")
	a.encrypt("db.env", "# A comment\nPASSWORD="+hunter+"\n")
	a.refuses().Says("ConfigMap shop/db data.PASSWORD", "decrypted from "+harness.Stage+"/db.env").Lacks(hunter)
	a.edit(generator("secret"))
	a.promote(0)
	check.Equal(t, "the data", a.data(), map[string]string{"db/PASSWORD": hunter, "db/key.pem": "a whole\nfile\n"})
	a.gitLacks(hunter)

	line, _, _ := strings.Cut(a.Read(harness.Stage+"/db.env"), "\nsops_")
	a.Commit("Lose the block", files{harness.Stage + "/db.env": line + "\n"})
	a.refuses().Says("db.env: PASSWORD is SOPS ciphertext")

	_, ciphertext, _ := strings.Cut(line, "PASSWORD=")
	a.edit(files{kustomization: "secretGenerator: [{name: db, namespace: shop, literals: ['PASSWORD=" + ciphertext + "']}]\n"})
	a.refuses().Says("data.PASSWORD is SOPS ciphertext in an object with no sops block")
	a.edit(files{kustomization: "resources: [../../base]\nnamespace: shop\n", "copy.yaml": configMap("copy", "a: "+strconv.Quote(ciphertext))})
	a.refuses().Says("ConfigMap shop/copy data.a is SOPS ciphertext")
}

func TestAWholeEncryptedFilePassesThroughAndGivesItsValues(t *testing.T) {
	t.Parallel()
	a := newSealedApp(t, with(usesValues(), files{
		kustomization: "resources: [../../base]\nnamespace: shop\nsecretGenerator: [{name: values, files: [values.yaml=enc.yaml], options: {disableNameSuffixHash: true}}]\n",
	}))
	a.addSettings("charts: [{valuesFrom: [{kind: Secret, name: values}]}]\n")
	a.encrypt("enc.yaml", "password: "+hunter+"\n")
	a.refuses("--secrets", "refuse").Says("Secret shop/db data.password: a value decrypted from " + harness.Stage + "/enc.yaml").Lacks("Secret shop/values")
	a.promote(0)
	check.Equal(t, "the password", a.value("db/password"), hunter)
	check.Equal(t, "the file", a.value("values/values.yaml"), a.Read(harness.Stage+"/enc.yaml"))
	check.Contains(t, a.Read(out+"/shop-secret-values.yaml"), "kind: Secret")
	a.isAtRest()
	a.gitLacks(hunter)

	a.edit(files{"mixed.yaml": secret("mixed", "password: "+password, "file: "+strconv.Quote(a.Read(harness.Stage+"/enc.yaml")))})
	a.promote(0).Says("Secret shop/mixed has a SOPS file beside other data")
}

func TestAKsopsGeneratorIsReadInProcess(t *testing.T) {
	t.Parallel()
	const hashed = "metadata: {name: db, annotations: {kustomize.config.k8s.io/needs-hash: 'true'}}"
	a := newSopsApp(t, files{
		"pod.yaml":    "{apiVersion: v1, kind: Pod, metadata: {name: app}, spec: {volumes: [{name: a, secret: {secretName: db}}]}}",
		"mail.yaml":   secret("mail", "host: smtp", "token: none") + secret("old", "gone: x"),
		kustomization: "resources: [../../base]\nnamespace: shop\ngenerators: [ksops.yaml]\n",
		"../../../../stages/prod/ksops.yaml": `apiVersion: viaduct.ai/v1
kind: ksops
metadata: {name: all, annotations: {config.kubernetes.io/function: "exec: {path: ksops}"}}
files: [db.yaml, merged.yaml]
secretFrom:
- metadata: {name: from, labels: {a: b}}
  type: Opaque
  files: [renamed.txt=note.txt]
  binaryFiles: [note.txt]
  envs: [more.env]
`,
	})
	const head = "apiVersion: v1\nkind: Secret\n"
	a.encrypt("db.yaml", head+hashed+"\nstringData: {password: "+hunter+"}\n")
	a.encrypt("merged.yaml", head+"metadata: {name: mail, namespace: shop, annotations: {kustomize.config.k8s.io/behavior: merge}}\nstringData: {token: merged}\n---\n"+
		head+"metadata: {name: old, namespace: shop, annotations: {kustomize.config.k8s.io/behavior: replace}}\nstringData: {new: replaced}\n", "--encrypted-regex", "^stringData$")
	a.encrypt("note.txt", "a note\n")
	a.encrypt("more.env", "QUOTED=\"a b\"\n")
	a.refuses("--secrets", "refuse").Says("decrypted from " + harness.Stage + "/db.yaml").Lacks(hunter)
	a.promote(0)
	// This is the name that Kustomize gives the Secret when an exec generator prints it.
	const name = "db-cg6dtg8h82"
	check.Equal(t, "the data", a.data(), map[string]string{
		name + "/password": hunter, "mail/host": "smtp", "mail/token": "merged", "old/new": "replaced",
		"from/renamed.txt": "a note\n", "from/note.txt": "a note\n", "from/QUOTED": "a b",
	})
	check.Contains(t, a.Read(out+"/shop-pod-app.yaml"), "secretName: "+name)
	check.Lacks(t, a.Git("show", "HEAD", "--", out+"/*.yaml"), "config.k")
	a.isAtRest()
	a.gitLacks(hunter)
	a.use(nil)
	a.Run(0, "diff", harness.Stage, "--base", "HEAD", "--offline").Says("cannot decrypt " + harness.Stage + "/db.yaml")
}
