package stage

import (
	"context"

	"github.com/rendergate/rendergate/internal/fleet"
	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/git"
	"github.com/rendergate/rendergate/internal/lock"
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
	s, err := LoadToShow(ctx, pass, target, options)
	if err != nil {
		return Printed{}, s.Blame(err)
	}
	fresh, err := s.RenderAlone(ctx, generated.NewReplay(nil, false))
	if err == nil {
		err = s.ReviewCarried(fresh)
	}
	if err != nil {
		return Printed{Summary: s.Summary(nil)}, s.Blame(err)
	}
	summary, err := s.Summary(fresh).Judged(options.Strict)
	return Printed{Summary: summary, Manifests: fresh.Objects}, s.Blame(err)
}

// LoadToShow reads a stage that is not to be written, and so has no policy. If the target has
// a destination, the lock there supplies what it carried. Beside an error it still gives a Stage.
func LoadToShow(ctx context.Context, pass *workspace.Pass, target fleet.Target, options Options) (*Stage, error) {
	s := &Stage{Request: Request{Pass: pass, Target: target, Options: options, Check: true}, onlyShown: true}
	if target.HasDestination() {
		location, err := pass.Workspace.OpenLocation(ctx, target, git.ReadOnly)
		if err != nil {
			return s, err
		}
		locked, err := location.ReadLock(ctx, location.Destination.Tip())
		if err != nil {
			return s, err
		}
		if locked != nil && locked.Stage == target.Names.Path {
			s.Request.Lock = locked
		}
	}
	if err := s.chooseInputs(ctx); err != nil {
		return s, err
	}
	return s, s.readSource(ctx)
}

// openLock needs the key only if the stage is to be compared or written.
func (s *Stage) openLock() (lock.Contents, error) {
	locked, keyring := s.Request.Lock, s.Request.Pass.Workspace.Keyring
	if !s.onlyShown {
		return locked.Open(keyring)
	}
	contents, warnings := locked.OpenCarriedOrStandIns(keyring)
	s.warnings = append(s.warnings, warnings...)
	return contents, nil
}
