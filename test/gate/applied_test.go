package gate_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"filippo.io/age"

	"github.com/rendergate/rendergate/step"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
)

// differsIn expects verify to blame a file, with and without --if-changed, and
// drift to stop at it before it looks for a cluster.
func (w *world) differsIn(name, why string) {
	w.T.Helper()
	result := w.result(1, "verify")
	blamed := slices.ContainsFunc(result.Differences, func(change step.ObjectChange) bool {
		blamesFile := slices.ContainsFunc(change.Causes, func(cause step.Cause) bool { return cause.Subject == name })
		return blamesFile && strings.Contains(change.Note, why)
	})
	if !blamed {
		w.T.Fatalf("wanted %s blamed with %q in %+v", name, why, result.Differences)
	}
	check.Equal(w.T, "with --if-changed", w.result(1, "verify", "--if-changed").Differences, result.Differences)
	w.Run(2, append([]string{"drift", stage}, w.where...)...).Says(name, why)
}

func (w *world) move(from, to string) {
	w.T.Helper()
	w.Write(files{to: w.Read(from)})
	w.remove(from)
}

func TestWhatAGitOpsToolWouldNotApplyDiffersUntilAdopted(t *testing.T) {
	t.Parallel()
	type edit struct {
		name, why string
		make      func(w *world, name string)
	}
	moving := func(w *world, name string) { w.move(settings, name) }
	writing := func(text string) func(*world, string) {
		return func(w *world, name string) { w.Write(files{name: text}) }
	}
	cases(t, map[string]edit{
		"moved to a subfolder":   {"disabled/web.yaml", "subfolder", moving},
		"a name that Flux skips": {"cloudbuild.yaml", "Flux ignores", moving},
		"Flux's ignore file":     {".sourceignore", "Flux", writing("*.yaml\n")},
		"Argo CD's settings":     {".argocd-source-web.yaml", "Argo CD", writing("directory: {exclude: '*'}\n")},
		"a link to a folder": {"more", "link", func(w *world, name string) {
			check.NoError(w.T, os.Symlink("../../elsewhere", filepath.Join(w.Dir, name)))
		}},
	}, func(t *testing.T, c edit) {
		cases(t, files{"promote": "promote", "render": "render"}, func(t *testing.T, command string) {
			elsewhere := configMap("shop", "more", "a: b")
			w := newWorld(t, files{"elsewhere/more.yaml": elsewhere})
			w.promote()
			promoted := w.tree("HEAD", out)
			c.make(w, out+"/"+c.name)
			w.Commit("Edit", nil)
			w.differsIn(out+"/"+c.name, c.why)

			w.refuses(command).Says(c.name, "--adopt")
			w.run(0, command, "--adopt")
			w.Commit("Rest", nil)
			check.Equal(t, "files", w.tree("HEAD", out), promoted)
			check.Equal(t, "the file outside", w.Read("elsewhere/more.yaml"), elsewhere)
			w.run(0, "verify")
		})
	})
}

func TestAKeyThatIsSetTwiceDiffersUntilPromoted(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.promote()
	w.replace(settings, "  colour: blue", "  colour: red\n  colour: blue")
	w.Commit("Edit", nil)
	w.differsIn(settings, "a key is set twice")
	w.promote()
	w.run(0, "verify")
}

func TestABranchMayHoldWhatBothToolsIgnore(t *testing.T) {
	t.Parallel()
	const dev = "web/stages/dev"
	w := newWorld(t, files{dev + "/kustomization.yaml": "resources: [../../base]\nnamePrefix: dev-\n"})
	w.Git("switch", "--quiet", "--orphan", "live")
	w.Commit("Start", files{"README.md": "Ours.\n", ".github/workflows/ci.yml": "on: push\n", ".sops.yaml": "creation_rules: []\n"})
	w.Git("switch", "--quiet", "main")
	w.Run(0, "promote", dev, "--branch", "live", "--out", "apps/dev", "--snapshot", w.snapshot)
	before := w.tree("live", "")

	w.where = []string{"--branch", "live"}
	w.promote("--adopt")
	w.run(0, "verify")
	check.Equal(t, "skipped", w.result(0, "verify", "--if-changed").Skipped, true)
	after := w.tree("live", "")
	check.Equal(t, "lost files", slices.DeleteFunc(before, func(name string) bool { return slices.Contains(after, name) }), []string{})
}

func TestTheSettingsOfAnotherToolGetAWarning(t *testing.T) {
	t.Parallel()
	w := newWorld(t, files{out + "/owners.yaml": "team: web\n"})
	for _, args := range [][]string{{"promote", "--adopt"}, {"verify"}, {"verify", "--if-changed"}} {
		w.run(0, args[0], args[1:]...).Says(out + "/owners.yaml is not a manifest, and Flux would fail on it")
	}
	check.Equal(t, "the file", w.Read(out+"/owners.yaml"), "team: web\n")
}

func TestAdoptLeavesWhatIsTheUsersOwn(t *testing.T) {
	t.Parallel()
	type edit struct {
		name, why string
		make      func(*world)
	}
	writing := func(all files) func(*world) { return func(w *world) { w.Write(all) } }
	cases(t, map[string]edit{
		"an ignore file above": {".sourceignore", "tells Flux to leave out", writing(files{".sourceignore": "/rendered\n"})},
		"a lock that does not open": {out + "/x/.rendergate.lock", "does not open", writing(files{
			out + "/x/.rendergate.lock": "", out + "/x/more.yaml": configMap("shop", "more", "a: b"),
		})},
		"a submodule": {out + "/vendor", "submodule", func(w *world) {
			inner := gitserver.Init(w.T)
			gitserver.Commit(w.T, inner, "Inner", files{"more.yaml": configMap("shop", "more", "a: b")})
			check.NoError(w.T, os.Rename(inner, filepath.Join(w.Dir, out, "vendor")))
		}},
	}, func(t *testing.T, c edit) {
		w := newWorld(t)
		w.promote()
		c.make(w)
		w.Commit("Edit", nil)
		w.differsIn(c.name, c.why)
		w.refuses("promote", "--adopt").Says(c.name, c.why)
		if strings.HasPrefix(c.name, out) {
			w.refuses("render", "--adopt").Says(c.name, c.why)
		}
	})
}

func TestAnEditToAnEncryptedFileIsNotPromotedWithItsCiphertext(t *testing.T) {
	t.Parallel()
	const secret, marker = out + "/shop-secret-db.yaml", "+argocd:skip-file-rendering"
	identity, err := age.GenerateX25519Identity()
	check.NoError(t, err)
	w := newWorld(t, files{templates + "secret.yaml": "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nstringData: {password: {{ randAlphaNum 20 }} }\n"})
	w.Env = append(w.Env, "SOPS_AGE_KEY="+identity.String())
	policy := []string{"--secrets", "sops", "--age-recipient", identity.Recipient().String()}
	w.promote(policy...)
	w.replace(secret, "\nsops:\n", "\nsops:\n  # "+marker+"\n")
	w.Commit("Edit", nil)
	w.differsIn(secret, marker)
	w.promote(policy...)
	check.Equal(t, "the marker is still there", strings.Contains(w.Read(secret), marker), false)
}
