package git

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"github.com/rendergate/rendergate/internal/git/config"
	"github.com/rendergate/rendergate/internal/git/objects"
)

// FilesAt gives the files of a revision. That is a branch, origin/BRANCH, a tag,
// HEAD, or a full or short id, followed by any ~N and ^N. What the checkout lacks
// is fetched from origin, and the checkout is not changed. A submodule has its
// files if it is checked out, and is else an empty folder.
func (c *Checkout) FilesAt(ctx context.Context, revision string) (*Files, error) {
	top, err := c.originAt(ctx, revision)
	if err != nil {
		return nil, err
	}
	return newFiles(top), nil
}

// Fetch is FilesAt for the repository at url, which may be a local path. Ref is a
// branch, a tag, a full ref, a full or short id, or "" for the default branch.
// It fetches that one commit, unless the id is short or the server is old, and
// leaves the files' content for later where the server allows. The environment's
// token is sent only if opts trusts the host. An unknown repository or ref is a
// fault of the options if opts.Trusted has the URL, else of the source.
func Fetch(ctx context.Context, opts Options, url, ref string) (*Files, error) {
	settings, err := opts.config()
	if err != nil {
		return nil, err
	}
	top, err := fetchOrigin(ctx, opts, settings, url, cmp.Or(ref, "HEAD"))
	if err != nil {
		return nil, err
	}
	return newFiles(top), nil
}

// origin is the commit of one repository that a part of Files comes from.
type origin struct {
	snapshot objects.Snapshot
	// checkout is nil for a commit that was fetched from url.
	checkout *Checkout
	url      string
	opts     Options
	settings *config.Config

	// A submodule lies at path in outer.
	outer *origin
	path  string
	depth int

	// failure keeps a host that is down from being tried for each stage.
	failure atomic.Pointer[error]
}

func (c *Checkout) originAt(ctx context.Context, revision string) (*origin, error) {
	found, err := c.resolve(ctx, revision)
	return &origin{snapshot: found, checkout: c}, err
}

func fetchOrigin(ctx context.Context, opts Options, settings *config.Config, url, ref string) (*origin, error) {
	opts.namedBySource = !slices.Contains(opts.Trusted, url)
	from := opts.remote(settings, settings.Rewrite(url, "insteadof"), "")
	store := objects.NewStore(nil, from)
	id, err := finder{objects: store, remote: from, filter: objects.NoBlobs}.onRemote(ctx, ref)
	if err != nil {
		return nil, err
	}
	found, err := store.At(id)
	return &origin{snapshot: found, url: url, opts: opts, settings: settings}, err
}

func (o *origin) lacks(id objects.ID) bool {
	return o.snapshot.Store.CanFetch() && !o.snapshot.Store.Has(id)
}

// fetch gets those of the blobs that are missing.
func (o *origin) fetch(ctx context.Context, ids []objects.ID) error {
	if !slices.ContainsFunc(ids, o.lacks) {
		return nil
	}
	if failed := o.failure.Load(); failed != nil {
		return *failed
	}
	err := o.blame(o.download(ctx, ids))
	if err != nil && ctx.Err() == nil {
		o.failure.Store(&err)
	}
	return err
}

func (o *origin) download(ctx context.Context, ids []objects.ID) error {
	store := o.snapshot.Store
	err := store.Need(ctx, ids)
	if o.checkout != nil || ctx.Err() != nil || store.HasAll(ids) {
		return err
	}
	// A host may leave blobs out and then not give them by id. Each has its own way to refuse.
	_, err = store.Fetch(ctx, objects.Request{Wants: []objects.ID{o.snapshot.ID}, Depth: 1})
	return err
}
