package git

import (
	"context"
	"errors"
	"strings"
)

// Keeps reports whether a fresh clone could still get a commit, given by its
// full id. It cannot once a pull request was squashed and its branch deleted.
//
// A commit is kept if it is an ancestor or a descendant of HEAD, or on a
// remote-tracking branch of origin. Where a shallow history leaves that open,
// it is kept unless origin says that it does not have it.
func (c *Checkout) Keeps(ctx context.Context, commit string) (bool, error) {
	id, valid := parseID(commit)
	if !valid || id.IsZero() {
		return false, nil
	}
	return c.kept.get(ctx, id, func() (bool, error) { return c.keeps(ctx, id) })
}

func (c *Checkout) keeps(ctx context.Context, id oid) (bool, error) {
	isShallow := len(c.git.shallow()) > 0
	if !isShallow && !c.objects.has(id) {
		return false, nil
	}
	if !c.head.id.IsZero() {
		if _, related := c.objects.newer(c.head.id, id); related {
			return true, nil
		}
	}
	tips, err := c.originBranches()
	if err != nil {
		return false, err
	}
	reached, cut := c.objects.reaches(append(tips, c.head.id), id)
	if reached || !cut {
		return reached, nil
	}
	if c.objects.remote == nil {
		return true, nil
	}
	return serves(ctx, c.objects.remote, id.String())
}

// originBranches gives the tips of origin's branches, as last fetched.
func (c *Checkout) originBranches() ([]oid, error) {
	refs, err := c.git.refs()
	var tips []oid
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
	config, err := opts.config()
	if err != nil {
		return false, err
	}
	return serves(ctx, newRemote(opts, config, config.rewrite(url, "insteadof"), ""), commit)
}

// serves starts with no objects, since a local copy says nothing of the remote.
func serves(ctx context.Context, from *remote, commit string) (bool, error) {
	objects := &store{remote: from}
	id, err := finder{objects: objects, filter: noTrees}.onRemote(ctx, commit)
	if _, isUnknown := errors.AsType[unknownRevision](err); isUnknown {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	_, notCommit := objects.commit(id)
	return notCommit == nil, nil
}
