package step

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/rendergate/rendergate/internal/gate"
	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/ledger"
	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/internal/output"
	"github.com/rendergate/rendergate/internal/settle"
)

// newLock gives the text of the lock for a plan.
func (a *against) newLock(ctx context.Context, planned *plan, outcome *ledger.Outcome, values []generated.Value) ([]byte, error) {
	l := &lock.Lock{
		Format: lock.Format, Stage: a.names.Path, Layout: cmp.Or(a.layout, output.Kargo), Namespace: a.request.Namespace,
		Source: a.origin, Charts: a.source.Charts, Renderer: a.run.renderer, Ignore: a.source.Ignore,
		Secrets: lock.Secrets{Policy: a.policy.Name, Recipients: a.policy.Recipients.Strings(), Fields: outcome.Trace.Fields()},
		Objects: len(outcome.Objects), Files: map[string]string{},
	}
	l.Source.Files, l.Source.Links, l.Source.Remotes = a.source.Files, a.source.Links, a.source.Remotes
	for _, file := range planned.files {
		l.Files[file.Name] = output.Digest(file.Data)
	}
	var err error
	if l.Cluster, err = a.recordCluster(ctx, outcome); err != nil {
		return nil, err
	}
	targets, err := a.loaded.PatchTargets(ctx, outcome.Environment, outcome.Output)
	if err != nil {
		return nil, err
	}
	l.SetPatchTargets(targets)
	contents := lock.Contents{Carried: a.request.Carried, Generated: values, SecretSets: slices.Collect(maps.Keys(outcome.Trace.SecretSets))}
	if err := a.policy.CheckCarried(outcome.Trace); err != nil {
		return nil, err
	}
	if err := l.Store(contents, a.contents, a.policy.Recipients); err != nil {
		return nil, err
	}
	return l.Marshal()
}

func (a *against) recordCluster(ctx context.Context, outcome *ledger.Outcome) (lock.Cluster, error) {
	recorded := lock.Cluster{Mode: modeOf(outcome.Result), Resolved: resolvedNames(outcome.Result)}
	c := outcome.Cluster
	if c == nil {
		return recorded, nil
	}
	var err error
	if recorded.Identity, err = a.checkCluster(ctx, c, a.lock, true); err != nil {
		return recorded, err
	}
	capabilities, err := c.Capabilities(ctx)
	if err != nil {
		return recorded, err
	}
	recorded.Capabilities = gate.NewCapabilities(capabilities, outcome.Read, outcome.Kinds)
	files, err := output.Files(a.layout, outcome.Objects)
	for _, asked := range outcome.Asked {
		if outcome.Trace.SecretQuestions[asked.Query] {
			recorded.Incomplete = true
			continue
		}
		recorded.Lookups = append(recorded.Lookups, gate.NewLookup(asked, files, c.Mode()))
	}
	slices.SortFunc(recorded.Lookups, lock.Lookup.Compare)
	recorded.Lookups = slices.CompactFunc(recorded.Lookups, func(a, b lock.Lookup) bool { return a.Compare(b) == 0 })
	recorded.Unforeseeable = !settle.IgnoresBookkeeping(ctx, outcome.Inputs, outcome.Result)
	return recorded, err
}
