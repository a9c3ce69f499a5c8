package kustomize

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/sops"
)

// WithKeyring gives a Loader that opens the SOPS files whose content a stage needs.
func (l *Loader) WithKeyring(keyring *sops.Keyring) *Loader {
	opening := *l
	opening.keyring = keyring
	return &opening
}

// Decrypted gives, by name, the encrypted inputs that the stage and its builds so far have read.
func (s *Stage) Decrypted() map[string]sops.File { return maps.Clone(s.files.decrypted) }

// inClear gives data as it is unless sops wrote it. A preview takes stand-ins for what no identity opens.
func (f *files) inClear(name string, data []byte) ([]byte, error) {
	if !sops.IsEncryptedFile(data) {
		return data, nil
	}
	if replaced, isReplaced := f.request.Replaced[inputs.InClear(name)]; isReplaced {
		return replaced, nil
	}
	keyring := f.loader.keyring
	if keyring == nil {
		keyring = sops.NewKeyring(func(string) string { return "" })
	}
	file, err := keyring.DecryptFile(name, data)
	if sops.LacksKey(err) && (f.request.Preview || f.request.Depth == inputs.LocalFiles) {
		f.standIns[name] = fmt.Sprintf("%v. Its encrypted text has stand-ins here, and its other encrypted values are left out", err)
		file, err = sops.StandIn(name, data)
	}
	if err != nil {
		return nil, err
	}
	f.decrypted[name] = file
	return []byte(file.Text), nil
}

func (f *files) standInWarnings() []string { return slices.Sorted(maps.Values(f.standIns)) }

// open has Kustomize read a generator's file in clear, and reports whether it was encrypted.
func (f *files) open(path string) (wasEncrypted bool, err error) {
	if wasEncrypted = sops.IsEncryptedFile(f.contents[path]); wasEncrypted {
		f.opened[path], err = f.inClear(f.name(path), f.contents[path])
	}
	return wasEncrypted, err
}

// openEnv is open for an env file, whose values Kustomize takes one by one.
func (f *files) openEnv(path string) (wasEncrypted bool, err error) {
	if wasEncrypted, err = f.open(path); wasEncrypted {
		return true, err
	}
	for line := range strings.Lines(string(f.contents[path])) {
		if key, value, _ := strings.Cut(strings.TrimSpace(line), "="); !strings.HasPrefix(key, "#") && sops.IsCiphertext(value) {
			return false, fmt.Errorf("%s: %s %s", f.name(path), key, strayCiphertext)
		}
	}
	return false, nil
}

// valueInClear is inClear for a key of one of the stage's own objects, which a generator may have filled from a file.
func (f *files) valueInClear(id object.ID, key, text string) (string, error) {
	name := "key " + key + " of " + id.String()
	for _, path := range slices.Sorted(maps.Keys(f.verbatim)) {
		if bytes.Equal(f.contents[path], []byte(text)) {
			name = f.name(path)
			break
		}
	}
	plain, err := f.inClear(name, []byte(text))
	return string(plain), err
}

const strayCiphertext = "is SOPS ciphertext, outside any file that rendergate decrypts; " +
	"keep it in a values or env file that `sops -e` wrote, with that file's sops block"

// checkNoCiphertext keeps a chart from taking ciphertext for a value.
func checkNoCiphertext(values map[string]any) error {
	if path := findCiphertext(nil, values); path != nil {
		return fmt.Errorf("the value %s %s", path, strayCiphertext)
	}
	return nil
}

// ciphertextStarts are how an encrypted value begins, as it is and in base64.
var ciphertextStarts = []string{"ENC[", "RU5DW"}

// checkObjectHasNoCiphertext finds what a literal, a replacement or a manifest that lost its sops block
// has put into an object. Nothing would decrypt it there.
func checkObjectHasNoCiphertext(o *object.Object) error {
	mayHave := slices.ContainsFunc(ciphertextStarts, func(start string) bool { return bytes.Contains(o.YAML, []byte(start)) })
	if !mayHave || sops.IsEncrypted(o) {
		return nil
	}
	path := findCiphertext(nil, o.Fields())
	if o.IsSecret() {
		data := object.SecretData(o.Fields())
		for _, key := range slices.Sorted(maps.Keys(data)) {
			if path == nil && sops.IsCiphertext(data[key]) {
				path = diff.Keys("data", key)
			}
		}
	}
	if path == nil {
		return nil
	}
	return fmt.Errorf("%s %s is SOPS ciphertext in an object with no sops block, so nothing would decrypt it; "+
		"restore that block, or take the value from an encrypted values or env file, or from a ksops generator", o.ID, path)
}

// findCiphertext gives the first such value by key. It passes over a whole encrypted
// object, which a chart may print for something in the cluster to decrypt.
func findCiphertext(path diff.Path, value any) (first diff.Path) {
	switch value := value.(type) {
	case string:
		if sops.IsCiphertext(value) {
			return slices.Clone(path)
		}
	case []any:
		for i := 0; i < len(value) && first == nil; i++ {
			first = findCiphertext(append(path, diff.Step{IsItem: true, Index: i}), value[i])
		}
	case map[string]any:
		if len(path) > 0 && object.Get(value, "sops", "mac") != nil {
			return nil
		}
		for key, below := range value {
			found := findCiphertext(append(path, diff.Step{Key: key}), below)
			if found != nil && (first == nil || found.String() < first.String()) {
				first = found
			}
		}
	}
	return first
}
