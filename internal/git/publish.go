package git

import (
	"context"
	"errors"
	"fmt"
	"slices"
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
// nothing changed.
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
		prepared = &draft{base: commit.id, subject: "fast-forward"}
	}
	if prepared.base != tip.id {
		return ErrMoved
	}
	var err error
	switch {
	case commit.id.IsZero():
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
		d.objects.add(prepared.pack)
	}
	d.tip.Store(&Revision{objects: d.objects, id: commit.id, root: commit.root})
	return nil
}

// exclude keeps other rendergate processes out, and cleans up after killed ones.
// A reader does neither.
func (d *Destination) exclude(ctx context.Context) (release func(), err error) {
	if d.access == ReadOnly {
		return func() {}, nil
	}
	git := d.checkout.git
	if release, err = git.exclude(ctx); err != nil {
		return nil, err
	}
	removeStaleLock(git.refPath(d.ref))
	removeStaleLock(git.shallowPath())
	if tracking := d.trackingRef(); tracking != "" {
		removeStaleLock(git.refPath(tracking))
	}
	if d.hasWorkTree {
		if err := d.checkout.recoverKill(ctx); err != nil {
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
	from, err := d.objects.revision(d.local)
	if err != nil {
		return err
	}
	pushing := d.access == Push && commit.id != d.remote
	// Whatever would stop the local half has to stop the push as well. Git's own
	// locks are only tried here, so that a kill during the push leaves none.
	if pushing {
		for _, path := range []string{c.git.indexPath(), c.git.refPath(d.ref)} {
			unlock, err := c.git.lock(ctx, path)
			if err != nil {
				return err
			}
			unlock()
		}
		if _, err := c.checkedUpdate(ctx, d.ref, from, commit, prepared.paths); err != nil {
			return err
		}
		if err := d.push(ctx, commit, prepared); err != nil {
			return err
		}
	}
	if from.id != commit.id || len(prepared.paths) > 0 {
		err = d.advance(ctx, from, commit, prepared)
	} else {
		_, err = c.checkedUpdate(ctx, d.ref, from, commit, nil)
	}
	return d.finish(ctx, commit, pushing, err)
}

// publishBranch pushes outside exclude, so that many branches can be pushed at once.
func (d *Destination) publishBranch(ctx context.Context, commit *Revision, prepared *draft) error {
	git := d.checkout.git
	if err := d.checkMovable(); err != nil {
		return err
	}
	if local, err := git.ref(d.ref); err != nil {
		return err
	} else if local != d.local {
		return ErrMoved
	}
	pushing := d.access == Push && commit.id != d.remote
	if err := d.push(ctx, commit, prepared); err != nil {
		return err
	}
	release, err := d.exclude(ctx)
	if err != nil {
		return d.finish(ctx, commit, pushing, err)
	}
	defer release()
	if err = d.save(ctx, prepared); err == nil {
		err = git.moveRef(ctx, d.ref, d.local, commit.id, prepared.note())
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
		return fmt.Errorf("the commit %s was pushed, but the local branch could not follow: %s", commit.ID(), err.Error())
	} else if err != nil {
		return err
	}
	d.local = commit.id
	if tracking := d.trackingRef(); tracking != "" && d.upstream != nil && !d.remote.IsZero() {
		// Only git status reads this, and the next git fetch corrects it.
		if old, err := d.checkout.git.ref(tracking); err == nil && old != d.remote {
			_ = d.checkout.git.moveRef(ctx, tracking, old, d.remote, "rendergate: update")
		}
	}
	return nil
}

// save writes the fetched and the new objects to the repository, oldest first.
func (d *Destination) save(ctx context.Context, prepared *draft) error {
	git := d.checkout.git
	for len(d.unsaved) > 0 {
		p := d.unsaved[0]
		cut := slices.DeleteFunc(slices.Clone(p.shallow), func(id oid) bool {
			c, err := d.objects.commit(id)
			return err != nil || !slices.ContainsFunc(c.ParentHashes, func(id oid) bool { return !git.objects.has(id) && !p.has(id) })
		})
		if err := git.markShallow(ctx, cut); err != nil {
			return err
		}
		if err := git.savePack(p, git.isPartial()); err != nil {
			return err
		}
		d.unsaved = d.unsaved[1:]
	}
	if prepared.pack == nil {
		return nil
	}
	return git.savePack(prepared.pack, false)
}

// push sends a commit that contains the remote's tip, if pushing was asked for.
func (d *Destination) push(ctx context.Context, commit *Revision, prepared *draft) error {
	if d.access != Push || commit.id == d.remote {
		return nil
	}
	err := d.pushTo.push(ctx, pushRequest{ref: d.ref, from: d.remote, to: commit.id, pack: func(theirs []oid) ([]byte, error) {
		if prepared.pack != nil && prepared.base == d.remote {
			return prepared.data, nil
		}
		return d.unpushed(ctx, commit, theirs)
	}})
	if err == nil {
		d.remote = commit.id
	}
	return err
}

// unpushed packs the commits that a repository with theirs lacks.
func (d *Destination) unpushed(ctx context.Context, commit *Revision, theirs []oid) ([]byte, error) {
	// Where a shallow clone's history ends, it came from the remote.
	theirs = append(theirs, d.checkout.git.shallow()...)
	var ids []oid
	for _, c := range commit.objects.exclusive([]oid{commit.id}, theirs) {
		var err error
		if ids, err = commit.objects.appendNew(ctx, ids, c, c.ParentHashes); err != nil {
			return nil, err
		}
	}
	return commit.objects.packOf(ids)
}
