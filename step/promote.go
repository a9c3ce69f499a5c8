package step

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"time"

	"github.com/rendergate/rendergate/internal/committed"
	"github.com/rendergate/rendergate/internal/gitrepo"
	"github.com/rendergate/rendergate/internal/lock"
)

// Promote renders each stage, builds one commit for each destination branch,
// reads it back and renders afresh. A branch moves only if all of its stages agree.
func Promote(ctx context.Context, config Config) *Result {
	return perform(commandPromote, config, func(r *run, tasks []*task) error {
		pending := r.groupByBranch(ctx, tasks)
		for attempt := 1; len(pending) > 0; attempt++ {
			pending = r.promoteOnce(ctx, pending, attempt)
		}
		return nil
	})
}

// promotion is one stage on its way to a branch.
type promotion struct {
	*task
	place
	group *branch
	// planned was made for a folder with this fingerprint, and stands while the folder does.
	planned     *plan
	fingerprint string
	gated       bool
}

func (r *run) groupByBranch(ctx context.Context, tasks []*task) []*branch {
	access := gitrepo.Commit
	if r.Push {
		access = gitrepo.Push
	}
	places := each(ctx, r, tasks, func(ctx context.Context, t *task) (place, error) { return t.openPlace(ctx, access) })
	var branches []*branch
	byDestination := map[*gitrepo.Destination]*branch{}
	for i, at := range places {
		if at.destination == nil {
			continue
		}
		b := byDestination[at.destination]
		if b == nil {
			b = &branch{run: r, destination: at.destination}
			byDestination[at.destination], branches = b, append(branches, b)
		}
		b.promotions = append(b.promotions, &promotion{task: tasks[i], place: at, group: b})
	}
	return branches
}

// With this many tries and the pauses between them, dozens of promotions can race for one branch.
const mostAttempts = 20

// promoteOnce gives the branches that someone else moved meanwhile. All first
// renders end before any second one begins, so no second render can be given an
// answer that is older than its first.
func (r *run) promoteOnce(ctx context.Context, branches []*branch, attempt int) (moved []*branch) {
	branches = r.onBranches(ctx, branches, (*branch).begin)
	first := r.newPass()
	r.onPromotions(ctx, branches, func(ctx context.Context, p promotion) (promotion, error) { return p.replan(ctx, first) })
	branches = r.onBranches(ctx, branches, (*branch).prepare)
	second := r.newPass()
	r.onPromotions(ctx, branches, func(ctx context.Context, p promotion) (promotion, error) { return p.gate(ctx, second) })
	moved = r.onBranches(ctx, branches, func(b *branch, ctx context.Context) (bool, error) {
		err := b.publish(ctx)
		if errors.Is(err, gitrepo.ErrMoved) && attempt == mostAttempts {
			return false, fmt.Errorf("%w %d times while this promotion ran; run it again", err, attempt)
		}
		if !errors.Is(err, gitrepo.ErrMoved) {
			return false, err
		}
		select {
		case <-ctx.Done():
		case <-time.After(rand.N(time.Duration(min(attempt, 8)) * 150 * time.Millisecond)): //nolint:gosec // Only jitter.
		}
		return true, b.destination.Refresh(ctx)
	})
	return moved
}

// onPromotions hands work a copy of each promotion, and keeps the one that it gives back.
func (r *run) onPromotions(ctx context.Context, branches []*branch, work func(context.Context, promotion) (promotion, error)) {
	var all []*promotion
	var tasks []*task
	for _, b := range branches {
		for _, p := range b.promotions {
			all, tasks = append(all, p), append(tasks, p.task)
		}
	}
	copies := map[string]promotion{}
	for _, p := range all {
		copies[p.dir()] = *p
	}
	for i, done := range each(ctx, r, tasks, func(ctx context.Context, t *task) (*promotion, error) {
		p := copies[t.dir()]
		p.task = t
		p, err := work(ctx, p)
		return &p, err
	}) {
		if done != nil {
			all[i].planned, all[i].fingerprint, all[i].gated = done.planned, done.fingerprint, done.gated
		}
	}
}

// replan renders unless the folder is as it was for the last attempt.
func (p promotion) replan(ctx context.Context, first *pass) (promotion, error) {
	if err := p.refuseOutOverStage(); err != nil {
		return p, err
	}
	folder, err := p.readFolder(ctx, p.place, p.destination.Tip())
	if err != nil || (p.planned != nil && folder.Fingerprint() == p.fingerprint) {
		return p, err
	}
	p.fingerprint, p.gated = folder.Fingerprint(), false
	if p.planned, err = p.plan(ctx, first, folder, p.within(p.group.status.StagedDeletions)); errors.Is(err, errNoLock) {
		err = p.suggestRestore(ctx, err)
	}
	return p, err
}

// within gives those of the repository's paths that are in the folder, from the folder.
func (p promotion) within(paths []string) []string {
	var names []string
	for _, file := range paths {
		if name := committed.Within(p.folder, file); name != file || p.folder == "." {
			names = append(names, name)
		}
	}
	return names
}

func (p promotion) suggestRestore(ctx context.Context, refusal error) error {
	name := path.Join(p.folder, lock.FileName)
	last, err := p.destination.LastVersion(ctx, name)
	if err != nil || last == nil {
		return refusal
	}
	return fmt.Errorf("%w. But its lock, which holds the generated values, was deleted: to keep those, run `git checkout %s -- %s` and commit that instead",
		refusal, last.ID()[:12], quote(name))
}

// gate holds the commit, as read back, against a render that shares nothing with the first.
func (p promotion) gate(ctx context.Context, second *pass) (promotion, error) {
	if p.gated || !p.planned.changed {
		return p, nil
	}
	folder, err := p.readFolder(ctx, p.place, p.group.commit)
	if err != nil {
		return p, err
	}
	planned := p.result
	if err := p.verify(ctx, second, folder); err != nil {
		return p, err
	}
	if p.gated = p.result.Verdict == Same; p.gated {
		p.result = planned
		return p, nil
	}
	p.result.Changes, p.result.Replaced, p.result.Changed = nil, nil, false
	p.result.Warnings = slices.Concat(planned.Warnings, []string{"the second render differs from the first, so nothing was committed"})
	return p, nil
}
