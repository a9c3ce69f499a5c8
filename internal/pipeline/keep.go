package pipeline

import (
	"context"
	"slices"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/field"
	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/secrets"
)

// History is what a render must respect besides its source.
type History struct {
	// SecretSets are the set values that the lock has as secret.
	SecretSets []inputs.Set
	// Locked are the lock's generated values. Unlocated is true if they lack their places, as in format 1.
	Locked    []generated.Value
	Unlocated bool
	HasLock   bool
	// Regenerate is --regenerate, and Regenerated are the locked values that the render was made without.
	Regenerate  []string
	Regenerated []generated.Value
	// Adopt and NewCluster are the flags.
	Adopt, NewCluster bool
	// KeepNames is true for a check, which shows how a Job differs under the name that it has.
	KeepNames bool
	// OnlyShownKeys is true if the lock may hold only those private keys that a manifest shows.
	OnlyShownKeys bool
	// SecretFields are the committed fields that are known to be secret.
	SecretFields []string

	// Committed gives the committed objects, decrypted as far as possible. It gets a render to compare with.
	Committed func(rendered []*object.Object) ([]*object.Object, error)
	// Unknown is as in generated.Evidence.
	Unknown map[field.ID]bool
	// Earlier gives earlier versions of the lock, whose path is LockPath. It is called at most once.
	Earlier  func(ctx context.Context) []generated.Earlier
	LockPath string
}

// Traced is a render with its generated values in their places, and all that the guards need to know of it.
type Traced struct {
	*Render
	Secrets  secrets.Findings
	Evidence generated.Evidence
	// TraceWarnings come besides the render's own.
	TraceWarnings []string
}

// Each round can put back one more link of a chain, such as a key, its CA and a certificate.
const mostRounds = 12

// keeper is what Keep remembers between rounds.
type keeper struct {
	history  History
	live     liveReader
	earlier  []generated.Earlier
	renewed  []generated.Value
	warnings []string
	// These are tried once.
	askedHistory, triedReadBack, triedAdopting bool
}

// Keep traces a render. While that shows a way to keep more of the committed
// or live values, it renders and traces again. Whether the last render may be written is for generated.Judge.
func Keep(ctx context.Context, render *Render, history History) (*Traced, error) {
	return (&keeper{history: history}).keep(ctx, render)
}

func (k *keeper) keep(ctx context.Context, render *Render) (*Traced, error) {
	for round := 1; ; round++ {
		traced, keyOnlyInChecksum, err := k.examine(ctx, render)
		if err != nil {
			return nil, err
		}
		next, err := k.nextReplay(ctx, traced, keyOnlyInChecksum)
		if err != nil {
			return nil, err
		}
		if next == nil {
			return k.finish(ctx, traced)
		}
		if round == mostRounds {
			return nil, fault.Errorf(fault.Refused, "the generated values cannot be matched to the chart; pass --regenerate RELEASE to make that release's anew")
		}
		in := render.in
		in.Replay = next
		if render, err = Run(ctx, in); err != nil {
			return nil, err
		}
	}
}

func (k *keeper) examine(ctx context.Context, render *Render) (traced *Traced, keyOnlyInChecksum []generated.ID, err error) {
	traces, err := Trace(ctx, render, k.history.SecretSets)
	if err != nil {
		return nil, nil, err
	}
	committed, err := k.history.Committed(render.Objects)
	if err != nil {
		return nil, nil, err
	}
	findings := secrets.Classify(traces)
	evidence := generated.Evidence{
		Committed: field.NewIndex(committed), Fresh: traces.Fresh, Live: field.NewIndex(nil), ReadsBack: readsBack(render),
		Unknown: k.history.Unknown, NewCluster: k.history.NewCluster, SecretFields: k.history.SecretFields,
		Locked: k.history.Locked, Regenerate: k.history.Regenerate, Regenerated: k.history.Regenerated, Renewed: k.renewed,
		Values: render.Replay().All(), Uses: usesOf(render.Replay(), traces, findings), Landings: landingsOf(traces, findings),
		Show: secrets.NewMaterial(k.history.SecretFields, findings.List()).Show,
	}
	if k.history.Unlocated {
		for _, values := range []*[]generated.Value{&evidence.Locked, &evidence.Regenerated, &evidence.Values} {
			*values = generated.Locate(*values, evidence)
		}
		k.history.Locked, k.history.Regenerated = evidence.Locked, evidence.Regenerated
	}
	for _, trace := range traces.Generated {
		if trace.Value.PrivateKey != "" && len(trace.Key.Words) > 0 && len(trace.Key.Shown()) == 0 {
			keyOnlyInChecksum = append(keyOnlyInChecksum, trace.Value.ID)
		}
	}
	return &Traced{Render: render, Secrets: findings, Evidence: evidence}, keyOnlyInChecksum, nil
}

// nextReplay gives the values for another round, or nil if this render is the best that can be had.
// The ways that keep a value come before those that give one up.
func (k *keeper) nextReplay(ctx context.Context, traced *Traced, keyOnlyInChecksum []generated.ID) (*generated.Replay, error) {
	replay, evidence := traced.Replay(), traced.Evidence
	recorded, moved := generated.Reassign(evidence)
	if moved {
		return replay.Next(recorded), nil
	}
	if restored := k.restoreReadBack(evidence); len(restored) > 0 {
		return replay.Next(slices.Concat(recorded, restored)), nil
	}
	if recovered := k.recover(ctx, evidence); len(recovered) > 0 {
		return replay.Next(slices.Concat(recorded, recovered)), nil
	}
	if taken := k.adoptReadBack(ctx, traced); len(taken) > 0 {
		return replay.Next(slices.Concat(recorded, taken)), nil
	}
	if adoptions, err := k.adopt(ctx, traced); len(adoptions) > 0 || err != nil {
		return replay.Adopting(adoptions), err
	}
	if keyless := slices.Concat(keylessButShown(traced), replay.KeylessSigners(evidence.Uses)); len(keyless) > 0 {
		return replay.Without(keyless), nil
	}
	if k.history.OnlyShownKeys && len(keyOnlyInChecksum) > 0 {
		// No later render could give that checksum, since the lock will not hold the key.
		return replay.WithoutKeys(keyOnlyInChecksum), nil
	}
	if outdated := k.renewNames(traced); len(outdated) > 0 {
		return replay.Without(outdated), nil
	}
	return nil, nil
}

// renewNames comes last, when all else in a Job's spec is as it will be committed.
func (k *keeper) renewNames(traced *Traced) []generated.ID {
	if k.history.KeepNames {
		return nil
	}
	onlyNames := map[generated.ID]bool{}
	for id, finding := range traced.Secrets.Values {
		onlyNames[id] = finding.OnlyNames()
	}
	var ids []generated.ID
	for _, value := range generated.OutdatedNames(traced.Evidence, onlyNames) {
		k.renewed, ids = append(k.renewed, value), append(ids, value.ID)
	}
	return ids
}

func (k *keeper) restoreReadBack(evidence generated.Evidence) []generated.Value {
	restored, warnings := generated.ReadBack(evidence)
	k.warnings = append(k.warnings, warnings...)
	k.history.Regenerated = slices.DeleteFunc(slices.Clone(evidence.Regenerated), func(value generated.Value) bool {
		return slices.ContainsFunc(restored, func(other generated.Value) bool { return other.ID == value.ID })
	})
	return restored
}

func (k *keeper) adopt(ctx context.Context, traced *Traced) (map[generated.ID]generated.Adoption, error) {
	if !k.history.Adopt || k.triedAdopting {
		return nil, nil
	}
	k.triedAdopting = true
	evidence := traced.Evidence
	var err error
	if evidence.Live, err = k.live.read(ctx, traced.Render, generated.AtRisk(evidence, true)); err != nil {
		return nil, err
	}
	return generated.Adopt(evidence), nil
}

// adoptReadBack takes the passwords that a chart reads from its own Secrets, and so does not draw.
// The lock needs them for when such a Secret is renamed or lost.
func (k *keeper) adoptReadBack(ctx context.Context, traced *Traced) []generated.Value {
	if !k.history.Adopt || k.triedReadBack {
		return nil
	}
	k.triedReadBack = true
	in, readsOwn := (&tracer{real: newBaseline(traced.Render)}).withoutOwnSecrets()
	if !readsOwn {
		return nil
	}
	// In `$live | default (randAlphaNum 20)` a value is drawn and not used. It must not stand in the live one's way.
	in.Replay = in.Replay.Without(drawnInVain(traced.Evidence))
	// A chart that fails without its Secrets draws nothing for them.
	render, err := settle(ctx, in)
	if err != nil {
		return nil
	}
	drawing, err := (&keeper{history: k.history, askedHistory: true, triedReadBack: true}).keep(ctx, render)
	if err != nil {
		return nil
	}
	values, warnings := generated.AdoptReadBack(traced.Evidence, drawing.Evidence)
	k.warnings = append(k.warnings, warnings...)
	return values
}

// drawnInVain lists the new values that the output does not depend on.
func drawnInVain(evidence generated.Evidence) []generated.ID {
	var ids []generated.ID
	for id, use := range evidence.Uses {
		if use.State == generated.New && !use.Matters {
			ids = append(ids, id)
		}
	}
	return ids
}

// keylessButShown lists the certificates whose private key is now wanted but was never kept.
func keylessButShown(traced *Traced) []generated.ID {
	var ids []generated.ID
	for _, value := range traced.Evidence.Values {
		if value.PrivateKey == "" && len(traced.Secrets.Values[value.ID].KeyWords) > 0 {
			ids = append(ids, value.ID)
		}
	}
	return ids
}

// recover takes values from earlier locks. With no lock at all it takes none, since restoring that is better.
func (k *keeper) recover(ctx context.Context, evidence generated.Evidence) []generated.Value {
	if k.askedHistory || !generated.WantsHistory(evidence) {
		return nil
	}
	k.askedHistory, k.earlier = true, k.history.Earlier(ctx)
	if !k.history.HasLock {
		return nil
	}
	recovered, warnings := generated.Recover(evidence, k.earlier)
	k.warnings = append(k.warnings, warnings...)
	k.history.Locked = slices.Concat(k.history.Locked, recovered)
	return recovered
}

// finish adds the live Secrets that a new draw would go into.
func (k *keeper) finish(ctx context.Context, traced *Traced) (*Traced, error) {
	var err error
	if traced.Evidence.Live, err = k.live.read(ctx, traced.Render, generated.AtRisk(traced.Evidence, false)); err != nil {
		return nil, err
	}
	lost := generated.LostWarnings(traced.Evidence, k.earlier, k.history.LockPath)
	traced.TraceWarnings = slices.Concat(k.warnings, k.live.warnings(traced.Evidence.Show), lost, traced.Secrets.Warnings)
	return traced, nil
}
