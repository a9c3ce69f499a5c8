// Package promotion takes stages to their branches. For each branch it plans every
// stage's folder, builds one commit in memory, gates that commit with a second
// render, and publishes it. If someone else has moved the branch, it starts again.
package promotion

import (
	"cmp"
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/rendergate/rendergate/internal/fleet"
	"github.com/rendergate/rendergate/internal/gate"
	"github.com/rendergate/rendergate/internal/git"
	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/internal/output"
	"github.com/rendergate/rendergate/internal/secrets"
	"github.com/rendergate/rendergate/internal/stage"
	"github.com/rendergate/rendergate/internal/workspace"
)

// Action is what a run does to its stages' folders.
type Action int

// The actions.
const (
	// Render promotes the work tree, or the source that the options choose.
	Render Action = iota
	// RollBack promotes the source of an earlier promotion.
	RollBack
	// Remove deletes the folder, and renders nothing.
	Remove
)

// Options are the options of a run that a promotion takes.
type Options struct {
	Action Action
	// From is the sibling whose source Render takes, and To the commit that RollBack goes back to. Either may be empty.
	From, To   string
	CheckApply bool

	Stage   stage.Options
	Workers fleet.Workers
	Push    bool
	Message string
	Author  string
	Request Request
}

// Status is how a stage's promotion ended.
type Status int

// The statuses. A stage that is still on its way has none.
const (
	// Promoted: the branch moved to a commit that changes the stage's folder.
	Promoted Status = iota + 1
	// Unchanged: there was nothing to commit.
	Unchanged
	// Differs: the second render was not the first, or the API server rejects an object.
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
	Status Status
	// Stage is set by Remove, which may learn it only from the lock.
	Stage string
	// Commit is empty where a dry run would have made one.
	Branch, Commit string
	Pushed         bool
	// Orphan and StartedFrom are set where the commit is its branch's first.
	Orphan      bool
	StartedFrom string
	// Changes and Replaced tell what the commit changes.
	Changes  []secrets.Change
	Replaced []string
}

// member is one stage on its way to a branch.
type member struct {
	target   fleet.Target
	location workspace.Location
	// plan stands for as long as the folder is as it was planned for.
	plan   *Plan
	delays []delay
	gated  bool
	result Result
	err    error
}

func (m *member) fail(err error) { m.result.Status, m.err = Failed, err }

type promoter struct {
	workspace *workspace.Workspace
	options   Options
	// stages counts the run's.
	stages int
}

// Promote gives an outcome for each target, in order.
func Promote(ctx context.Context, w *workspace.Workspace, targets []fleet.Target, options Options) []fleet.Outcome[Result] {
	p := promoter{workspace: w, options: options, stages: len(targets)}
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
	opened := fleet.Each(ctx, p.options.Workers, targets, func(ctx context.Context, target fleet.Target) (workspace.Location, error) {
		location, err := p.workspace.OpenLocation(ctx, target, access)
		if err != nil {
			return location, cmp.Or(lockInConflict(target), err)
		}
		return location, nil
	})
	members := make([]*member, len(targets))
	for i, outcome := range opened {
		m := &member{target: targets[i], location: outcome.Value}
		if m.location.Destination != nil {
			m.result.Branch = m.location.Destination.Branch()
			if p.options.Request.AwaitCaller != nil {
				m.delays = []delay{{since: m.location.Destination.Tip().ID(), paths: []string{m.location.LockPath()}}}
			}
		}
		if outcome.Err != nil {
			m.fail(outcome.Err) // It keeps its location, so that it holds its branch.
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
