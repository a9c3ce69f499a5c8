package git

import (
	"context"
	"sync"

	"github.com/rendergate/rendergate/internal/git/objects"
)

// answers remembers what is costly to find out about a commit, for the many
// stages that ask at once.
type answers[T any] struct{ byCommit sync.Map }

type answer[T any] struct {
	ready chan struct{}
	value T
	err   error
	// abandoned means that the asker's own context ended, which tells others nothing.
	abandoned bool
}

// get runs find unless the answer is known or on its way. A failure reaches
// those who wait for it, and is then forgotten.
func (a *answers[T]) get(ctx context.Context, id objects.ID, find func() (T, error)) (T, error) {
	for {
		entry, asked := a.byCommit.LoadOrStore(id, &answer[T]{ready: make(chan struct{})})
		found := entry.(*answer[T])
		if !asked {
			found.value, found.err = find()
			if found.err != nil {
				found.abandoned = ctx.Err() != nil
				a.byCommit.Delete(id)
			}
			close(found.ready)
			return found.value, found.err
		}
		select {
		case <-ctx.Done():
			var none T
			return none, ctx.Err()
		case <-found.ready:
			if !found.abandoned {
				return found.value, found.err
			}
		}
	}
}
