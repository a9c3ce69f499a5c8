// Package remotebase fetches the git repositories and files that a
// kustomization names by URL, with no git binary.
package remotebase

import (
	"context"
	"errors"
	"strings"
)

// Options hold for a whole run. The zero value is usable.
type Options struct {
	// Getenv reads the environment. Nil stands for an empty one.
	Getenv func(string) string
	// Allow, if set, may refuse a URL, which holds no credentials.
	Allow func(url string) error
}

// Base is a fetched entry.
type Base struct {
	// Root is a scratch folder: the repository's root, or the folder that holds
	// the one downloaded file. It is free of links.
	Root string
	// Path is the absolute path of the entry's folder or file, inside Root.
	Path string
	// URL is the entry with no credentials.
	URL string
	// Repo, Ref and Subpath are spelt as in Kustomize's origin annotations. They
	// are empty for a file.
	Repo, Ref, Subpath string
	// Revision is the commit, or the "sha256:..." digest of a file.
	Revision string
}

// Fetcher fetches each entry once. It is safe for concurrent use.
type Fetcher struct{ options Options }

// New does no I/O.
func New(options Options) *Fetcher { return &Fetcher{options: options} }

// IsRemote reports whether Kustomize would fetch an entry that is not on disk.
func IsRemote(entry string) bool { return strings.Contains(entry, "://") }

// Fetch brings an entry to disk. A pinnedRevision that is a commit is used in
// place of the entry's ref.
func (f *Fetcher) Fetch(_ context.Context, entry, pinnedRevision string) (Base, error) {
	return Base{}, errors.New("remote bases are not built yet")
}

// Close removes the scratch folders.
func (f *Fetcher) Close() error { return nil }
