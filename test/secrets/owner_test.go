package secrets_test

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/test/check"
)

// A password never passes to another owner in silence, even where its key only counts items or calls.

// perItem renders body for each of the values' users, which have no name that a key could hold.
func perItem(body string) string {
	return "{{ range $i := until (len .Values.users) }}{{ $user := index $.Values.users $i }}" + body + "{{ end }}"
}

// ownersOf gives, by user, the passwords that a pattern for the user %s finds in "name/key=value".
func (a *app) ownersOf(pattern string) map[string]string {
	a.T.Helper()
	found := map[string]string{}
	for name, value := range a.data() {
		for _, user := range []string{"ann", "bob", "zoe"} {
			if match := regexp.MustCompile(fmt.Sprintf(pattern, user)).FindStringSubmatch(name + "=" + value); match != nil {
				found[user] = match[1]
			}
		}
	}
	return found
}

func TestAPasswordNeverPassesToAnotherUser(t *testing.T) {
	t.Parallel()
	oneEach := func(user string) string {
		return `{{ if has "` + user + `" .Values.users }}` + secret(user, "password: "+password) + "{{ end }}"
	}
	inFile := func(lines ...string) string {
		return secret("db", "users: |", perItem("\n"+indented(lines)))
	}
	for shape, test := range map[string]struct{ template, pattern string }{
		"a Secret for each position": {perItem(secret("{{ $user }}", "password: "+password)), `^%s/password=(\w+)`},
		"a key for each position":    {secret("db", perItem("\n{{ $user }}: "+password)), `^db/%s=(\w+)`},
		"like calls in one file":     {oneEach("zoe") + oneEach("ann") + oneEach("bob"), `^%s/password=(\w+)`},
		"netrc records":              {inFile("machine db", "login {{ $user }}", "password "+bareDraw), `login %s\s+password (\w+)`},
		"a stream of documents":      {inFile("---", "name: {{ $user }}", "auth: {password: "+bareDraw+"}"), `name: %s\s+auth: \{password: (\w+)`},
		"numbered settings": {
			secret("db", "env: |", "{{- range $i, $user := .Values.users }}", "  USER_{{ $i }}_NAME={{ $user }}", "  USER_{{ $i }}_PASSWORD="+bareDraw, "{{- end }}"),
			`NAME=%s\s+USER_\d_PASSWORD=(\w+)`,
		},
	} {
		for _, users := range [][]string{{"zoe", "ann", "bob"}, {"bob", "ann"}, {"bob"}, {"zoe", "bob"}} {
			t.Run(fmt.Sprint(shape, " ", users), func(t *testing.T) {
				t.Parallel()
				a := newPlainApp(t, files{"db.yaml": test.template, values: "users: [ann, bob]"})
				a.promote(0)
				before := a.ownersOf(test.pattern)
				check.Equal(t, "the users at first", len(before), 2)
				a.edit(files{values: "users: [" + strings.Join(users, ", ") + "]"})
				switch outcome := a.Try(a.args("promote", nil)...); {
				case outcome.Status != 0:
					a.needsRegenerate()
					return
				case strings.Contains(outcome.Stderr, "if it is a new owner"):
					a.promote(0, a.consentIn(outcome)...)
				}
				now := a.ownersOf(test.pattern)
				for _, user := range users {
					tookAnothers := before[user] == "" && slices.Contains(slices.Collect(maps.Values(before)), now[user])
					if now[user] == "" || tookAnothers || (before[user] != "" && now[user] != before[user]) {
						t.Errorf("%v became %v", before, now)
					}
				}
			})
		}
	}
}

func TestAllSecretsOfAListMayBeRenamedTogether(t *testing.T) {
	t.Parallel()
	named := func(prefix string) files {
		return files{"db.yaml": perItem(secret(prefix+"-{{ $user }}", "password: "+password))}
	}
	a := newPlainApp(t, with(named("db"), files{values: "users: [ann, bob]"}))
	a.promote(0)
	before := a.ownersOf(`-%s/password=(\w+)`)
	a.edit(named("auth"))
	a.promote(0).Lacks("warning")
	check.Equal(t, "the passwords", a.ownersOf(`auth-%s/password=(\w+)`), before)
}

func TestARenameThatCouldBeAnotherOwnerGetsAWarning(t *testing.T) {
	t.Parallel()
	a := newPlainApp(t, files{"db.yaml": perItem(secret("{{ $user }}", "password: "+password)), values: "users: [ann]"})
	a.promote(0)
	before := a.value("ann/password")
	a.edit(files{values: "users: [zoe]"})
	warned := a.promote(0).Says("Secret shop/zoe data.password has the password that Secret shop/ann data.password had")
	check.Equal(t, "the password", a.value("zoe/password"), before)
	a.promote(0, a.consentIn(warned)...)
	if a.value("zoe/password") == before {
		t.Error("the option in the warning changed nothing")
	}
}

func TestANewPasswordThatCouldBeAnIdleOneGetsAWarning(t *testing.T) {
	t.Parallel()
	a := newPlainApp(t, files{"db.yaml": secret("db", "password: "+password), "app.yaml": configMap("app", "a: b")})
	a.promote(0)
	a.edit(files{"db.yaml": removed})
	a.promote(0).Lacks("warning")
	a.edit(files{"auth.yaml": secret("db", "admin: "+password)})
	a.promote(0).Says("Secret shop/db data.admin gets a new password", "idle one from Secret shop/db data.password")
}

func TestARecordedPasswordThatTakesAnothersPlaceNeedsConsent(t *testing.T) {
	t.Parallel()
	const drawn = "{{ $p := randAlphaNum 20 }}{{ $q := randAlphaNum 20 }}"
	a := newPlainApp(t, files{"db.yaml": drawn + secret("db", "a: {{ $p }}", "b: {{ $q }}")})
	a.promote(0)
	before := a.data()
	a.edit(files{"db.yaml": drawn + secret("db", "b: {{ $p }}")})
	if a.promotesOrStops("Secret shop/db data.b") {
		check.Equal(t, "the password that stays", a.value("db/b"), before["db/b"])
	}
}

func TestTwoKeysMayComeToShareAPasswordOnlyWithConsent(t *testing.T) {
	t.Parallel()
	const drawn = "{{ $p := randAlphaNum 20 }}{{ $q := randAlphaNum 20 }}"
	a := newPlainApp(t, files{"db.yaml": drawn + secret("db", "a: {{ $p }}", "b: {{ $q }}")})
	a.promote(0)
	before := a.value("db/a")
	a.edit(files{"db.yaml": drawn + secret("db", "a: {{ $p }}", "b: {{ $p }}")})
	a.needsRegenerate("Secret shop/db data.b")
	check.Equal(t, "the passwords", a.data(), map[string]string{"db/a": before, "db/b": before})
}

func TestTextMayNotJoinAPasswordThatIsAllOfItsValue(t *testing.T) {
	t.Parallel()
	for name, after := range map[string]string{"a suffix": bareDraw + "!x", "a prefix": "user:" + bareDraw, "a line end": bareDraw + `\n`} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newPlainApp(t, files{"db.yaml": secret("db", `password: "`+bareDraw+`"`)})
			a.promote(0)
			a.edit(files{"db.yaml": secret("db", `password: "`+after+`"`)})
			a.needsRegenerate("Secret shop/db data.password")
		})
	}
}

func TestAHashedTimeInASecretIsAPassword(t *testing.T) {
	t.Parallel()
	a := newPlainApp(t, files{"db.yaml": secret("db", "password: {{ now | toString | sha256sum | trunc (int .Values.length) | quote }}"), values: "length: 16"})
	a.promote(0)
	a.edit(files{values: "length: 32"})
	a.needsRegenerate("Secret shop/db data.password")
}

func TestAPasswordThatWasOnlyReadBackMayNotGiveWayToANewOne(t *testing.T) {
	t.Parallel()
	a := newPlainApp(t, files{"db.yaml": readBack})
	a.holds(live("db", "password", livePassword))
	a.promote(0)
	a.edit(files{"db.yaml": secret("auth", "admin: "+password)})
	a.needsRegenerate("Secret shop/db data.password")
}

func TestARecordedPasswordThatMeetsAnotherLiveOneGetsAWarning(t *testing.T) {
	t.Parallel()
	a := newPlainApp(t, files{"db.yaml": secret("db", "password: "+password)})
	a.promote(0)
	a.holds(live("auth", "password", livePassword))
	a.edit(files{"db.yaml": secret("auth", "password: "+password)})
	a.promote(0).Says("the cluster has another password in Secret shop/auth data.password").Lacks(spellings(livePassword)...)
}

func TestARenamedReleaseMayNotReplaceThePasswordsOfItsSecret(t *testing.T) {
	t.Parallel()
	a := newPlainApp(t, files{"db.yaml": secret("db", "password: "+password)})
	a.promote(0)
	a.edit(files{"db.yaml": secret("db", "admin: "+password), "../../../kustomization.yaml": "helmCharts:\n- {name: web, releaseName: other, namespace: shop}\n"})
	a.refuses().Says(wouldReplace, "Secret shop/db data.password")
}
