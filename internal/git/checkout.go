package git

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/git/disk"
	"github.com/rendergate/rendergate/internal/git/gitdir"
	"github.com/rendergate/rendergate/internal/git/objects"
	"github.com/rendergate/rendergate/internal/git/repopath"
	"github.com/rendergate/rendergate/internal/git/transport"
	"github.com/rendergate/rendergate/internal/git/worktree"
)

// Checkout is a work tree with its repository. It is safe for concurrent use.
// Head and Dirty describe it as it was when found, whatever is committed later.
type Checkout struct {
	opts    Options
	root    string
	git     *gitdir.Dir
	objects *objects.Store
	// origin is nil if there is no such remote.
	origin *transport.Remote
	head   objects.Snapshot
	tree   *worktree.Tree

	kept       answers[bool]
	submodules sync.Map
}

// Find opens the checkout that encloses path, which need not exist yet. It
// writes nothing. The error wraps ErrNoCheckout if there is none.
func Find(path string, opts Options) (*Checkout, error) {
	start, err := realPath(path)
	if err != nil {
		return nil, err
	}
	for dir := start; ; dir = filepath.Dir(dir) {
		if c, err := openCheckout(dir, opts); !errors.Is(err, gitdir.ErrNone) {
			return c, err
		}
		if dir == filepath.Dir(dir) {
			return nil, fmt.Errorf("%s is %w", path, ErrNoCheckout)
		}
	}
}

func openCheckout(root string, opts Options) (*Checkout, error) {
	git, err := gitdir.Open(opts.env, filepath.Join(root, ".git"))
	if err != nil {
		return nil, err
	}
	c := &Checkout{opts: opts, root: root, git: git, objects: objects.NewStore(git.Objects, nil)}
	if origin := git.Config.Origin(); origin != "" {
		c.origin = opts.remote(git.Config, git.Config.Rewrite(origin, "insteadof"), root)
		c.objects = objects.NewStore(git.Objects, c.origin)
	}
	if c.head, err = c.current(); err != nil {
		return nil, err
	}
	c.tree = worktree.New(root, git, c.head, c.submoduleTree)
	return c, nil
}

// current reads HEAD afresh.
func (c *Checkout) current() (objects.Snapshot, error) {
	_, id, err := c.git.Head()
	if err != nil {
		return objects.Snapshot{}, err
	}
	return c.objects.At(id)
}

// realPath makes path absolute, and follows the links in as much of it as exists.
func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	for rest := ""; ; path, rest = filepath.Dir(path), filepath.Join(filepath.Base(path), rest) {
		target, err := filepath.EvalSymlinks(path)
		if err == nil {
			return filepath.Join(target, rest), nil
		}
		if _, linkErr := os.Readlink(path); linkErr == nil || !disk.IsAbsent(err) || path == filepath.Dir(path) {
			return "", fmt.Errorf("cannot follow %s: %w", path, err)
		}
	}
}

// Root is the work tree's absolute path, free of links.
func (c *Checkout) Root() string { return c.root }

// Head is the id of the commit that was checked out, or "" on an unborn branch.
func (c *Checkout) Head() string { return c.head.Hex() }

// Origin is the URL of the remote "origin" without credentials, or "".
func (c *Checkout) Origin() string { return StripCredentials(c.git.Config.Origin()) }

// Rel turns a path on disk, which need not exist, into a path in the
// repository. It gives "." for the root, and an error outside it or inside .git.
func (c *Checkout) Rel(path string) (string, error) {
	absolute, err := realPath(path)
	if err != nil {
		return "", err
	}
	name, inside := c.tree.Inside(absolute)
	if !inside {
		return "", fault.Errorf(fault.Options, "%s is outside the checkout %s", path, c.root)
	}
	if name == "." {
		return name, nil
	}
	return name, repopath.Check(name)
}

// submodule gives nil for one that is not checked out.
func (c *Checkout) submodule(name string) *Checkout {
	open, _ := c.submodules.LoadOrStore(name, sync.OnceValue(func() *Checkout {
		// Its origin is named by the source, not by the user.
		opts := c.opts
		opts.Trusted, opts.distrustOrigin = append([]string{c.git.Config.Origin()}, opts.Trusted...), true
		opts.namedBySource = true
		sub, err := openCheckout(filepath.Join(c.root, filepath.FromSlash(name)), opts)
		if err != nil {
			return nil
		}
		return sub
	}))
	return open.(func() *Checkout)()
}

func (c *Checkout) submoduleTree(name string) *worktree.Tree {
	if sub := c.submodule(name); sub != nil {
		return sub.tree
	}
	return nil
}
