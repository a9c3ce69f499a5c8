package lock

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/build"
	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/layout"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/settle"
	"github.com/rendergate/rendergate/internal/source"
)

// NoCluster is the mode of a stage that asks nothing.
const NoCluster = "none"

// Cluster is what the render learnt from the cluster.
type Cluster struct {
	Mode         string       `yaml:"mode"`
	Identity     string       `yaml:"identity,omitempty"`
	Capabilities Capabilities `yaml:"capabilities,omitempty"`
	Lookups      []Lookup     `yaml:"lookups,omitempty"`
	Resolved     []string     `yaml:"resolved,omitempty"`
	// Unforeseeable is true if applying the stage could change its render.
	Unforeseeable bool `yaml:"unforeseeable,omitempty"`
	// Incomplete is true if a lookup was left out because the name that it asks for is secret.
	Incomplete bool `yaml:"incomplete,omitempty"`
}

// Capabilities are those that the charts read.
type Capabilities struct {
	KubeVersion  string `yaml:"kubeVersion,omitempty"`
	HelmDefaults bool   `yaml:"helmDefaults,omitempty"`
	// Tested holds each API version that a chart tested for, and whether the cluster listed it.
	Tested map[string]bool `yaml:"tested,omitempty"`
	// Own are those among them that the stage's own CRDs add.
	Own []string `yaml:"own,omitempty"`
	// Lists are digests of the whole list, before and after those CRDs, if a chart read it.
	Lists []string `yaml:"lists,omitempty"`
}

// NewCapabilities records what a render read of the cluster's capabilities.
func NewCapabilities(found cluster.Capabilities, read build.APIVersionsRead, own []build.Kind) Capabilities {
	recorded := Capabilities{KubeVersion: found.KubeVersion, HelmDefaults: found.WithDefaults, Tested: map[string]bool{}}
	applied := settle.WithKinds(found.APIVersions, own)
	for _, version := range read.Named {
		if recorded.Tested[version] = slices.Contains(found.APIVersions, version); !recorded.Tested[version] && slices.Contains(applied, version) {
			recorded.Own = append(recorded.Own, version)
		}
	}
	if read.All {
		recorded.Lists = slices.Compact([]string{digestOf(settle.WithKinds(found.APIVersions, nil)), digestOf(applied)})
	}
	return recorded
}

// Changes says how the capabilities that were read have changed. The arrival of
// the stage's own CRDs is no change.
func (c Capabilities) Changes(now cluster.Capabilities) []string {
	var changes []string
	for version, had := range c.Tested {
		if has := slices.Contains(now.APIVersions, version); has && !had && !slices.Contains(c.Own, version) {
			changes = append(changes, "the cluster now serves "+version)
		} else if had && !has {
			changes = append(changes, "the cluster no longer serves "+version)
		}
	}
	slices.Sort(changes)
	if len(changes) == 0 && (now.WithDefaults != c.HelmDefaults || (c.Lists != nil && !slices.Contains(c.Lists, digestOf(settle.WithKinds(now.APIVersions, nil))))) {
		changes = append(changes, "the cluster's API versions changed")
	}
	if now.KubeVersion != c.KubeVersion {
		changes = append(changes, fmt.Sprintf("the Kubernetes version changed from %s to %s",
			cmp.Or(c.KubeVersion, build.DefaultKubeVersion), cmp.Or(now.KubeVersion, build.DefaultKubeVersion)))
	}
	return changes
}

// IsInDoubt reports whether a render could give what it did not give before,
// although Changes is empty.
func (c Capabilities) IsInDoubt(now cluster.Capabilities) bool {
	arrived := 0
	for _, version := range c.Own {
		if slices.Contains(now.APIVersions, version) {
			arrived++
		}
	}
	for version := range c.Tested {
		if slices.ContainsFunc(now.Unhealthy, func(group string) bool { return strings.HasPrefix(version+"/", group+"/") }) {
			return true
		}
	}
	return arrived != 0 && arrived != len(c.Own)
}

func digestOf(value any) string {
	text, _ := json.Marshal(value) // Only decoded JSON gets here.
	return source.Digest(text)
}

// Lookup is a question and a fingerprint of its answer. The stage's own objects
// are kept apart from the rest, because their arrival is no change.
type Lookup struct {
	APIVersion string `yaml:"apiVersion"`
	Kind       string `yaml:"kind"`
	Namespace  string `yaml:"namespace,omitempty"`
	Name       string `yaml:"name,omitempty"`
	Hashed     bool   `yaml:"hashed,omitempty"`
	Release    string `yaml:"release,omitempty"`
	Template   string `yaml:"template"`

	Answer   Fingerprint `yaml:"answer,omitempty"`
	Own      Fingerprint `yaml:"own,omitempty"`
	OwnFiles []string    `yaml:"ownFiles,omitempty"`
}

// Query gives the question.
func (l Lookup) Query() cluster.Query {
	return cluster.Query{APIVersion: l.APIVersion, Kind: l.Kind, Namespace: l.Namespace, Name: l.Name}
}

// Compare orders lookups by question, then by who asked.
func (l Lookup) Compare(other Lookup) int {
	key := func(l Lookup) string {
		return strings.Join([]string{l.Kind, l.Namespace, l.Name, l.APIVersion, l.Release, l.Template, fmt.Sprint(l.Hashed)}, "\x00")
	}
	return strings.Compare(key(l), key(other))
}

// Fingerprint is zero where nothing was found. It never depends on a Secret's
// data, which could be guessed from a digest.
type Fingerprint struct {
	Digest          string `yaml:"digest,omitempty"`
	UID             string `yaml:"uid,omitempty"`
	ResourceVersion string `yaml:"resourceVersion,omitempty"`
	// Opaque marks Secrets in a snapshot, whose data can change while all else stays.
	Opaque bool `yaml:"opaque,omitempty"`
}

// SameContent ignores a write that changed nothing that the digest covers.
func (f Fingerprint) SameContent(other Fingerprint) bool {
	if f.Digest != "" && other.Digest != "" {
		return f.Digest == other.Digest
	}
	return f == other
}

// NewLookup records a question. files are the stage's own.
func NewLookup(asked settle.Asked, files []layout.File, mode cluster.Mode) Lookup {
	recorded := Lookup{
		APIVersion: asked.APIVersion, Kind: asked.Kind, Namespace: asked.Namespace, Name: asked.Name,
		Hashed: asked.Hashed, Release: asked.Release, Template: asked.Template,
	}
	if asked.Hashed {
		if len(asked.Names) > 0 {
			recorded.Answer.Digest = digestOf(asked.Names)
		}
		return recorded
	}
	var own []*object.Object
	for _, file := range files {
		if matching := settle.Answering(asked.Query, file.Objects); len(matching) > 0 {
			own, recorded.OwnFiles = append(own, matching...), append(recorded.OwnFiles, file.Name)
		}
	}
	var ours, others []map[string]any
	for _, live := range asked.Objects() {
		if settle.OwnAmong(own, live) != nil {
			ours = append(ours, live)
		} else {
			others = append(others, live)
		}
	}
	recorded.Answer, recorded.Own = fingerprint(others, mode), fingerprint(ours, mode)
	return recorded
}

func fingerprint(objects []map[string]any, mode cluster.Mode) Fingerprint {
	var all Fingerprint
	var contents, versions []string
	for _, live := range objects {
		id := object.IDOf(live)
		all = Fingerprint{ResourceVersion: object.Text(live, "metadata", "resourceVersion")}
		if id.IsSecret() {
			all.UID, all.Opaque = object.Text(live, "metadata", "uid"), mode != cluster.ModeLive
			contents = append(contents, id.String()+all.UID+"/"+all.ResourceVersion)
		} else {
			all.Digest = digestOf(cluster.Stable(live))
			contents = append(contents, all.Digest)
		}
		versions = append(versions, all.ResourceVersion)
	}
	if len(objects) > 1 {
		return Fingerprint{Digest: digestOf(contents), ResourceVersion: digestOf(versions), Opaque: all.Opaque}
	}
	return all
}
