package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"

	"github.com/rendergate/rendergate/internal/fleet"
	"github.com/rendergate/rendergate/internal/git"
	"github.com/rendergate/rendergate/internal/source"
)

func (w *Workspace) gitOptions() git.Options {
	options := git.Options{Getenv: w.Options.Getenv, Allow: w.Options.Service.AllowGit, DryRun: w.Options.DryRun}
	for _, named := range []string{w.Options.Repo, w.Options.Service.SourceRepo} {
		if named != "" {
			options.Trusted = append(options.Trusted, named)
		}
	}
	return options
}

func (w *Workspace) checkoutOf(dir string) (*git.Checkout, error) {
	top := source.EnclosingCheckout(source.Absolute(dir))
	if top == "" {
		return nil, fmt.Errorf("%s is %w", dir, git.ErrNoCheckout)
	}
	return w.checkouts.Get(top, func() (*git.Checkout, error) { return git.Find(top, w.gitOptions()) })
}

// SourceCheckout gives an error that wraps git.ErrNoCheckout if the source is in none.
func (w *Workspace) SourceCheckout(target fleet.Target) (*git.Checkout, error) {
	return w.checkoutOf(cmp.Or(target.Root.Dir(), w.Options.Root, "."))
}

// Head gives the commit that a checkout is at.
func (w *Workspace) Head(ctx context.Context, checkout *git.Checkout) (*git.Revision, error) {
	current, err := w.open(ctx, destinationChoice{checkout: checkout, access: git.ReadOnly})
	if err != nil {
		return nil, err
	}
	return current.Tip(), nil
}

// KeepsCommit reports whether a fresh clone of the source could still get a commit.
func (w *Workspace) KeepsCommit(ctx context.Context, target fleet.Target, commit string) (bool, error) {
	if repo := w.Options.Service.SourceRepo; repo != "" {
		return git.Serves(ctx, w.gitOptions(), repo, commit)
	}
	checkout, err := w.SourceCheckout(target)
	if err != nil {
		return false, err
	}
	return checkout.Keeps(ctx, commit)
}

// HoldsLF makes a workspace a source.LineEnds. It asks the checkout nearest to
// the file, which may be a submodule.
func (w *Workspace) HoldsLF(path string, data []byte) bool {
	checkout, err := w.checkoutOf(filepath.Dir(path))
	return err == nil && checkout.HoldsLF(context.Background(), path, data)
}

// ErrNotInRevision marks a revision that lacks the root folder.
var ErrNotInRevision = errors.New("check --root")

// keptRevisions bounds the memory of a fleet whose stages each record another commit.
// An open revision holds the files that were read from it.
const keptRevisions = 8

type revisionChoice struct{ root, revision string }

// mounted is another revision of the source, shown in an empty scratch folder.
type mounted struct {
	whole  source.Root
	commit string
}

// SourceAt gives the root as it is in a revision. within is the root's path in the repository.
func (w *Workspace) SourceAt(ctx context.Context, target fleet.Target, revision, within string) (source.Root, error) {
	root, _, err := w.CommitAt(ctx, target, revision, within)
	return root, err
}

// CommitAt is SourceAt that also says which commit the revision is.
func (w *Workspace) CommitAt(ctx context.Context, target fleet.Target, revision, within string) (root source.Root, commit string, err error) {
	choice := revisionChoice{root: target.Root.Dir(), revision: revision}
	found, err := w.revisions.Do(ctx, choice, func() (mounted, error) { return w.mount(ctx, target, revision) })
	if err != nil {
		return source.Root{}, "", err
	}
	whole := found.whole.During(ctx)
	dir, err := whole.Resolve(filepath.Join(whole.Dir(), filepath.FromSlash(path.Clean("/"+within))))
	if err != nil {
		absent := fmt.Errorf("commit %s has no usable folder %s: %w", found.commit, within, ErrNotInRevision)
		return source.Root{}, found.commit, cmp.Or(whole.Failure(), absent)
	}
	root, err = whole.OpenRoot(dir)
	return root.WithLargeFiles(w.largeFilesFor(target, whole)), found.commit, err
}

func (w *Workspace) mount(ctx context.Context, target fleet.Target, revision string) (mounted, error) {
	scratch, err := w.scratch()
	if err != nil {
		return mounted{}, err
	}
	dir, err := os.MkdirTemp(scratch, "source-")
	if err != nil {
		return mounted{}, err
	}
	files, err := w.filesAt(ctx, target, revision)
	if err != nil {
		return mounted{}, err
	}
	whole, err := source.Mount(ctx, dir, files)
	return mounted{whole: whole, commit: files.ID()}, err
}

func (w *Workspace) filesAt(ctx context.Context, target fleet.Target, revision string) (*git.Files, error) {
	return w.commits.Do(ctx, revisionChoice{root: target.Root.Dir(), revision: revision}, func() (*git.Files, error) {
		if repo := w.Options.Service.SourceRepo; repo != "" {
			return git.Fetch(ctx, w.gitOptions(), repo, revision)
		}
		checkout, err := w.SourceCheckout(target)
		if err != nil {
			return nil, err
		}
		return checkout.FilesAt(ctx, revision)
	})
}
