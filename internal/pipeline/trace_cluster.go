package pipeline

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/secrets"
)

// liveValue is one key of a Secret in the cluster.
type liveValue struct {
	secret    object.ID
	key, text string
}

func (v liveValue) what() string { return "data of " + v.secret.String() + " in the cluster" }

func (v liveValue) datum() datum {
	return datum{text: v.text, eachPart: eachValue, apply: func(c *changes, change edit) {
		if c.live[v.secret] == nil {
			c.live[v.secret] = map[string][]edit{}
		}
		c.live[v.secret][v.key] = append(c.live[v.secret][v.key], change)
	}}
}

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

func liveValues(live map[string]any) []liveValue {
	var values []liveValue
	data := object.SecretData(live)
	for _, key := range slices.Sorted(maps.Keys(data)) {
		if !secrets.IsPublic(data[key]) {
			values = append(values, liveValue{secret: object.IDOf(live), key: key, text: data[key]})
		}
	}
	return values
}

func (t *tracer) traceClusterSecrets(ctx context.Context) []secrets.DataTrace {
	asked := t.real.render.Asked
	if t.beforeApply != nil {
		asked = slices.Concat(asked, t.beforeApply.render.Asked)
	}
	own, foreign := secretTracer{tracer: t, own: true}, secretTracer{tracer: t}
	for _, live := range liveSecrets(asked) {
		if t.beforeApply == nil || !t.isOwn(live) {
			foreign.values = append(foreign.values, liveValues(live)...)
		} else if len(t.fromOwn) > 0 {
			own.values = append(own.values, liveValues(live)...)
		}
	}
	return slices.Concat(foreign.traceValues(ctx), foreign.traceKeys(ctx), own.traceValues(ctx), own.traceKeys(ctx))
}

// secretTracer traces the data of either the stage's own live Secrets, or the others.
type secretTracer struct {
	tracer *tracer
	own    bool
	values []liveValue
}

// follow leaves out what the chart would render without its own Secret: that only
// went through the cluster, and came from the source or a generated value.
func (s secretTracer) follow(ctx context.Context, variations []variation, keep filter) []followed {
	if !s.own {
		return s.tracer.followInBoth(ctx, variations, keep)
	}
	return followIn(ctx, s.tracer.real, variations, keep)
}

func (s secretTracer) traceOf(value liveValue, trace secrets.Trace, sought ...string) secrets.DataTrace {
	if s.own {
		trace.Words = slices.DeleteFunc(trace.Words, func(word secrets.Word) bool { return !s.tracer.fromOwn[word.Field] })
		sought = nil
	}
	return secrets.DataTrace{What: value.what(), OfSecret: true, Sought: sought, Trace: trace}
}

func (s secretTracer) traceValues(ctx context.Context) []secrets.DataTrace {
	variations := make([]variation, len(s.values))
	for i, value := range s.values {
		variations[i] = value.datum().whole(scramble)
	}
	var traces []secrets.DataTrace
	for i, found := range s.follow(ctx, variations, allEffects) {
		value := s.values[i]
		if found.isDisrupted() {
			traces = append(traces, s.traceChecked(ctx, value)...)
		} else if found.Matters || len(found.Feeds)+len(found.Relabels)+len(found.Questions) > 0 {
			traces = append(traces, s.traceOf(value, found.Trace))
		}
		if strings.Contains(value.text, "PRIVATE KEY-----") {
			traces = append(traces, s.traceOf(value, secrets.Trace{}, value.text)) // A probe leaves a key's body as it is.
		}
	}
	return traces
}

// traceChecked handles a value that the chart tests, so that changing it removes
// objects or fails the render. In a document, that is likely true of one part only.
func (s secretTracer) traceChecked(ctx context.Context, value liveValue) []secrets.DataTrace {
	data := value.datum()
	parts := data.parts()
	variations := make([]variation, len(parts))
	for i, part := range parts {
		variations[i] = data.part(i, part, scramble)
	}
	var traces []secrets.DataTrace
	for i, found := range s.follow(ctx, variations, allEffects) {
		traces = append(traces, s.traceOf(value, found.Trace))
		if !found.isDisrupted() {
			continue
		}
		gentle := s.follow(ctx, []variation{data.part(i, parts[i], scrambleEnd)}, allEffects)[0]
		if gentle.failed {
			gentle.Trace = gentle.With(s.tracer.search(parts[i]))
			s.tracer.warnOfSearch(value.name(len(parts) > 1))
		}
		if len(parts[i]) >= secrets.ShortestSought { // Else it is a switch, which decides whether the objects are there.
			gentle.Words = append(gentle.Words, s.tracer.contentsOf(gentle.vanished)...)
		}
		traces = append(traces, s.traceOf(value, gentle.Trace, parts[i]))
	}
	return traces
}

func (v liveValue) name(isPart bool) string {
	name := "key " + v.key + " of " + v.secret.String()
	if isPart {
		return "a part of " + name
	}
	return name
}

func (s secretTracer) traceKeys(ctx context.Context) []secrets.DataTrace {
	data := make([]datum, len(s.values))
	for i, value := range s.values {
		data[i] = value.datum()
	}
	var traces []secrets.DataTrace
	for _, copied := range copiedKeys(ctx, data, s.follow) {
		traces = append(traces, s.traceOf(s.values[copied.of], copied.trace))
	}
	return traces
}
