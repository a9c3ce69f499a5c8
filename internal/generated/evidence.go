package generated

import (
	"slices"

	"github.com/rendergate/rendergate/internal/field"
	"github.com/rendergate/rendergate/internal/object"
)

// Evidence is one traced render and all that it must respect.
type Evidence struct {
	// Committed is in clear, as far as it can be opened.
	Committed, Fresh *field.Index
	// Unknown holds the fields that the commit fills through a SealedSecret, with a value that no lock shows.
	Unknown map[field.ID]bool
	// Live holds those of the fresh objects that were read from the cluster, under their fresh IDs.
	Live *field.Index
	// ReadsBack holds the fresh objects that a chart has found in the cluster.
	ReadsBack map[object.ID]bool

	// NewCluster is true if the commit was not made for this cluster.
	NewCluster bool
	// SecretFields are the committed fields that the lock has as secret.
	SecretFields []string

	// Locked are the lock's values, idle ones too.
	Locked []Value
	// Regenerate is --regenerate, and Regenerated are the locked values that it names.
	Regenerate  []string
	Regenerated []Value
	// Renewed are the locked values that OutdatedNames gave, and that were drawn anew.
	Renewed []Value

	// Values are those that the render could draw, in order of ID, and Uses say what became of each.
	Values   []Value
	Uses     map[ID]Use
	Landings []Landing

	Show ShowField
}

// Use is what a render did with one value.
type Use struct {
	State State
	// Matters is true if the output depends on the value in any way.
	Matters bool
	// Secret and SecretKey are as in Value.
	Secret, SecretKey bool
	// Hashed is true if a field shows a hash of the value, and not as a checksum.
	Hashed bool
	// Feeds are the certificates and hashes that have it among their arguments.
	Feeds []ID
}

// Landing is a word of the output that depends on generated values. A checksum is none.
type Landing struct {
	field.Slot
	From []Part
}

// Part is a value's text, or a certificate's private key.
type Part struct {
	ID
	PrivateKey bool
}

// ids lists the values that a landing depends on, each once.
func (l *Landing) ids() []ID {
	var ids []ID
	for _, part := range l.From {
		if !slices.Contains(ids, part.ID) {
			ids = append(ids, part.ID)
		}
	}
	return ids
}
