package git

import (
	"context"

	"github.com/rendergate/rendergate/internal/git/objects"
	"github.com/rendergate/rendergate/internal/git/repopath"
	"github.com/rendergate/rendergate/internal/git/worktree"
)

// Status is how a folder in the work tree and index differs from HEAD.
type Status = worktree.Status

// HasWorkTree reports whether the destination came from OpenCurrent. If not,
// Status is empty, and Preflight and Restore do nothing.
func (d *Destination) HasWorkTree() bool { return d.hasWorkTree }

// withHead runs work on the commit that is checked out now, which another
// process may have moved past Tip, and which with Push may be behind it.
func (d *Destination) withHead(ctx context.Context, work func(head objects.Snapshot) error) error {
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
	err := d.withHead(ctx, func(head objects.Snapshot) (err error) {
		status, err = d.checkout.tree.Status(ctx, head, repopath.Clean(folder))
		return err
	})
	return status, err
}

// Preflight gives the error that Publish would for the state of the checkout: a
// merge, rebase or the like in progress, or an *UncommittedError for edits to
// files that the changes, or the remote's commits, would overwrite or delete. A
// file that is simply deleted, or already holds the new content, is no obstacle.
func (d *Destination) Preflight(ctx context.Context, changes []Change) error {
	return d.withHead(ctx, func(head objects.Snapshot) error {
		if _, err := d.checkout.tree.HeadOn(d.ref); err != nil {
			return err
		}
		to := d.Tip().snapshot
		if newer, _ := d.objects.Newer(to.ID, head.ID); newer != to.ID {
			to = head
		}
		return d.checkout.tree.CheckChanges(ctx, head, to, changes)
	})
}

// Restore brings back HEAD's files at or below the paths that were deleted from
// the work tree or the index, and leaves edited ones alone. Call it after Publish
// for files that git-clear removed and the promotion did not change.
func (d *Destination) Restore(ctx context.Context, paths ...string) error {
	if d.access == ReadOnly {
		return errReadOnly
	}
	if d.opts.DryRun {
		return nil
	}
	return d.withHead(ctx, func(head objects.Snapshot) error {
		return d.checkout.tree.Restore(ctx, head, paths)
	})
}
