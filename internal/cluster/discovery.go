package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	apidiscovery "k8s.io/api/apidiscovery/v2"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/discovery"

	"github.com/rendergate/rendergate/internal/fault"
)

// Resource says where a live cluster keeps one kind.
type Resource struct {
	APIVersion string
	Kind       string
	Plural     string
	// Scope is ScopeUnknown where the cluster does not serve the kind in this version.
	Scope Scope
}

type kindKey struct{ apiVersion, kind string }

// catalog is what discovery found.
type catalog struct {
	capabilities Capabilities
	resources    map[kindKey]Resource
}

// groupVersion is one API and its resources. Those of an unhealthy one are unknown.
type groupVersion struct {
	name      string
	resources []meta.APIResource
	unhealthy bool
	// unlisted is true where Helm would not count it among the API versions.
	unlisted bool
}

func (c *client) discover(ctx context.Context) (*catalog, error) {
	var (
		server      version.Info
		core, named []groupVersion
	)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return c.describe(ctx, "/version", "", &server) })
	group.Go(func() (err error) { core, err = c.groupVersions(ctx, "/api"); return err })
	group.Go(func() (err error) { named, err = c.groupVersions(ctx, "/apis"); return err })
	if err := group.Wait(); err != nil {
		return nil, err
	}
	found := &catalog{resources: map[kindKey]Resource{}}
	var versions, unhealthy []string
	for _, api := range append(core, named...) {
		if api.unhealthy {
			unhealthy = append(unhealthy, api.name)
		}
		if !api.unlisted {
			versions = append(versions, api.name)
		}
		for _, resource := range api.resources {
			// Helm counts subresources too, such as apps/v1/Scale.
			versions = append(versions, api.name+"/"+resource.Kind)
			found.resources[kindKey{api.name, resource.Kind}] = resourceIn(api.name, api.resources, resource.Kind)
		}
	}
	// With no kinds, every lookup would come back empty.
	if server.GitVersion == "" || len(found.resources) == 0 {
		return nil, c.notKubernetes()
	}
	found.capabilities = Capabilities{
		KubeVersion: server.GitVersion, KubeMajor: server.Major, KubeMinor: server.Minor,
		APIVersions: sortedSet(versions), Unhealthy: sortedSet(unhealthy),
	}
	return found, nil
}

func (c *client) groupVersions(ctx context.Context, path string) ([]groupVersion, error) {
	var answer struct {
		Kind string `json:"kind"`
		// Items is the aggregated form. Servers before 1.30 fill one of the others.
		Items    []apidiscovery.APIGroupDiscovery `json:"items"`
		Versions []string                         `json:"versions"`
		Groups   []meta.APIGroup                  `json:"groups"`
	}
	if err := c.describe(ctx, path, discovery.AcceptV2+","+discovery.AcceptV1, &answer); err != nil {
		return nil, err
	}
	switch answer.Kind {
	case "APIGroupDiscoveryList":
		return fromAggregated(answer.Items), nil
	case "APIVersions", "APIGroupList":
		for _, group := range answer.Groups {
			for _, version := range group.Versions {
				answer.Versions = append(answer.Versions, version.GroupVersion)
			}
		}
		return c.askEach(ctx, answer.Versions)
	}
	return nil, c.notKubernetes()
}

func fromAggregated(groups []apidiscovery.APIGroupDiscovery) []groupVersion {
	_, lists, stale := discovery.SplitGroupsAndResources(apidiscovery.APIGroupDiscoveryList{Items: groups})
	var apis []groupVersion
	for name, list := range lists {
		apis = append(apis, groupVersion{name: name.String(), resources: list.APIResources})
	}
	for name := range stale {
		apis = append(apis, groupVersion{name: name.String(), unhealthy: true, unlisted: true})
	}
	return apis
}

func (c *client) askEach(ctx context.Context, names []string) ([]groupVersion, error) {
	apis := make([]groupVersion, len(names))
	slots := make(chan struct{}, 32)
	var asking sync.WaitGroup
	for i, name := range names {
		slots <- struct{}{}
		asking.Go(func() {
			defer func() { <-slots }()
			resources, err := c.resourcesOf(ctx, name)
			apis[i] = groupVersion{name: name, resources: resources, unhealthy: err != nil}
		})
	}
	asking.Wait()
	return apis, ctx.Err()
}

// resourcesOf gives none for a group version that the server does not have.
func (c *client) resourcesOf(ctx context.Context, apiVersion string) ([]meta.APIResource, error) {
	var list meta.APIResourceList
	err := c.describe(ctx, apiPath(apiVersion), "", &list)
	if hasStatus(err, http.StatusNotFound) {
		return nil, nil
	}
	return list.APIResources, err
}

func (c *client) describe(ctx context.Context, path, accept string, into any) error {
	body, err := c.do(ctx, request{path: path, accept: accept, timeout: c.discoveryTimeout})
	if hasStatus(err, http.StatusForbidden) {
		return fmt.Errorf("%w; check that the kubeconfig has credentials, and bind the account to the ClusterRole system:discovery", err)
	}
	if err == nil && json.Unmarshal(body, into) != nil {
		return c.notKubernetes()
	}
	return err
}

func (c *client) notKubernetes() error {
	return fault.Errorf(fault.Options, "%s does not answer as a Kubernetes API server does; check the kubeconfig's server, and any proxy before it", c.server())
}

func resourceIn(apiVersion string, resources []meta.APIResource, kind string) Resource {
	for _, resource := range resources {
		if resource.Kind == kind && !strings.Contains(resource.Name, "/") {
			return Resource{APIVersion: apiVersion, Kind: kind, Plural: resource.Name, Scope: scopeFor(resource.Namespaced)}
		}
	}
	return Resource{APIVersion: apiVersion, Kind: kind}
}

func scopeFor(namespaced bool) Scope {
	if namespaced {
		return ScopeNamespaced
	}
	return ScopeCluster
}

func apiPath(apiVersion string) string {
	if groupOf(apiVersion) == "" {
		return "/api/" + apiVersion
	}
	return "/apis/" + apiVersion
}

func sortedSet(texts []string) []string {
	slices.Sort(texts)
	return slices.Compact(texts)
}
