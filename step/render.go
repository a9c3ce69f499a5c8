package step

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/git"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/output"
)

// Render writes each stage's manifests to Config.Manifests, secrets included.
// With Out, it writes the files and the lock that Promote would, and commits nothing.
func Render(ctx context.Context, config Config) *Result {
	return perform(commandRender, config, func(r *run, tasks []*task) error {
		p := r.newPass()
		if len(r.Out) > 0 {
			each(ctx, r, tasks, func(ctx context.Context, t *task) (struct{}, error) { return struct{}{}, t.renderToFolder(ctx, p) })
			return nil
		}
		rendered := each(ctx, r, tasks, func(ctx context.Context, t *task) ([]*object.Object, error) { return t.renderToPrint(ctx, p) })
		if _, err := r.Manifests.Write(object.Join(slices.Concat(rendered...))); err != nil {
			return fmt.Errorf("cannot print the manifests: %w", err)
		}
		return nil
	})
}

func (t *task) renderToPrint(ctx context.Context, p *pass) ([]*object.Object, error) {
	s, err := t.newStage(ctx, p, nil, false)
	if err != nil {
		return nil, err
	}
	if err := s.load(ctx, inputs.Whole); err != nil {
		return nil, err
	}
	in, result, err := s.renderAlone(ctx, generated.NewTape(nil, false))
	if err != nil {
		return nil, err
	}
	s.note(in, result)
	t.result.Verdict = Rendered
	return result.Objects, nil
}

func (t *task) renderToFolder(ctx context.Context, p *pass) error {
	if err := t.refuseOutOverStage(); err != nil {
		return err
	}
	onDisk, err := output.FromDisk(t.out, t.out)
	if err != nil {
		return err
	}
	folder, gone, err := t.withCommit(ctx, onDisk)
	if err != nil {
		return err
	}
	planned, err := t.plan(ctx, p, folder, gone)
	if err != nil {
		return err
	}
	if err := context.Cause(ctx); err != nil {
		return err // The stage may already have been reported as failed.
	}
	outdated := slices.DeleteFunc(slices.Clone(planned.files), func(file output.File) bool {
		same, _ := onDisk.Holds(file.Name, file.Data)
		return same
	})
	if planned.changed || !onDisk.IsWhole() {
		if err := output.Write(t.out, planned.deletions, planned.lockText, outdated); err != nil {
			return fmt.Errorf("cannot write to %s: %w; run the command again once that is mended", t.out, err)
		}
	}
	t.result.Verdict, t.result.Changed = Rendered, planned.changed
	return nil
}

// withCommit fills in a folder that was emptied, as by Kargo's git-clear, from
// its commit. It also gives the files that only the commit has.
func (t *task) withCommit(ctx context.Context, onDisk *output.Folder) (*output.Folder, []string, error) {
	if onDisk.IsWhole() {
		return onDisk, nil, nil
	}
	at, err := t.openPlace(ctx, git.ReadOnly)
	if t.result.Branch = ""; errors.Is(err, git.ErrNoCheckout) {
		return onDisk, nil, nil
	}
	if err != nil {
		return nil, nil, err
	}
	inCommit, err := t.readFolder(ctx, at, at.destination.Tip())
	if err != nil {
		return nil, nil, err
	}
	return onDisk.Under(inCommit), slices.DeleteFunc(inCommit.Names(), onDisk.Has), nil
}
