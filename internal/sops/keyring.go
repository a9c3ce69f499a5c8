package sops

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"filippo.io/age"
)

// Keyring holds the age identities that the environment offers. It is safe for
// concurrent use.
type Keyring struct {
	load func() *identities
}

// NewKeyring reads nothing until something must be decrypted. Like sops, it then
// takes every identity in SOPS_AGE_KEY (plain or base64), the file that
// SOPS_AGE_KEY_FILE names, and sops's default file.
func NewKeyring(getenv func(string) string) *Keyring {
	return &Keyring{load: sync.OnceValue(func() *identities { return loadIdentities(getenv) })}
}

// OnlyRecipient gives the public key of the keyring's identity, or "" unless it has exactly one.
func (k *Keyring) OnlyRecipient() string {
	if recipients := slices.Collect(maps.Keys(k.load().byRecipient)); len(recipients) == 1 {
		return recipients[0]
	}
	return ""
}

type identities struct {
	byRecipient map[string]age.Identity
	// problems are told only if no identity fits: another source may hold the right one.
	problems []string
}

func loadIdentities(getenv func(string) string) *identities {
	ids := &identities{byRecipient: map[string]age.Identity{}}
	if text := getenv("SOPS_AGE_KEY"); strings.TrimSpace(text) != "" {
		if decoded, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(text), "")); err == nil {
			text = string(decoded)
		}
		ids.parse("SOPS_AGE_KEY", text)
	}
	if path := getenv("SOPS_AGE_KEY_FILE"); looksLikeIdentity(path) {
		ids.problems = append(ids.problems, "SOPS_AGE_KEY_FILE holds a key where a path belongs")
	} else if path != "" {
		ids.read("the file in SOPS_AGE_KEY_FILE", path, true)
	}
	if dir := configDir(getenv, runtime.GOOS); dir != "" {
		path := filepath.Join(dir, "sops", "age", "keys.txt")
		ids.read(path, path, false)
	}
	return ids
}

func configDir(getenv func(string) string, goos string) string {
	switch {
	case goos == "windows":
		return getenv("AppData")
	case getenv("XDG_CONFIG_HOME") != "":
		return getenv("XDG_CONFIG_HOME")
	case getenv("HOME") == "":
		return ""
	case goos == "darwin":
		return filepath.Join(getenv("HOME"), "Library", "Application Support")
	}
	return filepath.Join(getenv("HOME"), ".config")
}

func (ids *identities) read(origin, path string, required bool) {
	data, err := os.ReadFile(path)
	if err == nil {
		ids.parse(origin, string(data))
	} else if required || !errors.Is(err, fs.ErrNotExist) {
		// The path is left out: it could be an encoded key in the wrong variable.
		ids.problems = append(ids.problems, fmt.Sprintf("%s cannot be read: %v", origin, errors.Unwrap(err)))
	}
}

// parse drops age's own errors, which can quote the key.
func (ids *identities) parse(origin, text string) {
	found, firstBad, number := false, 0, 0
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		number++
		line, _, _ = strings.Cut(line, "#")
		for word := range strings.FieldsSeq(line) {
			if id, err := age.ParseX25519Identity(word); err == nil {
				ids.byRecipient[id.Recipient().String()], found = id, true
			} else if id, err := age.ParseHybridIdentity(word); err == nil {
				ids.byRecipient[id.Recipient().String()], found = id, true
			} else if firstBad == 0 {
				firstBad = number
			}
		}
	}
	if firstBad != 0 {
		ids.problems = append(ids.problems, fmt.Sprintf("line %d of %s is not an AGE-SECRET-KEY-... identity", firstBad, origin))
	} else if !found {
		ids.problems = append(ids.problems, origin+" holds no identity")
	}
}

// noneFits explains why nothing opened what is encrypted for wanted.
func (ids *identities) noneFits(wanted string) error {
	problems := ""
	if len(ids.problems) > 0 {
		problems = " (" + strings.Join(ids.problems, "; ") + ")"
	}
	wayOut := "set SOPS_AGE_KEY or SOPS_AGE_KEY_FILE to the identity of " + wanted
	if len(ids.byRecipient) == 0 {
		return fmt.Errorf("%w%s; %s", ErrNoIdentity, problems, wayOut)
	}
	held := listKeys(slices.Sorted(maps.Keys(ids.byRecipient)))
	return fmt.Errorf("%w: found only that of %s%s; %s", ErrWrongIdentity, held, problems, wayOut)
}
