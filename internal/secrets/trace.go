package secrets

import (
	"slices"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/field"
	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/inputs"
)

// Traces say where each input of one render ends up. Package pipeline finds that out.
type Traces struct {
	// Fresh is the render.
	Fresh *field.Index
	// Checksums are the results of its charts' hash functions, and WordHashes those whose input was one word.
	Checksums, WordHashes []string

	Generated []ValueTrace
	Sets      []SetTrace
	Data      []DataTrace
	Warnings  []string
}

// Trace is all that changes in a render when one input does.
type Trace struct {
	Words []Word
	// Matters is true if anything changes at all.
	Matters bool
	// InSecret is true if a Secret's data does, or would if the cluster did not supply it.
	InSecret bool
	// Feeds are the generated values whose arguments change, and Relabels those whose keys do.
	Feeds, Relabels []generated.ID
	// Questions are the lookups that ask for another name.
	Questions []cluster.Query
}

// Word is one word of the output that an input moves.
type Word struct {
	Field field.ID
	// Index is its place among the field's words, or WholeField.
	Index int
	Text  string
	// Varying is the part of it that moves.
	Varying string
	// Checksum is true if only a hash in it does.
	Checksum bool
}

// WholeField stands for a field whose words could not be told apart, and for a key.
const WholeField = -1

// ValueTrace is the trace of a generated value, and of its private key if it is a certificate.
type ValueTrace struct {
	Value     generated.Value
	Text, Key Trace
}

// SetTrace is the trace of a --set or --set-string.
type SetTrace struct {
	Set inputs.Set
	// WasSecret is true if the lock has this very value as secret, or has its key as secret while it sets nothing.
	WasSecret bool
	Trace     Trace
}

// DataTrace is the trace of some data of a cluster Secret, of a git-ignored file or of an encrypted one.
type DataTrace struct {
	// What names it for a message.
	What string
	// File is the git-ignored file, if it is from one.
	File string
	// OfSecret is true if it is a Secret's data before the render, whatever becomes of it.
	OfSecret bool
	// Decrypted is true if the source holds it encrypted.
	Decrypted bool
	// Sought are texts of it that a probe could not vary, and that must be searched for.
	Sought []string
	Trace  Trace
}

// Shown gives the words that are no checksum.
func (t Trace) Shown() []Word {
	return slices.DeleteFunc(slices.Clone(t.Words), func(word Word) bool { return word.Checksum })
}

// With joins two traces of one input.
func (t Trace) With(other Trace) Trace {
	return Trace{
		Words: slices.Concat(t.Words, other.Words), Matters: t.Matters || other.Matters, InSecret: t.InSecret || other.InSecret,
		Feeds: slices.Concat(t.Feeds, other.Feeds), Relabels: slices.Concat(t.Relabels, other.Relabels), Questions: slices.Concat(t.Questions, other.Questions),
	}
}
