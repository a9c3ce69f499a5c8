// Package cluster answers a chart's questions from a live cluster, from a
// snapshot folder, or not at all. It only ever reads.
package cluster

import (
	"context"
	"time"
)

// Mode says where answers come from.
type Mode string

// The modes, as locks and reports spell them.
const (
	ModeLive     Mode = "live"
	ModeSnapshot Mode = "snapshot"
	ModeOffline  Mode = "offline"
)

// Query holds the arguments of Helm's lookup. With no Name it lists; with no
// Namespace a list spans all of them.
type Query struct {
	APIVersion string
	Kind       string
	Namespace  string
	Name       string
}

// Capabilities is what a chart sees as .Capabilities.
type Capabilities struct {
	// KubeVersion is empty where Helm's default applies.
	KubeVersion string
	// KubeMajor and KubeMinor are a live server's own words, which Helm passes
	// on as they are: managed clusters say "30+". They are empty in other modes.
	KubeMajor, KubeMinor string
	// APIVersions holds "group/version" and "group/version/Kind", sorted.
	APIVersions []string
	// WithDefaults adds APIVersions to Helm's built-in list instead of replacing it.
	WithDefaults bool
	// Unhealthy holds the sorted group versions that the server has but cannot
	// describe. Their kinds are absent from APIVersions, so a chart that tests
	// for one renders differently until it recovers.
	Unhealthy []string
}

// Scope says whether a kind's objects live in namespaces.
type Scope int

// ScopeUnknown is the scope of a kind that the cluster does not have.
const (
	ScopeUnknown Scope = iota
	ScopeNamespaced
	ScopeCluster
)

// Listed is what a metadata-only list tells of one object.
type Listed struct {
	Name    string
	Created time.Time
}

// Cluster is safe for concurrent use. Callers must not change what it returns.
type Cluster interface {
	Mode() Mode
	// Identity is the same for every account and address of one live cluster.
	// It is empty in other modes, and where the account may not read it.
	Identity(ctx context.Context) (string, error)
	Capabilities(ctx context.Context) (Capabilities, error)
	Scope(ctx context.Context, apiVersion, kind string) (Scope, error)
	// Lookup gives an object or a list in the shape that Helm's lookup does.
	// Only "not found" and "no such kind" give nil.
	Lookup(ctx context.Context, query Query) (map[string]any, error)
	// Names lists metadata only. It ignores query.Name.
	Names(ctx context.Context, query Query) ([]Listed, error)
}
