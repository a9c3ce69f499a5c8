package pipeline

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/field"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/secrets"
	"github.com/rendergate/rendergate/internal/sops"
)

type tracer struct {
	real *baseline
	// beforeApply is the render with the stage's own Secrets not yet in the cluster, or nil if it
	// reads none of them. Once a chart reads a value back, only that render shows where it came from.
	beforeApply *baseline
	// fromOwn holds the fields in which the two renders differ, which the cluster alone supplies.
	fromOwn  map[field.ID]bool
	warnings []string
}

// Trace finds out what each generated value, set value, cluster Secret, ignored file and decrypted file moves in a render.
// secretSets are those that the lock has as secret, wherever they land now.
func Trace(ctx context.Context, render *Render, secretSets []inputs.Set) (secrets.Traces, error) {
	ignored, err := ignoredInClear(ctx, render.in.Source)
	if err != nil {
		return secrets.Traces{}, err
	}
	t := &tracer{real: newBaseline(render)}
	t.renderBeforeApply(ctx)
	traces := secrets.Traces{
		Fresh: t.real.fields, Checksums: render.Checksums, WordHashes: render.WordHashes,
		Generated: t.traceGenerated(ctx), Sets: t.traceSets(ctx, secretSets),
		Data: slices.Concat(t.traceClusterSecrets(ctx), t.traceIgnored(ctx, ignored), t.traceDecrypted(ctx, decryptedFiles(render.in.Source))),
	}
	traces.Warnings = t.warnings
	return traces, context.Cause(ctx)
}

// isOwn reports whether a live object is a Secret that the stage has in clear.
func (t *tracer) isOwn(live map[string]any) bool {
	id := object.IDOf(live)
	if !id.IsSecret() {
		return false
	}
	own := t.real.fields.Object(id)
	return own != nil && own.Name == id.Name && !sops.IsEncrypted(own) && !own.HoldsPlaceholder()
}

// withoutOwnSecrets gives the inputs as they were before the first apply, and false if the render reads no Secret of its own.
func (t *tracer) withoutOwnSecrets() (Inputs, bool) {
	in := t.real.render.in
	if !slices.ContainsFunc(liveSecrets(t.real.render.Asked), t.isOwn) {
		return in, false
	}
	in.Replay = in.Replay.Fork()
	in.alterLive = func(live map[string]any) map[string]any {
		if t.isOwn(live) {
			return nil
		}
		return live
	}
	return in, true
}

func (t *tracer) renderBeforeApply(ctx context.Context) {
	in, readsOwn := t.withoutOwnSecrets()
	if !readsOwn {
		return
	}
	render, err := settle(ctx, in)
	if err != nil {
		return // The chart insists on its Secret, so all of it counts as read from the cluster.
	}
	t.beforeApply, t.fromOwn = newBaseline(render), map[field.ID]bool{}
	pairs, vanished, _ := pairObjects(t.real.render.Output, render.Output)
	differences := map[effect]sighting{}
	for _, pair := range pairs {
		t.real.compareObject(pair, hashPair{}, differences)
	}
	for e := range differences {
		if e.kind == movesWord {
			t.fromOwn[e.field] = true
		}
	}
	for _, word := range t.contentsOf(vanished) {
		t.fromOwn[word.Field] = true
	}
}

// followed is a variation's trace, and how its probe went.
type followed struct {
	secrets.Trace
	vanished []*object.Object
	failed   bool
}

func (f followed) isDisrupted() bool { return f.failed || len(f.vanished) > 0 }

// follow traces inputs that come from the source. Where the two renders are equal, the one
// before the apply shows all that they do.
func (t *tracer) follow(ctx context.Context, variations []variation) []followed {
	if t.beforeApply != nil && len(t.fromOwn) == 0 {
		return t.addBeforeApply(ctx, variations, make([]followed, len(variations)), allEffects)
	}
	return t.followInBoth(ctx, variations, allEffects)
}

// A filter leaves out of an observation what is of no interest to one kind of input.
type filter func(observation) observation

func allEffects(observed observation) observation { return observed }

func (t *tracer) followInBoth(ctx context.Context, variations []variation, keep filter) []followed {
	found := followIn(ctx, t.real, variations, keep)
	if t.beforeApply == nil {
		return found
	}
	return t.addBeforeApply(ctx, variations, found, keep)
}

func followIn(ctx context.Context, base *baseline, variations []variation, keep filter) []followed {
	observe := func(chosen []variation) observation {
		if ctx.Err() != nil {
			return observation{} // Trace gives the error.
		}
		return keep(base.observe(ctx, chosen))
	}
	var found []followed
	for _, r := range attribute(observe, variations) {
		found = append(found, followed{Trace: r.trace(), vanished: r.vanished, failed: r.failed})
	}
	return found
}

// addBeforeApply adds what the variations move before the apply, in the fields that are the same after it.
func (t *tracer) addBeforeApply(ctx context.Context, variations []variation, found []followed, keep filter) []followed {
	for i, more := range followIn(ctx, t.beforeApply, variations, keep) {
		more.Words = slices.DeleteFunc(more.Words, func(word secrets.Word) bool {
			return t.fromOwn[word.Field] || !t.has(word.Field.Object) || slices.Contains(found[i].Words, word)
		})
		more.Matters = len(more.Words) > 0 || (more.Matters && len(t.fromOwn) == 0)
		found[i].Trace = found[i].With(more.Trace)
		found[i].failed = found[i].failed || more.failed
		for _, o := range more.vanished {
			if t.has(o.ID) {
				found[i].vanished = append(found[i].vanished, o)
			}
		}
	}
	return found
}

func (t *tracer) has(id object.ID) bool {
	o := t.real.fields.Object(id)
	return o != nil && o.ID == id
}

func (r reach) trace() secrets.Trace {
	trace := secrets.Trace{Matters: r.failed || len(r.vanished) > 0}
	for e, seen := range r.effects {
		switch e.kind {
		case movesWord:
			varying, _ := differingParts(seen.text, seen.probed)
			trace.Words = append(trace.Words, secrets.Word{Field: e.field, Index: e.word, Text: seen.text, Varying: cmp.Or(varying, seen.text), Checksum: seen.checksum})
			trace.Matters, trace.InSecret = true, trace.InSecret || e.field.InSecret()
		case addsSomething:
			trace.Matters = true
		case feedsValue:
			trace.Feeds = append(trace.Feeds, e.value)
		case relabelsValue:
			trace.Relabels = append(trace.Relabels, e.value)
		case changesQuestion:
			trace.Questions = append(trace.Questions, e.query)
		}
	}
	slices.SortFunc(trace.Words, func(a, b secrets.Word) int { return cmp.Or(a.Field.Compare(b.Field), a.Index-b.Index) })
	return trace
}

// search finds text by looking for it, where a probe could not be rendered.
func (t *tracer) search(text string) secrets.Trace {
	var finder secrets.Finder
	finder.Add(text, "")
	var trace secrets.Trace
	for _, o := range t.real.render.Objects {
		if o.IsCRD() || text == "" {
			continue
		}
		texts := t.real.fields.Texts(o.ID)
		for _, path := range slices.Sorted(maps.Keys(texts)) {
			id := field.ID{Object: o.ID, Path: path}
			if finder.Finds(texts[path]) || (id.InSecret() && strings.Contains(texts[path], text)) {
				trace = trace.With(secrets.Trace{Words: t.wordsShowing(id, text), Matters: true, InSecret: id.InSecret()})
			}
		}
	}
	return trace
}

func (t *tracer) warnOfSearch(what string) {
	t.warnings = append(t.warnings, "a chart fails on any other value for "+what+", so that value was only searched for, and a transformed copy would be missed")
}

// wordsShowing gives the words of a field that are part of text, else the whole field.
func (t *tracer) wordsShowing(id field.ID, text string) []secrets.Word {
	var words []secrets.Word
	parts := field.Split(text).Words()
	for index, word := range t.real.fields.Words(id).Words() {
		if slices.Contains(parts, word) {
			words = append(words, secrets.Word{Field: id, Index: index, Text: word, Varying: word})
		}
	}
	if len(words) > 0 {
		return words
	}
	return []secrets.Word{t.wholeField(id)}
}

func (t *tracer) wholeField(id field.ID) secrets.Word {
	text, _ := t.real.fields.Text(id)
	return secrets.Word{Field: id, Index: secrets.WholeField, Text: text, Varying: text}
}

// contentsOf gives every field of some objects, but for those that say which objects they are.
func (t *tracer) contentsOf(objects []*object.Object) []secrets.Word {
	var words []secrets.Word
	for _, o := range objects {
		for path := range t.real.fields.Texts(o.ID) {
			if !slices.Contains([]string{"kind", "apiVersion", "metadata.name", "metadata.namespace"}, path) {
				words = append(words, t.wholeField(field.ID{Object: o.ID, Path: path}))
			}
		}
	}
	return words
}
