// Package server_test runs the real binary's server against real git and API
// servers, with a client that behaves as Kargo does.
package server_test

import (
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited a minute for %s", what)
		}
	}
}

// process is a running `rendergate serve`.
type process struct {
	t       testing.TB
	command *exec.Cmd
	logFile string
	address string
	url     string
	client  *http.Client
}

var listening = regexp.MustCompile(`"msg":"listening","address":"([^"]+)"`)

// serve starts the server with only the given environment.
func serve(t testing.TB, configFile, listen string, environment ...string) *process {
	t.Helper()
	p := &process{t: t, logFile: filepath.Join(t.TempDir(), "log")}
	// As Kargo's, the client keeps no connection between resends.
	p.client = &http.Client{Timeout: kargoTimeout, Transport: &http.Transport{DisableKeepAlives: true}}
	log := check.Value(os.Create(p.logFile))(t)
	defer func() { _ = log.Close() }()
	p.command = exec.Command(harness.Binary(t), "serve", "--server-config", configFile, "--listen", listen)
	p.command.Env, p.command.Stdout, p.command.Stderr = append([]string{"PATH="}, environment...), log, log
	check.NoError(t, p.command.Start())
	t.Cleanup(func() {
		p.kill()
		if t.Failed() {
			t.Logf("the server's log:\n%.20000s", p.log())
		}
	})
	eventually(t, "the server's first line", func() bool { return p.log() != "" })
	if !strings.HasPrefix(p.log(), "{") {
		t.FailNow()
	}
	eventually(t, "the server to listen", func() bool { return listening.MatchString(p.log()) })
	p.address = listening.FindStringSubmatch(p.log())[1]
	p.url = "http://" + p.address
	return p
}

func (p *process) kill() {
	_ = p.command.Process.Kill()
	_ = p.command.Wait()
}

func (p *process) log() string { return string(check.Value(os.ReadFile(p.logFile))(p.t)) }

func (p *process) page(path string) (int, string) {
	status, body, err := send(p.t.Context(), p.client, http.MethodGet, p.url+path, "")
	check.NoError(p.t, err)
	return status, asText(body)
}

type answer struct {
	Status                           int
	Result, Commit, Message, Request string
	Patch, Reason, Summary           string
	Changed                          bool
	ChartVersions                    map[string]string
}

// post sends a request once. It is safe in any goroutine.
func (p *process) post(command, token string, request fields) answer {
	status, body, err := send(p.t.Context(), p.client, http.MethodPost, p.url+"/v1/"+command, asText(request), variable{"Authorization", "Bearer " + token})
	got := answer{Status: status}
	if err == nil {
		err = json.Unmarshal([]byte(asText(body)), &got)
	}
	if err != nil {
		got.Message = err.Error()
	}
	return got
}

// poll resends until the job has finished.
func (p *process) poll(command, token string, request fields) answer {
	for {
		if got := p.post(command, token, request); got.Result != "running" {
			return got
		}
	}
}

func (a answer) expect(t testing.TB, result string, inMessage ...string) answer {
	t.Helper()
	if a.Status != http.StatusOK || a.Result != result {
		t.Fatalf("want 200 %s, got %+v", result, a)
	}
	for _, want := range inMessage {
		if !strings.Contains(a.Message, want) {
			t.Errorf("want %q in the message:\n%s", want, a.Message)
		}
	}
	return a
}
