// Package lock reads and writes .rendergate.lock, which explains a commit and
// holds its generated values.
package lock

import (
	"maps"
	"reflect"
	"slices"

	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/settings"
)

// FileName has no extension that a GitOps tool would read.
const FileName = ".rendergate.lock"

// Format is the version that this package writes, and the newest that it reads.
const Format = 2

// Lock is the file's content.
type Lock struct {
	Format    int    `yaml:"format"`
	Stage     string `yaml:"stage"`
	Layout    string `yaml:"layout"`
	Namespace string `yaml:"namespace,omitempty"`

	Source   Source         `yaml:"source"`
	Charts   []inputs.Chart `yaml:"charts,omitempty"`
	Carried  Carried        `yaml:"carried,omitempty"`
	Renderer Renderer       `yaml:"renderer"`
	Cluster  Cluster        `yaml:"cluster"`
	Secrets  Secrets        `yaml:"secrets"`

	SettingsFrom SettingsFrom `yaml:"settingsFrom,omitempty"`

	Ignore       []settings.IgnoreRule `yaml:"ignore,omitempty"`
	PatchTargets []PatchTarget         `yaml:"patchTargets,omitempty"`
	Generated    []Generated           `yaml:"generated,omitempty"`
	Objects      int                   `yaml:"objects"`
	// Files maps each file written to its digest.
	Files map[string]string `yaml:"files"`

	// Checksum covers the text before it, and is the last line.
	Checksum string `yaml:"checksum,omitempty"`
	// Edited is true if the checksum does not match. The lock then proves nothing.
	Edited bool `yaml:"-"`
}

// HasPlaces is false for format 1, which lists only the fields that a generated value reaches.
func (l *Lock) HasPlaces() bool { return l.Format > 1 }

// Source is what the stage was rendered from.
type Source struct {
	Repo   string `yaml:"repo,omitempty"`
	Commit string `yaml:"commit,omitempty"`
	// Uncommitted is true if a file that was read differed from Commit.
	Uncommitted bool `yaml:"uncommitted,omitempty"`
	// Root is --root within the repository, if it is not the top.
	Root    string            `yaml:"root,omitempty"`
	Remotes []inputs.Remote   `yaml:"remotes,omitempty"`
	Links   map[string]string `yaml:"links,omitempty"`
	Files   map[string]string `yaml:"files"`
}

// IsCommitted reports whether Commit holds all that was read.
func (s Source) IsCommitted() bool { return s.Commit != "" && !s.Uncommitted }

// SettingsFrom names, for each setting that is not the source's own, the source commit that it is from.
type SettingsFrom struct {
	Secrets string `yaml:"secrets,omitempty"`
	Ignore  string `yaml:"ignore,omitempty"`
}

// Secrets is the policy that the files were written under.
type Secrets struct {
	Policy     string             `yaml:"policy"`
	Recipients []string           `yaml:"recipients,omitempty"`
	Allow      []settings.Allowed `yaml:"allow,omitempty"`
	// Certificate, in PEM, is the one that SealedSecrets were sealed for.
	Certificate   Text           `yaml:"certificate,omitempty"`
	SealedSecrets []SealedSecret `yaml:"sealedSecrets,omitempty"`
	// Fields hold secret material, so no report may show them.
	Fields []string `yaml:"fields,omitempty"`
	// Former fields held some in an earlier commit, and may still do so in the cluster.
	Former []string `yaml:"former,omitempty"`
}

// PatchTarget is what the stage's own patches call an object that the stage renames or moves.
type PatchTarget struct {
	Group          string `yaml:"group,omitempty"`
	Kind           string `yaml:"kind"`
	Namespace      string `yaml:"namespace,omitempty"`
	Name           string `yaml:"name"`
	PatchNamespace string `yaml:"patchNamespace,omitempty"`
	PatchName      string `yaml:"patchName"`
}

// SetPatchTargets records a map from committed IDs to those that patches use.
func (l *Lock) SetPatchTargets(targets map[object.ID]object.ID) {
	for _, id := range slices.SortedFunc(maps.Keys(targets), object.ID.Compare) {
		l.PatchTargets = append(l.PatchTargets, PatchTarget{
			Group: id.Group, Kind: id.Kind, Namespace: id.Namespace, Name: id.Name,
			PatchNamespace: targets[id].Namespace, PatchName: targets[id].Name,
		})
	}
}

// PatchTargetOf gives the ID that a patch in the stage must name.
func (l *Lock) PatchTargetOf(id object.ID) object.ID {
	for _, target := range l.PatchTargets {
		if (object.ID{Group: target.Group, Kind: target.Kind, Namespace: target.Namespace, Name: target.Name}) == id {
			id.Namespace, id.Name = target.PatchNamespace, target.PatchName
			break
		}
	}
	return id
}

// DefaultNamespace is where objects that name none are taken to live: the
// recorded --namespace, else the one that all releases share.
func (l *Lock) DefaultNamespace() string {
	if l.Namespace != "" || len(l.Charts) == 0 {
		return l.Namespace
	}
	if slices.ContainsFunc(l.Charts, func(chart inputs.Chart) bool { return chart.Namespace != l.Charts[0].Namespace }) {
		return ""
	}
	return l.Charts[0].Namespace
}

// Pins gives the versions that ranges resolved to.
func (l *Lock) Pins() []inputs.Pulled {
	var pins []inputs.Pulled
	for _, chart := range l.Charts {
		pins = append(pins, chart.Pulled...)
	}
	return pins
}

// SecretFiles lists the source files of which the lock has no digest.
func (l *Lock) SecretFiles() []string {
	var names []string
	for name, digest := range l.Source.Files {
		if digest == inputs.Withheld {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// HasSource reports whether the lock was made from exactly these files, remote bases and
// charts. It cannot tell whether the content of its SecretFiles is the same.
func (l *Lock) HasSource(source inputs.Source) bool {
	source = source.Withholding(l.SecretFiles())
	return maps.Equal(l.Source.Files, source.Files) && maps.Equal(l.Source.Links, source.Links) && slices.Equal(l.Source.Remotes, source.Remotes) &&
		slices.EqualFunc(l.Charts, source.Charts, func(a, b inputs.Chart) bool { return reflect.DeepEqual(a, b) })
}

// Renderer names the code that rendered.
type Renderer struct {
	Rendergate string `yaml:"rendergate"`
	Helm       string `yaml:"helm"`
	Kustomize  string `yaml:"kustomize"`
}
