package fleet

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/test/check"
)

// The clock is synctest's, so nothing here waits or depends on the machine's speed.

type work = func(context.Context) (string, error)

func do(ctx context.Context, w work) (string, error) { return w(ctx) }

func taking(duration time.Duration) work {
	return func(context.Context) (string, error) {
		time.Sleep(duration)
		return duration.String(), nil
	}
}

func TestAStageThatGoesWrongEndsAlone(t *testing.T) {
	for name, c := range map[string]struct {
		work        work
		kind        fault.Kind
		value, want string
	}{
		"it fails":                  {func(context.Context) (string, error) { return "part", errors.New("no chart") }, "", "part", "no chart"},
		"it panics":                 {func(context.Context) (string, error) { panic("a bug") }, "", "", "internal error: a bug"},
		"it goes on past the limit": {taking(time.Hour), fault.Temporary, "", "not finished within the time limit of 1m0s"},
		"it words its own time-out": {func(ctx context.Context) (string, error) {
			<-ctx.Done()
			return "part", fmt.Errorf("waiting for git: %w", ctx.Err())
		}, fault.Temporary, "part", "waiting for git: context deadline exceeded (the time limit is 1m0s; raise --timeout)"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				outcomes := Each(t.Context(), Workers{Jobs: 1, Timeout: time.Minute}, []work{c.work, taking(59 * time.Second)}, do)
				check.Kind(t, outcomes[0].Err, c.kind, c.want)
				check.Equal(t, "what it found out", outcomes[0].Value, c.value)
				check.Equal(t, "the next stage", outcomes[1], Outcome[string]{Value: "59s"})
				time.Sleep(time.Hour) // Work that was given up on must end before the test does.
			})
		})
	}
}

func TestJobsRunAtOnceAndOutcomesKeepTheirOrder(t *testing.T) {
	for jobs, want := range map[int]time.Duration{1: 6 * time.Second, 2: 3 * time.Second, 50: 3 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			var heard atomic.Int64
			workers := Workers{Jobs: jobs, Timeout: time.Minute, Progress: func(done, _ int64) { heard.Add(done) }}
			start := time.Now()
			outcomes := Each(t.Context(), workers, []work{taking(3 * time.Second), taking(2 * time.Second), taking(time.Second)}, do)
			check.Equal(t, "outcomes", outcomes, []Outcome[string]{{Value: "3s"}, {Value: "2s"}, {Value: "1s"}})
			check.Equal(t, "time", time.Since(start), want)
			check.Equal(t, "progress", heard.Load(), 1+2+3)
		})
	}
}

func TestACancelledRunStartsNoMoreWork(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	outcome := Each(ctx, Workers{Jobs: 1, Timeout: time.Hour}, []work{taking(0)}, do)[0]
	check.Kind(t, outcome.Err, fault.Temporary, "canceled")
	check.Equal(t, "value", outcome.Value, "")
}
