package promotion

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/rendergate/rendergate/internal/git"
	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/internal/output"
	"github.com/rendergate/rendergate/internal/phrase"
	"github.com/rendergate/rendergate/internal/stage"
)

// requestTrailer marks a commit with the request that made it.
const requestTrailer = "Rendergate-Request"

// branch is one destination and the stages that go there in one commit.
type branch struct {
	destination *git.Destination
	members     []*member

	// status is that of the work tree, and commit is what will be published.
	status git.Status
	commit *git.Revision
}

func groupByBranch(members []*member) []*branch {
	var branches []*branch
	byDestination := map[*git.Destination]*branch{}
	for _, m := range members {
		destination := m.place.Destination
		if destination == nil {
			continue
		}
		if byDestination[destination] == nil {
			byDestination[destination] = &branch{destination: destination}
			branches = append(branches, byDestination[destination])
		}
		byDestination[destination].members = append(byDestination[destination].members, m)
	}
	return branches
}

// hasEnded is true once any stage has a status: a branch moves for all of its stages or for none.
func (b *branch) hasEnded() bool {
	return slices.ContainsFunc(b.members, func(m *member) bool { return m.result.Status != 0 })
}

func running(branches []*branch) []*branch {
	return slices.DeleteFunc(slices.Clone(branches), (*branch).hasEnded)
}

// holdOthers ends the stages of an ended branch that were still on their way.
func (b *branch) holdOthers() {
	for _, m := range b.members {
		if m.result.Status == 0 {
			m.result.Status = Held
		}
		m.result.Commit = cmp.Or(m.result.Commit, b.destination.Tip().ID())
	}
}

// begin checks that the branch can be written, and ends it if it has served this request already.
func (p promoter) begin(ctx context.Context, b *branch) error {
	if p.options.Request != "" {
		served, err := b.destination.FindTrailer(ctx, requestTrailer, p.options.Request)
		if err != nil {
			return err
		}
		if served != nil {
			return b.reportServed(ctx, served)
		}
	}
	// One look at the folder above them all, since each look reads the whole index.
	above := b.members[0].place.Folder
	for _, m := range b.members {
		for m.place.Folder != above && !output.IsIn(above, m.place.Folder) {
			above = path.Dir(above)
		}
	}
	var err error
	if b.status, err = b.destination.Status(ctx, above); err != nil {
		return err
	}
	return b.destination.Preflight(ctx, nil)
}

func (b *branch) reportServed(ctx context.Context, served *git.Revision) error {
	for _, m := range b.members {
		folder, err := m.place.Read(ctx, served)
		if err != nil {
			return err
		}
		m.result = Result{Status: Promoted, Branch: m.result.Branch, Commit: served.ID(), Pushed: true}
		if folder.Lock != nil {
			m.result.Summary = stage.SummaryOfLock(folder.Lock)
		}
	}
	return nil
}

// prepare builds the commit in memory.
func (p promoter) prepare(ctx context.Context, b *branch) error {
	var changes []git.Change
	var changed []*member
	for _, m := range b.members {
		if own := b.changesOf(m); len(own) > 0 {
			changes, changed = append(changes, own...), append(changed, m)
		}
		m.result.Summary = m.result.With(b.strayWarnings(m)...)
	}
	b.commit = b.destination.Tip()
	if len(changes) == 0 {
		return nil
	}
	if err := b.destination.Preflight(ctx, changes); err != nil {
		return err
	}
	var err error
	b.commit, err = b.destination.Prepare(ctx, changes, commitMessage(changed, p.options), p.options.Author)
	return err
}

// changesOf gives a stage's writes and deletions, and the deletions already staged in its folder.
func (b *branch) changesOf(m *member) []git.Change {
	var changes []git.Change
	if m.plan.Changed {
		changes = append(changes, git.Change{Path: m.path(lock.FileName), Data: m.plan.lockText})
		for _, file := range m.plan.folder.Files {
			changes = append(changes, git.Change{Path: m.path(file.Name), Data: file.Data})
		}
	}
	deletions := slices.Concat(m.plan.folder.Deletions, m.within(b.status.StagedDeletions))
	slices.Sort(deletions)
	for _, name := range slices.Compact(deletions) {
		if !m.plan.folder.Writes(name) && !b.isAnothers(m, name) {
			changes = append(changes, git.Change{Path: m.path(name), Delete: true})
		}
	}
	return changes
}

// path gives a file of the stage's folder from the repository's top.
func (m *member) path(name string) string { return path.Join(m.place.Folder, name) }

// within gives those of the repository's paths that are in the stage's folder, from that folder.
func (m *member) within(paths []string) []string {
	var names []string
	for _, file := range paths {
		if output.IsIn(m.place.Folder, file) {
			names = append(names, output.Within(m.place.Folder, file))
		}
	}
	return names
}

// isAnothers reports whether a file of a stage's folder belongs to a stage whose folder is inside it.
func (b *branch) isAnothers(m *member, name string) bool {
	return slices.ContainsFunc(b.members, func(other *member) bool {
		inner := other.place.Folder
		return inner != m.place.Folder && output.IsIn(m.place.Folder, inner) && output.IsIn(inner, m.path(name))
	})
}

func (b *branch) strayWarnings(m *member) []string {
	strays := slices.DeleteFunc(m.within(b.status.Untracked), func(name string) bool {
		return !output.IsApplied(name) || b.isAnothers(m, name) || m.plan.folder.Writes(name)
	})
	if len(strays) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%s has %s, which is not committed and was left alone; committing it would fail verify", m.target.Destination(), phrase.Some(strays))}
}

func (p promoter) publish(ctx context.Context, b *branch) error {
	moves := b.commit.ID() != b.destination.Tip().ID()
	if err := b.destination.Publish(ctx, b.commit); err != nil {
		return err
	}
	if deleted := b.deletedOwnFiles(); len(deleted) > 0 {
		if err := b.destination.Restore(ctx, deleted...); err != nil {
			return err
		}
	}
	for _, m := range b.members {
		m.result.Status, m.result.Commit = Unchanged, b.commit.ID()
		m.result.Pushed = p.options.Push || p.workspace.Options.Repo != ""
		if moves && len(b.changesOf(m)) > 0 {
			m.result.Status, m.result.Changes, m.result.Replaced = Promoted, m.plan.Changes, m.plan.Replaced
		}
	}
	return nil
}

// deletedOwnFiles leaves out whatever else the user deleted, which is theirs to commit.
func (b *branch) deletedOwnFiles() []string {
	var deleted []string
	for _, m := range b.members {
		for _, name := range m.within(slices.Concat(b.status.StagedDeletions, b.status.Missing)) {
			if m.plan.folder.Writes(name) {
				deleted = append(deleted, m.path(name))
			}
		}
	}
	return deleted
}
