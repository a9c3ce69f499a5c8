package lifecycle_test

import (
	"fmt"
	"testing"

	"github.com/rendergate/rendergate/step"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
)

// squash merges a pull request as a git host does, and deletes its branch.
func squash(t *testing.T, origin *gitserver.Repo, branch, target string) {
	t.Helper()
	dir := gitserver.Clone(t, origin.AuthURL, "--branch", target)
	gitserver.Git(t, dir, "merge", "--quiet", "--squash", "origin/"+branch)
	gitserver.Commit(t, dir, "Merge the pull request", nil)
	gitserver.Git(t, dir, "push", "--quiet", "origin", target, ":"+branch)
}

func TestAPullRequestsBranchStartsFromTheStagesAndKeepsItsPassword(t *testing.T) {
	s, origin := hostedShop(t)
	key := gitserver.NewSigningKey(t, gitserver.SSH, "")
	s.Env = append(s.Env, "RENDERGATE_SIGNING_KEY="+key.Private)
	onStage := s.where
	s.where = []string{"--branch", "promote/{stage}", "--start-from", "stage/{stage}", "--out", "{app}", "--push"}

	s.refuses("promote", "prod", "--secrets", "refuse")
	check.Equal(t, "the target after a refusal", origin.Tip(t, "stage/prod"), "")

	s.refuses("promote", "prod", "--start-from", "origin/stage/prod").Says("write stage/prod")

	first := s.promote("prod")
	check.Contains(t, warnings(first), "the branch stage/prod does not exist")
	check.Equal(t, "where the branch is from", []any{first.StartedFrom, first.Orphan}, []any{"stage/prod", false})
	check.Equal(t, "the first commit's parent", s.Git("rev-parse", first.Commit+"^"), origin.Tip(t, "stage/prod"))
	check.Equal(t, "the target's files", gitserver.Git(t, origin.Dir, "ls-tree", "stage/prod"), "")
	key.Verify(t, origin.Dir, first.Commit, first.Commit+"^")
	squash(t, origin, "promote/prod", "stage/prod")

	s.Git("fetch", "--quiet", "--prune")
	same := s.result("promote", "prod")
	check.Equal(t, "with nothing to propose", []any{same.Verdict, same.Branch, origin.Tip(t, "promote/prod")}, []any{step.Unchanged, "stage/prod", ""})

	// The checkout still has the merged branch, and a job with no checkout has nothing.
	for _, flags := range [][]string{nil, {"--repo", origin.AuthURL}} {
		s.Commit("Edit", files{values("prod"): fmt.Sprintf("replicas: %d\n", len(flags))})
		s.Git("push", "--quiet", "origin", "main")
		next := s.promote("prod", flags...)
		s.Git("fetch", "--quiet", "origin", "promote/prod")
		check.Equal(t, "the commit's parent", s.Git("rev-parse", next.Commit+"^"), origin.Tip(t, "stage/prod"))
		check.Equal(t, "the password", s.secret(next, "password"), s.secret(first, "password"))
		key.Verify(t, origin.Dir, next.Commit)
		squash(t, origin, "promote/prod", "stage/prod")
	}
	gitserver.Fsck(t, s.Dir)
	s.where = onStage
	s.shallowClone(origin).run(0, "verify", "prod", "--recorded-source")
}

func TestAPullRequestTakesWhatItsSiblingHasMerged(t *testing.T) {
	s, origin := hostedShop(t)
	s.promote("staging", "--push", "--image", "shop/web=2")
	s.promote("prod", "--push")
	onStage := s.where
	s.where = []string{"--branch", "promote/{stage}", "--start-from", "stage/{stage}", "--out", "{app}", "--push"}
	s.promote("staging", "--image", "shop/web=3")
	job := s.shallowClone(origin)
	check.Equal(t, "what prod gets", job.runs(job.promote("prod", "--from", "staging")), "1.0.0 shop/web:2 hello")

	proposing := s.where
	s.where = onStage
	s.promote("prod", "--push", "--image", "shop/web=9")
	s.where = proposing
	check.Contains(t, warnings(s.result("promote", "prod", "--from", "staging")), "lacks the last promotion", "will conflict")
}

func TestABadSigningKeyStopsBeforeAnythingIsWritten(t *testing.T) {
	s := newShop(t)
	clean := s.Env
	s.Env = append(s.Env, "RENDERGATE_SIGNING_KEY=/home/me/.ssh/id_ed25519")
	s.refuses("promote", "prod").Says("RENDERGATE_SIGNING_KEY holds no SSH or OpenPGP private key")
	s.refuses("promote", "prod", "--dry-run")

	s.Env = clean
	s.Git("config", "commit.gpgsign", "true")
	check.Contains(t, warnings(s.promote("prod")), "the commit is not signed")
}
