package workspace_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/fleet"
	"github.com/rendergate/rendergate/internal/git"
	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/internal/output"
	"github.com/rendergate/rendergate/internal/source"
	"github.com/rendergate/rendergate/internal/workspace"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/project"
)

type files = project.Files

// identified is a cluster that can only say which it is.
type identified struct {
	cluster.Cluster
	mode cluster.Mode
	uid  string
}

func (c identified) Mode() cluster.Mode                       { return c.mode }
func (c identified) Identity(context.Context) (string, error) { return c.uid, nil }

func TestOnlyAnotherLiveClusterIsRefused(t *testing.T) {
	identify := func(now identified, locked string) (workspace.Identity, error) {
		return workspace.Identify(t.Context(), now, fleet.Target{Place: fleet.Place{Out: "out"}}, lock.Cluster{Identity: locked}, "accept it")
	}
	for name, c := range map[string]struct {
		now          identified
		locked, want string
		warnings     int
	}{
		"the same":                 {identified{mode: cluster.ModeLive, uid: "a"}, "a", "a", 0},
		"the lock names none":      {identified{mode: cluster.ModeLive, uid: "b"}, "", "b", 0},
		"the account may not read": {identified{mode: cluster.ModeLive}, "a", "a", 1},
		"a snapshot":               {identified{mode: cluster.ModeSnapshot}, "a", "", 0},
	} {
		identity := check.Value(identify(c.now, c.locked))(t)
		check.Equal(t, name+": uid", identity.UID, c.want)
		check.Equal(t, name+": warnings", len(identity.Warnings), c.warnings)
	}
	_, err := identify(identified{mode: cluster.ModeLive, uid: "b"}, "a")
	check.Kind(t, err, fault.Refused, "out was promoted against another cluster", "accept it")
}

func TestARunOpensEachThingOnceAndAPassHasItsOwnAnswers(t *testing.T) {
	pass, target := project.New(t, nil).Open()
	w, other := pass.Workspace, target
	other.Out = "elsewhere"
	check.Equal(t, "one cluster", check.Value(w.Cluster(target))(t) == check.Value(w.Cluster(other))(t), true)
	check.Equal(t, "one view of it in a pass", check.Value(pass.Cluster(target))(t) == check.Value(pass.Cluster(other))(t), true)
	check.Equal(t, "one view in two passes", check.Value(pass.Cluster(target))(t) == check.Value(w.NewPass().Cluster(target))(t), false)
	one, two := check.Value(w.OpenLocation(t.Context(), target, git.Commit))(t), check.Value(w.OpenLocation(t.Context(), other, git.Commit))(t)
	check.Equal(t, "one destination", one.Destination == two.Destination, true)
}

func TestWhereAStageIsCommitted(t *testing.T) {
	for name, c := range map[string]struct {
		change       func(*project.Project)
		branch, lock string
	}{
		"the current branch": {func(*project.Project) {}, "main", "out/.rendergate.lock"},
		"an absolute path":   {func(p *project.Project) { p.Fleet.Out = []string{filepath.Join(p.Dir, "a/b")} }, "main", "a/b/.rendergate.lock"},
		"another branch":     {func(p *project.Project) { p.Fleet.Out, p.Fleet.Branch = nil, "stage/{stage}" }, "stage/prod", ".rendergate.lock"},
		"another repository": {func(p *project.Project) {
			p.Workspace.Repo = p.T.TempDir()
			p.Fleet.Repo = p.Workspace.Repo
			p.Git("init", "--quiet", "--bare", "--template=", "--initial-branch=deploy", p.Workspace.Repo)
			p.Git("push", "--quiet", p.Workspace.Repo, "main:deploy")
		}, "deploy", "out/.rendergate.lock"},
	} {
		t.Run(name, func(t *testing.T) {
			p := project.New(t, nil)
			c.change(p)
			pass, target := p.Open()
			tip := check.Value(pass.Workspace.ReadTip(t.Context(), target))(t)
			check.Equal(t, "branch and lock", []string{tip.Branch, tip.Location.LockPath()}, []string{c.branch, c.lock})
		})
	}
}

func TestADestinationThatCannotBeUsedSaysWhatToDo(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*project.Project)
		kind   fault.Kind
		want   string
	}{
		"--out outside git":    {func(p *project.Project) { p.Remove(".git") }, fault.Options, "run `git init` there, or use `render --out`"},
		"--branch outside git": {func(p *project.Project) { p.Remove(".git"); p.Fleet.Branch = "b" }, fault.Options, "add --repo URL"},
		"a branch that a server forbids": {func(p *project.Project) {
			p.Fleet.Branch = "stage/{stage}"
			p.Workspace.Service.AllowBranch = func(branch string) error { return errors.New(branch + " is not yours") }
		}, fault.Refused, "stage/prod is not yours"},
	} {
		t.Run(name, func(t *testing.T) {
			p := project.New(t, nil)
			c.change(p)
			pass, target := p.Open()
			_, err := pass.Workspace.OpenLocation(t.Context(), target, git.Commit)
			check.Kind(t, err, c.kind, c.want)
		})
	}
}

func TestAnotherRevisionIsShownInAFolderThatCloseRemoves(t *testing.T) {
	p := project.New(t, nil)
	p.Commit("Gold", files{project.Values: "tier: gold\n"})
	pass, target := p.Open()
	for within, values := range map[string]string{"": project.Values, "web": "stages/prod/values.yaml", "../../web": "stages/prod/values.yaml"} {
		root := check.Value(pass.Workspace.SourceAt(t.Context(), target, "HEAD^", within))(t)
		check.Equal(t, "values", string(check.Value(root.ReadFile(filepath.Join(root.Dir(), values), source.MaxConfig))(t)), "tier: silver\n")
	}
	_, err := pass.Workspace.SourceAt(t.Context(), target, "HEAD^", "later")
	check.Equal(t, "a folder that it lacks", errors.Is(err, workspace.ErrNotInRevision), true)

	scratchFolders := func() int { return len(check.Value(os.ReadDir(p.Variables["TMPDIR"]))(t)) }
	check.Equal(t, "scratch folders", scratchFolders(), 1)
	pass.Workspace.Close()
	check.Equal(t, "scratch folders once closed", scratchFolders(), 0)
}

func TestOnlyTheLatestRevisionsStayOpen(t *testing.T) {
	pass, target := project.New(t, nil).Open()
	shownIn := func(revision string) string {
		return check.Value(pass.Workspace.SourceAt(t.Context(), target, revision, ""))(t).Dir()
	}
	inUse, unused := shownIn("HEAD"), shownIn("@")
	for n := range 20 {
		shownIn("HEAD" + strings.Repeat("~0", n+1))
		check.Equal(t, "the folder of one that is in use", shownIn("HEAD"), inUse)
	}
	check.Equal(t, "whether an unused one stayed open", shownIn("@") == unused, false)
}

func TestAFileThatAnEarlierLockWroteIsStillTheStages(t *testing.T) {
	const template, manifest = project.Templates + "more.yaml", "out/shop-configmap-more.yaml"
	p := project.New(t, files{template: project.ConfigMap("shop", "more", "a: b")})
	p.Promote()
	written := p.Read(manifest)
	p.Commit("Drop it", files{template: ""})
	lastWithIt := strings.TrimSpace(p.Git("rev-parse", "HEAD"))
	p.Promote()

	claimWith := func(text string) (output.Claim, error) {
		p.Commit("As a merge would", files{manifest: text})
		pass, target := p.Open()
		tip := check.Value(pass.Workspace.ReadTip(t.Context(), target))(t)
		earlier := tip.Location.EarlierLocks(t.Context(), project.Stage)
		check.Equal(t, "the oldest lock's commit", earlier[len(earlier)-1].Commit, lastWithIt)
		check.Equal(t, "another stage's locks", tip.Location.EarlierLocks(t.Context(), "other"), nil)
		return tip.Location.Claim(t.Context(), tip.Folder, output.Claimant{Stage: project.Stage})
	}
	check.Equal(t, "taken back", check.Value(claimWith(written))(t).Adopted, []string{"shop-configmap-more.yaml"})
	_, err := claimWith(written + "immutable: true\n")
	check.Kind(t, err, fault.Refused, "--adopt")
}
