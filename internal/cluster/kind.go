package cluster

import (
	"slices"

	"github.com/rendergate/rendergate/internal/object"
)

// Kind is a kind that a CustomResourceDefinition adds.
type Kind struct {
	Group, Kind string
	Versions    []string
	Scope       Scope
}

// KindOf reads a CustomResourceDefinition.
func KindOf(crd map[string]any) Kind {
	kind := Kind{Group: object.Text(crd, "spec", "group"), Kind: object.Text(crd, "spec", "names", "kind"), Scope: ScopeNamespaced}
	if object.Text(crd, "spec", "scope") == "Cluster" {
		kind.Scope = ScopeCluster
	}
	for _, item := range object.List(crd, "spec", "versions") {
		if version, _ := item.(map[string]any); version["served"] != false {
			kind.Versions = append(kind.Versions, object.Text(version, "name"))
		}
	}
	return kind
}

// APIVersions gives what the kind adds to a cluster's capabilities.
func (k Kind) APIVersions() []string {
	var versions []string
	for _, version := range k.Versions {
		versions = append(versions, k.Group+"/"+version, k.Group+"/"+version+"/"+k.Kind)
	}
	return versions
}

// WithKinds gives a new sorted list of API versions, as it is once the kinds are installed.
func WithKinds(versions []string, kinds []Kind) []string {
	versions = slices.Clone(versions)
	for _, kind := range kinds {
		versions = append(versions, kind.APIVersions()...)
	}
	slices.Sort(versions)
	return slices.Compact(versions)
}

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
