// Package build holds what passes between the layers that render a stage.
package build

import (
	"context"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/object"
)

// Ask is a question to the cluster, and who asked it.
type Ask struct {
	cluster.Query
	Release string
	// Template is the chart's file, or the rendergate.yaml or HelmRelease that has the valuesFrom.
	Template string
	// Values is true for a valuesFrom.
	Values bool
	// ReleaseNamespace is where objects that name none are taken to live.
	ReleaseNamespace string
}

// Environment answers everything that a render asks of the world outside its source.
// Callers must not change the answers.
type Environment interface {
	Capabilities(ctx context.Context, release string) (cluster.Capabilities, error)
	Scope(ctx context.Context, apiVersion, kind string) (cluster.Scope, error)
	Lookup(ctx context.Context, ask Ask) (map[string]any, error)
	// Names lists the objects called ask.Name plus a Kustomize hash.
	Names(ctx context.Context, ask Ask) ([]cluster.Listed, error)
	Draw(call generated.Call) (generated.Value, error)
	// Sets gives the --set and --set-string options.
	Sets() []Set
	IsOffline() bool
}

// Set is one --set or --set-string.
type Set struct {
	// Release is empty where the stage has one chart.
	Release string
	Key     string
	Value   string
	// AsString is true for --set-string.
	AsString bool
}

// String names the option without its value, which may be secret.
func (s Set) String() string {
	flag := "--set "
	if s.AsString {
		flag = "--set-string "
	}
	if s.Release == "" {
		return flag + s.Key
	}
	return flag + s.Release + ":" + s.Key
}

// ChartVersion is one --chart-version.
type ChartVersion struct {
	Release string `yaml:"release,omitempty"`
	Version string `yaml:"version"`
}

func (v ChartVersion) String() string {
	if v.Release == "" {
		return "--chart-version " + v.Version
	}
	return "--chart-version " + v.Release + ":" + v.Version
}

// Image is one --image.
type Image struct {
	Name      string `yaml:"name"`
	Reference string `yaml:"reference"`
}

func (i Image) String() string { return "--image " + i.Name + "=" + i.Reference }

// Carried is what a promotion brings along besides the source.
type Carried struct {
	ChartVersions []ChartVersion
	Images        []Image
	Sets          []Set
}

// Origin is the chart template that made an object.
type Origin struct {
	Release  string
	Template string
	// Rendered is the object's ID as the chart wrote it, before Kustomize.
	Rendered object.ID
	// Namespace is the release's, or empty if nobody declared one.
	Namespace string
}

// Kind is a kind that a CustomResourceDefinition adds.
type Kind struct {
	Group, Kind string
	Versions    []string
	Scope       cluster.Scope
}

// KindOf reads a CustomResourceDefinition.
func KindOf(crd map[string]any) Kind {
	kind := Kind{Group: object.Text(crd, "spec", "group"), Kind: object.Text(crd, "spec", "names", "kind"), Scope: cluster.ScopeNamespaced}
	if object.Text(crd, "spec", "scope") == "Cluster" {
		kind.Scope = cluster.ScopeCluster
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

// Output is one render of a stage. It is not changed once made.
type Output struct {
	Objects []*object.Object
	Origins map[object.ID]Origin
	// Kinds are those that the output's own CRDs add.
	Kinds []Kind
	// Checksums are the results of the charts' hash functions.
	Checksums   []string
	APIVersions APIVersionsRead
	// Resolved tells of each hashed valuesFrom and the name that it resolved to.
	Resolved []Resolved
	Warnings []string
}

// Resolved is a hashed valuesFrom.
type Resolved struct {
	// Wanted has the name without the hash.
	Wanted object.ID
	Name   string
	By     string
}

// ByID indexes objects.
func ByID(objects []*object.Object) map[object.ID]*object.Object {
	index := make(map[object.ID]*object.Object, len(objects))
	for _, o := range objects {
		index[o.ID] = o
	}
	return index
}
