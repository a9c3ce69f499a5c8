// Package platform_test replays the examples as Kargo, GitHub and Kubernetes
// would run them, with the real binary.
package platform_test

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/harness"
	"github.com/rendergate/rendergate/test/tool"
)

func TestMain(m *testing.M) { harness.Main(m) }

func inRepository(path string) string { return filepath.Join(tool.Repository(), path) }

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	check.NoError(t, err)
	return string(data)
}

func write(t *testing.T, path, text string) {
	t.Helper()
	check.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check.NoError(t, os.WriteFile(path, []byte(text), 0o644))
}

// documents decodes each YAML document of a file in the repository.
func documents[T any](t *testing.T, path string) []T {
	t.Helper()
	decoder := yaml.NewDecoder(strings.NewReader(read(t, inRepository(path))))
	var all []T
	for {
		var document T
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return all
		}
		check.NoError(t, err)
		all = append(all, document)
	}
}

func examples(t *testing.T, patterns ...string) []string {
	t.Helper()
	var paths []string
	for _, pattern := range patterns {
		matches, err := fs.Glob(os.DirFS(tool.Repository()), pattern)
		if err != nil || len(matches) == 0 {
			t.Fatalf("nothing matches %s: %v", pattern, err)
		}
		paths = append(paths, matches...)
	}
	return paths
}

// finished is a program that has run.
type finished struct {
	status int
	// log is stdout and stderr, in order.
	log     string
	outputs map[string]string
}

func (f finished) expect(t *testing.T, status int, texts ...string) finished {
	t.Helper()
	if f.status != status {
		t.Fatalf("exit status %d, want %d:\n%s", f.status, status, f.log)
	}
	for _, text := range texts {
		if !strings.Contains(f.log, text) {
			t.Fatalf("the log lacks %q:\n%s", text, f.log)
		}
	}
	return f
}

func (f finished) expectOutputs(t *testing.T, want map[string]string) {
	t.Helper()
	for name, value := range want {
		if got, isSet := f.outputs[name]; !isSet || got != value {
			t.Errorf("the output %s is %q, want %q\n%s", name, got, value, f.log)
		}
	}
}

func (f finished) lastLine() string {
	lines := strings.Split(strings.TrimSpace(f.log), "\n")
	return lines[len(lines)-1]
}

// run gives a program no variables but those in environment.
func run(t *testing.T, dir string, environment []string, program string, args ...string) finished {
	t.Helper()
	tool.SkipIfShort(t, "needs the programs that the examples run")
	var log bytes.Buffer
	command := exec.CommandContext(t.Context(), program, args...)
	command.Dir, command.Env, command.Stdout, command.Stderr = dir, append([]string{}, environment...), &log, &log
	var exit *exec.ExitError
	if err := command.Run(); !errors.As(err, &exit) {
		check.NoError(t, err)
	}
	return finished{status: command.ProcessState.ExitCode(), log: log.String()}
}

func git(t *testing.T, dir string, args ...string) string {
	t.Helper()
	environment := []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1"}
	args = append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)
	return strings.TrimSpace(run(t, dir, environment, "git", args...).expect(t, 0).log)
}

// shop gives a checkout of examples/shop, and the bare repository that is its origin.
func shop(t *testing.T) (checkout, origin string) {
	t.Helper()
	checkout, origin = filepath.Join(t.TempDir(), "shop"), filepath.Join(t.TempDir(), "deploy.git")
	check.NoError(t, os.CopyFS(checkout, os.DirFS(inRepository("examples/shop"))))
	git(t, checkout, "init", "--initial-branch=main")
	git(t, checkout, "add", ".")
	git(t, checkout, "commit", "--message=Add the shop")
	git(t, checkout, "clone", "--bare", ".", origin)
	git(t, checkout, "remote", "add", "origin", origin)
	return checkout, origin
}

// parseOutputs reads key=value lines and key<<DELIMITER blocks, as both platforms do.
func parseOutputs(t *testing.T, text string) map[string]string {
	t.Helper()
	outputs := map[string]string{}
	for text != "" {
		var line string
		line, text, _ = strings.Cut(text, "\n")
		name, value, isComplete := strings.Cut(line, "=")
		if blockName, delimiter, isBlock := strings.Cut(line, "<<"); isBlock && len(blockName) < len(name) {
			name = blockName
			value, text, isComplete = strings.Cut(text, "\n"+delimiter+"\n")
		}
		if _, repeated := outputs[name]; repeated || !isComplete {
			t.Fatalf("the output line %q is malformed or repeated", line)
		}
		outputs[name] = value
	}
	return outputs
}
