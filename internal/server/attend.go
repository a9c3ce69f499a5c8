package server

import (
	"context"
	"slices"
)

// This file is the rule that an attended job pushes only while a request for it is open.
// Kargo tells nobody of an abort: it only stops sending.

// awaitCaller returns once a request for the job is open. Until then the job is paused: it
// holds neither a worker nor its branch, so one that was abandoned is in nobody's way.
func (q *queue) awaitCaller(ctx context.Context, j *job) error {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	for j.openRequests == 0 {
		if q.isDraining {
			return errStopping
		}
		if !slices.Contains(q.paused, j) {
			q.running, q.paused = without(q.running, j), append(q.paused, j)
			q.dispatch()
		}
		q.mutex.Unlock()
		select {
		case <-j.wake:
		case <-ctx.Done():
		}
		q.mutex.Lock()
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	// It takes no turn, since the request would be over by then, and little but the push is left.
	if slices.Contains(q.paused, j) {
		q.paused, q.running = without(q.paused, j), append(q.running, j)
	}
	return nil
}

// rouse has a paused job look again at whether it may go on.
func (j *job) rouse() {
	select {
	case j.wake <- struct{}{}:
	default:
	}
}

// leave ends a request that join opened.
func (q *queue) leave(j *job) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	j.openRequests--
}
