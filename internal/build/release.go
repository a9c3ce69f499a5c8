package build

import (
	"cmp"
	"errors"
	"slices"
)

// The versions built in. A test holds them to go.mod.
const (
	HelmVersion      = "v3.22.1"
	KustomizeVersion = "v5.8.2"
	// DefaultKubeVersion is what that Helm's own releases assume without a cluster.
	// The library alone would claim v1.20, which many charts refuse.
	DefaultKubeVersion = "v1.37.0"
)

// ErrTooLarge refuses a stage whose output passes the limit.
var ErrTooLarge = errors.New("the output is larger than the limit of 256 MiB a stage; look for a runaway loop in the chart, or split the stage")

// Release says how to render one chart entry.
type Release struct {
	// ID is Chart.Release.
	ID           string
	Name         string
	NameTemplate string
	// Namespace is empty if nobody declared one.
	Namespace   string
	Values      map[string]any
	KubeVersion string
	APIVersions []string

	Upgrade, IncludeCRDs, SkipHooks, SkipTests bool
}

// EffectiveNamespace is what the chart sees as .Release.Namespace.
func (r Release) EffectiveNamespace() string { return cmp.Or(r.Namespace, "default") }

// Rendered is Helm's output for one release.
type Rendered struct {
	Documents   []Document
	Checksums   []string
	APIVersions APIVersionsRead
}

// Document is one manifest, or one file of a chart's crds folder.
type Document struct{ Template, Text string }

// Parsing is how the value in KEY=VALUE is read.
type Parsing int

// The ways, named after Helm's --set, --set-string and --set-literal.
const (
	AsTyped Parsing = iota
	AsString
	AsLiteral
)

// APIVersionsRead is what templates learnt from .Capabilities.APIVersions.
type APIVersionsRead struct {
	Named []string
	// All is true if they read the whole list.
	All bool
}

// With joins two.
func (a APIVersionsRead) With(other APIVersionsRead) APIVersionsRead {
	named := slices.Concat(a.Named, other.Named)
	slices.Sort(named)
	return APIVersionsRead{Named: slices.Compact(named), All: a.All || other.All}
}

// Same reports whether the templates cannot tell two lists apart.
func (a APIVersionsRead) Same(one, other []string) bool {
	if a.All {
		return slices.Equal(one, other)
	}
	return !slices.ContainsFunc(a.Named, func(version string) bool {
		return slices.Contains(one, version) != slices.Contains(other, version)
	})
}
