package git

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/git/gitdir"
	"github.com/rendergate/rendergate/internal/git/objects"
	"github.com/rendergate/rendergate/internal/git/transport"
)

var (
	abbreviation = regexp.MustCompile(`^[0-9a-fA-F]{4,40}$`)
	ancestry     = regexp.MustCompile(`^(?:\^\{(?:commit)?\}|([~^])([0-9]{0,6}))`)
)

// resolve finds a revision in the checkout, or else on its origin.
func (c *Checkout) resolve(ctx context.Context, revision string) (objects.Snapshot, error) {
	return c.resolveIn(ctx, c.objects.Layer(), revision)
}

// resolveIn adds what it fetches to store.
func (c *Checkout) resolveIn(ctx context.Context, store *objects.Store, revision string) (objects.Snapshot, error) {
	name, steps := revision, ""
	if at := strings.IndexAny(revision, "~^"); at >= 0 {
		name, steps = revision[:at], revision[at:]
	}
	finder := finder{objects: store, remote: c.origin, shallow: c.git.Shallow(), haves: objects.Distinct([]objects.ID{c.head.ID})}
	if c.git.IsPartial() {
		finder.filter = objects.NoBlobs
	}
	id, err := c.resolveName(ctx, finder, name)
	for err == nil && steps != "" {
		step := ancestry.FindStringSubmatch(steps)
		if step == nil {
			return objects.Snapshot{}, fault.Errorf(fault.Options, "cannot read the revision %q; give a branch, tag or commit, with ~N or ^N if you like", revision)
		}
		steps = steps[len(step[0]):]
		count := 1
		if step[2] != "" {
			count, _ = strconv.Atoi(step[2])
		}
		if step[1] == "~" {
			for ; err == nil && count > 0; count-- {
				id, err = finder.parent(ctx, id, 1, count)
			}
		} else if step[1] == "^" && count > 0 {
			id, err = finder.parent(ctx, id, count, 1)
		}
	}
	if err != nil {
		return objects.Snapshot{}, fmt.Errorf("cannot find the revision %q: %w", revision, err)
	}
	return finder.objects.At(id)
}

func (c *Checkout) resolveName(ctx context.Context, f finder, name string) (objects.ID, error) {
	if name == "HEAD" || name == "@" {
		if c.head.ID.IsZero() {
			return objects.ID{}, fault.Errorf(fault.Options, "the branch has no commit yet")
		}
		return c.head.ID, nil
	}
	if id, ok := objects.ParseID(name); ok {
		return f.commitOf(ctx, id)
	}
	for _, form := range []string{"%s", "refs/%s", gitdir.TagPrefix + "%s", gitdir.BranchPrefix + "%s", "refs/remotes/%s", "refs/remotes/%s/HEAD", "refs/remotes/origin/%s"} {
		ref := fmt.Sprintf(form, name)
		if !strings.HasPrefix(ref, "refs/") || plumbing.ReferenceName(ref).Validate() != nil {
			continue
		}
		if id, err := c.git.Ref(ref); err != nil {
			return objects.ID{}, err
		} else if !id.IsZero() {
			return f.objects.Peel(ctx, id)
		}
	}
	if id, err := f.expand(name); err != nil || !id.IsZero() {
		return id, err
	}
	if f.remote == nil {
		return objects.ID{}, fault.Errorf(fault.Options, "it is no branch, tag or commit here, and there is no origin to ask; check the name")
	}
	if branch, ok := strings.CutPrefix(strings.TrimPrefix(name, "refs/remotes/"), "origin/"); ok {
		if name = branch; name != "HEAD" {
			name = gitdir.BranchPrefix + branch
		}
	}
	return f.onRemote(ctx, name)
}

// unknownRevision is a remote's clear answer that it has no such thing.
type unknownRevision struct{ error }

func (e unknownRevision) Unwrap() error { return e.error }

// finder gets commits from a remote.
type finder struct {
	objects *objects.Store
	// remote is where the store fetches from, or nil.
	remote         *transport.Remote
	haves, shallow []objects.ID
	filter         string
}

// misnamed is the kind of error for a revision that does not exist.
func (f finder) misnamed() fault.Kind {
	if f.remote == nil {
		return fault.Options
	}
	return f.remote.Misnamed
}

// expand gives the zero id if name abbreviates no commit at hand.
func (f finder) expand(name string) (objects.ID, error) {
	if !abbreviation.MatchString(name) {
		return objects.ID{}, nil
	}
	switch ids := f.objects.CommitsWithPrefix(strings.ToLower(name)); len(ids) {
	case 0:
		return objects.ID{}, nil
	case 1:
		return ids[0], nil
	}
	return objects.ID{}, fault.Errorf(f.misnamed(), "several commits start with %s; give more digits", name)
}

func (f finder) parent(ctx context.Context, id objects.ID, number, depth int) (objects.ID, error) {
	c, err := f.objects.Commit(id)
	if err != nil {
		return objects.ID{}, err
	}
	if number > len(c.ParentHashes) {
		return objects.ID{}, fault.Errorf(f.misnamed(), "the commit %s has no such parent", id)
	}
	return c.ParentHashes[number-1], f.obtain(ctx, c.ParentHashes[number-1], depth)
}

// commitOf obtains a commit, or the one that an annotated tag names.
func (f finder) commitOf(ctx context.Context, id objects.ID) (objects.ID, error) {
	if err := f.obtain(ctx, id, 1); err != nil {
		return objects.ID{}, err
	}
	return f.objects.Peel(ctx, id)
}

// obtain makes sure that a commit is at hand.
func (f finder) obtain(ctx context.Context, id objects.ID, depth int) error {
	if _, _, err := f.objects.Get(id); !errors.Is(err, objects.ErrMissing) {
		return err
	}
	if f.remote == nil || id.IsZero() {
		return fault.Errorf(f.misnamed(), "the commit %s is not in this repository, and there is no origin to fetch it from", id)
	}
	_, err := f.objects.Fetch(ctx, objects.Request{Wants: []objects.ID{id}, Haves: f.haves, Shallow: f.shallow, Depth: depth, Filter: f.filter})
	if transport.IsRefusal(err) {
		// An older server hands out only the tips of its refs.
		err = f.everything(ctx)
	}
	if err == nil && !f.objects.Has(id) {
		err = unknownRevision{fault.Errorf(f.misnamed(), "%s has no commit %s; check the id, and that it was pushed", f.remote.Shown, id)}
	}
	return err
}

// everything fetches the history of all branches and tags, without files if it can.
func (f finder) everything(ctx context.Context) error {
	listed, err := f.remote.List(ctx, gitdir.BranchPrefix, gitdir.TagPrefix)
	maps.DeleteFunc(listed.Refs, func(name string, _ objects.ID) bool {
		return !strings.HasPrefix(name, gitdir.BranchPrefix) && !strings.HasPrefix(name, gitdir.TagPrefix)
	})
	if err != nil || len(listed.Refs) == 0 {
		return err
	}
	_, err = f.objects.Fetch(ctx, objects.Request{Wants: objects.Distinct(slices.Collect(maps.Values(listed.Refs))), Filter: objects.NoTrees})
	return err
}

// onRemote fetches a branch, a tag, a full ref, or a commit by its full or short id.
func (f finder) onRemote(ctx context.Context, name string) (objects.ID, error) {
	if id, ok := objects.ParseID(name); ok {
		return f.commitOf(ctx, id)
	}
	if name != "HEAD" && plumbing.ReferenceName(gitdir.BranchPrefix+name).Validate() != nil {
		return objects.ID{}, fault.Errorf(f.misnamed(), "%q is not a valid branch, tag or commit", name)
	}
	candidates := []string{name, "refs/" + name, gitdir.TagPrefix + name, gitdir.BranchPrefix + name}
	listed, err := f.remote.List(ctx, candidates...)
	if err != nil {
		return objects.ID{}, err
	}
	for _, ref := range candidates {
		if id, ok := listed.Refs[ref]; ok {
			return f.commitOf(ctx, id)
		}
	}
	if abbreviation.MatchString(name) {
		if err := f.everything(ctx); err != nil {
			return objects.ID{}, err
		}
	}
	id, err := f.expand(name)
	if err == nil && id.IsZero() {
		err = unknownRevision{fault.Errorf(f.misnamed(), "%s has no branch, tag or commit %q; check the name", f.remote.Shown, strings.TrimPrefix(name, gitdir.BranchPrefix))}
	}
	return id, err
}
