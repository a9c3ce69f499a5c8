// Package remotebase fetches the git repositories and files that a
// kustomization names by URL, with no git binary.
package remotebase

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/git"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/memo"
	"github.com/rendergate/rendergate/internal/source"
)

// Options hold for a whole run. The zero value is usable.
type Options struct {
	// Getenv reads the environment. Nil stands for an empty one.
	Getenv func(string) string
	// Allow, if set, may refuse a URL, which holds no credentials. It is asked about
	// redirects, submodules and file:// URLs too.
	Allow func(url string) error
	// Checkout and Trusted say which git hosts get the environment's token, as in
	// git.Options.
	Checkout *git.Checkout
	Trusted  []string
}

// Base is a fetched entry.
type Base = inputs.Base

// Fetcher fetches each entry once. It is safe for concurrent use.
type Fetcher struct {
	options Options
	bases   memo.Table[[2]string, Base]
	clones  memo.Table[gitEntry, Base]
	pool    memo.Table[struct{}, *http.Transport]

	mutex    sync.Mutex
	scratch  string
	isClosed bool
}

// New does no I/O.
func New(options Options) *Fetcher {
	if options.Getenv == nil {
		options.Getenv = func(string) string { return "" }
	}
	return &Fetcher{options: options}
}

// Fetch makes an entry readable. A pinnedRevision that is a commit is used in
// place of the entry's ref. A file cannot be pinned: compare its Revision.
func (f *Fetcher) Fetch(ctx context.Context, entry, pinnedRevision string) (Base, error) {
	if strings.HasPrefix(pinnedRevision, "sha256:") {
		pinnedRevision = ""
	}
	return f.bases.Do(ctx, [2]string{entry, pinnedRevision}, func() (Base, error) {
		base, err := f.fetch(ctx, entry, pinnedRevision)
		if err != nil {
			return Base{}, fault.Errorf(fault.Source, "cannot fetch %s: %w", Redact(entry), err)
		}
		base.URL = Redact(entry)
		return base, nil
	})
}

// fetch keeps Kustomize's order: a file of resources first, then a repository.
func (f *Fetcher) fetch(ctx context.Context, entry, commit string) (Base, error) {
	repository, isGit := parseGit(entry)
	switch {
	case strings.HasSuffix(Redact(entry), "://..."):
		return Base{}, errors.New("not a valid URL; percent-encode any special characters in its password")
	case isGit && (commit != "" || !isWeb(entry)):
		return f.checkOut(ctx, repository, commit)
	case !isWeb(entry):
		return Base{}, errors.New("it is neither an http(s) URL nor a git repository with a path inside it")
	}
	data, fileErr := f.download(ctx, entry)
	if fileErr == nil && (!isGit || isPlainlyAFile(entry, data)) {
		return f.save(entry, data)
	}
	if !isGit || ctx.Err() != nil {
		return Base{}, cmp.Or(fileErr, ctx.Err())
	}
	base, gitErr := f.checkOut(ctx, repository, "")
	switch {
	case gitErr == nil:
		return base, nil
	case base.Root.Dir() != "":
		return Base{}, gitErr
	case fileErr == nil && ctx.Err() == nil && !isPlainlyARepository(entry):
		return f.save(entry, data)
	case fileErr == nil || isPlainlyARepository(entry):
		return Base{}, gitErr
	}
	both := fmt.Errorf("as a file: %w; as a git repository: %w", fileErr, gitErr)
	if fault.KindOf(gitErr) == fault.Temporary {
		// Whatever the file's answer was, the repository may be there next time.
		return Base{}, fault.Reword(gitErr, both.Error())
	}
	return Base{}, both
}

// checkOut gives a Root with its error if the repository was reached.
func (f *Fetcher) checkOut(ctx context.Context, entry gitEntry, commit string) (Base, error) {
	wanted := entry
	wanted.subpath, wanted.ref = "", cmp.Or(commit, entry.ref)
	base, err := f.clones.Do(ctx, wanted, func() (Base, error) { return f.clone(ctx, wanted) })
	if err != nil {
		return Base{}, err
	}
	base.Repo, base.Ref, base.Subpath = Redact(entry.repo), entry.ref, entry.originPath()
	root := base.Root.During(ctx)
	base.Path, err = root.Resolve(filepath.Join(root.Dir(), filepath.FromSlash(entry.subpath)))
	if failure := root.Failure(); failure != nil {
		return base, failure
	}
	if _, isOutside := errors.AsType[*source.OutsideError](err); isOutside {
		return base, fmt.Errorf("%s is a link that leads out of the repository; name a folder inside it", entry.subpath)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return base, fmt.Errorf("commit %s has no folder %s; check the path and the ref", base.Revision, entry.subpath)
	}
	if err != nil || !root.IsDir(base.Path) {
		return base, fmt.Errorf("%s is not a folder; name one with a kustomization, or give the file's own https URL", entry.subpath)
	}
	return base, nil
}

func (f *Fetcher) clone(ctx context.Context, entry gitEntry) (Base, error) {
	if f.options.Allow != nil {
		if err := f.options.Allow(Redact(entry.repo)); err != nil {
			return Base{}, err
		}
	}
	dir, err := f.newFolder()
	if err != nil {
		return Base{}, err
	}
	packs, err := f.newFolder()
	if err != nil {
		return Base{}, err
	}
	options := git.Options{
		Getenv: f.options.Getenv, Allow: f.options.Allow, Checkout: f.options.Checkout, Trusted: f.options.Trusted,
		Scratch: packs, Submodules: entry.submodules,
	}
	commit := timed{timeout: entry.timeout}
	limited, cancel := commit.limit(ctx)
	defer cancel()
	if commit.Files, err = git.Fetch(limited, options, entry.repo, entry.ref); err != nil {
		return Base{}, explainTimeout(limited, err)
	}
	root, err := source.Mount(ctx, dir, commit)
	return Base{Root: root, Revision: commit.ID()}, err
}

func (f *Fetcher) newFolder() (string, error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.isClosed {
		return "", fs.ErrClosed
	}
	if f.scratch == "" {
		made, err := os.MkdirTemp(f.options.Getenv("TMPDIR"), "rendergate-bases-")
		if err != nil {
			return "", fault.Errorf(fault.Options, "cannot make a scratch folder: %w; point TMPDIR at a writable one", err)
		}
		f.scratch = made
	}
	made, err := os.MkdirTemp(f.scratch, "")
	if err != nil {
		return "", err
	}
	return source.Absolute(made), nil
}

// Close removes the scratch folders, and with them every Base.
func (f *Fetcher) Close() error {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.isClosed = true
	if pool := f.pool.Peek(struct{}{}); pool != nil {
		pool.CloseIdleConnections()
	}
	return os.RemoveAll(f.scratch)
}

// IsRemote is the package's function, for inputs.Remotes.
func (*Fetcher) IsRemote(entry string) bool { return IsRemote(entry) }

// Redact is the package's function, for inputs.Remotes.
func (*Fetcher) Redact(entry string) string { return Redact(entry) }
