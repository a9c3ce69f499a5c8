package server

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rendergate/rendergate/step"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/tool"
)

const fakeJob = "fake-job"

// TestMain lets the test binary stand in for a job, which does what its first stage says.
func TestMain(m *testing.M) {
	if len(os.Args) < 2 || os.Args[1] != fakeJob {
		os.Exit(m.Run())
	}
	var assigned task
	if err := json.NewDecoder(os.Stdin).Decode(&assigned); err != nil {
		panic(err)
	}
	switch fmt.Sprint(assigned.Options["stages"]) {
	case "[crash]":
		panic(assigned.Options["gitToken"])
	case "[hang]":
		time.Sleep(time.Minute)
	case "[hoard]":
		// One allocation, which neither the collector nor an rlimit would stop in time.
		hoard := bytes.Repeat([]byte("x"), 256<<20)
		time.Sleep(time.Minute)
		runtime.KeepAlive(hoard)
	}
	seen, _ := json.Marshal(fields{"env": os.Environ(), "task": assigned})
	_ = json.NewEncoder(os.Stdout).Encode(outcome{Answer: seen, Verdicts: &step.Result{}})
}

func shopRequest(t *testing.T, file *config, command string, changes fields) turn {
	t.Helper()
	r, err := parseRequest(file.Callers[0], command, []byte(body(changes)))
	check.NoError(t, err)
	return turn{request: r}
}

func runFakeJob(t *testing.T, stage, limits string) (answer []byte, log string) {
	t.Helper()
	program, err := os.Executable()
	check.NoError(t, err)
	var logged bytes.Buffer
	c := &children{testConfig(t, limits), []string{program, fakeJob}, testEnv, t.TempDir(), slog.New(slog.NewJSONHandler(&logged, nil))}
	finished := c.run(t.Context(), shopRequest(t, c.config, "promote", fields{"stages": []string{stage}}))
	if left, _ := os.ReadDir(c.workDir); len(left) > 0 {
		t.Errorf("the job left %v behind", left)
	}
	return finished.Answer, logged.String()
}

func TestAJobGetsOnlyWhatIsItsOwn(t *testing.T) {
	answer, _ := runFakeJob(t, "tell", "")
	var seen struct {
		Env  []string
		Task task
	}
	check.NoError(t, json.Unmarshal(answer, &seen))
	var names []string
	for _, variable := range seen.Env {
		name, _, _ := strings.Cut(variable, "=")
		names = append(names, name)
	}
	if want := []string{"HOME", "TMPDIR", "GOMEMLIMIT", "HTTPS_PROXY", "PLUGIN_REGION"}; !slices.Equal(names, want) {
		t.Errorf("want the variables %v, got %v", want, names)
	}
	if seen.Task.Options["gitToken"] != "shop-git-word" || filepath.Base(seen.Task.CacheDir) != "shop" {
		t.Errorf("the job lacks its own credentials or cache: %+v", seen.Task)
	}
	for _, foreign := range []string{"bank", "vault", shopToken} {
		if bytes.Contains(answer, []byte(foreign)) {
			t.Errorf("the job was told of %s: %s", foreign, answer)
		}
	}
}

func TestACrashIsLoggedWithoutItsText(t *testing.T) {
	answer, log := runFakeJob(t, "crash", "")
	if !bytes.Contains(answer, []byte("ended without a result")) || !strings.Contains(log, "child_test.go:") {
		t.Errorf("answer: %s\nlog: %s", answer, log)
	}
	if strings.Contains(string(answer)+log, "shop-git-word") {
		t.Errorf("the panic's value got out: %s\n%s", answer, log)
	}
}

func TestARedirectCannotTurnASourceIntoADestination(t *testing.T) {
	c := &children{config: testConfig(t, ""), getenv: testEnv}
	assigned, err := c.task(shopRequest(t, c.config, "promote", nil))
	check.NoError(t, err)
	run, err := assigned.stepConfig("root", testEnv)
	check.NoError(t, err)
	for url, want := range map[string]bool{"https://git.example.com/shop/renamed": true, "https://git.example.com/shared/web": false} {
		if err := run.Service.AllowGit(url); (err == nil) != want {
			t.Errorf("%s: allowed should be %v, got %v", url, want, err)
		}
	}
}

func TestAJobPastALimitIsKilled(t *testing.T) {
	tool.SkipIfShort(t, "is slow")
	cases := [][3]string{{"hang", "timeout: 200ms", "time limit of 200ms"}}
	if canMeasureMemory {
		cases = append(cases, [3]string{"hoard", "memory: 128Mi", "memory limit of 128Mi"})
	}
	for _, c := range cases {
		if answer, _ := runFakeJob(t, c[0], c[1]); !bytes.Contains(answer, []byte(c[2])) {
			t.Errorf("%s gave %s", c[0], answer)
		}
	}
}

func TestAJobGivesUpWhenItsServerIsGone(t *testing.T) {
	t.Chdir(t.TempDir())
	assigned, err := json.Marshal(task{Command: "drift", Digest: "digest"})
	check.NoError(t, err)
	in, server := io.Pipe()
	go func() { _, _ = server.Write(assigned) }()
	err = RunJob(in, io.Discard, testEnv, func(context.Context, string, step.Config) (*step.Result, error) {
		_ = server.Close()
		<-t.Context().Done()
		return nil, t.Context().Err()
	})
	if err == nil || !strings.Contains(err.Error(), "the server is gone") {
		t.Errorf("got %v", err)
	}
}
