package sops

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/tool"
)

func TestUpdateChangesAsLittleAsItCan(t *testing.T) {
	a, b := newParty(t), newParty(t)
	keys, secret := keyringOf(a), parse(t, awkwardSecret)
	previous := parse(t, check.Value(Encrypt(secret, to(t, a)))(t).YAML)
	if check.Value(keys.Update(previous, secret, to(t, a)))(t) != previous {
		t.Error("nothing changed, but the file did")
	}

	changed := edit(t, secret, "port: 5432", `port: "5432"`)
	updated := check.Value(keys.Update(previous, changed, to(t, a)))(t)
	wantSame(t, check.Value(keys.Decrypt(updated))(t), changed)
	var paths []string
	for _, f := range diff.Fields(previous.Fields(), updated.Fields()) {
		if f.Path.String() != "sops.lastmodified" {
			paths = append(paths, f.Path.String())
		}
	}
	if got := strings.Join(paths, " "); got != "sops.mac stringData.port" {
		t.Errorf("changed %s", got)
	}

	moved := check.Value(keyringOf().Update(previous, secret, to(t, b)))(t)
	wantSame(t, check.Value(keyringOf(b).Decrypt(moved))(t), secret)
	spliced := edit(t, moved, object.Text(moved.Fields(), "stringData", "password"), object.Text(previous.Fields(), "stringData", "password"))
	_, err := keyringOf(b).DecryptValues(spliced)
	wantError(t, err, ErrTampered, "stringData.password") // so the data key is new

	for _, before := range []*object.Object{nil, secret} {
		wantSame(t, check.Value(keys.Decrypt(check.Value(keys.Update(before, secret, to(t, a)))(t)))(t), secret)
	}
	_, err = keyringOf().Update(previous, secret, to(t, a))
	wantError(t, err, ErrNoIdentity, a.public)
}

func TestTamperingIsAnError(t *testing.T) {
	p, other := newParty(t), newParty(t)
	keys, secret := keyringOf(p), parse(t, simpleSecret)
	encrypted := check.Value(Encrypt(secret, to(t, p, other)))(t)
	value := object.Text(encrypted.Fields(), "stringData", "password")
	wrapped := func(of party) (stanza string) {
		for _, key := range check.Value(metadataOf(encrypted))(t).Age {
			if key.Recipient == of.public {
				stanza = strings.Split(key.Enc, "\n")[2]
			}
		}
		return stanza
	}
	for _, c := range []struct{ name, old, new, words string }{
		{"clear value", value, password, "stringData.password is not in the ENC[...] form"},
		{"another key's value", value, object.Text(encrypted.Fields(), "stringData", "user"), "stringData.password does not decrypt"},
		{"renamed key", "  password:", "  pass:", "stringData.pass does not decrypt"},
		{"type", value, strings.Replace(value, "type:str", "type:int", 1), "stringData.password"},
		{"value as comment", value, strings.Replace(value, "type:str", "type:comment", 1), "stringData.password"},
		{"our data key", wrapped(p), wrapped(other), "the data key for " + p.public},
		{"their data key", wrapped(other), "cut", "the data key for " + other.public},
		{"rule", secretFields, "(", "regular expression"},
		{"two rules", "  mac:", "  encrypted_suffix: x\n  mac:", "more than one rule"},
		{"block", "  mac:", "  key_groups: 1\n  mac:", "wrong type"},
	} {
		t.Run(c.name, func(t *testing.T) {
			edited := edit(t, encrypted, c.old, c.new)
			_, err := keys.DecryptValues(edited)
			wantError(t, err, ErrTampered, c.words)
		})
	}
	for _, text := range []string{value, object.Text(encrypted.Fields(), "sops", "mac")} {
		for i := range text {
			flipped := text[:i] + map[bool]string{true: "B", false: "A"}[text[i] == 'A'] + text[i+1:]
			edited := edit(t, encrypted, text, flipped)
			_, decryptErr := keys.Decrypt(edited)
			_, updateErr := keys.Update(edited, secret, to(t, p, other))
			for _, err := range []error{decryptErr, updateErr} {
				if !errors.Is(err, ErrTampered) || errors.Is(err, ErrStaleMAC) {
					t.Fatalf("%s: %v", flipped, err)
				}
			}
		}
	}
}

func TestAWeakerBlockIsNotOurs(t *testing.T) {
	p := newParty(t)
	encrypted := check.Value(Encrypt(parse(t, simpleSecret), to(t, p)))(t)
	if !IsEncryptedFor(edit(t, encrypted, "  mac:", "  kms: []\n  mac:"), to(t, p)) {
		t.Error("an empty list of other keys changes nothing")
	}
	for name, o := range map[string]*object.Object{
		"clear":         parse(t, simpleSecret),
		"narrower rule": edit(t, encrypted, secretFields, "^data$"),
		"extra key":     edit(t, encrypted, "  mac:", "  pgp: [{fp: ABCD}]\n  mac:"),
		"recipient":     edit(t, encrypted, p.public, newParty(t).public),
	} {
		if IsEncryptedFor(o, to(t, p)) {
			t.Errorf("%s passed", name)
		}
	}
}

func TestEncryptRefuses(t *testing.T) {
	recipients, secret := to(t, newParty(t)), parse(t, simpleSecret)
	for words, o := range map[string]*object.Object{
		"already has a sops field": check.Value(Encrypt(secret, recipients))(t),
		"only a Secret":            edit(t, secret, "kind: Secret", "kind: ConfigMap"),
	} {
		if _, err := Encrypt(o, recipients); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want %q", err, words)
		}
	}
	_, err := Encrypt(secret, nil)
	wantError(t, err, errNoRecipients, "--age-recipient")
}

func TestIsEncryptedDoesNotDecodeOtherObjects(t *testing.T) {
	if IsEncrypted(object.FromYAML(object.ID{}, "", []byte("{ not YAML"))) ||
		IsEncrypted(parse(t, "{kind: K, metadata: {name: mac}, spec: {sops: {mac: x}}}")) {
		t.Error("neither is encrypted")
	}
}

func TestAnyTextSurvives(t *testing.T) {
	tool.SkipIfShort(t, "is slow")
	p := newParty(t)
	keys, recipients := keyringOf(p), to(t, p)
	pieces := []string{"", " ", "\n", "\r", "\t", "a", "0", "1", "e", ".", "-", ":", "#", "'", `"`, "null", "yes", "0x", "0o", "_", "2001-01-01", "é", "\u2028", "\x00", "---"}
	r := rand.New(rand.NewPCG(7, 8))
	text := func() string {
		return pieces[r.IntN(len(pieces))] + pieces[r.IntN(len(pieces))] + pieces[r.IntN(len(pieces))]
	}
	for range 1000 {
		secret := check.Value(object.FromFields(map[string]any{
			"apiVersion": "v1", "kind": "Secret", "stringData": map[string]any{text(): text(), text(): text()},
			"metadata": map[string]any{"name": "s", "annotations": map[string]any{text(): text(), text(): text()}},
		}))(t)
		committed := parse(t, check.Value(Encrypt(secret, recipients))(t).YAML)
		wantSame(t, check.Value(keys.Decrypt(committed))(t), secret)
	}
}

func FuzzDecrypt(f *testing.F) {
	p := newParty(f)
	keys, recipients, secret := keyringOf(p), to(f, p), parse(f, awkwardSecret)
	// Fuzz workers are other processes with keys of their own, so the input is an edit and not a file.
	file := string(check.Value(Encrypt(secret, recipients))(f).YAML)
	for _, insert := range []string{"", "A", "\n  x: &a [*a]\n", "\n  key_groups: [{}, {}]\n", "\n  1: 2\n", "type:comment"} {
		for at := 0; at < len(file); at += 97 {
			f.Add(uint16(at), uint8(len(insert)), insert)
		}
	}
	f.Fuzz(func(t *testing.T, at uint16, length uint8, insert string) {
		start := int(at) % len(file)
		objects, _ := object.Parse("fuzz", []byte(file[:start]+insert+file[min(len(file), start+int(length)):]))
		for _, o := range objects {
			_, valuesErr := keys.DecryptValues(o)
			_, err := keys.Decrypt(o)
			if err == nil && valuesErr != nil || err != nil && strings.Contains(err.Error(), password) {
				t.Fatalf("Decrypt: %v; DecryptValues: %v", err, valuesErr)
			}
			if updated, err := keys.Update(o, secret, recipients); err == nil {
				wantSame(t, check.Value(keys.Decrypt(updated))(t), secret)
			}
		}
	})
}
