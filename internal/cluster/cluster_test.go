package cluster

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/test/apiserver"
	"github.com/rendergate/rendergate/test/check"
)

func TestMain(m *testing.M) {
	apiserver.Isolate()
	os.Exit(apiserver.Run(m))
}

const world = apiserver.WidgetDefinition + `
--- {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
--- {apiVersion: v1, kind: Namespace, metadata: {name: shop-eu}}
--- {apiVersion: v1, kind: ConfigMap, metadata: {name: sizing, namespace: shop}, data: {replicas: "5", unset: null}}
--- {apiVersion: v1, kind: ConfigMap, metadata: {name: empty, namespace: shop, labels: {}}, data: {}}
--- {apiVersion: v1, kind: ConfigMap, metadata: {name: homeless}, data: {a: b}}
--- {apiVersion: v1, kind: Secret, metadata: {name: db, namespace: shop}, data: {user: "YWRt\naW4=", password: b2xk}, stringData: {password: new}}
--- {apiVersion: example.com/v1, kind: Widget, metadata: {name: b, namespace: shop}, spec: {size: 9007199254740993, ratio: 0.5}}
--- {apiVersion: example.com/v1, kind: Widget, metadata: {name: a, namespace: shop}}
--- {apiVersion: example.com/v1, kind: Widget, metadata: {name: z, namespace: shop-eu}}
--- {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: "shop:a b?"}}
`

var applyWorld sync.Once

func liveWorld(t *testing.T) {
	server := apiserver.Shared(t)
	applyWorld.Do(func() { server.Apply(t, world) })
}

func open(t *testing.T, options Options) Cluster {
	t.Helper()
	c, err := Open(options)
	check.NoError(t, err)
	return c
}

func folderWith(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		check.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		check.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	}
	return dir
}

func lookup(t *testing.T, c Cluster, query Query) map[string]any {
	t.Helper()
	found, err := c.Lookup(t.Context(), query)
	check.NoError(t, err)
	return found
}

func TestLiveAndSnapshotAnswerAlike(t *testing.T) {
	liveWorld(t)
	exported := apiserver.Shared(t).Kubectl(t, "get", "-A", "-o", "yaml", "crd,widgets.v1.example.com,configmaps,secrets,clusterroles")
	for name, options := range map[string]Options{
		"live":              {Kubeconfig: apiserver.Shared(t).Kubeconfig},
		"written snapshot":  {Snapshot: folderWith(t, map[string]string{"deep/er/all.yml": world})},
		"exported snapshot": {Snapshot: folderWith(t, map[string]string{"all.yaml": exported})},
	} {
		t.Run(name, func(t *testing.T) {
			c := NewPass(open(t, options))
			checkObjects(t, c)
			checkLists(t, c)
			checkKinds(t, c)
		})
	}
}

func checkObjects(t *testing.T, c Cluster) {
	for _, test := range []struct {
		query Query
		field string
		want  any
	}{
		{Query{"v1", "ConfigMap", "shop", "sizing"}, "data", map[string]any{"replicas": "5", "unset": ""}},
		{Query{"v1", "ConfigMap", "shop", "empty"}, "data", nil},
		{Query{"v1", "ConfigMap", "default", "homeless"}, "metadata.namespace", "default"},
		{Query{"v1", "Secret", "shop", "db"}, "data", map[string]any{"user": "YWRtaW4=", "password": "bmV3"}},
		{Query{"v1", "Secret", "shop", "db"}, "type", "Opaque"},
		{Query{"v1", "Secret", "shop", "db"}, "stringData", nil},
		{Query{"example.com/v1", "Widget", "shop", "b"}, "spec.ratio", 0.5},
		{Query{"example.com/v1", "Widget", "shop", "b"}, "spec.size", int64(9007199254740993)},
		{Query{"example.com/v2", "Widget", "shop", "b"}, "apiVersion", "example.com/v2"},
		{Query{"rbac.authorization.k8s.io/v1", "ClusterRole", "ignored", "shop:a b?"}, "metadata.name", "shop:a b?"},
	} {
		found := lookup(t, c, test.query)
		if found == nil {
			t.Errorf("%v was not found", test.query)
		}
		check.Equal[any](t, "the answer", object.Get(found, strings.Split(test.field, ".")...), test.want)
	}
	for _, absent := range []Query{
		{"v1", "ConfigMap", "shop", "nothing"}, {"v1", "ConfigMap", "nowhere", "sizing"}, {"v1", "ConfigMap", "", "sizing"},
		{"v1", "configmap", "shop", "sizing"}, {"example.com/v3", "Widget", "shop", "a"}, {"other.example/v1", "Widget", "", ""},
		{"apps/v1", "Scale", "shop", "a"}, {"", "", "", ""}, {"../v1", "Secret", "shop", "db"},
	} {
		if found := lookup(t, c, absent); found != nil {
			t.Errorf("%v gave %v", absent, found)
		}
	}
	_, err := c.Lookup(t.Context(), Query{"v1", "ConfigMap", "shop", "../secrets/db"})
	check.Error(t, err, "cannot be a name")
}

func checkLists(t *testing.T, c Cluster) {
	for query, want := range map[Query][]string{
		{"example.com/v1", "Widget", "", ""}:     {"Widget shop-eu/z", "Widget shop/a", "Widget shop/b"},
		{"example.com/v1", "Widget", "shop", ""}: {"Widget shop/a", "Widget shop/b"},
		{"v1", "ConfigMap", "shop", ""}:          {"ConfigMap shop/empty", "ConfigMap shop/sizing"},
		{"apps/v1", "Deployment", "shop", ""}:    {},
	} {
		list := lookup(t, c, query)
		check.Equal[any](t, "the answer", []any{list["apiVersion"], list["kind"]}, []any{query.APIVersion, query.Kind + "List"})
		got := []string{}
		for _, item := range list["items"].([]any) {
			got = append(got, object.IDOf(item.(map[string]any)).String())
		}
		check.Equal[any](t, "the answer", got, want)
	}
	names, err := c.Names(t.Context(), Query{"v1", "ConfigMap", "shop", "ignored"})
	if err != nil || len(names) != 2 || names[1].Name != "sizing" {
		t.Errorf("names are %v, %v", names, err)
	}
}

func checkKinds(t *testing.T, c Cluster) {
	for kind, want := range map[kindKey]Scope{
		{"example.com/v2", "Widget"}: ScopeNamespaced, {"example.com/v3", "Widget"}: ScopeUnknown,
		{"batch/v1", "Job"}: ScopeNamespaced, {"v1", "Node"}: ScopeCluster, {"v1", "Widget"}: ScopeUnknown,
	} {
		if got, err := c.Scope(t.Context(), kind.apiVersion, kind.kind); got != want || err != nil {
			t.Errorf("scope of %v is %v, %v", kind, got, err)
		}
	}
	capabilities, err := c.Capabilities(t.Context())
	check.NoError(t, err)
	has := func(name string) bool { return slices.Contains(capabilities.APIVersions, name) }
	if !has("example.com/v1") || !has("example.com/v2/Widget") || has("example.com/v3") || !slices.IsSorted(capabilities.APIVersions) {
		t.Errorf("API versions are %v", capabilities.APIVersions)
	}
	check.Equal[any](t, "the answer", capabilities.WithDefaults, c.Mode() == ModeSnapshot)
}

func TestOfflineFindsNothingButKnowsEveryBuiltinKind(t *testing.T) {
	found, err := AsLive(open(t, Options{Kubeconfig: apiserver.Shared(t).Kubeconfig})).discovered(t.Context())
	check.NoError(t, err)
	for kind, resource := range found.resources {
		got, _ := Offline().Scope(t.Context(), kind.apiVersion, kind.kind)
		if !strings.Contains(kind.apiVersion, "example") && got != resource.Scope {
			t.Errorf("%v has scope %v offline, and %v on the server", kind, got, resource.Scope)
		}
	}
	if found := lookup(t, open(t, Options{Offline: true}), Query{"v1", "Namespace", "", ""}); found != nil {
		t.Errorf("offline found %v", found)
	}
}

func TestStableOutlastsBookkeeping(t *testing.T) {
	const manifest = `{apiVersion: v1, kind: ConfigMap, metadata: {name: stable, namespace: kube-public}, data: {a: b}}`
	c := open(t, Options{Kubeconfig: apiserver.Shared(t).Kubeconfig})
	apiserver.Shared(t).Apply(t, manifest)
	queries := []Query{{"v1", "ConfigMap", "kube-public", "stable"}, {"v1", "ConfigMap", "kube-public", ""}}
	before := []map[string]any{lookup(t, c, queries[0]), lookup(t, c, queries[1])}
	apiserver.Shared(t).Apply(t, manifest, "--server-side=false")
	for i, query := range queries {
		after := lookup(t, c, query)
		check.Equal[any](t, "the answer", Stable(after), Stable(before[i]))
		if reflect.DeepEqual(after, before[i]) || object.Get(after, "metadata", "resourceVersion") == nil {
			t.Errorf("the apply changed nothing, or Stable changed its input: %v", after)
		}
	}
	check.Equal[any](t, "the answer", Stable(before[0])["data"], map[string]any{"a": "b"})
}
