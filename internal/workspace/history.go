package workspace

import (
	"context"
	"errors"

	"github.com/rendergate/rendergate/internal/git"
	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/internal/output"
)

// mostEarlierLocks bounds the search for what a merge or a revert has lost.
const mostEarlierLocks = 20

// EarlierLock is a version of a folder's lock from git history.
type EarlierLock struct {
	Commit string
	Lock   *lock.Lock

	revision *git.Revision
}

// EarlierLocks gives the latest versions of a stage's lock before the tip's, newest first. It
// gives none where the history cannot be read, since the guards hold without it.
func (p Location) EarlierLocks(ctx context.Context, stage string) []EarlierLock {
	if p.Destination == nil {
		return nil
	}
	revisions, _ := p.Destination.Versions(ctx, p.LockPath(), mostEarlierLocks)
	var earlier []EarlierLock
	for _, revision := range revisions {
		text, err := revision.Read(ctx, p.LockPath())
		if err != nil {
			continue
		}
		if parsed, err := lock.Parse(lock.FileName, text); err == nil && parsed.Stage == stage {
			earlier = append(earlier, EarlierLock{Commit: revision.ID(), Lock: parsed, revision: revision})
		}
	}
	return earlier
}

// LostInMerge reports whether a merge took the other side of a lock that nobody replaced or reverted.
func (p Location) LostInMerge(ctx context.Context, earlier EarlierLock) bool {
	lost, _ := p.Destination.LostInMerge(ctx, p.LockPath(), earlier.revision)
	return lost
}

// Claim is Folder.Claim, with a second try for files that the stage wrote on the other side of a merge.
func (p Location) Claim(ctx context.Context, folder *output.Folder, claimant output.Claimant) (output.Claim, error) {
	claim, err := folder.Claim(claimant)
	if !errors.Is(err, output.ErrUnlisted) {
		return claim, err
	}
	for _, earlier := range p.EarlierLocks(ctx, claimant.Stage) {
		claimant.EarlierLocks = append(claimant.EarlierLocks, earlier.Lock)
	}
	return folder.Claim(claimant)
}
