package promotion

import (
	"context"
	"slices"

	"github.com/rendergate/rendergate/internal/gate"
	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/internal/output"
	"github.com/rendergate/rendergate/internal/pipeline"
	"github.com/rendergate/rendergate/internal/secrets"
	"github.com/rendergate/rendergate/internal/settings"
	"github.com/rendergate/rendergate/internal/stage"
)

// lockIsCurrent reports whether the lock already says all that makes a promotion worth a commit.
func lockIsCurrent(ctx context.Context, loaded *stage.Stage, fresh *pipeline.Render) (bool, error) {
	was := loaded.Request.Lock
	if !loaded.HasLockedSource() || was.Layout != loaded.Layout || was.Cluster.Mode != stage.ModeOf(fresh) {
		return false, nil
	}
	// A flag that is given again says that the edit which it hides is known.
	for input, digest := range was.Carried.Beneath {
		if now, known := loaded.Beneath[input]; known && now != digest {
			return false, nil
		}
	}
	identity, err := loaded.ClusterIdentity(ctx, fresh)
	if err != nil || identity != was.Cluster.Identity {
		return false, err
	}
	return loaded.RecordedCommitServes(ctx), nil
}

// lockText gives the lock for a planned folder.
func lockText(ctx context.Context, loaded *stage.Stage, previous *output.Folder, traced *pipeline.Traced, guarded gate.Guarded, plan *Plan) ([]byte, error) {
	read, policy := loaded.Source, loaded.Policy
	if policy.Name != settings.Plain {
		read = read.Withholding(traced.Secrets.Files)
	}
	l := &lock.Lock{
		Format: lock.Format, Stage: loaded.Request.Target.Names.Path, Layout: loaded.Layout, Namespace: loaded.Namespace,
		Source: loaded.Origin, Charts: read.Charts, Renderer: loaded.Renderer(), Ignore: read.Ignore,
		Secrets: lock.Secrets{Policy: policy.Name, Recipients: policy.Recipients.Strings(), Certificate: lock.Text(policy.Certificate.PEM()), Fields: traced.Secrets.List()},
		Objects: len(traced.Objects), Files: map[string]string{},
	}
	l.Secrets.Allow, l.SettingsFrom = read.Secrets.Allow, loaded.SettingsFrom
	if was := previous.Lock; was != nil {
		l.Secrets.Former = secrets.Former(slices.Concat(was.Secrets.Fields, was.Secrets.Former), l.Secrets.Fields, traced.Objects)
	}
	l.Source.Files, l.Source.Links, l.Source.Remotes = read.Files, read.Links, read.Remotes
	for _, file := range plan.folder.Files {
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
	contents := lock.Contents{Carried: loaded.Carried, Generated: guarded.Values, SecretSets: traced.Secrets.SecretSets(), Proofs: plan.proofs}
	if err := l.Store(contents, loaded.Locked, policy.Recipients); err != nil {
		return nil, err
	}
	l.Carried.Beneath = loaded.BeneathToRecord(ctx, contents.SecretSets)
	return l.Marshal()
}
