// Package promotion takes stages to their branches. For each branch it plans every
// stage's folder, builds one commit in memory, gates that commit with a second
// render, and publishes it. If someone else has moved the branch, it starts again.
package promotion

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/fleet"
	"github.com/rendergate/rendergate/internal/gate"
	"github.com/rendergate/rendergate/internal/git"
	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/internal/output"
	"github.com/rendergate/rendergate/internal/phrase"
	"github.com/rendergate/rendergate/internal/secrets"
	"github.com/rendergate/rendergate/internal/stage"
	"github.com/rendergate/rendergate/internal/workspace"
)

// Options are the options of a run that a promotion takes.
type Options struct {
	Stage   stage.Options
	Workers fleet.Workers
	Push    bool
	Message string
	Author  string
	// Request is a server's name for the request. A branch that has served it is left as it is.
	Request string
}

// Status is how a stage's promotion ended.
type Status int

// The statuses. A stage that is still on its way has none.
const (
	// Promoted: the branch moved to a commit that changes the stage's folder.
	Promoted Status = iota + 1
	// Unchanged: there was nothing to commit.
	Unchanged
	// Differs: the second render was not the first.
	Differs
	// Held: another stage stopped the branch.
	Held
	// Failed: the outcome has an error.
	Failed
)

// Result is the outcome for one stage.
type Result struct {
	// Result has differences only where Status is Differs.
	gate.Result
	Status         Status
	Branch, Commit string
	Pushed         bool
	// Changes and Replaced tell what the commit changes.
	Changes  []secrets.Change
	Replaced []string
}

// member is one stage on its way to a branch.
type member struct {
	target fleet.Target
	place  workspace.Place
	// plan stands for as long as the folder is as it was planned for.
	plan   *Plan
	gated  bool
	result Result
	err    error
}

func (m *member) fail(err error) { m.result.Status, m.err = Failed, err }

type promoter struct {
	workspace *workspace.Workspace
	options   Options
}

// Promote gives an outcome for each target, in order.
func Promote(ctx context.Context, w *workspace.Workspace, targets []fleet.Target, options Options) []fleet.Outcome[Result] {
	p := promoter{workspace: w, options: options}
	members := p.open(ctx, targets)
	pending := groupByBranch(members)
	for attempt := 1; len(pending) > 0; attempt++ {
		pending = p.promoteOnce(ctx, pending, attempt)
	}
	outcomes := make([]fleet.Outcome[Result], len(members))
	for i, m := range members {
		outcomes[i] = fleet.Outcome[Result]{Value: m.result, Err: m.err}
	}
	return outcomes
}

func (p promoter) open(ctx context.Context, targets []fleet.Target) []*member {
	access := git.Commit
	if p.options.Push {
		access = git.Push
	}
	opened := fleet.Each(ctx, p.options.Workers, targets, func(ctx context.Context, target fleet.Target) (workspace.Place, error) {
		place, err := p.workspace.OpenPlace(ctx, target, access)
		if err != nil {
			return place, cmp.Or(lockInConflict(target), err)
		}
		return place, nil
	})
	members := make([]*member, len(targets))
	for i, outcome := range opened {
		m := &member{target: targets[i], place: outcome.Value}
		if m.place.Destination != nil {
			m.result.Branch = m.place.Destination.Branch()
		}
		if outcome.Err != nil {
			m.fail(outcome.Err) // It keeps its place, so that it holds its branch.
		}
		members[i] = m
	}
	return members
}

// lockInConflict gives the error of a lock that a merge has left in conflict in the
// work tree. It says how to finish the merge, which git's own refusal does not.
func lockInConflict(target fleet.Target) error {
	if target.OnBranch {
		return nil
	}
	if _, err := output.FromDisk(target.Out, target.Out); errors.Is(err, lock.ErrConflict) {
		return err
	}
	return nil
}

// promoteOnce gives the branches that someone else moved meanwhile. All first
// renders end before any second one begins, so no second render can be given an
// answer that is older than its first.
func (p promoter) promoteOnce(ctx context.Context, branches []*branch, attempt int) []*branch {
	p.onBranches(ctx, branches, p.begin)
	p.planStages(ctx, branches)
	p.onBranches(ctx, branches, p.prepare)
	p.gateStages(ctx, branches)
	p.onBranches(ctx, branches, func(ctx context.Context, b *branch) error { return p.publishOrRefresh(ctx, b, attempt) })
	return slices.DeleteFunc(branches, (*branch).hasEnded)
}

// With this many tries and the pauses between them, dozens of promotions can race for one branch.
const mostAttempts = 20

func (p promoter) publishOrRefresh(ctx context.Context, b *branch, attempt int) error {
	err := p.publish(ctx, b)
	if !errors.Is(err, git.ErrMoved) {
		return err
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

// onBranches takes one step on each branch that has not ended. An error fails all of its stages.
func (p promoter) onBranches(ctx context.Context, branches []*branch, step func(context.Context, *branch) error) {
	var group errgroup.Group
	group.SetLimit(p.options.Workers.Jobs)
	for _, b := range branches {
		if b.hasEnded() {
			b.holdOthers()
			continue
		}
		group.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, p.options.Workers.Timeout)
			defer cancel()
			if err := step(ctx, b); err != nil {
				for _, m := range b.members {
					m.fail(err)
				}
			}
			return nil
		})
	}
	_ = group.Wait()
}

// job is what a worker gets of a member. It is a copy, since work that runs out of time goes on unwatched.
type job struct {
	target fleet.Target
	place  workspace.Place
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
			jobs = append(jobs, job{target: m.target, place: m.place, commit: b.destination.Tip(), leaving: m.within(b.status.StagedDeletions), plan: m.plan})
		}
	}
	pass := p.workspace.NewPass()
	planned := fleet.Each(ctx, p.options.Workers, jobs, func(ctx context.Context, j job) (*Plan, error) { return p.planAgain(ctx, pass, j) })
	for i, outcome := range planned {
		m := members[i]
		if outcome.Value != nil && outcome.Value != m.plan {
			m.plan, m.gated, m.result.Summary = outcome.Value, false, outcome.Value.Summary
		}
		if outcome.Err != nil {
			m.fail(outcome.Err)
		}
	}
}

// planAgain renders unless the folder is as it was for the last attempt.
func (p promoter) planAgain(ctx context.Context, pass *workspace.Pass, j job) (*Plan, error) {
	if err := refuseOutOverStage(j.target); err != nil {
		return nil, err
	}
	folder, err := j.place.Read(ctx, j.commit)
	if err != nil {
		return nil, err
	}
	if j.plan != nil && j.plan.fingerprint == folder.Fingerprint() {
		return j.plan, nil
	}
	plan, err := makePlan(ctx, planRequest{pass: pass, target: j.target, options: p.options.Stage, folder: folder, place: j.place, leaving: j.leaving})
	if errors.Is(err, output.ErrNoLock) {
		err = suggestRestore(ctx, j.place, err)
	}
	return plan, err
}

func suggestRestore(ctx context.Context, place workspace.Place, refusal error) error {
	name := place.LockPath()
	last, err := place.Destination.LastVersion(ctx, name)
	if err != nil || last == nil {
		return refusal
	}
	return fmt.Errorf("%w. But its lock, which holds the generated values, was deleted: to keep those, run `git checkout %s -- %s` and commit that instead",
		refusal, phrase.ShortCommit(last.ID()), phrase.ShellWord(name))
}

// gateStages holds each commit, as read back, against a render that shares nothing with the first.
func (p promoter) gateStages(ctx context.Context, branches []*branch) {
	var members []*member
	var jobs []job
	for _, b := range running(branches) {
		for _, m := range b.members {
			if m.plan.Changed && !m.gated {
				members = append(members, m)
				jobs = append(jobs, job{target: m.target, place: m.place, commit: b.commit})
			}
		}
	}
	pass, options := p.workspace.NewPass(), gate.Options{Stage: p.options.Stage, Promoting: true, Push: p.options.Push}
	checked := fleet.Each(ctx, p.options.Workers, jobs, func(ctx context.Context, j job) (gate.Result, error) {
		folder, err := j.place.Read(ctx, j.commit)
		if err != nil {
			return gate.Result{}, err
		}
		// With no place it has no history to draw on: the commit must stand alone.
		return gate.Check(ctx, pass, j.target, workspace.Place{}, folder, options)
	})
	for i, outcome := range checked {
		switch m := members[i]; {
		case outcome.Err != nil:
			m.fail(outcome.Err)
		case len(outcome.Value.Differences) > 0:
			m.result.Status, m.result.Differences, m.result.Fix = Differs, outcome.Value.Differences, outcome.Value.Fix
			m.result.Summary = m.result.With("the second render differs from the first, so nothing was committed")
		default:
			m.gated = true
		}
	}
}
