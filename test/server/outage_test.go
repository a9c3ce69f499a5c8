package server_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
)

func TestKargoOutlastsAFailureOfEachGitRequest(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	server, commits := w.serve(anyPort), 0
	// promoteFailing counts the requests, and loses the answer to the nth.
	promoteFailing := func(nth int) (requests int) {
		commits++
		w.edit(map[string]string{stagePath + "/values.yaml": fmt.Sprint("greeting: number", commits, "\n")})
		p := w.promotion(server, fmt.Sprint("p", commits))
		w.git.Fail(func(bool) gitserver.Failure {
			if requests++; requests == nth {
				return gitserver.After
			}
			return gitserver.Works
		})
		check.NoError(t, p.run(t.Context()))
		w.git.Fail(nil)
		check.Equal(t, fmt.Sprint("the outputs after a failure of request ", nth), fmt.Sprint(p.outputs["result"], p.outputs["commit"]), "promoted"+w.repo.Tip(t, prodBranch))
		w.expectCommits(commits)
		return requests
	}
	promoteFailing(0)
	for nth, requests := 1, promoteFailing(0); nth <= requests; nth++ {
		check.Equal(t, "the failure was met", promoteFailing(nth) >= nth, true)
	}
}

func (w *world) failGit() { w.git.Fail(func(bool) gitserver.Failure { return gitserver.Before }) }

func TestALongOutagePassesAndItsRetryUndoesNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	server := w.serve(anyPort)
	older := w.request("older", nil)
	w.edit(map[string]string{stagePath + "/values.yaml": "greeting: newer\n"})
	newer := w.promotion(server, "newer")
	w.failGit()
	if got := server.poll("promote", shopToken, older); got.Status != http.StatusServiceUnavailable || !strings.Contains(got.Reason, w.repo.URL) {
		t.Fatalf("want a 503 that names the host, got %+v", got)
	}
	for !slices.Contains(newer.statuses, http.StatusServiceUnavailable) {
		newer.pollOnce(t)
	}
	w.git.Fail(nil)
	check.NoError(t, newer.run(t.Context()))
	server.poll("promote", shopToken, older).expect(t, "error", "the newer commit", "new id")
	w.expectCommits(1)
}

func TestAHostThatStaysDownEndsInOneErrorThatNamesIt(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.fileLines = "limits: {timeout: 12s}"
	p := w.promotion(w.serve(anyPort), "p1")
	w.failGit()
	check.Contains(t, fmt.Sprint(p.run(t.Context())), "HTTP 200", w.repo.URL, "502")
	check.Equal(t, "it was first answered with 503", slices.Contains(p.statuses, http.StatusServiceUnavailable), true)
}

func TestACommitThatLeftItsBranchIsNotReportedAgain(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	server := w.serve(anyPort)
	first := server.poll("promote", shopToken, w.request("p1", nil)).expect(t, "promoted")
	w.edit(map[string]string{stagePath + "/values.yaml": "greeting: second\n"})
	request := w.request("p2", nil)
	second := server.poll("promote", shopToken, request).expect(t, "promoted")
	check.Equal(t, "a resend's message", server.poll("promote", shopToken, request).Message, second.Message)

	gitserver.Git(t, w.repo.Dir, "update-ref", "refs/heads/"+prodBranch, first.Commit)
	again := server.poll("promote", shopToken, request).expect(t, "promoted")
	check.Equal(t, "the branch", w.repo.Tip(t, prodBranch), again.Commit)
	w.expectCommits(2)
}

func TestAClusterOrChartHostThatIsDownGives503(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	charts := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, _ *http.Request) {
		response.Header().Set("Retry-After", "0")
		response.WriteHeader(http.StatusBadGateway)
	}))
	defer charts.Close()
	w.callerLines = fmt.Sprintf("  hosts: [%q]\n  plainHttp: true", charts.Listener.Addr())
	server, request := w.serve(anyPort), w.request("p1", nil)
	expectBusy := func(request fields, cause string) {
		t.Helper()
		got := server.poll("promote", shopToken, request)
		check.Equal(t, "the status of "+got.Message, got.Status, http.StatusServiceUnavailable)
		check.Contains(t, got.Reason, cause)
		check.Lacks(t, got.Reason, " --")
	}
	w.isClusterDown.Store(true)
	expectBusy(request, "502")
	w.isClusterDown.Store(false)
	server.poll("promote", shopToken, request).expect(t, "promoted")

	w.edit(map[string]string{"web/base/kustomization.yaml": fmt.Sprintf("helmCharts: [{name: remote, releaseName: web, version: 1.0.0, repo: %q}]\n", charts.URL)})
	expectBusy(w.request("p2", nil), charts.Listener.Addr().String())
	w.expectCommits(1)
}
