package step

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/rendergate/rendergate/internal/discover"
	"github.com/rendergate/rendergate/internal/git"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/internal/output"
	"github.com/rendergate/rendergate/internal/settings"
)

// provenance says which commit the work tree is at. It leaves Uncommitted unset.
func (t *task) provenance() (lock.Source, error) {
	if service := t.run.service; service.SourceRepo != "" {
		return lock.Source{Repo: git.StripCredentials(service.SourceRepo), Commit: service.SourceCommit}, nil
	}
	checkout, err := t.sourceCheckout()
	if errors.Is(err, git.ErrNoCheckout) {
		return lock.Source{}, nil
	}
	if err != nil {
		return lock.Source{}, err
	}
	origin := lock.Source{Commit: checkout.Head()}
	if origin.Root, err = checkout.Rel(t.root.Dir()); origin.Root == "." {
		origin.Root = ""
	}
	return origin, err
}

// isUncommitted reports whether the commit would give the stage other files than it read.
func (t *task) isUncommitted(ctx context.Context, origin lock.Source, read inputs.Source) (bool, error) {
	if origin.Commit == "" || t.run.service.SourceRepo != "" {
		return false, nil
	}
	checkout, err := t.sourceCheckout()
	if err != nil {
		return false, err
	}
	var paths []string
	for name := range read.Files {
		paths = append(paths, path.Join(origin.Root, name))
	}
	if dirty, err := checkout.Dirty(ctx, paths); len(dirty) > 0 || err != nil {
		return true, err
	}
	current, err := t.run.open(ctx, destinationChoice{checkout: checkout, access: git.ReadOnly})
	if err != nil {
		return false, err
	}
	return t.lacksCommittedFile(ctx, current.Tip(), origin.Root, read)
}

// lacksCommittedFile finds a deletion, which no list of the files read can show.
func (t *task) lacksCommittedFile(ctx context.Context, head *git.Revision, within string, read inputs.Source) (bool, error) {
	isGone := func(name string) bool {
		_, err := os.Lstat(filepath.Join(t.root.Dir(), filepath.FromSlash(name)))
		return read.Files[name] == "" && err != nil
	}
	for _, dir := range slices.Concat(read.ChartFolders, read.Folders) {
		files, err := head.List(ctx, path.Join(".", within, dir))
		if err != nil {
			return false, err
		}
		for _, file := range files {
			name := output.Within(path.Join(".", within), file.Path)
			if (slices.Contains(read.ChartFolders, dir) || discover.WouldRead(t.names.Path, read, name)) && read.Files[name] == "" && isGone(name) {
				return true, nil
			}
		}
	}
	for dir := t.names.Path; dir != "."; {
		dir = path.Dir(dir)
		if name := path.Join(dir, settings.FileName); isGone(name) {
			if _, err := head.Read(ctx, path.Join(within, name)); err == nil {
				return true, nil
			}
		}
	}
	return false, nil
}
