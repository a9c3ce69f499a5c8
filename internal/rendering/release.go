package rendering

import (
	"cmp"
	"errors"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/version"
)

// ErrTooLarge refuses a stage whose output passes the limit.
var ErrTooLarge = errors.New("the output is larger than the limit of 256 MiB a stage; look for a runaway loop in the chart, or split the stage")

// Release says how to render one chart entry.
type Release struct {
	// ID is Chart.Release.
	ID           string
	Name         string
	NameTemplate string
	Helm         version.Helm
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
	Documents []Document
	// Checksums and WordHashes are as in Output.
	Checksums, WordHashes []string
	APIVersions           cluster.APIVersionsRead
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
