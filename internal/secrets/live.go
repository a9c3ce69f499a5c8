package secrets

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/settle"
)

// liveValue is one key of a Secret in the cluster.
type liveValue struct {
	secret object.ID
	key    string
	text   string
	own    bool
}

func (v liveValue) what() string { return "data of " + v.secret.String() + " in the cluster" }

func liveSecrets(asked []cluster.Asked) []map[string]any {
	var found []map[string]any
	seen := map[object.ID]bool{}
	for _, question := range asked {
		for _, live := range question.Objects() {
			if id := object.IDOf(live); id.IsSecret() && !seen[id] {
				seen[id], found = true, append(found, live)
			}
		}
	}
	return found
}

func liveValues(live map[string]any, own bool) []liveValue {
	var values []liveValue
	data := object.SecretData(live)
	for _, key := range slices.Sorted(maps.Keys(data)) {
		if !isPublic(data[key]) {
			values = append(values, liveValue{secret: object.IDOf(live), key: key, text: data[key], own: own})
		}
	}
	return values
}

func (t *tracer) followClusterSecrets(ctx context.Context) {
	var own, foreign []liveValue
	for _, live := range liveSecrets(slices.Concat(t.asked, t.unaidedAsked)) {
		if t.unaided != nil && t.isOwn(live) {
			own = append(own, liveValues(live, true)...)
		} else {
			foreign = append(foreign, liveValues(live, false)...)
		}
	}
	t.bisect(ctx, foreign)
	if len(t.readChanged) > 0 {
		t.bisect(ctx, own)
	}
}

// bisect changes many values at once, and splits them only to learn which one
// moved a field or broke the render.
func (t *tracer) bisect(ctx context.Context, values []liveValue) {
	if len(values) == 0 || ctx.Err() != nil {
		return
	}
	found, rendered := t.probeLive(ctx, values, scrambleValue)
	clean := rendered && len(found.vanished) == 0
	switch oneSecret := values[0].secret == values[len(values)-1].secret; {
	case clean && (oneSecret || len(found.moves) == 0):
		t.markLive(found, values[0])
	case len(values) > 1:
		t.bisect(ctx, values[:len(values)/2])
		t.bisect(ctx, values[len(values)/2:])
	default:
		t.followChecked(ctx, values[0])
	}
	for _, value := range values {
		if strings.Contains(value.text, "PRIVATE KEY-----") && !value.own {
			t.net.Add(value.text, value.what()) // A probe leaves a key's body as it is.
		}
	}
}

// followChecked handles a value that the chart tests, so that changing it removes
// objects or fails the render. In a document, that is likely true of one part only.
func (t *tracer) followChecked(ctx context.Context, value liveValue) {
	parts := partsOf(value.text)
	for index, part := range parts {
		only := func(scramble func(string) string) func(string) string {
			return func(text string) string {
				count := 0
				return changeParts(text, func(part string) string {
					if count++; count-1 == index {
						return scramble(part)
					}
					return part
				})
			}
		}
		found, rendered := t.probeLive(ctx, []liveValue{value}, only(vary))
		if t.markLive(found, value); rendered && len(found.vanished) == 0 {
			continue
		}
		found, rendered = t.probeLive(ctx, []liveValue{value}, only(scrambleEnd))
		if t.markLive(found, value); !value.own {
			t.net.Add(part, value.what())
		}
		if !rendered {
			t.markLive(movement{moves: search(t.output, part)}, value)
			what := "key " + value.key
			if len(parts) > 1 {
				what = "a part of " + what
			}
			t.warn(fmt.Sprintf("a chart fails on any other value for %s of %s, so that value was only searched for, and a transformed copy would be missed", what, value.secret))
		}
		if len(part) >= shortestSought { // Else it is a switch, which decides whether the objects are there.
			t.markLive(movement{moves: contentsOf(found.vanished)}, value)
		}
	}
}

func (t *tracer) warn(warning string) {
	if !slices.Contains(t.Warnings, warning) {
		t.Warnings = append(t.Warnings, warning)
	}
}

func contentsOf(objects []*object.Object) []Move {
	var moves []Move
	for _, o := range objects {
		for path := range Texts(o) {
			if path != "kind" && path != "apiVersion" && !strings.HasPrefix(path, "metadata.name") {
				moves = append(moves, Move{Field: Field{Object: o.ID, Path: path}})
			}
		}
	}
	return moves
}

// markLive leaves out what the chart would render without its own Secret: that
// only went through the cluster, and came from the source or a generated value.
func (t *tracer) markLive(found movement, value liveValue) {
	found.moves = slices.DeleteFunc(slices.Clone(found.moves), func(move Move) bool { return value.own && !t.readChanged[move.Field] })
	t.taint(found, value.what())
}

func (t *tracer) probeLive(ctx context.Context, values []liveValue, scramble func(string) string) (movement, bool) {
	alter := func(in *settle.Inputs) {
		hide, scrambled := in.AlterLive, alterValues(values, scramble)
		in.Tape, in.AlterLive = in.Tape.Probe(), func(live map[string]any) map[string]any {
			if hide != nil && hide(live) == nil {
				return nil
			}
			return scrambled(live)
		}
	}
	if values[0].own {
		return probeOne(ctx, t.in, t.output, t.asked, alter)
	}
	return t.probe(ctx, alter, true)
}
