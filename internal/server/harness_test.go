package server

import (
	"context"
	"encoding/json"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/rendergate/rendergate/step"
	"github.com/rendergate/rendergate/test/check"
)

const (
	shopRepo   = "https://git.example.com/shop/web.git"
	someCommit = "0123456789abcdef0123456789abcdef01234567"
	testFile   = `
clusters:
- {name: prod, offline: true, env: [PLUGIN_REGION]}
- {name: vault, offline: true}
callers:
- name: shop
  tokenEnv: SHOP_TOKEN
  sources: ["https://git.example.com/shop/*", "https://git.example.com/shared/*"]
  destinations: [{repo: "https://git.example.com/shop/*", branches: ["stage/*"]}]
  clusters: [prod]
  credentials: {gitToken: {env: SHOP_GIT}}
- name: bank
  tokenEnv: BANK_TOKEN
  sources: ["https://git.example.com/**"]
  destinations: [{repo: "https://git.example.com/**", branches: ["**"]}]
  clusters: [prod, vault]
  credentials: {gitToken: {env: BANK_GIT}}
`
)

const outage step.Verdict = "outage"

type fields map[string]any

// body gives a good request with some fields changed. Nil removes one.
func body(changes fields) string {
	document := fields{
		"id": "p1", "source": fields{"repo": shopRepo, "commit": someCommit},
		"cluster": "prod", "stages": []string{"web/stages/prod"}, "branch": "stage/prod",
	}
	maps.Copy(document, changes)
	maps.DeleteFunc(document, func(_ string, value any) bool { return value == nil })
	text, _ := json.Marshal(document)
	return string(text)
}

func testConfig(t *testing.T, limits string) *config {
	t.Helper()
	file, err := loadConfig(writeFile(t, t.TempDir(), "server.yaml", testFile+"limits: {"+limits+"}"), testEnv)
	check.NoError(t, err)
	return file
}

// harness is a server whose jobs do nothing until the test ends them. It runs
// under synctest, where waiting takes no time.
type harness struct {
	t      *testing.T
	server *server
	// verdicts ends one running job for each value. It also takes outage, "commit ID" and "commit ID and an error".
	verdicts chan step.Verdict

	mutex    sync.Mutex
	started  []string
	lastTurn turn
}

func newHarness(t *testing.T, limits string) *harness {
	h := &harness{t: t, verdicts: make(chan step.Verdict, 100)}
	h.server = newServer(testConfig(t, limits), slog.New(slog.DiscardHandler), func(ctx context.Context, r turn) *outcome {
		h.mutex.Lock()
		h.started, h.lastTurn = append(h.started, r.id), r
		h.mutex.Unlock()
		select {
		case verdict := <-h.verdicts:
			if r.isAttended && r.awaitCaller(ctx) != nil {
				return nil
			}
			result := &step.Result{Command: r.command}
			if own, hasError := strings.CutSuffix(string(verdict), " and an error"); hasError {
				verdict = step.Verdict(own)
				result.Add(step.StageResult{Stage: "web/stages/dev", Verdict: step.Failed, Error: "a newer commit changed it"})
			}
			stage := step.StageResult{Stage: "web/stages/prod", Branch: r.branches[0], Verdict: verdict}
			if verdict == outage {
				stage.Verdict, stage.ErrorKind, stage.Error = step.Failed, step.Temporary, "git.example.com answered 502"
			} else if commit, isCommit := strings.CutPrefix(string(verdict), "commit "); isCommit {
				stage.Verdict, stage.Commit = step.Promoted, commit
			}
			result.Add(stage)
			return newOutcome(r.digest, result, "")
		case <-ctx.Done():
			return nil
		}
	})
	t.Cleanup(h.server.queue.drain)
	return h
}

func (h *harness) send(method, path, token, body string) *httptest.ResponseRecorder {
	incoming := httptest.NewRequest(method, path, strings.NewReader(body))
	if token != "" {
		incoming.Header.Set("Authorization", "Bearer "+token)
	}
	recorder := httptest.NewRecorder()
	h.server.routes().ServeHTTP(recorder, incoming)
	return recorder
}

// expect posts a request, and gives the answer's message.
func (h *harness) expect(command, token, body string, status int, result string) string {
	h.t.Helper()
	recorder := h.send(http.MethodPost, "/v1/"+command, token, body)
	var got struct{ Result, Message string }
	if err := json.Unmarshal(recorder.Body.Bytes(), &got); err != nil || recorder.Code != status || got.Result != result {
		h.t.Errorf("%s %.300s: want %d %s, got %d %s", command, body, status, result, recorder.Code, recorder.Body)
	}
	return got.Message
}

func (h *harness) expectStarted(ids ...string) {
	h.t.Helper()
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if !slices.Equal(h.started, ids) {
		h.t.Errorf("want the jobs %v, got %v", ids, h.started)
	}
}
