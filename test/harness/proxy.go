package harness

import (
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"slices"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
)

// Proxy gives a loopback address that leads to Cluster as its administrator.
// before sees each request first, and may change it or the cluster.
func Proxy(t testing.TB, before func(*http.Request)) string {
	t.Helper()
	config := Cluster(t).Config
	target, err := url.Parse(config.Host)
	check.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	if proxy.Transport, err = rest.TransportFor(config); err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		before(r)
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// Kubeconfig writes a file with a context for each address. The first by name is the current one.
func Kubeconfig(t testing.TB, addresses map[string]string) string {
	t.Helper()
	names := slices.Sorted(maps.Keys(addresses))
	var clusters, contexts string
	for _, name := range names {
		clusters += fmt.Sprintf("- {name: %s, cluster: {server: %q}}\n", name, addresses[name])
		contexts += fmt.Sprintf("- {name: %s, context: {cluster: %s}}\n", name, name)
	}
	dir := t.TempDir()
	gitserver.Write(t, dir, map[string]string{
		"config": "apiVersion: v1\nkind: Config\ncurrent-context: " + names[0] + "\nclusters:\n" + clusters + "contexts:\n" + contexts,
	})
	return filepath.Join(dir, "config")
}
