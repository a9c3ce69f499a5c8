package sops

import (
	"crypto/sha256"
	"crypto/sha512"
	"fmt"
	"hash"
	"maps"
	"slices"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/source"
)

// document is what it takes to encrypt or decrypt one object's values.
type document struct {
	*metadata
	key       dataKey
	encrypted rule
}

// contextOf binds a value to its place. List indexes are no part of it.
func contextOf(keys []string) string { return strings.Join(keys, ":") + ":" }

// convert copies fields, without the sops block, and passes each value that the
// rule selects through change. Nulls stay as they are.
func (d *document) convert(fields map[string]any, change func(path diff.Path, context string, value any) (any, error)) (map[string]any, error) {
	var walk func(path diff.Path, keys []string, value any) (any, error)
	walk = func(path diff.Path, keys []string, value any) (any, error) {
		switch value := value.(type) {
		case map[string]any:
			copied := make(map[string]any, len(value))
			for _, key := range slices.Sorted(maps.Keys(value)) {
				child, err := walk(append(path, diff.Step{Key: key}), append(keys, key), value[key])
				if err != nil {
					return nil, err
				}
				copied[key] = child
			}
			return copied, nil
		case []any:
			copied := make([]any, 0, len(value))
			for i, item := range value {
				child, err := walk(append(path, diff.Step{IsItem: true, Index: i}), keys, item)
				if err != nil {
					return nil, err
				}
				if child != (comment{}) {
					copied = append(copied, child)
				}
			}
			return copied, nil
		}
		if value == nil || !d.encrypted(keys, value) {
			return value, nil
		}
		changed, err := change(path, contextOf(keys), value)
		if changed == (comment{}) && !path[len(path)-1].IsItem {
			err = errBadCiphertext
		}
		if err != nil {
			return nil, fmt.Errorf("%s %w", path, err)
		}
		return changed, nil
	}
	fields = maps.Clone(fields)
	delete(fields, blockKey)
	converted, err := walk(nil, nil, fields)
	copied, _ := converted.(map[string]any)
	return copied, err
}

// sum computes the MAC of an encrypted document: a hash of its plain values in
// the order of the text. It reads the text with the parser that sops uses, whose
// idea of a value's type is not always Kubernetes'.
func (d *document) sum(text []byte) (string, bool) {
	var root yaml.Node
	if yaml.Unmarshal(text, &root) != nil || source.CheckExpansion("", &root) != nil {
		return "", false
	}
	return d.sumOf([]*yaml.Node{&root})
}

// sumOf is false if a value does not decrypt.
func (d *document) sumOf(documents []*yaml.Node) (string, bool) {
	h := sha512.New()
	if d.MACOnlyEncrypted {
		// sops starts this sort of MAC differently, so that the setting is covered too.
		start := sha256.Sum256([]byte("sops"))
		h.Write(start[:])
	}
	ok := !slices.ContainsFunc(documents, func(root *yaml.Node) bool { return !d.hash(h, nil, root) })
	return fmt.Sprintf("%X", h.Sum(nil)), ok
}

func (d *document) hash(h hash.Hash, keys []string, node *yaml.Node) bool {
	switch node.Kind {
	case yaml.AliasNode:
		return d.hash(h, keys, node.Alias)
	case yaml.ScalarNode:
		return d.hashScalar(h, keys, node)
	case yaml.MappingNode:
		for pair := range slices.Chunk(node.Content, 2) {
			var key any
			err := pair[0].Decode(&key)
			name, isText := key.(string)
			if len(keys) == 0 && name == blockKey {
				continue
			}
			if err != nil || !isText || !d.hash(h, append(keys, name), pair[1]) {
				return false
			}
		}
		return true
	}
	return !slices.ContainsFunc(node.Content, func(item *yaml.Node) bool { return !d.hash(h, keys, item) })
}

func (d *document) hashScalar(h hash.Hash, keys []string, node *yaml.Node) bool {
	var value any
	err := node.Decode(&value)
	switch {
	case err != nil || value == nil:
		return err == nil
	case d.encrypted(keys, value):
		if value, err = d.key.decrypt(value, contextOf(keys)); err != nil || value == (comment{}) {
			return err == nil
		}
	case d.MACOnlyEncrypted:
		return true
	}
	text, _, ok := spell(value)
	h.Write([]byte(text))
	return ok
}

func (d *document) checkMAC(text []byte) error { return d.checkSum(d.sum(text)) }

func (d *document) checkSum(sum string, ok bool) error {
	modified, err := time.Parse(time.RFC3339, d.LastModified)
	if err != nil {
		return tampered("sops.lastmodified is not a time")
	}
	stored, err := d.key.decrypt(d.MAC, modified.Format(time.RFC3339))
	if err != nil {
		return tampered("sops.mac does not decrypt, so it or sops.lastmodified was changed")
	}
	if !ok || stored != sum {
		return fmt.Errorf("%w: %w, so a field was edited, added, removed or moved; %s", ErrTampered, ErrStaleMAC, restore)
	}
	return nil
}
