package sops

import (
	"encoding/base64"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/rendergate/rendergate/test/check"
)

func TestParseRecipients(t *testing.T) {
	a, b := newParty(t), newParty(t)
	got := check.Value(ParseRecipients([]string{b.public + ", " + a.public, "", a.public + "\n"}))(t).Strings()
	if want := slices.Sorted(slices.Values([]string{a.public, b.public})); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
	for entry, words := range map[string]string{
		a.identity:                               "is a private key",
		strings.ToLower(a.identity):              "is a private key",
		"# created: today\n" + a.identity:        "is a private key",
		a.identity[len("AGE-SECRET-KEY-"):]:      "age recipient 2 is not",
		a.public[:40]:                            "age recipient 2 (" + a.public[:40] + ") is not",
		"ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIA": "SSH",
	} {
		_, err := ParseRecipients([]string{b.public, entry})
		if err == nil || !strings.Contains(err.Error(), words) || strings.Contains(strings.ToUpper(err.Error()), a.identity[20:]) {
			t.Errorf("got %v, want %q", err, words)
		}
	}
}

func TestWhereIdentitiesComeFrom(t *testing.T) {
	p, other := newParty(t), newParty(t)
	sealed := check.Value(Seal([]byte(password), to(t, p)))(t)
	file := "# created: today\r\n# public key: " + p.public + "\r\n" + p.identity + "\r\n"
	home := map[string]string{"HOME": t.TempDir(), "AppData": t.TempDir()}
	dir := configDir(func(name string) string { return home[name] }, runtime.GOOS)
	path := writeFile(t, filepath.Join(dir, "sops", "age", "keys.txt"), file)
	for name, env := range map[string]map[string]string{
		"content":             {"SOPS_AGE_KEY": file},
		"several on one line": {"SOPS_AGE_KEY": other.identity + " " + p.identity},
		"base64":              {"SOPS_AGE_KEY": base64.StdEncoding.EncodeToString([]byte(file)) + "\n"},
		"file":                {"SOPS_AGE_KEY_FILE": path},
		"home":                home,
		"config folder":       {"XDG_CONFIG_HOME": dir, "AppData": dir},
		"beside a broken one": {"SOPS_AGE_KEY": "broken", "SOPS_AGE_KEY_FILE": path},
	} {
		keys := keyringFrom(env)
		var group sync.WaitGroup
		for range 4 {
			group.Go(func() {
				if plain, err := keys.Open(sealed); err != nil || string(plain) != password {
					t.Errorf("%s: %v", name, err)
				}
			})
		}
		group.Wait()
	}
}

func TestMissingAndWrongIdentitiesAreToldApart(t *testing.T) {
	p, other := newParty(t), newParty(t)
	sealed := check.Value(Seal([]byte(password), to(t, p)))(t)
	encrypted := check.Value(Encrypt(parse(t, simpleSecret), to(t, p)))(t)
	for _, c := range []struct {
		name, value string
		kind        error
		words       string
	}{
		{"HOME", t.TempDir(), ErrNoIdentity, "found; set SOPS_AGE_KEY or SOPS_AGE_KEY_FILE"},
		{"SOPS_AGE_KEY", p.identity[:60], ErrNoIdentity, "line 1 of SOPS_AGE_KEY is not"},
		{"SOPS_AGE_KEY", "# nothing", ErrNoIdentity, "SOPS_AGE_KEY holds no identity"},
		{"SOPS_AGE_KEY_FILE", p.identity, ErrNoIdentity, "a key where a path belongs"},
		{"SOPS_AGE_KEY_FILE", filepath.Join(t.TempDir(), "none"), ErrNoIdentity, "cannot be read"},
		{"SOPS_AGE_KEY", other.identity, ErrWrongIdentity, other.public},
	} {
		keys := keyringFrom(map[string]string{c.name: c.value})
		_, err := keys.Open(sealed)
		wantError(t, err, c.kind, c.words)
		_, err = keys.Decrypt(encrypted)
		wantError(t, err, c.kind, c.words)
		wantError(t, err, c.kind, p.public)
	}
}

func TestDamagedSealedText(t *testing.T) {
	p := newParty(t)
	lines := strings.Split(check.Value(Seal([]byte(strings.Repeat(password, 20)), to(t, p)))(t), "\n")
	for _, damaged := range []string{"", password, strings.Join(lines[:6], "\n"), strings.Join(slices.Delete(lines, 7, 8), "\n")} {
		_, err := keyringOf(p).Open(damaged)
		wantError(t, err, ErrTampered, "git history")
	}
}

func TestAKeyringIsLazy(t *testing.T) {
	keys := NewKeyring(func(name string) string {
		t.Errorf("read %s", name)
		return ""
	})
	check.Value(keys.Update(nil, parse(t, simpleSecret), to(t, newParty(t))))(t)
}
