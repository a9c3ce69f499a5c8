package server_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/test/check"
)

func (p *process) awaitPaused(jobs int) {
	p.t.Helper()
	eventually(p.t, "jobs to pause", func() bool {
		_, page := p.page("/metrics")
		return strings.Contains(page, fmt.Sprintf("rendergate_jobs_paused %d\n", jobs))
	})
}

// pollOnce is a Promotion that is aborted, or slow, after its first request.
func (p *promotion) pollOnce(t *testing.T) {
	t.Helper()
	if isDone, err := p.attempt(t.Context()); isDone || err != nil {
		t.Fatalf("want another poll, got %v, %v", isDone, err)
	}
}

func TestAnAbortStopsThePushAndHoldsNobodyUp(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.fileLines = "limits: {workers: 1}"
	server, held := w.serve(anyPort), w.holdLookups()
	promotionOf := func(name string) *promotion {
		w.edit(map[string]string{stagePath + "/values.yaml": "greeting: " + name + "\n"})
		return w.promotion(server, name)
	}
	during, before := promotionOf("during"), promotionOf("before")
	during.pollOnce(t)
	held.await(t, 1)
	before.pollOnce(t)
	held.release()
	server.awaitPaused(2)
	w.expectCommits(0)

	check.NoError(t, promotionOf("newer").run(t.Context()))
	// Had they only been slow, they would now undo the newer one.
	for _, older := range []*promotion{during, before} {
		check.Contains(t, fmt.Sprint(older.run(t.Context())), "HTTP 200", "the newer commit "+w.repo.Tip(t, prodBranch)[:7], "nothing was pushed")
	}
	check.Contains(t, w.committed("*.yaml"), "newer")
	w.expectCommits(1)
}

func TestPausedPromotionsLandInTheirOrderOrBesideEachOther(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	server, held := w.serve(anyPort), w.holdLookups()
	var promotions []*promotion
	var polls []func() bool
	for i, out := range []string{"web", "web", "beside"} {
		w.edit(map[string]string{stagePath + "/values.yaml": fmt.Sprint("greeting: number", i, "\n")})
		p := w.promotion(server, fmt.Sprint("p", i), variable{"out", out})
		promotions = append(promotions, p)
		polls = append(polls, later(func() bool { isDone, _ := p.attempt(t.Context()); return isDone }))
		eventually(t, "the request to arrive", func() bool {
			_, page := server.page("/metrics")
			return held.arrived.Load() > 0 && strings.Contains(page, fmt.Sprintf("rendergate_jobs_waiting %d\n", i))
		})
	}
	for _, poll := range polls {
		check.Equal(t, "done after one poll", poll(), false)
	}
	held.release()
	server.awaitPaused(3)
	for _, i := range []int{2, 0, 1} {
		check.NoError(t, promotions[i].run(t.Context()))
	}
	check.Contains(t, w.committed("web/*.yaml"), "number1")
	check.Contains(t, w.committed("beside/*.yaml"), "number2")
	w.expectCommits(3)
}
