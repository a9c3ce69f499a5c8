package step

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/rendergate/rendergate/internal/drift"
	"github.com/rendergate/rendergate/internal/explain"
	"github.com/rendergate/rendergate/internal/fleet"
	"github.com/rendergate/rendergate/internal/gate"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/preview"
	"github.com/rendergate/rendergate/internal/promotion"
	"github.com/rendergate/rendergate/internal/stage"
	"github.com/rendergate/rendergate/internal/status"
)

// Render writes each stage's manifests to Config.Manifests, secrets included.
// With Out, it writes the files and the lock that Promote would, and commits nothing.
func Render(ctx context.Context, config Config) *Result {
	if len(config.Out) > 0 {
		return perform(ctx, commandRender, config, renderToFolders)
	}
	return perform(ctx, commandRender, config, renderToPrint)
}

func renderToFolders(ctx context.Context, r *run, targets []fleet.Target) ([]StageResult, error) {
	return stageResults(targets, promotion.Write(ctx, r.workspace.NewPass(), targets, r.stage, r.workers), fromPlan), nil
}

func renderToPrint(ctx context.Context, r *run, targets []fleet.Target) ([]StageResult, error) {
	pass := r.workspace.NewPass()
	rendered := fleet.Each(ctx, r.workers, targets, func(ctx context.Context, target fleet.Target) (stage.Printed, error) {
		return stage.Print(ctx, pass, target, r.stage)
	})
	stage.CheckAllAreUsed(rendered, r.stage, func(printed *stage.Printed) *stage.Summary { return &printed.Summary })
	var objects []*object.Object
	for _, outcome := range rendered {
		if outcome.Err == nil {
			objects = append(objects, outcome.Value.Manifests...)
		}
	}
	if _, err := r.config.Manifests.Write(object.Join(objects)); err != nil {
		return nil, fmt.Errorf("cannot print the manifests: %w", err)
	}
	return stageResults(targets, rendered, fromPrinted), nil
}

// Promote renders each stage, builds one commit for each destination branch,
// reads it back and renders afresh. A branch moves only if all of its stages agree.
func Promote(ctx context.Context, config Config) *Result {
	return commit(ctx, commandPromote, promotion.Render, config)
}

// Rollback promotes the source and the carried inputs of the commit To, or else of each stage's
// latest promotion that had other ones. Generated values and secret Set values stay as they are.
func Rollback(ctx context.Context, config Config) *Result {
	return commit(ctx, commandRollback, promotion.RollBack, config)
}

// Remove commits the deletion of each folder's lock, and of the files that it lists. It needs no source.
func Remove(ctx context.Context, config Config) *Result {
	return commit(ctx, commandRemove, promotion.Remove, config)
}

func commit(ctx context.Context, command string, action promotion.Action, config Config) *Result {
	return perform(ctx, command, config, func(ctx context.Context, r *run, targets []fleet.Target) ([]StageResult, error) {
		options := promotion.Options{
			Action: action, From: config.From, To: config.To, CheckApply: config.CheckApply,
			Stage: r.stage, Workers: r.workers, Push: config.Push, Message: config.Message, Author: config.Author,
			Request: promotion.Request{Name: r.service.Request, Received: r.service.Received, IsRetry: r.service.IsRetry, AwaitCaller: r.service.AwaitCaller},
		}
		convert := func(promoted promotion.Result) StageResult { return fromPromotion(promoted, action) }
		return stageResults(targets, promotion.Promote(ctx, r.workspace, targets, options), convert), nil
	})
}

// Verify compares a fresh render of each stage with its commit, and writes nothing.
func Verify(ctx context.Context, config Config) *Result {
	return perform(ctx, commandVerify, config, func(ctx context.Context, r *run, targets []fleet.Target) ([]StageResult, error) {
		pass, options := r.workspace.NewPass(), gate.Options{Stage: r.stage, IfChanged: config.IfChanged, Push: config.Push, CheckApply: config.CheckApply}
		var driftOptions *drift.FolderOptions
		if config.Drift {
			driftOptions = new(r.driftOptions())
		}
		verified := fleet.Each(ctx, r.workers, targets, func(ctx context.Context, target fleet.Target) (gate.Verified, error) {
			return gate.Verify(ctx, pass, target, options, driftOptions)
		})
		gate.ExcuseTogether(verified)
		stage.CheckAllAreUsed(verified, r.stage, func(one *gate.Verified) *stage.Summary { return &one.Summary })
		results := stageResults(targets, verified, fromVerified)
		if config.WarnOfGone && len(results) > 0 {
			reader := &status.Reader{Pass: pass, Fleet: r.fleet}
			results[0].Warnings = append(results[0].Warnings, reader.GoneWarnings(ctx, targets)...)
		}
		return results, nil
	})
}

// Diff shows how each stage's render changes between Base and the work tree.
// Both sides get the same throwaway generated values.
func Diff(ctx context.Context, config Config) *Result {
	return perform(ctx, commandDiff, config, func(ctx context.Context, r *run, targets []fleet.Target) ([]StageResult, error) {
		pass := r.workspace.NewPass()
		previewed := fleet.Each(ctx, r.workers, targets, func(ctx context.Context, target fleet.Target) (preview.Result, error) {
			return preview.Diff(ctx, pass, target, config.Base, r.stage)
		})
		stage.CheckAllAreUsed(previewed, r.stage, func(one *preview.Result) *stage.Summary { return &one.Summary })
		return stageResults(targets, previewed, fromPreview), nil
	})
}

// Drift compares the cluster with each committed folder, and changes neither. It
// needs no source. With Patch, it writes Kustomize patches to Config.Manifests.
func Drift(ctx context.Context, config Config) *Result {
	return perform(ctx, commandDrift, config, func(ctx context.Context, r *run, targets []fleet.Target) ([]StageResult, error) {
		checked := fleet.Each(ctx, r.workers, targets, func(ctx context.Context, target fleet.Target) (drift.TipResult, error) {
			return drift.CheckTip(ctx, r.workspace, target, r.driftOptions(), config.Patch)
		})
		var patches [][]byte
		for _, outcome := range checked {
			if len(outcome.Value.Patch) > 0 {
				patches = append(patches, outcome.Value.Patch)
			}
		}
		if _, err := r.config.Manifests.Write(bytes.Join(patches, []byte("---\n"))); err != nil {
			return nil, fmt.Errorf("cannot print the patches: %w", err)
		}
		return stageResults(targets, checked, fromDrift), nil
	})
}

// Status tells what each stage was last promoted from. With no Stages, it takes every lock below Out
// or in Branch. It reads only git and the work tree.
func Status(ctx context.Context, config Config) *Result {
	return perform(ctx, commandStatus, config, func(ctx context.Context, r *run, targets []fleet.Target) ([]StageResult, error) {
		reader := &status.Reader{Pass: r.workspace.NewPass(), Fleet: r.fleet}
		read := fleet.Each(ctx, r.workers, targets, func(ctx context.Context, target fleet.Target) (status.Stage, error) {
			return reader.Read(ctx, target, config.History)
		})
		return stageResults(targets, read, fromStatus), nil
	})
}

// Values writes each release's merged values to Config.Manifests, as YAML with the secret ones hidden.
func Values(ctx context.Context, config Config) *Result {
	return perform(ctx, commandValues, config, func(ctx context.Context, r *run, targets []fleet.Target) ([]StageResult, error) {
		pass := r.workspace.NewPass()
		read := fleet.Each(ctx, r.workers, targets, func(ctx context.Context, target fleet.Target) (explain.Result, error) {
			return explain.Values(ctx, pass, target, r.stage, config.Explain)
		})
		stage.CheckAllAreUsed(read, r.stage, func(one *explain.Result) *stage.Summary { return &one.Summary })
		var documents [][]byte
		for _, outcome := range read {
			if outcome.Err == nil && len(outcome.Value.YAML) > 0 {
				documents = append(documents, outcome.Value.YAML)
			}
		}
		if _, err := r.config.Manifests.Write(bytes.Join(documents, []byte("---\n"))); err != nil {
			return nil, fmt.Errorf("cannot print the values: %w", err)
		}
		return stageResults(targets, read, func(one explain.Result) StageResult { return fromSummary(one.Summary, Listed) }), nil
	})
}

// Stages lists the stages below a folder, which is Config.Stages[0] or the current one.
// [KindOf] gives the kind of its error.
func Stages(ctx context.Context, config Config) ([]FoundStage, error) {
	r, err := newRun(ctx, commandStages, config)
	if err != nil {
		return nil, err
	}
	defer r.workspace.Close()
	dir := "."
	if len(config.Stages) > 0 {
		dir = config.Stages[0]
	}
	if files := r.fleet.Files; !files.IsDir(dir) {
		return nil, cmp.Or(files.Failure(), fmt.Errorf("%s is not a folder; name the folder to search", dir))
	}
	search, err := fleet.Locate(r.fleet, dir)
	if err != nil {
		return nil, err
	}
	dirs, err := fleet.Stages(search.Root, search.Dir())
	if err != nil {
		return nil, err
	}
	dirs = slices.DeleteFunc(dirs, func(dir string) bool { return !r.fleet.Shard.Takes(search.Root.Rel(dir)) })
	if config.ChangedSince != "" {
		if dirs, err = stage.ChangedSince(ctx, r.workspace.NewPass(), search, config.ChangedSince, dirs); err != nil {
			return nil, err
		}
	}
	return foundStages(search.Root, dirs), nil
}
