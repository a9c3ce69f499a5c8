package platform_test

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/rendergate/rendergate/test/apiserver"
	"github.com/rendergate/rendergate/test/check"
)

// shopCluster is a real API server, set up as the examples' target.
type shopCluster struct {
	*apiserver.Server
	// limited is a kubeconfig for the account in the RBAC example, with a context for each stage.
	limited string
}

func newShopCluster(t *testing.T) shopCluster {
	t.Helper()
	cluster := shopCluster{Server: apiserver.New(t)}
	cluster.Kubectl(t, "create", "namespace", "shop")
	cluster.Kubectl(t, "create", "namespace", "platform")
	cluster.Kubectl(t, "apply", "--validate=strict", "--filename", inRepository("examples/kargo/rbac.yaml"))
	cluster.size(t, 2)

	config, err := clientcmd.LoadFromFile(cluster.Kubeconfig)
	check.NoError(t, err)
	check.NoError(t, api.FlattenConfig(config))
	token := strings.TrimSpace(cluster.Kubectl(t, "create", "token", "rendergate", "--namespace=shop"))
	context := &api.Context{Cluster: config.Contexts[config.CurrentContext].Cluster, AuthInfo: "rendergate"}
	config.AuthInfos = map[string]*api.AuthInfo{"rendergate": {Token: token}}
	config.Contexts, config.CurrentContext = map[string]*api.Context{"dev": context, "staging": context, "prod": context}, "dev"
	text, err := clientcmd.Write(*config)
	check.NoError(t, err)
	cluster.limited = string(text)
	return cluster
}

func (c shopCluster) size(t *testing.T, webReplicas int) {
	t.Helper()
	c.Apply(t, fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: sizing, namespace: platform}\ndata: {webReplicas: '%d'}\n", webReplicas))
}

// sync applies a folder of a commit, as Argo CD would.
func (c shopCluster) sync(t *testing.T, repository, commit, folder string) {
	t.Helper()
	var manifests []string
	for _, path := range strings.Fields(git(t, repository, "ls-tree", "--name-only", commit, folder+"/")) {
		if strings.HasSuffix(path, ".yaml") {
			manifests = append(manifests, git(t, repository, "show", commit+":"+path))
		}
	}
	c.Apply(t, strings.Join(manifests, "\n---\n"), "--server-side", "--force-conflicts", "--field-manager=argocd-controller")
}
