package sops

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"
	"sigs.k8s.io/yaml"

	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/test/check"
)

func TestSopsReadsWhatWeWrite(t *testing.T) {
	ci, flux := newParty(t), newParty(t)
	for _, text := range []string{simpleSecret, awkwardSecret, "{apiVersion: v1, kind: Secret, metadata: {name: bare}}"} {
		secret := parse(t, text)
		encrypted := check.Value(Encrypt(secret, to(t, ci, flux)))(t)
		if strings.Contains(string(encrypted.YAML), password) || encrypted.ID != secret.ID {
			t.Fatalf("got\n%s", encrypted.YAML)
		}
		wantSame(t, parse(t, check.Value(runSops(t, []party{flux}, encrypted.YAML, "-d"))(t)), secret)
		wantSame(t, check.Value(keyringOf(ci).Decrypt(parse(t, encrypted.YAML)))(t), secret)

		// Flux hands sops the built object as JSON, and skips the MAC.
		asJSON := check.Value(yaml.YAMLToJSON(encrypted.YAML))(t)
		plain := check.Value(runSops(t, []party{flux}, asJSON, "-d", "--ignore-mac", "--input-type", "json", "--output-type", "json"))(t)
		wantSame(t, parse(t, plain), secret)
	}
}

func TestWeReadWhatSopsWrites(t *testing.T) {
	p := newParty(t)
	commented := "# head\n" + awkwardSecret + `  # on a key
  list:
    # on an item
    - one # after it
    - two
  when: 2024-03-04T05:06:07Z
  anchored: &a {k: v}
  aliased: *a
  # mark
  marked_secret: one
  kept_unencrypted: two
`
	for _, rule := range []string{
		"--encrypted-regex=^(data|stringData)$",
		"--encrypted-regex=^stringData$ --mac-only-encrypted",
		"--encrypted-regex=^stringData$ --output-type=json",
		"--unencrypted-regex=^(apiVersion|kind|metadata)$",
		"--encrypted-suffix=_secret",
		"--encrypted-comment-regex=mark",
		"--unencrypted-suffix=Data",
		"",
	} {
		t.Run(rule, func(t *testing.T) {
			plain := commented
			if strings.Contains(rule, "comment") {
				// Under a comment rule the form of a value is all we go by.
				plain = strings.ReplaceAll(plain, "ENC[", "enc[")
			}
			if strings.Contains(rule, "json") {
				plain = strings.ReplaceAll(strings.ReplaceAll(plain, "    # on an item\n", ""), " # after it", "")
			}
			written := check.Value(runSops(t, nil, plain, append([]string{"-e", "--age", p.public}, strings.Fields(rule)...)...))(t)
			// With the default rule even the kind is ciphertext, and may end in "List".
			encrypted := object.FromYAML(object.ID{}, "", written)
			if got := RecipientsOf(encrypted); !IsEncrypted(encrypted) || len(got) != 1 || got[0] != p.public {
				t.Fatalf("recipients %v", got)
			}
			wantSame(t, check.Value(keyringOf(p).Decrypt(encrypted))(t), parse(t, plain))
			reordered := check.Value(object.FromFields(encrypted.Fields()))(t)
			wantSame(t, check.Value(keyringOf(p).DecryptValues(reordered))(t), parse(t, plain))
		})
	}
}

func TestKeyGroups(t *testing.T) {
	a, b, c := newParty(t), newParty(t), newParty(t)
	config := writeFile(t, filepath.Join(t.TempDir(), "config.yaml"), fmt.Sprintf(`creation_rules:
- encrypted_regex: ^(data|stringData)$
  shamir_threshold: 2
  key_groups: [{age: [%s]}, {age: [%s]}, {age: [%s]}]
`, a.public, b.public, c.public))
	encrypted := parse(t, check.Value(runSops(t, nil, simpleSecret, "--config", config, "-e"))(t))
	for _, holders := range [][]party{{a, b}, {b, c}, {a, b, c}} {
		wantSame(t, check.Value(keyringOf(holders...).Decrypt(encrypted))(t), parse(t, simpleSecret))
	}
	_, err := keyringOf(a).Decrypt(encrypted)
	wantError(t, err, ErrWrongIdentity, "each of 2 key groups")
	if IsEncryptedFor(encrypted, to(t, a, b, c)) {
		t.Error("one recipient alone cannot open this, so it is not what Encrypt writes")
	}
}

func TestPostQuantumKeys(t *testing.T) {
	id := check.Value(age.GenerateHybridIdentity())(t)
	p := party{id.String(), id.Recipient().String()}
	encrypted := check.Value(Encrypt(parse(t, simpleSecret), to(t, p)))(t)
	wantSame(t, parse(t, check.Value(runSops(t, []party{p}, encrypted.YAML, "-d"))(t)), check.Value(keyringOf(p).Decrypt(encrypted))(t))
	if _, err := ParseRecipients([]string{p.public, newParty(t).public}); err == nil {
		t.Error("age cannot seal for both sorts of key")
	}
}

func TestUpdateKeepsAFileThatSopsWrote(t *testing.T) {
	p := newParty(t)
	previous := parse(t, check.Value(runSops(t, nil, simpleSecret, "-e", "--age", p.public, "--encrypted-regex", secretFields))(t))
	if check.Value(keyringOf(p).Update(previous, parse(t, simpleSecret), to(t, p)))(t) != previous {
		t.Error("the file was rewritten")
	}
	changed := edit(t, parse(t, simpleSecret), "administrator", "root")
	updated := check.Value(keyringOf(p).Update(previous, changed, to(t, p)))(t)
	wantSame(t, parse(t, check.Value(runSops(t, []party{p}, updated.YAML, "-d"))(t)), changed)
}

func TestWeAgreeWithSopsOnHandEdits(t *testing.T) {
	p := newParty(t)
	keys, secret := keyringOf(p), parse(t, simpleSecret)
	encrypted := check.Value(Encrypt(secret, to(t, p)))(t)
	for _, c := range []struct {
		name, old, new string
		stale, same    bool
	}{
		{"comment", "kind:", "# a note\nkind:", false, true},
		{"key order", "  name: db\n  namespace: shop\n", "  namespace: shop\n  name: db\n", true, true},
		{"label", "team: shop", "team: other", true, false},
		{"renamed label, which the MAC misses", "team: shop", "tier: shop", false, false},
		{"removed value", "  user:", "  # user:", true, false},
		{"added empty value, which the MAC misses", "  user:", "  extra: \"\"\n  user:", false, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			edited := edit(t, encrypted, c.old, c.new)
			_, sopsErr := runSops(t, []party{p}, edited.YAML, "-d")
			_, err := keys.Decrypt(edited)
			if (sopsErr != nil) != c.stale || (err != nil) != c.stale {
				t.Fatalf("sops says %v, we say %v", sopsErr, err)
			}
			if c.stale {
				wantError(t, err, ErrStaleMAC, "Secret shop/db")
			}
			if plain := check.Value(keys.DecryptValues(edited))(t); (string(plain.YAML) == simpleSecret) != c.same {
				t.Errorf("got\n%s", plain.YAML)
			}
			repaired := check.Value(keys.Update(edited, secret, to(t, p)))(t)
			wantSame(t, parse(t, check.Value(runSops(t, []party{p}, repaired.YAML, "-d"))(t)), secret)
		})
	}
}
