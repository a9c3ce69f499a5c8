package stage

import (
	"context"

	"github.com/rendergate/rendergate/internal/fleet"
	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/output"
	"github.com/rendergate/rendergate/internal/pipeline"
	"github.com/rendergate/rendergate/internal/secrets"
	"github.com/rendergate/rendergate/internal/settings"
	"github.com/rendergate/rendergate/internal/workspace"
)

// Reader reads a folder as it compares with this stage's renders.
func (s *Stage) Reader(folder *output.Folder) *output.Reader {
	return output.NewReader(folder, s.Layout, s.Request.Pass.Workspace.Keyring)
}

func (s *Stage) inputs(replay *generated.Replay) pipeline.Inputs {
	return pipeline.Inputs{Stage: s.loaded, Namespace: s.Namespace, Sets: s.Carried.Sets, Cluster: s.OpenCluster, Replay: replay, Reload: s.reload}
}

func (s *Stage) reload(ctx context.Context, replaced map[string][]byte) (pipeline.Stage, error) {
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
	in.Committed = committed.Objects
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
	known, err := s.Known(ctx, s.Locked.SecretSets)
	if err != nil {
		return nil, err
	}
	options, locked := s.Request.Options, s.Request.Lock
	return pipeline.Keep(ctx, fresh, pipeline.History{
		Known: known, Locked: s.Locked.Generated, HasLock: locked != nil, Unlocated: locked != nil && !locked.HasPlaces(),
		Regenerate: options.Regenerate, Regenerated: regenerated, Adopt: options.Adopt, NewCluster: options.NewCluster,
		OnlyShownKeys: s.Policy.Name == settings.Refuse, SecretFields: committed.Folder.SecretFields(),
		Committed: committed.AllInClear, Earlier: s.earlierLocks, LockPath: s.Request.Place.LockPath(),
	})
}

// Known gives what a trace must be told about the source.
func (s *Stage) Known(ctx context.Context, secretSets []inputs.Set) (pipeline.Known, error) {
	ignored, err := s.ignoredFiles(ctx)
	return pipeline.Known{SecretSets: secretSets, Ignored: ignored}, err
}

func (s *Stage) earlierLocks(ctx context.Context) []generated.Earlier {
	var history []generated.Earlier
	for _, earlier := range s.Request.Place.EarlierLocks(ctx, s.Request.Target.Names.Path) {
		values := earlier.Lock.OpenMissingFrom(s.Request.Lock, s.Request.Pass.Workspace.Keyring)
		history = append(history, generated.Earlier{Commit: earlier.Commit, Values: values})
	}
	return history
}

// Encryption says which objects of a render the policy encrypts, given its secret fields.
func (s *Stage) Encryption(fresh *pipeline.Render, secretFields []string) output.Encryption {
	material := secrets.NewMaterial(secretFields)
	encryption := output.Encryption{Recipients: s.Policy.Recipients, Wanted: map[object.ID]bool{}}
	for _, o := range fresh.Objects {
		if s.Policy.Encrypts(o, material) {
			encryption.Wanted[o.ID] = true
		}
	}
	return encryption
}

// Printed is a stage's manifests as `render` prints them, secrets included.
type Printed struct {
	Summary   Summary
	Manifests []*object.Object
}

// Print renders a stage that has no folder, with new generated values.
func Print(ctx context.Context, pass *workspace.Pass, target fleet.Target, options Options) (Printed, error) {
	s := &Stage{Request: Request{Pass: pass, Target: target, Options: options}}
	if err := s.chooseInputs(ctx); err != nil {
		return Printed{}, err
	}
	if err := s.readSource(ctx); err != nil {
		return Printed{}, err
	}
	fresh, err := s.RenderAlone(ctx, generated.NewReplay(nil, false))
	if err != nil {
		return Printed{Summary: s.Summary(nil)}, err
	}
	return Printed{Summary: s.Summary(fresh), Manifests: fresh.Objects}, nil
}
