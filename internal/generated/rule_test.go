package generated

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/test/check"
)

const dbPassword = "Secret db data.password"

var (
	dbWithA = renders(secret("db", "password", pwA), random("password", pwA))
	dbWithZ = renders(secret("db", "password", pwZ), random("password", pwZ))
	// dbLonger draws at the same place with another length.
	dbLonger = renders(secret("db", "password", pwZ+"long"), draw{key: "s.yaml/password/randAlphaNum(16)", text: pwZ + "long"})
	nothing  = renders(configMap("other", "a", "b"))
)

// users renders a list whose items are told apart by position in the chart, and by name in the output.
func users(namesAndPasswords ...string) render {
	var items []string
	var draws []draw
	for pair := range slices.Chunk(namesAndPasswords, 2) {
		draws = append(draws, random(fmt.Sprintf("[%d]", len(items)), pair[1]))
		items = append(items, fmt.Sprintf(`{"username":%q,"password":%q}`, pair[0], pair[1]))
	}
	return renders(secret("db", "users", "["+strings.Join(items, ",")+"]"), draws...)
}

// padded shows a value that ends in base64's padding as a word.
func padded(word string) render {
	return renders(secret("db", "password", word), random("password", pwA+"==").shownAs(word))
}

func certificate(args, text, key string) render {
	return renders(secret("tls", "crt", text, "key", key), draw{key: "s.yaml/cert/genSelfSignedCert", args: args, text: text, privateKey: key})
}

func hashed(args, hash string) render {
	return renders(secret("auth", "hash", hash), draw{key: "s.yaml/hash/bcrypt", args: args, text: hash})
}

func suffix(function, text string) draw {
	return draw{key: "s.yaml/suffix/" + function, text: text, public: true}
}

func TestHarmlessChangesPassInSilence(t *testing.T) {
	ini := func(text string, draws ...draw) render { return renders(secret("db", "ini", text), draws...) }
	a, b, z := random("a", pwA), random("b", pwB), random("z", pwZ)
	for name, history := range map[string][]render{
		"a first promotion":           {dbWithA},
		"nothing changes":             {dbWithA, dbWithA},
		"its Secret is renamed":       {dbWithA, renders(secret("auth", "password", pwA), random("password", pwA))},
		"its key is renamed":          {dbWithA, renders(secret("db", "admin", pwA), random("password", pwA))},
		"its Secret's hash changes":   {renders(secret("db-2456789bcd", "pw", pwA), a), renders(secret("db-fghkmt2456", "pw", pwA), a)},
		"it is copied elsewhere":      {dbWithA, dbWithA.and(secret("url", "url", "db://app:"+pwA+"@db"))},
		"its URL gives way to itself": {renders(secret("db", "pw", "db://app:"+pwA+"@db"), a), renders(secret("db", "pw", pwA), a)},
		"a piece of it is added":      {dbWithA, dbWithA.and(secret("hint", "start", pwA[:4]), random("password", pwA).shownAs(pwA[:4]))},
		"another one is added":        {dbWithA, dbWithA.and(secret("cache", "password", pwZ), z)},
		"a line beside it changes":    {ini("port=1\npw="+pwA, a), ini("port=2\nnew=3\npw="+pwA, a)},
		"a line with one is added":    {ini("a="+pwA, a), ini("z="+pwZ+"\na="+pwA, a, z)},
		"lines are reordered":         {ini("a="+pwA+"\nb="+pwB, a, b), ini("b="+pwB+"\na="+pwA, a, b)},
		"a user is added at the end":  {users("a", pwA), users("a", pwA, "z", pwZ)},
		"the last user is removed":    {users("a", pwA, "b", pwB), users("a", pwA)},
		"it leaves":                   {dbWithA, nothing},
		"it leaves and comes back":    {dbWithA, nothing, dbWithA},
		"another enters later":        {dbWithA, nothing, renders(secret("cache", "token", pwZ), z)},
		"the chart reads it back":     {dbWithA, renders(secret("db", "password", pwA))},
		"it leaves as one enters another release": {dbWithA,
			renders(secret("cache", "token", pwZ), draw{release: "cache", key: z.key, text: pwZ})},
		"a public value leaves as a password enters": {renders(configMap("job", "id", "abcde"), suffix("randAlpha(5)", "abcde")), dbWithA},
		"a source value in a Secret changes":         {renders(secret("db", "user", "ann")), renders(secret("db", "user", "bob"))},

		"the cluster lacks the key":             {dbWithA.against(secret("db", "user", "app"))},
		"the cluster's key is empty":            {dbWithA.against(secret("db", "password", ""))},
		"the cluster differs from a replay":     {dbWithA, dbWithA.against(secret("db", "password", pwB))},
		"the cluster's file lacks that setting": {ini("port=1\npw="+pwA, a).against(secret("db", "ini", "port=1"))},
		"the cluster has another time": {renders(secret("db", "at", "2031"), draw{key: "s.yaml/at/now", text: "2031"}).
			against(secret("db", "at", "2030"))},
	} {
		t.Run(name, func(t *testing.T) {
			last := len(history) - 1
			verdict := promoted(t, history[:last]...).judge(t, history[last])
			check.Equal(t, "refusal", verdict.Refusal, nil)
			checkLines(t, "replaced", verdict.Replaced)
			checkLines(t, "warnings", verdict.Warnings)
		})
	}
}

func TestACommittedPasswordIsNotReplacedUnasked(t *testing.T) {
	long := draw{key: "s.yaml/password/randAlphaNum(64)", text: pwA + pwB}
	a, b, z := random("a", pwA), random("b", pwB), random("z", pwZ)
	for _, test := range []struct {
		name    string
		history []render
		now     render
		want    []string
	}{
		{"another length", []render{dbWithA}, dbLonger, []string{dbPassword}},
		{"another cut of the same value", []render{renders(secret("db", "password", pwA), long.shownAs(pwA))},
			renders(secret("db", "password", pwA+"Bbbb"), long.shownAs(pwA+"Bbbb")), []string{dbPassword}},
		{"a cut at a delimiter", []render{padded(pwA + "==")}, padded(pwA), []string{dbPassword}},
		{"a cut at a delimiter, in a line", []render{renders(secret("db", "ini", "a=1\npw="+pwA+"/x"), random("a", pwA+"/x"))},
			renders(secret("db", "ini", "a=1\npw="+pwA), random("a", pwA+"/x").shownAs(pwA)), []string{"data.ini"}},
		{"a suffix", []render{dbWithA},
			renders(secret("db", "password", pwA+"-x"), random("password", pwA).shownAs(pwA+"-x")), []string{dbPassword}},
		{"inside a URL", []render{renders(secret("db", "url", "db://app:"+pwA+"@old"), a)},
			renders(secret("db", "url", "db://app:"+pwZ+"@new"), z), []string{"Secret db data.url"}},
		{"outside a Secret", []render{renders(configMap("db", "password", pwA), a)},
			renders(configMap("db", "password", pwZ), z), []string{"ConfigMap db data.password"}},
		{"two swap places", []render{renders(secret("db", "a", pwA, "b", pwB), a, b)},
			renders(secret("db", "a", pwB, "b", pwA), a, b), []string{"data.a", "data.b"}},
		{"Secret and key are renamed, and it is drawn anew", []render{dbWithA},
			renders(secret("auth", "admin", pwZ), z), []string{dbPassword + " would give way to Secret auth data.admin"}},
		{"a user is put first", []render{users("a", pwA, "b", pwB)}, users("z", pwA, "a", pwB, "b", pwZ), []string{"data.users"}},
		{"a user takes another's position", []render{users("a", pwA, "b", pwB)}, users("a", pwA, "z", pwB),
			[]string{"data.users: one item's password would pass to another"}},
		{"the first user is removed", []render{users("a", pwA, "b", pwB)}, users("b", pwA), []string{"data.users"}},
		{"it changes while it is idle", []render{dbWithA, nothing}, dbLonger, []string{dbPassword}},
		{"it changes and moves while it is idle", []render{dbWithA, nothing},
			renders(secret("auth", "admin", pwZ+"long"), dbLonger.draws...), []string{"Secret auth data.admin"}},
		{"a value from the source", []render{renders(secret("db", "password", "hunter2"))}, dbWithZ, []string{dbPassword}},
		{"a value from the source, whose Secret is renamed", []render{renders(secret("old", "password", "hunter2"))}, dbWithZ,
			[]string{"Secret old data.password would give way to " + dbPassword}},
		{"a value from the source, whose setting is renamed", []render{renders(secret("db", "ini", "port=1\npass=hunter2"))},
			renders(secret("db", "ini", "port=1\npassword="+pwZ), z), []string{"Secret db data.ini"}},
		{"a certificate from the source", []render{renders(secret("tls", "crt", "given", "key", "givenKey"))},
			certificate("host", "made", "madeKey"), []string{"data.crt", "data.key"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			f := promoted(t, test.history...)
			refusal := refusalOf(t, f, test.now)
			checkLines(t, "committed", refusal.Committed, test.want...)
			checkLines(t, "live", refusal.Live)

			allowed := f.judge(t, drawnAnew(f, test.now.regenerating(refusal.Regenerate...)))
			check.Equal(t, "the refusal after its own way out", allowed.Refusal, nil)
			check.Contains(t, strings.Join(allowed.Replaced, "\n"), "--regenerate asked for it")
		})
	}
}

func refusalOf(t *testing.T, f folder, r render) *Refusal {
	t.Helper()
	refusal := f.judge(t, r).Refusal
	if refusal == nil {
		t.Fatal("the promotion is not refused")
	}
	return refusal
}

// drawnAnew gives a render in which the locked values that it regenerates have other texts.
func drawnAnew(f folder, r render) render {
	var changes []string
	for _, value := range f.lock {
		if slices.Contains(r.regenerate, value.String()) {
			changes = append(changes, value.Text[:len(pwA)], "New"+value.Text[:len(pwA)-3])
		}
	}
	change := strings.NewReplacer(changes...).Replace
	r.draws, r.manifests = slices.Clone(r.draws), slices.Clone(r.manifests)
	for i, d := range r.draws {
		r.draws[i].text, r.draws[i].word = change(d.text), change(d.word)
	}
	for i, m := range r.manifests {
		r.manifests[i].data = strings.Split(change(strings.Join(m.data, "\x00")), "\x00")
	}
	return r
}

func TestALostLockDoesNotReplaceThePasswords(t *testing.T) {
	f := folder{manifests: dbWithA.manifests}
	check.Equal(t, "with no live Secret", *refusalOf(t, f, dbWithZ),
		Refusal{Committed: []string{dbPassword}, Regenerate: []string{named("password")}, Drawn: true})
	check.Equal(t, "with the committed one live", *refusalOf(t, f, dbWithZ.against(dbWithA.manifests...)),
		Refusal{Committed: []string{dbPassword}, Regenerate: []string{named("password")}, Drawn: true, Adoptable: true})
}

func TestALivePasswordIsNotReplacedUnasked(t *testing.T) {
	inFile := renders(secret("db", "ini", "port=1\npassword="+pwZ), random("z", pwZ))
	for _, test := range []struct {
		name string
		now  render
		want []string
	}{
		{"a key", dbWithZ.against(secret("db", "password", pwA)), []string{dbPassword}},
		{"a key that holds a phrase", dbWithZ.against(secret("db", "password", "correct horse")), []string{dbPassword}},
		{"a line", inFile.against(secret("db", "ini", "port=2\npassword="+pwA)), []string{"data.ini"}},
		{"a line in another form", inFile.against(secret("db", "ini", "port=1\npass="+pwA)), []string{"data.ini"}},
		{"a certificate", certificate("host", "made", "madeKey").against(secret("tls", "crt", "live", "key", "liveKey")), []string{"data.crt", "data.key"}},
		{"a hash", hashed("input", "made").against(secret("auth", "hash", "live")), []string{"data.hash"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			refusal := refusalOf(t, folder{}, test.now)
			checkLines(t, "live", refusal.Live, test.want...)
			checkLines(t, "committed", refusal.Committed)
			check.Equal(t, "adoptable", refusal.Adoptable, true)
			check.Equal(t, "the refusal after its own way out", folder{}.judge(t, test.now.regenerating(refusal.Regenerate...)).Refusal, nil)
		})
	}
}

func TestAnAllowedReplacementIsReported(t *testing.T) {
	adopted := random("password", pwZ)
	adopted.key, adopted.adopted = "s.yaml/password/randAlpha(12)", true
	otherLive := secret("tls", "crt", "live", "key", "liveKey")
	for _, test := range []struct {
		name        string
		before, now render
		want        []string
		// kept are the texts of the lock's values afterwards.
		kept []string
	}{
		{"regenerated", dbWithA, dbWithZ.regenerating("web:password"), []string{dbPassword + " has a new value: --regenerate"}, []string{pwZ}},
		{"regenerated, whatever is live", dbWithA, dbWithZ.regenerating(All).against(secret("db", "password", pwB)), []string{dbPassword}, []string{pwZ}},
		{"regenerated by its old name", dbWithA, dbLonger.regenerating(named("password")), []string{dbPassword}, []string{pwZ + "long"}},
		{"from the source", dbWithA, renders(secret("db", "password", "hunter2")), []string{dbPassword + " no longer has its generated value"}, []string{pwA}},
		{"from the source, in a line", renders(secret("db", "ini", "a=1\npw="+pwA), random("a", pwA)), renders(secret("db", "ini", "a=1\npw=hunter2")),
			[]string{"data.ini no longer has its generated value"}, []string{pwA}},
		{"adopted", dbWithA, renders(secret("db", "password", pwZ), adopted).against(dbWithZ.manifests...), []string{"--adopt took it"}, []string{pwZ, pwA}},
		{"a certificate for another host", certificate("one", "old", "oldKey"), certificate("other", "made", "madeKey"),
			[]string{"data.crt has a new value: the certificate was remade", "data.key has a new value"}, []string{"made"}},
		{"a remade certificate, whatever is live", certificate("one", "old", "oldKey"), certificate("other", "made", "madeKey").against(otherLive),
			[]string{"data.crt", "data.key"}, []string{"made"}},
		{"a hash of another input", hashed("one", "old"), hashed("other", "made"), []string{"salted hash"}, []string{"made"}},
		{"a public value", renders(configMap("job", "id", "abcde"), suffix("randAlpha(5)", "abcde")),
			renders(configMap("job", "id", "uvwxyz"), suffix("randAlpha(6)", "uvwxyz")), []string{"ConfigMap job data.id has a new value"}, []string{"abcde", "uvwxyz"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			verdict := promoted(t, test.before).judge(t, test.now)
			check.Equal(t, "refusal", verdict.Refusal, nil)
			checkLines(t, "replaced", verdict.Replaced, test.want...)
			var kept []string
			for _, value := range verdict.Values {
				kept = append(kept, value.Text)
			}
			check.Equal(t, "the lock", kept, test.kept)
		})
	}
}

func TestConsentCoversOnlyWhatItNames(t *testing.T) {
	f := promoted(t, dbWithA.and(secret("cache", "token", pwB), random("token", pwB)))
	now := dbLonger.and(secret("cache", "token", pwZ), random("token", pwZ)).regenerating("web:token")
	checkLines(t, "committed", refusalOf(t, f, now).Committed, dbPassword)
}

func TestAnAdoptedValueMustEqualTheLiveOne(t *testing.T) {
	adopted := random("password", pwZ)
	adopted.adopted = true
	now := renders(secret("db", "password", pwZ), adopted)

	verdict := folder{}.judge(t, now.against(secret("db", "password", pwZ)))
	check.Equal(t, "refusal", verdict.Refusal, nil)
	checkLines(t, "warnings", verdict.Warnings, "--adopt took the live values of "+dbPassword)

	refusal := refusalOf(t, folder{manifests: dbWithA.manifests}, now.against(secret("db", "password", pwB)))
	checkLines(t, "live", refusal.Live, dbPassword)
	checkLines(t, "committed", refusal.Committed, dbPassword)
}

func TestANewItemInABareListGetsAWarning(t *testing.T) {
	a, b, z := random("[0]", pwA), random("[1]", pwB), random("[2]", pwZ)
	before := renders(secret("db", "keys", "["+pwA+", "+pwB+"]"), a, b)
	checkLines(t, "warnings at first", folder{}.judge(t, before).Warnings)

	verdict := promoted(t, before).judge(t, renders(secret("db", "keys", "["+pwA+", "+pwB+", "+pwZ+"]"), a, b, z))
	check.Equal(t, "refusal", verdict.Refusal, nil)
	checkLines(t, "warnings", verdict.Warnings, "Secret db data.keys has changed, and the owners of its passwords cannot be told apart")
}

func TestAValueThatWasInClearGetsAWarningWhenItReachesASecret(t *testing.T) {
	public := random("password", pwA)
	public.public = true
	f := promoted(t, renders(configMap("job", "id", pwA), public))
	checkLines(t, "warnings", f.judge(t, dbWithA.and(configMap("job", "id", pwA))).Warnings, "git history holds it in clear; replace it with --regenerate")
}

func TestTheLockKeepsAPasswordThatHasLeft(t *testing.T) {
	inUse := Value{
		ID: random("password", "").id(), Text: pwA, Secret: true,
		Fields: []string{dbPassword}, Places: []Place{{Field: dbPassword, Text: pwA, Password: true}},
	}
	idle := inUse
	idle.Idle, idle.Places = true, []Place{{Field: dbPassword, Text: pwA, Password: true, Idle: true}}
	for _, test := range []struct {
		name    string
		history []render
		want    []Value
	}{
		{"in use", []render{dbWithA}, []Value{inUse}},
		{"read back", []render{dbWithA, renders(secret("db", "password", pwA))}, []Value{inUse}},
		{"left", []render{dbWithA, nothing}, []Value{idle}},
		{"left long ago", []render{dbWithA, nothing, nothing}, []Value{idle}},
		{"back", []render{dbWithA, nothing, dbWithA}, []Value{inUse}},
		{"regenerated while idle", []render{dbWithA, nothing, nothing.regenerating("web:password")}, nil},
		{"drawn and never used", []render{renders(configMap("other"), random("password", pwA))}, nil},
	} {
		t.Run(test.name, func(t *testing.T) { check.Equal(t, "the lock", promoted(t, test.history...).lock, test.want) })
	}
}

func TestJudgeLeavesItsEvidenceAlone(t *testing.T) {
	f, now := promoted(t, users("a", pwA, "b", pwB)), users("z", pwA, "a", pwB, "b", pwZ)
	evidence := f.evidence(t, now)
	describe := func() string {
		return fmt.Sprintf("%#v", []any{evidence.Locked, evidence.Values, evidence.Uses, evidence.Landings})
	}
	before, first := describe(), check.Value(Judge(evidence))(t)
	check.Equal(t, "the evidence", describe(), before)
	check.Equal(t, "a second verdict", check.Value(Judge(evidence))(t), first)
}
