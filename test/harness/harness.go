// Package harness runs rendergate as a user would: as a process, in a real git
// checkout, with no PATH and no HOME.
package harness

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/internal/cli"
	"github.com/rendergate/rendergate/step"
	"github.com/rendergate/rendergate/test/apiserver"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
)

const programName = "rendergate"

// noRaceDelay saves the second for which a program built with -race waits as it exits.
const noRaceDelay = "GORACE=atexit_sleep_ms=0"

// VersionVariable in a Repo's Env stands in for the version that the linker sets.
const VersionVariable = "HARNESS_VERSION"

// Main is the body of a TestMain. The test binary doubles as the program, so it
// is linked once, and -race covers the program too.
func Main(m *testing.M) {
	if len(os.Args) > 0 && os.Args[0] == programName {
		os.Exit(cli.Main(os.Getenv(VersionVariable)))
	}
	status := apiserver.Run(m)
	_ = os.RemoveAll(binaryDir)
	os.Exit(status)
}

// Cluster gives the shared API server. Tests keep to namespaces of their own.
func Cluster(t testing.TB) *apiserver.Server {
	t.Helper()
	return apiserver.Shared(t)
}

// Repo is a checkout to run commands in.
type Repo struct {
	T   testing.TB
	Dir string
	// Env is the whole environment of each command.
	Env []string
}

// NewRepo commits files to a new checkout on branch main.
func NewRepo(t testing.TB, files map[string]string) *Repo {
	t.Helper()
	repo := In(t, gitserver.Init(t))
	repo.Commit("Sources", files)
	return repo
}

// In runs commands in an existing folder, with a cache and a scratch folder of their own.
func In(t testing.TB, dir string) *Repo {
	return &Repo{T: t, Dir: dir, Env: []string{"PATH=", "TMPDIR=" + t.TempDir(), "XDG_CACHE_HOME=" + t.TempDir(), noRaceDelay}}
}

// Write changes files in the work tree.
func (r *Repo) Write(files map[string]string) {
	r.T.Helper()
	gitserver.Write(r.T, r.Dir, files)
}

// Commit writes files, commits every change, and gives the commit.
func (r *Repo) Commit(message string, files map[string]string) string {
	r.T.Helper()
	return gitserver.Commit(r.T, r.Dir, message, files)
}

// Git runs the real git.
func (r *Repo) Git(args ...string) string {
	r.T.Helper()
	return gitserver.Git(r.T, r.Dir, args...)
}

// Head is the current commit.
func (r *Repo) Head() string {
	r.T.Helper()
	return strings.TrimSpace(r.Git("rev-parse", "HEAD"))
}

// Read gives a file of the work tree.
func (r *Repo) Read(name string) string {
	r.T.Helper()
	data, err := os.ReadFile(filepath.Join(r.Dir, filepath.FromSlash(name)))
	check.NoError(r.T, err)
	return string(data)
}

// Command prepares the program.
func (r *Repo) Command(args ...string) *exec.Cmd {
	r.T.Helper()
	self, err := os.Executable()
	check.NoError(r.T, err)
	return &exec.Cmd{Path: self, Args: append([]string{programName}, args...), Dir: r.Dir, Env: slices.Clone(r.Env)}
}

// Outcome is a finished command.
type Outcome struct {
	t              testing.TB
	args           []string
	Stdout, Stderr string
	Status         int
}

// Run runs the program, and fails the test unless it exits with status.
func (r *Repo) Run(status int, args ...string) Outcome {
	r.T.Helper()
	outcome := r.Try(args...)
	if outcome.Status != status {
		r.T.Fatalf("wanted exit status %d from %s", status, outcome)
	}
	return outcome
}

// Try runs the program, whatever its exit status.
func (r *Repo) Try(args ...string) Outcome {
	r.T.Helper()
	var stdout, stderr bytes.Buffer
	command := r.Command(args...)
	command.Stdout, command.Stderr = &stdout, &stderr
	var exit *exec.ExitError
	if err := command.Run(); err != nil && !errors.As(err, &exit) {
		r.T.Fatal(err)
	}
	outcome := Outcome{t: r.T, args: args, Stdout: stdout.String(), Stderr: stderr.String(), Status: command.ProcessState.ExitCode()}
	return outcome.Lacks("goroutine ", "internal error", "DATA RACE")
}

// JSON is Run with --output json.
func (r *Repo) JSON(status int, args ...string) step.Result {
	r.T.Helper()
	outcome := r.Run(status, append(slices.Clone(args), "--output", "json")...)
	var result step.Result
	if err := json.Unmarshal([]byte(outcome.Stdout), &result); err != nil {
		r.T.Fatalf("%v in %s", err, outcome)
	}
	return result
}

func (o Outcome) String() string {
	return fmt.Sprintf("rendergate %s\nexit status %d\n--- stdout\n%s--- stderr\n%s", strings.Join(o.args, " "), o.Status, o.Stdout, o.Stderr)
}

// Says fails the test unless each text is on one of the two streams.
func (o Outcome) Says(texts ...string) Outcome {
	o.t.Helper()
	for _, text := range texts {
		if !strings.Contains(o.Stdout+o.Stderr, text) {
			o.t.Fatalf("wanted %q from %s", text, o)
		}
	}
	return o
}

// Lacks fails the test if any text is on either stream.
func (o Outcome) Lacks(texts ...string) Outcome {
	o.t.Helper()
	for _, text := range texts {
		if strings.Contains(o.Stdout+o.Stderr, text) {
			o.t.Fatalf("did not want %q from %s", text, o)
		}
	}
	return o
}

// EndlessTemplate has rounds so slow that a time limit stops it before the limit on loops does, on any machine.
const EndlessTemplate = `{{ $text := repeat 4000000 "a" }}{{ range 1000000000000 }}{{ $_ := contains "b" $text }}{{ end }}`
