package worktree

import (
	"context"
	"slices"

	"github.com/rendergate/rendergate/internal/git/objects"
	"github.com/rendergate/rendergate/internal/git/repopath"
)

// Status is how a folder in the work tree and index differs from HEAD. Each
// list is sorted, and a path is in at most one.
type Status struct {
	// StagedDeletions are in HEAD but in neither the index nor the work tree, as
	// after `git rm` or Kargo's git-clear.
	StagedDeletions []string
	// Missing are deleted from the work tree only.
	Missing []string
	// Modified are in HEAD, and differ from it in the index or the work tree.
	Modified []string
	// Untracked are not in HEAD. They may be staged, or ignored.
	Untracked []string
}

// Status compares everything below a clean folder with head.
func (t *Tree) Status(ctx context.Context, head objects.Snapshot, dir string) (Status, error) {
	w := t.look(ctx, head)
	var s Status
	x, err := w.index()
	if err != nil {
		return s, err
	}
	files, err := head.Files(ctx, dir)
	if err != nil {
		return s, err
	}
	committed := make(map[string]bool, len(files))
	for _, file := range files {
		committed[file.Path] = true
		entry := x.get(file.Path)
		found, err := w.compareQuickly(x, file.Path, file.To.ID)
		switch {
		case err != nil:
			return s, err
		case entry.Absent() && found == missing:
			s.StagedDeletions = append(s.StagedDeletions, file.Path)
		case entry.Node != file.To || entry.unmerged() || found == different || found == folder && file.To.IsBlob():
			s.Modified = append(s.Modified, file.Path)
		case found == missing && !entry.skipped():
			s.Missing = append(s.Missing, file.Path)
		}
	}
	if s.Untracked, err = w.list(dir, nil); err != nil {
		return s, err
	}
	for path := range x.entries {
		if repopath.IsBelow(path, dir) {
			s.Untracked = append(s.Untracked, path)
		}
	}
	s.Untracked = slices.DeleteFunc(s.Untracked, func(path string) bool { return committed[path] })
	for _, list := range []*[]string{&s.StagedDeletions, &s.Missing, &s.Modified, &s.Untracked} {
		slices.Sort(*list)
		*list = slices.Compact(*list)
	}
	return s, nil
}
