package pipeline

import (
	"context"

	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/secrets"
)

// drawnValue is a value and the other texts that its call could have given.
type drawnValue struct {
	generated.Value
	variations []string
}

// drawn lists the values that the render drew, and the recorded ones that it would draw before the apply.
func (t *tracer) drawn() []drawnValue {
	var values []drawnValue
	seen := map[generated.ID]bool{}
	replay := t.real.render.Replay()
	for _, value := range replay.Drawn() {
		values, seen[value.ID] = append(values, drawnValue{Value: value, variations: replay.Variations(value)}), true
	}
	if t.beforeApply == nil {
		return values
	}
	replay = t.beforeApply.render.Replay()
	for _, value := range replay.Drawn() {
		if !seen[value.ID] && replay.State(value.ID) == generated.Recorded {
			values = append(values, drawnValue{Value: value, variations: replay.Variations(value)})
		}
	}
	return values
}

func (t *tracer) traceGenerated(ctx context.Context) []secrets.ValueTrace {
	values := t.drawn()
	traces := make([]secrets.ValueTrace, len(values))
	for i, value := range values {
		traces[i].Value = value.Value
	}
	// Most values have one variation. A number or a short shuffle has a few, which take further rounds.
	for round := 0; ; round++ {
		var variations []variation
		var into []*secrets.Trace
		var of []generated.Value
		for i, value := range values {
			if round < len(value.variations) {
				variations, into = append(variations, varyText(value.Value, value.variations[round])), append(into, &traces[i].Text)
				of = append(of, value.Value)
			}
			if round == 0 && value.Class() == generated.Certificate {
				variations, into = append(variations, varyPrivateKey(value.Value)), append(into, &traces[i].Key)
				of = append(of, value.Value)
			}
		}
		if len(variations) == 0 {
			return traces
		}
		for i, found := range t.follow(ctx, variations) {
			*into[i] = into[i].With(found.Trace)
			if found.failed {
				*into[i] = into[i].With(t.search(variations[i].text))
			}
			if found.failed && of[i].Class() == generated.Password {
				t.warnOfSearch("a result of " + of[i].Signature() + " in release " + of[i].Release)
			}
		}
	}
}
