// Package lifecycle_test takes a release from stage to stage, and back, as a team would.
package lifecycle_test

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"filippo.io/age"

	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/step"
	"github.com/rendergate/rendergate/test/chartserver"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
	"github.com/rendergate/rendergate/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

type files = map[string]string

const base = "web/base/kustomization.yaml"

func chart(version string) files {
	return files{
		"Chart.yaml":  "apiVersion: v2\nname: web\nversion: " + version + "\n",
		"values.yaml": "greeting: hello\nreplicas: 1\ntoken: none\n",
		"templates/deployment.yaml": `apiVersion: apps/v1
kind: Deployment
metadata: {name: web, labels: {chart: "{{ .Chart.Version }}"}}
spec:
  replicas: {{ .Values.replicas }}
  template:
    spec:
      containers:
      - name: web
        image: shop/web:1
        args: [{{ .Values.greeting | quote }}]
`,
		"templates/secret.yaml": `apiVersion: v1
kind: Secret
metadata: {name: db}
stringData: {password: {{ randAlphaNum 20 | quote }}, token: {{ .Values.token | quote }}}
`,
	}
}

// shop is a checkout of one app with three stages, whose chart is in a repository.
type shop struct {
	*harness.Repo
	charts *chartserver.Server
	// where holds the flags that name the destination.
	where []string
}

func sources(charts *chartserver.Server, more ...files) files {
	all := files{
		base:              "helmCharts:\n- {name: web, repo: " + charts.URL + ", version: 1.0.0, releaseName: web, namespace: shop}\n",
		"rendergate.yaml": "secrets: {policy: plain}\n",
	}
	for _, name := range []string{"dev", "staging", "prod"} {
		all[stage(name)+"/kustomization.yaml"] = "resources: [../../base]\n"
	}
	for _, each := range more {
		maps.Copy(all, each)
	}
	return all
}

func publishCharts(t *testing.T) *chartserver.Server {
	t.Helper()
	charts := chartserver.NewRepository(t, chartserver.Options{})
	for _, version := range []string{"1.0.0", "1.1.0", "1.2.0"} {
		charts.Publish(t, chart(version))
	}
	return charts
}

// newShop commits the manifests beside the source.
func newShop(t *testing.T, more ...files) *shop {
	t.Helper()
	t.Parallel()
	charts := publishCharts(t)
	s := &shop{Repo: harness.NewRepo(t, sources(charts, more...)), charts: charts, where: []string{"--out", "rendered/{app}/{stage}"}}
	s.setenv(charts.Env())
	return s
}

// hostedShop is a clone, and pushes each stage to a branch of its own.
func hostedShop(t *testing.T, more ...files) (*shop, *gitserver.Repo) {
	t.Helper()
	t.Parallel()
	charts, host := publishCharts(t), gitserver.Start(t, gitserver.Options{})
	origin := host.Repo(t, "shop", sources(charts, more...))
	s := &shop{Repo: harness.In(t, gitserver.Clone(t, origin.AuthURL)), charts: charts, where: []string{"--branch", "stage/{stage}", "--out", "{app}"}}
	s.setenv(charts.Env())
	return s, origin
}

// shallowClone is what a CI job has.
func (s *shop) shallowClone(origin *gitserver.Repo) *shop {
	clone := &shop{Repo: harness.In(s.T, gitserver.Clone(s.T, origin.AuthURL, "--depth", "1")), charts: s.charts, where: s.where}
	clone.Env = s.Env
	return clone
}

func (s *shop) setenv(variables map[string]string) {
	for name, value := range variables {
		s.Env = append(s.Env, name+"="+value)
	}
}

// newRecipient adds an identity to those that the runs have.
func (s *shop) newRecipient() string {
	identity := check.Value(age.GenerateX25519Identity())(s.T)
	known := "SOPS_AGE_KEY="
	if at := slices.IndexFunc(s.Env, func(entry string) bool { return strings.HasPrefix(entry, known) }); at >= 0 {
		known = s.Env[at] + "\n"
		s.Env = slices.Delete(s.Env, at, at+1)
	}
	s.Env = append(s.Env, known+identity.String())
	return identity.Recipient().String()
}

func stage(name string) string  { return "web/stages/" + name }
func values(name string) string { return stage(name) + "/values.yaml" }

func (s *shop) args(command, name string, more []string) []string {
	args := slices.Concat([]string{command, stage(name)}, s.where, more)
	if command != "status" && command != "remove" {
		args = append(args, "--offline", "--plain-http")
	}
	return args
}

func (s *shop) run(status int, command, name string, more ...string) harness.Outcome {
	s.T.Helper()
	return s.Run(status, s.args(command, name, more)...)
}

func (s *shop) result(command, name string, more ...string) step.StageResult {
	s.T.Helper()
	return s.JSON(0, s.args(command, name, more)...).Stages[0]
}

// commits expects a new commit.
func (s *shop) commits(command, name string, more ...string) step.StageResult {
	s.T.Helper()
	result := s.result(command, name, more...)
	check.Equal(s.T, "the result of "+command, result.Verdict, step.Promoted)
	return result
}

func (s *shop) promote(name string, more ...string) step.StageResult {
	s.T.Helper()
	return s.commits("promote", name, more...)
}

// refuses expects exit status 2, and the repository as it was.
func (s *shop) refuses(command, name string, more ...string) harness.Outcome {
	s.T.Helper()
	before := s.state()
	outcome := s.run(2, command, name, more...)
	check.Equal(s.T, "the repository after a refusal", s.state(), before)
	return outcome
}

func (s *shop) state() string {
	s.T.Helper()
	return s.Git("show-ref", "--head") + s.Git("status", "--porcelain=v2", "--untracked-files=all") + s.Git("count-objects", "-v")
}

// committed gives a file of the commit that a run reported.
func (s *shop) committed(result step.StageResult, name string) string {
	s.T.Helper()
	return s.Git("show", result.Commit+":"+result.Out+"/"+name)
}

func (s *shop) lock(result step.StageResult) *lock.Lock {
	s.T.Helper()
	return check.Value(lock.Parse(lock.FileName, []byte(s.committed(result, lock.FileName)+"\n")))(s.T)
}

// runs sums up a commit as "CHART IMAGE GREETING".
func (s *shop) runs(result step.StageResult) string {
	s.T.Helper()
	text := s.committed(result, "deployment-web.yaml")
	return find(text, `chart: (\S+)`) + " " + find(text, `image: (\S+)`) + " " + find(text, `args:\s+- (\S+)`)
}

func (s *shop) secret(result step.StageResult, key string) string {
	s.T.Helper()
	return find(s.committed(result, "secret-db.yaml"), key+`: (\S+)`)
}

func find(text, pattern string) string {
	if found := regexp.MustCompile(pattern).FindStringSubmatch(text); found != nil {
		return found[1]
	}
	return "(none)"
}

func warnings(result step.StageResult) string { return strings.Join(result.Warnings, "\n") }
