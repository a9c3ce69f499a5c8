// Package inputs names what a stage is rendered from: its files, charts and remote
// bases, and the chart versions, images and set values that a promotion carries.
package inputs

import (
	"strings"

	"github.com/rendergate/rendergate/internal/settings"
	"github.com/rendergate/rendergate/internal/source"
	"github.com/rendergate/rendergate/internal/version"
)

// Request names a stage to load.
type Request struct {
	Root source.Root
	// Dir is the stage's folder.
	Dir string
	// Namespace is the release's where the source names none.
	Namespace string
	Carried   Carried
	// Pins hold version ranges to what a lock chose, and RemotePins do so for remote bases.
	Pins       []Pulled
	RemotePins []Remote
	// Depth limits how much is loaded. Only a Whole stage can be built.
	Depth Depth
	// WithChartFiles makes LocalFiles digest the files of the charts on disk, too.
	WithChartFiles bool
	// OnlyValues makes a build give each release's values and no object.
	OnlyValues bool
	// Preview lets an offline render go without a valuesFrom that it would need.
	Preview bool
	// Replaced holds other contents for some files, by path from the root. In a chart, only .Files is affected.
	Replaced map[string][]byte
}

// Depth is how much of a stage to load.
type Depth int

// The depths.
const (
	Whole Depth = iota
	// Digests parses no chart.
	Digests
	// LocalFiles also uses no network, and leaves out what would need it.
	LocalFiles
	// Settings reads only the rendergate.yaml files at and above the stage's folder.
	Settings
)

// Source is what a stage is made from.
type Source struct {
	// Files maps each file read, by its path from the root, to its digest.
	Files map[string]string
	// Uses says how each of those files is read.
	Uses map[string]FileUse
	// Links maps each path that led through a symbolic link to where it led.
	Links map[string]string
	// Folders hold its kustomizations.
	Folders []string
	// ChartFolders hold its charts on disk, and their file:// dependencies.
	ChartFolders []string
	Remotes      []Remote
	Charts       []Chart
	// Helm comes from the nearest rendergate.yaml that sets it.
	Helm version.Helm
	// Secrets and Ignore come from the nearest rendergate.yaml that sets them.
	Secrets     settings.Secrets
	SecretsFile string
	// Certificate is the content of the file that Secrets names, and CertificateFile is its path from the root.
	Certificate, CertificateFile string
	// AppliedBy comes from the nearest file that sets it, too. It may be empty.
	AppliedBy  string
	Ignore     []settings.IgnoreRule
	IgnoreFile string
	Warnings   []string
	// Doubts are the warnings that --strict turns into errors.
	Doubts []string

	Unmatched []Unmatched
	// Beneath is for the carried chart versions and sets.
	Beneath   []Beneath
	Overrides []Override
}

// FileUse is how a stage reads one of its files.
type FileUse int

// The uses.
const (
	// InChart files belong to a chart on disk.
	InChart FileUse = iota
	// AsYAML files are kustomizations, manifests, patches and values.
	AsYAML
	// AsData files go into a generator as they are, and ForSecret ones into a secretGenerator.
	AsData
	ForSecret
)

// Remote is a remote base or file.
type Remote struct {
	URL string `yaml:"url"`
	// Revision is a commit, or a file's digest.
	Revision string `yaml:"revision"`
}

// Chart is one chart entry of a stage.
type Chart struct {
	// Release is unique in the stage: the entry's name, then "@" and its folder
	// where another entry has that name.
	Release string `yaml:"release"`
	// Path is the folder that declares the entry.
	Path    string `yaml:"path"`
	Name    string `yaml:"chart"`
	Version string `yaml:"version"`
	Digest  string `yaml:"digest"`
	// Dir is the chart's folder, if it is on disk.
	Dir       string   `yaml:"dir,omitempty"`
	Namespace string   `yaml:"namespace,omitempty"`
	Pulled    []Pulled `yaml:"pulled,omitempty"`
}

// Pulled is a chart or dependency that came from a repository.
type Pulled struct {
	Name       string `yaml:"name"`
	Repo       string `yaml:"repo"`
	Constraint string `yaml:"constraint,omitempty"`
	Version    string `yaml:"version"`
	Digest     string `yaml:"digest"`
}

// ReleaseMatches reports whether what a user wrote picks the release.
func ReleaseMatches(written, release string) bool {
	name, _, _ := strings.Cut(release, "@")
	return written == release || written == name
}
