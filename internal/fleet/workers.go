package fleet

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rendergate/rendergate/internal/fault"
)

// DefaultTimeout is each stage's time limit where a run gives none.
const DefaultTimeout = 5 * time.Minute

// Workers say how many stages are worked on at once, and for how long each.
type Workers struct {
	Jobs    int
	Timeout time.Duration
	// Progress hears of each finished stage, from any goroutine. It may be nil.
	Progress func(done, total int64)
}

// Outcome is what the work on one stage gave. Value may be partly filled beside an error.
type Outcome[T any] struct {
	Value T
	Err   error
}

// Each does work for every item, and gives the outcomes in the items' order. An
// item that fails, panics or runs out of time ends alone.
//
// Helm cannot always be interrupted, so work that is given up on may go on
// running. It must change nothing that its caller reads.
func Each[I, T any](ctx context.Context, workers Workers, items []I, work func(context.Context, I) (T, error)) []Outcome[T] {
	outcomes := make([]Outcome[T], len(items))
	total := int64(len(items))
	var next, done atomic.Int64
	var running sync.WaitGroup
	for range min(workers.Jobs, len(items)) {
		running.Go(func() {
			for i := next.Add(1) - 1; i < total; i = next.Add(1) - 1 {
				outcomes[i] = withinLimit(ctx, workers.Timeout, items[i], work)
				if workers.Progress != nil {
					workers.Progress(done.Add(1), total)
				}
			}
		})
	}
	running.Wait()
	return outcomes
}

// grace is how long work gets to word its own time-out, which names what it was waiting for.
const grace = 500 * time.Millisecond

func withinLimit[I, T any](ctx context.Context, limit time.Duration, item I, work func(context.Context, I) (T, error)) Outcome[T] {
	late := fault.Errorf(fault.Temporary, "not finished within the time limit of %s; look for a template that never ends, or raise --timeout", limit)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, late)
	defer cancel()
	ended := make(chan Outcome[T], 1)
	go func() { ended <- withoutPanic(ctx, item, work) }()

	var outcome Outcome[T]
	select {
	case outcome = <-ended:
	case <-ctx.Done():
		select {
		case outcome = <-ended:
		case <-time.After(grace):
			return Outcome[T]{Err: context.Cause(ctx)}
		}
	}
	if errors.Is(outcome.Err, context.DeadlineExceeded) && ctx.Err() != nil {
		outcome.Err = fmt.Errorf("%w (the time limit is %s; raise --timeout)", outcome.Err, limit)
	}
	return outcome
}

func withoutPanic[I, T any](ctx context.Context, item I, work func(context.Context, I) (T, error)) (outcome Outcome[T]) {
	defer func() {
		if cause := recover(); cause != nil {
			outcome.Err = fmt.Errorf("internal error: %v; please report this", cause)
		}
	}()
	if outcome.Err = context.Cause(ctx); outcome.Err == nil {
		outcome.Value, outcome.Err = work(ctx, item)
	}
	return outcome
}
