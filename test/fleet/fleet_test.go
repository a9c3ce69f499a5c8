// Package fleet_test runs the program on many stages at once.
package fleet_test

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/rendergate/rendergate/step"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
	"github.com/rendergate/rendergate/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

type files = map[string]string

// fleet has the apps api and web, with the stages dev and prod. Only web looks anything up.
func fleet(t *testing.T, more files) *harness.Repo {
	t.Helper()
	all := files{}
	for app, size := range (files{"api": "1", "web": `{{ lookup "v1" "ConfigMap" "default" "sizing" | dig "data" "size" "0" }}`}) {
		all[app+"/base/kustomization.yaml"] = "helmGlobals: {chartHome: ../../charts}\nhelmCharts:\n- {name: " + app + ", releaseName: " + app + ", namespace: default}\n"
		all["charts/"+app+"/Chart.yaml"] = "apiVersion: v2\nname: " + app + "\nversion: 1.0.0\n"
		all["charts/"+app+"/templates/settings.yaml"] = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: " + app + "-{{ .Values.stage }}}\ndata:\n  size: '" + size + "'\n"
		for _, stage := range []string{"dev", "prod"} {
			all[app+"/stages/"+stage+"/kustomization.yaml"] = "resources: [../../base]\n"
			all[app+"/stages/"+stage+"/values.yaml"] = "stage: " + stage + "\n"
		}
	}
	maps.Copy(all, more)
	return harness.NewRepo(t, all)
}

func sizing(size string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: sizing, namespace: default}\ndata: {size: '" + size + "'}\n"
}

// verdicts are in the report's order.
func verdicts(result step.Result) string {
	var words []string
	for _, stage := range result.Stages {
		words = append(words, strings.Replace(stage.Stage, "/stages/", "-", 1)+" "+string(stage.Verdict))
	}
	return strings.Join(words, ", ")
}

func TestStagesAreListed(t *testing.T) {
	t.Parallel()
	repo := fleet(t, files{
		"components/tls/kustomization.yaml": "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n",
		".hidden/kustomization.yaml":        "resources: [../api/base]\n", "hack/try/kustomization.yml": "resources: [../../web/stages/dev]\n",
		"charts/web/templates/kustomization.yaml": "{{ broken",
	})
	listed := func(args ...string) []string {
		return strings.Fields(repo.Run(0, append([]string{"stages"}, args...)...).Stdout)
	}
	check.Equal(t, "stages", listed(), []string{"api/stages/dev", "api/stages/prod", "hack/try", "web/stages/prod"})
	repo.Write(files{"rendergate.yaml": "stages:\n  include: [web/stages/*, .hidden]\n  exclude: ['hack/**', api/stages/dev]\n"})
	check.Equal(t, "with globs", listed(), []string{".hidden", "api/stages/prod", "web/stages/dev", "web/stages/prod"})
	check.Equal(t, "as JSON", repo.Run(0, "stages", "api", "--output", "json").Stdout, `[{"path":"api/stages/prod","app":"api","stage":"prod"}]`+"\n")
	check.Equal(t, "none as JSON", repo.Run(0, "stages", "charts", "--output", "json").Stdout, "[]\n")
	repo.Run(2, "stages", "nowhere").Says("nowhere")
	repo.Write(files{"db/kustomization.yaml": "resources: [\n"})
	repo.Run(2, "stages").Says("db/kustomization.yaml:", "stages.exclude")
}

func TestChangedSinceKeepsTheStagesThatReadAChange(t *testing.T) {
	t.Parallel()
	repo := fleet(t, files{"charts/api/templates/old.yaml": "\n"})
	repo.Git("tag", "base")
	for _, c := range []struct{ file, text, want string }{
		{"README.md", "Hello.\n", ""},
		{"charts/web/templates/new.yaml", "\n", "web/stages/dev web/stages/prod"},
		{"charts/api/templates/old.yaml", "", "api/stages/dev api/stages/prod"},
		{"api/stages/dev/values.yaml", "", "api/stages/dev"},
		{"web/rendergate.yaml", "secrets: {policy: plain}\n", "web/stages/dev web/stages/prod"},
		{"web/stages/prod/kustomization.yaml", "resources: [../../base, missing.yaml]\n", "web/stages/prod"},
	} {
		if repo.Write(files{c.file: c.text}); c.text == "" {
			repo.Git("rm", "--force", c.file)
		}
		repo.Commit("Change", nil)
		check.Equal(t, c.file, strings.Join(strings.Fields(repo.Run(0, "stages", "--changed-since", "base").Stdout), " "), c.want)
		repo.Git("reset", "--hard", "base")
	}
	repo.Run(2, "stages", "--changed-since", "nowhere").Says("nowhere")
}

func TestAFailedStageHoldsOnlyItsOwnBranch(t *testing.T) {
	t.Parallel()
	repo, snapshots := fleet(t, files{"web/stages/dev/values.yaml": "stage: [\n"}), t.TempDir()
	gitserver.Write(t, snapshots, files{"dev/a.yaml": sizing("1"), "prod/a.yaml": sizing("9")})
	flags := []string{"--branch", "stage/{stage}", "--out", "{app}", "--snapshot", filepath.Join(snapshots, "{stage}"), "--jobs", "4"}
	run := func(status int, command string) step.Result {
		return repo.JSON(status, append([]string{command, "web/stages/*", "api/stages/prod", "api/stages/dev"}, flags...)...)
	}
	check.Equal(t, "a promotion", verdicts(run(2, "promote")), "api-dev held, api-prod promoted, web-dev error, web-prod promoted")
	check.Equal(t, "branches", repo.Git("branch", "--format=%(refname:short)"), "main\nstage/prod")
	check.Equal(t, "commits", repo.Git("log", "--format=%s", "stage/prod"), "Promote 2 stages")
	check.Equal(t, "a check", verdicts(run(2, "verify")), "api-dev differs, api-prod same, web-dev error, web-prod same")

	repo.Commit("Mend", files{"web/stages/dev/values.yaml": "stage: dev\n"})
	check.Equal(t, "the next promotion", verdicts(run(0, "promote")), "api-dev promoted, api-prod unchanged, web-dev promoted, web-prod unchanged")
	for stage, size := range (files{"dev": "1", "prod": "9"}) {
		file := "stage/" + stage + ":web/configmap-web-" + stage + ".yaml"
		check.Equal(t, file, strings.Contains(repo.Git("show", file), `size: "`+size+`"`), true)
	}
	gitserver.Fsck(t, repo.Dir)
}

func TestStagesInOneCheckout(t *testing.T) {
	t.Parallel()
	repo := fleet(t, files{"slow/kustomization.yaml": "helmGlobals: {chartHome: ../charts}\nhelmCharts: [{name: slow}]\n",
		"charts/slow/Chart.yaml":       "apiVersion: v2\nname: slow\nversion: 1.0.0\n",
		"charts/slow/templates/a.yaml": harness.EndlessTemplate,
	})
	const all = "*/stages/*"
	repo.Run(2, "promote", all, "--out", "out/{stage}", "--offline").Says("one destination", "{path}")
	repo.Run(2, "promote", "slow", "--out", "out/{app}", "--offline").Says("{app}", "root folder")
	repo.Run(2, "promote", "slow", "--out", "out/slow", "--offline", "--timeout", "200ms").Says("--timeout")
	check.Equal(t, "objects printed", strings.Count(repo.Run(0, "render", all, "--offline").Stdout, "kind: ConfigMap"), 4)

	head := repo.Head()
	repo.Write(files{"blocked/api": "A file.\n"})
	if err := os.Symlink("../.git", filepath.Join(repo.Dir, "blocked", "web")); err != nil {
		t.Fatal(err)
	}
	for _, broken := range []string{"api", "web"} {
		repo.Write(files{"shop/stages/dev/kustomization.yaml": "resources: [../../../api/base]\n"})
		result := repo.JSON(2, "promote", broken+"/stages/dev", "shop/stages/dev", "--out", "blocked/{app}/x", "--offline")
		check.Equal(t, "the branch after an unusable --out: "+verdicts(result), repo.Head(), head)
	}
	repo.Git("clean", "--force", "-d")

	result := repo.JSON(0, "promote", all, "--out", "out/{path}", "--offline", "--jobs", "4")
	check.Equal(t, "one commit", []string{result.Commit, repo.Git("rev-parse", "HEAD~")}, []string{repo.Head(), head})
	check.Equal(t, "rendering again", repo.JSON(0, "render", all, "--out", "out/{path}", "--offline").Changed, false)
	check.Equal(t, "git status", repo.Git("status", "--porcelain"), "")
	serial := repo.Run(0, "verify", all, "--out", "out/{path}", "--offline", "--jobs", "1").Says("STAGE ", "4 same")
	check.Equal(t, "the report on four workers", repo.Run(0, "verify", all, "--out", "out/{path}", "--offline", "--jobs", "4").Stdout, serial.Stdout)
}

func TestShardsMergeIntoTheWholeReport(t *testing.T) {
	t.Parallel()
	repo, snapshot := fleet(t, nil), t.TempDir()
	args := func(command string, more ...string) []string {
		return append([]string{command, "**", "--out", "out/{path}", "--snapshot", snapshot}, more...)
	}
	gitserver.Write(t, snapshot, files{"a.yaml": sizing("1")})
	repo.Run(0, args("promote")...)
	gitserver.Write(t, snapshot, files{"a.yaml": sizing("2")})
	const shards = 5 // More than the stages, so one is empty.
	var reports []string
	for i := range shards {
		shard := fmt.Sprint(i, "/", shards)
		reports = append(reports, filepath.Join(t.TempDir(), "report.json"))
		repo.Try(args("verify", "--shard", shard, "--report-file", reports[i])...)
	}
	whole := repo.JSON(1, args("verify")...)
	check.Equal(t, "the verdicts", verdicts(whole), "api-dev same, api-prod same, web-dev differs, web-prod differs")
	check.Equal(t, "the merged report", repo.JSON(1, append([]string{"report"}, reports...)...), whole)
	repo.Run(2, append([]string{"report"}, reports[1:]...)...).Says("0/5")
	if err := os.WriteFile(reports[0], nil, 0o600); err != nil {
		t.Fatal(err)
	}
	repo.Run(2, append([]string{"report"}, reports...)...).Says(reports[0])
	repo.Run(2, args("verify", "--shard", "5/5")...).Says("0 to N-1")
}

// tally counts requests by context and path.
type tally struct {
	mutex  sync.Mutex
	counts map[string]int
}

func (c *tally) add(key string) int {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.counts[key]++
	return c.counts[key]
}

func (c *tally) take() (counts map[string]int, total int) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	counts, c.counts = c.counts, map[string]int{}
	for count := range maps.Values(counts) {
		total += count
	}
	return counts, total
}

func TestEachClusterIsAskedOnceAPass(t *testing.T) {
	t.Parallel()
	const lookup = "/api/v1/namespaces/default/configmaps/sizing"
	server, requests := harness.Cluster(t), &tally{counts: map[string]int{}}
	server.Apply(t, sizing("1")+"---\n"+strings.Replace(sizing("2"), "sizing", "later", 1))
	addresses := files{}
	for _, context := range []string{"dev", "prod"} {
		addresses[context] = harness.Proxy(t, func(r *http.Request) {
			// The dev cluster changes between a promotion's two renders.
			if requests.add(context+" "+r.URL.Path) == 2 && context == "dev" && r.URL.Path == lookup {
				r.URL.Path = strings.Replace(lookup, "sizing", "later", 1)
			}
		})
	}
	repo := fleet(t, files{"shop/stages/prod/kustomization.yaml": "resources: [../../../web/base]\n", "shop/stages/prod/values.yaml": "stage: shop\n"})
	flags := []string{"--branch", "{stage}", "--out", "{app}", "--kubeconfig", harness.Kubeconfig(t, addresses), "--context", "{stage}", "--jobs", "4"}
	run := func(status, passes int, args ...string) step.Result {
		t.Helper()
		result := repo.JSON(status, slices.Concat(args, flags)...)
		counts, total := requests.take()
		check.Equal(t, "requests reported", result.Requests, total)
		check.Equal(t, "lookups", counts["prod "+lookup], passes)
		for request, count := range counts {
			if count > 1 && !strings.Contains(request, "/configmaps/") {
				t.Errorf("%s was asked %d times", request, count)
			}
		}
		return result
	}
	check.Equal(t, "a promotion", verdicts(run(1, 2, "promote", "**")), "api-dev held, api-prod promoted, shop-prod promoted, web-dev differs, web-prod promoted")
	check.Equal(t, "branches", repo.Git("branch", "--format=%(refname:short)"), "main\nprod")
	for _, stage := range run(0, 1, "verify", "*/stages/prod", "--if-changed").Stages {
		check.Equal(t, stage.Stage, []bool{stage.Skipped, stage.UsesCluster}, []bool{true, stage.Stage != "api/stages/prod"})
	}
	server.Apply(t, repo.Git("show", "prod:api/configmap-api-prod.yaml"))
	check.Equal(t, "drift", verdicts(run(1, 0, "drift", "*/stages/prod")), "api-prod same, shop-prod differs, web-prod differs")

	flags[5] = harness.Kubeconfig(t, files{"prod": addresses["prod"]})
	check.Equal(t, "a missing context", verdicts(run(2, 1, "verify", "web/stages/*")), "web-dev error, web-prod same")
}
