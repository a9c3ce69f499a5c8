package lock

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/build"
	"github.com/rendergate/rendergate/internal/cluster"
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

// Match reports whether the capabilities that were read are as they were then,
// and whether they are as they would be once the stage's own CRDs are applied.
func (c Capabilities) Match(now cluster.Capabilities) (asThen, asApplied bool) {
	if len(c.Changes(now)) > 0 {
		return false, false
	}
	for version := range c.Tested {
		if slices.ContainsFunc(now.Unhealthy, func(group string) bool { return strings.HasPrefix(version+"/", group+"/") }) {
			return false, false
		}
	}
	asThen, asApplied = true, true
	for _, version := range c.Own {
		arrived := slices.Contains(now.APIVersions, version)
		asThen, asApplied = asThen && !arrived, asApplied && arrived
	}
	if len(c.Lists) > 0 {
		list := digestOf(settle.WithKinds(now.APIVersions, nil))
		asThen, asApplied = asThen && list == c.Lists[0], asApplied && list == c.Lists[len(c.Lists)-1]
	}
	return asThen, asApplied
}

func digestOf(value any) string {
	text, _ := json.Marshal(value) // Only decoded JSON gets here.
	return source.Digest(text)
}
