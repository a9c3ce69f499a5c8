package pipeline

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/field"
	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/rendering"
	"github.com/rendergate/rendergate/internal/secrets"
)

// baseline is a render that probes are compared with.
type baseline struct {
	render *Render
	fields *field.Index
}

func newBaseline(render *Render) *baseline {
	return &baseline{render: render, fields: field.NewIndex(render.Objects)}
}

// effect is one thing that a probe can change. Its kind says which other fields are set.
type effect struct {
	kind effectKind
	// word is an index among the field's words, or secrets.WholeField.
	field field.ID
	word  int
	value generated.ID
	query cluster.Query
}

type effectKind int

const (
	movesWord effectKind = iota
	// feedsValue changes a generated value's arguments, and relabelsValue its key.
	feedsValue
	relabelsValue
	// changesQuestion has a lookup ask for another name.
	changesQuestion
	// addsSomething changes the output in a way that no word of the baseline shows.
	addsSomething
)

// sighting is an effect as one probe had it.
type sighting struct {
	// text is the baseline's word. probed is what it became, or empty if that cannot be told.
	text, probed string
	checksum     bool
}

// observation is all that one probe changed.
type observation struct {
	effects map[effect]sighting
	// vanished holds the objects that the probe does not have at all.
	vanished []*object.Object
	failed   bool
}

// isDisrupted reports whether the probe could be hiding some effects behind others.
func (o observation) isDisrupted() bool { return o.failed || len(o.vanished) > 0 }

// observe renders with some variations, and compares.
func (b *baseline) observe(ctx context.Context, variations []variation) observation {
	probe, err := renderVaried(ctx, b.render.in, variations)
	seen := observation{effects: map[effect]sighting{}, failed: err != nil}
	for id, digest := range probe.in.Replay.Fed() {
		seen.effects[effect{kind: feedsValue, value: id}] = sighting{probed: digest}
	}
	for _, id := range probe.in.Replay.Relabelled() {
		seen.effects[effect{kind: relabelsValue, value: id}] = sighting{}
	}
	if seen.failed {
		return seen
	}
	for _, query := range askedOtherwise(b.render.Asked, probe.Asked) {
		seen.effects[effect{kind: changesQuestion, query: query}] = sighting{}
	}
	pairs, vanished, added := pairObjects(b.render.Output, probe.Output)
	seen.vanished = vanished
	if added {
		seen.effects[effect{kind: addsSomething}] = sighting{}
	}
	hashes := hashPair{real: b.render.Checksums, probed: probe.Checksums}
	for _, pair := range pairs {
		b.compareObject(pair, hashes, seen.effects)
	}
	return seen
}

// askedOtherwise gives the questions that a probe asked of another name instead.
func askedOtherwise(real, probed []cluster.Asked) []cluster.Query {
	askedBefore, askedNow := map[cluster.Query]bool{}, map[cluster.Query]bool{}
	for _, asked := range real {
		askedBefore[asked.Query] = true
	}
	asksAnew := map[[2]string]bool{}
	for _, asked := range probed {
		askedNow[asked.Query] = true
		if !askedBefore[asked.Query] {
			asksAnew[[2]string{asked.Template, asked.Kind}] = true
		}
	}
	var questions []cluster.Query
	for _, asked := range real {
		if !askedNow[asked.Query] && asksAnew[[2]string{asked.Template, asked.Kind}] {
			questions = append(questions, asked.Query)
		}
	}
	return questions
}

// objectPair is an object of the baseline, and the probe's version where that differs.
type objectPair struct{ real, probed *object.Object }

// pairObjects follows an object whose name the probe changed.
func pairObjects(real, probe *rendering.Output) (pairs []objectPair, vanished []*object.Object, added bool) {
	before, after := object.ByID(real.Objects), object.ByID(probe.Objects)
	unpaired := slices.DeleteFunc(slices.Clone(probe.Objects), func(o *object.Object) bool { return before[o.ID] != nil })
	for _, o := range real.Objects {
		if same := after[o.ID]; same != nil {
			if !bytes.Equal(o.YAML, same.YAML) {
				pairs = append(pairs, objectPair{real: o, probed: same})
			}
			continue
		}
		renamed := slices.DeleteFunc(slices.Clone(unpaired), func(other *object.Object) bool {
			return other.Kind != o.Kind || probe.Origins[other.ID].Template != real.Origins[o.ID].Template
		})
		if len(renamed) == 0 {
			vanished = append(vanished, o)
			continue
		}
		closest := closestTo(o, renamed)
		pairs = append(pairs, objectPair{real: o, probed: closest})
		unpaired = slices.DeleteFunc(unpaired, func(other *object.Object) bool { return other == closest })
	}
	return pairs, vanished, len(unpaired) > 0
}

func closestTo(o *object.Object, candidates []*object.Object) *object.Object {
	closest, fewest := candidates[0], math.MaxInt
	for _, candidate := range candidates {
		if object.WithoutHash(candidate.Name) == object.WithoutHash(o.Name) {
			return candidate
		}
		if count := len(diff.Fields(o.Fields(), candidate.Fields())); count < fewest {
			closest, fewest = candidate, count
		}
	}
	return closest
}

func (b *baseline) compareObject(pair objectPair, hashes hashPair, effects map[effect]sighting) {
	before, after := b.fields.Texts(pair.real.ID), field.Texts(pair.probed)
	renamed, keys := renamedPaths(before, after)
	for path, key := range keys {
		key.checksum = hashes.explain(key.text, key.probed)
		effects[effect{field: field.ID{Object: pair.real.ID, Path: path + field.Itself}, word: secrets.WholeField}] = key
	}
	for path, text := range before {
		probed, present := after[cmp.Or(renamed[path], path)]
		if present && probed == text {
			continue
		}
		id := field.ID{Object: pair.real.ID, Path: path}
		for index, moved := range movedWords(b.fields.Words(id).Words(), text, probed) {
			moved.checksum = !id.InSecret() && hashes.explain(moved.text, moved.probed)
			effects[effect{field: id, word: index}] = moved
		}
	}
	if len(after) > len(before) {
		effects[effect{kind: addsSomething}] = sighting{}
	}
}

// movedWords compares two texts that differ, the first of which has these words.
func movedWords(words []string, text, probed string) map[int]sighting {
	moved, probedWords := map[int]sighting{}, field.Split(probed).Words()
	if len(words) == len(probedWords) {
		for i, word := range words {
			if word != probedWords[i] {
				moved[i] = sighting{text: word, probed: probedWords[i]}
			}
		}
	} else {
		kept := map[string]bool{}
		for _, word := range probedWords {
			kept[word] = true
		}
		for i, word := range words {
			if !kept[word] {
				moved[i] = sighting{text: word}
			}
		}
	}
	if len(moved) == 0 {
		moved[secrets.WholeField] = sighting{text: text}
	}
	return moved
}

// renamedPaths follows the keys and items that a probe renamed. A probe keeps the length of
// what it changes, which tells that from one key giving way to another. It gives the probe's
// spelling of each such path, and the steps that are themselves renamed.
func renamedPaths(before, after map[string]string) (renamed map[string]string, steps map[string]sighting) {
	renamed, steps = map[string]string{}, map[string]sighting{}
	arrived := prefixesOnlyIn(after, before)
	for _, prefix := range prefixesOnlyIn(before, after) {
		parent := parentOf(prefix)
		step, probedParent := prefix[len(parent):], cmp.Or(renamed[parent], parent)
		at := slices.Index(arrived, probedParent+step)
		if at < 0 {
			at = slices.IndexFunc(arrived, func(other string) bool { return len(other) == len(prefix) && parentOf(other) == probedParent })
			if at < 0 {
				continue
			}
			steps[prefix] = sighting{text: step, probed: arrived[at][len(probedParent):]}
		}
		renamed[prefix] = arrived[at]
		arrived = slices.Delete(arrived, at, at+1)
	}
	return renamed, steps
}

func parentOf(path string) string {
	all := append([]string{""}, field.Prefixes(path)...)
	return all[max(0, len(all)-2)]
}

// prefixesOnlyIn is sorted, so a parent comes before its children.
func prefixesOnlyIn(one, other map[string]string) []string {
	only := map[string]bool{}
	for path := range one {
		if _, shared := other[path]; !shared {
			for _, prefix := range field.Prefixes(path) {
				only[prefix] = true
			}
		}
	}
	if len(only) == 0 {
		return nil
	}
	for path := range other {
		for _, prefix := range field.Prefixes(path) {
			delete(only, prefix)
		}
	}
	return slices.Sorted(maps.Keys(only))
}

// hashPair holds the results of the charts' hash functions in two renders.
type hashPair struct{ real, probed []string }

// explain reports whether two words differ only in pieces of those hashes, or in the hash that Kustomize puts in a name.
func (h hashPair) explain(word, probed string) bool {
	if object.WithoutHash(word) != word && object.WithoutHash(word) == object.WithoutHash(probed) {
		return true
	}
	apart := func(character rune) bool { return !unicode.IsLetter(character) && !unicode.IsDigit(character) }
	pieces, probedPieces := strings.FieldsFunc(word, apart), strings.FieldsFunc(probed, apart)
	if len(pieces) != len(probedPieces) || slices.Equal(pieces, probedPieces) {
		return false
	}
	for i, piece := range pieces {
		if other := probedPieces[i]; piece != other && !h.have(piece, other) && !h.have(differingParts(piece, other)) {
			return false
		}
	}
	return true
}

func (h hashPair) have(piece, probed string) bool {
	const shortestPiece = 4
	within := func(piece string, hashes []string) bool {
		return len(piece) >= shortestPiece && slices.ContainsFunc(hashes, func(hash string) bool { return strings.Contains(hash, piece) })
	}
	return within(piece, h.real) && within(probed, h.probed)
}

// differingParts takes off what two texts begin and end with alike.
func differingParts(one, other string) (string, string) {
	for one != "" && other != "" && one[0] == other[0] {
		one, other = one[1:], other[1:]
	}
	for one != "" && other != "" && one[len(one)-1] == other[len(other)-1] {
		one, other = one[:len(one)-1], other[:len(other)-1]
	}
	return one, other
}
