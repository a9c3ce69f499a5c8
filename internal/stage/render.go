package stage

import (
	"context"

	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/output"
	"github.com/rendergate/rendergate/internal/pipeline"
	"github.com/rendergate/rendergate/internal/secrets"
	"github.com/rendergate/rendergate/internal/settings"
)

// Reader reads a folder as it compares with this stage's renders.
func (s *Stage) Reader(folder *output.Folder) *output.Reader {
	return output.NewReader(folder, s.Layout, s.Request.Pass.Workspace.Keyring)
}

func (s *Stage) inputs(replay *generated.Replay) pipeline.Inputs {
	return pipeline.Inputs{Stage: s.loaded, Namespace: s.Namespace, Sets: s.Carried.Sets, Cluster: s.OpenCluster, Replay: replay, Source: s}
}

// Reload gives the stage with other contents for some source files.
func (s *Stage) Reload(ctx context.Context, replaced map[string][]byte) (pipeline.Stage, error) {
	loading := s.loading
	loading.Replaced = replaced
	return s.Request.Pass.Loader.Load(ctx, loading)
}

// RenderAlone renders with no lock and no commit to respect.
func (s *Stage) RenderAlone(ctx context.Context, replay *generated.Replay) (*pipeline.Render, error) {
	return pipeline.Run(ctx, s.inputs(replay))
}

// Render renders with the lock's values, but for those that --regenerate names.
func (s *Stage) Render(ctx context.Context, committed *output.Reader) (*pipeline.Render, error) {
	kept, _, err := s.splitRegenerated(committed.Folder)
	if err != nil {
		return nil, err
	}
	in := s.inputs(generated.NewReplay(kept, s.Request.Check))
	in.Committed = committed.Unsealed
	fresh, err := pipeline.Run(ctx, in)
	if err != nil {
		return nil, err
	}
	return fresh, s.ReviewCarried(fresh)
}

// ValuesAlone gives a render that has each release's values and no object.
func (s *Stage) ValuesAlone(ctx context.Context) (*pipeline.Render, error) {
	loading, in := s.loading, s.inputs(generated.NewReplay(nil, true))
	loading.OnlyValues = true
	var err error
	if in.Stage, err = s.Request.Pass.Loader.Load(ctx, loading); err != nil {
		return nil, err
	}
	return pipeline.Run(ctx, in)
}

func (s *Stage) splitRegenerated(folder *output.Folder) (kept, regenerated []generated.Value, err error) {
	return generated.SplitRegenerated(s.Locked.Generated, s.Request.Options.Regenerate, secrets.NewMaterial(folder.SecretFields()).Show)
}

// Trace finds where a render's generated values and secrets land. It may render
// again, to put values back in their places.
func (s *Stage) Trace(ctx context.Context, fresh *pipeline.Render, committed *output.Reader) (*pipeline.Traced, error) {
	_, regenerated, err := s.splitRegenerated(committed.Folder)
	if err != nil {
		return nil, err
	}
	unknown, err := committed.UnknownValues(fresh.Objects)
	if err != nil {
		return nil, err
	}
	options, locked := s.Request.Options, s.Request.Lock
	return pipeline.Keep(ctx, fresh, pipeline.History{
		SecretSets: s.Locked.SecretSets, Locked: s.Locked.Generated, HasLock: locked != nil, Unlocated: locked != nil && !locked.HasPlaces(),
		Regenerate: options.Regenerate, Regenerated: regenerated, Adopt: options.Adopt, NewCluster: options.NewCluster,
		OnlyShownKeys: s.Policy.Name == settings.Refuse, SecretFields: committed.Folder.SecretFields(),
		KeepNames: s.Request.Check, Unknown: unknown,
		Committed: committed.AllInClear, Earlier: s.earlierLocks, LockPath: s.Request.Location.LockPath(),
	})
}

func (s *Stage) earlierLocks(ctx context.Context) []generated.Earlier {
	var history []generated.Earlier
	for _, earlier := range s.Request.Location.EarlierLocks(ctx, s.Request.Target.Names.Path) {
		values := earlier.Lock.OpenMissingFrom(s.Request.Lock, s.Request.Pass.Workspace.Keyring)
		history = append(history, generated.Earlier{Commit: earlier.Commit, Values: values, LostInMerge: s.Request.Location.LostInMerge(ctx, earlier)})
	}
	return history
}
