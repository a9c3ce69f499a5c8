package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/json"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/object"
)

// Live is a real cluster. It keeps its discovery and its identity, and no object.
type Live struct {
	client   *client
	catalog  memo[struct{}, *catalog]
	identity memo[struct{}, string]
	pageSize int
}

func newLive(c *client) *Live {
	// Long enough that a fleet waits out a dead server once, not once a stage.
	const failureLife = 2 * time.Second
	l := &Live{client: c, pageSize: 500}
	l.catalog.failureLife, l.identity.failureLife = failureLife, failureLife
	return l
}

// AsLive gives the real cluster behind c, past any pass's answers, or nil.
func AsLive(c Cluster) *Live {
	if p, isPass := c.(*pass); isPass {
		c = p.Cluster
	}
	live, _ := c.(*Live)
	return live
}

// Mode is ModeLive.
func (l *Live) Mode() Mode { return ModeLive }

// Identity is the uid of the kube-system namespace.
func (l *Live) Identity(ctx context.Context) (string, error) {
	uid, err := l.identity.get(ctx, struct{}{}, func(ctx context.Context) (string, error) {
		namespace, err := l.fetch(ctx, request{path: "/api/v1/namespaces/kube-system", timeout: l.client.discoveryTimeout})
		if hasStatus(err, http.StatusForbidden) || hasStatus(err, http.StatusNotFound) {
			return "", nil
		}
		return object.Text(namespace, "metadata", "uid"), err
	})
	return uid, l.nameDeadline(ctx, err)
}

func (l *Live) discovered(ctx context.Context) (*catalog, error) {
	found, err := l.catalog.get(ctx, struct{}{}, l.client.discover)
	return found, l.nameDeadline(ctx, err)
}

func (l *Live) nameDeadline(ctx context.Context, err error) error {
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return l.client.timedOut()
	}
	return err
}

// Capabilities are those that Helm finds.
func (l *Live) Capabilities(ctx context.Context) (Capabilities, error) {
	found, err := l.discovered(ctx)
	if err != nil {
		return Capabilities{}, err
	}
	return found.capabilities, nil
}

// Scope answers from the one discovery. In an unhealthy group it is an error.
func (l *Live) Scope(ctx context.Context, apiVersion, kind string) (Scope, error) {
	found, err := l.discovered(ctx)
	if err != nil {
		return ScopeUnknown, err
	}
	if slices.Contains(found.capabilities.Unhealthy, apiVersion) {
		return ScopeUnknown, unhealthy(apiVersion)
	}
	return found.resources[kindKey{apiVersion, kind}].Scope, nil
}

func unhealthy(apiVersion string) error {
	return fault.Errorf(fault.Temporary, "the cluster's %s API is unhealthy; repair or remove the APIService that `kubectl get apiservices` shows as not available", apiVersion)
}

var wellFormedAPIVersion = regexp.MustCompile(`^([a-z0-9][a-z0-9.-]*/)?[a-z0-9][a-z0-9-]*$`)

// Resource finds a kind. For one that discovery did not show, it asks the
// server again, because its CRD may have arrived since.
func (l *Live) Resource(ctx context.Context, apiVersion, kind string) (Resource, error) {
	found, err := l.discovered(ctx)
	if err != nil {
		return Resource{}, err
	}
	if resource := found.resources[kindKey{apiVersion, kind}]; resource.Scope != ScopeUnknown {
		return resource, nil
	}
	if !wellFormedAPIVersion.MatchString(apiVersion) {
		return Resource{APIVersion: apiVersion, Kind: kind}, nil
	}
	resources, err := l.client.resourcesOf(ctx, apiVersion)
	if len(resources) == 0 && !errors.Is(err, ErrUnreachable) && slices.Contains(found.capabilities.Unhealthy, apiVersion) {
		return Resource{}, unhealthy(apiVersion)
	}
	return resourceIn(apiVersion, resources, kind), err
}

// Lookup gives an object or a list as Helm's lookup does.
func (l *Live) Lookup(ctx context.Context, query Query) (map[string]any, error) {
	return l.find(ctx, query, "")
}

// Names lists metadata only, so no Secret's data leaves the server.
func (l *Live) Names(ctx context.Context, query Query) ([]Listed, error) {
	query.Name = ""
	list, err := l.find(ctx, query, "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json")
	return namesIn(list), err
}

func (l *Live) find(ctx context.Context, query Query, accept string) (map[string]any, error) {
	resource, err := l.Resource(ctx, query.APIVersion, query.Kind)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", query.subject(), err)
	}
	return l.read(ctx, resource, query, accept)
}

// Get is Lookup for a kind that Resource found.
func (l *Live) Get(ctx context.Context, resource Resource, namespace, name string) (map[string]any, error) {
	return l.read(ctx, resource, Query{APIVersion: resource.APIVersion, Kind: resource.Kind, Namespace: namespace, Name: name}, "")
}

func (l *Live) read(ctx context.Context, resource Resource, query Query, accept string) (map[string]any, error) {
	if resource.Scope == ScopeUnknown {
		return nil, nil
	}
	query, err := query.within(resource.Scope)
	if err != nil {
		return nil, err
	}
	var answer map[string]any
	verb, path := "get", resource.path(query.Namespace, query.Name)
	switch {
	case query.Name == "":
		verb = "list"
		answer, err = l.list(ctx, request{path: path, accept: accept})
	case resource.Scope == ScopeNamespaced && query.Namespace == "":
		return nil, nil
	default:
		answer, err = l.fetch(ctx, request{path: path})
	}
	if err != nil && !l.isAbsence(ctx, err, resource) {
		return nil, explain(err, verb, resource, query)
	}
	return answer, nil
}

// isAbsence tells the server's own "not found" from a proxy's 404. The server
// gives a bare 404 only for a kind that it has stopped serving.
func (l *Live) isAbsence(ctx context.Context, err error, resource Resource) bool {
	status, is := errors.AsType[*StatusError](err)
	if !is || status.Code != http.StatusNotFound {
		return false
	}
	if status.Kind == "Status" {
		return true
	}
	if _, err := l.client.do(ctx, request{path: "/version"}); err != nil {
		return false
	}
	resources, err := l.client.resourcesOf(ctx, resource.APIVersion)
	return err == nil && resourceIn(resource.APIVersion, resources, resource.Kind).Scope == ScopeUnknown
}

// DryRun gives what a forced server-side apply of fields by manager would
// store, and changes nothing. A refusal is a *StatusError.
func (l *Live) DryRun(ctx context.Context, resource Resource, fields map[string]any, manager string) (map[string]any, error) {
	id := object.IDOf(fields)
	query, err := Query{Kind: id.Kind, Namespace: id.Namespace, Name: id.Name}.within(resource.Scope)
	if err != nil {
		return nil, err
	}
	manifest, err := json.Marshal(fields)
	if err != nil {
		return nil, err
	}
	return l.fetch(ctx, request{
		path:   resource.path(query.Namespace, query.Name),
		query:  url.Values{"fieldManager": {manager}, "force": {"true"}, "fieldValidation": {"Ignore"}},
		dryRun: manifest,
	})
}

func (l *Live) fetch(ctx context.Context, r request) (map[string]any, error) {
	body, err := l.client.do(ctx, r)
	if err != nil {
		return nil, err
	}
	var fields map[string]any
	if json.Unmarshal(body, &fields) != nil || object.Text(fields, "kind") == "" {
		return nil, l.client.notKubernetes()
	}
	return fields, nil
}

func (r Resource) path(namespace, name string) string {
	path := apiPath(r.APIVersion)
	if namespace != "" {
		path += "/namespaces/" + namespace
	}
	return path + "/" + r.Plural + "/" + name
}
