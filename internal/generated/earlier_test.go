package generated

import (
	"testing"

	"github.com/rendergate/rendergate/test/check"
)

func TestAValueThatAMergeLostIsTakenFromAnEarlierLock(t *testing.T) {
	unrelated := promoted(t, renders(secret("db", "password", pwB), random("password", pwB))).lock
	history := []Earlier{{Commit: "newer", Values: unrelated}, {Commit: "older", Values: promoted(t, dbWithA).lock}}

	values, warnings := Recover(folder{manifests: dbWithA.manifests}.evidence(t, dbWithZ), history)
	check.Equal(t, "values", textsOf(values), map[string]string{named("password"): pwA})
	checkLines(t, "warnings", warnings, "the lock of commit older")

	values, _ = Recover(folder{}.evidence(t, dbWithZ), history)
	check.Equal(t, "values that no manifest shows", values, nil)
	values, _ = Recover(folder{manifests: dbWithA.manifests}.evidence(t, dbWithZ.regenerating(All)), history)
	check.Equal(t, "values that are regenerated", values, nil)
}

func TestANewPasswordAfterARevertNamesTheCommitWithTheOldOne(t *testing.T) {
	lock := promoted(t, dbWithA).lock
	history := []Earlier{{Commit: "newer", Values: lock}, {Commit: "older", Values: lock}}
	for _, test := range []struct {
		name string
		now  render
		want []string
	}{
		{"the same field", dbWithZ, []string{"`git checkout newer -- out/lock`"}},
		{"another field", renders(secret("cache", "token", pwZ), random("z", pwZ)), nil},
		{"regenerated", dbWithZ.regenerating(All), nil},
	} {
		t.Run(test.name, func(t *testing.T) {
			checkLines(t, "warnings", LostWarnings(folder{}.evidence(t, test.now), history, "out/lock"), test.want...)
		})
	}
}

func TestHistoryIsReadOnlyForANewPassword(t *testing.T) {
	check.Equal(t, "a new password", WantsHistory(folder{}.evidence(t, dbWithA)), true)
	check.Equal(t, "a replayed one", WantsHistory(promoted(t, dbWithA).evidence(t, dbWithA)), false)
	name := renders(configMap("job", "id", "abcde"), suffix("randAlpha(5)", "abcde"))
	check.Equal(t, "a new public value", WantsHistory(folder{}.evidence(t, name)), false)
}
