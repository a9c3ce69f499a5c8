package secrets_test

import (
	"strings"
	"testing"

	"github.com/rendergate/rendergate/test/gitserver"
	"github.com/rendergate/rendergate/test/harness"
)

// People revert, merge and squash promotions as they do any commit.

// underEachPolicy runs a test under each policy that commits a password.
func underEachPolicy(t *testing.T, name string, chart files, test func(t *testing.T, a *app)) {
	for policy, start := range map[string]func(*testing.T, files) *app{"plain": newPlainApp, "sops": newSopsApp, "sealed": newSealedApp} {
		t.Run(name+" under "+policy, func(t *testing.T) {
			t.Parallel()
			test(t, start(t, chart))
		})
	}
}

// warnings promotes, and gives what the promotion warned of.
func (a *app) warnings() string {
	a.T.Helper()
	return strings.Join(a.JSON(0, a.args("promote", nil)...).Stages[0].Warnings, "\n")
}

func TestARevertedPasswordIsPointedOutInHistory(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		promotedBefore bool
		afterwards     files
	}{
		"the first promotion":      {},
		"a later promotion":        {promotedBefore: true},
		"with other commits since": {promotedBefore: true, afterwards: files{"more.yaml": configMap("more", "a: b")}},
	} {
		underEachPolicy(t, name, files{"app.yaml": configMap("app", "a: b")}, func(t *testing.T, a *app) {
			if test.promotedBefore {
				a.promote(0)
			}
			a.edit(files{"db.yaml": secret("db", "password: "+password)})
			if warnings := a.warnings(); warnings != "" {
				t.Fatalf("a password with no past got %q", warnings)
			}
			holder, old := a.Head(), a.value("db/password")
			a.Git("revert", "--no-edit", holder)
			if test.afterwards != nil {
				a.edit(test.afterwards)
			}
			warnings := a.warnings()
			if !strings.Contains(warnings, holder[:12]) || strings.Contains(warnings, old) {
				t.Fatalf("wanted %s, and no password, in %q", holder[:12], warnings)
			}
			a.edit(files{"app.yaml": configMap("app", "a: c")})
			if warnings := a.warnings(); strings.Contains(warnings, holder[:12]) {
				t.Errorf("the next promotion warned again: %q", warnings)
			}
		})
	}
}

func TestARevertedPasswordThatIsStillLiveCanBeTakenBack(t *testing.T) {
	t.Parallel()
	a := newSopsApp(t, files{"app.yaml": configMap("app", "a: b")})
	a.promote(0)
	a.edit(files{"db.yaml": secret("db", "password: "+password)})
	a.promote(0)
	before := a.data()
	a.apply()
	a.Git("revert", "--no-edit", "HEAD")
	a.showsNoPassword(a.refuses().Says(wouldReplaceLive, "Secret shop/db data.password", "--adopt"), before)
	a.promote(0, "--adopt")
	a.changed(before)
}

// mergeTwoPromotions leaves a merge whose lock is in conflict, and gives the data of both sides.
func (a *app) mergeTwoPromotions() map[string]string {
	a.T.Helper()
	a.promote(0)
	a.Git("branch", "other")
	both := map[string]string{}
	for _, side := range [][2]string{{"other", "mail"}, {"main", "cache"}} {
		branch, name := side[0], side[1]
		a.Git("checkout", "--quiet", branch)
		a.edit(files{name + ".yaml": secret(name, "password: "+password, "url: db://app:"+bareDraw+"@db")})
		a.promote(0)
		both = with(both, a.data())
	}
	if _, err := gitserver.Try(a.Dir, "merge", "other"); err == nil || !strings.Contains(a.Read(lockFile), "<<<<<<<") {
		a.T.Fatalf("wanted a conflict in the lock, got %v", err)
	}
	return both
}

func TestAConflictedLockSaysHowToKeepBothSides(t *testing.T) {
	t.Parallel()
	underEachPolicy(t, "during the merge", files{"db.yaml": secret("db", "password: "+password)}, func(_ *testing.T, a *app) {
		both := a.mergeTwoPromotions()
		a.showsNoPassword(a.refuses().Says("git checkout --ours", lockFile, "commit", "promote"), both)
	})
}

func TestEitherSideOfAMergedLockKeepsThePasswordsOfBoth(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		side       string
		afterwards files
	}{
		"ours":                 {side: "--ours"},
		"theirs":               {side: "--theirs"},
		"with a commit on top": {side: "--ours", afterwards: files{"more.yaml": configMap("more", "a: b")}},
	} {
		underEachPolicy(t, name, files{"db.yaml": secret("db", "password: "+password)}, func(_ *testing.T, a *app) {
			both := a.mergeTwoPromotions()
			a.Git("checkout", test.side, lockFile)
			a.Commit("Merge", nil)
			if test.afterwards != nil {
				a.edit(test.afterwards)
			}
			a.showsNoPassword(a.promote(0), both)
			a.changed(both)
			a.isAtRest()
			if a.identity != nil {
				a.gitLacks(passwordsIn(both)...)
			}
		})
	}
}

func TestASourceCommitThatHistoryHasLostIsRecordedAnew(t *testing.T) {
	t.Parallel()
	squash := [][]string{{"merge", "--squash", "change"}, {"commit", "--message", "Squashed"}}
	for name, test := range map[string]struct {
		merge [][]string
		// authors is the checkout that made the lost commit, and so still has it.
		authors, recordsAnew bool
	}{
		"squashed":                         {merge: squash, recordsAnew: true},
		"squashed, in the author's folder": {merge: squash, authors: true, recordsAnew: true},
		"rebased":                          {merge: [][]string{{"cherry-pick", "main..change"}}, recordsAnew: true},
		"merged":                           {merge: [][]string{{"merge", "--no-edit", "change"}}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newPlainApp(t, files{"db.yaml": secret("db", "password: "+password)})
			a.Git("checkout", "--quiet", "-b", "change")
			a.edit(files{"more.yaml": configMap("more", "a: b")})
			a.promote(0)
			before := a.data()
			a.Git("checkout", "--quiet", "main")
			a.Commit("Meanwhile", files{"README.md": "Shop\n"})
			for _, command := range test.merge {
				a.Git(command...)
			}
			a.Git("branch", "-D", "change")
			if !test.authors {
				a.Git("reflog", "expire", "--expire=now", "--all")
				a.Git("gc", "--quiet", "--prune=now")
				a.Repo = harness.In(t, gitserver.Clone(t, a.Dir))
			}

			source := a.Head()
			outcome := a.promote(0)
			if recorded := strings.Contains(a.Read(lockFile), source); recorded != test.recordsAnew {
				t.Fatalf("the lock has the new commit: %v, after %s", recorded, outcome)
			}
			a.changed(before)
			a.verify(0, "--recorded-source")
			a.isAtRest()
		})
	}
}

func TestAMergeThatDropsOneSideOfASecretKeepsItsPassword(t *testing.T) {
	t.Parallel()
	chart := files{"db.yaml": secret("db", "admin: "+password, "{{- range .Values.users }}", "{{ . }}: "+password, "{{- end }}")}
	underEachPolicy(t, "ours", chart, func(_ *testing.T, a *app) {
		a.promote(0)
		a.Git("checkout", "--quiet", "-b", "change")
		a.edit(files{values: "users: [ann]"})
		a.promote(0)
		theirs := a.data()
		a.Git("checkout", "--quiet", "main")
		a.edit(files{values: "users: [bob]"})
		a.promote(0)
		both := with(theirs, a.data())
		a.Git("merge", "--strategy=ours", "--no-edit", "change")
		a.edit(files{values: "users: [ann, bob]"})
		a.promote(0).Says("taken from the lock of commit")
		a.changed(both)
		a.isAtRest()
	})
}
