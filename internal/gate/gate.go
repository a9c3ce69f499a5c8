// Package gate holds a fresh render against a committed folder. It finds the
// differences and their causes, proves from the lock when no render is needed,
// and runs the guards on a render that would change the folder.
package gate

import (
	"context"

	"github.com/rendergate/rendergate/internal/admission"
	"github.com/rendergate/rendergate/internal/fleet"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/output"
	"github.com/rendergate/rendergate/internal/pipeline"
	"github.com/rendergate/rendergate/internal/secrets"
	"github.com/rendergate/rendergate/internal/stage"
	"github.com/rendergate/rendergate/internal/workspace"
)

// Options are the options of a run that the gate takes.
type Options struct {
	Stage stage.Options
	// IfChanged skips the render where the lock proves that it would give the commit again.
	IfChanged bool
	// Promoting is true for a promotion's own gate, and Push if that promotion pushes.
	Promoting, Push bool
	// CheckApply tries the render's objects on the API server: all of them, or Only those if that is not nil.
	CheckApply bool
	Only       map[object.ID]bool
}

// Result is what the gate found.
type Result struct {
	stage.Summary
	// Skipped is true if the lock proved that no render was needed.
	Skipped bool
	// Differences is empty if the folder is the same as the render.
	Differences []Difference
	// Fix is a command that commits the fresh render. It is empty where promote would stop.
	Fix string
	// Admission is nil unless the objects were tried on the API server.
	Admission *admission.Result
}

// Difference is one object, or one file that is no manifest, and why it differs.
type Difference struct {
	secrets.Change
	Causes []Cause
}

// Check renders a stage and compares it with a folder: a branch's tip, or a commit
// that is yet to be published. Beside an error the result has what was found out.
func Check(ctx context.Context, pass *workspace.Pass, target fleet.Target, location workspace.Location, folder *output.Folder, options Options) (Result, error) {
	request := stage.Request{Pass: pass, Target: target, Location: location, Options: options.Stage, Lock: folder.Lock, Check: true}
	request.Options.Regenerate, request.Options.Adopt = nil, false // A check replays whatever the lock has.
	// The lock knows neither what --strict would doubt nor what the server would say.
	if options.IfChanged && !options.Stage.Strict && !options.CheckApply {
		if summary, proven := proveSame(ctx, request, folder); proven {
			return Result{Summary: summary, Skipped: true}, nil
		}
	}
	loaded, err := stage.Load(ctx, request)
	if err != nil {
		return Result{Summary: loaded.Summary(nil)}, loaded.Blame(err)
	}
	result, err := checkLoaded(ctx, loaded, loaded.Reader(folder), options)
	if err == nil {
		result.Summary, err = result.Judged(options.Stage.Strict)
	}
	return result, loaded.Blame(err)
}

func checkLoaded(ctx context.Context, loaded *stage.Stage, committed *output.Reader, options Options) (Result, error) {
	fresh, err := loaded.Render(ctx, committed)
	if err != nil {
		return Result{Summary: loaded.Summary(nil)}, err
	}
	found, err := Compare(loaded, committed, fresh, committed.Folder.SecretFields())
	if err != nil {
		return Result{Summary: summarize(loaded, committed, fresh)}, err
	}
	if found.None() {
		result := Result{Summary: summarize(loaded, committed, fresh)}
		result.Admission, err = tryOnServer(ctx, loaded, committed, fresh, nil, options)
		return result, err
	}
	traced, err := loaded.Trace(ctx, fresh, committed)
	if err != nil {
		return Result{Summary: summarize(loaded, committed, fresh)}, err
	}
	result, err := explain(ctx, loaded, committed, traced, options)
	if err == nil {
		result.Admission, err = tryOnServer(ctx, loaded, committed, traced.Render, traced.Secrets.List(), options)
	}
	return result, err
}

func summarize(loaded *stage.Stage, committed *output.Reader, fresh *pipeline.Render) stage.Summary {
	summary := loaded.Summary(fresh).With(stage.ExpiryWarnings(loaded.Locked.Generated)...).With(committed.Warnings()...)
	if committed.Folder.Lock == nil && len(committed.Folder.Names()) > 0 {
		return summary.With(loaded.Request.Target.Destination() + " has no lock, so generated values cannot be replayed; restore it, or promote with --adopt")
	}
	return summary
}

// explain compares again, since tracing may have put generated values back in their places.
func explain(ctx context.Context, loaded *stage.Stage, committed *output.Reader, traced *pipeline.Traced, options Options) (Result, error) {
	result := Result{Summary: summarize(loaded, committed, traced.Render)}
	found, err := Compare(loaded, committed, traced.Render, traced.Secrets.List())
	if found.None() || err != nil {
		return Result{Summary: result.With(traced.TraceWarnings...)}, err
	}
	changes, err := found.Describe(loaded, committed, traced)
	if err != nil {
		return result, err
	}
	causes, err := findCauses(ctx, loaded, committed, traced)
	if err != nil {
		return result, err
	}
	for i, change := range found.changes {
		result.Differences = append(result.Differences, Difference{Change: changes[i], Causes: causes.of(change)})
	}
	for _, file := range found.files {
		result.Differences = append(result.Differences, causes.ofFile(file))
	}
	var warnings []string
	result.Fix, warnings = fix(ctx, loaded, committed, traced, options)
	result.Summary = result.With(warnings...)
	return result, nil
}
