package lock

import (
	"fmt"
	"strings"

	"github.com/rendergate/rendergate/internal/cluster"
)

// Lookup is a question and a fingerprint of its answer. The stage's own objects
// are kept apart from the rest, because their arrival is no change.
type Lookup struct {
	APIVersion string `yaml:"apiVersion"`
	Kind       string `yaml:"kind"`
	Namespace  string `yaml:"namespace,omitempty"`
	Name       string `yaml:"name,omitempty"`
	Hashed     bool   `yaml:"hashed,omitempty"`
	Release    string `yaml:"release,omitempty"`
	Template   string `yaml:"template"`

	Answer   Fingerprint `yaml:"answer,omitempty"`
	Own      Fingerprint `yaml:"own,omitempty"`
	OwnFiles []string    `yaml:"ownFiles,omitempty"`
	// Expected is a digest of the own objects as the render expected them after the apply.
	Expected string `yaml:"foreseen,omitempty"`
	// NoSuchKind tells a list of a kind that is not served from an empty one.
	// OwnKind is then true if the stage's own CRDs add that kind.
	NoSuchKind bool `yaml:"noSuchKind,omitempty"`
	OwnKind    bool `yaml:"ownKind,omitempty"`
}

// Query gives the question.
func (l Lookup) Query() cluster.Query {
	return cluster.Query{APIVersion: l.APIVersion, Kind: l.Kind, Namespace: l.Namespace, Name: l.Name}
}

// Compare orders lookups by question, then by who asked.
func (l Lookup) Compare(other Lookup) int {
	key := func(l Lookup) string {
		return strings.Join([]string{l.Kind, l.Namespace, l.Name, l.APIVersion, l.Release, l.Template, fmt.Sprint(l.Hashed)}, "\x00")
	}
	return strings.Compare(key(l), key(other))
}

// Fingerprint is zero where nothing was found. It never depends on a Secret's
// data, which could be guessed from a digest.
type Fingerprint struct {
	Digest          string `yaml:"digest,omitempty"`
	UID             string `yaml:"uid,omitempty"`
	ResourceVersion string `yaml:"resourceVersion,omitempty"`
	// Whole stands in for ResourceVersion in a snapshot, where that need not move
	// when something changes that Digest leaves out.
	Whole string `yaml:"whole,omitempty"`
	// Opaque marks Secrets in a snapshot, whose data can change while all else stays.
	Opaque bool `yaml:"opaque,omitempty"`
}

// SameContent ignores a write that changed nothing that the digest covers.
func (f Fingerprint) SameContent(other Fingerprint) bool {
	if f.Digest != "" && other.Digest != "" {
		return f.Digest == other.Digest
	}
	return f == other
}
