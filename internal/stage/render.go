package stage

import (
	"context"
	"slices"

	"github.com/rendergate/rendergate/internal/fleet"
	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/ledger"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/output"
	"github.com/rendergate/rendergate/internal/pipeline"
	"github.com/rendergate/rendergate/internal/rendering"
	"github.com/rendergate/rendergate/internal/secrets"
	"github.com/rendergate/rendergate/internal/settings"
	"github.com/rendergate/rendergate/internal/settle"
	"github.com/rendergate/rendergate/internal/workspace"
)

// Reader reads a folder as it compares with this stage's renders.
func (s *Stage) Reader(folder *output.Folder) *output.Reader {
	return output.NewReader(folder, s.Layout, s.Request.Pass.Workspace.Keyring)
}

func (s *Stage) inputs(replay *generated.Tape) pipeline.Inputs {
	return pipeline.Inputs{Stage: s.loaded, Namespace: s.Namespace, Sets: s.Carried.Sets, Cluster: s.OpenCluster, Tape: replay}
}

// RenderAlone renders with no lock and no commit to respect.
func (s *Stage) RenderAlone(ctx context.Context, replay *generated.Tape) (*pipeline.Render, error) {
	return pipeline.Run(ctx, s.inputs(replay))
}

// Render renders with the lock's values.
func (s *Stage) Render(ctx context.Context, committed *output.Reader) (*pipeline.Render, error) {
	in := s.inputs(generated.NewTape(s.Locked.Generated, s.Request.Check))
	in.Committed = func(built *rendering.Output) ([]*object.Object, error) { return committed.Objects(built.Objects) }
	return pipeline.Run(ctx, in)
}

// Trace finds where a render's generated values and secrets land.
func (s *Stage) Trace(ctx context.Context, fresh *pipeline.Render, committed *output.Reader) (*pipeline.Traced, error) {
	request := ledger.Request{Recorded: s.Locked.Generated, Throwaway: s.Request.Check, Keyless: s.Policy.Name == settings.Refuse}
	if !s.Request.Check {
		request.Regenerate = s.Request.Options.Regenerate
	}
	request.Material = committed.Folder.SecretFields()
	for _, set := range s.Locked.Carried.Sets {
		if slices.Contains(s.Locked.SecretSets, set.String()) {
			request.SecretSets = append(request.SecretSets, set)
		}
	}
	request.InClear = func(result *settle.Result) ([]*object.Object, error) {
		files, err := committed.InClear(result.Objects)
		return output.Objects(files), err
	}
	return pipeline.Trace(ctx, fresh, request)
}

// Encryption says which objects of a render the policy encrypts.
func (s *Stage) Encryption(fresh *pipeline.Render, material secrets.Material) output.Encryption {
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
	fresh, err := s.RenderAlone(ctx, generated.NewTape(nil, false))
	if err != nil {
		return Printed{Summary: s.Summary(nil)}, err
	}
	return Printed{Summary: s.Summary(fresh), Manifests: fresh.Objects}, nil
}
