package step

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"time"

	"github.com/rendergate/rendergate/internal/git"
	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/internal/output"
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
	draft
}

// draft is how far a promotion has come.
type draft struct {
	// planned was made for a folder with this fingerprint, and stands while the folder does.
	planned     *plan
	fingerprint string
	gated       bool
}

func (r *run) groupByBranch(ctx context.Context, tasks []*task) []*branch {
	access := git.Commit
	if r.Push {
		access = git.Push
	}
	places := each(ctx, r, tasks, func(ctx context.Context, t *task) (place, error) {
		at, err := t.openPlace(ctx, access)
		if err != nil {
			t.fail(err) // It keeps its place, so that it holds its branch.
		}
		return at, nil
	})
	var branches []*branch
	byDestination := map[*git.Destination]*branch{}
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
func (r *run) promoteOnce(ctx context.Context, branches []*branch, attempt int) []*branch {
	branches = r.onBranches(ctx, branches, (*branch).begin)
	r.onPromotions(ctx, branches, (*promotion).replan)
	branches = r.onBranches(ctx, branches, (*branch).prepare)
	r.onPromotions(ctx, branches, (*promotion).gate)
	return r.onBranches(ctx, branches, func(b *branch, ctx context.Context) (bool, error) {
		err := b.publish(ctx)
		if errors.Is(err, git.ErrMoved) && attempt == mostAttempts {
			return false, fmt.Errorf("%w %d times while this promotion ran; run it again", err, attempt)
		}
		if !errors.Is(err, git.ErrMoved) {
			return false, err
		}
		select {
		case <-ctx.Done():
		case <-time.After(rand.N(time.Duration(min(attempt, 8)) * 150 * time.Millisecond)): //nolint:gosec // Only jitter.
		}
		return true, b.destination.Refresh(ctx)
	})
}

// onPromotions works on each promotion in one new pass. Like its task, a
// promotion is copied, so that work which is given up on changes nothing.
func (r *run) onPromotions(ctx context.Context, branches []*branch, work func(*promotion, context.Context, *pass) error) {
	var all []*promotion
	var tasks []*task
	for _, b := range branches {
		for _, p := range b.promotions {
			all, tasks = append(all, p), append(tasks, p.task)
		}
	}
	fresh := r.newPass()
	for i, done := range eachAt(ctx, r, tasks, func(ctx context.Context, i int, t *task) (draft, error) {
		own := *all[i]
		own.task = t
		err := work(&own, ctx, fresh)
		return own.draft, err
	}) {
		if tasks[i].result.Verdict != Failed {
			all[i].draft = done
		}
	}
}

// replan renders unless the folder is as it was for the last attempt.
func (p *promotion) replan(ctx context.Context, first *pass) error {
	if err := p.refuseOutOverStage(); err != nil {
		return err
	}
	folder, err := p.readFolder(ctx, p.place, p.destination.Tip())
	if err != nil || (p.planned != nil && folder.Fingerprint() == p.fingerprint) {
		return err
	}
	p.fingerprint, p.gated = folder.Fingerprint(), false
	if p.planned, err = p.plan(ctx, first, folder, p.within(p.group.status.StagedDeletions)); errors.Is(err, errNoLock) {
		err = p.suggestRestore(ctx, err)
	}
	return err
}

// within gives those of the repository's paths that are in the folder, from the folder.
func (p *promotion) within(paths []string) []string {
	var names []string
	for _, file := range paths {
		if output.IsIn(p.folder, file) {
			names = append(names, output.Within(p.folder, file))
		}
	}
	return names
}

func (p *promotion) suggestRestore(ctx context.Context, refusal error) error {
	name := path.Join(p.folder, lock.FileName)
	last, err := p.destination.LastVersion(ctx, name)
	if err != nil || last == nil {
		return refusal
	}
	return fmt.Errorf("%w. But its lock, which holds the generated values, was deleted: to keep those, run `git checkout %s -- %s` and commit that instead",
		refusal, last.ID()[:12], quote(name))
}

// gate holds the commit, as read back, against a render that shares nothing with the first.
func (p *promotion) gate(ctx context.Context, second *pass) error {
	if p.gated || !p.planned.changed {
		return nil
	}
	folder, err := p.readFolder(ctx, p.place, p.group.commit)
	if err != nil {
		return err
	}
	planned := p.result
	if err := p.verify(ctx, second, folder); err != nil {
		return err
	}
	if p.gated = p.result.Verdict == Same; p.gated {
		p.result = planned
		return nil
	}
	p.result.Changes, p.result.Replaced, p.result.Changed = nil, nil, false
	p.result.Warnings = slices.Concat(planned.Warnings, []string{"the second render differs from the first, so nothing was committed"})
	return nil
}
