package cluster

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/test/apiserver"
	"github.com/rendergate/rendergate/test/check"
)

func TestSnapshotCapabilities(t *testing.T) {
	widgets := []string{"example.com/v1", "example.com/v1/Widget", "example.com/v2", "example.com/v2/Widget"}
	for text, want := range map[string]Capabilities{
		"# nothing\n":                    {APIVersions: widgets, WithDefaults: true},
		"kubeVersion: 1.30":              {KubeVersion: "v1.30", APIVersions: widgets, WithDefaults: true},
		"apiVersions: [a.example/v1]":    {APIVersions: append([]string{"a.example/v1"}, widgets...), WithDefaults: true},
		"apiVersions: [v1, apps/v1, v1]": {APIVersions: []string{"apps/v1", "v1"}},
	} {
		dir := folderWith(t, map[string]string{"capabilities.yaml": text, "crd.yaml": apiserver.WidgetDefinition})
		got, err := open(t, Options{Snapshot: dir}).Capabilities(t.Context())
		check.Equal[any](t, "the answer", []any{got, err}, []any{want, nil})
	}
}

func TestBadSnapshotsNameTheFile(t *testing.T) {
	const settings = `{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}`
	for want, files := range map[string]map[string]string{
		"ConfigMap default/a twice":                 {"a.yaml": settings, "b/c.yaml": settings},
		`capabilities.yaml:2: unknown field "apis"`: {"capabilities.yaml": "kubeVersion: v1.30.0\napis: []"},
		"capabilities.yaml:1: kubeVersion must":     {"capabilities.yaml": "kubeVersion: latest"},
		"capabilities.yaml:1: apiVersions must":     {"capabilities.yaml": "apiVersions: v1"},
		"a.yaml:1: not a Kubernetes object":         {"a.yaml": "replicas: 3"},
		"a.yaml:2: invalid YAML":                    {"a.yaml": "a:\n\tb: c"},
		"metadata.name is not text":                 {"a.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: 7}}"},
		"does not serve":                            {"a.yaml": apiserver.WidgetDefinition + "--- {apiVersion: example.com/v3, kind: Widget, metadata: {name: a}}"},
	} {
		_, err := open(t, Options{Snapshot: folderWith(t, files)}).Lookup(t.Context(), sizing)
		check.Error(t, err, want)
		check.Kind(t, err, fault.Source)
	}
}

func TestSnapshotNeverCallsAnotherVersionAbsent(t *testing.T) {
	c := open(t, Options{Snapshot: folderWith(t, map[string]string{
		"hpa.json": `{"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": {"name": "a", "namespace": "shop"}}`,
	})})
	for _, name := range []string{"a", ""} {
		_, err := c.Lookup(t.Context(), Query{"autoscaling/v1", "HorizontalPodAutoscaler", "shop", name})
		check.Error(t, err, "hpa.json", "save it as autoscaling/v1")
	}
}

func TestSnapshotFollowsLinksAndLearnsScopeFromObjects(t *testing.T) {
	dir := folderWith(t, map[string]string{
		"..data/issuers/a.yaml": "{apiVersion: a.example/v1, kind: Issuer, metadata: {name: a}}",
		"README.md":             "not: [yaml",
	})
	check.NoError(t, os.Symlink("..data/issuers", filepath.Join(dir, "issuers")))
	if lookup(t, open(t, Options{Snapshot: dir}), Query{"a.example/v1", "Issuer", "any", "a"}) == nil {
		t.Error("the cluster-wide object was not found")
	}
	check.NoError(t, os.Symlink(".", filepath.Join(dir, "loop")))
	_, err := open(t, Options{Snapshot: dir}).Capabilities(t.Context())
	check.Error(t, err, "links to a folder above itself")
}
