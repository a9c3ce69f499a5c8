package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/test/apiserver"
	"github.com/rendergate/rendergate/test/check"
)

var sizing = Query{"v1", "ConfigMap", "shop", "sizing"}

func kubeconfigFor(context, address string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Config, current-context: %[1]s,
  contexts: [{name: %[1]s, context: {cluster: %[1]s}}], clusters: [{name: %[1]s, cluster: {server: %[2]q}}]}`, context, address)
}

// through reaches the real server by way of a proxy, under a path as Rancher
// serves it. The proxy passes on the requests that intercept does not answer.
func through(t *testing.T, intercept func(http.ResponseWriter, *http.Request) bool) *Live {
	t.Helper()
	liveWorld(t)
	target, _ := url.Parse(apiserver.Shared(t).Config.Host)
	transport, err := rest.TransportFor(apiserver.Shared(t).Config)
	check.NoError(t, err)
	proxy := &httputil.ReverseProxy{
		Transport:    transport,
		Rewrite:      func(r *httputil.ProxyRequest) { r.SetURL(target) },
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	}
	front := httptest.NewServer(http.StripPrefix("/clusters/one", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !intercept(w, r) {
			proxy.ServeHTTP(w, r)
		}
	})))
	t.Cleanup(front.Close)
	return AsLive(open(t, Options{KubeconfigData: []byte(kubeconfigFor("proxy", front.URL+"/clusters/one/"))}))
}

func withoutAggregation(_ http.ResponseWriter, r *http.Request) bool {
	r.Header.Set("Accept", "application/json")
	return false
}

func TestCapabilitiesAreThoseOfClientGoDiscovery(t *testing.T) {
	liveWorld(t)
	client := discovery.NewDiscoveryClientForConfigOrDie(apiserver.Shared(t).Config)
	version, versionErr := client.ServerVersion()
	_, lists, err := client.ServerGroupsAndResources()
	check.NoError(t, errors.Join(versionErr, err))
	want := Capabilities{KubeVersion: version.GitVersion, KubeMajor: version.Major, KubeMinor: version.Minor}
	for _, list := range lists {
		want.APIVersions = append(want.APIVersions, list.GroupVersion)
		for _, resource := range list.APIResources {
			want.APIVersions = append(want.APIVersions, path.Join(list.GroupVersion, resource.Kind))
		}
	}
	want.APIVersions = sortedSet(want.APIVersions)
	for _, c := range []Cluster{open(t, Options{Kubeconfig: apiserver.Shared(t).Kubeconfig}), through(t, withoutAggregation)} {
		got, err := c.Capabilities(t.Context())
		check.Equal[any](t, "the answer", []any{got, err}, []any{want, nil})
	}
}

func TestPagedListsHaveTheShapeOfOneRequest(t *testing.T) {
	for _, expire := range []bool{false, true} {
		var continued atomic.Int32
		c := through(t, func(w http.ResponseWriter, r *http.Request) bool {
			if r.URL.Query().Has("continue") {
				if continued.Add(1); expire {
					w.WriteHeader(http.StatusGone)
					return true
				}
			}
			return false
		})
		c.pageSize = 1
		for kind, resource := range map[string]schema.GroupVersionResource{
			"ConfigMap": {Version: "v1", Resource: "configmaps"},
			"Widget":    {Group: "example.com", Version: "v1", Resource: "widgets"},
		} {
			list, err := dynamic.NewForConfigOrDie(apiserver.Shared(t).Config).Resource(resource).Namespace("shop").List(t.Context(), meta.ListOptions{})
			check.NoError(t, err)
			got, want := lookup(t, c, Query{resource.GroupVersion().String(), kind, "shop", ""}), list.UnstructuredContent()
			object.Map(got, "metadata")["resourceVersion"] = list.GetResourceVersion()
			check.Equal[any](t, "the answer", got, want)
		}
		check.Equal[any](t, "the answer", continued.Load(), int32(2))
	}
}

func TestNamesAskForMetadataOnly(t *testing.T) {
	var accept atomic.Value
	c := through(t, func(_ http.ResponseWriter, r *http.Request) bool { accept.Store(r.Header.Get("Accept")); return false })
	names, err := c.Names(t.Context(), Query{"v1", "Secret", "shop", ""})
	if err != nil || len(names) != 1 || names[0].Created.IsZero() || !strings.Contains(accept.Load().(string), "as=PartialObjectMetadataList") {
		t.Errorf("got %v, %v, accepting %v", names, err, accept.Load())
	}
}

func TestRefusalNamesARuleThatWorks(t *testing.T) {
	liveWorld(t)
	nobody := open(t, Options{Kubeconfig: apiserver.Shared(t).User(t)})
	for query, parts := range map[Query][]string{
		{"v1", "Secret", "shop", "db"}:       {"Secret shop/db", "a Role in namespace shop"},
		{"example.com/v1", "Widget", "", ""}: {"the list of Widget", "a ClusterRole"},
	} {
		_, err := nobody.Lookup(t.Context(), query)
		check.Error(t, err, parts...)
		var rule apiserver.Rule
		check.NoError(t, yaml.UnmarshalStrict([]byte(err.Error()[strings.LastIndex(err.Error(), "{"):]), &rule))
		if lookup(t, open(t, Options{Kubeconfig: apiserver.Shared(t).User(t, rule)}), query) == nil {
			t.Errorf("%v found nothing with %v", query, rule)
		}
	}
}

func TestIdentityIsReadOnceAndEmptyIfForbidden(t *testing.T) {
	var requests atomic.Int32
	admin := open(t, Options{Kubeconfig: apiserver.Shared(t).Kubeconfig, OnRequest: func() { requests.Add(1) }})
	want := apiserver.Shared(t).Kubectl(t, "get", "namespace", "kube-system", "-o", "jsonpath={.metadata.uid}")
	for range 2 {
		got, err := NewPass(admin).Identity(t.Context())
		check.Equal[any](t, "the answer", []any{got, err, requests.Load()}, []any{want, nil, int32(1)})
	}
	got, err := open(t, Options{Kubeconfig: apiserver.Shared(t).User(t)}).Identity(t.Context())
	check.Equal[any](t, "the answer", []any{got, err}, []any{"", nil})
}

func TestUnhealthyGroupFailsOnlyItsOwnLookups(t *testing.T) {
	liveWorld(t)
	const metrics = "metrics.example.com/v1"
	apiserver.Shared(t).Apply(t, `{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.metrics.example.com},
  spec: {group: metrics.example.com, version: v1, groupPriorityMinimum: 1, versionPriority: 1, service: {namespace: shop, name: absent}}}`)
	unhealthyNow := func() bool {
		capabilities, _ := open(t, Options{Kubeconfig: apiserver.Shared(t).Kubeconfig}).Capabilities(t.Context())
		return slices.Contains(capabilities.Unhealthy, metrics)
	}
	await := func(want bool) {
		apiserver.Eventually(t, func() error {
			if unhealthyNow() != want {
				return errors.New("discovery has not caught up")
			}
			return nil
		})
	}
	await(true)
	for _, c := range []Cluster{NewPass(open(t, Options{Kubeconfig: apiserver.Shared(t).Kubeconfig})), through(t, withoutAggregation)} {
		if lookup(t, c, sizing) == nil {
			t.Error("a healthy group's object was not found")
		}
		_, err := c.Lookup(t.Context(), Query{metrics, "Reading", "shop", "a"})
		check.Error(t, err, "Reading shop/a", metrics, "unhealthy")
		check.Kind(t, err, fault.Temporary)
		_, err = c.Scope(t.Context(), metrics, "Reading")
		check.Error(t, err, "unhealthy")
	}
	apiserver.Shared(t).Kubectl(t, "delete", "apiservice", "v1.metrics.example.com")
	await(false)
}

func TestKindsThatComeAndGoAfterDiscovery(t *testing.T) {
	early, gadget := open(t, Options{Kubeconfig: apiserver.Shared(t).Kubeconfig}), Query{"late.example/v1", "Widget", "default", "a"}
	if lookup(t, NewPass(early), gadget) != nil {
		t.Fatal("found before it exists")
	}
	apiserver.Shared(t).Apply(t, strings.ReplaceAll(apiserver.WidgetDefinition, "example.com", "late.example")+
		"--- {apiVersion: late.example/v1, kind: Widget, metadata: {name: a}}")
	late := open(t, Options{Kubeconfig: apiserver.Shared(t).Kubeconfig})
	if lookup(t, NewPass(early), gadget) == nil || lookup(t, late, gadget) == nil {
		t.Error("a new pass missed a new kind")
	}
	apiserver.Shared(t).Kubectl(t, "delete", "crd", "widgets.late.example")
	apiserver.Eventually(t, func() error {
		list, err := late.Lookup(t.Context(), Query{gadget.APIVersion, gadget.Kind, "", ""})
		if list != nil {
			return errors.New("the kind is still served")
		}
		return err
	})
}

func TestOnlyTheServersNotFoundIsEmpty(t *testing.T) {
	for code, want := range map[int]string{
		http.StatusNotFound: "404", http.StatusUnauthorized: "log in again", http.StatusInternalServerError: "500",
		http.StatusServiceUnavailable: "503", http.StatusOK: "does not answer as a Kubernetes", http.StatusFound: "302",
	} {
		c := through(t, func(w http.ResponseWriter, r *http.Request) bool {
			if !strings.HasSuffix(r.URL.Path, "/sizing") {
				return false
			}
			w.Header().Set("Location", "/clusters/one/api/v1/namespaces/shop")
			http.Error(w, "<html>gateway</html>", code)
			return true
		})
		_, err := c.Lookup(t.Context(), sizing)
		check.Error(t, err, "ConfigMap shop/sizing", want)
	}
}

func TestThrottlingIsWaitedOut(t *testing.T) {
	var tries atomic.Int32
	c := through(t, func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.HasSuffix(r.URL.Path, "/sizing") || tries.Add(1) > 2 {
			return false
		}
		if tries.Load() == 1 {
			w.Header().Set("Retry-After", "1")
		}
		w.WriteHeader(http.StatusTooManyRequests)
		return true
	})
	start := time.Now()
	if found := lookup(t, c, sizing); found == nil || tries.Load() != 3 || time.Since(start) < time.Second {
		t.Errorf("found %v after %d tries and %v", found, tries.Load(), time.Since(start))
	}
}

func TestQPSSpacesRequests(t *testing.T) {
	liveWorld(t)
	start := time.Now()
	lookup(t, open(t, Options{Kubeconfig: apiserver.Shared(t).Kubeconfig, QPS: 10}), sizing)
	if took := time.Since(start); took < 290*time.Millisecond {
		t.Errorf("four requests at ten a second took %v", took)
	}
}

func TestSilentServerIsNamedWithTheWayOut(t *testing.T) {
	hang := func(_ http.ResponseWriter, r *http.Request) bool { <-r.Context().Done(); return true }
	c := through(t, hang)
	c.client.discoveryTimeout = 50 * time.Millisecond
	_, err := c.Capabilities(t.Context())
	check.Error(t, err, c.client.server(), "no answer in time", "--offline")
	check.Kind(t, err, fault.Temporary)
	if !errors.Is(err, ErrUnreachable) {
		t.Error("it is not ErrUnreachable")
	}

	c = through(t, hang)
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err = NewPass(c).Lookup(ctx, sizing)
	check.Error(t, err, c.client.server(), "ConfigMap shop/sizing", "no answer in time")
}

func TestStoppedServerIsNamedWithoutItsPassword(t *testing.T) {
	stopped := httptest.NewServer(http.NotFoundHandler())
	stopped.Close()
	address := strings.Replace(stopped.URL, "//", "//me:hunter2@", 1)
	_, err := open(t, Options{KubeconfigData: []byte(kubeconfigFor("a", address))}).Lookup(t.Context(), sizing)
	check.Error(t, err, "cannot reach the cluster at "+stopped.URL, "--snapshot")
	check.Kind(t, err, fault.Temporary)
	if strings.Contains(err.Error(), "hunter2") {
		t.Errorf("the password is shown: %v", err)
	}
}
