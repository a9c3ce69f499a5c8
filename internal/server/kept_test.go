package server

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/rendergate/rendergate/internal/fleet"
	"github.com/rendergate/rendergate/step"
	"github.com/rendergate/rendergate/test/check"
)

func TestAnOutageIsTriedAgainUntilTheTimeLimit(t *testing.T) {
	for command, afterTheEnd := range map[string]int{"promote": 200, "verify": 503} {
		synctest.Test(t, func(t *testing.T) {
			h, first := newHarness(t, "timeout: 10m"), time.Now()
			// A failure between two requests is told to the second.
			h.expect(command, shopToken, body(nil), 202, "running")
			h.finishOne(outage)
			check.Contains(t, h.expect(command, shopToken, body(nil), 503, "busy"), "git.example.com answered 502")
			check.Equal(t, "results kept", h.server.queue.state().kept, 0)

			time.Sleep(9 * time.Minute)
			h.verdicts <- outage
			h.expect(command, shopToken, body(nil), 503, "busy")
			check.Equal(t, "a retry of the first request", h.lastTurn.isRetry && h.lastTurn.received.Equal(first), true)

			time.Sleep(time.Minute)
			h.verdicts <- outage
			check.Contains(t, h.expect(command, shopToken, body(nil), 200, "error"), "git.example.com answered 502")
			h.verdicts <- outage
			h.expect(command, shopToken, body(nil), afterTheEnd, map[int]string{200: "error", 503: "busy"}[afterTheEnd])
		})
	}
}

func TestAJobThatUsedUpItsOwnTimeIsNotTriedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, request := newHarness(t, ""), body(fields{"timeout": "3s"})
		h.expect("promote", shopToken, request, 202, "running")
		h.finishOne(outage)
		h.expect("promote", shopToken, request, 200, "error")
	})
}

func TestACommitIsLookedForBeforeItIsReportedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHarness(t, "")
		resend := func(found step.Verdict, status int, result string) string {
			h.verdicts <- found
			return h.expect("promote", shopToken, body(nil), status, result)
		}
		first := resend("commit 1111", 200, "promoted")
		time.Sleep(time.Hour)
		// The request's own time is long up, but this outage has only begun.
		resend(outage, 503, "busy")
		check.Equal(t, "the answer", resend("commit 1111", 200, "promoted"), first)
		check.Contains(t, h.send("GET", "/metrics", "", "").Body.String(), `command="promote",result="promoted"} 1`)
		check.Contains(t, resend("commit 2222", 200, "promoted"), "2222")

		// A slow look is collected by a slow caller.
		h.expect("promote", shopToken, body(nil), 202, "running")
		h.finishOne("commit 2222")
		time.Sleep(5 * time.Minute)
		h.expect("promote", shopToken, body(nil), 200, "promoted")
		h.expectStarted("p1", "p1", "p1", "p1", "p1")
	})
}

func TestAPauseDoesNotUseUpAJobsOwnTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHarness(t, "")
		h.expect("promote", shopToken, attended("p1"), 202, "running")
		h.finishOne(outage)
		time.Sleep(fleet.DefaultTimeout)
		h.expect("promote", shopToken, attended("p1"), 503, "busy")
	})
}

func TestAStageThatMadeNoCommitDoesNotFailTheResendOfASuccess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHarness(t, "")
		h.verdicts <- "commit 1111"
		first := h.expect("promote", shopToken, body(nil), 200, "promoted")
		h.verdicts <- "commit 1111 and an error"
		check.Equal(t, "the answer", h.expect("promote", shopToken, body(nil), 200, "promoted"), first)
	})
}
