package stage

import (
	"context"
	"errors"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/fleet"
	"github.com/rendergate/rendergate/internal/git"
	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/internal/output"
	"github.com/rendergate/rendergate/internal/settings"
	"github.com/rendergate/rendergate/internal/workspace"
)

// OriginOf says which commit a target's work tree is at. It leaves Uncommitted unset.
func OriginOf(w *workspace.Workspace, target fleet.Target) (lock.Source, error) {
	if service := w.Options.Service; service.SourceRepo != "" {
		return lock.Source{Repo: git.StripCredentials(service.SourceRepo), Commit: service.SourceCommit}, nil
	}
	checkout, err := w.SourceCheckout(target)
	if errors.Is(err, git.ErrNoCheckout) {
		return lock.Source{}, nil
	}
	if err != nil {
		return lock.Source{}, err
	}
	root, err := checkout.Rel(target.Root.Dir())
	if root == "." {
		root = ""
	}
	return lock.Source{Commit: checkout.Head(), Root: root}, err
}

// workTree gives the checkout whose files the stage read, or nil if it read a commit or no checkout.
func (s *Stage) workTree() (*git.Checkout, error) {
	w := s.Request.Pass.Workspace
	if s.Origin.Commit == "" || s.readsCommit || w.Options.Service.SourceRepo != "" {
		return nil, nil
	}
	return w.SourceCheckout(s.Request.Target)
}

// filesFrom gives the files that the stage read from the repository's top, given the root's path there.
func (s *Stage) filesFrom(root string) []string {
	var paths []string
	for name := range s.Source.Files {
		paths = append(paths, path.Join(root, name))
	}
	return paths
}

// IsUncommitted reports whether Origin's commit would give the stage other files than it read.
func (s *Stage) IsUncommitted(ctx context.Context) (bool, error) {
	checkout, err := s.workTree()
	if checkout == nil || err != nil {
		return false, err
	}
	if dirty, err := checkout.Dirty(ctx, s.filesFrom(s.Origin.Root)); len(dirty) > 0 || err != nil {
		return true, err
	}
	head, err := s.Request.Pass.Workspace.Head(ctx, checkout)
	if err != nil {
		return false, err
	}
	return s.lacksCommittedFile(ctx, head)
}

// RecordedCommitServes is false where --recorded-source cannot use the lock's
// source commit, as after a squash, and could use the current one. It is false too where
// another commit was asked for, since a later --from goes by the one that is recorded.
func (s *Stage) RecordedCommitServes(ctx context.Context) bool {
	was, now := s.Request.Lock.Source, s.Origin
	switch {
	case now.Commit == "" || now.Uncommitted:
		return true
	case was.Commit == "" || was.Uncommitted:
		return false
	case was.Commit == now.Commit:
		return true
	case s.Request.Options.Earlier != nil:
		return false
	case s.readsCommit:
		return s.followsOwnPromotions(ctx)
	}
	kept, err := s.Request.Pass.Workspace.KeepsCommit(ctx, s.Request.Target, was.Commit)
	return kept || err != nil // A host that cannot say is no reason for a commit.
}

// followsOwnPromotions is true where --source names the branch that the manifests go to. Each
// promotion moves that branch, and must not cause the next.
func (s *Stage) followsOwnPromotions(ctx context.Context) bool {
	request := s.Request
	isID := strings.HasPrefix(s.Origin.Commit, request.Options.Source)
	if destination := request.Location.Destination; isID || (request.Target.OnBranch && destination.Tip().ID() != s.Origin.Commit) {
		return false
	}
	order, err := request.Pass.Workspace.CompareSources(ctx, request.Target, request.Lock.Source.Commit, s.Origin.Commit)
	return order == git.Older || err != nil
}

// lacksCommittedFile finds a deletion, which no list of the files read can show.
func (s *Stage) lacksCommittedFile(ctx context.Context, head *git.Revision) (bool, error) {
	stagePath, root := s.Request.Target.Names.Path, path.Join(".", s.Origin.Root)
	for _, dir := range slices.Concat(s.Source.ChartFolders, s.Source.Folders) {
		files, err := head.List(ctx, path.Join(root, dir))
		if err != nil {
			return false, err
		}
		isChart := slices.Contains(s.Source.ChartFolders, dir)
		for _, file := range files {
			name := output.Within(root, file.Path)
			if (isChart || s.Source.WouldRead(stagePath, name)) && s.isGone(name) {
				return true, nil
			}
		}
	}
	for dir := stagePath; dir != "."; {
		dir = path.Dir(dir)
		if name := path.Join(dir, settings.FileName); s.isGone(name) {
			if _, err := head.Read(ctx, path.Join(root, name)); err == nil {
				return true, nil
			}
		}
	}
	return false, nil
}

func (s *Stage) isGone(name string) bool {
	if s.Source.Files[name] != "" {
		return false
	}
	root := s.Request.Target.Root
	_, err := root.Lstat(filepath.Join(root.Dir(), filepath.FromSlash(name)))
	return err != nil
}
