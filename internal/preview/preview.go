// Package preview shows how a stage's render changes between a revision and the work tree.
package preview

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/fleet"
	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/kustomization"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/pipeline"
	"github.com/rendergate/rendergate/internal/secrets"
	"github.com/rendergate/rendergate/internal/source"
	"github.com/rendergate/rendergate/internal/stage"
	"github.com/rendergate/rendergate/internal/workspace"
)

// Result is how the render changes. It shows nothing secret.
type Result struct {
	stage.Summary
	Branch  string
	Changes []secrets.Change
}

// Diff renders a stage at base and in the work tree, with the same flags and the
// same throwaway generated values. Beside an error the result has what was found out.
func Diff(ctx context.Context, pass *workspace.Pass, target fleet.Target, base string, options stage.Options) (Result, error) {
	shared, err := sharedInputs(ctx, pass.Workspace, target, options)
	result := Result{Branch: shared.branch, Summary: stage.Summary{Warnings: shared.warnings}}
	if err != nil {
		return result, err
	}
	origin, err := stage.OriginOf(pass.Workspace, target)
	if err != nil {
		return result, err
	}
	replay := generated.NewReplay(nil, true)
	var before side
	switch root, err := pass.Workspace.SourceAt(ctx, target, base, origin.Root); {
	case errors.Is(err, workspace.ErrNotInRevision):
	case err != nil:
		return result, fault.Errorf(fault.Options, "--base %s: %w", base, err)
	default:
		before, err = renderSide(ctx, pass, target, root, options, shared.loading, replay)
		if failure := root.Failure(); failure != nil {
			return result, fault.Errorf(fault.Options, "--base %s: %w", base, failure)
		}
		if err != nil {
			return result, fmt.Errorf("at %s: %w", base, err)
		}
	}
	after, err := renderSide(ctx, pass, target, target.Root, options, shared.loading, replay.Fork())
	if err == nil && after.render != nil {
		err = after.loaded.ReviewCarried(after.render)
		after.summary = after.loaded.Summary(after.render)
	}
	result.Summary = after.summary.With(shared.warnings...)
	if after.render == nil {
		result.Cluster, result.Unanswered = before.summary.Cluster, before.summary.Unanswered
	}
	if err != nil {
		return result, err
	}
	if before.render == nil && after.render == nil {
		return result, fault.Errorf(fault.Options, "%s has no kustomization, neither now nor at %s; check the stage's path", target.Argument, base)
	}
	result.SourceCommit = origin.Commit
	result.Changes, err = describe(ctx, before, after, shared.secretSets)
	return result, err
}

// shared is what both sides are rendered with.
type shared struct {
	loading inputs.Request
	// secretSets are the carried sets that the lock knows to be secret.
	secretSets []inputs.Set
	branch     string
	warnings   []string
}

// sharedInputs adds to the flags what the stage's lock carried, if the run names a destination.
func sharedInputs(ctx context.Context, w *workspace.Workspace, target fleet.Target, options stage.Options) (shared, error) {
	both := shared{loading: inputs.Request{Namespace: options.Namespace, Carried: options.Carried, Preview: true}}
	if !target.HasDestination() {
		return both, nil
	}
	tip, err := w.ReadTip(ctx, target)
	both.branch = tip.Branch
	if err != nil {
		return both, err
	}
	locked := tip.Folder.Lock
	if locked == nil || locked.Stage != target.Names.Path {
		return both, nil
	}
	contents, warnings := locked.OpenCarriedOrStandIns(w.Keyring)
	both.secretSets, both.warnings = contents.SecretSets, warnings
	if options.KeepOrDrop != stage.DropCarried {
		both.loading.Carried = inputs.Over(contents.Carried, options.Carried)
	}
	both.loading.Namespace, both.loading.Pins = cmp.Or(options.Namespace, locked.Namespace), locked.Pins()
	return both, nil
}

// side is one revision's render, which is nil if the stage is not in that revision.
type side struct {
	loaded  *stage.Stage
	render  *pipeline.Render
	summary stage.Summary
}

func (s side) objects() []*object.Object {
	if s.render == nil {
		return nil
	}
	return s.render.Objects
}

func renderSide(ctx context.Context, pass *workspace.Pass, target fleet.Target, root source.Root, options stage.Options, loading inputs.Request, replay *generated.Replay) (side, error) {
	loading.Root, loading.Dir = root, filepath.Join(root.Dir(), filepath.FromSlash(target.Names.Path))
	if !hasKustomization(root, loading.Dir) {
		return side{}, nil
	}
	loaded, err := stage.LoadAlone(ctx, pass, target, options, loading)
	if err != nil {
		return side{}, err
	}
	render, err := loaded.RenderAlone(ctx, replay)
	return side{loaded: loaded, render: render, summary: loaded.Summary(render)}, err
}

func hasKustomization(root source.Root, dir string) bool {
	items, _ := root.ReadDir(dir)
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = item.Name()
	}
	_, err := kustomization.Pick(names)
	return !errors.Is(err, kustomization.ErrNone)
}

func describe(ctx context.Context, before, after side, secretSets []inputs.Set) ([]secrets.Change, error) {
	changes := diff.Objects(before.objects(), after.objects())
	if len(changes) == 0 {
		return nil, nil
	}
	var describer secrets.Describer
	var secretFields []string
	for _, s := range []side{before, after} {
		if s.render == nil {
			continue
		}
		traces, err := pipeline.Trace(ctx, s.render, secretSets)
		if err != nil {
			return nil, err
		}
		secretFields = append(secretFields, secrets.Classify(traces).List()...)
		describer.Finders = append(describer.Finders, s.render.Finder())
	}
	describer.Material = secrets.NewMaterial(secretFields)
	return describer.Describe(changes), nil
}
