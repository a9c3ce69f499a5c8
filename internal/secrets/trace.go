package secrets

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/rendergate/rendergate/internal/build"
	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/settle"
	"github.com/rendergate/rendergate/internal/sops"
)

// Reach is where one generated value ends up.
type Reach struct {
	// Moves hold the value, and KeyMoves a certificate's private key.
	Moves, KeyMoves []Move
	// Matters is true if the output depends on the value in any way.
	Matters bool
	Secret  bool
}

// Trace is where a render's generated values and secret material end up.
type Trace struct {
	Reach map[generated.ID]Reach
	// Material says, for each field that holds any, what it is.
	Material map[Field]string
	// SecretSets holds the fields that each secret set value reaches, by its name.
	SecretSets map[string][]Field
	// SecretQuestions are lookups that ask for a name taken from a Secret in the cluster.
	SecretQuestions map[cluster.Query]bool
	Warnings        []string
}

type tracer struct {
	*Trace
	in     settle.Inputs
	output *build.Output
	asked  []settle.Asked
	// unaided is the render with the stage's own Secrets not yet in the cluster.
	// Once a chart reads a value back, only that render shows where it came from.
	unaided     *build.Output
	unaidedIn   settle.Inputs
	readChanged map[Field]bool
	net         Net
}

// Follow probes a render that in gave.
func Follow(ctx context.Context, in settle.Inputs, result *settle.Result) (*Trace, error) {
	t := &tracer{
		Trace: &Trace{Reach: map[generated.ID]Reach{}, Material: map[Field]string{}, SecretSets: map[string][]Field{}, SecretQuestions: map[cluster.Query]bool{}},
		in:    in, output: result.Output, asked: result.Asked,
	}
	t.renderUnaided(ctx)
	t.followGenerated(ctx)
	t.followSets(ctx)
	t.followClusterSecrets(ctx)
	t.castNet()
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
	t.unaided, t.unaidedIn, t.readChanged = result.Output, in, map[Field]bool{}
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

// probe renders with one input changed. It reports false if that made the render fail.
func (t *tracer) probe(ctx context.Context, change func(*settle.Inputs)) (found movement, fed []generated.ID, rendered bool) {
	run := func(in settle.Inputs, baseline *build.Output) (movement, bool) {
		change(&in)
		result, err := settle.Run(ctx, in)
		if fed = append(fed, in.Tape.Fed()...); err != nil {
			return movement{any: true}, false
		}
		return compare(baseline, result.Output), true
	}
	rendered = true
	if t.unaided == nil || len(t.readChanged) > 0 {
		found, rendered = run(t.in, t.output)
	}
	if t.unaided != nil {
		more, alsoRendered := run(t.unaidedIn, t.unaided)
		real := build.ByID(t.output.Objects)
		for _, move := range more.moves {
			if !t.readChanged[move.Field] && real[move.Object] != nil && !slices.ContainsFunc(found.moves, func(m Move) bool { return m.Field == move.Field }) {
				found.moves, found.any = append(found.moves, move), true
			}
		}
		found.any = found.any || (more.any && len(t.readChanged) == 0)
		rendered = rendered && alsoRendered
	}
	return found, fed, rendered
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

func (t *tracer) followGenerated(ctx context.Context) {
	feeds := map[generated.ID][]generated.ID{}
	for _, value := range t.drawn() {
		var reach Reach
		try := func(variation generated.Value, sought string, moves *[]Move) {
			found, fed, rendered := t.probe(ctx, func(in *settle.Inputs) { in.Tape = in.Tape.Probe(variation) })
			if !rendered {
				found.moves = search(t.output, sought)
			}
			*moves = append(*moves, found.moves...)
			reach.Matters, feeds[value.ID] = reach.Matters || found.any, append(feeds[value.ID], fed...)
		}
		for _, variation := range t.tapeOf(value).Variations(value) {
			try(variation, value.Text, &reach.Moves)
		}
		if value.Class() == generated.Certificate {
			variation := value
			variation.PrivateKey = "probe\n" + value.PrivateKey
			try(variation, value.PrivateKey, &reach.KeyMoves)
			t.mark(reach.KeyMoves, "a generated private key")
			t.net.Add(value.PrivateKey, "a generated private key")
		} else if reach.Secret = t.judge(value, reach.Moves); reach.Secret && value.Class() != generated.Time {
			t.net.Add(value.Text, "a generated secret")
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

func (t *tracer) judge(value generated.Value, moves []Move) (secret bool) {
	switch {
	case value.Function() == "genPrivateKey":
		t.mark(moves, "a generated private key")
	case slices.ContainsFunc(moves, func(move Move) bool { return move.InSecret() }):
		t.mark(moves, "a generated secret")
	default:
		return false
	}
	return true
}

func (t *tracer) mark(moves []Move, what string) {
	for _, move := range moves {
		if !move.Checksum && t.Material[move.Field] == "" {
			t.Material[move.Field] = what
		}
	}
}

func (t *tracer) followSets(ctx context.Context) {
	if !slices.ContainsFunc(t.output.Objects, func(o *object.Object) bool { return o.IsSecret() }) {
		return
	}
	for i, set := range t.in.Sets {
		if !set.AsString && slices.Contains([]string{"true", "false", "null", ""}, strings.ToLower(set.Value)) {
			continue // A switch, which holds nothing.
		}
		// A schema may refuse another value, and then leaving it out shows the same.
		variants := [][]build.Set{slices.Clone(t.in.Sets), slices.Delete(slices.Clone(t.in.Sets), i, i+1)}
		variants[0][i].Value = vary(set.Value)
		moves := search(t.output, set.Value)
		for _, sets := range variants {
			found, _, rendered := t.probe(ctx, func(in *settle.Inputs) { in.Tape, in.Sets = in.Tape.Probe(), sets })
			if rendered && !slices.ContainsFunc(found.vanished, func(o *object.Object) bool { return o.IsSecret() }) {
				moves = found.moves
				break
			}
		}
		if slices.ContainsFunc(moves, func(move Move) bool { return move.InSecret() }) {
			t.mark(moves, "the value of "+set.String())
			for _, move := range moves {
				t.SecretSets[set.String()] = append(t.SecretSets[set.String()], move.Field)
			}
		}
	}
}

// vary keeps a number a number.
func vary(text string) string {
	if number, err := strconv.Atoi(text); err == nil && strconv.Itoa(number) == text {
		return strconv.Itoa(number + 1)
	}
	return generated.Scramble(text)
}

// search finds text by looking for it, where a probe could not be rendered.
func search(output *build.Output, text string) []Move {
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
		}
	}
}

// Covers reports whether a difference at path shows any of the fields, given as Field.String.
func Covers(fields []string, id object.ID, path diff.Path) bool {
	shown := Field{Object: id, Path: path.String()}.String()
	within := func(inner, outer string) bool {
		rest, found := strings.CutPrefix(inner, outer)
		return found && (rest == "" || rest[0] == '.' || rest[0] == '[')
	}
	return slices.ContainsFunc(fields, func(field string) bool { return within(field, shown) || within(shown, field) })
}

// Fields lists the material, sorted, as Field.String.
func (t *Trace) Fields() []string {
	var fields []string
	for _, field := range slices.SortedFunc(maps.Keys(t.Material), Field.Compare) {
		fields = append(fields, field.String())
	}
	return fields
}
