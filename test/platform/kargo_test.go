package platform_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/expr-lang/expr"

	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/harness"
)

type object = map[string]any

type nameValue struct{ Name, Value string }

// kargoResource has the fields that the replay reads, of every kind.
type kargoResource struct {
	Metadata struct{ Name string }
	Spec     struct {
		Command           []string
		Env, Vars         []nameValue
		Steps             []kargoStep
		PromotionTemplate struct{ Spec struct{ Steps []kargoStep } } `yaml:"promotionTemplate"`
	}
}

type kargoStep struct {
	Uses, As string
	Config   object
	Task     struct{ Name string }
	Vars     []nameValue
}

var expression = regexp.MustCompile(`\$\{\{(.*?)\}\}`)

// interpolate replaces each ${{ }} in text, in the syntax that Kargo and GitHub share.
func interpolate(text string, evaluate func(code string) string) string {
	return expression.ReplaceAllStringFunc(text, func(match string) string {
		return evaluate(strings.TrimSpace(expression.FindStringSubmatch(match)[1]))
	})
}

// evaluateKargo follows Kargo: a result in quotes is text, and any other is
// converted if it reads as a number, a boolean or JSON.
func evaluateKargo(t *testing.T, value any, scope object) any {
	switch value := value.(type) {
	case object:
		evaluated := object{}
		for key, item := range value {
			evaluated[key] = evaluateKargo(t, item, scope)
		}
		return evaluated
	case []any:
		var evaluated []any
		for _, item := range value {
			evaluated = append(evaluated, evaluateKargo(t, item, scope))
		}
		return evaluated
	case string:
		if !expression.MatchString(value) {
			return value
		}
		text := interpolate(value, func(code string) string {
			result, err := expr.Eval(code, scope)
			check.NoError(t, err)
			if text, isText := result.(string); isText {
				return text
			}
			return strings.TrimSpace(asJSON(t, result))
		})
		if len(text) > 1 && text[0] == '"' && text[len(text)-1] == '"' {
			return text[1 : len(text)-1]
		}
		var converted any
		if json.Unmarshal([]byte(text), &converted) == nil {
			return converted
		}
		return text
	}
	return value
}

// kargo runs promotions of examples/shop.
type kargo struct {
	cluster      shopCluster
	origin       string
	chartVersion string
	// before runs ahead of the step with that alias.
	before map[string]func()
}

// promote replays a task for a Stage until a step fails, and gives the runs of
// rendergate by alias.
func (k kargo) promote(t *testing.T, taskFile, stage string) map[string]finished {
	task := documents[kargoResource](t, taskFile)[0]
	vars, outputs := object{}, object{}
	for _, variable := range task.Spec.Vars {
		vars[variable.Name] = variable.Value
	}
	for _, candidate := range documents[kargoResource](t, "examples/kargo/stages.yaml") {
		if candidate.Metadata.Name == stage {
			for _, variable := range candidate.Spec.PromotionTemplate.Spec.Steps[0].Vars {
				vars[variable.Name] = variable.Value
			}
		}
	}
	vars["gitRepo"] = k.origin
	scope := object{
		"vars": vars, "ctx": object{"stage": stage}, "task": object{"outputs": outputs}, "quote": strconv.Quote,
		"commitFrom": func(url string) object { return object{"ID": git(t, url, "rev-parse", "main")} },
		"chartFrom":  func(_, _ string) object { return object{"Version": k.chartVersion} },
		"secret": func(name string) object {
			return map[string]object{"cluster-dev": {"kubeconfig": k.cluster.limited}, "cluster-prod": {"kubeconfig": k.cluster.limited}}[name]
		},
	}

	work, runs := t.TempDir(), map[string]finished{}
	for _, step := range task.Spec.Steps {
		if hook := k.before[step.As]; hook != nil {
			hook()
		}
		config := evaluateKargo(t, step.Config, scope).(object)
		path := filepath.Join(work, fmt.Sprint(config["path"]))
		switch step.Uses {
		case "git-clone":
			kargoClone(t, work, config)
		case "git-commit":
			git(t, path, "add", ".")
			git(t, path, "commit", "--message", config["message"].(string))
		case "git-push":
			branch := git(t, path, "branch", "--show-current")
			if config["generateTargetBranch"] == true {
				branch = "kargo/promotion/" + stage
			}
			if status := git(t, path, "status", "--porcelain"); status != "" {
				t.Fatalf("the worktree is not clean:\n%s", status)
			}
			git(t, path, "fsck", "--strict")
			git(t, path, "push", "origin", "HEAD:refs/heads/"+branch)
			outputs[step.As] = object{"commit": git(t, path, "rev-parse", "HEAD"), "branch": branch}
		case "argocd-update":
			// A Stage is Unhealthy whenever the branch is not at its desiredRevision.
			if app := config["apps"].([]any)[0].(object); app["sources"] != nil {
				t.Errorf("apps share the branch, but the task pins a revision: %v", app)
			}
			k.cluster.sync(t, k.origin, outputs["push"].(object)["commit"].(string), vars["app"].(string))
		case "git-open-pr":
			return runs
		default:
			runs[step.As] = runContainerStep(t, work, step.Uses, config)
			if runs[step.As].status != 0 {
				return runs
			}
		}
	}
	return runs
}

func kargoClone(t *testing.T, work string, config object) {
	bare := filepath.Join(work, "repo-1", "repo")
	git(t, work, "clone", "--bare", config["repoURL"].(string), bare)
	for _, item := range config["checkout"].([]any) {
		checkout := item.(object)
		ref, isBranch := checkout["branch"].(string)
		if !isBranch {
			ref = checkout["commit"].(string)
		} else if checkout["create"] == true && git(t, bare, "branch", "--list", ref) == "" {
			git(t, bare, "branch", ref, git(t, bare, "commit-tree", "-m", "Initial commit", git(t, bare, "mktree")))
			git(t, bare, "push", "origin", ref)
		}
		git(t, bare, "worktree", "add", filepath.Join(work, checkout["path"].(string)), ref)
	}
}

// runContainerStep gives the command no HOME and an empty PATH.
func runContainerStep(t *testing.T, work, name string, config object) finished {
	definition := documents[kargoResource](t, "examples/kargo/step.yaml")[0]
	if name != definition.Metadata.Name {
		t.Fatalf("the replay has no step %q", name)
	}
	if copied := "/rendergate " + definition.Spec.Command[0] + "\n"; !strings.Contains(read(t, inRepository("Dockerfile")), copied) {
		t.Fatalf("the image has no %s", definition.Spec.Command[0])
	}
	outputFile := filepath.Join(t.TempDir(), "output")
	environment := []string{"PATH=", "KARGO_OUTPUT=" + outputFile, "TMPDIR=" + t.TempDir()}
	scope := object{"config": config, "asJSON": func(value any) string { return `"` + asJSON(t, value) + `"` }}
	for _, variable := range definition.Spec.Env {
		environment = append(environment, variable.Name+"="+evaluateKargo(t, variable.Value, scope).(string))
	}
	done := run(t, work, environment, harness.Binary(t), definition.Spec.Command[1:]...)
	done.outputs = parseOutputs(t, read(t, outputFile))
	if done.lastLine() != "rendergate: "+done.outputs["summary"] {
		t.Errorf("the log does not end with the verdict %q:\n%s", done.outputs["summary"], done.log)
	}
	if done.status == 0 {
		check.NoError(t, validate(t, "schemas/step.schema.json", config))
	}
	return done
}

func TestKargoTasks(t *testing.T) {
	t.Parallel()
	const task, pullRequestTask = "examples/kargo/task.yaml", "examples/kargo/task-pull-request.yaml"
	cluster := newShopCluster(t)
	fresh := func(t *testing.T) kargo {
		cluster.size(t, 2)
		_, origin := shop(t)
		return kargo{cluster: cluster, origin: origin, chartVersion: "1.2.0"}
	}

	t.Run("promote, push, sync and verify, then again", func(t *testing.T) {
		k := fresh(t)
		runs := k.promote(t, task, "prod")
		runs["promote"].expect(t, 0)
		commit := git(t, k.origin, "rev-parse", "stage/prod")
		runs["promote"].expectOutputs(t, map[string]string{
			"result": "promoted", "changed": "true", "commit": commit, "branch": "stage/prod", "chartVersions": `{"web":"1.2.0"}`,
		})
		runs["verify"].expect(t, 0).expectOutputs(t, map[string]string{"result": "same", "changed": "false", "commit": commit})
		if got := cluster.Kubectl(t, "get", "deployment/web", "--namespace=shop", "--output=jsonpath={.spec.replicas}"); got != "2" {
			t.Errorf("web has %s replicas, want the 2 that the chart looks up", got)
		}
		k.promote(t, task, "prod")["promote"].expect(t, 0).expectOutputs(t, map[string]string{"result": "unchanged", "changed": "false", "commit": commit})
	})

	t.Run("a cluster that changes during the sync fails the promotion", func(t *testing.T) {
		k := fresh(t)
		k.before = map[string]func(){"verify": func() { cluster.size(t, 5) }}
		k.promote(t, task, "dev")["verify"].expect(t, 1, "2 -> 5", "ConfigMap platform/sizing").expectOutputs(t, map[string]string{"result": "differs"})
	})

	t.Run("a missing Secret is an error with outputs", func(t *testing.T) {
		fresh(t).promote(t, task, "staging")["promote"].expect(t, 2, "kubeconfig", "not set").expectOutputs(t, map[string]string{"result": "error", "commit": ""})
	})

	t.Run("Kargo commits and verify gates its commit", func(t *testing.T) {
		k := fresh(t)
		runs := k.promote(t, pullRequestTask, "prod")
		runs["render"].expect(t, 0).expectOutputs(t, map[string]string{"result": "rendered", "changed": "true"})
		runs["verify"].expect(t, 0).expectOutputs(t, map[string]string{"result": "same", "commit": git(t, k.origin, "rev-parse", "kargo/promotion/prod")})

		k.before = map[string]func(){"verify": func() { cluster.size(t, 3) }}
		k.promote(t, pullRequestTask, "dev")["verify"].expect(t, 1)
		if git(t, k.origin, "branch", "--list", "kargo/promotion/dev") != "" {
			t.Error("a commit that failed the gate was pushed")
		}
	})

	t.Run("the example account can change nothing and read no Secret", func(t *testing.T) {
		for _, ask := range []string{"get secrets", "list configmaps", "patch deployments", "create configmaps"} {
			for _, namespace := range []string{"shop", "platform"} {
				args := append(strings.Fields("auth can-i "+ask), "--as=system:serviceaccount:shop:rendergate", "--namespace="+namespace)
				if answer, _ := cluster.Command(t, args...).Output(); strings.TrimSpace(string(answer)) != "no" {
					t.Errorf("%s in %s: %q", ask, namespace, answer)
				}
			}
		}
	})
}

func TestKargoStagesUseTheTask(t *testing.T) {
	task := documents[kargoResource](t, "examples/kargo/task.yaml")[0].Metadata.Name
	for _, stage := range documents[kargoResource](t, "examples/kargo/stages.yaml") {
		if got := stage.Spec.PromotionTemplate.Spec.Steps[0].Task.Name; got != task {
			t.Errorf("%s uses the task %q, want %q", stage.Metadata.Name, got, task)
		}
		_, err := os.Stat(inRepository("examples/shop/web/stages/" + stage.Metadata.Name))
		check.NoError(t, err)
	}
}
