package worktree

import (
	"context"
	"os"

	"github.com/rendergate/rendergate/internal/git/disk"
	"github.com/rendergate/rendergate/internal/git/objects"
	"github.com/rendergate/rendergate/internal/git/repopath"
)

// Restore brings back head's files at or below the paths that were deleted, and
// leaves edited ones alone. The caller holds Exclude.
func (t *Tree) Restore(ctx context.Context, head objects.Snapshot, paths []string) error {
	unlock, err := t.git.Lock(ctx, t.git.IndexPath())
	if err != nil {
		return err
	}
	defer unlock()
	u, err := t.planUpdate(ctx, head, head, nil)
	if err != nil {
		return err
	}
	for _, path := range paths {
		found, err := head.Find(ctx, repopath.Clean(path))
		var files []objects.Delta
		if err == nil && found.IsBlob() {
			files = []objects.Delta{{Path: repopath.Clean(path), To: found}}
		} else if err == nil {
			files, err = head.Files(ctx, repopath.Clean(path))
		}
		if err != nil {
			return err
		}
		for _, file := range files {
			if err := u.addIfDeleted(file); err != nil {
				return err
			}
		}
	}
	if len(u.deltas) == 0 {
		return nil
	}
	if err := u.prefetch(ctx); err != nil {
		return err
	}
	return u.apply(ctx)
}

func (u *update) addIfDeleted(file objects.Delta) error {
	x, err := u.index()
	if err != nil {
		return err
	}
	entry := x.get(file.Path)
	info, err := os.Lstat(u.path(file.Path))
	if err != nil && !disk.IsAbsent(err) {
		return err
	}
	replaced := err == nil && info.IsDir() && file.To.IsBlob() || u.obstacle(file.Path) != ""
	if deleted := entry.Absent() || err != nil && !entry.skipped(); !deleted || replaced {
		return nil
	}
	u.deltas[file.Path], u.ours[file.Path] = objects.Delta{Path: file.Path, From: file.To, To: file.To}, true
	return repopath.Check(file.Path)
}
