package secrets

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/rendering"
	"github.com/rendergate/rendergate/internal/settle"
	"github.com/rendergate/rendergate/internal/sops"
)

// Reach is where one generated value ends up.
type Reach struct {
	// Moves hold the value, and KeyMoves a certificate's private key.
	Moves, KeyMoves []Move
	// Matters is true if the output depends on the value in any way.
	Matters bool
	// Secret and SecretKey are as in generated.Value.
	Secret, SecretKey bool
}

// ShowsKey reports whether a manifest holds the private key, and not just a checksum of it.
func (r Reach) ShowsKey() bool {
	return slices.ContainsFunc(r.KeyMoves, func(move Move) bool { return !move.Checksum })
}

// Trace is where a render's generated values and secret material end up.
type Trace struct {
	Reach map[generated.ID]Reach
	// Material says, for each field that holds any, what it is.
	Material map[Field]string
	// SecretSets holds the fields that each secret set value reaches, by its name.
	SecretSets map[string][]Field
	// SecretQuestions are lookups that ask for a name made from secret material.
	SecretQuestions map[cluster.Query]bool
	Warnings        []string
}

type tracer struct {
	*Trace
	in     settle.Inputs
	output *rendering.Output
	asked  []cluster.Asked
	// unaided is the render with the stage's own Secrets not yet in the cluster.
	// Once a chart reads a value back, only that render shows where it came from.
	unaided      *rendering.Output
	unaidedIn    settle.Inputs
	unaidedAsked []cluster.Asked
	// readChanged holds the fields in which the two renders differ.
	readChanged map[Field]bool
	net         Net
	// fed and relabeled have secret material in their arguments, and in their keys.
	fed, relabeled []generated.ID
}

// Follow probes a render that in gave. secretSets are known to be secret, wherever they land now.
func Follow(ctx context.Context, in settle.Inputs, result *settle.Result, secretSets ...inputs.Set) (*Trace, error) {
	t := &tracer{
		Trace: &Trace{Reach: map[generated.ID]Reach{}, Material: map[Field]string{}, SecretSets: map[string][]Field{}, SecretQuestions: map[cluster.Query]bool{}},
		in:    in, output: result.Output, asked: result.Asked,
	}
	t.renderUnaided(ctx)
	t.followGenerated(ctx)
	t.followSets(ctx, secretSets)
	t.followClusterSecrets(ctx)
	t.castNet()
	for id, reach := range t.Reach {
		reach.SecretKey = slices.Contains(t.relabeled, id)
		// The digest of a hash's arguments is a far weaker hash of them.
		reach.Secret = reach.Secret || reach.SecretKey || (id.Class() == generated.Derived && slices.Contains(t.fed, id))
		t.Reach[id] = reach
	}
	return t.Trace, context.Cause(ctx)
}

func (t *tracer) isOwn(live map[string]any) bool {
	own := settle.OwnAmong(t.output.Objects, live)
	return own != nil && own.IsSecret() && !sops.IsEncrypted(own) && !own.HoldsPlaceholder()
}

func (t *tracer) renderUnaided(ctx context.Context) {
	if !slices.ContainsFunc(liveSecrets(t.asked), t.isOwn) {
		return
	}
	in := t.in
	in.Tape = t.in.Tape.Fork()
	in.AlterLive = func(live map[string]any) map[string]any {
		if t.isOwn(live) {
			return nil
		}
		return live
	}
	result, err := settle.Run(ctx, in)
	if err != nil {
		return // The chart insists on its Secret, so all of it counts as read from the cluster.
	}
	t.unaided, t.unaidedIn, t.unaidedAsked, t.readChanged = result.Output, in, result.Asked, map[Field]bool{}
	difference := compare(t.output, t.unaided)
	for _, move := range difference.moves {
		t.readChanged[move.Field] = true
	}
	for _, o := range difference.vanished {
		for path := range Texts(o) {
			t.readChanged[Field{Object: o.ID, Path: path}] = true
		}
	}
}

// A change makes inputs differ in one respect, and gives them a probe's tape.
type change func(*settle.Inputs)

// probeOne reports false if the change made the render fail.
func probeOne(ctx context.Context, in settle.Inputs, baseline *rendering.Output, asked []cluster.Asked, alter change) (movement, bool) {
	alter(&in)
	result, err := settle.Run(ctx, in)
	found := movement{any: true}
	if err == nil {
		found = compare(baseline, result.Output)
		found.questions = askedOtherwise(asked, result.Asked)
	}
	found.fed, found.relabeled = in.Tape.Touched()
	return found, err == nil
}

// askedOtherwise gives the questions that a probe asked of another name instead.
func askedOtherwise(real, probed []cluster.Asked) []cluster.Query {
	among := func(all []cluster.Asked, query cluster.Query) bool {
		return slices.ContainsFunc(all, func(asked cluster.Asked) bool { return asked.Query == query })
	}
	var questions []cluster.Query
	for _, asked := range real {
		instead := func(other cluster.Asked) bool {
			return other.Template == asked.Template && other.Kind == asked.Kind && !among(real, other.Query)
		}
		if !among(probed, asked.Query) && slices.ContainsFunc(probed, instead) {
			questions = append(questions, asked.Query)
		}
	}
	return questions
}

// probe tries a change on the real render and on the unaided one. Where those
// are equal, the unaided one shows all that a generated or set value does.
func (t *tracer) probe(ctx context.Context, alter change, always bool) (found movement, rendered bool) {
	rendered = true
	if always || t.unaided == nil || len(t.readChanged) > 0 {
		found, rendered = probeOne(ctx, t.in, t.output, t.asked, alter)
	}
	if t.unaided == nil {
		return found, rendered
	}
	more, alsoRendered := probeOne(ctx, t.unaidedIn, t.unaided, t.unaidedAsked, alter)
	real := object.ByID(t.output.Objects)
	for _, move := range more.moves {
		if !t.readChanged[move.Field] && real[move.Object] != nil && !slices.ContainsFunc(found.moves, func(m Move) bool { return m.Field == move.Field }) {
			found.moves, found.any = append(found.moves, move), true
		}
	}
	for _, o := range more.vanished {
		if real[o.ID] != nil {
			found.vanished = append(found.vanished, real[o.ID])
		}
	}
	found.any, found.inSecret = found.any || (more.any && len(t.readChanged) == 0), found.inSecret || more.inSecret
	found.fed, found.relabeled = append(found.fed, more.fed...), append(found.relabeled, more.relabeled...)
	found.questions = append(found.questions, more.questions...)
	return found, rendered && alsoRendered
}

func (t *tracer) drawn() []generated.Value {
	values := t.in.Tape.Drawn()
	if t.unaided == nil {
		return values
	}
	for _, value := range t.unaidedIn.Tape.Drawn() {
		if !t.unaidedIn.Tape.IsNew(value.ID) && !slices.ContainsFunc(values, func(v generated.Value) bool { return v.ID == value.ID }) {
			values = append(values, value)
		}
	}
	return values
}

// follow joins what the variations of one part of a value move.
func (t *tracer) follow(ctx context.Context, sought string, variations ...generated.Value) (all movement) {
	for _, variation := range variations {
		found, rendered := t.probe(ctx, func(in *settle.Inputs) { in.Tape = in.Tape.Probe(variation) }, false)
		if !rendered {
			found.moves = search(t.output, sought)
		}
		all.moves, all.any, all.inSecret = append(all.moves, found.moves...), all.any || found.any, all.inSecret || anyInSecret(found.moves)
		all.fed, all.relabeled = append(all.fed, found.fed...), append(all.relabeled, found.relabeled...)
		all.questions = append(all.questions, found.questions...)
	}
	return all
}

func (t *tracer) followGenerated(ctx context.Context) {
	const privateKey, secret = "a generated private key", "a generated secret"
	feeds := map[generated.ID][]generated.ID{}
	for _, value := range t.drawn() {
		found := t.follow(ctx, value.Text, t.tapeOf(value).Variations(value)...)
		reach := Reach{Moves: found.moves, Matters: found.any}
		feeds[value.ID] = found.fed
		switch class := value.Class(); {
		case class == generated.Certificate:
			key, variation := cmp.Or(value.PrivateKey, generated.MissingKey), value
			variation.PrivateKey = "probe\n" + key
			found = t.follow(ctx, key, variation)
			reach.KeyMoves, reach.Matters = found.moves, reach.Matters || found.any
			t.taint(found, privateKey)
			t.net.Add(value.PrivateKey, privateKey)
		case class == generated.Time:
			if reach.Secret = found.inSecret; reach.Secret {
				t.taint(found, secret)
			}
		case value.Function() == "genPrivateKey":
			reach.Secret = true
			t.taint(found, privateKey)
			t.net.Add(value.Text, privateKey)
		case found.inSecret || value.Secret:
			// What was secret once may still be in use, wherever its Secret has gone.
			reach.Secret = true
			t.taint(found, secret)
			t.net.Add(value.Text, secret)
		}
		t.Reach[value.ID] = reach
	}
	// A CA that is in no manifest still matters if it signs a certificate that is.
	for range len(feeds) {
		for id, fed := range feeds {
			if reach := t.Reach[id]; !reach.Matters && slices.ContainsFunc(fed, func(next generated.ID) bool { return t.Reach[next].Matters }) {
				reach.Matters = true
				t.Reach[id] = reach
			}
		}
	}
}

func (t *tracer) tapeOf(value generated.Value) *generated.Tape {
	if slices.ContainsFunc(t.in.Tape.Drawn(), func(drawn generated.Value) bool { return drawn.ID == value.ID }) {
		return t.in.Tape
	}
	return t.unaidedIn.Tape
}

// taint takes all that a probe of secret material changed to be secret too.
func (t *tracer) taint(found movement, what string) {
	t.mark(found.moves, what)
	t.fed, t.relabeled = append(t.fed, found.fed...), append(t.relabeled, found.relabeled...)
	for _, query := range found.questions {
		t.SecretQuestions[query] = true
	}
}

func (t *tracer) mark(moves []Move, what string) {
	for _, move := range moves {
		if !move.Checksum && t.Material[move.Field] == "" {
			t.Material[move.Field] = what
		}
	}
}

// castNet also seeks what secrets became inside Secrets, such as a hash used as a password.
func (t *tracer) castNet() {
	for _, reach := range t.Reach {
		for _, move := range reach.Moves {
			if reach.Secret && move.InSecret() && slices.Contains(t.output.Checksums, move.Value) {
				t.net.Add(move.Value, "a generated secret")
			}
		}
	}
	if len(t.net.sought) == 0 {
		return
	}
	for _, o := range t.output.Objects {
		if o.IsCRD() && t.net.Find(string(o.YAML)) == "" {
			continue // Too large to decode for nothing.
		}
		for path, value := range Texts(o) {
			if what := t.net.Find(value); what != "" {
				t.mark([]Move{{Field: Field{Object: o.ID, Path: path}}}, what)
			}
			if what := t.net.Find(path); what != "" {
				all := prefixes(path)
				at := slices.IndexFunc(all, func(prefix string) bool { return t.net.Find(prefix) != "" })
				t.mark([]Move{{Field: Field{Object: o.ID, Path: all[max(at, 0)] + itself}}}, what)
			}
		}
	}
}

// Fields lists the material, sorted.
func (t *Trace) Fields() Material {
	var fields Material
	for _, field := range slices.SortedFunc(maps.Keys(t.Material), Field.Compare) {
		fields = append(fields, field.String())
	}
	return fields
}
