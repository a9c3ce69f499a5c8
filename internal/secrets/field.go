// Package secrets finds the secret material in a render, and keeps it out of
// commits and messages.
//
// Searching the output for a secret's text misses every transformed copy. So the
// stage is rendered again with the secret changed, and the fields that move hold it.
package secrets

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/rendergate/rendergate/internal/build"
	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/object"
)

// Field is one value in a manifest.
type Field struct {
	Object object.ID
	// Path is as diff spells it, except that a Secret's stringData counts as data.
	Path string
}

func (f Field) String() string { return f.Object.String() + " " + f.Path }

// InSecret reports whether the field is a Secret's data, which sops can encrypt.
func (f Field) InSecret() bool {
	return f.Object.IsSecret() && (strings.HasPrefix(f.Path, "data.") || strings.HasPrefix(f.Path, "data["))
}

// Compare orders fields by object and path.
func (f Field) Compare(other Field) int {
	if order := f.Object.Compare(other.Object); order != 0 {
		return order
	}
	return strings.Compare(f.Path, other.Path)
}

// Texts gives each scalar of an object by its Field.Path, with a Secret's data decoded.
func Texts(o *object.Object) map[string]string {
	texts := map[string]string{}
	if o == nil {
		return texts
	}
	diff.Leaves(o.Fields(), func(path diff.Path, value any) {
		if !o.IsSecret() || (!path.HasPrefix("data") && !path.HasPrefix("stringData")) {
			texts[path.String()] = fmt.Sprint(value)
		}
	})
	if o.IsSecret() {
		for key, value := range object.SecretData(o.Fields()) {
			texts[diff.Keys("data", key).String()] = value
		}
	}
	return texts
}

// Move is a field that a probe changed.
type Move struct {
	Field
	// Value is the real one. Probed is the probe's, or empty if the field went away.
	Value, Probed string
	// Checksum is true if only a hash in it changed.
	Checksum bool
}

// movement is all that a probe changed.
type movement struct {
	moves []Move
	// vanished holds the objects that the probe does not have at all.
	vanished []*object.Object
	any      bool
}

func compare(real, probe *build.Output) movement {
	var found movement
	var added []*object.Object
	changes := diff.Objects(real.Objects, probe.Objects)
	for _, change := range changes {
		found.any = true
		if change.Kind == diff.Added {
			added = append(added, change.New)
		}
	}
	for _, change := range changes {
		probed := change.New
		if change.Kind == diff.Removed {
			// The secret may be in the object's name.
			at := slices.IndexFunc(added, func(o *object.Object) bool {
				return o.Kind == change.ID.Kind && probe.Origins[o.ID].Template == real.Origins[change.ID].Template
			})
			if at < 0 {
				found.vanished = append(found.vanished, change.Old)
				continue
			}
			probed, added = added[at], slices.Delete(added, at, at+1)
		}
		after := Texts(probed)
		for path, value := range Texts(change.Old) {
			if now, present := after[path]; !present || now != value {
				field := Field{Object: change.ID, Path: path}
				found.moves = append(found.moves, Move{
					Field: field, Value: value, Probed: now,
					Checksum: !field.InSecret() && onlyChecksumsDiffer(value, now, real.Checksums, probe.Checksums),
				})
			}
		}
	}
	slices.SortFunc(found.moves, func(a, b Move) int { return a.Compare(b.Field) })
	return found
}

// onlyChecksumsDiffer holds each difference to be a piece of a hash that the
// chart computed, or the hash that Kustomize puts in a name.
func onlyChecksumsDiffer(value, probed string, hashes, probedHashes []string) bool {
	if build.WithoutHash(value) != value && build.WithoutHash(value) == build.WithoutHash(probed) {
		return true
	}
	apart := func(character rune) bool { return !unicode.IsLetter(character) && !unicode.IsDigit(character) }
	words, probedWords := strings.FieldsFunc(value, apart), strings.FieldsFunc(probed, apart)
	if len(words) != len(probedWords) || slices.Equal(words, probedWords) {
		return false
	}
	const shortestPiece = 4
	within := func(piece string, all []string) bool {
		return len(piece) >= shortestPiece && slices.ContainsFunc(all, func(hash string) bool { return strings.Contains(hash, piece) })
	}
	for i, word := range words {
		other := probedWords[i]
		if word == other || (within(word, hashes) && within(other, probedHashes)) {
			continue
		}
		if word, other = differingParts(word, other); !within(word, hashes) || !within(other, probedHashes) {
			return false
		}
	}
	return true
}

func differingParts(one, other string) (string, string) {
	for one != "" && other != "" && one[0] == other[0] {
		one, other = one[1:], other[1:]
	}
	for one != "" && other != "" && one[len(one)-1] == other[len(other)-1] {
		one, other = one[:len(one)-1], other[:len(other)-1]
	}
	return one, other
}
