// Package signing signs commits with an SSH or an OpenPGP key, as git would. No error shows a key or a passphrase.
package signing

import (
	"errors"
	"strings"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/git/config"
)

const (
	keyVariable        = "RENDERGATE_SIGNING_KEY"
	passphraseVariable = "RENDERGATE_SIGNING_PASSPHRASE"
)

// Key is what commits are signed with. The zero value leaves them unsigned.
type Key struct {
	// Sign gives the armoured signature of a commit's text.
	Sign func(text []byte) (string, error)
	// Name and Email are those of an OpenPGP key's owner.
	Name, Email string
	// Warning says why commits stay unsigned although git would sign them.
	Warning string
}

var (
	errNeedsPassphrase = errors.New("is protected by a passphrase; set " + passphraseVariable)
	errWrongPassphrase = errors.New("does not open with " + passphraseVariable + "; correct the passphrase")
	errPublicKey       = errors.New("holds a public key; give the private one")
)

// Find takes the environment's key, else the SSH key of git's configuration, whose relative
// path starts at dir. A key that is named and cannot sign is an error.
func Find(getenv func(string) string, settings *config.Config, dir string) (Key, error) {
	content, passphrase := getenv(keyVariable), getenv(passphraseVariable)
	gitSigns := settings.IsTrue("commit", "", "gpgsign")
	configured := settings.Get("user", "", "signingkey")
	switch {
	case content != "":
		key, err := parse(content, passphrase)
		if err != nil {
			return Key{}, fault.Errorf(fault.Options, "%s %w", keyVariable, err)
		}
		return key, nil
	case gitSigns && settings.Get("gpg", "", "format") == "ssh" && configured != "":
		key, err := configuredSSH(settings.Expand(configured), dir, passphrase, getenv("SSH_AUTH_SOCK"))
		if err != nil {
			return Key{}, fault.Errorf(fault.Options, "commit.gpgsign is on, but git's user.signingkey %w. "+
				"You can also put a key in %s, or turn signing off with `git config commit.gpgsign false`", err, keyVariable)
		}
		return key, nil
	case passphrase != "":
		return Key{}, fault.Errorf(fault.Options, "%s is set and %s is empty; set the key too, or unset the passphrase", passphraseVariable, keyVariable)
	case gitSigns:
		return Key{Warning: "commit.gpgsign is on, but the commit is not signed, because rendergate runs no gpg; " +
			"put the private key in " + keyVariable + ", or use gpg.format=ssh with user.signingkey"}, nil
	}
	return Key{}, nil
}

func parse(content, passphrase string) (Key, error) {
	content = strings.TrimSpace(strings.ReplaceAll(content, "\r\n", "\n")) + "\n"
	if strings.Contains(content, "-----BEGIN PGP ") {
		return parseOpenPGP(content, passphrase)
	}
	return parseSSH([]byte(content), passphrase)
}
