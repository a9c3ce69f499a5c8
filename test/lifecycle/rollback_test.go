package lifecycle_test

import (
	"strings"
	"testing"

	"github.com/rendergate/rendergate/step"
	"github.com/rendergate/rendergate/test/check"
)

func TestARollbackLeavesOtherAppsAndTodaysPasswordsAlone(t *testing.T) {
	s := newShop(t)
	s.promote("prod", "--set", "token=first-token", "--set", "replicas=2")
	s.promote("dev")
	s.Commit("Edit both", files{values("prod"): "greeting: new\n", values("dev"): "greeting: new\n"})
	s.promote("prod", "--set", "token=second-token", "--set", "replicas=5")
	dev := s.promote("dev")
	rotated := s.promote("prod", "--carried", "keep", "--regenerate", "all")

	back := s.commits("rollback", "prod")
	check.Equal(t, "what prod runs", s.runs(back), "1.0.0 shop/web:1 hello")
	check.Contains(t, s.committed(back, "deployment-web.yaml"), "replicas: 2")
	check.Equal(t, "the secrets", []string{s.secret(back, "password"), s.secret(back, "token")}, []string{s.secret(rotated, "password"), "second-token"})
	check.Equal(t, "what changed for dev", s.Git("diff", "--stat", dev.Commit, "HEAD", "--", dev.Out), "")
	check.Contains(t, s.Git("log", "-1", "--format=%B"), "Roll back web/stages/prod", "Back to: "+back.RolledBackTo)
}

func TestARollbackStopsAtBadInput(t *testing.T) {
	s := newShop(t)
	source := s.Head()
	s.refuses("rollback", "prod").Says("has no lock")
	s.Write(files{values("prod"): "greeting: draft\n"})
	draft := s.promote("prod")
	s.refuses("rollback", "prod").Says("nothing to roll back to", "--source")
	s.Commit("Finish", files{values("prod"): "greeting: done\n"})
	s.promote("prod")
	s.refuses("rollback", "prod").Says(draft.Commit[:12], "uncommitted changes", "--to")
	s.refuses("rollback", "prod", "--to", "0123abcd").Says("--to", "status --history")
	s.refuses("rollback", "prod", "--to", source).Says("has no lock of web/stages/prod", "promote --source")
}

func TestARenamedStageKeepsItsPasswordAndCannotRollBackPastTheRename(t *testing.T) {
	s := newShop(t)
	before := s.promote("prod")
	s.Git("mv", stage("prod"), stage("live"))
	s.Git("mv", "rendered/web/prod", "rendered/web/live")
	const lockFile = "rendered/web/live/.rendergate.lock"
	renamed := strings.Replace(s.Read(lockFile), "stage: "+stage("prod"), "stage: "+stage("live"), 1)
	s.Commit("Rename prod to live", files{lockFile: renamed})

	after := s.promote("live")
	check.Equal(t, "the password", s.secret(after, "password"), s.secret(before, "password"))
	s.refuses("rollback", "live").Says("past a rename").Lacks("--source")
}

func TestAMergedPullRequestIsOnePromotionAndAPulledOneIsNotSkipped(t *testing.T) {
	s := newShop(t)
	greet := func(word string) step.StageResult {
		s.Commit("Greet", files{values("prod"): "greeting: " + word + "\n"})
		return s.promote("prod")
	}
	greet("deployed")
	s.Git("switch", "--quiet", "--create", "proposal")
	greet("never-deployed")
	greet("merged")
	s.Git("switch", "--quiet", "main")
	s.Git("merge", "--quiet", "--no-ff", "--message", "Merge pull request", "proposal")
	check.Equal(t, "what prod runs", s.runs(s.commits("rollback", "prod")), "1.0.0 shop/web:1 deployed")

	s.Git("switch", "--quiet", "--create", "theirs")
	greet("second-last")
	greet("last")
	s.Git("switch", "--quiet", "main")
	s.Commit("Local work", files{"README": "hello\n"})
	s.Git("merge", "--quiet", "--message", "Merge branch 'main' of example.test:shop", "theirs")
	check.Equal(t, "what prod runs", s.runs(s.commits("rollback", "prod")), "1.0.0 shop/web:1 second-last")
}

func sopsFor(recipient string) files {
	return files{"rendergate.yaml": "secrets: {policy: sops, recipients: [" + recipient + "]}\n"}
}

func TestAnOlderSourceChangesNeitherThePolicyNorTheRecipients(t *testing.T) {
	s := newShop(t)
	inClear := s.promote("prod")
	departed, present := s.newRecipient(), s.newRecipient()
	s.Commit("Encrypt", sopsFor(departed))
	early := s.promote("prod")
	s.Commit("Change keys", sopsFor(present))
	s.promote("prod")

	stays := func(result step.StageResult) {
		t.Helper()
		check.Equal(t, "the lock's recipients", s.lock(result).Secrets.Recipients, []string{present})
		check.Contains(t, s.committed(result, "secret-db.yaml"), "ENC[", present)
		s.run(0, "verify", "prod", "--recorded-source")
		check.Equal(t, "a promotion of the recorded source", s.result("promote", "prod", "--recorded-source").Verdict, step.Unchanged)
	}
	back := s.commits("rollback", "prod", "--to", inClear.Commit)
	check.Contains(t, warnings(back), "the secrets settings of the last promotion stay (policy sops)", "--current-settings")
	stays(back)
	stays(s.promote("prod", "--source", early.SourceCommit))
	s.refuses("rollback", "prod", "--secrets", "plain").Says("would weaken the policy sops", "--current-settings")

	// A pipeline goes back by checking out the older commit.
	s.Git("worktree", "add", "--quiet", "--detach", "old", inClear.SourceCommit)
	s.Run(0, "promote", "old/"+stage("prod"), "--out", inClear.Out, "--offline", "--plain-http").Says("settings of the last promotion stay")
	check.Contains(t, s.Read(inClear.Out+"/secret-db.yaml"), "ENC[", present)
}

func TestCurrentSettingsChangeAStageWithoutShippingMain(t *testing.T) {
	s := newShop(t)
	departed, present := s.newRecipient(), s.newRecipient()
	s.Commit("Encrypt", sopsFor(departed))
	released := s.promote("prod")
	s.Commit("Move on", files{
		"rendergate.yaml": sopsFor(present)["rendergate.yaml"] + "ignore:\n- paths: [/spec/replicas]\n", values("prod"): "greeting: [unreleased\n",
	})

	holds := func(result step.StageResult, greeting string) {
		t.Helper()
		locked := s.lock(result)
		check.Equal(t, "what prod runs", s.runs(result), "1.0.0 shop/web:1 "+greeting)
		check.Equal(t, "the recipients and the rules", []any{locked.Secrets.Recipients, len(locked.Ignore)}, []any{[]string{present}, 1})
		s.run(0, "verify", "prod", "--recorded-source")
		check.Equal(t, "whether the lock is proof enough", s.result("verify", "prod", "--recorded-source", "--if-changed").Skipped, true)
	}
	holds(s.promote("prod", "--recorded-source", "--current-settings"), "hello")
	for _, flags := range []string{"--recorded-source", "--recorded-source --current-settings"} {
		check.Equal(t, "promote "+flags, s.result("promote", "prod", strings.Fields(flags)...).Verdict, step.Unchanged)
	}

	s.Git("switch", "--quiet", "--create", "hotfix", released.SourceCommit)
	s.Commit("Hotfix", files{values("prod"): "greeting: fixed\n"})
	s.Git("switch", "--quiet", "main")
	holds(s.promote("prod", "--source", "hotfix"), "fixed")

	s.Commit("Catch up, and drop the rule", files{"rendergate.yaml": sopsFor(present)["rendergate.yaml"], values("prod"): "greeting: next\n"})
	check.Equal(t, "the rules once the source has caught up", len(s.lock(s.promote("prod", "--source", "main")).Ignore), 0)
}

func TestAWorkTreeChangesTheSecretsSettingsOnlyIfItHasEditedThem(t *testing.T) {
	s := newShop(t)
	s.where = []string{"--branch", "stage/prod"}
	inClear := s.Head()
	first, second := s.newRecipient(), s.newRecipient()
	s.Commit("Encrypt", sopsFor(first))
	s.promote("prod")
	recipients := func() []string { return s.lock(s.promote("prod")).Secrets.Recipients }

	s.Git("switch", "--quiet", "--create", "hotfix", inClear)
	s.Write(files{stage("prod") + "/rendergate.yaml": "charts: [{values: {greeting: hi}}]\n"})
	check.Equal(t, "the recipients of an older work tree with an edit", recipients(), []string{first})
	s.Commit("Hotfix", nil)
	check.Equal(t, "the recipients of a hotfix", recipients(), []string{first})
	s.run(0, "verify", "prod")
	s.Commit("Change keys here", sopsFor(second))
	check.Equal(t, "the recipients of a hotfix that changes them", recipients(), []string{second})
}

func TestTheSameCommitKeepsAPolicyFromFlagsAndUncommittedSettings(t *testing.T) {
	s := newShop(t)
	s.where = []string{"--branch", "stage/{stage}"}
	first, second := s.newRecipient(), s.newRecipient()
	s.promote("staging")
	s.promote("prod", "--secrets", "sops", "--age-recipient", first)
	staysAsItIs := func() {
		t.Helper()
		s.run(0, "verify", "prod", "--recorded-source")
		check.Equal(t, "--from", s.result("promote", "prod", "--from", "staging").Verdict, step.Unchanged)
	}
	staysAsItIs()

	s.Write(sopsFor(second))
	check.Contains(t, warnings(s.promote("prod", "--recorded-source", "--current-settings")), "rendergate.yaml is not committed")
	staysAsItIs()
}

func TestARollbackFromALockOfFormatOneBringsBackNoAllow(t *testing.T) {
	s := newShop(t)
	recipient := s.newRecipient()
	s.Commit("Allow", files{"rendergate.yaml": "secrets: {policy: sops, recipients: [" + recipient + "], allow: [{kind: Secret, name: db}]}\n"})
	s.promote("prod")
	s.Commit("Allow no more", sopsFor(recipient))
	encrypted := s.promote("prod")
	name := encrypted.Out + "/.rendergate.lock"
	s.Write(files{name: strings.Replace(s.Read(name), "format: 2", "format: 1", 1)})
	s.Git("commit", "--quiet", "--all", "--amend", "--no-edit")
	check.Contains(t, s.committed(s.commits("rollback", "prod"), "secret-db.yaml"), "password: ENC[")
}

func TestARollbackTellsOfTheSecretsThatItChangesOrLacks(t *testing.T) {
	s := newShop(t)
	s.promote("prod", "--set", "token=from-a-flag")
	s.Commit("Into the source", files{values("prod"): "token: first\n"})
	s.promote("prod", "--carried", "drop")
	check.Contains(t, warnings(s.commits("rollback", "prod")), "also had --set token, which is secret", "changes the Secret db stringData.token")
}
