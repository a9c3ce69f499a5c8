// Package status tells what each stage has been promoted to. It reads git and the
// work tree, and so needs no cluster, no key and no chart repository.
package status

import (
	"context"
	"fmt"
	"time"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/fleet"
	"github.com/rendergate/rendergate/internal/git"
	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/internal/memo"
	"github.com/rendergate/rendergate/internal/workspace"
)

// mostHistory bounds the earlier promotions that are listed for a stage.
const mostHistory = 100

// Reader is for one run, and safe for concurrent use.
type Reader struct {
	Pass  *workspace.Pass
	Fleet fleet.Options

	// imagesByBlob spares a parse of each manifest that stages or promotions share.
	imagesByBlob memo.Table[string, []imageUse]
}

// Stage is one folder's status.
type Stage struct {
	Branch string
	// Promotions are newest first. There are none if the stage was never promoted.
	Promotions []Promotion
	Source     SourceState
	// Remove is the command that deletes the folder, if its source is Gone.
	Remove   string
	Warnings []string
}

// Promotion is one commit of a folder. Commit is empty if the history cannot be read.
type Promotion struct {
	Commit string
	Time   time.Time
	Lock   *lock.Lock
	Images []string
}

// Read gives a target's latest promotion, and with history the earlier ones too.
func (r *Reader) Read(ctx context.Context, target fleet.Target, history bool) (Stage, error) {
	location, locked, err := r.lockOf(ctx, target)
	if location.Destination == nil {
		return Stage{}, err
	}
	status := Stage{Branch: location.Destination.Branch()}
	if err != nil || locked == nil {
		return status, err
	}
	latest := Promotion{Lock: locked}
	if latest.Images, err = r.imagesOf(ctx, location, location.Destination.Tip(), locked); err != nil {
		return status, err
	}
	status.Promotions = []Promotion{latest}
	if status.Source = r.sourceState(ctx, target, locked); status.Source == Gone {
		status.Remove = removeCommand(r.Pass.Workspace, target)
	}
	if err := r.readHistory(ctx, location, &status, history); err != nil {
		status.Warnings = append(status.Warnings, "the branch's history cannot be read: "+err.Error())
	}
	return status, nil
}

// lockOf gives no lock for a stage that exists and was never promoted.
func (r *Reader) lockOf(ctx context.Context, target fleet.Target) (workspace.Location, *lock.Lock, error) {
	location, err := r.Pass.Workspace.OpenLocation(ctx, target, git.ReadOnly)
	if err != nil {
		return location, nil, err
	}
	locked, err := location.ReadLock(ctx, location.Destination.Tip())
	isNamed := target.Names.Path != ""
	switch {
	case err != nil:
	case locked != nil && isNamed && locked.Stage != target.Names.Path:
		err = target.OtherStageError(locked.Stage)
	case locked == nil && !target.Root.Exists(target.Dir()):
		err = fault.Errorf(fault.Options, "there is no stage %s, and %s has no lock; `rendergate stages` lists the stages", target.Name(), target.Destination())
	}
	return location, locked, err
}

// readHistory dates the latest promotion, and with all adds the earlier ones.
func (r *Reader) readHistory(ctx context.Context, location workspace.Location, status *Stage, all bool) error {
	latest := &status.Promotions[0]
	for commit, err := range location.Destination.Edits(ctx, location.LockPath()) {
		if err != nil {
			return err
		}
		latest.Commit, latest.Time = commit.ID(), commit.Time()
		break
	}
	if !all {
		return nil
	}
	newest := *latest
	for earlier, err := range location.Promotions(ctx, newest.Lock.Stage) {
		switch {
		case err != nil:
			return err
		case earlier.Commit.ID() == newest.Commit:
			continue
		case len(status.Promotions) > mostHistory:
			status.Warnings = append(status.Warnings, fmt.Sprintf("only the last %d earlier promotions are listed; `git log` of the lock has the others", mostHistory))
			return nil
		}
		promotion := Promotion{Commit: earlier.Commit.ID(), Time: earlier.Commit.Time(), Lock: earlier.Lock}
		if promotion.Images, err = r.imagesOf(ctx, location, earlier.Commit, earlier.Lock); err != nil {
			return err
		}
		status.Promotions = append(status.Promotions, promotion)
	}
	return nil
}
