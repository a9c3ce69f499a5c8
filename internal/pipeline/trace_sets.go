package pipeline

import (
	"context"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/secrets"
)

func (t *tracer) traceSets(ctx context.Context, secretSets []inputs.Set) []secrets.SetTrace {
	hasSecret := slices.ContainsFunc(t.real.render.Objects, (*object.Object).IsSecret)
	var traces []secrets.SetTrace
	for i, set := range t.real.render.in.Sets {
		traced := secrets.SetTrace{Set: set, WasSecret: slices.ContainsFunc(secretSets, set.Same)}
		isSwitch := set.Value == "" || (!set.AsString && slices.Contains([]string{"true", "false", "null"}, strings.ToLower(set.Value)))
		replacesSecret := slices.ContainsFunc(secretSets, func(other inputs.Set) bool { return other.Target() == set.Target() })
		if traced.WasSecret || ((hasSecret || replacesSecret) && !isSwitch) {
			traced.Trace = t.traceSet(ctx, i, set)
			// A password may be rotated while the feature that uses it is off.
			traced.WasSecret = traced.WasSecret || (replacesSecret && !traced.Trace.Matters)
		}
		if set.After != "" && !traced.Trace.Matters {
			// Whether it sets anything tells a second key from the tail of a password.
			traced.Trace.Matters = t.follow(ctx, []variation{leaveOutSet(i)})[0].Matters
			traced.WasSecret = traced.WasSecret || (!traced.Trace.Matters && t.followsEmptySecret(ctx, set))
		}
		traces = append(traces, traced)
	}
	return traces
}

// followsEmptySecret reports whether a set could be a password that starts with a comma.
func (t *tracer) followsEmptySecret(ctx context.Context, tail inputs.Set) bool {
	sets := t.real.render.in.Sets
	head := slices.IndexFunc(sets, func(set inputs.Set) bool { return set.After == "" && set.SharesOption(tail) })
	if head < 0 || sets[head].Value != "" {
		return false
	}
	filled := varySet(head, sets[head], func(string) string { return "something" })
	return t.follow(ctx, []variation{filled})[0].InSecret
}

func (t *tracer) traceSet(ctx context.Context, index int, set inputs.Set) secrets.Trace {
	// A chart may refuse another value. Leaving it out, or changing only its end, shows the same.
	failed := false
	for _, v := range []variation{varySet(index, set, scramble), leaveOutSet(index), varySet(index, set, scrambleEnd)} {
		found := t.follow(ctx, []variation{v})[0]
		if failed = found.failed; failed || slices.ContainsFunc(found.vanished, (*object.Object).IsSecret) {
			continue
		}
		if len(found.Questions) > 0 {
			// It names an object to look up, so what moved is that object's content.
			found.InSecret = t.search(set.Value).InSecret
		}
		return found.Trace
	}
	seen := t.search(set.Value)
	seen.Matters = true
	if failed && !seen.InSecret && len(set.Value) >= secrets.ShortestSought {
		t.warnOfSearch(set.String())
	}
	return seen
}
