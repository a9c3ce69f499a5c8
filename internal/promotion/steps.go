package promotion

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"path"
	"slices"
	"time"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/fleet"
	"github.com/rendergate/rendergate/internal/gate"
	"github.com/rendergate/rendergate/internal/git"
	"github.com/rendergate/rendergate/internal/output"
	"github.com/rendergate/rendergate/internal/phrase"
	"github.com/rendergate/rendergate/internal/transfer"
	"github.com/rendergate/rendergate/internal/workspace"
)

// promoteOnce gives the branches that someone else moved meanwhile. All first
// renders end before any second one begins, so no second render can be given an
// answer that is older than its first.
func (p promoter) promoteOnce(ctx context.Context, branches []*branch, attempt int) []*branch {
	p.onBranches(ctx, branches, p.begin)
	p.planStages(ctx, branches)
	p.onBranches(ctx, branches, p.prepare)
	p.gateStages(ctx, branches)
	p.awaitCaller(ctx, branches)
	p.onBranches(ctx, branches, func(ctx context.Context, b *branch) error { return p.publishOrRefresh(ctx, b, attempt) })
	return slices.DeleteFunc(branches, (*branch).hasEnded)
}

// begin checks that the branch can be written, and ends it if it has served this request already.
func (p promoter) begin(ctx context.Context, b *branch) error {
	if err := p.endIfServed(ctx, b); err != nil || b.hasEnded() {
		return err
	}
	var err error
	if b.unsigned, err = b.destination.CheckSigning(); err != nil {
		return err
	}
	// One look at the folder above them all, since each look reads the whole index.
	above := b.members[0].location.Folder
	for _, m := range b.members {
		for m.location.Folder != above && !output.IsIn(above, m.location.Folder) {
			above = path.Dir(above)
		}
	}
	if b.status, err = b.destination.Status(ctx, above); err != nil {
		return err
	}
	return b.destination.Preflight(ctx, nil)
}

// job is what a worker gets of a member. It is a copy, since work that runs out of time goes on unwatched.
type job struct {
	target   fleet.Target
	location workspace.Location
	// commit holds the folder to work on.
	commit *git.Revision
	// leaving are the folder's files whose deletion is already staged.
	leaving []string
	plan    *Plan
}

// planStages is the first render.
func (p promoter) planStages(ctx context.Context, branches []*branch) {
	var members []*member
	var jobs []job
	for _, b := range running(branches) {
		for _, m := range b.members {
			members = append(members, m)
			jobs = append(jobs, job{target: m.target, location: m.location, commit: b.destination.Tip(), leaving: m.within(b.status.StagedDeletions), plan: m.plan})
		}
	}
	pass := p.workspace.NewPass()
	planned := fleet.Each(ctx, p.options.Workers, jobs, func(ctx context.Context, j job) (*Plan, error) { return p.planUnlessKnown(ctx, pass, j) })
	if firstAttempt := !slices.ContainsFunc(jobs, func(j job) bool { return j.plan != nil }); firstAttempt {
		checkAllAreUsed(planned, p.options.Stage, len(jobs) < p.stages)
	}
	for i, outcome := range planned {
		m := members[i]
		if outcome.Value != nil && outcome.Value != m.plan {
			m.plan, m.gated = outcome.Value, false
			m.result.Summary, m.result.Stage = m.plan.Summary, m.plan.Stage
		}
		if outcome.Err != nil {
			// The plan's own advice would tell how to undo a newer promotion.
			m.fail(cmp.Or(p.refuseOvertaken(ctx, m), outcome.Err))
		}
	}
}

// prepare builds the commit in memory.
func (p promoter) prepare(ctx context.Context, b *branch) error {
	var changes []git.Change
	var changed []*member
	for _, m := range b.members {
		if own := b.changesOf(m); len(own) > 0 {
			if err := p.refuseOvertaken(ctx, m); err != nil {
				return err
			}
			changes, changed = append(changes, own...), append(changed, m)
		}
		m.result.Summary = m.result.With(b.strayWarnings(m)...).With(startWarnings(ctx, m)...)
	}
	b.commit = b.destination.Tip()
	if len(changes) == 0 {
		return nil
	}
	if b.unsigned != "" {
		changed[0].result.Summary = changed[0].result.With(b.unsigned)
	}
	if err := b.destination.Preflight(ctx, changes); err != nil {
		return err
	}
	var err error
	b.commit, err = b.destination.Prepare(ctx, changes, commitMessage(changed, p.options), p.options.Author)
	return err
}

// gateStages holds each commit, as read back, against a second render that reads the source and asks the cluster again.
func (p promoter) gateStages(ctx context.Context, branches []*branch) {
	var members []*member
	var jobs []job
	for _, b := range running(branches) {
		for _, m := range b.members {
			if m.plan.Changed && !m.gated && p.options.Action != Remove {
				members = append(members, m)
				jobs = append(jobs, job{target: m.target, location: m.location, commit: b.commit, plan: m.plan})
			}
		}
	}
	pass := p.workspace.NewPass()
	checked := fleet.Each(ctx, p.options.Workers, jobs, func(ctx context.Context, j job) (gate.Result, error) {
		folder, err := j.location.Read(ctx, j.commit)
		if err != nil {
			return gate.Result{}, err
		}
		options := gate.Options{Stage: p.options.Stage, Promoting: true, Push: p.options.Push, CheckApply: p.options.CheckApply, Only: j.plan.arriving}
		options.Stage.Earlier, options.Stage.Strict = j.plan.earlier, false // The plan has been judged.
		// With no location it has no history to draw on: the commit must stand alone.
		return gate.Check(ctx, pass, j.target, workspace.Location{}, folder, options)
	})
	for i, outcome := range checked {
		switch m := members[i]; {
		case outcome.Err != nil:
			m.fail(outcome.Err)
		case len(outcome.Value.Differences) > 0:
			m.result.Status, m.result.Differences, m.result.Fix = Differs, outcome.Value.Differences, outcome.Value.Fix
			m.result.Summary = m.result.With(outcome.Value.Warnings...).With("the second render differs from the first, so nothing was committed")
		default:
			m.gated, m.result.Admission = true, outcome.Value.Admission
		}
	}
	for _, b := range running(branches) {
		b.stopAtRejections()
	}
}

// With this many tries and the pauses between them, dozens of promotions can race for one branch.
const mostAttempts = 20

func (p promoter) publishOrRefresh(ctx context.Context, b *branch, attempt int) error {
	err := p.publish(ctx, b)
	if !errors.Is(err, git.ErrMoved) {
		return err
	}
	if errors.Is(err, git.ErrMovedInOutage) {
		b.noteOutage()
	}
	if attempt == mostAttempts {
		return fault.Errorf(fault.Temporary, "%w %d times while this promotion ran; run it again", err, attempt)
	}
	longestPause := time.Duration(min(attempt, 8)) * 150 * time.Millisecond
	select {
	case <-ctx.Done():
	case <-time.After(rand.N(longestPause)): //nolint:gosec // Only jitter.
	}
	return b.destination.Refresh(ctx)
}

func (p promoter) publish(ctx context.Context, b *branch) error {
	moves := b.moves()
	landing := b.landing(moves)
	if p.options.Request.AwaitCaller != nil {
		// The caller may abort during a long pause. If it has not, its next request tries again.
		ctx = transfer.WithBriefPauses(ctx)
	}
	if err := b.destination.Publish(ctx, b.commit); err != nil {
		return err
	}
	var warnings []string
	if deleted := b.deletedOwnFiles(); len(deleted) > 0 {
		// The branch has moved, so this is no failure.
		if err := b.destination.Restore(ctx, deleted...); err != nil {
			warnings = append(warnings, "the work tree still lacks "+phrase.Some(deleted)+": "+err.Error())
		}
	}
	for _, m := range b.members {
		m.result.Summary = m.result.With(warnings...)
		m.result.Status, m.result.Commit = Unchanged, b.commit.ID()
		m.result.Branch, m.result.Orphan, m.result.StartedFrom = landing.branch, landing.orphan, landing.startedFrom
		m.result.Pushed = (p.options.Push || m.target.Repo != "") && landing.exists && !p.workspace.Options.DryRun
		if moves && p.workspace.Options.DryRun {
			m.result.Commit = ""
		}
		if moves && len(b.changesOf(m)) > 0 {
			m.result.Status, m.result.Changes, m.result.Replaced = Promoted, m.plan.Changes, m.plan.Replaced
		}
	}
	return nil
}
