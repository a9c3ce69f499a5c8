package workspace

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"path"

	"github.com/rendergate/rendergate/internal/git"
	"github.com/rendergate/rendergate/internal/lock"
)

// ReadLock gives the folder's lock as a commit has it, or nil if it has none. It reads no other file.
func (p Location) ReadLock(ctx context.Context, revision *git.Revision) (*lock.Lock, error) {
	text, err := revision.Read(ctx, p.LockPath())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return lock.Parse(path.Join(p.shown, lock.FileName), text)
}

// Promotion is a commit that changed a folder's lock.
type Promotion struct {
	Commit *git.Revision
	Lock   *lock.Lock
}

// Promotions gives those of one stage on the folder's branch, newest first. It passes over a lock
// that does not open, and ends where the folder was new or another stage's.
func (p Location) Promotions(ctx context.Context, stage string) iter.Seq2[Promotion, error] {
	return func(yield func(Promotion, error) bool) {
		for commit, err := range p.Destination.Edits(ctx, p.LockPath()) {
			var text []byte
			if err == nil {
				text, err = commit.Read(ctx, p.LockPath())
			}
			if err != nil {
				yield(Promotion{}, err)
				return
			}
			locked, err := lock.Parse(lock.FileName, text)
			if err != nil {
				continue
			}
			if locked.Stage != stage || !yield(Promotion{Commit: commit, Lock: locked}, nil) {
				return
			}
		}
	}
}
