package cluster

import (
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/test/apiserver"
	"github.com/rendergate/rendergate/test/check"
)

func environment(pairs ...string) func(string) string {
	values := map[string]string{}
	for i := 0; i < len(pairs); i += 2 {
		values[pairs[i]] = pairs[i+1]
	}
	return func(name string) string { return values[name] }
}

func TestKubeconfigIsFoundAsKubectlFindsIt(t *testing.T) {
	home := folderWith(t, map[string]string{
		".kube/config": kubeconfigFor("home", "https://127.0.0.1:1"),
		"dev":          kubeconfigFor("dev", "https://127.0.0.1:2"),
		"prod":         kubeconfigFor("prod", "https://127.0.0.1:3"),
	})
	dev, prod := filepath.Join(home, "dev"), filepath.Join(home, "prod")
	both := environment("HOME", home, "KUBECONFIG", strings.Join([]string{dev + ".absent", dev, prod}, string(os.PathListSeparator)))
	for _, test := range []struct {
		options Options
		port    string
	}{
		{Options{Getenv: environment("HOME", home)}, "1"},
		{Options{Getenv: both}, "2"},
		{Options{Getenv: both, Context: "prod"}, "3"},
		{Options{Getenv: both, Kubeconfig: prod}, "3"},
		{Options{Getenv: both, KubeconfigData: []byte(kubeconfigFor("given", "https://127.0.0.1:4"))}, "4"},
	} {
		check.Equal[any](t, "the answer", AsLive(open(t, test.options)).client.base.Port(), test.port)
	}
}

func TestNoClusterIsNeverGuessed(t *testing.T) {
	for _, getenv := range []func(string) string{
		nil,
		environment("HOME", t.TempDir()),
		environment("HOME", folderWith(t, map[string]string{".kube/config": ""})),
		environment("KUBECONFIG", filepath.Join(t.TempDir(), "absent")),
		environment("KUBERNETES_SERVICE_HOST", "127.0.0.1", "KUBERNETES_SERVICE_PORT", "1"),
	} {
		_, err := Open(Options{Getenv: getenv})
		check.Error(t, err, "--kubeconfig", "--snapshot", "--offline")
		if !errors.Is(err, ErrNoCluster) {
			t.Errorf("%v is not ErrNoCluster", err)
		}
	}
}

func TestBadOptionsAreRefused(t *testing.T) {
	dir := folderWith(t, map[string]string{"broken": "users: {{token: hunter2}: 1}", "dev": kubeconfigFor("dev", "https://127.0.0.1:1")})
	dev := filepath.Join(dir, "dev")
	for want, options := range map[string]Options{
		"--snapshot and --offline":      {Snapshot: dir, Offline: true},
		"--context and --offline":       {Context: "a", Offline: true},
		"--kubeconfig and --in-cluster": {Kubeconfig: dev, InCluster: true},
		"--qps":                         {Kubeconfig: dev, QPS: -1},
		"only in a pod":                 {InCluster: true},
		"needs a kubeconfig":            {Context: "prod"},
		`no context "prod"; choose one with --context: d`: {Kubeconfig: dev, Context: "prod"},
		"cannot read the kubeconfig":                      {Kubeconfig: dev + ".absent"},
		"is a folder":                                     {Kubeconfig: dir},
		"looks like a file's content":                     {Kubeconfig: "users:\n- token: hunter2"},
		"broken is not a valid kubeconfig":                {Kubeconfig: filepath.Join(dir, "broken")},
		"content is not a valid kubeconfig":               {KubeconfigData: []byte("hunter2")},
		"has no server":                                   {KubeconfigData: []byte(kubeconfigFor("a", ""))},
		"cannot read the snapshot":                        {Snapshot: dev + ".absent"},
		"is a file":                                       {Snapshot: dev},
	} {
		_, err := Open(options)
		check.Error(t, err, want)
		check.Kind(t, err, fault.Options)
		if strings.Contains(err.Error(), "hunter2") || errors.Is(err, ErrNoCluster) {
			t.Errorf("wrong error: %v", err)
		}
	}
}

func TestPodAccount(t *testing.T) {
	liveWorld(t)
	apiserver.Shared(t).Kubectl(t, "create", "serviceaccount", "pod")
	apiserver.Shared(t).Kubectl(t, "create", "clusterrolebinding", "pod", "--clusterrole=system:aggregate-to-view", "--serviceaccount=default:pod")
	address, _ := url.Parse(apiserver.Shared(t).Config.Host)
	config, err := podConfig(environment("KUBERNETES_SERVICE_HOST", address.Hostname(), "KUBERNETES_SERVICE_PORT", address.Port()),
		folderWith(t, map[string]string{"token": apiserver.Shared(t).Kubectl(t, "create", "token", "pod"), "ca.crt": string(apiserver.Shared(t).Config.CAData)}))
	check.NoError(t, err)
	client, err := newClient(config, Options{Getenv: environment()})
	check.NoError(t, err)
	apiserver.Eventually(t, func() error { _, err := newLive(client).Lookup(t.Context(), sizing); return err })
	_, err = newLive(client).Lookup(t.Context(), Query{"v1", "Secret", "shop", "db"})
	check.Error(t, err, "system:serviceaccount:default:pod")
}

func TestMissingExecPluginIsExplained(t *testing.T) {
	kubeconfig := `{apiVersion: v1, kind: Config, current-context: a, contexts: [{name: a, context: {cluster: a, user: a}}],
  clusters: [{name: a, cluster: {server: "` + apiserver.Shared(t).Config.Host + `"}}],
  users: [{name: a, user: {exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never, command: no-such-login}}}]}`
	_, err := open(t, Options{KubeconfigData: []byte(kubeconfig)}).Capabilities(t.Context())
	check.Error(t, err, "no-such-login", "exec plugin")
	check.Kind(t, err, fault.Options)
}
