package workspace

import (
	"context"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/fleet"
	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/internal/memo"
	"github.com/rendergate/rendergate/kustomize"
)

// Requests counts the requests made to API servers so far.
func (w *Workspace) Requests() int { return int(w.requests.Load()) }

// Cluster gives a target's cluster. All passes share it, so that a run makes one discovery.
func (w *Workspace) Cluster(target fleet.Target) (cluster.Cluster, error) {
	choice, err := target.Cluster()
	if err != nil {
		return nil, fault.Mark(fault.Options, err)
	}
	return w.clusters.Get(choice, func() (cluster.Cluster, error) {
		options := w.Options.Cluster
		options.Kubeconfig, options.Context, options.Snapshot = choice.Kubeconfig, choice.Context, choice.Snapshot
		options.Getenv = w.Options.Getenv
		options.OnRequest = func() { w.requests.Add(1) }
		opened, err := cluster.Open(options)
		return opened, fault.Mark(fault.Options, err)
	})
}

// Pass is one look at the world. Its stages share their answers, and share none
// with another pass.
type Pass struct {
	Workspace *Workspace
	Loader    *kustomize.Loader
	clusters  memo.Table[cluster.Cluster, cluster.Cluster]
}

// NewPass reads the source and asks the cluster anew.
func (w *Workspace) NewPass() *Pass { return &Pass{Workspace: w, Loader: w.loader.Fresh()} }

// Cluster gives a target's cluster, which answers each question once in this pass.
func (p *Pass) Cluster(target fleet.Target) (cluster.Cluster, error) {
	opened, err := p.Workspace.Cluster(target)
	if err != nil {
		return nil, err
	}
	return p.clusters.Get(opened, func() (cluster.Cluster, error) { return cluster.NewPass(opened), nil })
}

// Identity is which cluster a run has reached.
type Identity struct {
	// UID is that of the kube-system namespace, or empty if it is not known.
	UID      string
	Warnings []string
}

// Identify refuses another live cluster than the one that a lock was made
// against. way is how the user can accept it, for the message.
func Identify(ctx context.Context, c cluster.Cluster, target fleet.Target, locked lock.Cluster, way string) (Identity, error) {
	uid, err := c.Identity(ctx)
	switch {
	case err != nil || locked.Identity == "":
		return Identity{UID: uid}, err
	case uid == "" && c.Mode() == cluster.ModeLive:
		const unknown = "this account may not get the kube-system namespace, so it is not known whether this is the cluster in the lock"
		return Identity{UID: locked.Identity, Warnings: []string{unknown}}, nil
	case uid != "" && uid != locked.Identity:
		return Identity{}, fault.Errorf(fault.Refused, "%s was promoted against another cluster (its kube-system namespace has uid %s, and this one's has %s); "+
			"check --context and --kubeconfig, or if the stage has moved, %s", target.Destination(), locked.Identity, uid, way)
	}
	return Identity{UID: uid}, nil
}
