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

type exportChoice struct{ root, revision string }

// export is another revision of the source, in a scratch folder.
type export struct{ dir, commit string }

// SourceAt gives the root as it is in a revision. within is the root's path in the repository.
func (w *Workspace) SourceAt(ctx context.Context, target fleet.Target, revision, within string) (source.Root, error) {
	root, _, err := w.CommitAt(ctx, target, revision, within)
	return root, err
}

// CommitAt is SourceAt that also says which commit the revision is.
func (w *Workspace) CommitAt(ctx context.Context, target fleet.Target, revision, within string) (root source.Root, commit string, err error) {
	choice := exportChoice{root: target.Root.Dir(), revision: revision}
	exported, err := w.exports.Do(ctx, choice, func() (export, error) { return w.export(ctx, target, revision) })
	if err != nil {
		return source.Root{}, "", err
	}
	root, err = w.rootIn(target, exported, within)
	return root, exported.commit, err
}

func (w *Workspace) rootIn(target fleet.Target, exported export, within string) (source.Root, error) {
	whole, err := source.OpenRoot(exported.dir)
	if err != nil {
		return source.Root{}, err
	}
	dir, err := whole.Resolve(filepath.Join(whole.Dir(), filepath.FromSlash(path.Clean("/"+within))))
	if err != nil {
		return source.Root{}, fmt.Errorf("commit %s has no usable folder %s: %w", exported.commit, within, ErrNotInRevision)
	}
	root, err := source.OpenRoot(dir)
	return root.WithLargeFiles(w.largeFilesFor(target, whole)), err
}

func (w *Workspace) export(ctx context.Context, target fleet.Target, revision string) (export, error) {
	scratch, err := w.scratch()
	if err != nil {
		return export{}, err
	}
	dir, err := os.MkdirTemp(scratch, "source-")
	if err != nil {
		return export{}, err
	}
	if repo := w.Options.Service.SourceRepo; repo != "" {
		commit, err := git.Fetch(ctx, w.gitOptions(), repo, revision, dir)
		return export{dir: dir, commit: commit}, err
	}
	checkout, err := w.SourceCheckout(target)
	if err != nil {
		return export{}, err
	}
	commit, err := checkout.Export(ctx, revision, dir)
	return export{dir: dir, commit: commit}, err
}
