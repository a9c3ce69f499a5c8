package promotion

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/rendergate/rendergate/internal/admission"
	"github.com/rendergate/rendergate/internal/git"
	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/internal/output"
	"github.com/rendergate/rendergate/internal/phrase"
)

// branch is one destination and the stages that go there in one commit.
type branch struct {
	destination *git.Destination
	members     []*member

	// status is that of the work tree, and commit is what will be published.
	status git.Status
	commit *git.Revision
	// unsigned is the warning for a commit that git would have signed.
	unsigned string
}

func groupByBranch(members []*member) []*branch {
	var branches []*branch
	byDestination := map[*git.Destination]*branch{}
	for _, m := range members {
		destination := m.location.Destination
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

// moves reports whether the prepared commit is a new one.
func (b *branch) moves() bool { return b.commit.ID() != b.destination.Tip().ID() }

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

// stopAtRejections ends each stage with an object that the API server rejects, unless the commit itself mends that.
func (b *branch) stopAtRejections() {
	var results []*admission.Result
	for _, m := range b.members {
		results = append(results, m.result.Admission)
	}
	admission.ExcuseTogether(results)
	for _, m := range b.members {
		if m.result.Admission.Rejects() {
			m.result.Status = Differs
		}
	}
}

// landing is where a branch's commit ends up.
type landing struct {
	// exists is false for a branch that is not made, as there is nothing to propose. branch is then its start.
	exists      bool
	branch      string
	orphan      bool
	startedFrom string
}

// landing must be asked before the commit is published.
func (b *branch) landing(moves bool) landing {
	d := b.destination
	switch {
	case d.IsUnstarted() && moves:
		return landing{exists: true, branch: d.Branch(), startedFrom: d.Start().Branch()}
	case d.IsUnstarted():
		return landing{branch: d.Start().Branch()}
	}
	return landing{exists: true, branch: d.Branch(), orphan: moves && d.Tip().ID() == "" && !d.HasWorkTree()}
}

// startWarnings tell of a pull request's branch whose target is missing, or has had a promotion that it lacks.
func startWarnings(ctx context.Context, m *member) []string {
	d := m.location.Destination
	switch {
	case d.IsUnstarted() && d.Tip().ID() == "":
		return []string{fmt.Sprintf("the branch %s does not exist, so it starts empty and the stage gets new passwords; if it was promoted before, check --start-from", d.Start().Branch())}
	case d.Start() == nil || d.IsUnstarted():
		return nil
	}
	merged, _ := m.location.ReadLock(ctx, d.Start().Tip())
	if merged == nil {
		return nil
	}
	for promotion, err := range m.location.Promotions(ctx, merged.Stage) {
		if err != nil || promotion.Lock.Checksum == merged.Checksum {
			return nil
		}
	}
	return []string{fmt.Sprintf("the branch %s exists already, and lacks the last promotion of %s to %s, so its pull request will conflict; "+
		"delete it, or give --branch a new name", d.Branch(), merged.Stage, d.Start().Branch())}
}

// changesOf gives a stage's writes and deletions, and the deletions already staged in its folder.
func (b *branch) changesOf(m *member) []git.Change {
	var changes []git.Change
	for _, name := range m.plan.removed {
		changes = append(changes, git.Change{Path: m.path(name), Delete: true})
	}
	if len(changes) > 0 {
		return changes
	}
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
func (m *member) path(name string) string { return path.Join(m.location.Folder, name) }

// within gives those of the repository's paths that are in the stage's folder, from that folder.
func (m *member) within(paths []string) []string {
	var names []string
	for _, file := range paths {
		if output.IsIn(m.location.Folder, file) {
			names = append(names, output.Within(m.location.Folder, file))
		}
	}
	return names
}

// isAnothers reports whether a file of a stage's folder belongs to a stage whose folder is inside it.
func (b *branch) isAnothers(m *member, name string) bool {
	return slices.ContainsFunc(b.members, func(other *member) bool {
		inner := other.location.Folder
		return inner != m.location.Folder && output.IsIn(m.location.Folder, inner) && output.IsIn(inner, m.path(name))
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

// deletedOwnFiles leaves out whatever else the user deleted, which is theirs to commit.
func (b *branch) deletedOwnFiles() []string {
	var deleted []string
	for _, m := range b.members {
		for _, name := range m.within(slices.Concat(b.status.StagedDeletions, b.status.Missing)) {
			if m.plan.folder.Writes(name) && m.plan.removed == nil {
				deleted = append(deleted, m.path(name))
			}
		}
	}
	return deleted
}
