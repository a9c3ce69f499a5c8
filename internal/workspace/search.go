package workspace

import (
	"context"
	"path"
	"path/filepath"
	"slices"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/fleet"
	"github.com/rendergate/rendergate/internal/git"
	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/internal/output"
)

// FindLocks gives a target, with no stage, for each committed folder that has a lock and
// that the run's --out and --branch could stand for or lie above.
func (w *Workspace) FindLocks(ctx context.Context, options fleet.Options) ([]fleet.Target, error) {
	areas, err := fleet.Areas(options)
	if err != nil {
		return nil, fault.Mark(fault.Options, err)
	}
	var all []fleet.Target
	for _, area := range areas {
		tops, err := w.topsOf(ctx, area)
		if err != nil {
			return nil, err
		}
		for _, top := range tops {
			found, err := w.LocksBelow(ctx, top)
			if err != nil {
				return nil, err
			}
			all = append(all, slices.DeleteFunc(found, func(target fleet.Target) bool { return !area.Holds(target) })...)
		}
	}
	return all, nil
}

// topsOf gives the area's folder on each of its branches that the run may read.
func (w *Workspace) topsOf(ctx context.Context, area fleet.Area) ([]fleet.Target, error) {
	if !area.SpansBranches() {
		return []fleet.Target{area.Target}, nil
	}
	checkout, err := w.destinationCheckout(area.Target)
	if err != nil {
		return nil, fault.Mark(fault.Options, err)
	}
	repository, err := w.repository(checkout, area.Repo)
	if err != nil {
		return nil, err
	}
	branches, err := repository.Branches(ctx)
	return area.On(slices.DeleteFunc(branches, func(branch string) bool { return w.allowBranch(branch) != nil })), err
}

// LocksBelow gives a target for each committed folder at or below top's that has a lock.
func (w *Workspace) LocksBelow(ctx context.Context, top fleet.Target) ([]fleet.Target, error) {
	location, err := w.OpenLocation(ctx, top, git.ReadOnly)
	if err != nil {
		return nil, err
	}
	files, err := location.Destination.Tip().List(ctx, location.Folder)
	var found []fleet.Target
	for _, file := range files {
		if path.Base(file.Path) == lock.FileName && output.IsIn(location.Folder, file.Path) {
			target := top
			target.Out = path.Join(filepath.ToSlash(top.Out), path.Dir(output.Within(location.Folder, file.Path)))
			found = append(found, target)
		}
	}
	return found, err
}
