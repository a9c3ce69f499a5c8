package server_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
	"github.com/rendergate/rendergate/test/harness"
)

func TestKargoPromotesAndKeepsVerifying(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	server := w.serve(anyPort)
	first := w.promotion(server, "p1")
	check.NoError(t, first.run(t.Context()))
	tip := w.repo.Tip(t, prodBranch)
	check.Contains(t, asText(first.configs["argocd-update"]), `"desiredRevision":"`+tip+`"`, `"repoURL":"`+w.repo.URL+`"`)
	check.Contains(t, w.committed("*.yaml"), "replicas: 2", "image: registry.example.com/shop/web:1.10", "hello")
	check.Contains(t, w.committed(".rendergate.lock"), w.repo.Tip(t, "main"))

	second := w.promotion(server, "p2")
	check.NoError(t, second.run(t.Context()))
	if first.outputs["result"] != "promoted" || second.outputs["result"] != "unchanged" || second.outputs["commit"] != tip {
		t.Errorf("the outputs are %v, then %v", first.outputs, second.outputs)
	}
	w.expectCommits(1)

	analyse := func(want string) {
		t.Helper()
		phase := "Inconclusive"
		for phase == "Inconclusive" {
			phase = measure(t, server.client, map[string]string{"repoURL": w.repo.URL, "server": server.url, "token": shopToken})
		}
		if phase != want {
			t.Errorf("the analysis is %s, not %s", phase, want)
		}
	}
	w.edit(map[string]string{stagePath + "/values.yaml": "greeting: not yet promoted\n"})
	analyse("Successful")
	w.setReplicas(3)
	analyse("Failed")
	_, metrics := server.page("/metrics")
	check.Contains(t, metrics, `rendergate_jobs_total{caller="shop",command="promote",result="promoted"} 1`,
		`rendergate_stage_differs{branch="stage/prod",caller="shop",cluster="local",command="verify",`)

	check.Contains(t, server.log(), `"id":"p1"`, `"result":"promoted"`, tip)
	for _, secret := range []string{shopToken, gitserver.Token} {
		if strings.Contains(server.log()+metrics, secret) {
			t.Errorf("the log or the metrics hold %s", secret)
		}
	}
}

func TestDriftNeedsNoSource(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	server := w.serve(anyPort)
	promoted := server.poll("promote", shopToken, w.request("p1", fields{"stages": "*/stages/prod", "branch": "stage/{stage}", "out": "{app}"})).expect(t, "promoted")
	if !promoted.Changed || promoted.ChartVersions["web"] != "1.2.3" {
		t.Errorf("the outputs are %+v", promoted)
	}
	check.Contains(t, gitserver.Git(t, w.repo.Dir, "log", "--format=%(trailers)", prodBranch), "Rendergate-Request: "+promoted.Request)
	harness.Cluster(t).Apply(t, w.committed("web/*.yaml"))
	request := fields{"repo": w.repo.URL, "branch": prodBranch, "out": "web", "cluster": "local"}
	server.poll("drift", shopToken, request).expect(t, "same")
	harness.Cluster(t).Kubectl(t, "-n", w.namespace, "scale", "deployment", "web", "--replicas", "7")
	request["patch"] = true
	check.Contains(t, server.poll("drift", shopToken, request).expect(t, "differs", "spec.replicas").Patch, "replicas: 7")
}

func TestKargoFailsWhenTheGateDoes(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	var lookups atomic.Int32
	w.onLookup.Store(new(func(*http.Request) { w.setReplicas(int(lookups.Add(1))) }))
	err := w.promotion(w.serve(anyPort), "p1").run(t.Context())
	if !errors.Is(err, errFailed) {
		t.Fatalf("got %v", err)
	}
	check.Contains(t, err.Error(), "HTTP 200", "differs", "spec.replicas", "tuning")
	w.expectCommits(0)
}

func TestKargoOutlastsAServerKilledInMidJob(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	server := w.serve(anyPort)
	held := w.holdLookups()
	p := w.promotion(server, "p1")
	finished := later(func() error { return p.run(t.Context()) })
	held.await(t, 1)
	server.kill()
	eventually(t, "the job to die with the server", func() bool { return held.abandoned.Load() == 1 })
	held.release()
	w.serve(server.address)

	check.NoError(t, finished())
	if !slices.Contains(p.statuses, 0) || p.outputs["commit"] != w.repo.Tip(t, prodBranch) {
		t.Errorf("the statuses were %v, and the outputs %v", p.statuses, p.outputs)
	}
	w.expectCommits(1)
	if left := check.Value(filepath.Glob(filepath.Join(w.dir, "work", "*", "job-*")))(t); len(left) > 0 {
		t.Errorf("scratch folders are left: %v", left)
	}
}

func TestAResendAfterARestartUndoesNoNewerPromotion(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	server := w.serve(anyPort)
	// The branch has moved when this hook runs, but the job has not been told.
	resume := filepath.Join(w.dir, "resume")
	w.repo.Hook(t, "post-receive", fmt.Sprintf("for i in $(seq 600); do [ -e '%s' ] && break; sleep 0.1; done", resume))
	older := w.request("p1", nil)
	cutOff := later(func() answer { return server.poll("promote", shopToken, older) })
	eventually(t, "the push", func() bool { return w.repo.Tip(t, prodBranch) != "" })
	server.kill()
	check.NoError(t, os.WriteFile(resume, nil, 0o600))
	if got := cutOff(); got.Status != 0 {
		t.Fatalf("the killed server answered %+v", got)
	}
	olderCommit := w.repo.Tip(t, prodBranch)

	server = w.serve(anyPort)
	w.edit(map[string]string{stagePath + "/values.yaml": "greeting: newer\n"})
	newer := server.poll("promote", shopToken, w.request("p2", nil)).expect(t, "promoted")
	if resent := server.poll("promote", shopToken, older).expect(t, "promoted"); resent.Commit != olderCommit {
		t.Errorf("the resend reports %s, not its own commit %s", resent.Commit, olderCommit)
	}
	if tip := w.repo.Tip(t, prodBranch); tip != newer.Commit {
		t.Errorf("the branch moved to %s", tip)
	}
	w.expectCommits(2)
}

func TestTwoReplicasMakeOneCommit(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	// A generated value makes the two replicas' commits differ.
	w.edit(map[string]string{extraFile: "{apiVersion: v1, kind: ConfigMap, metadata: {name: id}, data: {id: x{{ randAlpha 7 }} } }\n"})
	held, request := w.holdLookups(), w.request("p1", nil)
	var answers []func() answer
	for range 2 {
		server := w.serve(anyPort)
		answers = append(answers, later(func() answer { return server.poll("promote", shopToken, request) }))
	}
	held.await(t, 2)
	held.release()
	for _, await := range answers {
		if got := await().expect(t, "promoted"); got.Commit != w.repo.Tip(t, prodBranch) {
			t.Errorf("a replica reports %s, which is not the tip", got.Commit)
		}
	}
	w.expectCommits(1)
}

func TestKargoWaitsOutAFullQueueAndADrain(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.fileLines = "limits: {workers: 1, queue: 1}"
	server, held := w.serve(anyPort), w.holdLookups()
	attempt := func(name string, want int) {
		t.Helper()
		p := w.promotion(server, name, variable{"branch", "stage/" + name})
		if isDone, err := p.attempt(t.Context()); isDone || err != nil || p.statuses[0] != want {
			t.Errorf("%s: want %d and another try, got %v, %v, %v", name, want, p.statuses, isDone, err)
		}
	}
	request := w.request("running", nil)
	running := later(func() answer { return server.poll("promote", shopToken, request) })
	held.await(t, 1)
	attempt("waiting", http.StatusAccepted)
	attempt("third", http.StatusTooManyRequests)

	check.NoError(t, server.command.Process.Signal(syscall.SIGTERM))
	eventually(t, "the server to be unready", func() bool {
		status, _ := server.page("/readyz")
		return status == http.StatusServiceUnavailable
	})
	attempt("waiting", http.StatusServiceUnavailable)
	held.release()
	check.NoError(t, server.command.Wait())
	// The poll may have been between two requests when the server left.
	if got := running(); got.Status != 0 {
		got.expect(t, "promoted")
	}
	w.expectCommits(1)
	if left := check.Value(os.ReadDir(filepath.Join(w.dir, "work")))(t); len(left) > 0 {
		t.Errorf("the work folder still holds %v", left)
	}
}

func TestKargoRetriesAProxysErrorPageButNoRefusal(t *testing.T) {
	t.Parallel()
	for status, isFinal := range map[int]bool{502: false, 503: false, 504: false, 400: true, 401: true, 403: true, 413: true, 200: true} {
		proxy := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, _ *http.Request) {
			response.WriteHeader(status)
			fmt.Fprint(response, map[bool]string{true: "<html>a page</html>", false: "no upstream"}[isFinal])
		}))
		isDone, err := newPromotion(t, proxy.Client(), "p1", shopToken, "commit", map[string]string{"server": proxy.URL}).attempt(t.Context())
		if isDone || errors.Is(err, errFailed) != isFinal || !isFinal && err != nil {
			t.Errorf("%d gave %v, %v", status, isDone, err)
		}
		proxy.Close()
	}
}

func TestKargoShowsWarningsAndAdviceThatACallerCanFollow(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.repo.Commit(t, prodBranch, "Render by other means", map[string]string{"old.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: old}}\n"})
	server := w.serve(anyPort)
	refusal := fmt.Sprint(w.promotion(server, "p1").run(t.Context()))
	check.Contains(t, refusal, "`adopt: true`")
	if strings.Contains(refusal, `\n`) || strings.Contains(refusal, " --") {
		t.Errorf("Kargo would show a line break or a flag: %s", refusal)
	}

	adopt, stray := variable{"adopt", "${{ true }}"}, variable{"image", `${{ ["other:1"] }}`}
	check.Contains(t, fmt.Sprint(w.promotion(server, "p2", adopt, stray).run(t.Context())), "strict", "matches no image")
	lenient := w.promotion(server, "p3", adopt, stray, variable{"strict", "${{ false }}"})
	check.NoError(t, lenient.run(t.Context()))
	check.Contains(t, asText(lenient.configs["compose-output"]), "warning", "matches no image")
	check.Contains(t, server.log(), `"msg":"job warned"`, "matches no image")
}

// A Stage takes no new Promotion while its analysis runs.
func TestTheAnalysisIsShortAndOutlastsARestart(t *testing.T) {
	var template struct {
		Spec struct {
			Metrics []struct {
				Interval              time.Duration
				Count                 int
				InconclusiveLimit     int `yaml:"inconclusiveLimit"`
				ConsecutiveErrorLimit int `yaml:"consecutiveErrorLimit"`
			}
		}
	}
	readExample(t, "analysis-template.yaml", &template)
	const longestAnswer, pauseAfterError = 5 * time.Second, 10 * time.Second
	metric := template.Spec.Metrics[0]
	length := time.Duration(metric.Count-1)*metric.Interval + time.Duration(metric.Count)*longestAnswer
	if patience := time.Duration(metric.ConsecutiveErrorLimit) * pauseAfterError; length >= 2*time.Minute || patience < 2*time.Minute {
		t.Errorf("it takes %s, and gives up on the server after %s", length, patience)
	}
	check.Equal(t, "one measurement must succeed", metric.InconclusiveLimit < metric.Count, true)
}
