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
)

var (
	abbreviation = regexp.MustCompile(`^[0-9a-fA-F]{4,40}$`)
	ancestry     = regexp.MustCompile(`^(?:\^\{(?:commit)?\}|([~^])([0-9]{0,6}))`)
)

// resolve finds a revision in the checkout, or else on its origin.
func (c *Checkout) resolve(ctx context.Context, revision string) (*Revision, error) {
	name, steps := revision, ""
	if at := strings.IndexAny(revision, "~^"); at >= 0 {
		name, steps = revision[:at], revision[at:]
	}
	finder := finder{objects: c.objects.layer(), shallow: c.git.shallow(), haves: distinct([]oid{c.head.id})}
	if c.git.isPartial() {
		finder.filter = noBlobs
	}
	id, err := c.resolveName(ctx, finder, name)
	for err == nil && steps != "" {
		step := ancestry.FindStringSubmatch(steps)
		if step == nil {
			return nil, fmt.Errorf("cannot read the revision %q; give a branch, tag or commit, with ~N or ^N if you like", revision)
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
		return nil, fmt.Errorf("cannot find the revision %q: %w", revision, err)
	}
	return finder.objects.revision(id)
}

func (c *Checkout) resolveName(ctx context.Context, f finder, name string) (oid, error) {
	if name == "HEAD" || name == "@" {
		if c.head.id.IsZero() {
			return oid{}, errors.New("the branch has no commit yet")
		}
		return c.head.id, nil
	}
	if id, ok := parseID(name); ok {
		return f.commitOf(ctx, id)
	}
	for _, form := range []string{"%s", "refs/%s", tagPrefix + "%s", branchPrefix + "%s", "refs/remotes/%s", "refs/remotes/%s/HEAD", "refs/remotes/origin/%s"} {
		ref := fmt.Sprintf(form, name)
		if !strings.HasPrefix(ref, "refs/") || plumbing.ReferenceName(ref).Validate() != nil {
			continue
		}
		if id, err := c.git.ref(ref); err != nil {
			return oid{}, err
		} else if !id.IsZero() {
			return f.objects.peel(ctx, id)
		}
	}
	if id, err := f.expand(name); err != nil || !id.IsZero() {
		return id, err
	}
	if f.objects.remote == nil {
		return oid{}, errors.New("it is no branch, tag or commit here, and there is no origin to ask; check the name")
	}
	if branch, ok := strings.CutPrefix(strings.TrimPrefix(name, "refs/remotes/"), "origin/"); ok {
		if name = branch; name != "HEAD" {
			name = branchPrefix + branch
		}
	}
	return f.onRemote(ctx, name)
}

// unknownRevision is a remote's clear answer that it has no such thing.
type unknownRevision struct{ error }

// finder gets commits from a remote.
type finder struct {
	objects        *store
	haves, shallow []oid
	filter         string
}

// expand gives the zero id if name abbreviates no commit at hand.
func (f finder) expand(name string) (oid, error) {
	if !abbreviation.MatchString(name) {
		return oid{}, nil
	}
	switch ids := f.objects.commitsWithPrefix(strings.ToLower(name)); len(ids) {
	case 0:
		return oid{}, nil
	case 1:
		return ids[0], nil
	}
	return oid{}, fmt.Errorf("several commits start with %s; give more digits", name)
}

func (f finder) parent(ctx context.Context, id oid, number, depth int) (oid, error) {
	c, err := f.objects.commit(id)
	if err != nil {
		return oid{}, err
	}
	if number > len(c.ParentHashes) {
		return oid{}, fmt.Errorf("the commit %s has no such parent", id)
	}
	return c.ParentHashes[number-1], f.obtain(ctx, c.ParentHashes[number-1], depth)
}

// commitOf obtains a commit, or the one that an annotated tag names.
func (f finder) commitOf(ctx context.Context, id oid) (oid, error) {
	if err := f.obtain(ctx, id, 1); err != nil {
		return oid{}, err
	}
	return f.objects.peel(ctx, id)
}

// obtain makes sure that a commit is at hand.
func (f finder) obtain(ctx context.Context, id oid, depth int) error {
	if _, _, err := f.objects.get(id); !errors.Is(err, errMissing) {
		return err
	}
	if f.objects.remote == nil || id.IsZero() {
		return fmt.Errorf("the commit %s is not in this repository, and there is no origin to fetch it from", id)
	}
	_, err := f.objects.fetch(ctx, fetchRequest{wants: []oid{id}, haves: f.haves, shallow: f.shallow, depth: depth, filter: f.filter})
	if refused := (*refusal)(nil); errors.As(err, &refused) {
		// An older server hands out only the tips of its refs.
		err = f.everything(ctx)
	}
	if err == nil && !f.objects.has(id) {
		err = unknownRevision{fmt.Errorf("%s has no commit %s; check the id, and that it was pushed", f.objects.remote.shown, id)}
	}
	return err
}

// everything fetches the history of all branches and tags, without files if it can.
func (f finder) everything(ctx context.Context) error {
	listed, err := f.objects.remote.list(ctx, branchPrefix, tagPrefix)
	maps.DeleteFunc(listed.refs, func(name string, _ oid) bool {
		return !strings.HasPrefix(name, branchPrefix) && !strings.HasPrefix(name, tagPrefix)
	})
	if err != nil || len(listed.refs) == 0 {
		return err
	}
	_, err = f.objects.fetch(ctx, fetchRequest{wants: distinct(slices.Collect(maps.Values(listed.refs))), filter: noTrees})
	return err
}

// onRemote fetches a branch, a tag, a full ref, or a commit by its full or short id.
func (f finder) onRemote(ctx context.Context, name string) (oid, error) {
	if id, ok := parseID(name); ok {
		return f.commitOf(ctx, id)
	}
	if name != "HEAD" && plumbing.ReferenceName(branchPrefix+name).Validate() != nil {
		return oid{}, fmt.Errorf("%q is not a valid branch, tag or commit", name)
	}
	candidates := []string{name, "refs/" + name, tagPrefix + name, branchPrefix + name}
	listed, err := f.objects.remote.list(ctx, candidates...)
	if err != nil {
		return oid{}, err
	}
	for _, ref := range candidates {
		if id, ok := listed.refs[ref]; ok {
			return f.commitOf(ctx, id)
		}
	}
	if abbreviation.MatchString(name) {
		if err := f.everything(ctx); err != nil {
			return oid{}, err
		}
	}
	id, err := f.expand(name)
	if err == nil && id.IsZero() {
		err = unknownRevision{fmt.Errorf("%s has no branch, tag or commit %q; check the name", f.objects.remote.shown, strings.TrimPrefix(name, branchPrefix))}
	}
	return id, err
}
