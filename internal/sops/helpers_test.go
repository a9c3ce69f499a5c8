package sops

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"

	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/tool"
)

const password = "correct-horse-battery"

const simpleSecret = `apiVersion: v1
kind: Secret
metadata:
  labels:
    team: shop
  name: db
  namespace: shop
stringData:
  password: ` + password + `
  user: administrator
`

// awkwardSecret has each type of value, and strings that pass for other types.
const awkwardSecret = `apiVersion: v1
kind: Secret
immutable: true
metadata:
  name: db
  creationTimestamp: null
  generation: 3
  labels: {data: matches-the-rule, "10": "yes", "9": "0o17", z: "2024-01-01", "on": "1_000", "": "1:30"}
  finalizers: [a, b]
  annotations: {ratio: 1.5, big: 1.0e+21, empty: "", text: "ENC[AES256_GCM,not-ciphertext]"}
data: {}
stringData:
  password: ` + password + `
  empty: ""
  nothing: null
  port: 5432
  huge: 9007199254740993
  ratio: 0.25
  flag: false
  "a:b": "true"
  octal: "0123"
  tilde: "~"
  date: "2024-01-01T00:00:00Z"
  lines: "one\n  two \n\n"
  unicode: "pä\u00a0ß 🔑\t"
  looksEncrypted: "ENC[AES256_GCM,data:AA==,iv:AA==,tag:AA==,type:str]"
  nested: [{a: [1, "", null, []]}, x]
`

type party struct {
	identity, public string
}

func newParty(t testing.TB) party {
	id := check.Value(age.GenerateX25519Identity())(t)
	return party{id.String(), id.Recipient().String()}
}

func identitiesOf(parties []party) string {
	var lines []string
	for _, p := range parties {
		lines = append(lines, p.identity)
	}
	return strings.Join(lines, "\n")
}

func keyringOf(parties ...party) *Keyring {
	return keyringFrom(map[string]string{"SOPS_AGE_KEY": identitiesOf(parties)})
}

func keyringFrom(env map[string]string) *Keyring {
	return NewKeyring(func(name string) string { return env[name] })
}

func to(t testing.TB, parties ...party) Recipients {
	var keys []string
	for _, p := range parties {
		keys = append(keys, p.public)
	}
	return check.Value(ParseRecipients(keys))(t)
}

func parse[T string | []byte](t testing.TB, text T) *object.Object {
	t.Helper()
	return check.Value(object.Parse("test.yaml", []byte(text)))(t)[0]
}

// edit replaces text in a file, as a person would.
func edit(t testing.TB, o *object.Object, old, new string) *object.Object {
	t.Helper()
	if !bytes.Contains(o.YAML, []byte(old)) {
		t.Fatalf("no %q in\n%s", old, o.YAML)
	}
	return parse(t, strings.Replace(string(o.YAML), old, new, 1))
}

func wantSame(t testing.TB, got, want *object.Object) {
	t.Helper()
	if fields := diff.Fields(want.Fields(), got.Fields()); len(fields) > 0 {
		t.Errorf("fields differ: %v", fields)
	}
}

func wantError(t testing.TB, err, kind error, words string) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Fatalf("got %v, want %v", err, kind)
	}
	wantFault := fault.Options
	if errors.Is(err, ErrTampered) {
		wantFault = fault.Source
	}
	check.Kind(t, err, wantFault, words)
	if looksLikeIdentity(strings.ReplaceAll(err.Error(), "AGE-SECRET-KEY-...", "")) || strings.Contains(err.Error(), password) {
		t.Errorf("the error holds a secret: %v", err)
	}
}

func writeFile(t testing.TB, path, text string) string {
	t.Helper()
	check.NoError(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)))
	return path
}

// runSops runs the real sops on text, seeing no keys but those of the parties.
func runSops[T string | []byte](t testing.TB, parties []party, text T, args ...string) ([]byte, error) {
	t.Helper()
	dir := t.TempDir()
	cmd := exec.Command(tool.Path(t, "sops"), append(args, writeFile(t, filepath.Join(dir, "secret.yaml"), string(text)))...)
	cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir, "SOPS_DISABLE_VERSION_CHECK=1", "SOPS_AGE_KEY=" + identitiesOf(parties)}
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("sops: %w: %s", err, &stderr)
	}
	return out, nil
}
