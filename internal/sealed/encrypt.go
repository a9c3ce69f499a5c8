package sealed

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"fmt"
)

const sessionKeySize = 32

// encrypt writes the controller's format: the length of an RSA-OAEP block, that block with
// an AES key in it, and the value under that key. How the key is derived is part of the lock's format.
func (p Proof) encrypt(certificate *Certificate, key string, plain []byte) (string, error) {
	label := p.Namespace + "/" + p.Secret.Name
	// The format's nonce is zero, so the AES key must differ for each value that it could encrypt.
	purpose := fmt.Sprintf("rendergate sealed 1 %q %q %x %x", label, key, sha256.Sum256(certificate.parsed.Raw), sha256.Sum256(plain))
	random, err := hkdf.Key(sha256.New, p.Seed, nil, purpose, sessionKeySize+sha256.Size)
	if err != nil {
		return "", err
	}
	sessionKey, padding := random[:sessionKeySize], random[sessionKeySize:]
	wrapped, err := rsa.EncryptOAEP(sha256.New(), bytes.NewReader(padding), certificate.key, sessionKey, []byte(label))
	if err != nil {
		return "", err
	}
	block, err := aes.NewCipher(sessionKey)
	if err != nil {
		return "", err
	}
	gcm, err := cipher.NewGCM(block)
	if err != nil {
		return "", err
	}
	text := binary.BigEndian.AppendUint16(nil, uint16(len(wrapped))) //nolint:gosec // It is as long as the RSA key.
	text = gcm.Seal(append(text, wrapped...), make([]byte, gcm.NonceSize()), plain, nil)
	return base64.StdEncoding.EncodeToString(text), nil
}
