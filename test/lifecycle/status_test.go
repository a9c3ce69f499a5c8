package lifecycle_test

import (
	"strings"
	"testing"

	"github.com/rendergate/rendergate/step"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
	"github.com/rendergate/rendergate/test/harness"
)

func TestStatusNeedsNoKeyAndNoChartRepository(t *testing.T) {
	s := newShop(t)
	s.Commit("Encrypt", sopsFor(s.newRecipient()))
	dev := s.promote("dev", "--chart-version", "1.1.0", "--image", "shop/web=registry.test/shop/web:2")
	prod := s.promote("prod")
	s.Commit("Edit", files{values("prod"): "greeting: hi\n", "README": "unrelated\n"})
	s.charts.Close()
	s.Repo = harness.In(t, s.Dir)

	listed := s.JSON(0, "status")
	check.Equal(t, "the stages", len(listed.Stages), 2)
	status := listed.Stages[0].Status
	check.Equal(t, "dev", []any{status.Commit, status.SourceCommit, status.Source, status.Images, status.Charts},
		[]any{dev.Commit, dev.SourceCommit, "current", []string{"registry.test/shop/web:2"}, dev.Charts})
	check.Equal(t, "dev's time", status.Time[:10], s.Git("log", "-1", "--date=format-local:%F", "--format=%cd", dev.Commit))
	check.Equal(t, "prod", []string{listed.Stages[1].Commit, listed.Stages[1].Status.Source}, []string{prod.Commit, "moved"})

	s.Run(0, "status", "**", "--out", "rendered/{app}/{stage}").Says("STAGE", dev.Commit[:8], "(moved on)", "web 1.1.0", "3 stages: 1 current, 1 moved on, 1 never promoted")
	s.Run(0, "status", "--output", "markdown").Says("| `web/stages/dev` |", "`registry.test/shop/web:2`")
	s.run(2, "status", "prdo").Says("there is no stage web/stages/prdo")
	s.Run(2, "status", "--out", "web").Says("no committed lock")
}

func TestAFolderWhoseStageIsGoneIsToldOfAndRemoved(t *testing.T) {
	s := newShop(t)
	everyStage := []string{"**", "--out", "rendered/{app}/{stage}", "--offline", "--plain-http"}
	s.Run(0, append([]string{"promote"}, everyStage...)...)
	s.Git("rm", "--quiet", "-r", stage("dev"))
	s.Commit("End dev", files{"rendered/web/dev/NOTES.md": "mine\n", "rendered/web/dev/mine.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: mine}\n"})

	const command = "rendergate remove --out rendered/web/dev"
	s.Run(0, append([]string{"verify"}, everyStage...)...).Says("holds stage web/stages/dev, whose source is gone", command)
	s.Run(0, "status").Says("(gone)", command)
	s.Run(2, "remove", "--out", "rendered/web").Says("no committed lock")
	s.Run(2, "remove", stage("prod"), "--out", "rendered/web/dev").Says("holds stage web/stages/dev")

	removed := s.JSON(0, strings.Fields(command)[1:]...).Stages[0]
	check.Equal(t, "the result", []any{removed.Stage, removed.Verdict, len(removed.Changes)}, []any{stage("dev"), step.Removed, 2})
	check.Contains(t, warnings(removed), "keeps mine.yaml")
	check.Equal(t, "what is left", s.Git("ls-files", "rendered/web/dev"), "rendered/web/dev/NOTES.md\nrendered/web/dev/mine.yaml")
	check.Equal(t, "git status", s.Git("status", "--porcelain"), "")
	s.Run(0, append([]string{"verify"}, everyStage...)...).Lacks("gone")
}

func TestAnotherRepositorysStageIsNeverCalledGone(t *testing.T) {
	s, origin := hostedShop(t)
	s.promote("prod", "--push")
	other := harness.NewRepo(t, files{"api/stages/prod/kustomization.yaml": "resources: []\n"})
	for _, repo := range []*harness.Repo{other, harness.In(t, gitserver.TempDir(t))} {
		status := repo.JSON(0, "status", "--repo", origin.AuthURL, "--branch", "stage/prod").Stages[0].Status
		check.Equal(t, "the source and the command", []string{status.Source, status.Remove}, []string{"unknown", ""})
	}
}
