// Package chartstore loads Helm charts from folders, HTTP repositories and OCI
// registries, with their dependencies, and keeps what it pulls in a cache.
package chartstore

import (
	"helm.sh/helm/v3/pkg/chart"

	"github.com/rendergate/rendergate/internal/source"
	"github.com/rendergate/rendergate/internal/version"
)

// Options hold for a whole run. The zero value is usable.
type Options struct {
	// CacheDir keeps pulled charts. If empty, the user's cache folder is used,
	// else a temporary one.
	CacheDir string
	// PlainHTTP speaks to OCI registries without TLS.
	PlainHTTP bool
	// Getenv reads the environment. Nil stands for an empty one.
	Getenv func(string) string
	// Allow, if set, may refuse a URL. It is asked before each request, redirects
	// and token services included, and before a cached chart is used. The URL
	// starts with http:// or https:// and holds no credentials or query.
	Allow func(url string) error
	// Progress, if set, follows downloads, from several goroutines at once. The
	// total is -1 while unknown. The last call for a download has done == total.
	Progress func(name string, done, total int64)
	// CheckDigests asks the repository about cached charts too, once for each
	// Store and chart, so that a republished chart is fetched anew.
	CheckDigests bool
}

// Request names one chart.
type Request struct {
	// Root bounds what is read from disk.
	Root source.Root
	// Dir is the absolute path of a chart folder. If empty, Name is pulled from
	// Repo.
	Dir        string
	Name, Repo string
	// Version is an exact version, a range, or empty for the newest. It is not
	// checked against a chart in Dir; see Satisfies.
	Version string
	// Manifest, if set, is the "sha256:..." by which a registry knows the chart.
	// Version is then empty, or a tag that must lead to it.
	Manifest string
	// Helm is the one whose rules the chart is loaded by.
	Helm version.Helm
	// Devel lets an empty Version match a prerelease.
	Devel bool
	// ConfigHome is a kustomization's helmGlobals.configHome, absolute, or empty.
	ConfigHome string
	// Pins come from the lock. A range equal to a pin's Repo, Name and Constraint
	// resolves to the pin's Version.
	Pins []Resolved
}

// Resolved is a chart that came from a repository.
type Resolved struct {
	Name string
	// Repo never holds credentials.
	Repo string
	// Constraint is the version, range or digest that was asked for.
	Constraint string
	Version    string
	// Digest is "sha256:..." of the archive.
	Digest string
}

// Chart is a loaded chart. It is shared: callers must change nothing in it.
type Chart struct {
	// Helm has all dependencies attached, and has passed the checks that
	// `helm template` makes before it reads values. Both Helms have the same fields, so
	// Helm 3's type carries a chart for either.
	Helm          *chart.Chart
	Name, Version string
	// Digest is that of the archive, or for a folder one over the names and
	// contents of its files and of the dependencies that were added to it.
	Digest string
	// ExactDigest covers every byte that Helm gets. It differs from Digest for a
	// folder with CRLF line ends, which a template can copy into its output.
	ExactDigest string
	// Files maps the absolute path of each file read from disk to its digest. The
	// digest of text is taken with CRLF folded to LF.
	Files map[string]string
	// Dirs are the absolute paths of the chart folders that were walked.
	Dirs []string
	// Pulled holds the chart itself if it was pulled, then each pulled dependency.
	Pulled []Resolved
	// DefaultValues is the chart's values.yaml, unparsed.
	DefaultValues []byte
	// Absent are files that Helm has as mere pointers. No template may read them.
	Absent   []AbsentFile
	Warnings []string

	weight int64
}

// AbsentFile is a chart's file whose content is in Git LFS, and not at hand.
type AbsentFile struct {
	// Name is the path in the chart's folder.
	Name string
	Why  error
}
