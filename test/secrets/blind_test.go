package secrets_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/test/apiserver"
	"github.com/rendergate/rendergate/test/harness"
)

// These are the ways in which a guard could be blind to what it guards.

const madeOnce = `{{- $live := lookup "v1" "Secret" .Release.Namespace "db" }}`

func TestAChangedSecretThatIsMadeOnceDiffersAndIsNotPruned(t *testing.T) {
	t.Parallel()
	a := newPlainApp(t, files{"db.yaml": madeOnce + `{{ $password := dig "data" "password" (randAlphaNum 20 | b64enc) $live | b64dec }}` +
		"{{ if not $live }}" + secret("db", "password: {{ quote $password }}") + "{{ end }}" + secret("dsn", "url: db://{{ $password }}")})
	a.promote(0)
	a.apply()
	a.isAtRest()
	a.holds(live("db", "password", "changed-by-hand"))
	a.verify(1).Says("Secret shop/dsn", "url").Lacks("changed-by-hand")
	a.refuses().Says("Secret shop/db was changed in the cluster", "pruned")
}

func TestAnObjectWithNoNamespaceDoesNotHideItsNamesake(t *testing.T) {
	t.Parallel()
	a := newApp(t, files{"a.yaml": `{{ if not (lookup "v1" "ConfigMap" "platform" "settings") }}` +
		"\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\n{{ end }}" + configMap("other", "a: b")})
	a.promote(0)
	a.holds("---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings, namespace: platform}\n")
	a.verify(1).Says("ConfigMap settings", "removed")
}

func TestARefusalWhileKeepingAnObjectIsAnError(t *testing.T) {
	t.Parallel()
	server := harness.Cluster(t)
	server.Kubectl(t, "create", "namespace", "kept")
	a := newAppIn(t, "kept", files{"a.yaml": `{{ if not (lookup "v1" "ConfigMap" .Release.Namespace "once") }}` +
		configMap("once", `services: "{{ len (lookup "v1" "Service" .Release.Namespace "none") }}"`) + "{{ end }}" + configMap("other", "a: b")})
	a.cluster = []string{"--kubeconfig", server.Kubeconfig}
	a.promote(0)
	server.Kubectl(t, "apply", "-f", filepath.Join(a.Dir, out))
	a.cluster[1] = server.User(t, apiserver.Rule{APIGroups: []string{""}, Resources: []string{"configmaps", "namespaces"}, Verbs: []string{"get"}})
	a.refuses().Says("services")
}

func TestAnotherFormOfARecordedValueIsAReplacement(t *testing.T) {
	t.Parallel()
	for _, change := range [][2]string{{"", "| trunc 12"}, {"", "| b64enc"}, {"| upper", "| lower"}} {
		with := func(form string) files {
			return files{"db.yaml": secret("db", "password: {{ randAlpha 20 "+form+" | quote }}")}
		}
		a := newPlainApp(t, with(change[0]))
		a.promote(0)
		a.edit(with(change[1]))
		a.refuses().Says("Secret shop/db data.password", "--regenerate")
	}
}

func TestAPasswordIsGuardedWhenItsFileIsGone(t *testing.T) {
	t.Parallel()
	a := newPlainApp(t, files{"db.yaml": secret("db", "password: "+password)})
	a.promote(0)
	before := a.data()
	a.remove(out + "/shop-secret-db.yaml")
	a.Run(0, a.args("render", nil)...)
	a.changed(before)

	a.remove(out + "/shop-secret-db.yaml")
	a.edit(files{"db.yaml": secret("db", "password: {{ randAlphaNum 32 | quote }}")})
	a.Run(2, a.args("render", nil)...).Says("data.password")
	a.refuses().Says("data.password")
}

func TestAdoptingGuardsPasswordsHoweverTheyWereWritten(t *testing.T) {
	t.Parallel()
	const earlier = "apiVersion: v1\nkind: %KIND\nmetadata: {name: db%NAMESPACE}\n%SECTION: {password: the-old-password}\n"
	for name, test := range map[string]struct{ template, kind, namespace, section, header string }{
		"beside a stray document": {secret("db", "password: "+password), "Secret", ", namespace: shop", "stringData", "Pulled: a chart\n---\n"},
		"with no namespace":       {configMap("db", "password: "+password), "ConfigMap", "", "data", ""},
		"as a hash":               {configMap("db", "password: {{ randAlphaNum 20 | sha256sum | quote }}"), "ConfigMap", ", namespace: shop", "data", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newPlainApp(t, files{"db.yaml": test.template})
			a.Commit("Earlier", files{out + "/all.yaml": test.header + strings.NewReplacer("%KIND", test.kind, "%NAMESPACE", test.namespace, "%SECTION", test.section).Replace(earlier)})
			a.refuses("--adopt").Says("data.password", "--regenerate")
		})
	}
}

func TestAPreviewHidesACarriedSecretThatLeavesItsSecret(t *testing.T) {
	t.Parallel()
	a := newSopsApp(t, files{"db.yaml": secret("db", "password: {{ .Values.password }}") + configMap("app", "password: none")})
	a.promote(0, "--set", "password=hunter2-hunter2")
	a.edit(files{"db.yaml": configMap("app", "password: {{ .Values.password }}")})
	a.Run(0, a.args("diff", []string{"--base", "HEAD~1"})...).Says("ConfigMap shop/app").Lacks("hunter2")
}

func TestASealedKeyIsNeverWrittenInClearOnceItIsIdle(t *testing.T) {
	t.Parallel()
	identity := newIdentity(t)
	a := newApp(t, files{
		"ca.yaml": configMap("ca", `ca.crt: {{ (genCA "ca" 365).Cert | quote }}`), "other.yaml": configMap("other", "a: b"),
		settings: "secrets: {allow: [{kind: ConfigMap, name: ca}]}\n",
	})
	a.use(identity)
	a.promote(0, "--secrets", "sops", "--age-recipient", identity.Recipient().String())
	a.edit(files{"ca.yaml": removed})
	a.promote(0)
	if lock := a.Read(lockFile); strings.Contains(lock, "PRIVATE KEY") || !strings.Contains(lock, "CERTIFICATE") {
		t.Errorf("the lock should hold the certificate alone:\n%s", lock)
	}
}

func TestSwappedLinksAreNotSkipped(t *testing.T) {
	t.Parallel()
	a := newApp(t, files{"a.yaml": configMap("app", "colour: {{ .Values.colour }}"), settings: "charts: [{valuesFiles: [first.yaml, second.yaml]}]\n"})
	link := func(targets ...string) {
		for i, name := range []string{"first.yaml", "second.yaml"} {
			a.remove(harness.Stage + "/" + name)
			if err := os.Symlink(targets[i], filepath.Join(a.Dir, harness.Stage, name)); err != nil {
				t.Fatal(err)
			}
		}
		a.Commit("Link", files{harness.Stage + "/blue": "colour: blue\n", harness.Stage + "/green": "colour: green\n"})
	}
	link("blue", "green")
	a.promote(0)
	a.verify(0, "--if-changed").Says("without a render")
	link("green", "blue")
	a.verify(1, "--if-changed").Says("second.yaml now leads to")
}

func TestAdoptingOnABranchSparesTheSource(t *testing.T) {
	t.Parallel()
	a := newApp(t, files{"a.yaml": configMap("app", "a: b")})
	a.Git("checkout", "--detach")
	a.Run(2, "promote", harness.Stage, "--offline", "--branch", "main", "--out", harness.ChartDir+"templates", "--adopt").Says("holds the stage's source")
}
