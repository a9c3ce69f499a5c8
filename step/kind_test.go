package step_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/rendergate/rendergate/step"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/harness"
	"github.com/rendergate/rendergate/test/project"
)

// answering gives the address of a server that has one answer to everything.
func answering(t *testing.T, status int) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }))
	t.Cleanup(server.Close)
	return server.URL
}

func TestEachFailureHasItsKindInGoAndInJSON(t *testing.T) {
	type files = project.Files
	const template = project.Templates + "more.yaml"
	cluster := func(status int) func(*step.Config) {
		kubeconfig := harness.Kubeconfig(t, map[string]string{"test": answering(t, status)})
		return func(c *step.Config) { c.Snapshot, c.Kubeconfig = "", kubeconfig }
	}
	repo := func(status int) func(*step.Config) {
		return func(c *step.Config) { c.Repo = answering(t, status) + "/deploy.git" }
	}
	spelling := map[step.ErrorKind]any{step.BadOptions: "options", step.BadSource: "source", step.Refused: "refused", step.Temporary: "temporary"}
	for name, c := range map[string]struct {
		files  files
		change func(*step.Config)
		want   step.ErrorKind
		says   string
	}{
		"no failure": {},

		"a bad flag":               {nil, func(c *step.Config) { c.Layout = "flat" }, step.BadOptions, "unknown layout"},
		"a bad placeholder":        {nil, func(c *step.Config) { c.Out = []string{"{env}"} }, step.BadOptions, "{env}"},
		"no cluster":               {nil, func(c *step.Config) { c.Snapshot = "" }, step.BadOptions, "no cluster to ask"},
		"no recipient":             {nil, func(c *step.Config) { c.Secrets = "sops" }, step.BadOptions, "needs a recipient"},
		"output over the source":   {nil, func(c *step.Config) { c.Out = []string{"web"} }, step.BadOptions, "holds the stage's source"},
		"the cluster's login ends": {nil, cluster(http.StatusUnauthorized), step.BadOptions, "401"},
		"git wants a login":        {nil, repo(http.StatusUnauthorized), step.BadOptions, "credentials"},

		"a template fails":       {files{template: `{{ fail "broken" }}`}, nil, step.BadSource, "broken"},
		"a broken kustomization": {files{project.Stage + "/kustomization.yaml": "["}, nil, step.BadSource, "invalid YAML"},
		"unknown settings":       {files{project.Settings: "secret: {}"}, nil, step.BadSource, "rendergate.yaml"},
		"a bad key in a file":    {files{project.Settings: "secrets: {policy: sops, recipients: [age1bad]}"}, nil, step.BadSource, "rendergate.yaml"},
		"a damaged lock":         {files{project.Lock: "format: 2\n"}, nil, step.BadSource, "the lock is damaged"},

		"a secret in clear":        {files{template: project.Secret("db", "password: {{ randAlpha 20 }}")}, nil, step.Refused, "Secret shop/db"},
		"someone else's manifests": {files{"out/theirs.yaml": project.ConfigMap("shop", "theirs", "a: b")}, nil, step.Refused, "--adopt"},
		"a branch that is in use":  {nil, func(c *step.Config) { c.Branch = "main" }, step.Refused, "checked out"},

		"time runs out":      {nil, func(c *step.Config) { c.Timeout = time.Nanosecond }, step.Temporary, "time limit"},
		"the cluster is ill": {nil, cluster(http.StatusInternalServerError), step.Temporary, "500"},
		"git's host is ill":  {nil, repo(http.StatusInternalServerError), step.Temporary, "500"},
	} {
		t.Run(name, func(t *testing.T) {
			p := project.New(t, c.files)
			config := step.Config{
				Stages: []string{project.Stage}, Out: []string{project.Out}, Snapshot: "snapshot", CacheDir: t.TempDir(), Getenv: p.Workspace.Getenv,
			}
			if c.change != nil {
				c.change(&config)
			}
			result := step.Promote(context.Background(), config)
			report := check.Value(json.Marshal(result))(t)
			check.Contains(t, string(report), c.says)
			check.Equal(t, "the kind in "+string(report), result.ErrorKind, c.want)
			check.Equal(t, "exit status 2", result.ExitStatus() == 2, c.want != "")

			var decoded struct {
				ErrorKind any              `json:"errorKind"`
				Stages    []map[string]any `json:"stages"`
			}
			check.NoError(t, json.Unmarshal(report, &decoded))
			check.Equal(t, "errorKind", decoded.ErrorKind, spelling[c.want])
			for _, stage := range decoded.Stages {
				check.Equal(t, "the stage's errorKind", stage["errorKind"], spelling[c.want])
			}
		})
	}
}

func TestARunIsWorthRepeatingOnlyIfEveryFailureIsTemporary(t *testing.T) {
	for name, c := range map[string]struct {
		stages []step.ErrorKind
		want   step.ErrorKind
	}{
		"all are temporary":    {[]step.ErrorKind{step.Temporary, "", step.Temporary}, step.Temporary},
		"a later one lasts":    {[]step.ErrorKind{step.Temporary, step.Refused, step.Temporary}, step.Refused},
		"the first that lasts": {[]step.ErrorKind{"", step.BadSource, step.BadOptions}, step.BadSource},
	} {
		result := &step.Result{}
		for _, kind := range c.stages {
			result.Add(step.StageResult{ErrorKind: kind})
		}
		check.Equal(t, name, result.ErrorKind, c.want)
	}
}

func TestTheErrorOfStagesHasAKind(t *testing.T) {
	p := project.New(t, nil)
	for folder, want := range map[string]step.ErrorKind{"web": "", "gone": step.BadOptions} {
		_, err := step.Stages(t.Context(), step.Config{Stages: []string{folder}, Getenv: p.Workspace.Getenv})
		check.Equal(t, folder, step.KindOf(err), want)
	}
}
