package sops

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"filippo.io/age"
	"filippo.io/age/armor"
)

// Seal encrypts plain as an armored age file, which `age -d` reads. Each call
// gives new text, so keep the old text while plain and the recipients stay the same.
func Seal(plain []byte, to Recipients) (string, error) {
	if len(to) == 0 {
		return "", errNoRecipients
	}
	recipients := make([]age.Recipient, len(to))
	for i, one := range to {
		recipients[i] = one
	}
	var sealed strings.Builder
	armored := armor.NewWriter(&sealed)
	w, err := age.Encrypt(armored, recipients...)
	if err == nil {
		_, err = w.Write(plain)
		err = errors.Join(err, w.Close(), armored.Close())
	}
	if err != nil {
		return "", fmt.Errorf("encrypting with age: %w", err)
	}
	return sealed.String(), nil
}

// Open decrypts what Seal gave. An age file does not name its recipients, so
// damage to a recipient's stanza reads as ErrWrongIdentity.
func (k *Keyring) Open(sealed string) ([]byte, error) {
	ids := k.load()
	if len(ids.byRecipient) > 0 {
		plain, err := unseal(sealed, slices.Collect(maps.Values(ids.byRecipient))...)
		if err == nil {
			return plain, nil
		}
		if noMatch := new(age.NoIdentityMatchError); !errors.As(err, &noMatch) {
			return nil, tampered("the age text does not decrypt")
		}
	}
	return nil, ids.noneFits("a recipient that it was encrypted for")
}

func unseal(sealed string, ids ...age.Identity) ([]byte, error) {
	r, err := age.Decrypt(armor.NewReader(strings.NewReader(sealed)), ids...)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(r)
}

// isAgeFile is all that can be checked of a key wrapped for someone else.
func isAgeFile(sealed string) bool {
	r := armor.NewReader(strings.NewReader(sealed))
	if _, err := age.ExtractHeader(r); err != nil {
		return false
	}
	_, err := io.Copy(io.Discard, r)
	return err == nil
}
