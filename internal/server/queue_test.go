package server

import (
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rendergate/rendergate/step"
)

func (h *harness) finishOne(verdict step.Verdict) {
	h.verdicts <- verdict
	synctest.Wait()
}

func onBranch(id, branch string) string { return body(fields{"id": id, "branch": "stage/" + branch}) }

func TestAResendJoinsItsJob(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHarness(t, "")
		sent := time.Now()
		h.expect("promote", shopToken, body(nil), 202, "running")
		if waited := time.Since(sent); waited >= 5*time.Second {
			t.Errorf("the answer took %s", waited)
		}
		reordered := `{ "id": "p1", ` + strings.Replace(body(nil)[1:], `"id":"p1",`, "", 1)
		h.expect("promote", shopToken, reordered, 202, "running")
		h.finishOne(step.Promoted)
		h.expect("promote", shopToken, body(nil), 200, "promoted")
		h.expect("promote", shopToken, body(nil), 200, "promoted")
		h.expectStarted("p1")
	})
}

func TestAnotherCallerCommandOrContentRunsAfresh(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHarness(t, "")
		for _, c := range [][3]string{
			{"promote", shopToken, body(nil)}, {"promote", bankToken, body(nil)}, {"verify", shopToken, body(nil)},
			{"promote", shopToken, body(fields{"image": "a=b:1"})}, {"promote", shopToken, body(fields{"id": "p2"})},
		} {
			h.verdicts <- step.Failed
			h.expect(c[0], c[1], c[2], 200, "error")
		}
		h.expectStarted("p1", "p1", "p1", "p1", "p2")
	})
}

func TestACheckIsNeverStale(t *testing.T) {
	for _, command := range []string{"verify", "drift"} {
		synctest.Test(t, func(t *testing.T) {
			h := newHarness(t, "")
			h.expect(command, shopToken, body(nil), 202, "running")
			h.finishOne(step.Same)
			time.Sleep(time.Minute)
			h.expect(command, shopToken, body(nil), 200, "same")

			h.expect(command, shopToken, body(nil), 202, "running")
			h.finishOne(step.Same)
			time.Sleep(3 * time.Minute)
			h.verdicts <- step.Differs
			h.expect(command, shopToken, body(nil), 200, "differs")
			h.expectStarted("p1", "p1", "p1")
		})
	}
}

func TestAFullQueueTurnsAwayOnlyItsOwnCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHarness(t, "workers: 2, queue: 1")
		for _, id := range []string{"a", "b", "c"} {
			h.expect("promote", shopToken, onBranch(id, id), 202, "running")
		}
		h.expect("promote", shopToken, onBranch("d", "d"), 429, "busy")
		h.expect("promote", shopToken, onBranch("c", "c"), 202, "running")
		h.expect("promote", bankToken, onBranch("bank", "e"), 202, "running")
		h.finishOne(step.Promoted)
		h.expectStarted("a", "b", "bank")
		h.finishOne(step.Promoted)
		h.expect("promote", shopToken, onBranch("d", "d"), 202, "running")
	})
}

func TestPromotionsToOneBranchKeepTheirOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHarness(t, "workers: 4")
		h.expect("promote", shopToken, onBranch("first", "a"), 202, "running")
		h.expect("promote", shopToken, body(fields{"id": "both", "branch": "stage/{stage}", "stages": []string{"x/a", "x/b"}}), 202, "running")
		h.expect("promote", bankToken, body(fields{"id": "last", "branch": "stage/b", "repo": "https://GIT.example.com/shop/web"}), 202, "running")
		h.expectStarted("first")
		h.finishOne(step.Promoted)
		h.expectStarted("first", "both")
		h.expect("verify", shopToken, onBranch("check", "b"), 202, "running")
		h.expectStarted("first", "both", "check")
	})
}

func TestKeptResultsAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHarness(t, "results: 2")
		for _, id := range []string{"a", "b", "c", "a"} {
			h.verdicts <- step.Promoted
			h.expect("promote", shopToken, onBranch(id, id), 200, "promoted")
		}
		h.expect("promote", shopToken, onBranch("c", "c"), 200, "promoted")
		h.expectStarted("a", "b", "c", "a")
		time.Sleep(keepPromotions + time.Second)
		if q := h.server.queue; q.state() != (queueState{}) || len(q.byDigest) != 0 || q.keptBytes != 0 {
			t.Errorf("left over: %+v, %d digests, %d bytes", q.state(), len(q.byDigest), q.keptBytes)
		}
	})
}

func TestDrain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHarness(t, "workers: 1, drain: 1m")
		h.expect("promote", shopToken, onBranch("running", "a"), 202, "running")
		go h.expect("promote", shopToken, onBranch("waiting", "b"), 503, "busy")
		synctest.Wait()
		go h.server.queue.drain()
		synctest.Wait()
		for path, want := range map[string]int{"/healthz": 200, "/readyz": 503} {
			if got := h.send(http.MethodGet, path, "", "").Code; got != want {
				t.Errorf("%s gave %d", path, got)
			}
		}
		h.expect("promote", shopToken, onBranch("new", "c"), 503, "busy")
		h.expect("promote", shopToken, onBranch("running", "a"), 202, "running")
		h.finishOne(step.Promoted)
		h.expect("promote", shopToken, onBranch("running", "a"), 200, "promoted")
		h.expectStarted("running")
	})
}

func TestAJobEndedByTheDrainLimitIsNoVerdict(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHarness(t, "drain: 1s")
		h.expect("promote", shopToken, body(nil), 202, "running")
		go h.server.queue.drain()
		h.expect("promote", shopToken, body(nil), 503, "busy")
	})
}
