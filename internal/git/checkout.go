package git

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
)

// Checkout is a work tree with its repository. It is safe for concurrent use.
// Head and Dirty describe it as it was when found, whatever is committed later.
type Checkout struct {
	opts    Options
	root    string
	git     *gitDir
	objects *store
	head    *Revision

	dirt       dirt
	kept       answers[bool]
	submodules sync.Map
	looked     sync.Once
	lookAtHead *workTree
}

// Find opens the checkout that encloses path, which need not exist yet. It
// writes nothing. The error wraps ErrNoCheckout if there is none.
func Find(path string, opts Options) (*Checkout, error) {
	start, err := realPath(path)
	if err != nil {
		return nil, err
	}
	for dir := start; ; dir = filepath.Dir(dir) {
		if c, err := openCheckout(dir, opts); !errors.Is(err, errNoGitDir) {
			return c, err
		}
		if dir == filepath.Dir(dir) {
			return nil, fmt.Errorf("%s is %w", path, ErrNoCheckout)
		}
	}
}

func openCheckout(root string, opts Options) (*Checkout, error) {
	git, err := openGitDir(opts, filepath.Join(root, ".git"))
	if err != nil {
		return nil, err
	}
	c := &Checkout{opts: opts, root: root, git: git, objects: &store{disk: git.objects}}
	if origin := git.config.origin(); origin != "" {
		c.objects.remote = newRemote(opts, git.config, git.config.rewrite(origin, "insteadof"), root)
	}
	c.head, err = c.current()
	return c, err
}

// current reads HEAD afresh.
func (c *Checkout) current() (*Revision, error) {
	_, id, err := c.git.head()
	if err != nil {
		return nil, err
	}
	return c.objects.revision(id)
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
		if _, linkErr := os.Readlink(path); linkErr == nil || !isAbsent(err) || path == filepath.Dir(path) {
			return "", fmt.Errorf("cannot follow %s: %w", path, err)
		}
	}
}

// Root is the work tree's absolute path, free of links.
func (c *Checkout) Root() string { return c.root }

// Head is the id of the commit that was checked out, or "" on an unborn branch.
func (c *Checkout) Head() string { return c.head.ID() }

// Origin is the URL of the remote "origin" without credentials, or "".
func (c *Checkout) Origin() string { return StripCredentials(c.git.config.origin()) }

// Rel turns a path on disk, which need not exist, into a path in the
// repository. It gives "." for the root, and an error outside it or inside .git.
func (c *Checkout) Rel(path string) (string, error) {
	absolute, err := realPath(path)
	if err != nil {
		return "", err
	}
	name, inside := c.inside(absolute)
	if !inside {
		return "", fmt.Errorf("%s is outside the checkout %s", path, c.root)
	}
	if name == "." {
		return name, nil
	}
	return name, checkName(name)
}

func (c *Checkout) inside(absolute string) (string, bool) {
	relative, err := filepath.Rel(c.root, absolute)
	return filepath.ToSlash(relative), err == nil && filepath.IsLocal(relative)
}

// submodule gives nil for one that is not checked out.
func (c *Checkout) submodule(name string) *Checkout {
	open, _ := c.submodules.LoadOrStore(name, sync.OnceValue(func() *Checkout {
		// Its origin is named by the source, not by the user.
		opts := c.opts
		opts.Trusted, opts.distrustOrigin = append([]string{c.git.config.origin()}, opts.Trusted...), true
		sub, err := openCheckout(filepath.Join(c.root, filepath.FromSlash(name)), opts)
		if err != nil {
			return nil
		}
		return sub
	}))
	return open.(func() *Checkout)()
}
