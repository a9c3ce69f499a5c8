package gate_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/rendergate/rendergate/step"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
	"github.com/rendergate/rendergate/test/harness"
)

// hosted is the app's repository on a server that asks for credentials.
type hosted struct {
	*gitserver.Repo
	server *gitserver.Server
}

func host(t *testing.T, content files) hosted {
	t.Helper()
	server := gitserver.Start(t, gitserver.Options{})
	return hosted{server.Repo(t, "shop", content), server}
}

// clone gives a checkout whose origin is at url, with credentials only in the environment.
func (h hosted) clone(t *testing.T, url string, flags ...string) *world {
	t.Helper()
	w := worldIn(t, gitserver.Clone(t, h.AuthURL, flags...))
	w.Git("remote", "set-url", "origin", url)
	h.admit(w)
	return w
}

func (h hosted) admit(w *world) {
	for name, value := range h.server.Env() {
		w.Env = append(w.Env, name+"="+value)
	}
}

func TestPushOverHTTPAndSSH(t *testing.T) {
	t.Parallel()
	cases(t, map[string]func(hosted) string{
		"HTTP": func(h hosted) string { return h.URL },
		"SSH":  func(h hosted) string { return h.SSHURL },
	}, func(t *testing.T, url func(hosted) string) {
		remote := host(t, sources())
		w := remote.clone(t, url(remote), "--depth", "1")
		theirs := remote.Commit(t, "main", "Theirs", files{"README.md": "Theirs.\n"})
		result := w.promote("--push")
		check.Equal(t, "tips", []any{result.Pushed, remote.Tip(t, "main"), w.Head(), w.Git("rev-parse", "HEAD~")}, []any{true, result.Commit, result.Commit, theirs})
		check.Equal(t, "their file", w.Read("README.md"), "Theirs.\n")
		w.isSound()
		gitserver.Fsck(t, remote.Dir)

		calls := filepath.Join(t.TempDir(), "calls")
		remote.Hook(t, "pre-receive", "echo x >> "+calls+"\necho 'main needs two approvals' >&2\nexit 1")
		w.size(`replicas: "3"`)
		w.refuses("promote", "--push").Says("main needs two approvals")
		tries, err := os.ReadFile(calls)
		check.NoError(t, err)
		check.Equal(t, "tries", string(tries), "x\n")
	})
}

func TestBadRemotesChangeNothingAndShowNoToken(t *testing.T) {
	t.Parallel()
	remote := host(t, sources())
	w := worldIn(t, gitserver.Clone(t, remote.AuthURL))
	const wrong = "wr0ng-t0ken"
	w.Git("remote", "set-url", "origin", strings.Replace(remote.AuthURL, gitserver.Token, wrong, 1))
	w.refuses("promote", "--push").Says("credentials").Lacks(wrong)
	w.Git("remote", "remove", "origin")
	w.refuses("promote", "--push").Says("no remote called origin")

	w.where = []string{"--repo", strings.Replace(remote.AuthURL, "shop.git", "none.git", 1)}
	w.refuses("promote").Says("none.git").Lacks(gitserver.Token)
	w.where = []string{"--repo", remote.AuthURL, "--branch", "prod"}
	w.run(0, "promote", "--output", "json").Lacks(gitserver.Token)
	w.size(`replicas: "3"`)
	w.run(1, "verify").Says("Fix: ").Lacks(gitserver.Token)
	check.Equal(t, "a token in the branch", strings.Contains(gitserver.Git(t, remote.Dir, "log", "--patch", "prod"), gitserver.Token), false)
}

func TestAStageBranchIsJudgedByOrigin(t *testing.T) {
	t.Parallel()
	remote := host(t, sources())
	w, other := remote.clone(t, remote.URL), remote.clone(t, remote.URL, "--depth", "1")
	w.where = []string{"--branch", "stage/{stage}"}
	other.where = w.where
	head := w.Head()
	first := w.promote("--push")
	check.Equal(t, "the branch", []string{first.Branch, remote.Tip(t, "stage/prod"), w.Head()}, []string{"stage/prod", first.Commit, head})
	check.Equal(t, "files", w.tree("stage/prod", ""), []string{".rendergate.lock", "shop-configmap-web.yaml", "shop-deployment-web.yaml"})
	w.isSound()

	other.size(`replicas: "3"`)
	second := other.promote("--push")
	before := w.state()
	result := w.result(1, "verify")
	check.Equal(t, "the commit that counts, not the stale local one", result.Commit, second.Commit)
	check.Equal(t, "the repository after verify", w.state(), before)
	w.fix(result)
	check.Equal(t, "origin after the fix", remote.Tip(t, "stage/prod"), w.Git("rev-parse", "stage/prod"))

	w.size(`replicas: "4"`)
	ahead := w.promote()
	check.Equal(t, "a local branch that is ahead", w.result(0, "verify").Commit, ahead.Commit)
	check.Equal(t, "pushing it later", w.result(0, "promote", "--push").Verdict, step.Unchanged)
	check.Equal(t, "origin", remote.Tip(t, "stage/prod"), ahead.Commit)

	w.where = []string{"--branch", "main", "--out", out}
	w.refuses("promote").Says("checked out")
	w.Git("branch", "copy")
	w.where = []string{"--branch", "copy", "--out", stage + "/kustomization.yaml"}
	w.refuses("promote", "--adopt").Says("kustomization.yaml")
	w.where = []string{"--branch", "x", "--out", "../up"}
	w.refuses("promote").Says("leaves the branch's tree")
}

func TestAnotherRepositoryNeedsNoCheckout(t *testing.T) {
	t.Parallel()
	remote := host(t, files{"README.md": "Deployments.\n"})
	w := worldIn(t, gitserver.TempDir(t))
	w.Write(sources())
	remote.admit(w)
	w.where = []string{"--repo", remote.SSHURL, "--out", "{app}/{stage}"}
	result := w.promote()
	check.Equal(t, "the result", []any{result.Branch, result.Pushed, result.Commit}, []any{"main", true, remote.Tip(t, "main")})
	check.Contains(t, gitserver.Git(t, remote.Dir, "ls-tree", "-r", "--name-only", "main"), "README.md", "web/prod/shop-deployment-web.yaml")
	w.size(`replicas: "3"`)
	w.fix(w.result(1, "verify"))
	w.run(2, "verify", "--recorded-source").Says("commit the source")
	w.where = []string{"--branch", "prod"}
	w.run(2, "promote").Says("--repo")
}

func TestEightPromotionsToOneBranchAllLand(t *testing.T) {
	t.Parallel()
	const count = 8
	content := sources()
	for i := range count {
		content[fmt.Sprintf("web/stages/s%d/kustomization.yaml", i)] = "resources: [../../base]\n"
	}
	remote := host(t, content)
	worlds := make([]*world, count)
	for i := range worlds {
		worlds[i] = remote.clone(t, []string{remote.URL, remote.SSHURL}[i%2])
	}
	outcomes := make([]harness.Outcome, count)
	var group sync.WaitGroup
	for i, w := range worlds {
		group.Go(func() {
			outcomes[i] = w.Try("promote", fmt.Sprint("web/stages/s", i), "--out", "rendered/{stage}", "--push", "--snapshot", w.snapshot)
		})
	}
	group.Wait()
	for i, outcome := range outcomes {
		check.Equal(t, outcome.String(), outcome.Status, 0)
		worlds[i].isSound()
	}
	check.Equal(t, "commits", gitserver.Git(t, remote.Dir, "rev-list", "--count", "main"), fmt.Sprint(count+1))
	w := remote.clone(t, remote.URL)
	w.Run(0, "verify", "web/stages/s*", "--out", "rendered/{stage}", "--snapshot", w.snapshot).Says("8 same")
}

func TestATipThatChangedOurFolderIsRenderedAgainWithItsLock(t *testing.T) {
	t.Parallel()
	live := liveWorld(t)
	remote := host(t, with(app(live.namespace), files{templates + "id.yaml": configMap("", "id", "id: x{{ randAlpha 7 }}")}))
	w, rival := remote.clone(t, remote.URL), remote.clone(t, remote.URL)
	rival.cluster = live.cluster
	var theirs harness.Outcome
	overtake := sync.OnceFunc(func() { theirs = rival.Try(rival.args("promote", "--push")...) })
	w.cluster = []string{"--kubeconfig", harness.Kubeconfig(t, files{"prod": harness.Proxy(t, func(*http.Request) { overtake() })})}
	result := w.promote("--push", "--set", "greeting=hey")
	overtake()
	check.Equal(t, theirs.String(), theirs.Status, 0)
	check.Equal(t, "the parent", w.Git("rev-parse", "HEAD~"), rival.Head())
	check.Equal(t, "changes, among which their generated value is not", changed(result.Changes), []string{
		"Deployment web changed spec.template.spec.containers[name=web].env[name=GREETING].value",
	})
	w.run(0, "verify")
	w.isSound()
}

func TestRecordedSourceAsksOnlyAboutTheCluster(t *testing.T) {
	t.Parallel()
	remote := host(t, sources())
	promoted := remote.Tip(t, "main")
	first := remote.clone(t, remote.URL)
	first.where = []string{"--branch", "prod"}
	first.promote("--push", "--image", "web=web:2")
	remote.Commit(t, "main", "Main moves on", files{values: "greeting: unreleased\n"})

	w := remote.clone(t, remote.URL, "--depth", "1")
	w.where = first.where
	w.run(1, "verify")
	check.Equal(t, "the source", w.result(0, "verify", "--recorded-source").SourceCommit, promoted)
	check.Equal(t, "skipped", w.result(0, "verify", "--recorded-source", "--if-changed").Skipped, true)
	w.size(`replicas: "6"`)
	result := w.result(1, "verify", "--recorded-source")
	check.Equal(t, "the cause", blames(result), []string{"Deployment web changed: cluster (ConfigMap shop/sizing)"})
	w.fix(result, "--recorded-source")
	check.Contains(t, gitserver.Git(t, remote.Dir, "show", "prod:shop-deployment-web.yaml"), "replicas: 6", "value: hello", "image: web:2")
	check.Contains(t, gitserver.Git(t, remote.Dir, "show", "prod:.rendergate.lock"), promoted)

	w.refuses("promote", "--recorded-source", "--set", "a=b").Says("--recorded-source")
	w.Git("rm", "-r", "--quiet", "web")
	w.run(0, "verify", "--recorded-source")
}

func TestRecordedSourceRefusesUncommittedChanges(t *testing.T) {
	t.Parallel()
	cases(t, map[string]func(*world){
		"an edit":            func(w *world) { w.Write(files{values: "greeting: edited\n"}) },
		"a new template":     func(w *world) { w.Write(files{templates + "new.yaml": configMap("", "new", "a: b")}) },
		"a deleted template": func(w *world) { w.remove(templates + "configmap.yaml") },
		"deleted values":     func(w *world) { w.remove(values) },
	}, func(t *testing.T, change func(*world)) {
		w := newWorld(t, files{values: "greeting: hi\n"})
		change(w)
		w.promote()
		w.refuses("verify", "--recorded-source").Says("uncommitted changes")
	})
}

func TestARootInsideTheRepository(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.where = append(w.where, "--root", "web")
	check.Equal(t, "the stage", w.promote().Stage, "stages/prod")
	w.Commit("Later", files{values: "greeting: later\n"})
	w.run(0, "verify", "--recorded-source")
	w.run(0, "diff", "--base", "HEAD~").Says("hello -> later")
	w.fix(w.result(1, "verify"))
}
