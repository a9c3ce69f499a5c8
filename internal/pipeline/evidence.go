package pipeline

import (
	"maps"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/field"
	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/secrets"
)

// This file turns traces into what the rule on passwords takes.

func usesOf(replay *generated.Replay, traces secrets.Traces, findings secrets.Findings) map[generated.ID]generated.Use {
	uses := map[generated.ID]generated.Use{}
	for _, value := range replay.All() {
		uses[value.ID] = generated.Use{State: replay.State(value.ID)}
	}
	for _, traced := range traces.Generated {
		id, both := traced.Value.ID, traced.Text.With(traced.Key)
		finding := findings.Values[id]
		uses[id] = generated.Use{
			State: replay.State(id), Matters: both.Matters, Feeds: both.Feeds,
			Secret: finding.Secret, SecretKey: finding.SecretKey, Hashed: showsHash(finding.Words, traces.Checksums),
		}
	}
	// A CA that is in no manifest still matters if it signs a certificate that is.
	for spreading := true; spreading; {
		spreading = false
		for id, use := range uses {
			if !use.Matters && slices.ContainsFunc(use.Feeds, func(fed generated.ID) bool { return uses[fed].Matters }) {
				use.Matters, spreading = true, true
				uses[id] = use
			}
		}
	}
	return uses
}

// showsHash reports whether some word is a telling part of a hash, or varies in one.
func showsHash(words []secrets.Word, hashes []string) bool {
	isOfHash := func(text string) bool {
		return len(text) >= telling && slices.ContainsFunc(hashes, func(hash string) bool { return strings.Contains(hash, text) })
	}
	return slices.ContainsFunc(words, func(word secrets.Word) bool { return isOfHash(word.Text) || isOfHash(word.Varying) })
}

// landingsOf joins each value's words into slots, and the values that share a slot into one landing.
func landingsOf(traces secrets.Traces, findings secrets.Findings) []generated.Landing {
	var landings []generated.Landing
	indexOf := map[field.Slot]int{}
	add := func(part generated.Part, text string, words []secrets.Word) {
		for _, slot := range slotsOf(traces.Fresh, text, words) {
			if _, known := indexOf[slot]; !known {
				indexOf[slot], landings = len(landings), append(landings, generated.Landing{Slot: slot})
			}
			landing := &landings[indexOf[slot]]
			landing.From = append(landing.From, part)
		}
	}
	for _, traced := range traces.Generated {
		value, finding := traced.Value, findings.Values[traced.Value.ID]
		add(generated.Part{ID: value.ID}, value.Text, finding.Words)
		add(generated.Part{ID: value.ID, PrivateKey: true}, value.PrivateKey, finding.KeyWords)
	}
	return landings
}

func slotsOf(fresh *field.Index, text string, words []secrets.Word) []field.Slot {
	byField := map[field.ID][]int{}
	for _, word := range words {
		if word.Index != secrets.WholeField {
			byField[word.Field] = append(byField[word.Field], word.Index)
		} else if !word.Field.IsKey() {
			byField[word.Field] = append(byField[word.Field], allIndexes(fresh.Words(word.Field))...)
		}
	}
	var slots []field.Slot
	for _, id := range slices.SortedFunc(maps.Keys(byField), field.ID.Compare) {
		indexes := slices.Compact(slices.Sorted(slices.Values(byField[id])))
		slots = append(slots, fresh.Words(id).Slots(id, indexes, text)...)
	}
	return slots
}

func allIndexes(text *field.Text) []int {
	indexes := make([]int, len(text.Words()))
	for i := range indexes {
		indexes[i] = i
	}
	return indexes
}

// readsBack gives the stage's Secrets that a chart has found in the cluster.
func readsBack(render *Render) map[object.ID]bool {
	found := map[object.ID]bool{}
	for _, live := range liveSecrets(render.Asked) {
		id := object.IDOf(live)
		found[id] = true
		id.Namespace = "" // Its manifest may name none.
		found[id] = true
	}
	return found
}
