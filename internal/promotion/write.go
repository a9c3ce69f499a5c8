package promotion

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/fleet"
	"github.com/rendergate/rendergate/internal/git"
	"github.com/rendergate/rendergate/internal/output"
	"github.com/rendergate/rendergate/internal/stage"
	"github.com/rendergate/rendergate/internal/workspace"
)

// Write puts on disk the files and the lock that a promotion would commit. It renders each
// stage once, all before the first write, and commits nothing. Beside an error a plan may be nil.
func Write(ctx context.Context, pass *workspace.Pass, targets []fleet.Target, options stage.Options, workers fleet.Workers) []fleet.Outcome[*Plan] {
	planned := fleet.Each(ctx, workers, targets, func(ctx context.Context, target fleet.Target) (*Plan, error) {
		return planOnDisk(ctx, pass, target, options)
	})
	checkAllAreUsed(planned, options, false)
	for i, outcome := range planned {
		if planned[i].Err = cmp.Or(outcome.Err, context.Cause(ctx)); planned[i].Err == nil {
			planned[i].Err = write(targets[i], outcome.Value)
		}
	}
	return planned
}

func planOnDisk(ctx context.Context, pass *workspace.Pass, target fleet.Target, options stage.Options) (*Plan, error) {
	if err := stage.RefuseOutOverStage(target); err != nil {
		return nil, err
	}
	onDisk, err := output.FromDisk(target.Out, target.Out)
	if err != nil {
		return nil, err
	}
	request, err := fillFromCommit(ctx, planRequest{pass: pass, target: target, options: options, folder: onDisk})
	if err != nil {
		return nil, err
	}
	plan, err := makePlan(ctx, request)
	if err != nil || (!plan.Changed && onDisk.IsWhole()) {
		return plan, err
	}
	plan.folder.Files = slices.DeleteFunc(plan.folder.Files, func(file output.File) bool {
		same, _ := onDisk.Holds(file.Name, file.Data)
		return same
	})
	plan.unwritten = true
	return plan, nil
}

func write(target fleet.Target, plan *Plan) error {
	if !plan.unwritten {
		return nil
	}
	if err := output.Write(target.Out, plan.folder.Deletions, plan.lockText, plan.folder.Files); err != nil {
		return fault.Errorf(fault.Options, "cannot write to %s: %w; run the command again once that is mended", target.Out, err)
	}
	return nil
}

// fillFromCommit completes a folder that was emptied, as by Kargo's git-clear, from its commit.
func fillFromCommit(ctx context.Context, request planRequest) (planRequest, error) {
	onDisk := request.folder
	if onDisk.IsWhole() {
		// Only its history is of use, and the folder can do without.
		request.location, _ = request.pass.Workspace.OpenLocation(ctx, request.target, git.ReadOnly)
		return request, nil
	}
	tip, err := request.pass.Workspace.ReadTip(ctx, request.target)
	if errors.Is(err, git.ErrNoCheckout) {
		return request, nil
	}
	if err != nil {
		return request, err
	}
	request.location, request.folder = tip.Location, onDisk.Under(tip.Folder)
	request.leaving = slices.DeleteFunc(tip.Folder.Names(), onDisk.Has)
	return request, nil
}
