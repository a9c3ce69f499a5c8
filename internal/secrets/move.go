package secrets

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/rendering"
)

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
	// inSecret is true if a Secret's data moved, or would have if the cluster did not supply it.
	inSecret bool
	// fed are the generated values whose arguments changed, and relabeled those whose keys did.
	fed, relabeled []generated.ID
	// questions are the lookups that asked for another name.
	questions []cluster.Query
}

func anyInSecret(moves []Move) bool { return slices.ContainsFunc(moves, Move.InSecret) }

func compare(real, probe *rendering.Output) movement {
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
			namesakes := slices.DeleteFunc(slices.Clone(added), func(o *object.Object) bool {
				return o.Kind != change.ID.Kind || probe.Origins[o.ID].Template != real.Origins[change.ID].Template
			})
			if len(namesakes) == 0 {
				found.vanished = append(found.vanished, change.Old)
				continue
			}
			distance := func(o *object.Object) int { return len(diff.Fields(change.Old.Fields(), o.Fields())) }
			probed = slices.MinFunc(namesakes, func(a, b *object.Object) int { return distance(a) - distance(b) })
			added = slices.DeleteFunc(added, func(o *object.Object) bool { return o == probed })
		}
		for _, move := range movesBetween(Texts(change.Old), Texts(probed)) {
			move.Object = change.ID
			move.Checksum = !move.InSecret() && onlyChecksumsDiffer(move.Value, move.Probed, real.Checksums, probe.Checksums)
			found.moves = append(found.moves, move)
		}
	}
	slices.SortFunc(found.moves, func(a, b Move) int { return a.Compare(b.Field) })
	found.inSecret = anyInSecret(found.moves)
	return found
}

// movesBetween follows a key or an item that the probe renamed. A probe keeps the
// length of what it changes, which tells that from one key giving way to another.
func movesBetween(before, after map[string]string) []Move {
	var moves []Move
	gone, arrived := prefixesOnlyIn(before, after), prefixesOnlyIn(after, before)
	// probedAs maps each prefix that is gone to the probe's.
	probedAs := map[string]string{}
	for _, prefix := range gone {
		parent := parentOf(prefix)
		last, probedParent := prefix[len(parent):], parent
		if other, renamed := probedAs[parent]; renamed {
			probedParent = other
		}
		at := slices.Index(arrived, probedParent+last)
		if at < 0 {
			if at = slices.IndexFunc(arrived, func(other string) bool { return len(other) == len(prefix) && parentOf(other) == probedParent }); at < 0 {
				continue
			}
			moves = append(moves, Move{Field: Field{Path: prefix + itself}, Value: last, Probed: arrived[at][len(probedParent):]})
		}
		probedAs[prefix], arrived = arrived[at], slices.Delete(arrived, at, at+1)
	}
	for path, value := range before {
		now, present := after[path]
		if other, renamed := probedAs[path]; renamed {
			now, present = after[other]
		}
		if !present || now != value {
			moves = append(moves, Move{Field: Field{Path: path}, Value: value, Probed: now})
		}
	}
	return moves
}

func parentOf(path string) string {
	all := append([]string{""}, prefixes(path)...)
	return all[max(0, len(all)-2)]
}

// prefixesOnlyIn is sorted, so a parent comes before its children.
func prefixesOnlyIn(one, other map[string]string) []string {
	only := map[string]bool{}
	for path := range one {
		if _, shared := other[path]; !shared {
			for _, prefix := range prefixes(path) {
				only[prefix] = true
			}
		}
	}
	if len(only) > 0 {
		for path := range other {
			for _, prefix := range prefixes(path) {
				delete(only, prefix)
			}
		}
	}
	return slices.Sorted(maps.Keys(only))
}

// onlyChecksumsDiffer holds each difference to be a piece of a hash that the
// chart computed, or the hash that Kustomize puts in a name.
func onlyChecksumsDiffer(value, probed string, hashes, probedHashes []string) bool {
	if object.WithoutHash(value) != value && object.WithoutHash(value) == object.WithoutHash(probed) {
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
