package step

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"

	"github.com/rendergate/rendergate/internal/git"
	"github.com/rendergate/rendergate/internal/output"
	"github.com/rendergate/rendergate/internal/source"
)

func (r *run) gitOptions() git.Options {
	options := git.Options{Getenv: r.Getenv, Allow: r.service.AllowGit}
	for _, named := range []string{r.Repo, r.service.SourceRepo} {
		if named != "" {
			options.Trusted = append(options.Trusted, named)
		}
	}
	return options
}

// checkoutOf gives an error that wraps git.ErrNoCheckout outside any.
func (r *run) checkoutOf(dir string) (*git.Checkout, error) {
	top := enclosingCheckout(realPath(dir))
	if top == "" {
		return nil, fmt.Errorf("%s is %w", dir, git.ErrNoCheckout)
	}
	return r.checkouts.Get(top, func() (*git.Checkout, error) { return git.Find(top, r.gitOptions()) })
}

// gitLineEnds asks the checkout nearest to each file, which may be a submodule.
type gitLineEnds struct{ run *run }

func (g gitLineEnds) HoldsLF(path string, data []byte) bool {
	checkout, err := g.run.checkoutOf(filepath.Dir(path))
	return err == nil && checkout.HoldsLF(context.Background(), path, data)
}

func (t *task) sourceCheckout() (*git.Checkout, error) {
	return t.run.checkoutOf(cmp.Or(t.root.Dir(), t.run.Root, "."))
}

// destinationChoice is one branch. A checkout with no branch means its current one.
type destinationChoice struct {
	checkout     *git.Checkout
	repo, branch string
	access       git.Access
}

// open tries a bad remote once, not once for each stage.
func (r *run) open(ctx context.Context, choice destinationChoice) (*git.Destination, error) {
	return r.destinations.Do(ctx, choice, func() (*git.Destination, error) {
		switch {
		case choice.repo != "":
			options := r.gitOptions()
			options.Checkout = choice.checkout
			return git.OpenRemote(ctx, options, choice.repo, choice.branch, choice.access)
		case choice.branch != "":
			return choice.checkout.OpenBranch(ctx, choice.branch, choice.access)
		default:
			return choice.checkout.OpenCurrent(ctx, choice.access)
		}
	})
}

// place is where a stage is committed.
type place struct {
	destination *git.Destination
	// folder is a path in the repository.
	folder string
}

func (t *task) openPlace(ctx context.Context, access git.Access) (place, error) {
	r := t.run
	choice, at := destinationChoice{repo: r.Repo, branch: t.branch, access: access}, place{folder: t.out}
	if r.service.AllowBranch != nil {
		if err := r.service.AllowBranch(t.branch); err != nil {
			return at, err
		}
	}
	var err error
	switch {
	case r.Repo != "" && r.Service == nil:
		// Only for its credentials, which actions/checkout leaves there.
		choice.checkout, _ = t.sourceCheckout()
	case r.Repo != "":
	case t.branch != "":
		if choice.checkout, err = t.sourceCheckout(); errors.Is(err, git.ErrNoCheckout) {
			err = fmt.Errorf("--branch means a branch of the source's repository, but %w; add --repo URL", err)
		}
	default:
		if choice.checkout, err = r.checkoutOf(t.out); errors.Is(err, git.ErrNoCheckout) {
			err = fmt.Errorf("--out %w; %s works on commits, so run `git init` there, or use `render --out` for plain files", err, r.command)
		}
	}
	if err != nil {
		return at, err
	}
	if at.destination, err = r.open(ctx, choice); err != nil {
		return at, err
	}
	if t.result.Branch = at.destination.Branch(); !t.onBranch() {
		at.folder, err = choice.checkout.Rel(t.out)
	}
	return at, err
}

func (t *task) readFolder(ctx context.Context, at place, revision *git.Revision) (*output.Folder, error) {
	return output.FromRevision(ctx, revision, at.folder, filepath.ToSlash(t.out))
}

// openCommitted reads the stage's folder at the tip of its branch, and writes nothing.
func (t *task) openCommitted(ctx context.Context) (*output.Folder, error) {
	at, err := t.openPlace(ctx, git.ReadOnly)
	if err != nil {
		return nil, err
	}
	tip := at.destination.Tip()
	t.result.Commit = tip.ID()
	return t.readFolder(ctx, at, tip)
}

// export is another revision of the source, in a scratch folder.
type export struct{ dir, commit string }

func (t *task) export(ctx context.Context, revision string) (result export, err error) {
	r := t.run
	scratch, err := r.scratch()
	if err != nil {
		return result, err
	}
	if result.dir, err = os.MkdirTemp(scratch, "source-"); err != nil {
		return result, err
	}
	if r.service.SourceRepo != "" {
		result.commit, err = git.Fetch(ctx, r.gitOptions(), r.service.SourceRepo, revision, result.dir)
		return result, err
	}
	checkout, err := t.sourceCheckout()
	if err == nil {
		result.commit, err = checkout.Export(ctx, revision, result.dir)
	}
	return result, err
}

// exportSource gives the root, at its path within, as it is in a revision.
func (t *task) exportSource(ctx context.Context, revision, within string) (source.Root, string, error) {
	result, err := t.run.exports.Do(ctx, [2]string{t.root.Dir(), revision}, func() (export, error) { return t.export(ctx, revision) })
	if err != nil {
		return source.Root{}, "", err
	}
	whole, err := source.OpenRoot(result.dir)
	if err != nil {
		return whole, "", err
	}
	dir, err := whole.Resolve(filepath.Join(whole.Dir(), filepath.FromSlash(path.Clean("/"+within))))
	if err != nil {
		return whole, result.commit, fmt.Errorf("commit %s has no usable folder %s: %w", result.commit, within, errNotInRevision)
	}
	root, err := source.OpenRoot(dir)
	return root, result.commit, err
}

var errNotInRevision = errors.New("check --root")
