package drift

import (
	"context"
	"slices"

	"github.com/rendergate/rendergate/internal/fleet"
	"github.com/rendergate/rendergate/internal/output"
	"github.com/rendergate/rendergate/internal/workspace"
)

// FoldersBelow gives the folders to check for a run that names no stage. A folder with no lock of
// its own stands for each one below it that has a lock, as on a branch that several apps share. It
// gives none if each folder stands for itself.
func FoldersBelow(ctx context.Context, w *workspace.Workspace, options fleet.Options) ([]fleet.Target, error) {
	options.Shard = fleet.Shard{}
	named, _, err := fleet.Targets(options)
	if err != nil {
		return nil, err
	}
	var all []fleet.Target
	expanded := false
	for _, top := range named {
		// Whatever keeps the folder from being read is told when it is checked.
		below, _ := w.LocksBelow(ctx, top)
		isTop := func(found fleet.Target) bool { return found.DestinationKey() == top.DestinationKey() }
		if len(below) == 0 || slices.ContainsFunc(below, isTop) {
			all = append(all, top)
			continue
		}
		if hasOwnManifests(ctx, w, top) {
			all = append(all, top)
		}
		all, expanded = append(all, below...), true
	}
	if !expanded {
		return nil, nil
	}
	return all, nil
}

// hasOwnManifests is true of a folder that has objects which no lock below it accounts for.
func hasOwnManifests(ctx context.Context, w *workspace.Workspace, top fleet.Target) bool {
	tip, err := w.ReadTip(ctx, top)
	if err != nil {
		return true
	}
	files, err := tip.Folder.Manifests(nil)
	return err != nil || slices.ContainsFunc(files, func(file *output.File) bool { return file.Counts() && len(file.Objects) > 0 })
}
