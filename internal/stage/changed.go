package stage

import (
	"context"
	"path"
	"slices"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/fleet"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/output"
	"github.com/rendergate/rendergate/internal/source"
	"github.com/rendergate/rendergate/internal/workspace"
)

// ChangedSince keeps those of the stage folders that read a file which differs
// between a revision and the work tree. search is any folder under their root.
func ChangedSince(ctx context.Context, pass *workspace.Pass, search fleet.Target, revision string, dirs []string) ([]string, error) {
	changed, err := changedFiles(ctx, pass.Workspace, search, revision)
	if len(changed) == 0 || err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(dirs), func(dir string) bool { return !readsAny(ctx, pass, search.Root, dir, changed) }), nil
}

// changedFiles gives paths from the root.
func changedFiles(ctx context.Context, w *workspace.Workspace, search fleet.Target, revision string) ([]string, error) {
	checkout, err := w.SourceCheckout(search)
	if err != nil {
		return nil, fault.Errorf(fault.Options, "--changed-since needs a git checkout: %w", err)
	}
	root, err := checkout.Rel(search.Root.Dir())
	if err != nil {
		return nil, err
	}
	all, err := checkout.ChangedSince(ctx, revision)
	var changed []string
	for _, file := range all {
		if output.IsIn(root, file) {
			changed = append(changed, path.Clean(output.Within(root, file)))
		}
	}
	return changed, err
}

// readsAny keeps a stage that cannot be read, so that checking it shows why.
func readsAny(ctx context.Context, pass *workspace.Pass, root source.Root, dir string, changed []string) bool {
	loaded, err := pass.Loader.Load(ctx, inputs.Request{Root: root, Dir: dir, Depth: inputs.LocalFiles})
	if err != nil {
		return true
	}
	read := loaded.Source()
	return slices.ContainsFunc(changed, func(name string) bool { return read.Reads(root, root.Rel(dir), name) })
}
