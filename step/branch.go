package step

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/rendergate/rendergate/internal/git"
	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/internal/output"
)

// requestTrailer marks a commit with the request that made it.
const requestTrailer = "Rendergate-Request"

// branch is one destination and the stages that go there in one commit.
type branch struct {
	run         *run
	destination *git.Destination
	promotions  []*promotion

	status git.Status
	commit *git.Revision
}

// onBranches gives the branches for which step says that there is more to do. A
// branch on which a stage has failed takes no further step.
func (r *run) onBranches(ctx context.Context, branches []*branch, step func(*branch, context.Context) (bool, error)) []*branch {
	goesOn := make([]bool, len(branches))
	var group errgroup.Group
	group.SetLimit(r.Jobs)
	for i, b := range branches {
		group.Go(func() error {
			if b.hold() {
				return nil
			}
			ctx, cancel := context.WithTimeout(ctx, r.Timeout)
			defer cancel()
			more, err := step(b, ctx)
			if goesOn[i] = more && err == nil; err != nil {
				for _, p := range b.promotions {
					p.fail(err)
				}
			}
			return nil
		})
	}
	_ = group.Wait()
	var remaining []*branch
	for i, b := range branches {
		if goesOn[i] {
			remaining = append(remaining, b)
		}
	}
	return remaining
}

// hold reports whether a stage has stopped the branch, and marks the others.
func (b *branch) hold() bool {
	stopped := func(p *promotion) bool { return p.result.Verdict == Failed || p.result.Verdict == Differs }
	if !slices.ContainsFunc(b.promotions, stopped) {
		return false
	}
	for _, p := range b.promotions {
		if p.result.Commit = b.destination.Tip().ID(); !stopped(p) {
			p.result.Verdict, p.result.Changes, p.result.Replaced = Held, nil, nil
		}
	}
	return true
}

// begin ends the promotion if the branch shows that this request was already served.
func (b *branch) begin(ctx context.Context) (bool, error) {
	if request := b.run.service.Request; request != "" {
		served, err := b.destination.FindTrailer(ctx, requestTrailer, request)
		if served != nil && err == nil {
			err = b.reportServed(ctx, served)
		}
		if served != nil || err != nil {
			return false, err
		}
	}
	// One look at the folder above them all, since each look reads the whole index.
	above := b.promotions[0].folder
	for _, p := range b.promotions {
		for p.folder != above && !output.IsIn(above, p.folder) {
			above = path.Dir(above)
		}
	}
	var err error
	if b.status, err = b.destination.Status(ctx, above); err != nil {
		return false, err
	}
	return true, b.destination.Preflight(ctx, nil)
}

func (b *branch) reportServed(ctx context.Context, served *git.Revision) error {
	for _, p := range b.promotions {
		folder, err := p.readFolder(ctx, p.place, served)
		if err != nil {
			return err
		}
		result := &p.result
		result.Verdict, result.Changed, result.Commit, result.Pushed, result.Changes = Promoted, true, served.ID(), true, nil
		if locked := folder.Lock; locked != nil {
			result.Charts, result.Objects, result.SourceCommit = chartResults(locked.Charts), locked.Objects, locked.Source.Commit
			result.Cluster, result.UsesCluster = locked.Cluster.Mode, len(locked.Cluster.Lookups) > 0
		}
	}
	return nil
}

// prepare builds the commit in memory.
func (b *branch) prepare(ctx context.Context) (bool, error) {
	var changes []git.Change
	var changed []*promotion
	for _, p := range b.promotions {
		own := p.changes()
		if changes = append(changes, own...); len(own) > 0 {
			changed = append(changed, p)
		}
		p.warnOfStrays()
	}
	if b.commit = b.destination.Tip(); len(changes) == 0 {
		return true, nil
	}
	if err := b.destination.Preflight(ctx, changes); err != nil {
		return false, err
	}
	var err error
	b.commit, err = b.destination.Prepare(ctx, changes, b.run.commitMessage(changed), b.run.Author)
	return true, err
}

// changes are the stage's writes and deletions, and the deletions already staged in its folder.
func (p *promotion) changes() []git.Change {
	var changes []git.Change
	if p.planned.changed {
		for _, file := range append([]output.File{{Name: lock.FileName, Data: p.planned.lockText}}, p.planned.files...) {
			changes = append(changes, git.Change{Path: path.Join(p.folder, file.Name), Data: file.Data})
		}
	}
	deletions := slices.Concat(p.planned.deletions, p.within(p.group.status.StagedDeletions))
	slices.Sort(deletions)
	for _, name := range slices.Compact(deletions) {
		if !p.writes(name) && !p.isOthers(name) {
			changes = append(changes, git.Change{Path: path.Join(p.folder, name), Delete: true})
		}
	}
	return changes
}

// writes reports whether a file of the folder is the lock or in the plan, whose files are sorted.
func (p *promotion) writes(name string) bool {
	_, planned := slices.BinarySearchFunc(p.planned.files, name, func(file output.File, name string) int { return strings.Compare(file.Name, name) })
	return planned || name == lock.FileName
}

// isOthers reports whether a file of the folder belongs to a stage whose folder is inside it.
func (p *promotion) isOthers(name string) bool {
	return slices.ContainsFunc(p.group.promotions, func(other *promotion) bool {
		return other.folder != p.folder && output.IsIn(p.folder, other.folder) && output.IsIn(other.folder, path.Join(p.folder, name))
	})
}

func (p *promotion) warnOfStrays() {
	strays := slices.DeleteFunc(p.within(p.group.status.Untracked), func(name string) bool {
		return !output.IsApplied(name) || p.isOthers(name) || p.writes(name)
	})
	if len(strays) > 0 {
		p.warn(fmt.Sprintf("%s has %s, which is not committed and was left alone; committing it would fail verify", p.shownOut(), some(strays)))
	}
}

// deletedOwnFiles leaves out whatever else the user deleted, which is theirs to commit.
func (b *branch) deletedOwnFiles() []string {
	var deleted []string
	for _, p := range b.promotions {
		for _, name := range p.within(slices.Concat(b.status.StagedDeletions, b.status.Missing)) {
			if p.writes(name) {
				deleted = append(deleted, path.Join(p.folder, name))
			}
		}
	}
	return deleted
}

func (b *branch) publish(ctx context.Context) error {
	moves := b.commit.ID() != b.destination.Tip().ID()
	if err := b.destination.Publish(ctx, b.commit); err != nil {
		return err
	}
	if deleted := b.deletedOwnFiles(); len(deleted) > 0 {
		if err := b.destination.Restore(ctx, deleted...); err != nil {
			return err
		}
	}
	for _, p := range b.promotions {
		result := &p.result
		result.Verdict, result.Commit, result.Pushed = Unchanged, b.commit.ID(), b.run.Push || b.run.Repo != ""
		if result.Changed = moves && len(p.changes()) > 0; result.Changed {
			result.Verdict = Promoted
		}
	}
	return nil
}
