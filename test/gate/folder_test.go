package gate_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/step"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
	"github.com/rendergate/rendergate/test/harness"
)

func TestEachLayoutReplacesTheLast(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for _, layout := range [][]string{
		{"kargo", "shop-configmap-web.yaml", "shop-deployment-web.yaml"},
		{"kustomize", "apps_v1_deployment_web.yaml", "v1_configmap_web.yaml"},
		{"single", "manifests.yaml"},
	} {
		w.promote("--layout", layout[0])
		check.Equal(t, "files", w.tree("HEAD", out), append([]string{".rendergate.lock"}, layout[1:]...))
		w.run(0, "verify")
		w.isSound()
	}
	check.Equal(t, "a promotion that names no layout", w.result(0, "promote").Verdict, step.Unchanged)
	check.Equal(t, "the one file", w.Read(out+"/manifests.yaml"), w.Run(0, "render", stage, "--snapshot", w.snapshot).Stdout)
}

func TestOddNamesGetPortableFilesOfTheirOwn(t *testing.T) {
	t.Parallel()
	var documents []string
	role := "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata:\n  name: "
	for _, name := range []string{"system:web", "system_web", "Web", "web", "../../up", `'a\b?*'`, "é", strings.Repeat("x", 253), strings.Repeat("x", 252) + "y"} {
		documents = append(documents, role+name+"\n")
	}
	for _, group := range []string{"a.example", "b.example"} {
		documents = append(documents, "apiVersion: "+group+"/v1\nkind: Thing\nmetadata:\n  name: same\n")
	}
	portable := regexp.MustCompile(`^[a-z0-9_.-]{1,160}$`)
	cases(t, files{"kargo": "kargo", "kustomize": "kustomize"}, func(t *testing.T, layout string) {
		w := newWorld(t, files{templates + "odd.yaml": strings.Join(documents, "---\n")})
		w.promote("--layout", layout)
		names := w.tree("HEAD", out)
		check.Equal(t, "files", len(names), len(documents)+3)
		check.Equal(t, "names that are not portable", slices.DeleteFunc(names, portable.MatchString), []string{})
		w.run(0, "verify")
		w.isSound()
	})
}

func TestAnObjectThatLeavesTakesOnlyItsOwnFile(t *testing.T) {
	t.Parallel()
	w := newWorld(t, files{values: "extra: true\n", out + "/README.md": "Ours.\n", out + "/owners.yaml": "team: web\n"})
	w.promote()
	w.Commit("Less", files{values: "extra: false\n"})
	check.Equal(t, "changes", changed(w.promote().Changes), []string{"ConfigMap extra removed"})
	check.Equal(t, "files", w.tree("HEAD", out), []string{".rendergate.lock", "README.md", "owners.yaml", "shop-configmap-web.yaml", "shop-deployment-web.yaml"})
	w.isSound()
}

func TestAnOutThatHoldsSourcesIsRefused(t *testing.T) {
	t.Parallel()
	w := newWorld(t, files{
		"api/base/kustomization.yaml": "resources: [a.yaml]\n", "api/base/a.yaml": configMap("", "a", "a: b"),
		"charts/db/Chart.yaml": "apiVersion: v2\nname: db\nversion: 1.0.0\n", "charts/db/templates/a.yaml": configMap("", "a", "a: b"),
	})
	check.NoError(t, os.Symlink("web", filepath.Join(w.Dir, "link")))
	for _, dir := range []string{".", stage, "web/base", "link", templates + "out", "api", "charts", ".git/out", stage + "/kustomization.yaml"} {
		w.where = []string{"--out", dir}
		w.refuses("promote", "--adopt")
		if dir != ".git/out" {
			w.refuses("render", "--adopt")
		}
	}
	w.Git("branch", "copy")
	w.where = []string{"--branch", "copy"}
	w.refuses("promote", "--adopt").Says("holds sources")
}

func TestAFolderOfOtherManifestsNeedsAdopt(t *testing.T) {
	t.Parallel()
	cases(t, files{"promote": "promote", "render": "render"}, func(t *testing.T, command string) {
		w := newWorld(t)
		printed := w.Run(0, "render", stage, "--snapshot", w.snapshot).Stdout
		w.Commit("From another tool", files{
			out + "/all.yaml": strings.Replace(printed, "blue", "red", 1), out + "/old/stale.yaml": configMap("shop", "stale", "a: b"),
			out + "/kustomization.yaml": "resources: [all.yaml]\n", out + "/README.md": "Ours.\n",
		})
		w.refuses(command).Says("all.yaml", "--adopt")
		check.Equal(t, "changes", changed(w.result(0, command, "--adopt").Changes), []string{"ConfigMap stale removed", "ConfigMap web changed data.colour"})
		w.Commit("Rest", nil)
		check.Equal(t, "files", w.tree("HEAD", out), []string{".rendergate.lock", "README.md", "shop-configmap-web.yaml", "shop-deployment-web.yaml"})
		w.run(0, "verify")
	})
}

func TestAFolderBelongsToOneStage(t *testing.T) {
	t.Parallel()
	const dev = "web/stages/dev"
	w := newWorld(t, files{dev + "/kustomization.yaml": "resources: [../../base]\nnamePrefix: dev-\n"})
	w.Run(0, "promote", dev, "--out", out, "--snapshot", w.snapshot)
	w.refuses("promote").Says("belongs to stage "+dev, "--adopt")
	w.refuses("verify").Says("holds stage " + dev)
	w.promote("--adopt")
	check.Equal(t, "files", w.tree("HEAD", out), []string{".rendergate.lock", "shop-configmap-web.yaml", "shop-deployment-web.yaml"})

	// A folder inside it that has its own lock is left alone.
	w.Run(0, "promote", dev, "--out", out+"/dev", "--snapshot", w.snapshot)
	w.run(0, "verify")
	check.Equal(t, "the outer stage", w.result(0, "promote", "--adopt").Verdict, step.Unchanged)

	w.remove(lockFile)
	w.Commit("Lose the lock", nil)
	w.refuses("promote").Says("git checkout", lockFile)
}

func TestNothingElseIsCommitted(t *testing.T) {
	t.Parallel()
	w := newWorld(t, files{"staged": "1", "dirty": "1", "gone": "1", out + "/README.md": "1", out + "/NOTES.md": "1"})
	w.Write(files{"staged": "2", "dirty": "2", "new": "2", out + "/NOTES.md": "2", out + "/stray.yaml": configMap("", "stray", "a: b")})
	w.Git("add", "staged", out+"/NOTES.md")
	w.Git("rm", "--quiet", "gone")
	w.remove(out + "/README.md")
	status := w.Git("status", "--porcelain")
	w.run(0, "promote").Says("stray.yaml, which is not committed")
	check.Equal(t, "the commit", strings.Fields(w.Git("show", "--format=", "--name-only")), []string{lockFile, settings, deployment})
	check.Equal(t, "git status", w.Git("status", "--porcelain"), status)

	w.remove(settings)
	w.run(0, "promote")
	check.Equal(t, "git status with a lost file written again", w.Git("status", "--porcelain"), status)
}

func TestUncommittedWorkIsNeverOverwritten(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Write(files{settings: "mine\n"})
	w.refuses("promote").Says(settings)
	w.remove(settings)
	w.promote()

	w.replace(deployment, "web:1", "web:9")
	w.size(`replicas: "3"`)
	w.refuses("promote").Says(deployment)
	w.Git("add", deployment)
	w.refuses("promote", "--adopt").Says(deployment)
	w.Git("reset", "--hard")

	w.Git("checkout", "-b", "side", "HEAD~")
	w.Commit("Side", files{"side": "1"})
	w.Git("checkout", "main")
	w.Git("merge", "--no-commit", "side")
	w.refuses("promote").Says("merge")
}

func TestWhatMakesACommit(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.promote()
	makesNone := func(why string, flags ...string) {
		t.Helper()
		head, result := w.Head(), w.result(0, "promote", flags...)
		check.Equal(t, why, []any{result.Verdict, result.Changed, result.Commit, w.Head()}, []any{step.Unchanged, false, head, head})
	}
	makesOne := func(why string, flags ...string) {
		t.Helper()
		head, result := w.Head(), w.result(0, "promote", flags...)
		check.Equal(t, why, []any{result.Verdict, result.Changed, len(result.Changes), w.Git("rev-parse", "HEAD~")}, []any{step.Promoted, true, 0, head})
		makesNone(why+", again", flags...)
	}
	makesNone("nothing")
	w.Commit("Unrelated", files{"README.md": "Hello.\n"})
	w.size(`{replicas: "2", unread: "1"}`)
	w.Env = append(w.Env, harness.VersionVariable+"=v9.0.0")
	makesNone("another commit, answer and renderer")

	w.Write(files{values: "# A comment.\n"})
	makesOne("a source file")
	check.Contains(t, w.Git("log", "-1", "--format=%B"), "with uncommitted changes")
	w.Commit("Comment", nil)
	makesOne("a source file that is now committed")
	makesOne("something carried", "--set", "unused=1")
	makesOne("another carried value", "--set", "unused=2")
	makesOne("something dropped", "--carried", "drop")
	makesOne("the secrets policy", "--secrets", "plain")
	makesOne("the default policy")
	makesOne("the namespace", "--namespace", "other")
	w.Commit("Edit the lock", files{lockFile: w.Read(lockFile) + "# Mine.\n"})
	makesOne("an edited lock")
}

func TestMessageAndAuthor(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	last := func() string { return w.Git("log", "-1", "--format=%an <%ae>%n%B") }
	source := w.Head()
	w.promote()
	check.Equal(t, "the first commit", last(), "rendergate <rendergate@localhost>\nPromote "+stage+"\n\nSource: "+source+
		"\nChart: web 1.0.0 (release web)\nCluster: snapshot\n\n2 added, 0 changed, 0 removed:\n- added ConfigMap shop/web\n- added Deployment shop/web")

	w.Git("config", "user.name", "Release Bot")
	w.Git("config", "user.email", "bot@example.com")
	w.size(`replicas: "3"`)
	w.run(0, "promote").Says("Deployment shop/web spec.replicas: 2 -> 3")
	check.Contains(t, last(), "Release Bot <bot@example.com>\n", "- changed Deployment shop/web: spec.replicas")

	w.size(`replicas: "4"`)
	w.refuses("promote", "--author", "nobody").Says("Name <email>")
	w.promote("--author", "Pipeline <ci@example.com>", "--message", "Scale up\n\nFor the sale.")
	check.Equal(t, "the overridden commit", last(), "Pipeline <ci@example.com>\nScale up\n\nFor the sale.")
}

func TestRenderWritesWhatPromoteCommits(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	head := w.Head()
	check.Equal(t, "changed", w.result(0, "render").Changed, true)
	check.Equal(t, "changed again", w.result(0, "render").Changed, false)
	check.Equal(t, "the branch", w.Head(), head)
	w.run(1, "verify").Says("nothing is committed")

	plain := gitserver.TempDir(t)
	w.Run(0, "render", stage, "--out", plain, "--snapshot", w.snapshot)

	// Promote takes files that already hold what it would write.
	w.promote()
	w.isSound()
	w.where = []string{"--out", plain}
	check.Equal(t, "a folder outside any checkout", harness.In(t, plain).Read(".rendergate.lock"), w.Read(lockFile))
	w.refuses("promote").Says("git init")
}

func TestBadInputChangesNothing(t *testing.T) {
	t.Parallel()
	type bad struct {
		make func(*world)
		says []string
	}
	writing := func(name, text string, says ...string) bad {
		return bad{func(w *world) { w.Write(files{name: text}) }, says}
	}
	cases(t, map[string]bad{
		"a missing folder": {func(w *world) { w.remove(stage) }, []string{stage}},
		"a cycle":          writing("web/base/kustomization.yaml", "resources: [../stages/prod]\n", "web/base", stage),
		"broken YAML":      writing(values, "a: 1\nb: [\n", values+":"),
		"a template error": writing(templates+"bad.yaml", "\n{{ fail \"no\" }}", "templates/bad.yaml:2"),
		"a schema":         writing(harness.ChartDir+"values.schema.json", `{"properties":{"greeting":{"type":"integer"}}}`, "greeting", "schema"),
		"a newer lock":     {func(w *world) { w.replace(lockFile, "format: 2", "format: 3\nnovelty: true") }, []string{lockFile + ":2", "upgrade"}},
		"a lock cut short": {func(w *world) { w.Write(files{lockFile: w.Read(lockFile)[:200]}) }, []string{lockFile, "restore"}},
		"an unreachable cluster": {func(w *world) {
			w.cluster = []string{"--kubeconfig", harness.Kubeconfig(w.T, files{"prod": closedAddress(w.T)})}
		}, []string{"127.0.0.1"}},
		"no cluster": {func(w *world) { w.cluster = nil }, []string{"--snapshot", "--offline"}},
	}, func(t *testing.T, c bad) {
		w := newWorld(t)
		w.promote()
		c.make(w)
		w.Commit("Break", nil)
		for _, command := range []string{"promote", "verify", "render"} {
			w.refuses(command).Says(c.says...)
		}
	})
}

// The sample has every field, and must go on working as it is.
func TestTheSampleSettingsStillOpen(t *testing.T) {
	t.Parallel()
	sample, err := os.ReadFile("testdata/rendergate.yaml")
	check.NoError(t, err)
	w := worldIn(t, harness.NewRepo(t, with(app("shop"), files{
		"kustomization.yaml": "resources: [web/base]\n", "rendergate.yaml": string(sample), "more.yaml": "extra: true\n",
	})).Dir)
	gitserver.Write(t, w.snapshot, files{"tuning.yaml": configMap("platform", "tuning-2456789bcd", "text: a,b")})
	result := w.JSON(0, "promote", ".", "--out", out, "--snapshot", w.snapshot).Stages[0]
	check.Equal(t, "objects", result.Objects, 3)
	check.Contains(t, w.Read(deployment), "value: a,b")
	check.Contains(t, w.Read(lockFile), "policy: sops", "annotationSelector: owner=web")
	check.Equal(t, "stages", w.Run(0, "stages").Stdout, ".\nweb/base\n")
}
