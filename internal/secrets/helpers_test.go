package secrets

import (
	"strings"
	"testing"

	"github.com/rendergate/rendergate/internal/field"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/test/check"
)

const (
	password = "Xk3v9QmZ7rTw"
	other    = "Lp8d2NcY5hGs"

	privateKeyPEM  = "-----BEGIN PRIVATE KEY-----\nc2FtZSBzdGFydA==\nc2VjcmV0IG1pZGRsZQ==\nbW9yZSBzZWNyZXQ=\ncHVibGljIGVuZA==\n-----END PRIVATE KEY-----\n"
	certificatePEM = "-----BEGIN CERTIFICATE-----\nYSBjZXJ0aWZpY2F0ZQ==\n-----END CERTIFICATE-----\n"

	inSecret    = "Secret db data.password"
	inConfigMap = "ConfigMap app data.url"
)

// manifest gives an object of a kind and a name, as in "Secret db", with more fields in flow YAML.
func manifest(t *testing.T, id, fields string) *object.Object {
	t.Helper()
	kind, name, _ := strings.Cut(id, " ")
	text := "{apiVersion: v1, kind: " + kind + ", metadata: {name: " + name + "}, " + fields + "}"
	return check.Value(object.Parse("test.yaml", []byte(text)))(t)[0]
}

func indexOf(objects ...*object.Object) *field.Index { return field.NewIndex(objects) }

// moves is the trace of an input that moves one word in each of these fields.
func moves(word string, fields ...string) Trace {
	var trace Trace
	for _, text := range fields {
		id := field.Parse(text)
		trace = trace.With(Trace{Words: []Word{{Field: id, Text: word, Varying: word}}, Matters: true, InSecret: id.InSecret()})
	}
	return trace
}

// movesChecksum is moves for a word that is a hash.
func movesChecksum(hash, where string) Trace {
	trace := moves(hash, where)
	trace.Words[0].Checksum = true
	return trace
}
