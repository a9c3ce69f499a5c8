package secrets_test

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"github.com/rendergate/rendergate/test/harness"
)

func TestEveryVaryingFunctionIsReplayedEverywhere(t *testing.T) {
	t.Parallel()
	var lines []string
	for i, call := range []string{
		`randAlphaNum 12`, `randAlpha 12`, `randAscii 40`, `randNumeric 12`, `randBytes 12`, `randInt 0 1000000000`, `uuidv4`,
		`shuffle "abcdefghijklmnop"`, `now`, `now | unixEpoch`, `(now).UnixNano`, `now | dateModify "1h"`, `ago 5`, `durationRound (toDate "2006" "2001")`,
		`date "05.000000000 MST" ""`, `dateInZone "05.000000000" "" "Local"`, `date_in_zone "05.000000000" nil "UTC"`, `htmlDate ""`, `htmlDateInZone "" "UTC"`,
		`encryptAES "key" "text"`, `genPrivateKey "ed25519"`,
		`keys (dict "d" 1 "c" 2 "b" 3 "a" 4 "e" 5 "f" 6)`, `values (dict "d" 1 "c" 2 "b" 3 "a" 4 "e" 5 "f" 6)`,
	} {
		lines = append(lines, fmt.Sprintf("k%d: {{ %s | toString | quote }}", i, call))
	}
	all := strings.Join(lines, "\n")
	a := newPlainApp(t, files{
		"own.yaml":                          secret("own", all),
		"inline.yaml":                       secret("inline") + `{{ tpl (.Files.Get "all.txt") . | indent 2 }}`,
		"../all.txt":                        all,
		"library.yaml":                      secret("library") + `{{ include "lib.all" . | indent 2 }}`,
		"../charts/lib/Chart.yaml":          "apiVersion: v2\nname: lib\nversion: 1.0.0\ntype: library\n",
		"../charts/lib/templates/_all.tpl":  `{{ define "lib.all" }}` + all + `{{ end }}`,
		"../charts/sub/Chart.yaml":          "apiVersion: v2\nname: sub\nversion: 1.0.0\n",
		"../charts/sub/templates/sub.yaml":  secret("sub", all),
		"../charts/sub/templates/zone.yaml": configMap("zone", `at: {{ date "15:04 MST" 0 | quote }}`, `parsed: {{ toDate "2006" "1971" | unixEpoch | quote }}`),
	})
	a.Env = append(a.Env, "TZ=Asia/Tokyo")
	a.promote(0)
	a.Env[len(a.Env)-1] = "TZ=America/Lima"
	a.isAtRest()
	data := a.data()
	if got := data["zone/at"] + " " + data["zone/parsed"] + " " + data["own/k21"] + data["sub/k22"]; got != "00:00 UTC 31536000 [a b c d e f][4 3 2 1 5 6]" {
		t.Errorf("the zone or the order is not fixed: %s", got)
	}
	seen := map[string]bool{}
	for _, place := range []string{"own", "inline", "library", "sub"} {
		if value := a.value(place + "/k0"); seen[value] || len(value) != 12 {
			t.Errorf("%s has %q", place, value)
		} else {
			seen[value] = true
		}
	}
}

func TestSlowFunctionsAreReplayedAndSound(t *testing.T) {
	t.Parallel()
	a := newPlainApp(t, files{"all.yaml": `{{- $ca := genCA "ca" 365 }}{{ $web := genSignedCert "web" (list "10.0.0.1") (list "web.example") 365 $ca }}
{{- $own := genSelfSignedCert "own" nil nil 365 }}{{ $again := genSelfSignedCertWithKey "again" nil nil 365 $own.Key }}
{{- $custom := buildCustomCert (b64enc $ca.Cert) (b64enc $ca.Key) }}{{ $api := genSignedCertWithKey "api" nil (list "api.example") 365 $custom $own.Key }}
{{- $password := randAlphaNum 20 }}` + tlsSecret("web") + tlsSecret("api") + tlsSecret("own") + tlsSecret("again") +
		secret("login", "password: {{ $password | quote }}", "bcrypt: {{ bcrypt $password | quote }}", `htpasswd: {{ htpasswd "admin" $password | quote }}`)})
	a.promote(0)
	a.isAtRest()
	for _, name := range []string{"web", "api"} {
		a.isSigned(name, name+".example")
	}
	for _, hash := range []string{a.value("login/bcrypt"), strings.TrimPrefix(a.value("login/htpasswd"), "admin:")} {
		if cost, _ := bcrypt.Cost([]byte(hash)); cost != bcrypt.DefaultCost || bcrypt.CompareHashAndPassword([]byte(hash), []byte(a.value("login/password"))) != nil {
			t.Errorf("%s is not a full-cost hash of the password", hash)
		}
	}
}

func (a *app) isSigned(name, host string) {
	a.T.Helper()
	pair, err := tls.X509KeyPair([]byte(a.value(name+"/tls.crt")), []byte(a.value(name+"/tls.key")))
	if err != nil {
		a.T.Fatal(err)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(a.value(name + "/ca.crt")))
	if _, err := pair.Leaf.Verify(x509.VerifyOptions{DNSName: host, Roots: roots}); err != nil {
		a.T.Fatal(err)
	}
}

func TestOrdinaryChangeKeepsEveryPassword(t *testing.T) {
	t.Parallel()
	two := secret("db", "a: "+password, "b: "+password)
	variables := func(one, other string) string {
		return "{{ $" + one + " := randAlphaNum 20 }}{{ $" + other + " := randAlphaNum 20 }}" + secret("db", "a: {{ quote $"+one+" }}", "b: {{ quote $"+other+" }}")
	}
	helper := func(name string) files {
		call := `{{ include "` + name + `" . | quote }}`
		return files{"_h.tpl": `{{ define "` + name + `" }}{{ randAlphaNum 20 }}{{ end }}`, "db.yaml": secret("db", "a: "+call, "b: "+call)}
	}
	const mix = `{{ print (randAlpha 9) (randAlpha 9) (randNumeric 3) | shuffle | quote }}`
	mixed := secret("db", "a: "+mix, "b: "+mix)
	named := "{{ range .Values.users }}" + secret("{{ .name }}", "password: "+password) + "{{ end }}"
	unnamed := "{{ range .Values.users }}" + secret("{{ .login }}", "password: "+password) + "{{ end }}"
	indexed := "{{ range $i, $user := .Values.users }}" + secret("{{ .login }}", "password: "+password) + "{{ end }}"
	for name, change := range map[string][]files{
		"new chart version":     {{"db.yaml": two}, {"../Chart.yaml": "apiVersion: v2\nname: web\nversion: 2.0.0\n"}},
		"added template":        {{"db.yaml": two}, {"a.yaml": secret("a", "a: "+password), "z.yaml": secret("z", "a: "+password)}},
		"lines moved":           {{"db.yaml": two}, {"db.yaml": "# More.\n" + secret("db", "new: "+password, "b: "+password, "a: "+password)}},
		"file moved":            {{"db.yaml": two}, {"db.yaml": removed, "store/secret.yaml": two}},
		"file split":            {{"db.yaml": two + secret("other", "a: "+password)}, {"db.yaml": secret("other", "a: "+password), "new.yaml": two}},
		"Secret inserted":       {{"db.yaml": two}, {"db.yaml": secret("first", "a: "+password) + two}},
		"variable renamed":      {{"db.yaml": variables("x", "y")}, {"db.yaml": variables("one", "two")}},
		"variables swapped":     {{"db.yaml": variables("x", "y")}, {"db.yaml": variables("y", "x")}},
		"moved to a helper":     {{"db.yaml": two}, helper("web.password"), helper("web.secret")},
		"made of several draws": {{"db.yaml": mixed}, {"db.yaml": removed, "new.yaml": mixed}},
		"stringData to data": {
			{"db.yaml": two}, {"db.yaml": manifest("Secret", "db", "data", "a: {{ randAlphaNum 20 | b64enc }}", "b: {{ randAlphaNum 20 | b64enc }}")},
		},
		"named item inserted": {{"db.yaml": named, values: "users: [{name: ann}, {name: bob}]"}, {values: "users: [{name: cy}, {name: bob}, {name: ann}]"}},
		"unnamed item inserted": {
			{"db.yaml": unnamed, values: "users: [{login: ann}, {login: bob}]"}, {values: "users: [{login: cy}, {login: ann}, {login: bob}]"},
		},
		"indexed item removed and back": {
			{"db.yaml": indexed, values: "users: [{login: ann}, {login: bob}, {login: cy}]"},
			{values: "users: [{login: cy}, {login: bob}]"}, {values: "users: [{login: ann}, {login: bob}, {login: cy}]"},
		},
		"feature off and on": {{"db.yaml": "{{ if not .Values.paused }}" + two + "{{ end }}" + configMap("c", "a: b")}, {values: "paused: true"}, {values: "{}"}},
		"moved while off":    {{"db.yaml": two, "c.yaml": configMap("c", "a: b")}, {"db.yaml": removed}, {"new.yaml": two}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newPlainApp(t, change[0])
			a.promote(0)
			before := a.data()
			for _, edit := range change[1:] {
				a.edit(edit)
				a.promote(0).Lacks("new value")
			}
			a.changed(before)
			seen := map[string]string{}
			for field, value := range a.data() {
				if seen[value] != "" {
					t.Errorf("%s and %s share a value", field, seen[value])
				}
				seen[value] = field
			}
		})
	}
}

func TestPasswordsInOneFieldStayInTheirPlaces(t *testing.T) {
	t.Parallel()
	const draw = "{{ randAlphaNum 20 }}"
	for name, format := range map[string]struct{ part, between string }{
		"properties": {"%s.password=" + draw, "\n"},
		"YAML":       {"%s:\n  password: " + draw, "\n"},
		"YAML list":  {"- password: " + draw + "\n  username: %s", "\n"},
		"INI":        {"[%s]\npassword = " + draw, "\n"},
		"one line":   {"%s=" + draw, ";"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			config := func(parts ...string) string {
				for i, part := range parts {
					parts[i] = fmt.Sprintf(format.part, part)
				}
				return secret("app", "config: |\n"+indented([]string{strings.Join(parts, format.between)}))
			}
			a := newPlainApp(t, files{"app.yaml": config("db", "cache")})
			a.promote(0)
			first := strings.TrimSpace(a.value("app/config"))
			at := len(fmt.Sprintf(strings.Replace(format.part, draw, strings.Repeat("x", 20), 1), "db"))
			db, cache := first[:at], first[at+1:]
			for _, edit := range []files{
				{"app.yaml": config("cache", "db")},
				{"app.yaml": config("queue", "cache", "db")},
				{"app.yaml": removed, "moved.yaml": config("queue", "cache", "db")},
				{"moved.yaml": config("db", "cache")},
			} {
				a.edit(edit)
				a.promote(0)
				if now := a.value("app/config"); !strings.Contains(now, db) || !strings.Contains(now, cache) {
					t.Fatalf("%v turned\n%s\ninto\n%s", edit, first, now)
				}
			}
		})
	}
}

func TestAChecksumCoversTheValuesThatAreCommitted(t *testing.T) {
	t.Parallel()
	a := newSopsApp(t, files{
		"db.yaml":  secret("db", "password: "+password),
		"sum.yaml": configMap("sum", `included: {{ (include (print $.Template.BasePath "/db.yaml") . | fromYaml).stringData.password | sha256sum | quote }}`),
	})
	a.promote(0)
	if want := fmt.Sprintf("%x", sha256Of(a.value("db/password"))); a.value("sum/included") != want {
		t.Errorf("the included file drew another password")
	}
}

func TestCertificatesAreRemadeOnlyWithTheirNamesOrCA(t *testing.T) {
	t.Parallel()
	a := newPlainApp(t, files{"tls.yaml": quickCertificates + tlsSecret("web") + tlsSecret("api")})
	a.promote(0)
	before := a.data()
	a.edit(files{"tls.yaml": removed, "certificates.yaml": quickCertificates + tlsSecret("web") + tlsSecret("api")})
	a.promote(0)
	a.changed(before)

	a.edit(files{values: "host: b.example"})
	a.promote(0).Says(`Secret shop/web data["tls.crt"] has a new value: the certificate was remade`)
	a.changed(before, "web/tls.crt")
	a.isSigned("web", "b.example")

	before = a.data()
	a.promote(0, "--regenerate", "web:ca")
	a.changed(before, "web/ca.crt", "api/ca.crt", "web/tls.crt", "api/tls.crt")
	a.isSigned("api", "api.example")
	a.isAtRest()
}

func TestStagesAndReleasesShareNoValue(t *testing.T) {
	t.Parallel()
	a := newPlainApp(t, files{"db.yaml": secret("{{ .Release.Name }}", "password: "+password)})
	a.Commit("Two of each", files{
		"web/base/kustomization.yaml":       "helmCharts:\n- {name: web, releaseName: one, namespace: shop}\n- {name: web, releaseName: two, namespace: shop}\n",
		"web/stages/dev/kustomization.yaml": "resources: [../../base]\n",
	})
	a.Run(0, "promote", harness.Stage, "web/stages/dev", "--out", "{stage}", "--offline", "--secrets", "plain")
	seen := map[string]bool{}
	for _, line := range strings.Split(a.Git("grep", "-h", "  password:", "--", "dev/*.yaml", "prod/*.yaml"), "\n") {
		seen[line] = true
	}
	if len(seen) != 4 {
		t.Errorf("wanted four passwords, got %v", seen)
	}
}

func TestRenderToAFolderReplaysFromTheFolderOrTheCommit(t *testing.T) {
	t.Parallel()
	a := newSopsApp(t, files{"db.yaml": secret("db", "password: "+password)})
	render := a.args("render", nil)
	a.Run(0, render...)
	before := a.data()
	a.Run(0, render...)
	a.changed(before)
	a.Commit("Rendered", nil)
	a.remove(out)
	a.Run(0, render...)
	if status := a.Git("status", "--porcelain"); status != "" {
		t.Errorf("the emptied folder came back otherwise:\n%s", status)
	}
	a.remove(out)
	a.Write(files{harness.ChartDir + "templates/more.yaml": configMap("more", "a: b")})
	a.Run(0, render...)
	a.changed(before)
}
