package field

import (
	"testing"

	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/test/check"
)

// The passwords of these tests. Each is one word.
const (
	pwA = "Aaaa1111aaaa"
	pwB = "Bbbb2222bbbb"
	pwC = "Cccc3333cccc"
	pwZ = "Zzzz9999zzzz"
)

var passwords = map[string]bool{pwA: true, pwB: true, pwC: true, pwZ: true}

const pemText = "-----BEGIN PRIVATE KEY-----\nAAAA/BBBB\nCCCC==\n-----END PRIVATE KEY-----"

// config is the field that holding fills.
var config = ID{Object: object.ID{Kind: "Secret", Namespace: "shop", Name: "app"}, Path: "data.config"}

func holding(t testing.TB, text string) *Index {
	t.Helper()
	secret := check.Value(object.FromFields(map[string]any{
		"apiVersion": "v1", "kind": "Secret", "metadata": map[string]any{"name": "app", "namespace": "shop"},
		"stringData": map[string]any{"config": text},
	}))(t)
	return NewIndex([]*object.Object{secret})
}

func indexOf(t *testing.T, manifests string) *Index {
	t.Helper()
	return NewIndex(check.Value(object.Parse("test.yaml", []byte(manifests)))(t))
}

func slotOf(t *testing.T, index *Index, id ID, word string) Slot {
	t.Helper()
	slot, found := index.Find(id, word)
	if !found {
		t.Fatalf("%s does not hold %q", id, word)
	}
	return slot
}
