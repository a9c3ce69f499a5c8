package secrets

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/rendering"
	"github.com/rendergate/rendergate/internal/settle"
)

func (t *tracer) followSets(ctx context.Context, known []inputs.Set) {
	hasSecret := slices.ContainsFunc(t.output.Objects, (*object.Object).IsSecret)
	for i, set := range t.in.Sets {
		isSwitch := !set.AsString && slices.Contains([]string{"true", "false", "null", ""}, strings.ToLower(set.Value))
		wasSecret := slices.Contains(known, set)
		if !wasSecret && (isSwitch || !hasSecret) {
			continue
		}
		if found := t.probeSet(ctx, i); found.inSecret || wasSecret {
			t.taint(found, "the value of "+set.String())
			var fields []Field
			for _, move := range found.moves {
				if !move.Checksum {
					fields = append(fields, move.Field)
				}
			}
			t.SecretSets[set.String()] = fields
		}
	}
}

func (t *tracer) probeSet(ctx context.Context, index int) movement {
	value := t.in.Sets[index].Value
	seen := search(t.output, value)
	// A schema may refuse another value, and then leaving it out shows the same.
	variants := [][]inputs.Set{slices.Clone(t.in.Sets), slices.Delete(slices.Clone(t.in.Sets), index, index+1)}
	variants[0][index].Value = vary(value)
	for _, sets := range variants {
		found, rendered := t.probe(ctx, func(in *settle.Inputs) { in.Tape, in.Sets = in.Tape.Probe(), sets }, false)
		if rendered && !slices.ContainsFunc(found.vanished, (*object.Object).IsSecret) {
			if len(found.questions) > 0 {
				// It names an object to look up, so what moved is that object's content.
				found.inSecret = anyInSecret(seen)
			}
			return found
		}
	}
	return movement{moves: seen, inSecret: anyInSecret(seen)}
}

// search finds text by looking for it, where a probe could not be rendered.
func search(output *rendering.Output, text string) []Move {
	var net Net
	net.Add(text, "it")
	var moves []Move
	for _, o := range output.Objects {
		if o.IsCRD() {
			continue
		}
		texts := Texts(o)
		for _, path := range slices.Sorted(maps.Keys(texts)) {
			field, value := Field{Object: o.ID, Path: path}, texts[path]
			if text != "" && (net.Find(value) != "" || (field.InSecret() && strings.Contains(value, text))) {
				moves = append(moves, Move{Field: field, Value: value})
			}
		}
	}
	return moves
}
