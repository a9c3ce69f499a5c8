package sops

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"time"
)

const (
	keySize     = 32
	nonceSize   = 32
	tagSize     = 16
	valuePrefix = "ENC[AES256_GCM,"
)

var (
	valueFormat = regexp.MustCompile(`^ENC\[AES256_GCM,data:([^,]+),iv:([^,]+),tag:([^,]+),type:([a-z]+)\]$`)

	errNotCiphertext = errors.New("is not in the ENC[...] form that the sops block asks for")
	errBadCiphertext = errors.New("does not decrypt")
)

// comment is a YAML comment in a list, which sops stores as an item.
type comment struct{}

// dataKey encrypts the values of one object. Each is bound to a context: its
// keys, or for the MAC its time.
type dataKey struct{ gcm cipher.AEAD }

func newDataKey(key []byte) (dataKey, error) {
	block, err := aes.NewCipher(key)
	if err != nil || len(key) != keySize {
		return dataKey{}, tampered("its data key has the wrong length")
	}
	gcm, err := cipher.NewGCMWithNonceSize(block, nonceSize)
	return dataKey{gcm}, err
}

func randomBytes(n int) []byte {
	b := make([]byte, n)
	_, _ = rand.Read(b) // documented never to fail
	return b
}

// spell gives a scalar's text and type as sops encrypts and hashes them.
func spell(value any) (text, kind string, ok bool) {
	switch value := value.(type) {
	case string:
		return value, "str", true
	case int, int64:
		return fmt.Sprint(value), "int", true
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64), "float", true
	case bool:
		if value {
			return "True", "bool", true
		}
		return "False", "bool", true
	case time.Time:
		return value.Format(time.RFC3339Nano), "time", true
	}
	return "", "", false
}

// encrypt leaves the empty string as it is: the format has no ciphertext for it.
func (k dataKey) encrypt(value any, context string) (string, error) {
	text, kind, ok := spell(value)
	if !ok {
		return "", fmt.Errorf("has the type %T, which SOPS cannot hold", value)
	}
	if text == "" {
		return "", nil
	}
	nonce := randomBytes(nonceSize)
	sealed := k.gcm.Seal(nil, nonce, []byte(text), []byte(context))
	encode := base64.StdEncoding.EncodeToString
	return fmt.Sprintf("%sdata:%s,iv:%s,tag:%s,type:%s]", valuePrefix,
		encode(sealed[:len(text)]), encode(nonce), encode(sealed[len(text):]), kind), nil
}

// decrypt gives errors that never quote the value.
func (k dataKey) decrypt(value any, context string) (any, error) {
	text, isText := value.(string)
	if isText && text == "" {
		return "", nil
	}
	plain, kind, err := k.open(text, context)
	if err != nil {
		return nil, err
	}
	if value, err = typed(plain, kind); err != nil {
		return nil, errBadCiphertext
	}
	return value, nil
}

func (k dataKey) open(text, context string) (plain, kind string, err error) {
	match := valueFormat.FindStringSubmatch(text)
	if match == nil {
		return "", "", errNotCiphertext
	}
	decode := base64.StdEncoding.Strict().DecodeString
	data, dataErr := decode(match[1])
	nonce, nonceErr := decode(match[2])
	tag, tagErr := decode(match[3])
	if errors.Join(dataErr, nonceErr, tagErr) != nil || len(nonce) != nonceSize || len(tag) != tagSize {
		return "", "", errBadCiphertext
	}
	opened, err := k.gcm.Open(nil, nonce, append(data, tag...), []byte(context))
	if err != nil {
		return "", "", errBadCiphertext
	}
	return string(opened), match[4], nil
}

func typed(text, kind string) (any, error) {
	switch kind {
	case "str", "bytes":
		return text, nil
	case "int":
		return strconv.ParseInt(text, 10, 64)
	case "float":
		return strconv.ParseFloat(text, 64)
	case "bool":
		return strconv.ParseBool(text)
	case "time":
		// Kubernetes has times only as strings.
		_, err := time.Parse(time.RFC3339Nano, text)
		return text, err
	case "comment":
		return comment{}, nil
	}
	return nil, errBadCiphertext
}
