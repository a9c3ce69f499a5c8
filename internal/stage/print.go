package stage

import (
	"context"

	"github.com/rendergate/rendergate/internal/fleet"
	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/workspace"
)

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
