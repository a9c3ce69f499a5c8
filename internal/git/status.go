package git

import (
	"context"
	"os"
	"slices"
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

// HasWorkTree reports whether the destination came from OpenCurrent. If not,
// Status is empty, and Preflight and Restore do nothing.
func (d *Destination) HasWorkTree() bool { return d.hasWorkTree }

// withHead runs work on the commit that is checked out now, which another
// process may have moved past Tip, and which with Push may be behind it.
func (d *Destination) withHead(ctx context.Context, work func(head *Revision) error) error {
	if !d.hasWorkTree {
		return nil
	}
	release, err := d.exclude(ctx)
	if err != nil {
		return err
	}
	defer release()
	head, err := d.checkout.current()
	if err != nil {
		return err
	}
	return work(head)
}

// Status compares everything below a folder with HEAD. Each call reads the
// index, so for many folders ask once for the one above them.
func (d *Destination) Status(ctx context.Context, folder string) (Status, error) {
	var status Status
	err := d.withHead(ctx, func(head *Revision) (err error) {
		status, err = d.checkout.look(ctx, head).status(ctx, head, clean(folder))
		return err
	})
	return status, err
}

func (w *workTree) status(ctx context.Context, head *Revision, dir string) (Status, error) {
	var s Status
	x, err := w.index()
	if err != nil {
		return s, err
	}
	files, err := head.objects.files(ctx, head.root, dir)
	if err != nil {
		return s, err
	}
	committed := make(map[string]bool, len(files))
	for _, file := range files {
		committed[file.path] = true
		entry := x.get(file.path)
		found, err := w.compareQuickly(x, file.path, file.to.id)
		switch {
		case err != nil:
			return s, err
		case entry.absent() && found == missing:
			s.StagedDeletions = append(s.StagedDeletions, file.path)
		case entry.node != file.to || entry.unmerged() || found == different || found == folder && file.to.isBlob():
			s.Modified = append(s.Modified, file.path)
		case found == missing && !entry.skipped():
			s.Missing = append(s.Missing, file.path)
		}
	}
	if s.Untracked, err = w.list(dir, nil); err != nil {
		return s, err
	}
	for path := range x.entries {
		if isBelow(path, dir) {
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

// Preflight gives the error that Publish would for the state of the checkout: a
// merge, rebase or the like in progress, or an *UncommittedError for edits to
// files that the changes, or the remote's commits, would overwrite or delete. A
// file that is simply deleted, or already holds the new content, is no obstacle.
func (d *Destination) Preflight(ctx context.Context, changes []Change) error {
	return d.withHead(ctx, func(head *Revision) error {
		if _, err := d.checkout.headOn(d.ref); err != nil {
			return err
		}
		to := d.Tip()
		if newer, _ := d.objects.newer(to.id, head.id); newer != to.id {
			to = head
		}
		u, err := d.checkout.planUpdate(ctx, head, to, nil)
		if err != nil {
			return err
		}
		for _, change := range changes {
			if err := checkName(change.Path); err != nil {
				return err
			}
			found, err := head.objects.find(ctx, head.root, change.Path)
			if err != nil {
				return err
			}
			planned := delta{path: change.Path}
			if planned.from, _ = found.split(); !change.Delete {
				planned.to = fileNode(planned.from, localID(change.Data))
			}
			if u.deltas[change.Path] = planned; planned.from.absent() && planned.to.absent() {
				delete(u.deltas, change.Path)
			}
		}
		return u.check()
	})
}

// Restore brings back HEAD's files at or below the paths that were deleted from
// the work tree or the index, and leaves edited ones alone. Call it after Publish
// for files that git-clear removed and the promotion did not change.
func (d *Destination) Restore(ctx context.Context, paths ...string) error {
	if d.access == ReadOnly {
		return errReadOnly
	}
	return d.withHead(ctx, func(head *Revision) error {
		c := d.checkout
		unlock, err := c.git.lock(ctx, c.git.indexPath())
		if err != nil {
			return err
		}
		defer unlock()
		u, err := c.planUpdate(ctx, head, head, nil)
		if err != nil {
			return err
		}
		for _, path := range paths {
			found, err := head.objects.find(ctx, head.root, clean(path))
			var files []delta
			if err == nil && found.isBlob() {
				files = []delta{{path: clean(path), to: found}}
			} else if err == nil {
				files, err = head.objects.files(ctx, head.root, clean(path))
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
	})
}

func (u *update) addIfDeleted(file delta) error {
	x, err := u.index()
	if err != nil {
		return err
	}
	entry := x.get(file.path)
	info, err := os.Lstat(u.path(file.path))
	if err != nil && !isAbsent(err) {
		return err
	}
	replaced := err == nil && info.IsDir() && file.to.isBlob() || u.obstacle(file.path) != ""
	if deleted := entry.absent() || err != nil && !entry.skipped(); !deleted || replaced {
		return nil
	}
	u.deltas[file.path], u.ours[file.path] = delta{file.path, file.to, file.to}, true
	return checkName(file.path)
}
