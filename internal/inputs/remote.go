package inputs

import (
	"context"

	"github.com/rendergate/rendergate/internal/source"
)

// Remotes fetches what a kustomization names by URL.
type Remotes interface {
	IsRemote(entry string) bool
	// Redact takes the credentials out of an entry.
	Redact(entry string) string
	Fetch(ctx context.Context, entry, pinnedRevision string) (Base, error)
}

// Base is a fetched entry.
type Base struct {
	// Root is the repository's root, or the folder that holds the one downloaded file.
	Root source.Root
	// Path is the absolute path of the entry's folder or file, inside Root.
	Path string
	// URL is the entry as Redact gives it.
	URL string
	// Repo, Ref and Subpath are spelt as in Kustomize's origin annotations, where
	// the Subpath of a repository's root is "notCloned". They are empty for a file.
	Repo, Ref, Subpath string
	// Revision is the commit, or the "sha256:..." digest of a file.
	Revision string
}
