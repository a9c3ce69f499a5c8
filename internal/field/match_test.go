package field

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/test/check"
)

// filled writes the passwords into a field's text.
var filled = strings.NewReplacer("$A", pwA, "$B", pwB, "$C", pwC, "$Z", pwZ).Replace

func matcherOf(now, before *Index) *Matcher {
	return NewMatcher(NewOwners(now, passwords), NewOwners(before, passwords))
}

func TestAPlaceIsMatchedByItsOwner(t *testing.T) {
	for _, test := range []struct {
		name, before, now string
		// want is what stood before where $Z stands now.
		want    string
		certain bool
	}{
		{"a one-word field", "$A", "$Z", "$A", true},
		{"a field that held a phrase", "correct horse", "$Z", "correct horse", true},
		{"a word that has become a document", "$A", `{"password":"$Z"}`, "$A", false},
		{"a URL whose host changed", "db://app:$A@old/shop", "db://app:$Z@new/shop", "$A", true},
		{"a line among others", "a=$A\nb=$B\n", "new=1\nb=$Z\na=$A\n", "$B", true},
		{"a line whose password has delimiters", "a=1\nb=x/y z\n", "a=1\nb=$Z\n", "x/y z", true},
		{"an INI section", "[a]\npw=$A\n[b]\npw=$B\n", "[b]\npw=$Z\n[a]\npw=$A\n", "$B", true},
		{"an indented block", "a {\n  pw $A\n}\nb {\n  pw $B\n}\n", "b {\n  pw $Z\n}\na {\n  pw $A\n}\n", "$B", true},
		{"a key of a document", "a: {pw: $A}\nb: {pw: $B}\n", `{"b":{"pw":"$Z"},"a":{"pw":"$A"}}`, "$B", true},
		{"a named item that moved", "[{name: a, pw: $A}, {name: b, pw: $B}]", "[{name: z, pw: $A}, {name: a, pw: $Z}, {name: b, pw: $C}]", "$A", true},
		{"a name counts for more than the rest", "[{user: a, x: 1, y: 1, pw: $A}, {user: b, x: 2, y: 2, pw: $B}]", "[{user: b, x: 1, y: 1, pw: $Z}, {user: a, x: 2, y: 2, pw: $C}]", "$B", true},
		{"an item with no name", "[{db: a, pw: $A}, {db: b, pw: $B}]", "[{db: b, pw: $Z}, {db: a, pw: $C}]", "$B", true},
		{"a record in a line", "user=a,pw=$A;user=b,pw=$B", "user=b,pw=$Z;user=a,pw=$C", "$B", true},
		{"a statement in a line", "role a with pw $A; role b with pw $B", "role z with pw $A; role a with pw $Z; role b with pw $C", "$A", true},
		{"an item that two fields name together", "[{user: a, db: x, pw: $C}, {user: b, db: x, pw: $A}, {user: b, db: y, pw: $B}, {user: a, db: y, pw: 1}]",
			"[{user: a, db: x, pw: $C}, {user: b, db: y, pw: $Z}, {user: b, db: x, pw: $B}, {user: a, db: y, pw: 1}]", "$B", true},
		{"a line of a block, which may belong to the name above or below", "[s]\npw=1\nuser=a\npw=$B\nuser=b\npw=$C\nuser=c\npw=$Z\nuser=d",
			"[s]\npw=1\nuser=a\npw=$C\nuser=c\npw=$B\nuser=b\npw=$Z\nuser=d", "$Z", false},
		{"a bare list that is as long", "[$A, $B]", "[$A, $Z]", "$B", true},
		{"an item that keeps all but its name", "[{db: x, name: a, pw: $A}]", "[{db: x, name: b, pw: $Z}]", "$A", false},
		{"a bare list that has grown", "[$A, $B]", "[$A, $Z, $C]", "$B", false},
		{"an item whose only name changed", "[{name: a, pw: $A}]", "[{name: b, pw: $Z}]", "$A", false},

		{"a new line", "a=$A\n", "a=$A\nb=$Z\n", "", false},
		{"a new section", "[a]\npw=$A\n", "[z]\npw=$Z\n[a]\npw=$A\n", "", false},
		{"a new named item", "[{name: a, pw: $A}]", "[{name: z, pw: $Z}, {name: a, pw: $A}]", "", false},
		{"a new item in a bare list", "[$A, $B]", "[$Z, $A, $B]", "", false},
		{"a setting that was empty", "a=1\npw=\n", "a=1\npw=$Z\n", "", false},
		{"a field that was empty", "", "$Z", "", false},
	} {
		t.Run(test.name, func(t *testing.T) {
			now := holding(t, filled(test.now))
			match, found := matcherOf(now, holding(t, filled(test.before))).Match(slotOf(t, now, config, pwZ))
			check.Equal(t, "found", found, test.want != "")
			if found {
				check.Equal(t, "what stood there", match.Text, filled(test.want))
				check.Equal(t, "certain", match.Certain, test.certain)
			}
		})
	}
}

func TestAPasswordThatHoldsItsSeparatorIsMatchedWhole(t *testing.T) {
	const password = `a;b c@d"e`
	for _, format := range []string{"host=%s;password=%s", "host=%s password=%s ssl=on", "db://%s:pw:%s@host", "host=%s\npassword=\"%s\"\n"} {
		generated := map[string]bool{password: true}
		before, now := holding(t, fmt.Sprintf(format, "old", password)), holding(t, fmt.Sprintf(format, "new", password))
		match, _ := NewMatcher(NewOwners(now, generated), NewOwners(before, generated)).Match(slotOf(t, now, config, password))
		check.Equal(t, format, match.Text, password)
	}
}

func TestAnItemOfAManifestsListIsMatchedByItsOtherFields(t *testing.T) {
	users := func(items string) *Index {
		return indexOf(t, filled("{apiVersion: example.com/v1, kind: Database, metadata: {name: db}, users: ["+items+"]}"))
	}
	now := users("{login: b, pw: $Z}, {login: a, pw: $C}")
	slot := slotOf(t, now, ID{Object: now.Objects()[0].ID, Path: "users[0].pw"}, pwZ)
	match, _ := matcherOf(now, users("{login: a, pw: $A}, {login: b, pw: $B}")).Match(slot)
	check.Equal(t, "the match", []any{match.Field.Path, match.Text, match.Certain}, []any{"users[1].pw", pwB, true})
}

func TestAPasswordWithNoMatchMayStillDisplaceOne(t *testing.T) {
	for _, test := range []struct {
		name, before, now string
		want              bool
	}{
		{"its setting was renamed", "host=db\npass=old\n", "host=db\npassword=$Z\n", true},
		{"it gained quotes", "host=db\npass=old\n", "host=db\npass=\"$Z\"\n", true},
		{"its document's key was renamed", `{"host":"db","pass":"old"}`, `{"host":"db","password":"$Z"}`, true},
		{"it is only added", "host=db\n", "host=db\npassword=$Z\n", false},
		{"another setting changed", "host=db\nport=1\n", "host=db\nport=2\npassword=$Z\n", false},
		{"a comment has gone", "# old words\nhost=db\n", "host=db\npassword=$Z\n", false},
		{"the field was empty", "", "password=$Z\n", false},
	} {
		t.Run(test.name, func(t *testing.T) {
			now := holding(t, filled(test.now))
			check.Equal(t, "displaces", matcherOf(now, holding(t, test.before)).Displaces(slotOf(t, now, config, pwZ)), test.want)
		})
	}
}

func TestAnOwnerIsTheSameInALaterRender(t *testing.T) {
	for _, test := range []struct{ name, before, now string }{
		{"lines", "a=$A\nb=$B\n", "new=1\nb=$B\na=$A\n"},
		{"sections", "[a]\npw=$A\nport=1\n[b]\npw=$B\n", "[b]\npw=$B\n[a]\npw=$A\nport=2\n"},
		{"keys", `{"a":"$A","b":"$B"}`, "b: $B\na: $A\nc: 1\n"},
		{"named items", "[{name: a, port: 1, pw: $A}, {name: b, port: 2, pw: $B}]", "[{name: z, pw: $Z}, {name: b, port: 2, pw: $B}, {name: a, port: 3, pw: $A}]"},
		{"items with no name", "[{db: a, pw: $A}, {db: b, pw: $B}]", "[{db: b, pw: $B}, {db: a, pw: $A}]"},
		{"statements in a line", "role a with pw $A; role b with pw $B", "role z with pw $Z; role b with pw $B; role a with pw $A"},
		{"items with two passwords", "[{db: a, pw: $A, key: $C}, {db: b, pw: $B}]", "[{db: a, pw: $A, key: $Z}, {db: b, pw: $B}]"},
	} {
		t.Run(test.name, func(t *testing.T) {
			ownerOf := func(text, password string) string {
				index := holding(t, filled(text))
				return NewOwners(index, passwords).Owner(slotOf(t, index, config, password))
			}
			for _, password := range []string{pwA, pwB} {
				check.Equal(t, "the owner of "+password, ownerOf(test.now, password), ownerOf(test.before, password))
			}
			if owner := ownerOf(test.now, pwA); owner == ownerOf(test.now, pwB) {
				t.Fatalf("two passwords have the owner %q", owner)
			}
		})
	}
}

func TestOnlyPositionTellsTheItemsOfABareListApart(t *testing.T) {
	for text, want := range map[string]bool{
		"[$A, $B]": true,
		"$A\n$B\n": true,
		"$A,$B":    true,
		"[{on: true, pw: $A}, {on: true, pw: $B}]": true,
		"$A":                                     false,
		"[$A]":                                   false,
		"[$A, plain]":                            false,
		"a=$A\nb=$B\n":                           false,
		"[{name: a, pw: $A}, {name: b, pw: $B}]": false,
	} {
		index := holding(t, filled(text))
		check.Equal(t, text, NewOwners(index, passwords).IsBare(slotOf(t, index, config, pwA)), want)
	}
}

// A password that is not matched with itself would stop a promotion that changes nothing.
func FuzzAnUnchangedFieldMatchesItself(f *testing.F) {
	for _, test := range splits {
		f.Add(test.text, "")
		f.Add(test.text+"\npassword=", ";"+test.text)
	}
	f.Fuzz(func(t *testing.T, before, after string) {
		index := holding(t, before+pwA+after)
		text := index.Words(config)
		for i, word := range text.Words() {
			if word != pwA {
				continue
			}
			slot, matcher := text.Slots(config, []int{i}, pwA)[0], matcherOf(index, index)
			if match, found := matcher.Match(slot); found && !match.Holds(slot.Text) {
				t.Fatalf("%q is matched with %q", slot.Text, match.Text)
			}
			check.Equal(t, "displaces", matcher.Displaces(slot), false)
		}
	})
}

func TestAWordIsKeptThoughAnotherFollowsItsPadding(t *testing.T) {
	const first, second = "tx/hbqOLy3=", "qNUTvCSUU"
	secret := check.Value(object.Parse("s.yaml", []byte("{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {k: '"+first+second+"'}}")))(t)
	index, id := NewIndex(secret), ID{Object: secret[0].ID, Path: "data.k"}
	slot := index.Words(id).Slots(id, []int{0, 1}, first)[0]
	owners := NewOwners(index, map[string]bool{first: true, second: true})
	matcher := NewMatcher(owners, owners)
	match, found := matcher.Match(slot)
	check.Equal(t, "the slot", slot.Text, first)
	check.Equal(t, "kept", found && matcher.Keeps(slot, match), true)
}
