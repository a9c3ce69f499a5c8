package git

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/git/gitdir"
	"github.com/rendergate/rendergate/internal/git/objects"
	"github.com/rendergate/rendergate/internal/git/transport"
	"github.com/rendergate/rendergate/internal/git/worktree"
)

// Publish moves the branch to a commit from Prepare: with Push first on the
// remote, never by force, and then locally, where the work tree and index follow
// if there are any. Afterwards Tip is that commit.
//
// Call it also when there is nothing to commit, with nil or Tip: it then pushes
// a local branch that is ahead, and brings up one that is behind, which is how a
// run that was killed after its push gets finished.
//
// It gives ErrMoved, a *RejectedError or an *UncommittedError, wrapped, with
// nothing changed. A push whose answer was lost counts if the remote has the commit.
func (d *Destination) Publish(ctx context.Context, commit *Revision) error {
	if d.access == ReadOnly {
		return errReadOnly
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	tip := d.Tip()
	if commit == nil {
		commit = tip
	}
	prepared := commit.draft
	if prepared == nil {
		prepared = &draft{base: commit.snapshot.ID, subject: "fast-forward"}
	}
	if prepared.base != tip.snapshot.ID {
		return ErrMoved
	}
	if d.unstarted && prepared.pack == nil {
		return nil // There is nothing to propose, so no branch is made.
	}
	if d.opts.DryRun {
		return d.rehearse(ctx, commit, prepared)
	}
	if d.unstarted {
		if err := d.publishStart(ctx, prepared); err != nil {
			return err
		}
	}
	var err error
	switch {
	case commit.snapshot.ID.IsZero():
	case d.checkout == nil:
		err = d.push(ctx, commit, prepared)
	case d.hasWorkTree:
		err = d.publishCurrent(ctx, commit, prepared)
	default:
		err = d.publishBranch(ctx, commit, prepared)
	}
	if err != nil {
		return err
	}
	if prepared.pack != nil {
		d.objects.Add(prepared.pack)
	}
	d.unstarted = false
	d.tip.Store(&Revision{snapshot: objects.Snapshot{Store: d.objects, ID: commit.snapshot.ID, Root: commit.snapshot.Root}})
	return nil
}

// rehearse gives the error that publishing would meet in the checkout. Only a push could show the remote's.
func (d *Destination) rehearse(ctx context.Context, commit *Revision, prepared *draft) error {
	if !d.hasWorkTree || commit.snapshot.ID.IsZero() {
		return nil
	}
	move, err := d.moveTo(commit, prepared)
	if err != nil {
		return err
	}
	return d.checkout.tree.CheckMove(ctx, move)
}

func (d *Destination) moveTo(commit *Revision, prepared *draft) (worktree.Move, error) {
	from, err := d.objects.At(d.local)
	return worktree.Move{Ref: d.ref, From: from, To: commit.snapshot, Ours: prepared.paths, Note: prepared.note()}, err
}

// exclude keeps other rendergate processes out, and cleans up after killed ones.
// A reader does neither, and nor does a dry run.
func (d *Destination) exclude(ctx context.Context) (release func(), err error) {
	if d.access == ReadOnly || d.opts.DryRun {
		return func() {}, nil
	}
	git := d.checkout.git
	if release, err = git.Exclude(ctx); err != nil {
		return nil, err
	}
	gitdir.RemoveStaleLock(git.RefPath(d.ref))
	gitdir.RemoveStaleLock(git.ShallowPath())
	if tracking := d.trackingRef(); tracking != "" {
		gitdir.RemoveStaleLock(git.RefPath(tracking))
	}
	if d.hasWorkTree {
		if err := d.checkout.tree.RecoverKill(ctx); err != nil {
			release()
			return nil, err
		}
	}
	return release, nil
}

func (d *Destination) publishCurrent(ctx context.Context, commit *Revision, prepared *draft) error {
	release, err := d.exclude(ctx)
	if err != nil {
		return err
	}
	defer release()
	c := d.checkout
	move, err := d.moveTo(commit, prepared)
	if err != nil {
		return err
	}
	pushing := d.access == Push && commit.snapshot.ID != d.remote
	// Whatever would stop the local half has to stop the push as well. Git's own
	// locks are only tried here, so that a kill during the push leaves none.
	if pushing {
		for _, path := range []string{c.git.IndexPath(), c.git.RefPath(d.ref)} {
			unlock, err := c.git.Lock(ctx, path)
			if err != nil {
				return err
			}
			unlock()
		}
		if err := c.tree.CheckMove(ctx, move); err != nil {
			return err
		}
		if err := d.push(ctx, commit, prepared); err != nil {
			return err
		}
	}
	if move.From.ID != commit.snapshot.ID || len(prepared.paths) > 0 {
		err = c.tree.Advance(ctx, move, func() error { return d.save(ctx, prepared) })
	} else {
		err = c.tree.CheckMove(ctx, move)
	}
	return d.finish(ctx, commit, pushing, err)
}

// publishBranch pushes outside exclude, so that many branches can be pushed at once.
func (d *Destination) publishBranch(ctx context.Context, commit *Revision, prepared *draft) error {
	git := d.checkout.git
	if err := d.checkMovable(); err != nil {
		return err
	}
	if local, err := git.Ref(d.ref); err != nil {
		return err
	} else if local != d.local {
		return ErrMoved
	}
	pushing := d.access == Push && commit.snapshot.ID != d.remote
	if err := d.push(ctx, commit, prepared); err != nil {
		return err
	}
	release, err := d.exclude(ctx)
	if err != nil {
		return d.finish(ctx, commit, pushing, err)
	}
	defer release()
	note := prepared.note()
	if d.access == Push && d.start != nil {
		note += pushedMark
	}
	if err = d.save(ctx, prepared); err == nil {
		err = git.MoveRef(ctx, d.ref, d.local, commit.snapshot.ID, note)
	}
	if pushing && errors.Is(err, ErrMoved) {
		// The commit has landed, and another process has already fetched or built on it.
		return nil
	}
	return d.finish(ctx, commit, pushing, err)
}

// finish takes the outcome of moving the local branch.
func (d *Destination) finish(ctx context.Context, commit *Revision, pushed bool, err error) error {
	if err != nil && pushed {
		// Not wrapped: the caller must not take this for "nothing happened".
		return fault.Reword(err, fmt.Sprintf("the commit %s was pushed, but the local branch could not follow: %s", commit.ID(), err))
	} else if err != nil {
		return err
	}
	d.local = commit.snapshot.ID
	if tracking := d.trackingRef(); tracking != "" && d.upstream != nil && !d.remote.IsZero() {
		// Only git status reads this, and the next git fetch corrects it.
		if old, err := d.checkout.git.Ref(tracking); err == nil && old != d.remote {
			_ = d.checkout.git.MoveRef(ctx, tracking, old, d.remote, "rendergate: update")
		}
	}
	return nil
}

// save writes the fetched and the new objects to the repository, oldest first.
func (d *Destination) save(ctx context.Context, prepared *draft) error {
	git := d.checkout.git
	if d.unstarted {
		if err := d.start.save(ctx, &draft{}); err != nil {
			return err
		}
	}
	for len(d.unsaved) > 0 {
		p := d.unsaved[0]
		cut := slices.DeleteFunc(slices.Clone(p.Shallow), func(id objects.ID) bool {
			c, err := d.objects.Commit(id)
			return err != nil || !slices.ContainsFunc(c.ParentHashes, func(id objects.ID) bool { return !git.Objects.Has(id) && !p.Has(id) })
		})
		if err := git.MarkShallow(ctx, cut); err != nil {
			return err
		}
		if err := git.SavePack(p, git.IsPartial()); err != nil {
			return err
		}
		d.unsaved = d.unsaved[1:]
	}
	if prepared.pack == nil {
		return nil
	}
	return git.SavePack(prepared.pack, false)
}

// push sends a commit that contains the remote's tip, if pushing was asked for.
func (d *Destination) push(ctx context.Context, commit *Revision, prepared *draft) error {
	if d.access != Push || commit.snapshot.ID == d.remote {
		return nil
	}
	err := d.pushTo.Push(ctx, transport.PushRequest{Ref: d.ref, From: d.remote, To: commit.snapshot.ID, Pack: func(theirs []objects.ID) ([]byte, error) {
		if prepared.pack != nil && (prepared.base == d.remote || d.unstarted) {
			return prepared.data, nil
		}
		return d.unpushed(ctx, commit, theirs)
	}})
	if err == nil {
		d.remote = commit.snapshot.ID
	}
	return err
}

// unpushed packs the commits that a repository with theirs lacks.
func (d *Destination) unpushed(ctx context.Context, commit *Revision, theirs []objects.ID) ([]byte, error) {
	// Where a shallow clone's history ends, it came from the remote.
	theirs = append(theirs, d.checkout.git.Shallow()...)
	var ids []objects.ID
	for _, c := range commit.snapshot.Store.Exclusive([]objects.ID{commit.snapshot.ID}, theirs) {
		var err error
		if ids, err = commit.snapshot.Store.AppendNew(ctx, ids, c, c.ParentHashes); err != nil {
			return nil, err
		}
	}
	return commit.snapshot.Store.PackOf(ids)
}
