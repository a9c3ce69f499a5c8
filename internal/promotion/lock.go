package promotion

import (
	"context"
	"maps"
	"slices"

	"github.com/rendergate/rendergate/internal/gate"
	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/internal/output"
	"github.com/rendergate/rendergate/internal/pipeline"
	"github.com/rendergate/rendergate/internal/stage"
)

// lockIsCurrent reports whether the lock already says all that makes a promotion worth a commit.
func lockIsCurrent(ctx context.Context, loaded *stage.Stage, fresh *pipeline.Render) (bool, error) {
	was := loaded.Request.Lock
	if !loaded.HasLockedSource() || was.Layout != loaded.Layout || was.Cluster.Mode != stage.ModeOf(fresh) {
		return false, nil
	}
	identity, err := loaded.ClusterIdentity(ctx, fresh)
	if err != nil || identity != was.Cluster.Identity {
		return false, err
	}
	return sourceCommitServes(was.Source, loaded.Origin), nil
}

// sourceCommitServes is false where --recorded-source cannot use the lock's commit, and could use the current one.
func sourceCommitServes(was, now lock.Source) bool {
	if now.Commit == "" || now.Uncommitted {
		return true
	}
	return was.Commit != "" && !was.Uncommitted
}

// writeLock gives the text of the lock for a planned folder.
func writeLock(ctx context.Context, loaded *stage.Stage, traced *pipeline.Traced, guarded gate.Guarded, folder output.Plan) ([]byte, error) {
	read, policy := loaded.Source, loaded.Policy
	l := &lock.Lock{
		Format: lock.Format, Stage: loaded.Request.Target.Names.Path, Layout: loaded.Layout, Namespace: loaded.Namespace,
		Source: loaded.Origin, Charts: read.Charts, Renderer: loaded.Request.Options.Renderer, Ignore: read.Ignore,
		Secrets: lock.Secrets{Policy: policy.Name, Recipients: policy.Recipients.Strings(), Fields: traced.Outcome.Trace.Fields()},
		Objects: len(traced.Objects), Files: map[string]string{},
	}
	l.Source.Files, l.Source.Links, l.Source.Remotes = read.Files, read.Links, read.Remotes
	for _, file := range folder.Files {
		l.Files[file.Name] = output.Digest(file.Data)
	}
	var err error
	if l.Cluster, err = gate.RecordCluster(ctx, loaded, traced); err != nil {
		return nil, err
	}
	targets, err := loaded.PatchTargets(ctx, traced.Render)
	if err != nil {
		return nil, err
	}
	l.SetPatchTargets(targets)
	contents := lock.Contents{Carried: loaded.Carried, Generated: guarded.Values, SecretSets: slices.Collect(maps.Keys(traced.Outcome.Trace.SecretSets))}
	if err := l.Store(contents, loaded.Locked, policy.Recipients); err != nil {
		return nil, err
	}
	return l.Marshal()
}
