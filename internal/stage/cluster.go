package stage

import (
	"context"
	"errors"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/internal/pipeline"
	"github.com/rendergate/rendergate/internal/workspace"
)

// OpenCluster gives the stage's cluster, as its pass sees it.
func (s *Stage) OpenCluster() (cluster.Cluster, error) {
	return s.Request.Pass.Cluster(s.Request.Target)
}

// startDiscovery connects while the charts load. Whoever needs an answer gets it, or its error.
func (s *Stage) startDiscovery(ctx context.Context) {
	if locked := s.Request.Lock; locked == nil || locked.Cluster.Mode != string(cluster.ModeLive) {
		return
	}
	if c, err := s.OpenCluster(); err == nil {
		go func() { _, _ = c.Capabilities(ctx) }()
		go func() { _, _ = c.Identity(ctx) }()
	}
}

// checkLockedCluster refuses another live cluster than the lock's, and for a write another mode too.
func (s *Stage) checkLockedCluster(ctx context.Context) (workspace.Identity, error) {
	request := s.Request
	if request.Lock == nil || request.Lock.Cluster.Mode == lock.NoCluster {
		return workspace.Identity{}, nil
	}
	c, err := s.OpenCluster()
	if errors.Is(err, cluster.ErrNoCluster) && len(s.Source.Charts) == 0 {
		return workspace.Identity{}, nil // It may no longer need one.
	}
	if err != nil {
		return workspace.Identity{}, err
	}
	if _, err := c.Identity(ctx); err != nil {
		return workspace.Identity{}, err // A cluster that cannot be reached is the first thing to mend.
	}
	locked := request.Lock.Cluster
	switch {
	case request.Options.NewCluster:
		return workspace.Identity{}, nil
	case request.Check:
		return workspace.Identify(ctx, c, request.Target, locked, "promote with --new-cluster")
	case locked.Mode != string(c.Mode()):
		return workspace.Identity{}, fault.Errorf(fault.Refused, "%s was rendered %s, and this run is %s, so lookups could give other answers; "+
			"use the same as then, or pass --new-cluster", request.Target.Destination(), ModeInWords(locked.Mode), ModeInWords(string(c.Mode())))
	}
	return workspace.Identify(ctx, c, request.Target, locked, "pass --new-cluster")
}

// ClusterIdentity is what a lock records of the cluster that a render used.
func (s *Stage) ClusterIdentity(ctx context.Context, fresh *pipeline.Render) (string, error) {
	switch {
	case fresh.Cluster == nil:
		return "", nil
	case s.Cluster.UID != "":
		return s.Cluster.UID, nil
	}
	return fresh.Cluster.Identity(ctx)
}

// ModeOf is a render's cluster mode, as locks and results spell it.
func ModeOf(fresh *pipeline.Render) string {
	if fresh.Cluster == nil {
		return lock.NoCluster
	}
	return string(fresh.Cluster.Mode())
}

// ModeInWords completes "rendered ...".
func ModeInWords(mode string) string {
	switch cluster.Mode(mode) {
	case cluster.ModeLive:
		return "against a live cluster"
	case cluster.ModeSnapshot:
		return "against a snapshot"
	default:
		return mode
	}
}
