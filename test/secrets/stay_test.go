package secrets_test

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/test/harness"
)

// A committed password stays with its owner, or the promotion stops.

const (
	// bareDraw is a password to put among other text.
	bareDraw = "{{ randAlphaNum 20 }}"
	// cutPassword has the length that the values give.
	cutPassword = "{{ randAlphaNum 64 | trunc (int .Values.length) }}"
)

var (
	longWord = regexp.MustCompile(`[A-Za-z0-9]{16,}`)
	// drawnWord finds a password of the usual length whose text the test cannot know.
	drawnWord = regexp.MustCompile(`\b[A-Za-z0-9]{20}\b`)
)

// passwordsIn gives the words that are too long to be anything but generated.
func passwordsIn(data map[string]string) []string {
	var words []string
	for _, value := range data {
		if strings.Contains(value, "PRIVATE KEY") {
			words = append(words, value)
		} else if !strings.Contains(value, "CERTIFICATE") {
			words = append(words, longWord.FindAllString(value, -1)...)
		}
	}
	return words
}

func (a *app) showsNoPassword(outcome harness.Outcome, data map[string]string) {
	a.T.Helper()
	outcome.Lacks(spellings(passwordsIn(data)...)...)
	if word := drawnWord.FindString(strings.ReplaceAll(outcome.Stdout+outcome.Stderr, "genSignedCertWithKey", "")); word != "" {
		a.T.Fatalf("%q looks like a password in %s", word, outcome)
	}
}

// consentIn is offered, for a refusal that must have a way out.
func (a *app) consentIn(refusal harness.Outcome) []string {
	a.T.Helper()
	options := offered(refusal)
	if len(options) == 0 {
		a.T.Fatalf("no --regenerate in %s", refusal)
	}
	return options
}

// needsRegenerate holds a promotion to stop at the fields, and its way out to work.
func (a *app) needsRegenerate(fields ...string) {
	a.T.Helper()
	refusal := a.refuses().Says(wouldReplace).Says(fields...)
	a.showsNoPassword(refusal, a.data())
	a.promote(0, a.consentIn(refusal)...)
	a.isAtRest()
}

// promotesOrStops is for a change that may be either followed or refused. It reports whether it was followed.
func (a *app) promotesOrStops(fields ...string) bool {
	a.T.Helper()
	head := a.Head()
	outcome := a.Try(a.args("promote", nil)...)
	if outcome.Status == 0 {
		return true
	}
	if a.Head() != head {
		a.T.Fatalf("a commit from %s", outcome)
	}
	a.needsRegenerate(fields...)
	return false
}

func (a *app) stillHolds(passwords []string) {
	a.T.Helper()
	if len(passwords) == 0 {
		a.T.Fatal("there was no password to keep")
	}
	now := passwordsIn(a.data())
	for _, password := range passwords {
		if !slices.Contains(now, password) {
			a.T.Fatalf("%s is no longer in %v", password, a.data())
		}
	}
}

func TestARenamedPasswordIsKeptOrThePromotionStops(t *testing.T) {
	t.Parallel()
	db := files{"db.yaml": secret("db", "password: "+password)}
	for name, edit := range map[string]files{
		"Secret and key":           {"db.yaml": secret("auth", "admin: "+password)},
		"Secret, key and file":     {"db.yaml": removed, "auth.yaml": secret("auth", "admin: "+password)},
		"Secret and file":          {"db.yaml": removed, "auth.yaml": secret("auth", "password: "+password)},
		"key":                      {"db.yaml": secret("db", "admin: "+password)},
		"into another Secret's":    {"db.yaml": secret("auth", "user: app", "admin: "+password) + secret("db", "host: db")},
		"into a config file":       {"db.yaml": secret("auth", "config: |", "  host=db", "  admin="+bareDraw)},
		"into a connection string": {"db.yaml": secret("auth", "url: postgres://app:"+bareDraw+"@db/shop")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newPlainApp(t, db)
			a.promote(0)
			before := passwordsIn(a.data())
			a.edit(edit)
			if a.promotesOrStops("Secret shop/db data.password") {
				a.stillHolds(before)
			}
		})
	}
}

func TestASecretOrItsKeyMayBeRenamedWhileTheSameDrawFillsIt(t *testing.T) {
	t.Parallel()
	filled := func(name, key string) files {
		return files{"db.yaml": "{{ $password := randAlphaNum 20 }}" + secret(name, key+": {{ quote $password }}")}
	}
	for name, place := range map[string][2]string{"Secret": {"auth", "password"}, "key": {"db", "admin"}, "both": {"auth", "admin"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newSopsApp(t, filled("db", "password"))
			a.promote(0)
			before := a.value("db/password")
			a.apply()
			a.edit(filled(place[0], place[1]))
			a.promote(0)
			if now := a.value(place[0] + "/" + place[1]); now != before {
				t.Errorf("%s became %s", before, now)
			}
			a.isAtRest()
		})
	}
}

func TestAnEditThatReshapesAPasswordStops(t *testing.T) {
	t.Parallel()
	const short, long = "length: 16", "length: 32"
	for name, test := range map[string]struct{ template, before, after string }{
		"cut longer":                       {secret("db", "password: "+cutPassword), short, long},
		"cut shorter":                      {secret("db", "password: "+cutPassword), long, short},
		"cut, then encoded":                {manifest("Secret", "db", "data", "password: {{ randAlphaNum 64 | trunc (int .Values.length) | b64enc }}"), short, long},
		"cut, then hashed":                 {secret("db", "password: {{ randAlphaNum 64 | trunc (int .Values.length) | sha256sum | quote }}"), short, long},
		"hashed, then cut":                 {secret("db", "password: {{ randAlphaNum 64 | sha256sum | trunc (int .Values.length) | quote }}"), short, long},
		"cut in a URL":                     {secret("db", "password: postgres://app:"+cutPassword+"@db/shop"), short, long},
		"cut in a config file":             {secret("db", "password: |", "  host=db", "  password="+cutPassword, "  port=5432"), short, long},
		"cut in JSON":                      {secret("db", `password: {{ dict "token" (randAlphaNum 64 | trunc (int .Values.length)) | toJson | quote }}`), short, long},
		"cut at the front":                 {secret("db", "password: {{ randAlphaNum 64 | substr (int .Values.length) 64 }}"), short, long},
		"drawn longer":                     {secret("db", "password: {{ randAlphaNum (int .Values.length) }}"), short, long},
		"given a prefix":                   {secret("db", "password: {{ .Values.prefix }}"+bareDraw), "prefix: ''", "prefix: Aa1"},
		"given another suffix":             {secret("db", "password: "+bareDraw+"{{ .Values.suffix }}"), "suffix: '-one'", "suffix: '-two'"},
		"given a suffix after an at sign":  {secret("db", "password: "+bareDraw+"{{ .Values.suffix }}"), "suffix: '@1Aa'", "suffix: '@2Bb'"},
		"given a prefix with an ampersand": {secret("db", "password: {{ .Values.prefix }}"+bareDraw), "prefix: 'P&'", "prefix: 'Pw1&'"},
		"repeated":                         {secret("db", "password: {{ randAlphaNum 20 | repeat (int .Values.times) }}"), "times: 1", "times: 2"},
		"salted otherwise":                 {secret("db", "password: {{ print .Values.salt (randAlphaNum 20) | sha256sum | quote }}"), "salt: one", "salt: two"},
		"put in upper case": {
			"{{ $p := randAlpha 20 }}" + secret("db", "password: {{ ternary (upper $p) $p .Values.upper }}"), "upper: false", "upper: true",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newPlainApp(t, files{"db.yaml": test.template, values: test.before})
			a.promote(0)
			a.edit(files{values: test.after})
			a.needsRegenerate("Secret shop/db data.password")
		})
	}
}

// collected is a Secret whose key holds a list of the users' logins, in the format that encode gives.
func collected(loop, encode string) string {
	return "{{ $all := list }}{{ range " + loop + " }}" +
		`{{ $all = append $all (dict "username" . "password" (randAlphaNum 20)) }}{{ end }}` +
		secret("db", "users: {{ $all | "+encode+" | quote }}")
}

func linePerUser(lines ...string) string {
	return secret("db", "users: |", "{{- range .Values.users }}", strings.TrimSuffix(indented(lines), "\n"), "{{- end }}")
}

func TestPasswordsInAListStayWithTheirUsers(t *testing.T) {
	t.Parallel()
	const inJSON = `"password":"(\w+)","username":"%s"`
	// Each pattern finds the password of the user %s.
	formats := map[string]struct{ template, pattern string }{
		"JSON":          {collected(".Values.users", "toJson"), inJSON},
		"JSON by index": {collected("$i, $user := .Values.users", "toJson"), inJSON},
		"pretty JSON":   {collected(".Values.users", "toPrettyJson"), `"password": "(\w+)",\s+"username": "%s"`},
		"YAML":          {collected(".Values.users", "toYaml"), `password: (\w+)\s+username: %s`},
		"owner last":    {linePerUser(bareDraw + " {{ . }}"), `(\w+) %s\n`},
		"URLs":          {linePerUser("postgres://{{ . }}:" + bareDraw + "@db"), `//%s:(\w+)@`},
		"XML":           {linePerUser(`<user password="` + bareDraw + `" login="{{ . }}"/>`), `password="(\w+)" login="%s"`},
	}
	for format, test := range formats {
		for change, users := range map[string]string{"inserted": "[zoe, ann, bob]", "reordered": "[bob, ann]", "removed": "[bob]"} {
			t.Run(format+" "+change, func(t *testing.T) {
				t.Parallel()
				a := newPlainApp(t, files{"db.yaml": test.template, values: "users: [ann, bob]"})
				logins := func() map[string]string {
					found := map[string]string{}
					for _, user := range []string{"ann", "bob", "zoe"} {
						match := regexp.MustCompile(fmt.Sprintf(test.pattern, user)).FindStringSubmatch(a.value("db/users"))
						if match != nil {
							found[user] = match[1]
						}
					}
					return found
				}
				a.promote(0)
				before := logins()
				a.edit(files{values: "users: " + users})
				if !a.promotesOrStops("Secret shop/db data.users") {
					return
				}
				now := logins()
				annMoved := strings.Contains(users, "ann") && now["ann"] != before["ann"]
				zoeTookOne := slices.Contains(slices.Collect(maps.Values(before)), now["zoe"])
				if len(before) != 2 || now["bob"] != before["bob"] || annMoved || zoeTookOne {
					t.Errorf("%v became %v", before, now)
				}
			})
		}
	}
}

func TestANewItemInABareListGetsAWarning(t *testing.T) {
	t.Parallel()
	const warning = "cannot be told apart"
	for name, test := range map[string]struct {
		template string
		warns    bool
	}{
		"lines":       {linePerUser(bareDraw), true},
		"a YAML list": {linePerUser("- " + bareDraw), true},
		"one line":    {secret("db", "users: {{ range .Values.users }}"+bareDraw+",{{ end }}"), true},
		"named lines": {linePerUser("{{ . }}=" + bareDraw), false},
		"sections":    {linePerUser("[{{ . }}]", "password = "+bareDraw), false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newPlainApp(t, files{"db.yaml": test.template, values: "users: [ann, bob]"})
			a.promote(0)
			before := a.data()
			a.edit(files{values: "users: [zoe, ann, bob]"})
			outcome := a.promote(0)
			a.stillHolds(passwordsIn(before))
			a.showsNoPassword(outcome, a.data())
			if test.warns {
				outcome.Says(warning, "Secret shop/db data.users")
			} else {
				outcome.Lacks(warning)
			}
			a.edit(files{"more.yaml": configMap("more", "a: b")})
			a.promote(0).Lacks(warning)
		})
	}
}

func TestAPasswordMayLeaveOnlyWhileNoNewOneEnters(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ template, field string }{
		"a Secret each": {"{{ range .Values.users }}" + secret("{{ . }}", "password: "+password) + "{{ end }}", "Secret shop/ann data.password"},
		"a key each":    {secret("db", "{{- range .Values.users }}", "{{ . }}: "+password, "{{- end }}"), "Secret shop/db data.ann"},
		"a line each":   {linePerUser("{{ . }}=" + bareDraw), "Secret shop/db data.users"},
		"unrelated features": {
			`{{ if has "ann" .Values.users }}` + secret("cache", "auth: "+password) + "{{ end }}" + secret("db", "password: "+password) +
				`{{ if has "zoe" .Values.users }}` + secret("mail", "token: {{ randAlpha 32 }}") + "{{ end }}",
			"Secret shop/cache data.auth",
		},
	} {
		promoted := func(t *testing.T) *app {
			a := newSopsApp(t, files{"db.yaml": test.template, values: "users: [ann, bob]"})
			a.promote(0)
			return a
		}
		t.Run(name+" at once", func(t *testing.T) {
			t.Parallel()
			a := promoted(t)
			a.edit(files{values: "users: [zoe, bob]"})
			a.needsRegenerate(test.field)
		})
		t.Run(name+" in turn", func(t *testing.T) {
			t.Parallel()
			a := promoted(t)
			before := a.data()
			for _, users := range []string{"[bob]", "[bob, zoe]", "[ann, bob, zoe]"} {
				a.edit(files{values: "users: " + users})
				a.promote(0)
			}
			for field, was := range before {
				if now := a.value(field); !strings.HasPrefix(now, was) {
					t.Errorf("%s went from %q to %q", field, was, now)
				}
			}
			a.gitLacks(passwordsIn(a.data())...)
		})
	}
}

func TestAPasswordMayLeaveOneReleaseWhileANewOneEntersAnother(t *testing.T) {
	t.Parallel()
	only := func(release string) files {
		body := secret("{{ .Release.Name }}", "password: "+password)
		return files{"db.yaml": `{{ if eq .Release.Name "` + release + `" }}` + body + "{{ end }}"}
	}
	a := newPlainApp(t, only("one"))
	a.Commit("Two releases", files{
		"web/base/kustomization.yaml": "helmCharts:\n- {name: web, releaseName: one, namespace: shop}\n- {name: web, releaseName: two, namespace: shop}\n",
	})
	a.promote(0)
	first := a.value("one/password")
	a.edit(only("two"))
	a.promote(0)
	if a.value("two/password") == first {
		t.Error("two releases share a password")
	}
}

func TestAnIdlePasswordCountsAgainWhenItComesBack(t *testing.T) {
	t.Parallel()
	whole := secret("db", "password: "+password)
	inFile := func(draw string) string { return secret("db", "password: |", "  host=db", "  password="+draw) }
	for name, test := range map[string]struct {
		before, after string
		kept          bool
	}{
		"longer":                  {before: whole, after: secret("db", "password: {{ randAlphaNum 32 | quote }}")},
		"of another function":     {before: whole, after: secret("db", "password: {{ randAlpha 20 | quote }}")},
		"encoded":                 {before: whole, after: secret("db", "password: {{ randAlphaNum 20 | b64enc | quote }}")},
		"cut":                     {before: whole, after: secret("db", "password: {{ randAlphaNum 20 | trunc 16 | quote }}")},
		"longer in a config file": {before: inFile(bareDraw), after: inFile("{{ randAlphaNum 32 }}")},
		"as it was":               {before: whole, after: whole, kept: true},
		"beside a new key":        {before: whole, after: secret("db", "user: app", "password: "+password), kept: true},
		"beside a changed line":   {before: inFile(bareDraw), after: strings.Replace(inFile(bareDraw), "host=db", "host=replica", 1), kept: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			feature := func(body string) files {
				return files{"db.yaml": "{{ if .Values.enabled }}" + body + "{{ end }}" + configMap("app", "a: b")}
			}
			a := newSopsApp(t, with(feature(test.before), files{values: "enabled: true"}))
			a.promote(0)
			before := passwordsIn(a.data())
			for _, edit := range []files{{values: "enabled: false"}, feature(test.after)} {
				a.edit(edit)
				a.promote(0)
			}
			a.edit(files{values: "enabled: true"})
			if test.kept {
				a.promote(0)
				a.stillHolds(before)
			} else {
				a.refuses().Lacks(spellings(before...)...)
				a.needsRegenerate("Secret shop/db data.password")
			}
			a.gitLacks(before...)
		})
	}
}

func TestAChangeBesideAPasswordRaisesNoAlarm(t *testing.T) {
	t.Parallel()
	const config = "[db]\nhost = {{ .Values.host }}\npassword = " + bareDraw + "\nport = 5432\n"
	encoded := func(text string) string {
		return `{{ define "config" }}` + text + "{{ end }}" + manifest("Secret", "db", "data", `config: {{ include "config" . | b64enc }}`)
	}
	db := secret("db", "host: {{ .Values.host }}", "password: "+password)
	const sum = `{{ include (print $.Template.BasePath "/db.yaml") . | sha256sum | quote }}`
	for name, chart := range map[string]files{
		"a line under stringData": {"db.yaml": secret("db", "config: |\n"+indented([]string{config}))},
		"a line under data":       {"db.yaml": encoded(config)},
		"a line that appears":     {"db.yaml": encoded(`{{ if eq .Values.host "b.example" }}tls = on` + "\n{{ end }}password = " + bareDraw)},
		"a comment":               {"db.yaml": encoded("# For {{ .Values.host }}\npassword = " + bareDraw)},
		"the host in a URL":       {"db.yaml": secret("db", "url: postgres://app:"+bareDraw+"@{{ .Values.host }}/shop")},
		"a part of the same line": {"db.yaml": secret("db", "dsn: host={{ .Values.host }} password="+bareDraw+" sslmode=on")},
		"a member of JSON":        {"db.yaml": secret("db", `config: {{ dict "host" .Values.host "password" (randAlphaNum 20) | toJson | quote }}`)},
		"a member of YAML":        {"db.yaml": secret("db", `config: {{ dict "host" .Values.host "password" (randAlphaNum 20) | toYaml | quote }}`)},
		"a checksum annotation":   {"db.yaml": db, "app.yaml": annotated("checksum/secret: " + sum)},
		"a checksum in env":       {"db.yaml": db, "app.yaml": podWith("env: [{name: SECRET_SUM, value: " + sum + "}]")},
		"a name with a checksum": {
			"db.yaml": "{{ $p := randAlphaNum 20 }}" + secret("db-{{ print .Values.host $p | sha256sum | trunc 8 }}", "password: {{ quote $p }}"),
		},
		"the Secret's name":    {"db.yaml": secret("{{ .Values.host }}", "password: "+password)},
		"a certificate's host": {"db.yaml": quickCertificates + tlsSecret("web") + tlsSecret("api")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newSopsApp(t, with(chart, files{values: "host: a.example"}))
			a.promote(0)
			before := passwordsIn(a.data())
			a.apply()
			// The second change finds a cluster that is one promotion behind.
			for _, host := range []string{"b.example", "c.example"} {
				a.edit(files{values: "host: " + host})
				a.promote(0).Lacks("--regenerate", "cannot be told apart")
				a.stillHolds(before)
			}
			a.isAtRest()
		})
	}
}

func TestAPasswordMayGiveWayToOneFromTheSource(t *testing.T) {
	t.Parallel()
	a := newSopsApp(t, files{"db.yaml": secret("db", "password: {{ .Values.password | default (randAlphaNum 20) }}")})
	a.promote(0)
	a.edit(files{values: "password: from-the-source"})
	replaced := a.JSON(0, a.args("promote", nil)...).Stages[0].Replaced
	if !strings.Contains(strings.Join(replaced, "\n"), "Secret shop/db data.password") {
		t.Errorf("the report tells only of %q", replaced)
	}
}

func podWith(container string) string {
	return manifest("Pod", "app", "spec", "containers: [{name: app, image: app, "+container+"}]")
}

func annotated(line string) string {
	return "\n---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: app\n  namespace: shop\n  annotations:\n    " + line + "\n"
}
