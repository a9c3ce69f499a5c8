// Package secrets_test runs the program on charts that generate values or read Secrets.
package secrets_test

import (
	"encoding/base64"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"filippo.io/age"

	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/sealed"
	"github.com/rendergate/rendergate/internal/sops"
	"github.com/rendergate/rendergate/test/gitserver"
	"github.com/rendergate/rendergate/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	out      = "rendered"
	lockFile = out + "/.rendergate.lock"
	// These are written from the chart's templates folder, as all of a test's files are.
	values        = "../../../../stages/prod/values.yaml"
	settings      = "../../../../stages/prod/rendergate.yaml"
	kustomization = "../../../../stages/prod/kustomization.yaml"

	plain = "secrets: {policy: plain}\n"
	// removed, as a file's text, deletes the file.
	removed = "\x00"
)

type files = map[string]string

// app is a checkout with one stage, and the cluster that it renders against.
type app struct {
	*harness.Repo
	snapshot string
	cluster  []string
	identity *age.X25519Identity
}

func newApp(t *testing.T, templates files) *app { return newAppIn(t, "shop", templates) }

func newAppIn(t *testing.T, namespace string, templates files) *app {
	t.Helper()
	a := &app{Repo: harness.In(t, gitserver.Init(t)), snapshot: t.TempDir()}
	a.cluster = []string{"--snapshot", a.snapshot}
	a.Write(harness.App(namespace, nil))
	a.holds("")
	a.edit(templates)
	return a
}

func newPlainApp(t *testing.T, templates files) *app {
	t.Helper()
	return newApp(t, with(templates, files{settings: plain}))
}

func newSopsApp(t *testing.T, templates files) *app {
	t.Helper()
	identity := newIdentity(t)
	a := newApp(t, with(templates, files{settings: sopsFor(identity)}))
	a.use(identity)
	return a
}

func newIdentity(t *testing.T) *age.X25519Identity {
	t.Helper()
	identity, err := age.GenerateX25519Identity()
	if err != nil {
		t.Fatal(err)
	}
	return identity
}

func sopsFor(identity *age.X25519Identity) string {
	return "secrets: {policy: sops, recipients: [" + identity.Recipient().String() + "]}\n"
}

// use gives the program an identity, or with nil, none.
func (a *app) use(identity *age.X25519Identity) {
	a.Env = slices.DeleteFunc(a.Env, func(variable string) bool { return strings.HasPrefix(variable, "SOPS_") })
	if a.identity = identity; identity != nil {
		a.Env = append(a.Env, "SOPS_AGE_KEY="+identity.String())
	}
}

func with(base, more files) files {
	joined := files{}
	maps.Copy(joined, base)
	maps.Copy(joined, more)
	return joined
}

func (a *app) edit(templates files) {
	a.T.Helper()
	written := files{}
	for name, text := range templates {
		if name = filepath.Join(harness.ChartDir, "templates", name); text == removed {
			a.remove(name)
		} else {
			written[name] = text
		}
	}
	a.Commit("Edit", written)
}

func (a *app) remove(name string) {
	a.T.Helper()
	if err := os.RemoveAll(filepath.Join(a.Dir, name)); err != nil {
		a.T.Fatal(err)
	}
}

func (a *app) loseLock() {
	a.T.Helper()
	a.remove(lockFile)
	a.Commit("Lose the lock", nil)
}

// holds replaces what the snapshot has.
func (a *app) holds(manifests string) {
	a.T.Helper()
	gitserver.Write(a.T, a.snapshot, files{"objects.yaml": "apiVersion: v1\nkind: Namespace\nmetadata: {name: shop}\n" + manifests})
}

// apply puts the committed objects, and others, into the snapshot.
func (a *app) apply(others ...string) {
	a.T.Helper()
	a.holds("---\n" + string(object.Join(a.objects())) + strings.Join(others, ""))
}

func (a *app) args(command string, more []string) []string {
	return slices.Concat([]string{command, harness.Stage, "--out", out}, a.cluster, more)
}

func (a *app) promote(status int, more ...string) harness.Outcome {
	a.T.Helper()
	return a.Run(status, a.args("promote", more)...)
}

func (a *app) verify(status int, more ...string) harness.Outcome {
	a.T.Helper()
	return a.Run(status, a.args("verify", more)...)
}

// isAtRest holds the commit to be what both verify and promote give.
func (a *app) isAtRest() {
	a.T.Helper()
	head := a.Head()
	a.verify(0)
	if outcome := a.promote(0); a.Head() != head {
		a.T.Fatalf("another commit from %s", outcome)
	}
}

// refuses holds a promotion to fail and to leave nothing behind.
func (a *app) refuses(more ...string) harness.Outcome {
	a.T.Helper()
	state := func() string {
		return a.Git("cat-file", "--batch-all-objects", "--batch-check") + a.Git("status", "--porcelain=2", "--branch", "--ignored")
	}
	before := state()
	outcome := a.promote(2, more...)
	if after := state(); after != before {
		a.T.Fatalf("the repository went from\n%s\nto\n%s\nin %s", before, after, outcome)
	}
	return outcome
}

// objects are the output folder's, decrypted.
func (a *app) objects() []*object.Object {
	a.T.Helper()
	names, _ := filepath.Glob(filepath.Join(a.Dir, out, "*.yaml"))
	var all []*object.Object
	for _, name := range names {
		objects, err := object.Parse(name, []byte(a.Read(out+"/"+filepath.Base(name))))
		if err != nil {
			a.T.Fatal(err)
		}
		for _, o := range objects {
			if sops.IsEncrypted(o) {
				if o, err = sops.NewKeyring(gitserver.Getenv(files{"SOPS_AGE_KEY": a.identity.String()})).Decrypt(o); err != nil {
					a.T.Fatal(err)
				}
			}
			if sealed.Is(o.ID) {
				o = unsealed(a.T, o)
			}
			all = append(all, o)
		}
	}
	return all
}

// data gives what the Secrets and ConfigMaps hold, by "name/key".
func (a *app) data() map[string]string {
	a.T.Helper()
	data := map[string]string{}
	for _, o := range a.objects() {
		for key, value := range object.Map(o.Fields(), "data") {
			data[o.Name+"/"+key] = fmt.Sprint(value)
		}
		if o.IsSecret() {
			for key, value := range object.SecretData(o.Fields()) {
				data[o.Name+"/"+key] = value
			}
		}
	}
	return data
}

func (a *app) value(name string) string {
	a.T.Helper()
	value := a.data()[name]
	if value == "" {
		a.T.Fatalf("no %s in %v", name, a.data())
	}
	return value
}

func (a *app) has(name string) bool {
	a.T.Helper()
	return slices.ContainsFunc(a.objects(), func(o *object.Object) bool { return o.Name == name })
}

// changed holds exactly the named values to differ from before.
func (a *app) changed(before map[string]string, names ...string) {
	a.T.Helper()
	now := a.data()
	for name, was := range before {
		if (now[name] != was) != slices.Contains(names, name) {
			a.T.Fatalf("only %v should have changed, and %s went from %q to %q", names, name, was, now[name])
		}
	}
}

// spellings gives a secret in clear, and in base64 at each alignment. For a key it takes one line.
func spellings(secrets ...string) []string {
	var all []string
	for _, secret := range secrets {
		if lines := strings.Split(secret, "\n"); strings.Contains(secret, "PRIVATE KEY") {
			secret = lines[1+len(lines)/4]
		}
		all = append(all, secret)
		for skip := range 3 {
			all = append(all, b64(secret[skip:][:len(secret[skip:])/3*3]))
		}
	}
	return all
}

func (a *app) gitLacks(secrets ...string) {
	a.T.Helper()
	everything := a.Git("cat-file", "--batch-all-objects", "--batch")
	for _, spelling := range spellings(secrets...) {
		if at := strings.Index(everything, spelling); at >= 0 {
			a.T.Fatalf("git holds %q:\n%s", spelling, everything[max(0, at-300):min(len(everything), at+100)])
		}
	}
}

func b64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func indented(lines []string) string {
	return regexp.MustCompile(`(?m)^`).ReplaceAllString(strings.Join(lines, "\n"), "  ") + "\n"
}

func manifest(kind, name, section string, lines ...string) string {
	return "\n---\napiVersion: v1\nkind: " + kind + "\nmetadata:\n  name: " + name + "\n  namespace: {{ $.Release.Namespace }}\n" + section + ":\n" + indented(lines)
}

func secret(name string, lines ...string) string {
	return manifest("Secret", name, "stringData", lines...)
}
func configMap(name string, lines ...string) string {
	return manifest("ConfigMap", name, "data", lines...)
}

// live is a Secret for a snapshot, from keys and values.
func live(name string, pairs ...string) string {
	text := "\n---\napiVersion: v1\nkind: Secret\nmetadata: {name: " + name + ", namespace: shop}\ndata:\n"
	for pair := range slices.Chunk(pairs, 2) {
		text += "  " + pair[0] + ": " + b64(pair[1]) + "\n"
	}
	return text
}

const (
	password = `{{ randAlphaNum 20 | quote }}`
	// readBack is the usual way to keep a password across Helm upgrades.
	readBack = `{{- $live := lookup "v1" "Secret" .Release.Namespace "db" }}
apiVersion: v1
kind: Secret
metadata:
  name: db
  namespace: {{ .Release.Namespace }}
data:
  password: {{ if $live }}{{ $live.data.password }}{{ else }}{{ randAlphaNum 20 | b64enc }}{{ end }}
`
	// quickCertificates has no RSA key, which takes long to make.
	quickCertificates = `{{- $ca := genCAWithKey "ca" 365 (genPrivateKey "ecdsa") }}
{{- $web := genSignedCertWithKey "web" nil (list (.Values.host | default "a.example")) (.Values.days | default 365 | int) $ca (genPrivateKey "ecdsa") }}
{{- $api := genSignedCertWithKey "api" nil (list "api.example") 365 $ca (genPrivateKey "ecdsa") }}`
)

func tlsSecret(name string) string {
	return secret(name, "ca.crt: {{ quote $ca.Cert }}", "tls.crt: {{ quote $"+name+".Cert }}", "tls.key: {{ quote $"+name+".Key }}")
}
