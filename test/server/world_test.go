package server_test

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
	"github.com/rendergate/rendergate/test/harness"
)

const (
	shopToken  = "shop-token-0123456789"
	stagePath  = "web/stages/prod"
	prodBranch = "stage/prod"
	extraFile  = "web/base/charts/web/templates/extra.yaml"
	anyPort    = "127.0.0.1:0"
)

// sourceFiles is an app whose chart reads the ConfigMap "tuning" from the cluster.
func sourceFiles(namespace string) map[string]string {
	return map[string]string{
		"web/base/kustomization.yaml":    "helmCharts:\n- {name: web, releaseName: web, namespace: " + namespace + "}\n",
		"web/base/charts/web/Chart.yaml": "{apiVersion: v2, name: web, version: 1.2.3}\n",
		"web/base/charts/web/templates/web.yaml": `apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: {{ .Release.Namespace }} }
spec:
  replicas: {{ (lookup "v1" "ConfigMap" .Release.Namespace "tuning").data.replicas }}
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - {name: web, image: "registry.example.com/shop/web:1.0", args: [{{ .Values.greeting | quote }}]}
`,
		stagePath + "/kustomization.yaml": "resources: [../../base]\n",
		stagePath + "/values.yaml":        "greeting: hello\n",
	}
}

// world is one test's git server, namespace and server file.
type world struct {
	t         testing.TB
	dir       string
	namespace string
	git       *gitserver.Server
	repo      *gitserver.Repo
	gitURL    string
	// onLookup runs before each lookup of "tuning" reaches the API server.
	onLookup      atomic.Pointer[func(*http.Request)]
	isClusterDown atomic.Bool

	// callerLines and fileLines are added to the server's file.
	callerLines, fileLines string
}

var worlds atomic.Int32

func newWorld(t testing.TB) *world {
	t.Helper()
	cluster := harness.Cluster(t)
	w := &world{t: t, dir: t.TempDir(), namespace: fmt.Sprint("shop-", worlds.Add(1)), git: gitserver.Start(t, gitserver.Options{})}
	w.repo = w.git.Repo(t, "shop/deploy", sourceFiles(w.namespace))
	w.gitURL = strings.TrimSuffix(w.repo.URL, "/shop/deploy.git")
	cluster.KubectlInput(t, fmt.Sprintf(`{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": %[1]q}}
{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "tuning", "namespace": %[1]q}, "data": {"replicas": "2"}}`, w.namespace), "create", "-f", "-")

	forward := httputil.NewSingleHostReverseProxy(check.Value(url.Parse(cluster.Config.Host))(t))
	forward.Transport = check.Value(rest.TransportFor(cluster.Config))(t)
	forward.ErrorHandler = func(response http.ResponseWriter, _ *http.Request, _ error) {
		response.WriteHeader(http.StatusBadGateway)
	}
	proxy := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		if w.isClusterDown.Load() {
			response.WriteHeader(http.StatusBadGateway)
			return
		}
		if hook := w.onLookup.Load(); hook != nil && strings.HasSuffix(request.URL.Path, "/configmaps/tuning") {
			(*hook)(request)
		}
		forward.ServeHTTP(response, request)
	}))
	t.Cleanup(proxy.Close)
	gitserver.Write(t, w.dir, map[string]string{"kubeconfig": fmt.Sprintf(`{apiVersion: v1, kind: Config, current-context: c,
  clusters: [{name: c, cluster: {server: %q}}], contexts: [{name: c, context: {cluster: c}}]}`, proxy.URL)})
	return w
}

func (w *world) serve(listen string) *process {
	w.t.Helper()
	gitserver.Write(w.t, w.dir, map[string]string{"server.yaml": fmt.Sprintf(`workDir: work
clusters:
- {name: local, kubeconfig: kubeconfig}
callers:
- name: shop
  tokenEnv: SHOP_TOKEN
  sources: ["%[1]s/shop/*"]
  destinations: [{repo: "%[1]s/shop/*", branches: ["stage/*", "promotion/*"]}]
  clusters: [local]
  credentials:
    gitToken: {env: SHOP_GIT}
%s
%s
`, w.gitURL, w.callerLines, w.fileLines)})
	// No job may inherit the last two.
	return serve(w.t, filepath.Join(w.dir, "server.yaml"), listen, "SHOP_TOKEN="+shopToken, "SHOP_GIT="+gitserver.Token,
		"RENDERGATE_GIT_TOKEN="+gitserver.Token, "KUBECONFIG="+filepath.Join(w.dir, "kubeconfig"))
}

// request promotes or verifies main as it is now. A nil change removes a field.
func (w *world) request(id string, changes fields) fields {
	request := fields{
		"id": id, "source": fields{"repo": w.repo.URL, "commit": w.repo.Tip(w.t, "main")},
		"cluster": "local", "stages": []string{stagePath}, "branch": prodBranch,
	}
	maps.Copy(request, changes)
	maps.DeleteFunc(request, func(_ string, value any) bool { return value == nil })
	return request
}

func (w *world) promotion(server *process, name string, vars ...variable) *promotion {
	all := map[string]string{"repoURL": w.repo.URL, "server": server.url}
	for _, each := range vars {
		all[each.Name] = each.Value
	}
	return newPromotion(w.t, server.client, name, shopToken, w.repo.Tip(w.t, "main"), all)
}

func (w *world) edit(files map[string]string) { w.repo.Commit(w.t, "main", "Edit the source", files) }

func (w *world) setReplicas(count int) {
	harness.Cluster(w.t).Kubectl(w.t, "-n", w.namespace, "patch", "configmap", "tuning", "-p", fmt.Sprintf(`{"data": {"replicas": "%d"}}`, count))
}

// committed gives the text of all files in the stage's branch, or of those that match a pattern.
func (w *world) committed(pattern string) string {
	return gitserver.Git(w.t, w.repo.Dir, "grep", "-h", "", prodBranch, "--", cmp.Or(pattern, "*"))
}

func (w *world) expectCommits(want int) {
	w.t.Helper()
	if got := gitserver.Git(w.t, w.repo.Dir, "rev-list", "--count", "--branches=stage/*"); got != fmt.Sprint(want) {
		w.t.Errorf("want %d commits on the stage branches, got %s", want, got)
	}
}

// hold stops jobs in the middle of their render, until release.
type hold struct {
	arrived, abandoned atomic.Int32
	release            func()
}

func (w *world) holdLookups() *hold {
	released := make(chan struct{})
	h := &hold{release: sync.OnceFunc(func() { close(released) })}
	w.t.Cleanup(h.release)
	w.onLookup.Store(new(func(request *http.Request) {
		h.arrived.Add(1)
		select {
		case <-released:
		case <-request.Context().Done():
			h.abandoned.Add(1)
		}
	}))
	return h
}

func (h *hold) await(t testing.TB, jobs int32) {
	t.Helper()
	eventually(t, "jobs to reach their lookup", func() bool { return h.arrived.Load() >= jobs })
}

// later starts work, and gives a function that waits for its result.
func later[T any](work func() T) func() T {
	result := make(chan T, 1)
	go func() { result <- work() }()
	return func() T { return <-result }
}
