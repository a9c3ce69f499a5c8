package server

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/rendergate/rendergate/step"
	"github.com/rendergate/rendergate/test/check"
)

func attended(id string) string { return body(fields{"id": id, "attended": true}) }

func TestAPausedJobHoldsNeitherItsWorkerNorItsBranch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHarness(t, "workers: 1, queue: 2")
		h.expect("promote", shopToken, attended("older"), 202, "running")
		h.expect("promote", shopToken, attended("newer"), 202, "running")
		h.expectStarted("older")
		h.finishOne(step.Promoted)
		h.expectStarted("older", "newer")
		h.finishOne(step.Promoted)
		time.Sleep(time.Minute)
		check.Equal(t, "the queue", h.server.queue.state() == queueState{paused: 2}, true)

		h.expect("promote", shopToken, attended("third"), 429, "busy")
		h.expect("promote", bankToken, attended("another caller"), 202, "running")
		h.expect("promote", shopToken, attended("newer"), 200, "promoted")
		check.Equal(t, "the queue", h.server.queue.state() == queueState{paused: 1, running: 1, kept: 1}, true)
	})
}

func TestADrainDoesNotWaitForAPausedJob(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHarness(t, "")
		h.expect("promote", shopToken, attended("p1"), 202, "running")
		h.finishOne(step.Promoted)
		started := time.Now()
		h.server.queue.drain()
		check.Equal(t, "the drain's length", time.Since(started), 0)
		h.expect("promote", shopToken, attended("p1"), 503, "busy")
	})
}
