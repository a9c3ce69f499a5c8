package git

import (
	"context"
	"maps"
	"slices"

	"github.com/rendergate/rendergate/internal/git/objects"
	"github.com/rendergate/rendergate/internal/git/repopath"
)

// Dirty gives those of the files, in the order and form given, that differ from
// HEAD, are untracked (ignored ones too) or lie outside the checkout. A path is
// absolute, or starts at the root. A file reached through a link is dirty if the
// link or its target is. One in a submodule is compared with the commit that
// HEAD records for it. Line-end conversion and the executable bit are no
// difference. Each file is looked at only once in the life of the Checkout.
func (c *Checkout) Dirty(ctx context.Context, paths []string) ([]string, error) {
	return c.tree.Dirty(ctx, paths)
}

// Ignored gives those of the paths, in the order and form given, that are
// untracked and that git ignores, as `git check-ignore` says. A path in a
// submodule is judged by that submodule, and one in a linked folder as the file
// that it leads to. The index is read once in the life of the Checkout.
func (c *Checkout) Ignored(ctx context.Context, paths []string) ([]string, error) {
	return c.tree.Ignored(ctx, paths)
}

// HoldsLF reports whether git holds a file with LF, or would once it is added,
// although data, its content in the work tree, has CRLF. Any doubt gives false.
func (c *Checkout) HoldsLF(ctx context.Context, path string, data []byte) bool {
	return c.tree.HoldsLF(ctx, path, data)
}

// ChangedSince lists, sorted, the files that differ between a revision (as
// FilesAt reads it) and the work tree, untracked ones included unless they are
// ignored. Files that a sparse checkout leaves out count as they are in the
// index. For a submodule it lists the files inside, or if they cannot be
// compared, the submodule's own path.
func (c *Checkout) ChangedSince(ctx context.Context, revision string) ([]string, error) {
	base, err := c.resolve(ctx, revision)
	if err != nil {
		return nil, err
	}
	return c.changedFrom(ctx, base, "")
}

// ChangedIn is ChangedSince for one folder, and costs only what that holds. It needs the Files of a checkout.
func (f *Files) ChangedIn(ctx context.Context, folder string) ([]string, error) {
	if f.top.checkout == nil {
		return nil, ErrNoCheckout
	}
	folder = repopath.Clean(folder)
	changed, err := f.top.checkout.changedFrom(ctx, f.top.snapshot, folder)
	return slices.DeleteFunc(changed, func(name string) bool { return name != folder && !repopath.IsBelow(name, folder) }), err
}

func (c *Checkout) changedFrom(ctx context.Context, base objects.Snapshot, dir string) ([]string, error) {
	changed, submodules, err := c.tree.ChangedFrom(ctx, base, dir)
	if err != nil {
		return nil, err
	}
	for _, s := range submodules {
		inside, err := c.submodule(s.Path).ChangedSince(ctx, s.To.ID.String())
		if err != nil {
			continue
		}
		delete(changed, s.Path)
		for _, name := range inside {
			changed[repopath.Join(s.Path, name)] = true
		}
	}
	return slices.Sorted(maps.Keys(changed)), ctx.Err()
}
