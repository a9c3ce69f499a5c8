package drift

import (
	"context"

	"github.com/rendergate/rendergate/internal/fleet"
	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/workspace"
)

// TipResult is a drift check of the folder at the tip of a branch.
type TipResult struct {
	FolderResult
	Branch, Commit string
	// Lock is nil if the folder has none.
	Lock *lock.Lock
	// Patch holds Kustomize patches that would commit the drift, if they were asked for.
	Patch []byte
}

// CheckTip is the drift command for one target. Beside an error the result has what was found out.
func CheckTip(ctx context.Context, w *workspace.Workspace, target fleet.Target, options FolderOptions, withPatch bool) (TipResult, error) {
	tip, err := w.ReadTip(ctx, target)
	result := TipResult{Branch: tip.Branch, Commit: tip.Commit}
	if err != nil {
		return result, err
	}
	var patchTarget func(object.ID) object.ID
	if locked := tip.Folder.Lock; locked != nil {
		// The lock says which stage this is, and so which cluster its placeholders mean.
		result.Lock, target.Names, patchTarget = locked, fleet.NamesOf(locked.Stage), locked.PatchTargetOf
	}
	checked, err := CheckFolder(ctx, w, target, tip, options)
	if err != nil {
		return result, err
	}
	result.FolderResult = checked
	result.Found = checked.Found.Shown(checked.Secrets)
	if withPatch {
		result.Patch, err = checked.Found.Patch(patchTarget)
	}
	return result, err
}
