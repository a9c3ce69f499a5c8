// Package sops writes and reads Kubernetes objects in the SOPS format, and reads whole
// files, with age keys.
//
// No error that it gives holds a value or an identity.
package sops

import (
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/object"
)

// Errors from decrypting wrap one of these, and name the way out.
var (
	ErrNoIdentity    = fault.Errorf(fault.Options, "no age identity was found")
	ErrWrongIdentity = fault.Errorf(fault.Options, "wrong age identity")
	ErrTampered      = fault.Errorf(fault.Source, "the encrypted data is damaged or was tampered with")
	// ErrStaleMAC comes beside ErrTampered when all ciphertext is intact but the
	// MAC is not that of the text, as after editing a label or reordering keys.
	// Flux still applies such a file; `sops -d` refuses it.
	ErrStaleMAC = errors.New("the MAC does not match")
)

// LacksKey reports whether an error says that no identity fits, and nothing against the data.
func LacksKey(err error) bool {
	return errors.Is(err, ErrNoIdentity) || errors.Is(err, ErrWrongIdentity)
}

const (
	secretFields = "^(data|stringData)$"
	// formatVersion is the sops release whose format Encrypt writes.
	formatVersion = "3.9.0"
	restore       = "restore the file from git history"
)

func tampered(what string) error { return fmt.Errorf("%w: %s; %s", ErrTampered, what, restore) }

// Encrypt encrypts a Secret's data and stringData under a new data key, as
// `sops -e --encrypted-regex '^(data|stringData)$'` does.
func Encrypt(secret *object.Object, to Recipients) (*object.Object, error) {
	if len(to) == 0 {
		return nil, errNoRecipients
	}
	key := randomBytes(keySize)
	var wrapped []any
	for _, one := range to {
		sealed, err := Seal(key, Recipients{one})
		if err != nil {
			return nil, err
		}
		wrapped = append(wrapped, map[string]any{"recipient": one.String(), "enc": sealed})
	}
	d := &document{metadata: &metadata{EncryptedRegex: secretFields}}
	var err error
	if d.encrypted, err = d.rule(); err != nil {
		return nil, err
	}
	if d.key, err = newDataKey(key); err != nil {
		return nil, err
	}
	return d.write(secret, wrapped, nil)
}

// Update is Encrypt for a Secret that was committed before, and changes as little
// as it can. It gives previous itself if that decrypts, MAC included, to the same
// fields for the same recipients. For the same recipients it keeps the data key
// and each unchanged value's ciphertext, which takes their identity. If previous
// is nil, in clear or for other recipients, it is Encrypt.
func (k *Keyring) Update(previous, secret *object.Object, to Recipients) (*object.Object, error) {
	if previous == nil || !IsEncryptedFor(previous, to) {
		return Encrypt(secret, to)
	}
	known := map[placedValue]any{}
	d, fields, err := k.read(previous, known)
	if err == nil {
		err = d.checkMAC(previous.YAML)
	}
	if err != nil && !errors.Is(err, ErrStaleMAC) {
		return nil, decryptError(previous, err)
	}
	if err == nil && diff.Equal(fields, secret.Fields()) {
		return previous, nil
	}
	return d.write(secret, object.List(previous.Fields(), blockKey, "age"), known)
}

// Decrypt gives the object in clear, without its sops block. It refuses what
// `sops -d` would refuse of a file that holds this object alone. See ErrStaleMAC.
func (k *Keyring) Decrypt(o *object.Object) (*object.Object, error) {
	d, fields, err := k.read(o, nil)
	if err == nil {
		err = d.checkMAC(o.YAML)
	}
	return plainObject(o, fields, err)
}

// DecryptValues is Decrypt without the MAC check, as Flux decrypts. It suits an
// object that was relabelled or reordered, or taken from a file of several. Each
// value is still checked, and a clear one where ciphertext belongs is ErrTampered.
func (k *Keyring) DecryptValues(o *object.Object) (*object.Object, error) {
	_, fields, err := k.read(o, nil)
	return plainObject(o, fields, err)
}

func plainObject(o *object.Object, fields map[string]any, err error) (*object.Object, error) {
	if err != nil {
		return nil, decryptError(o, err)
	}
	plain, err := object.FromFields(fields)
	if err != nil {
		// The cause could quote a value.
		return nil, decryptError(o, errors.New("it holds a value that a manifest cannot, such as NaN or a control character; put that in data, as base64"))
	}
	return plain, nil
}

func decryptError(o *object.Object, err error) error {
	return fmt.Errorf("cannot decrypt %s: %w", o.ID, err)
}

// placedValue is a plain scalar at its path.
type placedValue struct {
	path  string
	value any
}

func (k *Keyring) unlock(m *metadata) (*document, error) {
	d := &document{metadata: m}
	var err error
	if d.encrypted, err = m.rule(); err != nil {
		return nil, err
	}
	d.key, err = m.dataKey(k.load())
	return d, err
}

// read decrypts o's fields, and notes each value's ciphertext in known unless that is nil.
func (k *Keyring) read(o *object.Object, known map[placedValue]any) (*document, map[string]any, error) {
	m, err := metadataOf(o)
	if err != nil {
		return nil, nil, err
	}
	d, err := k.unlock(m)
	if err != nil {
		return nil, nil, err
	}
	fields, err := d.convert(o.Fields(), func(path diff.Path, context string, value any) (any, error) {
		plain, err := d.key.decrypt(value, context)
		if known != nil {
			known[placedValue{path.String(), plain}] = value
		}
		return plain, err
	})
	if err != nil {
		return nil, nil, tampered(err.Error())
	}
	return d, fields, nil
}

// write encrypts secret, using the known ciphertext where there is one.
func (d *document) write(secret *object.Object, wrappedKeys []any, known map[placedValue]any) (*object.Object, error) {
	if _, has := secret.Fields()[blockKey]; has {
		return nil, fmt.Errorf("cannot encrypt %s: it already has a sops field; remove that field", secret.ID)
	}
	if !secret.IsSecret() {
		return nil, fmt.Errorf("cannot encrypt %s: only a Secret can be encrypted", secret.ID)
	}
	fields, err := d.convert(secret.Fields(), func(path diff.Path, context string, value any) (any, error) {
		if _, _, isScalar := spell(value); isScalar {
			if ciphertext, ok := known[placedValue{path.String(), value}]; ok {
				return ciphertext, nil
			}
		}
		return d.key.encrypt(value, context)
	})
	if err != nil {
		return nil, fmt.Errorf("cannot encrypt %s: %w", secret.ID, err)
	}
	// The MAC follows the order of the text, so the text comes first.
	unsigned, err := object.FromFields(fields)
	if err != nil {
		return nil, err
	}
	sum, ok := d.sum(unsigned.YAML)
	if !ok {
		return nil, fmt.Errorf("cannot encrypt %s: sops could not read it back; look for a map key such as << or a number past 64 bits", secret.ID)
	}
	now := time.Now().UTC().Format(time.RFC3339)
	mac, err := d.key.encrypt(sum, now)
	if err != nil {
		return nil, err
	}
	signed := maps.Clone(fields)
	signed[blockKey] = map[string]any{
		"age": wrappedKeys, "encrypted_regex": secretFields, "lastmodified": now, "mac": mac, "version": formatVersion,
	}
	return object.FromFields(signed)
}
