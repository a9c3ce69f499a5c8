package gate

import (
	"context"

	"github.com/rendergate/rendergate/internal/admission"
	"github.com/rendergate/rendergate/internal/drift"
	"github.com/rendergate/rendergate/internal/fleet"
	"github.com/rendergate/rendergate/internal/workspace"
)

// Verified is a stage checked at the tip of its branch.
type Verified struct {
	Result
	Branch, Commit string
	// Drift is nil unless it was asked for.
	Drift *drift.Result
}

// Verify is Check at the tip of a stage's branch. With driftOptions it also holds the cluster against that tip.
func Verify(ctx context.Context, pass *workspace.Pass, target fleet.Target, options Options, driftOptions *drift.FolderOptions) (Verified, error) {
	tip, err := pass.Workspace.ReadTip(ctx, target)
	verified := Verified{Branch: tip.Branch, Commit: tip.Commit}
	if err != nil {
		return verified, err
	}
	locked := tip.Folder.Lock
	if locked != nil && locked.Stage != target.Names.Path {
		return verified, target.OtherStageError(locked.Stage)
	}
	if driftOptions != nil {
		// First, so that with --wait the render sees the cluster after its sync.
		checked, err := drift.CheckFolder(ctx, pass.Workspace, target, tip, *driftOptions)
		if err != nil {
			return verified, err
		}
		verified.Drift = checked.Found.Shown(checked.Secrets)
	}
	verified.Result, err = Check(ctx, pass, target, tip.Location, tip.Folder, options)
	return verified, err
}

// ExcuseTogether lets each stage of a run count on the namespaces and CRDs that the others on its commit bring.
func ExcuseTogether(verified []fleet.Outcome[Verified]) {
	byCommit := map[string][]*admission.Result{}
	for _, outcome := range verified {
		byCommit[outcome.Value.Commit] = append(byCommit[outcome.Value.Commit], outcome.Value.Admission)
	}
	for _, results := range byCommit {
		admission.ExcuseTogether(results)
	}
}
