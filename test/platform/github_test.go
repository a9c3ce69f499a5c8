package platform_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
	"github.com/rendergate/rendergate/test/harness"
	"github.com/rendergate/rendergate/test/tool"
)

const publishedAction = "rendergate/rendergate@main"

type githubStep struct {
	ID, If, Uses, Run string
	With, Env         map[string]string
	WorkingDirectory  string `yaml:"working-directory"`
}

type action struct {
	Inputs  map[string]struct{ Default string }
	Outputs map[string]struct{ Value string }
	Runs    struct{ Steps []githubStep }
}

type workflow struct {
	Jobs map[string]struct {
		Steps    []githubStep
		Strategy struct{ Matrix map[string][]string }
	}
}

// contexts maps names such as inputs.out to their values.
type contexts map[string]string

// evaluate knows the forms that our files use: a || b, and a != 'x' && b != 'y'.
func (c contexts) evaluate(t *testing.T, code string) string {
	if first, rest, isEither := strings.Cut(code, " || "); isEither {
		if value := c.evaluate(t, first); value != "" {
			return value
		}
		return c.evaluate(t, rest)
	}
	if first, rest, isBoth := strings.Cut(code, " && "); isBoth {
		return strconv.FormatBool(c.evaluate(t, first) == "true" && c.evaluate(t, rest) == "true")
	}
	if name, literal, isComparison := strings.Cut(code, " != "); isComparison {
		return strconv.FormatBool(c.evaluate(t, name) != strings.Trim(literal, "'"))
	}
	value, isSet := c[code]
	if !isSet && !regexp.MustCompile(`^(env|steps)\.[\w.-]+$`).MatchString(code) {
		t.Fatalf("the replay cannot evaluate %q", code)
	}
	return value
}

func (c contexts) expand(t *testing.T, text string) string {
	return interpolate(text, func(code string) string { return c.evaluate(t, code) })
}

// runner stands in for GitHub's, and for its cache, checkout and setup-go actions.
type runner struct {
	workspace, temp string
	contexts        contexts
	// variables are added to each step's, and win over the runner's own.
	variables []string
	// cached is the binary that the cache restores. If empty, the Action builds one.
	cached string
	// used lists the other actions that ours called.
	used    []string
	summary string
}

func newRunner(t *testing.T, workspace string) *runner {
	temp := t.TempDir()
	// As for an Action in the job's own repository, which has no release.
	known := contexts{"runner.temp": temp, "github.action_repository": "", "github.action_ref": ""}
	return &runner{workspace: workspace, temp: temp, contexts: known, cached: harness.Binary(t)}
}

// job replays a job of a workflow up to its use of the Action.
func (r *runner) job(t *testing.T, file, name, origin string) finished {
	for _, step := range documents[workflow](t, file)[0].Jobs[name].Steps {
		switch {
		case strings.HasPrefix(step.Uses, "actions/checkout@"):
			r.workspace = t.TempDir()
			git(t, r.workspace, "clone", "--depth", contexts(step.With).or("fetch-depth", "1"), "file://"+origin, ".")
		case step.Run != "":
			r.shell(t, step, r.contexts).expect(t, 0)
		case step.Uses == publishedAction:
			inputs := map[string]string{}
			for input, value := range step.With {
				inputs[input] = r.contexts.expand(t, value)
			}
			return r.action(t, inputs)
		}
	}
	t.Fatalf("%s has no job %s that uses the Action", file, name)
	return finished{}
}

func (c contexts) or(name, fallback string) string {
	if value, isSet := c[name]; isSet {
		return value
	}
	return fallback
}

func (r *runner) action(t *testing.T, inputs map[string]string) finished {
	definition := documents[action](t, "action.yml")[0]
	scope := maps.Clone(r.contexts)
	for name, input := range definition.Inputs {
		scope["inputs."+name] = contexts(inputs).or(name, input.Default)
	}
	for name := range inputs {
		if _, exists := definition.Inputs[name]; !exists {
			t.Fatalf("the Action has no input %s", name)
		}
	}
	var last finished
	for _, step := range definition.Runs.Steps {
		if last.status != 0 || step.If != "" && scope.evaluate(t, step.If) != "true" {
			continue
		}
		if step.Uses == "" {
			last = r.shell(t, step, scope)
			continue
		}
		name, _, _ := strings.Cut(step.Uses, "@")
		r.used = append(r.used, name)
		if path := scope.expand(t, step.With["path"]); name == "actions/cache/restore" && r.cached != "" {
			check.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
			check.NoError(t, os.Symlink(r.cached, path))
			scope["steps."+step.ID+".outputs.cache-hit"] = "true"
		}
	}
	last.outputs = map[string]string{}
	for name, output := range definition.Outputs {
		last.outputs[name] = scope.expand(t, output.Value)
	}
	return last
}

// goWithOurFlags gives a folder whose go adds this test's GOFLAGS to the Action's.
// With other compiler flags than ours, the Action would compile everything again.
func goWithOurFlags(t *testing.T) string {
	dir, program := t.TempDir(), check.Value(exec.LookPath("go"))(t)
	quoted := func(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
	script := fmt.Sprintf("#!/bin/sh\nGOFLAGS=%s\" $GOFLAGS\" exec %s \"$@\"\n", quoted(os.Getenv("GOFLAGS")), quoted(program))
	check.NoError(t, os.WriteFile(filepath.Join(dir, "go"), []byte(script), 0o700))
	return dir
}

func (r *runner) shell(t *testing.T, step githubStep, scope contexts) finished {
	if expression.MatchString(step.Run) {
		t.Errorf("an expression inside a script can inject commands: %s", step.Run)
	}
	outputFile, summaryFile := filepath.Join(t.TempDir(), "output"), filepath.Join(t.TempDir(), "summary")
	write(t, outputFile, "")
	write(t, summaryFile, "")
	environment := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + r.temp}
	if strings.Contains(step.Run, " go ") {
		// The build needs the caches and settings of the Go that runs this test.
		environment = append(os.Environ(), "PATH="+goWithOurFlags(t)+string(os.PathListSeparator)+os.Getenv("PATH"))
	}
	environment = append(environment, "GITHUB_ACTIONS=true", "GITHUB_ACTION_PATH="+tool.Repository(), "GITHUB_OUTPUT="+outputFile,
		"GITHUB_STEP_SUMMARY="+summaryFile, "RUNNER_TEMP="+r.temp, "RUNNER_OS=Linux", "RUNNER_ARCH=X64")
	environment = append(environment, r.variables...)
	for name, value := range step.Env {
		environment = append(environment, name+"="+scope.expand(t, value))
	}
	dir := filepath.Join(r.workspace, scope.expand(t, step.WorkingDirectory))
	done := run(t, dir, environment, "bash", "--noprofile", "--norc", "-e", "-o", "pipefail", "-c", step.Run)
	done.outputs, r.summary = parseOutputs(t, read(t, outputFile)), read(t, summaryFile)
	for name, value := range done.outputs {
		scope["steps."+step.ID+".outputs."+name] = value
	}
	return done
}

// obeyed gives the lines of a log that the runner would take for commands.
func obeyed(log string) []string {
	var commands []string
	resume := ""
	for _, line := range strings.FieldsFunc(log, func(r rune) bool { return r == '\n' || r == '\r' }) {
		line = strings.TrimSpace(line)
		token, isStop := strings.CutPrefix(line, "::stop-commands::")
		switch {
		case resume != "":
			if line == resume {
				resume = ""
			}
		case isStop:
			resume = "::" + token + "::"
		case strings.HasPrefix(line, "::") || strings.Contains(line, "##["):
			commands = append(commands, line)
		}
	}
	return commands
}

func TestActionBuildsOnceAndCaches(t *testing.T) {
	t.Parallel()
	checkout, _ := shop(t)
	r := newRunner(t, checkout)
	r.cached = ""
	listing := r.action(t, map[string]string{"command": "stages", "working-directory": "web"}).expect(t, 0)
	var found []struct{ Path, App, Stage string }
	check.NoError(t, json.Unmarshal([]byte(listing.outputs["stages"]), &found))
	if len(found) != 3 || found[0].Path != "stages/dev" || found[0].App != "web" || found[0].Stage != "dev" {
		t.Errorf("found %+v", found)
	}
	r.contexts["env.RENDERGATE_OFFLINE"] = "true"
	r.action(t, map[string]string{"config": "command: render\nstages: api/stages/dev", "set": "settings.A=1,settings.B=2\nsettings.C=3"}).
		expect(t, 0, "A: 1", "B: 2", "C: 3")
	if want := []string{"actions/cache/restore", "actions/setup-go", "actions/cache/save"}; !slices.Equal(r.used, want) {
		t.Errorf("two runs used %v, want %v", r.used, want)
	}
}

func TestWorkflows(t *testing.T) {
	t.Parallel()
	cluster := newShopCluster(t)
	checkout, origin := shop(t)
	job := func(file, name string) (finished, *runner) {
		r := newRunner(t, "")
		r.contexts["secrets.KUBECONFIG"] = cluster.limited
		return r.job(t, "examples/github/"+file, name, origin), r
	}

	promoted, _ := job("promote.yaml", "promote")
	promoted.expect(t, 0).expectOutputs(t, map[string]string{
		"result": "promoted", "changed": "true", "commit": git(t, origin, "rev-parse", "stage/dev"), "branch": "stage/dev",
		"chartVersions": `{"api":"0.7.1","web":"1.2.0"}`,
	})

	proposeForProd(t, cluster, checkout, origin)

	write(t, filepath.Join(checkout, "web/stages/dev/values.yaml"), "host: next.shop.example.com\n")
	git(t, checkout, "rm", "-r", "api/stages/staging")
	git(t, checkout, "commit", "--all", "--message=Move dev, and retire a stage")
	git(t, checkout, "push", "origin", "main")

	previewed, r := job("diff.yaml", "diff")
	previewed.expect(t, 0).expectOutputs(t, map[string]string{"result": "changed"})
	for _, text := range []string{"next.shop.example.com", "api/stages/staging"} {
		if !strings.Contains(r.summary, text) {
			t.Errorf("the summary lacks %q:\n%s", text, r.summary)
		}
	}

	// Main has moved, which the nightly check must not mind.
	verified, _ := job("verify.yaml", "verify")
	verified.expect(t, 0).expectOutputs(t, map[string]string{"result": "same"})

	cluster.size(t, 5)
	verified, r = job("verify.yaml", "verify")
	verified.expect(t, 1, "2 -> 5").expectOutputs(t, map[string]string{"result": "differs"})
	if !strings.Contains(r.summary, "platform/sizing") || !strings.HasPrefix(verified.lastLine(), "::error ") {
		t.Errorf("summary:\n%s\nlog:\n%s", r.summary, verified.log)
	}

	t.Run("GitLab", func(t *testing.T) { replayGitLab(t, cluster) })
}

// proposeForProd replays the pull request's workflow up to its `gh` command.
func proposeForProd(t *testing.T, cluster shopCluster, checkout, origin string) {
	run(t, checkout, nil, harness.Binary(t), "promote", "*/stages/staging", "--branch", "stage/{stage}", "--out", "{app}",
		"--push", "--kubeconfig", cluster.Kubeconfig).expect(t, 0)
	key, r := gitserver.NewSigningKey(t, gitserver.SSH, ""), newRunner(t, "")
	r.contexts["secrets.KUBECONFIG"], r.contexts["secrets.SIGNING_KEY"], r.contexts["github.run_id"] = cluster.limited, key.Private, "7"
	r.job(t, "examples/github/promote-pull-request.yaml", "propose", origin).expect(t, 0).
		expectOutputs(t, map[string]string{"result": "promoted", "branch": "promote/prod-7"})
	check.Equal(t, "the commit's parent", git(t, origin, "rev-parse", "promote/prod-7^"), git(t, origin, "rev-parse", "stage/prod"))
	key.Verify(t, origin, "promote/prod-7")
}

func TestChartTextCannotCommandTheRunner(t *testing.T) {
	t.Parallel()
	checkout, _ := shop(t)
	const text = `x\n::notice::one\r::notice::two\n##[group]three\nresult=same\nEOF\n`
	template := filepath.Join(checkout, "charts/api/templates/extra.yaml")
	inputs := map[string]string{"command": "render", "stages": "api/stages/dev", "offline": "true"}

	write(t, template, "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: extra}\ndata:\n  text: |\n    ::notice::one\n    ##[group]two\n")
	printed := newRunner(t, checkout).action(t, inputs).expect(t, 0, "::notice::one")
	if commands := obeyed(printed.log); len(commands) > 0 {
		t.Errorf("the runner would obey %q", commands)
	}

	write(t, template, `{{ fail "`+text+`" }}`)
	failed := newRunner(t, checkout).action(t, inputs).expect(t, 2, "three")
	failed.expectOutputs(t, map[string]string{"result": "error"})
	if commands := obeyed(failed.log); len(commands) != 1 || !strings.HasPrefix(commands[0], "::error title=rendergate::") {
		t.Errorf("the runner would obey %q", commands)
	}
}

func TestWorkflowsPassActionlint(t *testing.T) {
	t.Parallel()
	// As a local action, actionlint also checks action.yml and the inputs and outputs that are used.
	project := t.TempDir()
	git(t, project, "init")
	write(t, filepath.Join(project, "action.yml"), read(t, inRepository("action.yml")))
	for _, path := range examples(t, "examples/github/*.yaml", "examples/fleet/github-*.yaml", ".github/workflows/*.yaml") {
		write(t, filepath.Join(project, ".github/workflows", filepath.Base(path)), strings.ReplaceAll(read(t, inRepository(path)), publishedAction, "./"))
	}
	run(t, project, nil, tool.Path(t, "actionlint")).expect(t, 0)
}
