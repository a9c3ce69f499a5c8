package promotion

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/rendergate/rendergate/internal/fleet"
	"github.com/rendergate/rendergate/internal/gate"
	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/output"
	"github.com/rendergate/rendergate/internal/phrase"
	"github.com/rendergate/rendergate/internal/pipeline"
	"github.com/rendergate/rendergate/internal/sealed"
	"github.com/rendergate/rendergate/internal/secrets"
	"github.com/rendergate/rendergate/internal/stage"
	"github.com/rendergate/rendergate/internal/workspace"
)

// Plan is what a stage's folder should hold. Nothing has been written yet.
type Plan struct {
	Summary stage.Summary
	// Stage is set for a removal.
	Stage string
	// Changed is false if the folder holds all that already.
	Changed bool
	// Changes and Replaced tell how it differs from the folder.
	Changes  []secrets.Change
	Replaced []string

	folder   output.Plan
	lockText []byte
	// proofs are for the lock, one for each Secret that the folder holds sealed.
	proofs []sealed.Proof
	// unwritten is set by Write, for a folder on disk that lacks folder's files.
	unwritten bool
	// removed has all the files to delete, if the plan is a removal.
	removed []string
	// earlier is the promotion whose source it takes, or nil. arriving are the new and the changed objects.
	earlier  *stage.Earlier
	arriving map[object.ID]bool
	// uncommitted is true if the source differed from its commit.
	uncommitted bool
	// fingerprint is that of the folder that was planned for.
	fingerprint string
}

type planRequest struct {
	pass    *workspace.Pass
	target  fleet.Target
	options stage.Options
	folder  *output.Folder
	// location has no Destination if the folder is in no repository.
	location workspace.Location
	// leaving are the folder's files whose deletion is already staged.
	leaving []string
}

// makePlan takes one stage through its steps. Beside an error the plan has only a summary.
func makePlan(ctx context.Context, request planRequest) (*Plan, error) {
	// Claim.
	target := request.target
	claimant := output.Claimant{Stage: target.Names.Path, Destination: target.Destination(), Adopt: request.options.Adopt, Leaving: request.leaving}
	claim, err := request.location.Claim(ctx, request.folder, claimant)
	if err != nil {
		return nil, err
	}

	// Load.
	loaded, err := stage.Load(ctx, stage.Request{Pass: request.pass, Target: target, Location: request.location, Options: request.options, Lock: claim.Lock})
	if err == nil {
		err = loaded.RefuseOutOverSource(claim.Adopted)
	}
	if err != nil {
		return &Plan{Summary: loaded.Summary(nil)}, loaded.Blame(err)
	}
	plan, err := planLoaded(ctx, request, claim, loaded)
	if plan.earlier = request.options.Earlier; err == nil {
		plan.Summary, err = plan.Summary.Judged(request.options.Strict)
	}
	return plan, loaded.Blame(err)
}

func planLoaded(ctx context.Context, request planRequest, claim output.Claim, loaded *stage.Stage) (*Plan, error) {
	// Render.
	committed := loaded.Reader(request.folder)
	fresh, err := loaded.Render(ctx, committed)
	if err != nil {
		return &Plan{Summary: loaded.Summary(nil)}, err
	}

	// Compare. Only a change is worth the further renders of a trace.
	plan, err := planFolder(ctx, loaded, committed, claim, fresh, request.folder.SecretFields())
	if err != nil {
		return &Plan{Summary: loaded.Summary(fresh)}, err
	}
	mayTakeValues := len(request.options.Regenerate) > 0 || request.options.Adopt
	if !plan.Changed && !mayTakeValues {
		exposed := loaded.Policy.ExposureWarnings(request.folder.SecretFields())
		plan.Summary = plan.Summary.With(stage.ExpiryWarnings(loaded.Locked.Generated)...).With(exposed...)
		return plan, nil
	}

	// Trace.
	traced, err := loaded.Trace(ctx, fresh, committed)
	if err != nil {
		return &Plan{Summary: loaded.Summary(fresh)}, err
	}

	// Guard.
	guarded, err := gate.Guard(loaded, loaded.Policy, committed, traced)
	if err != nil {
		return &Plan{Summary: loaded.Summary(traced.Render).With(guarded.Warnings...)}, err
	}

	// Lay out.
	if plan, err = layOut(ctx, loaded, committed, claim, traced, guarded); err != nil {
		return &Plan{Summary: loaded.Summary(traced.Render)}, err
	}
	return plan, nil
}

// planFolder gives the folder for a render, with the lock that it has now. secretFields are the render's.
func planFolder(ctx context.Context, loaded *stage.Stage, committed *output.Reader, claim output.Claim, fresh *pipeline.Render, secretFields []string) (*Plan, error) {
	stored, err := committed.Encrypt(fresh.Objects, loaded.Encryption(fresh, secretFields), claim.Lock != nil)
	if err != nil {
		return nil, err
	}
	folder, err := committed.Folder.Plan(claim, loaded.Layout, stored.Objects)
	if err != nil {
		return nil, err
	}
	plan := &Plan{
		Summary: loaded.Summary(fresh).With(folder.Warnings...).With(committed.Warnings()...), Changed: true,
		folder: folder, proofs: stored.Proofs, uncommitted: loaded.Origin.Uncommitted, fingerprint: committed.Folder.Fingerprint(),
	}
	if folder.Changed {
		return plan, nil
	}
	current, err := lockIsCurrent(ctx, loaded, fresh)
	if !current || err != nil {
		return plan, err
	}
	plan.Changed = false
	plan.lockText, err = committed.Folder.LockText()
	return plan, err
}

// layOut is planFolder with a new lock where one is needed, and an account of the changes.
func layOut(ctx context.Context, loaded *stage.Stage, committed *output.Reader, claim output.Claim, traced *pipeline.Traced, guarded gate.Guarded) (*Plan, error) {
	secretFields := traced.Secrets.List()
	plan, err := planFolder(ctx, loaded, committed, claim, traced.Render, secretFields)
	if err != nil {
		return nil, err
	}
	plan.Summary = plan.Summary.With(guarded.Warnings...).With(stage.ExpiryWarnings(guarded.Values)...)
	if !plan.Changed && sameValues(guarded.Values, loaded.Locked.Generated) {
		return plan, nil
	}
	plan.Changed, plan.Replaced = true, guarded.Replaced
	if plan.lockText, err = lockText(ctx, loaded, committed.Folder, traced, guarded, plan); err != nil {
		return nil, err
	}
	found, err := gate.Compare(loaded, committed, traced.Render, secretFields)
	if err != nil {
		return nil, err
	}
	if plan.Changes, err = found.Describe(loaded, committed, traced); err != nil {
		return nil, err
	}
	plan.arriving = found.Arriving()
	if plan.Summary.RolledBackTo != "" {
		plan.Summary = plan.Summary.With(secretDataWarnings(plan.Changes)...)
	}
	plan.Summary = plan.Summary.With(loaded.OverriddenEdits(ctx, traced.Render, secrets.NewMaterial(secretFields))...)
	for i, change := range plan.Changes {
		if change.Note != "" {
			plan.Changes[i].Note = "was " + change.Note
		}
	}
	plan.Summary = plan.Summary.With(found.ApplyWarnings(ctx, loaded, traced, plan.proofs)...)
	if slices.Contains(slices.Collect(maps.Values(found.Mismatches)), output.NotEncrypted) {
		plan.Summary = plan.Summary.With("Secrets that were committed in clear are now encrypted, but git history still holds their values; rotate them with --regenerate")
	}
	return plan, nil
}

func sameValues(these, those []generated.Value) bool {
	return slices.EqualFunc(these, those, func(a, b generated.Value) bool {
		return a.ID == b.ID && a.Text == b.Text && a.PrivateKey == b.PrivateKey
	})
}

// planUnlessKnown renders unless the folder is as it was for the last attempt.
func (p promoter) planUnlessKnown(ctx context.Context, pass *workspace.Pass, j job) (*Plan, error) {
	if j.target.Names.Path != "" {
		if err := stage.RefuseOutOverStage(j.target); err != nil {
			return nil, err
		}
	}
	folder, err := j.location.Read(ctx, j.commit)
	if err != nil {
		return nil, err
	}
	if j.plan != nil && j.plan.fingerprint == folder.Fingerprint() {
		return j.plan, nil
	}
	if p.options.Action == Remove {
		return planRemoval(j.target, folder)
	}
	options := p.options.Stage
	if j.plan != nil {
		options.Earlier = j.plan.earlier
	} else if options.Earlier, err = p.findEarlier(ctx, j.target, j.location); err != nil {
		return nil, err
	}
	plan, err := makePlan(ctx, planRequest{pass: pass, target: j.target, options: options, folder: folder, location: j.location, leaving: j.leaving})
	if errors.Is(err, output.ErrNoLock) {
		err = suggestRestore(ctx, j.location, err)
	}
	return plan, err
}

// checkAllAreUsed fails the plans of a run one of whose flags no stage took. isPartial is true if some stages have no plan.
func checkAllAreUsed(planned []fleet.Outcome[*Plan], options stage.Options, isPartial bool) {
	options.Partial = options.Partial || isPartial
	stage.CheckAllAreUsed(planned, options, func(plan **Plan) *stage.Summary {
		if *plan == nil {
			return nil
		}
		return &(*plan).Summary
	})
}

func suggestRestore(ctx context.Context, location workspace.Location, refusal error) error {
	name := location.LockPath()
	last, err := location.Destination.LastVersion(ctx, name)
	if err != nil || last == nil {
		return refusal
	}
	return fmt.Errorf("%w. But its lock, which holds the generated values, was deleted: to keep those, run `git checkout %s -- %s` and commit that instead",
		refusal, phrase.ShortCommit(last.ID()), phrase.ShellWord(name))
}
