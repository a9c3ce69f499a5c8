package git

import (
	"context"
	"errors"
	"strings"

	"github.com/rendergate/rendergate/internal/git/objects"
	"github.com/rendergate/rendergate/internal/git/transport"
)

// Keeps reports whether a fresh clone could still get a commit, given by its
// full id. It cannot once a pull request was squashed and its branch deleted.
//
// A commit is kept if it is an ancestor or a descendant of HEAD, or on a
// remote-tracking branch of origin. Where a shallow history leaves that open,
// it is kept unless origin says that it does not have it. A repository with no
// origin knows only of the commits that it has.
func (c *Checkout) Keeps(ctx context.Context, commit string) (bool, error) {
	id, valid := objects.ParseID(commit)
	if !valid || id.IsZero() {
		return false, nil
	}
	return c.kept.get(ctx, id, func() (bool, error) { return c.keeps(ctx, id) })
}

func (c *Checkout) keeps(ctx context.Context, id objects.ID) (bool, error) {
	isShallow := len(c.git.Shallow()) > 0
	if !isShallow && !c.objects.Has(id) {
		// With no origin the files may have been copied here, from a repository that still has it.
		return c.origin == nil, nil
	}
	if !c.head.ID.IsZero() {
		if _, related := c.objects.Newer(c.head.ID, id); related {
			return true, nil
		}
	}
	tips, err := c.originBranches()
	if err != nil {
		return false, err
	}
	reached, cut := c.objects.Reaches(append(tips, c.head.ID), id)
	if reached || !cut {
		return reached, nil
	}
	if c.origin == nil {
		return true, nil
	}
	return serves(ctx, c.origin, id.String())
}

// originBranches gives the tips of origin's branches, as last fetched.
func (c *Checkout) originBranches() ([]objects.ID, error) {
	refs, err := c.git.Refs()
	var tips []objects.ID
	for name, id := range refs {
		if strings.HasPrefix(name, "refs/remotes/origin/") {
			tips = append(tips, id)
		}
	}
	return tips, err
}

// Serves reports whether Fetch would find a commit in the repository at url. It
// downloads no trees or files where the server allows.
func Serves(ctx context.Context, opts Options, url, commit string) (bool, error) {
	settings, err := opts.config()
	if err != nil {
		return false, err
	}
	return serves(ctx, opts.remote(settings, settings.Rewrite(url, "insteadof"), ""), commit)
}

// serves starts with no objects, since a local copy says nothing of the remote.
func serves(ctx context.Context, from *transport.Remote, commit string) (bool, error) {
	store := objects.NewStore(nil, from)
	id, err := finder{objects: store, remote: from, filter: objects.NoTrees}.onRemote(ctx, commit)
	if _, isUnknown := errors.AsType[unknownRevision](err); isUnknown {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	_, notCommit := store.Commit(id)
	return notCommit == nil, nil
}
