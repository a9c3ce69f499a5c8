package signing

import (
	"bytes"
	"errors"
	"strings"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
)

func parseOpenPGP(content, passphrase string) (Key, error) {
	entities, err := openpgp.ReadArmoredKeyRing(strings.NewReader(content))
	switch {
	case err != nil || len(entities) == 0:
		return Key{}, errors.New("is not a whole OpenPGP key; export it again with `gpg --export-secret-keys --armor ID`")
	case len(entities) > 1:
		return Key{}, errors.New("holds several OpenPGP keys; export only one, with `gpg --export-secret-keys --armor ID`")
	}
	owner := entities[0]
	chosen, usable := owner.SigningKey(time.Now())
	switch {
	case !usable:
		return Key{}, errors.New("has expired, is revoked, or may not sign; renew it, or use another key")
	case chosen.PrivateKey == nil || chosen.PrivateKey.Dummy():
		return Key{}, errPublicKey
	case chosen.PrivateKey.Encrypted && passphrase == "":
		return Key{}, errNeedsPassphrase
	case chosen.PrivateKey.Decrypt([]byte(passphrase)) != nil:
		return Key{}, errWrongPassphrase
	}
	key := Key{Sign: func(text []byte) (string, error) {
		var signature strings.Builder
		err := openpgp.ArmoredDetachSign(&signature, owner, bytes.NewReader(text), nil)
		return signature.String(), err
	}}
	if identity := owner.PrimaryIdentity(); identity != nil {
		key.Name, key.Email = identity.UserId.Name, identity.UserId.Email
	}
	return key, nil
}
