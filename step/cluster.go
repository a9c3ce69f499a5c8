package step

import (
	"cmp"
	"context"
	"fmt"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/internal/memo"
	"github.com/rendergate/rendergate/kustomize"
)

// clusterChoice holds the cluster options that can differ between stages.
type clusterChoice struct{ kubeconfig, context, snapshot string }

func (t *task) chooseCluster() error {
	var failures [3]error
	t.cluster.kubeconfig, failures[0] = t.names.Expand("--kubeconfig", t.run.Kubeconfig)
	t.cluster.context, failures[1] = t.names.Expand("--context", t.run.Context)
	t.cluster.snapshot, failures[2] = t.names.Expand("--snapshot", t.run.Snapshot)
	return cmp.Or(failures[:]...)
}

// openCluster is shared by all passes, so that a run makes one discovery.
func (t *task) openCluster() (cluster.Cluster, error) {
	r, choice := t.run, t.cluster
	return r.clusters.Get(choice, func() (cluster.Cluster, error) {
		return cluster.Open(cluster.Options{
			Kubeconfig: choice.kubeconfig, KubeconfigData: r.KubeconfigData, Context: choice.context, InCluster: r.InCluster,
			Snapshot: choice.snapshot, Offline: r.Offline, QPS: r.QPS, Getenv: r.Getenv, OnRequest: func() { r.requests.Add(1) },
		})
	})
}

// pass is one look at the world. Its stages share their answers, and share none
// with another pass.
type pass struct {
	loader   *kustomize.Loader
	clusters memo.Table[clusterChoice, cluster.Cluster]
}

func (r *run) newPass() *pass {
	return &pass{loader: r.loader.Fresh()}
}

func (p *pass) clusterOf(t *task) (cluster.Cluster, error) {
	return p.clusters.Get(t.cluster, func() (cluster.Cluster, error) {
		opened, err := t.openCluster()
		if err != nil {
			return nil, err
		}
		return cluster.NewPass(opened), nil
	})
}

// checkCluster refuses another live cluster than the lock's, and for a write
// another mode too. It gives the identity to record.
func (t *task) checkCluster(ctx context.Context, c cluster.Cluster, locked *lock.Lock, writes bool) (string, error) {
	identity, err := c.Identity(ctx)
	if err != nil || locked == nil || locked.Cluster.Mode == lock.NoCluster || t.run.NewCluster {
		return identity, err
	}
	was, way := locked.Cluster, "pass --new-cluster"
	if !writes {
		way = "promote with --new-cluster"
	}
	switch {
	case was.Mode != string(c.Mode()) && writes:
		return "", fmt.Errorf("%s was rendered %s, and this run is %s, so lookups could give other answers; use the same as then, or %s",
			t.shownOut(), modeInWords(was.Mode), modeInWords(string(c.Mode())), way)
	case was.Identity != "" && identity != "" && was.Identity != identity:
		return "", fmt.Errorf("%s was promoted against another cluster (its kube-system namespace has uid %s, and this one's has %s); "+
			"check --context and --kubeconfig, or if the stage has moved, %s", t.shownOut(), was.Identity, identity, way)
	case was.Identity != "" && identity == "" && c.Mode() == cluster.ModeLive:
		t.warn("this account may not get the kube-system namespace, so it is not known whether this is the cluster in the lock")
		return was.Identity, nil
	}
	return identity, nil
}

func modeInWords(mode string) string {
	return cmp.Or(map[cluster.Mode]string{cluster.ModeLive: "against a live cluster", cluster.ModeSnapshot: "against a snapshot"}[cluster.Mode(mode)], mode)
}
