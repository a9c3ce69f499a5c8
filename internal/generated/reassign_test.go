package generated

import (
	"testing"

	"github.com/rendergate/rendergate/test/check"
)

func TestAValueFollowsItsPlaceToAnotherCall(t *testing.T) {
	a, b := random("a", pwA), random("b", pwB)
	unseen := func(file, text string) draw {
		return draw{key: file + "/key/genPrivateKey(ecdsa)", text: text, unseen: true}
	}
	for _, test := range []struct {
		name    string
		history []render
		now     render
		// want has the recorded values by name, or is nil if none is to move.
		want map[string]string
	}{
		{"nothing changed", []render{dbWithA}, dbWithA, nil},
		{"another length", []render{dbWithA}, dbLonger, nil},
		{"a new password elsewhere", []render{dbWithA}, renders(secret("cache", "token", pwZ), random("z", pwZ)), nil},
		{"a regenerated one", []render{dbWithA}, dbWithZ.regenerating(All), nil},
		{"a new last user", []render{users("a", pwA)}, users("a", pwA, "z", pwZ), nil},
		{"an idle user is back", []render{users("a", pwA, "b", pwB), users("a", pwA)}, users("a", pwA, "b", pwB), nil},

		{"a renamed variable", []render{dbWithA}, renders(secret("db", "password", pwZ), random("renamed", pwZ)),
			map[string]string{named("renamed"): pwA}},
		{"a variable renamed while it was idle", []render{dbWithA, nothing}, renders(secret("db", "password", pwZ), random("renamed", pwZ)),
			map[string]string{named("renamed"): pwA}},
		{"two swapped calls", []render{renders(secret("db", "a", pwA, "b", pwB), a, b)}, renders(secret("db", "a", pwB, "b", pwA), a, b),
			map[string]string{named("a"): pwB, named("b"): pwA}},
		{"one call that became two", []render{renders(secret("db", "a", pwA, "b", pwA), a)}, renders(secret("db", "a", pwA, "b", pwB), a, b),
			map[string]string{named("a"): pwA, named("b"): pwA}},
		{"a user put first", []render{users("a", pwA, "b", pwB)}, users("z", pwA, "a", pwB, "b", pwZ),
			map[string]string{named("[1]"): pwA, named("[2]"): pwB}},
		{"the first user removed", []render{users("a", pwA, "b", pwB)}, users("b", pwA),
			map[string]string{named("[0]"): pwB, named("[0]") + "~spare1": pwA}},
		{"a new user at an idle one's position", []render{users("a", pwA, "b", pwB), users("a", pwA)}, users("a", pwA, "z", pwB),
			map[string]string{named("[0]"): pwA, named("[1]") + "~spare1": pwB}},
		{"a key that no field shows, in a moved file", []render{renders(configMap("ca"), unseen("old.yaml", pwA))}, renders(configMap("ca"), unseen("new.yaml", pwZ)),
			map[string]string{"web:new.yaml/key/genPrivateKey(ecdsa)": pwA}},
	} {
		t.Run(test.name, func(t *testing.T) {
			evidence := promoted(t, test.history...).evidence(t, test.now)
			recorded, moved := Reassign(evidence)
			check.Equal(t, "moved", moved, test.want != nil)
			if moved {
				check.Equal(t, "values", textsOf(recorded), test.want)
			} else {
				check.Equal(t, "values", len(recorded), len(evidence.Locked)-len(evidence.Regenerated))
			}
		})
	}
}
