package gate_test

import (
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/step"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
	"github.com/rendergate/rendergate/test/harness"
)

// closedAddress is that of a server of ours that has stopped.
func closedAddress(t testing.TB) string {
	t.Helper()
	server := httptest.NewServer(nil)
	server.Close()
	return server.URL
}

func TestEveryShapeOfCheckout(t *testing.T) {
	t.Parallel()
	cloned := func(flags ...string) func(*testing.T, string) string {
		return func(t *testing.T, url string) string { return gitserver.Clone(t, url, flags...) }
	}
	after := func(start func(*testing.T, string) string, commands ...[]string) func(*testing.T, string) string {
		return func(t *testing.T, url string) string {
			dir := start(t, url)
			for _, command := range commands {
				gitserver.Git(t, dir, command...)
			}
			return dir
		}
	}
	linked := func(t *testing.T, url string) string {
		dir := filepath.Join(gitserver.TempDir(t), "out")
		gitserver.Git(t, gitserver.Clone(t, url, "--bare"), "worktree", "add", dir, "main")
		return dir
	}
	unborn := func(t *testing.T, url string) string {
		dir := gitserver.Init(t)
		gitserver.Git(t, dir, "remote", "add", "origin", url)
		return dir
	}
	cases(t, map[string]func(*testing.T, string) string{
		"linked":           linked,
		"shallow":          cloned("--depth", "1"),
		"blobless":         cloned("--filter=blob:none"),
		"treeless":         cloned("--filter=tree:0"),
		"sparse":           after(cloned("--sparse", "--filter=blob:none"), []string{"sparse-checkout", "set", "web", "rendered"}),
		"sparse elsewhere": after(cloned("--sparse", "--filter=blob:none"), []string{"sparse-checkout", "set", "web"}),
		"detached":         after(cloned(), []string{"checkout", "--detach"}),
		"autocrlf":         cloned("--config", "core.autocrlf=true"),
		"orphan":           after(linked, []string{"switch", "--orphan", "fresh"}),
		"unborn":           unborn,
	}, func(t *testing.T, shape func(*testing.T, string) string) {
		remote := gitserver.Start(t, gitserver.Options{Anonymous: true}).Repo(t, "shop", files{"docs/a": "1"})
		w := worldIn(t, gitserver.Clone(t, remote.URL))
		w.Commit("Sources", sources())
		w.promote()
		w.Git("push", "origin", "main")

		checkout := worldIn(t, shape(t, remote.URL))
		if _, err := gitserver.Try(checkout.Dir, "rev-parse", "HEAD"); err == nil {
			w = checkout
			w.run(0, "verify")
		} else {
			w.where = []string{"--out", filepath.Join(checkout.Dir, out)}
		}
		w.size(`replicas: "3"`)
		commit := w.promote().Commit
		w.run(0, "verify", "--recorded-source")
		checkout.isSound()
		checkout.Git("push", "origin", "HEAD:refs/heads/pushed")
		check.Equal(t, "what git pushed", remote.Tip(t, "pushed"), commit)
		check.Contains(t, gitserver.Git(t, remote.Dir, "show", "pushed:"+deployment), "replicas: 3\n")
	})
}

func TestAWorkTreeEmptiedByGitClear(t *testing.T) {
	t.Parallel()
	cases(t, files{"promote": "promote", "render": "render"}, func(t *testing.T, command string) {
		w := newWorld(t, files{
			values: "extra: true\n", templates + "id.yaml": configMap("", "id", "id: x{{ randAlpha 7 }}"),
		})
		target := worldIn(t, harness.NewRepo(t, files{"earlier.yaml": configMap("shop", "earlier", "a: b"), "README.md": "1"}).Dir)
		w.where = []string{"--out", target.Dir}
		cleared := func() step.StageResult {
			target.Git("rm", "-r", "--quiet", "--force", ".")
			result := w.result(0, command)
			if command == "render" {
				target.Commit("Kargo's git-commit", nil)
			}
			target.isSound()
			w.run(0, "verify")
			return result
		}
		cleared()
		check.Equal(t, "files", target.tree("HEAD", ""), []string{
			".rendergate.lock", "shop-configmap-extra.yaml", "shop-configmap-id.yaml", "shop-configmap-web.yaml", "shop-deployment-web.yaml",
		})
		tree := target.Git("rev-parse", "HEAD^{tree}")
		check.Equal(t, "changed", cleared().Changed, false)
		check.Equal(t, "the tree", target.Git("rev-parse", "HEAD^{tree}"), tree)
		w.Commit("Less", files{values: "extra: false\n"})
		check.Equal(t, "changes", changed(cleared().Changes), []string{"ConfigMap extra removed"})
	})
}

// Line ends reach the output through a chart's checksum and a generator's hash.
func lineEndSources() files {
	return files{
		harness.ChartDir + "script.sh": "one\ntwo\n",
		templates + "sum.yaml":         configMap("", "sum", `sum: {{ .Files.Get "script.sh" | sha256sum }}`),
		stage + "/app.conf":            "a\nb\n",
		stage + "/kustomization.yaml":  "resources: [../../base]\nconfigMapGenerator:\n- {name: conf, files: [app.conf]}\n",
	}
}

func TestConvertedLineEndsAreNoDifference(t *testing.T) {
	t.Parallel()
	type conversion struct{ attributes, config string }
	cases(t, map[string]conversion{
		"autocrlf":  {"", "core.autocrlf=true"},
		"attribute": {"* text eol=crlf\n", "core.autocrlf=false"},
	}, func(t *testing.T, c conversion) {
		w := newWorld(t, lineEndSources())
		w.promote()
		w.Commit("Attributes", files{".gitattributes": c.attributes})
		windows := worldIn(t, gitserver.Clone(t, w.Dir, "--config", c.config))
		check.Equal(t, "the converted file", windows.Read(stage+"/app.conf"), "a\r\nb\r\n")
		windows.run(0, "verify")
		check.Equal(t, "skipped", windows.result(0, "verify", "--if-changed").Skipped, true)
		check.Equal(t, "a promotion", windows.result(0, "promote").Verdict, step.Unchanged)

		// Edits that are rendered first and committed afterwards.
		windows.Write(files{stage + "/app.conf": "a\r\nc\r\n", harness.ChartDir + "script.sh": "three\r\n"})
		windows.run(0, "render")
		windows.Commit("Both", nil)
		worldIn(t, gitserver.Clone(t, windows.Dir)).run(0, "verify")
	})
}

func TestCommittedLineEndsAreSource(t *testing.T) {
	t.Parallel()
	w := newWorld(t, lineEndSources())
	w.promote()
	w.Commit("CRLF", files{harness.ChartDir + "script.sh": "one\r\ntwo\r\n"})
	result := w.result(1, "verify", "--if-changed")
	check.Equal(t, "the cause", blames(result), []string{"ConfigMap sum changed: source (" + strings.TrimSuffix(harness.ChartDir, "/") + ")"})
	w.fix(result)
	worldIn(t, gitserver.Clone(t, w.Dir, "--config", "core.autocrlf=true")).run(0, "verify")
}
