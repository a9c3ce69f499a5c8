package promotion_test

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/fleet"
	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/internal/promotion"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
	"github.com/rendergate/rendergate/test/harness"
	"github.com/rendergate/rendergate/test/project"
)

type files = project.Files

const dev = "web/stages/dev"

var password = files{project.Templates + "db.yaml": project.Secret("db", "password: {{ randAlphaNum 20 | quote }}")}

func commit(name, text string) func(*project.Project) {
	return func(p *project.Project) { p.Commit("Edit", files{name: text}) }
}

func TestWhatMakesACommit(t *testing.T) {
	const yes, no = promotion.Promoted, promotion.Unchanged
	for name, c := range map[string]struct {
		change  func(*project.Project)
		status  promotion.Status
		objects int
	}{
		"nothing":                      {func(*project.Project) {}, no, 0},
		"a file that it does not read": {commit("README.md", "Shop"), no, 0},
		"the renderer's version":       {func(p *project.Project) { p.Options.Renderer.Helm = "v3.1.0" }, no, 0},
		"an answer that moves nothing": {commit(project.Sizing, project.ConfigMap("platform", "sizing", "size: small, more: x")), no, 0},

		"a value":                 {commit(project.Values, "tier: gold\n"), yes, 1},
		"an answer":               {commit(project.Sizing, project.ConfigMap("platform", "sizing", "size: large")), yes, 1},
		"a comment in the source": {commit(project.Values, "tier: silver # For now.\n"), yes, 0},
		"a carried value":         {func(p *project.Project) { p.Set("tier=silver") }, yes, 0},
		"the layout":              {func(p *project.Project) { p.Options.Layout = "single" }, yes, 0},
		"the namespace":           {func(p *project.Project) { p.Options.Namespace = "other" }, yes, 0},
		"the policy":              {func(p *project.Project) { p.Options.Secrets.Policy = "plain" }, yes, 0},
		"an edited lock":          {func(p *project.Project) { commit(project.Lock, p.Read(project.Lock)+"# Mine.\n")(p) }, yes, 0},
		"a squash that drops the source commit": {func(p *project.Project) {
			p.Git("reset", "--quiet", "--soft", p.Git("commit-tree", "-m", "Squashed", "HEAD^{tree}"))
		}, yes, 0},
	} {
		t.Run(name, func(t *testing.T) {
			p := project.New(t, nil)
			p.Promote()
			c.change(p)
			before := p.Head()
			outcome := p.TryPromote(promotion.Options{})[0]
			check.NoError(t, outcome.Err)
			check.Equal(t, "status", outcome.Value.Status, c.status)
			check.Equal(t, "changed objects", len(outcome.Value.Changes), c.objects)
			check.Equal(t, "the branch moved", p.Head() != before, c.status == yes)
			check.Equal(t, "commit", outcome.Value.Commit, p.Head())
			check.Equal(t, "git status", p.Git("status", "--porcelain"), "")
			check.Equal(t, "the next status", p.TryPromote(promotion.Options{})[0].Value.Status, no)
		})
	}
}

func TestTheLockRecordsWhatTheCommitWasMadeFrom(t *testing.T) {
	p := project.New(t, nil)
	source := p.Head()
	p.Set("tier=gold")
	p.Promote()
	l := p.ReadLock()
	check.Equal(t, "format, objects", []int{l.Format, l.Objects}, []int{2, 1})
	check.Equal(t, "stage, layout, policy, mode",
		[]string{l.Stage, l.Layout, l.Secrets.Policy, l.Cluster.Mode}, []string{project.Stage, "kargo", "refuse", "snapshot"})
	check.Equal(t, "source commit", l.Source.Commit, source)
	check.Equal(t, "source files", slices.Sorted(maps.Keys(l.Source.Files)), []string{
		harness.ChartDir + "Chart.yaml", project.Templates + "web.yaml", harness.ChartDir + "values.yaml",
		"web/base/kustomization.yaml", project.Stage + "/kustomization.yaml", project.Values,
	})
	check.Equal(t, "renderer", l.Renderer, p.Options.Renderer)
	check.Equal(t, "carried", l.Carried.Sets, []lock.Set{{Key: "tier", Value: new(lock.Text("gold"))}})
	check.Equal(t, "lookups", len(l.Cluster.Lookups), 1)
	check.Equal(t, "the lookup", l.Cluster.Lookups[0].Query().Subject(), "ConfigMap platform/sizing")
	check.Equal(t, "files", l.Files, files{"shop-configmap-web.yaml": "git-blob:" + p.Git("rev-parse", "HEAD:"+project.Manifest)})
}

func TestALockFromUncommittedChangesIsReplacedOnceTheyAreCommitted(t *testing.T) {
	p := project.New(t, nil)
	p.Write(files{project.Values: "tier: gold\n"})
	p.Promote()
	check.Equal(t, "uncommitted", p.ReadLock().Source.Uncommitted, true)
	source := p.Commit("Gold", nil)
	p.Promote()
	check.Equal(t, "uncommitted", p.ReadLock().Source.Uncommitted, false)
	check.Equal(t, "source commit", p.ReadLock().Source.Commit, source)
}

func TestTheLockRemembersAFieldThatWasSecret(t *testing.T) {
	const field = "ConfigMap shop/app data.url"
	p := project.New(t, files{project.Templates + "app.yaml": project.ConfigMap("shop", "app", `url: "db://app:{{ randAlphaNum 20 }}@db"`)})
	p.Options.Secrets.Policy = "plain"
	p.Promote()
	check.Equal(t, "secrets", p.ReadLock().Secrets, lock.Secrets{Policy: "plain", Fields: []string{field}})
	for _, data := range []string{"a: b", "a: c"} {
		p.Commit("Edit", files{project.Templates + "app.yaml": project.ConfigMap("shop", "app", data)})
		p.Promote()
		check.Equal(t, "secrets", p.ReadLock().Secrets, lock.Secrets{Policy: "plain", Former: []string{field}})
	}
}

func TestOutputThatOverlapsTheSourceIsRefused(t *testing.T) {
	for name, c := range map[string]struct{ out, want string }{
		"the stage":        {project.Stage, "holds the stage's source"},
		"a folder above":   {"web", "holds the stage's source"},
		"the top":          {".", "holds the stage's source"},
		"a file it reads":  {"shared", "holds the stage's source (shared/more.yaml)"},
		"a link to it":     {"link", "holds the stage's source"},
		"inside its chart": {harness.ChartDir + "out", "is inside the chart"},
		"a file":           {"README.md", "is a file"},
	} {
		t.Run(name, func(t *testing.T) {
			p := project.New(t, files{
				"README.md": "Shop", "shared/more.yaml": project.ConfigMap("shop", "more", "a: b"),
				project.Stage + "/kustomization.yaml": "resources: [../../base, ../../../shared/more.yaml]\n",
			})
			check.NoError(t, os.Symlink("web/stages", "link"))
			before := p.Commit("Link", nil)
			p.Fleet.Out, p.Options.Adopt = []string{c.out}, true
			check.Kind(t, p.TryPromote(promotion.Options{})[0].Err, fault.Options, c.want)
			_, err := write(p)
			check.Kind(t, err, fault.Options, c.want)
			check.Equal(t, "head", p.Head(), before)
			check.Equal(t, "git status", p.Git("status", "--porcelain"), "")
		})
	}
}

func TestOutputBesideTheSourceIsFine(t *testing.T) {
	for _, out := range []string{project.Stage + "/rendered", project.Stage + "-rendered", "web/base/charts/web-out"} {
		t.Run(out, func(t *testing.T) {
			p := project.New(t, nil)
			p.Fleet.Out = []string{out}
			p.Promote()
			check.Contains(t, p.Read(out+"/shop-configmap-web.yaml"), "tier: silver")
		})
	}
}

func TestABranchMovesForAllOfItsStagesOrForNone(t *testing.T) {
	const sound, broken = "resources: [../../base]\n", "resources: [gone.yaml]\n"
	for name, c := range map[string]struct {
		dev, branch string
		want        []promotion.Status
		commits     string
	}{
		"both pass":            {sound, "all", []promotion.Status{promotion.Promoted, promotion.Promoted}, "1"},
		"one fails":            {broken, "all", []promotion.Status{promotion.Failed, promotion.Held}, "0"},
		"two branches":         {sound, "{stage}", []promotion.Status{promotion.Promoted, promotion.Promoted}, "2"},
		"another branch fails": {broken, "{stage}", []promotion.Status{promotion.Failed, promotion.Promoted}, "1"},
	} {
		t.Run(name, func(t *testing.T) {
			p := project.New(t, files{dev + "/kustomization.yaml": c.dev})
			p.Fleet.Stages, p.Fleet.Out, p.Fleet.Branch = []string{project.Stage, dev}, []string{"{stage}"}, c.branch
			var statuses []promotion.Status
			for _, outcome := range p.TryPromote(promotion.Options{}) {
				statuses = append(statuses, outcome.Value.Status)
			}
			check.Equal(t, "dev and prod", statuses, c.want)
			check.Equal(t, "new commits", p.Git("rev-list", "--count", "--all", "^main"), c.commits)
		})
	}
}

func TestARequestIsServedOnce(t *testing.T) {
	p := project.New(t, nil)
	first := p.TryPromote(promotion.Options{Request: promotion.Request{Name: "r1"}})[0].Value
	head := p.Commit("Gold", files{project.Values: "tier: gold\n"})

	again := p.TryPromote(promotion.Options{Request: promotion.Request{Name: "r1"}})[0].Value
	check.Equal(t, "status", again.Status, promotion.Promoted)
	check.Equal(t, "commit, source, head", []string{again.Commit, again.SourceCommit, p.Head()}, []string{first.Commit, first.SourceCommit, head})

	other := p.TryPromote(promotion.Options{Request: promotion.Request{Name: "r2"}})[0].Value
	check.Equal(t, "the parent of another request's commit", p.Git("rev-parse", other.Commit+"^"), head)
}

func TestARefusalWritesNothing(t *testing.T) {
	p := project.New(t, password)
	objects := p.Git("count-objects", "-v")
	check.Kind(t, p.TryPromote(promotion.Options{})[0].Err, fault.Refused, "Secret shop/db")
	_, err := write(p)
	check.Kind(t, err, fault.Refused, "Secret shop/db")
	check.Equal(t, "git objects", p.Git("count-objects", "-v"), objects)
	check.Equal(t, "git status", p.Git("status", "--porcelain"), "")
}

func TestALostLockIsRestoredByTheCommandInTheRefusal(t *testing.T) {
	p := project.New(t, password)
	p.Options.Secrets.Policy = "plain"
	p.Promote()
	p.Remove(project.Lock)
	p.Commit("Tidy", nil)

	err := p.TryPromote(promotion.Options{})[0].Err
	check.Kind(t, err, fault.Refused, "`git checkout ")
	p.Git(strings.Fields(strings.Split(err.Error(), "`")[1])[1:]...)
	p.Commit("Restore", nil)
	check.Equal(t, "status", p.TryPromote(promotion.Options{})[0].Value.Status, promotion.Unchanged)
}

func write(p *project.Project) (*promotion.Plan, error) {
	pass, target := p.Open()
	written := promotion.Write(p.T.Context(), pass, []fleet.Target{target}, p.Options, fleet.Workers{Jobs: 1, Timeout: time.Hour})
	return written[0].Value, written[0].Err
}

func TestWritingGivesTheFilesThatAPromotionCommits(t *testing.T) {
	p := project.New(t, nil)
	before := p.Head()
	check.Equal(t, "changed", check.Value(write(p))(t).Changed, true)
	check.Equal(t, "changed again", check.Value(write(p))(t).Changed, false)
	check.Equal(t, "head", p.Head(), before)
	written := []string{p.Read(project.Manifest), p.Read(project.Lock)}

	p.Remove(project.Out)
	p.Promote()
	check.Equal(t, "the files", []string{p.Read(project.Manifest), p.Read(project.Lock)}, written)
}

func TestWritingToAnEmptiedFolderKeepsItsPasswords(t *testing.T) {
	p := project.New(t, password)
	p.Options.Secrets.Policy = "plain"
	p.Promote()
	p.Remove(project.Out)
	check.Equal(t, "changed", check.Value(write(p))(t).Changed, false)
	check.Equal(t, "git status", p.Git("status", "--porcelain"), "")
}

func TestWritingNeedsNoRepository(t *testing.T) {
	p, out := project.New(t, nil), gitserver.TempDir(t)
	p.Fleet.Out = []string{out}
	check.Value(write(p))(t)
	check.Contains(t, string(check.Value(os.ReadFile(out+"/shop-configmap-web.yaml"))(t)), "tier: silver")
}
