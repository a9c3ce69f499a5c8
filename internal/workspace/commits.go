package workspace

import (
	"context"
	"slices"

	"github.com/rendergate/rendergate/internal/fleet"
	"github.com/rendergate/rendergate/internal/git"
)

// This file answers questions about the source's other commits.

// repositoryChoice is a URL, or else a checkout's repository.
type repositoryChoice struct {
	checkout *git.Checkout
	url      string
}

// repository takes a checkout beside a URL only for its credentials. It may then be nil.
func (w *Workspace) repository(checkout *git.Checkout, url string) (*git.Repository, error) {
	return w.repositories.Get(repositoryChoice{checkout: checkout, url: url}, func() (*git.Repository, error) {
		if url == "" {
			return checkout.Repository(), nil
		}
		options := w.gitOptions()
		options.Checkout = checkout
		return git.RepositoryAt(options, url)
	})
}

func (w *Workspace) sourceRepository(target fleet.Target) (*git.Repository, error) {
	if url := w.Options.Service.SourceRepo; url != "" {
		return w.repository(nil, url)
	}
	checkout, err := w.SourceCheckout(target)
	if err != nil {
		return nil, err
	}
	return w.repository(checkout, "")
}

// CompareSources says how one commit of the source stands to another.
func (w *Workspace) CompareSources(ctx context.Context, target fleet.Target, commit, other string) (git.Order, error) {
	repository, err := w.sourceRepository(target)
	if err != nil {
		return git.Apart, err
	}
	return repository.Compare(ctx, commit, other)
}

// ForkOfSources gives the newest commit that two commits share, or "". Call CompareSources first, which fetches their history.
func (w *Workspace) ForkOfSources(target fleet.Target, commit, other string) string {
	repository, err := w.sourceRepository(target)
	if err != nil {
		return ""
	}
	return repository.Fork(commit, other)
}

// ReadSource gives one file of a commit, by its path in the repository.
func (w *Workspace) ReadSource(ctx context.Context, target fleet.Target, commit, path string) ([]byte, error) {
	files, err := w.filesAt(ctx, target, commit)
	if err != nil {
		return nil, err
	}
	data, err := files.Read(ctx, path)
	return slices.Clone(data), err
}

// ChangedIn lists the files in a folder that differ between a revision and the work tree. All paths are the repository's.
func (w *Workspace) ChangedIn(ctx context.Context, target fleet.Target, revision, folder string) ([]string, error) {
	if w.Options.Served {
		return nil, git.ErrNoCheckout
	}
	files, err := w.filesAt(ctx, target, revision)
	if err != nil {
		return nil, err
	}
	return files.ChangedIn(ctx, folder)
}

// OnceHad reports whether the history of what is checked out has a file. Any doubt gives false.
func (w *Workspace) OnceHad(ctx context.Context, checkout *git.Checkout, path string) bool {
	current, err := w.open(ctx, destinationChoice{checkout: checkout, access: git.ReadOnly})
	if err != nil {
		return false
	}
	last, _ := current.LastVersion(ctx, path)
	return last != nil
}
