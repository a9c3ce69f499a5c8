package generated

import (
	"testing"

	"github.com/rendergate/rendergate/test/check"
)

// asFormat1 gives the folder with a lock that lists only fields, and its values located for a render.
func (f folder) asFormat1(t *testing.T, r render) folder {
	t.Helper()
	var lock []Value
	for _, value := range f.lock {
		value.Places = nil
		lock = append(lock, value)
	}
	f.lock = lock
	evidence := f.evidence(t, r)
	f.lock = Locate(lock, evidence)
	return f
}

func TestAFormat1ValueIsFoundInItsFields(t *testing.T) {
	const other = "ConfigMap db data.password"
	inDB := func(text string) []manifest { return []manifest{secret("db", "password", text)} }
	password := func(text string) []Place { return []Place{{Field: dbPassword, Text: text, Password: true}} }
	for _, test := range []struct {
		name      string
		committed []manifest
		field     string
		idle      bool
		want      []Place
	}{
		{"as it is", inDB(pwA), dbPassword, false, password(pwA)},
		{"in base64", inDB(encode64(pwA)), dbPassword, false, password(encode64(pwA))},
		{"cut, as all of the field", inDB(pwA[:6]), dbPassword, false, password(pwA[:6])},
		{"in a line", inDB("a=1\npw=" + pwA), dbPassword, false, []Place{{Field: dbPassword, Owner: "pw", Text: pwA, Password: true}}},
		{"cut, in a line", inDB("a=1\npw=" + pwA[:6]), dbPassword, false, password("")},
		{"idle, with its Secret gone", nil, dbPassword, true, []Place{{Field: dbPassword, Password: true, Idle: true}}},
		{"idle, and replaced there", inDB("hunter2"), dbPassword, true, nil},
		{"a checksum is no place", []manifest{configMap("db", "password", "0123abcd")}, other, false, nil},
		{"outside a Secret", []manifest{configMap("db", "password", pwA)}, other, false, []Place{{Field: other, Text: pwA, Password: true}}},
	} {
		t.Run(test.name, func(t *testing.T) {
			values := []Value{{ID: random("password", "").id(), Text: pwA, Secret: true, Idle: test.idle, Fields: []string{test.field}}}
			check.Equal(t, "places", Locate(values, Evidence{Committed: indexOf(t, test.committed)})[0].Places, test.want)
			check.Equal(t, "the places of the given value", values[0].Places, nil)
		})
	}
}

func TestAFormat1LockGuardsAsALaterOneDoes(t *testing.T) {
	cut := renders(secret("db", "ini", "a=1\npw="+pwA[:6]), random("a", pwA).shownAs(pwA[:6]))
	for _, test := range []struct {
		name    string
		history []render
		now     render
		refused bool
	}{
		{"nothing changes", []render{dbWithA}, dbWithA, false},
		{"a cut password in a line stays", []render{cut}, cut, false},
		{"an idle one comes back", []render{dbWithA, nothing}, dbWithA, false},
		{"a certificate is remade", []render{certificate("one", "old", "oldKey")}, certificate("other", "made", "madeKey"), false},
		{"another length", []render{dbWithA}, dbLonger, true},
		{"another cut", []render{cut}, renders(secret("db", "ini", "a=1\npw="+pwA[:8]), random("a", pwA).shownAs(pwA[:8])), true},
		{"a cut at a delimiter", []render{padded(pwA + "==")}, padded(pwA), true},
		{"an idle one comes back changed", []render{dbWithA, nothing}, dbLonger, true},
		{"one leaves as another enters", []render{dbWithA}, renders(secret("auth", "admin", pwZ), random("z", pwZ)), true},
		{"a user is put first", []render{users("a", pwA, "b", pwB)}, users("z", pwA, "a", pwB, "b", pwZ), true},
	} {
		t.Run(test.name, func(t *testing.T) {
			verdict := promoted(t, test.history...).asFormat1(t, test.now).judge(t, test.now)
			check.Equal(t, "refused", verdict.Refusal != nil, test.refused)
		})
	}
}

func TestAFormat1PasswordIsFoundWholeWhereItIsNowCutAtADelimiter(t *testing.T) {
	const drawn, committed, now = "Xk3v@9QmZ@7rTw", "Xk3v@9QmZ", "Xk3v"
	inFile := func(word string) render {
		return renders(secret("db", "conf", "user a\npassword "+word+"\n"), random("password", drawn).shownAs(word))
	}
	for word, isRefused := range map[string]bool{committed: false, now: true} {
		verdict := promoted(t, inFile(committed)).asFormat1(t, inFile(word)).judge(t, inFile(word))
		check.Equal(t, "refusal of "+word, verdict.Refusal != nil, isRefused)
	}
}
