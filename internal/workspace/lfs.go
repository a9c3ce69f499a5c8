package workspace

import (
	"path/filepath"

	"github.com/rendergate/rendergate/internal/fleet"
	"github.com/rendergate/rendergate/internal/source"
)

// PlacesOf makes a workspace a source.LargeFiles. It asks the checkout nearest to
// the file, which may be a submodule.
func (w *Workspace) PlacesOf(path, id string) []string {
	checkout, err := w.checkoutOf(filepath.Dir(path))
	if err != nil {
		return nil
	}
	return []string{checkout.LargeFile(id)}
}

// earlierLargeFiles serves another revision from the checkout that it came from.
type earlierLargeFiles struct {
	workspace         *Workspace
	mounted, workTree string
}

func (e earlierLargeFiles) PlacesOf(path, id string) []string {
	name, err := filepath.Rel(e.mounted, path)
	if err != nil {
		return nil
	}
	// The file may not have changed since, while git-lfs has pruned its own copy.
	current := filepath.Join(e.workTree, name)
	return append(e.workspace.PlacesOf(current, id), current)
}

// largeFilesFor gives nil for a server's source, which comes from no checkout.
func (w *Workspace) largeFilesFor(target fleet.Target, mounted source.Root) source.LargeFiles {
	if w.Options.Service.SourceRepo != "" {
		return nil
	}
	checkout, err := w.SourceCheckout(target)
	if err != nil {
		return nil
	}
	return earlierLargeFiles{workspace: w, mounted: mounted.Dir(), workTree: checkout.Root()}
}
