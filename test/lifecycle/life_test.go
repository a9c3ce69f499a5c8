package lifecycle_test

import (
	"strings"
	"testing"

	"github.com/rendergate/rendergate/step"
	"github.com/rendergate/rendergate/test/check"
)

func TestAReleaseGoesThroughItsStagesAndBackWithOnePassword(t *testing.T) {
	s, origin := hostedShop(t)
	s.promote("dev", "--push")
	s.promote("staging", "--push", "--from", "dev")
	first := s.promote("prod", "--push", "--from", "staging", "--set", "replicas=3")
	check.Equal(t, "whether the branch is an orphan", first.Orphan, true)
	password := s.secret(first, "password")
	has := func(result step.StageResult, want string) {
		t.Helper()
		check.Equal(t, "what prod runs", s.runs(result), want)
		check.Equal(t, "prod's password", s.secret(result, "password"), password)
		check.Contains(t, s.committed(result, "deployment-web.yaml"), "replicas: 3")
		check.Equal(t, "origin's branch", origin.Tip(t, "stage/prod"), result.Commit)
		s.shallowClone(origin).run(0, "verify", "prod", "--recorded-source")
	}

	s.promote("dev", "--push", "--chart-version", "1.1.0", "--image", "shop/web=2")
	s.promote("staging", "--push", "--from", "dev")
	s.Commit("Unreleased work", files{"web/base/kustomization.yaml": s.Read(base) + "namePrefix: next-\n"})
	s.Git("push", "--quiet")
	released := s.promote("prod", "--push", "--from", "staging")
	has(released, "1.1.0 shop/web:2 hello")
	check.Equal(t, "what prod carries", released.Carried, []string{"--chart-version 1.1.0", "--image shop/web=2", "--set replicas"})

	s.Git("switch", "--quiet", "--create", "hotfix", released.SourceCommit)
	s.Commit("Hotfix", files{values("prod"): "greeting: fixed\n"})
	s.Git("push", "--quiet", "origin", "hotfix")
	s.Git("switch", "--quiet", "main")
	fixed := s.promote("prod", "--push", "--source", "hotfix", "--carried", "keep")
	has(fixed, "1.1.0 shop/web:2 fixed")
	s.shallowClone(origin).refuses("promote", "prod", "--from", "staging").Says("would undo it", fixed.SourceCommit[:12], "--source "+released.SourceCommit[:12])

	back := s.shallowClone(origin).commits("rollback", "prod", "--push")
	s.Git("fetch", "--quiet")
	has(back, "1.1.0 shop/web:2 hello")
	check.Equal(t, "the promotion that it went back to", back.RolledBackTo, released.Commit)
	has(s.commits("rollback", "prod", "--push"), "1.1.0 shop/web:2 fixed")
	has(s.commits("rollback", "prod", "--push", "--to", first.Commit[:8]), "1.0.0 shop/web:1 hello")
	check.Equal(t, "the earlier promotions", len(s.shallowClone(origin).result("status", "prod", "--history").Status.History), 5)

	s.Git("rm", "--quiet", "-r", stage("prod"))
	s.Commit("End prod", nil)
	var command string
	for _, listed := range s.JSON(0, "status", "--branch", "stage/{stage}").Stages {
		command += listed.Status.Remove
	}
	check.Equal(t, "the command to remove it", command, "rendergate remove --out web --branch stage/prod --push")
	s.Run(0, strings.Fields(command)[1:]...).Says("removed: web/stages/prod", "2 removed", "git revert")
	check.Equal(t, "what is left on origin", s.Git("ls-tree", "-r", origin.Tip(t, "stage/prod")), "")
}

func TestFromStopsAtBadInput(t *testing.T) {
	s := newShop(t)
	s.refuses("promote", "prod", "--from", "staging").Says("web/stages/staging was never promoted", "promote it first")
	s.refuses("promote", "prod", "--from", "stagin").Says("there is no stage web/stages/stagin")
	s.refuses("promote", "prod", "--from", "prod").Says("itself")
	s.refuses("promote", "prod", "--from", stage("dev")).Says("not the path")
	s.refuses("promote", "prod", "--source", "nowhere").Says("--source nowhere", "check the name")
	s.refuses("promote", "prod", "--from", "dev", "--recorded-source").Says("drop")
	s.refuses("promote", "prod", "--current-settings").Says("is for an earlier source")

	s.Write(files{values("staging"): "greeting: draft\n"})
	s.promote("staging")
	s.refuses("promote", "prod", "--from", "staging").Says("uncommitted changes", "commit the source")

	s.where = []string{"--out", "one"}
	s.refuses("promote", "prod", "--from", "staging").Says("put {stage} or {path} in --out")
}

func TestFromTakesNoLaterEditAndSaysSo(t *testing.T) {
	s := newShop(t)
	s.promote("prod", "--image", "shop/web=7")
	s.Commit("For staging", files{values("staging"): "greeting: staged\n"})
	s.promote("staging")
	s.Commit("For prod", files{values("prod"): "greeting: later\n"})

	taken := s.promote("prod", "--from", "staging")
	check.Equal(t, "what prod runs", s.runs(taken), "1.0.0 shop/web:1 hello")
	check.Contains(t, warnings(taken), values("prod")+" changed after the source commit", "--source")
	check.Equal(t, "a second run", s.result("promote", "prod", "--from", "staging").Verdict, step.Unchanged)

	check.Equal(t, "what prod runs", s.runs(s.promote("prod", "--from", "staging", "--source", "HEAD")), "1.0.0 shop/web:1 later")
	check.Equal(t, "a second run", s.result("promote", "prod", "--source", "HEAD").Verdict, step.Unchanged)
}

func TestFromGoesOnOnceAHotfixIsMergedAsItsRefusalSays(t *testing.T) {
	s := newShop(t)
	s.promote("staging")
	s.promote("prod")
	s.promote("prod", "--from", "staging") // Prod's commit is the newer, and has the same files.

	s.Write(files{values("prod"): "greeting: fixed\n"})
	s.promote("prod")
	s.refuses("promote", "prod", "--from", "staging").Says("uncommitted changes, which --from would undo")
	fix := s.Commit("Hotfix", nil)
	s.promote("prod")
	s.refuses("promote", "prod", "--from", "staging").Says("promote web/stages/staging with --source")
	s.run(0, "promote", "prod", "--from", "staging", "--source", fix+"^", "--dry-run").Says("any hotfix that was not copied there is undone")

	s.promote("staging", "--source", s.Head())
	check.Equal(t, "what prod runs", s.runs(s.promote("prod", "--from", "staging")), "1.0.0 shop/web:1 fixed")
}

func TestARangeResolvesAsItDidInTheLockThatIsTaken(t *testing.T) {
	s := newShop(t)
	s.Commit("Follow 1.x", files{base: strings.Replace(s.Read(base), "1.0.0", "1.x", 1)})
	s.promote("staging")
	s.charts.Publish(t, chart("1.3.0"))
	s.Env = append(s.Env, "XDG_CACHE_HOME="+t.TempDir())

	check.Equal(t, "what --from gives", s.runs(s.promote("prod", "--from", "staging")), "1.2.0 shop/web:1 hello")
	check.Equal(t, "what a plain promotion gives", s.runs(s.promote("prod")), "1.3.0 shop/web:1 hello")
	check.Equal(t, "what a rollback gives", s.runs(s.commits("rollback", "prod")), "1.2.0 shop/web:1 hello")
}

func TestAnErrorNamesTheCommitThatItMeans(t *testing.T) {
	s := newShop(t)
	broken := s.Commit("Break prod", files{values("prod"): "greeting: [\n"})
	s.promote("staging")
	s.Commit("Mend prod", files{values("prod"): "greeting: mended\n"})
	s.refuses("promote", "prod", "--from", "staging").Says("at the source commit "+broken[:12]+" that web/stages/staging has: ", values("prod"))
	s.Run(2, "render", stage("prod"), "--offline", "--plain-http", "--source", broken).Says("at the source commit " + broken[:12])
}

func TestADryRunReportsAsTheRealOneAndWritesNothing(t *testing.T) {
	s, origin := hostedShop(t)
	origin.Hook(t, "pre-receive", "exit 1")
	before := s.state()
	s.run(0, "promote", "prod", "--push", "--dry-run").Says("promoted (dry run): ", "would be a new commit on the new orphan branch stage/prod: 2 added").Lacks("pushed")
	s.run(2, "promote", "prod", "--push", "--dry-run", "--secrets", "refuse")
	check.Equal(t, "the repository", s.state(), before)

	s.where = []string{"--out", "out"}
	s.promote("prod")
	s.Commit("Edit", files{values("prod"): "greeting: hi\n"})
	s.promote("prod")
	s.Commit("Edit again", files{values("prod"): "greeting: hey\n"})
	for _, command := range []string{"promote", "rollback", "remove"} {
		before = s.state()
		rehearsed := s.JSON(0, s.args(command, "prod", []string{"--dry-run"})...)
		check.Equal(t, "the repository", s.state(), before)
		check.Equal(t, "the dry run's mark and commit", []any{rehearsed.DryRun, rehearsed.Commit}, []any{true, ""})
		done := s.result(command, "prod")
		done.Commit = ""
		check.Equal(t, "the report of "+command, rehearsed.Stages[0], done)
	}

	s.promote("prod")
	s.Write(files{"out/deployment-web.yaml": "# mine\n", values("prod"): "greeting: ho\n"})
	s.refuses("promote", "prod", "--dry-run").Says("out/deployment-web.yaml")
}
