package secrets_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/test/harness"
)

// Whatever is not known to be public is a secret.

// allowAsOffered adds to the settings the entries that a refusal prints.
func (a *app) allowAsOffered(refusal harness.Outcome) {
	a.T.Helper()
	entries := regexp.MustCompile(`- \{kind: [^}]+\}`).FindAllString(refusal.Stdout+refusal.Stderr, -1)
	if len(entries) == 0 {
		a.T.Fatalf("no entry for allow in %s", refusal)
	}
	a.edit(files{settings: "secrets:\n  allow:\n" + indented(entries)})
}

func TestARandomValueOutsideASecretIsRefused(t *testing.T) {
	t.Parallel()
	const inPod, inMap = "Pod shop/app spec.containers[name=app].", "ConfigMap shop/app data.a"
	env := func(value string) string { return podWith("env: [{name: A, value: " + value + "}]") }
	for name, test := range map[string]struct{ template, field string }{
		"in env":              {env(password), inPod + "env[name=A].value"},
		"in an argument":      {podWith("args: ['--login=" + bareDraw + "']"), inPod + "args"},
		"in a probe's header": {podWith("livenessProbe: {httpGet: {port: 80, httpHeaders: [{name: A, value: " + password + "}]}}"), inPod + "livenessProbe"},
		"in env and an annotation": {
			"{{ $p := randAlphaNum 20 }}" + strings.Replace(annotated("login: {{ $p }}"), "name: app", "name: notes", 1) + env("db://app:{{ $p }}@db"),
			inPod + "env[name=A].value",
		},
		"in a URL":              {configMap("app", "a: postgres://app:"+bareDraw+"@db/shop"), inMap},
		"in a config file":      {configMap("app", "a: |", "  host=db", "  login="+bareDraw), inMap},
		"encoded":               {configMap("app", "a: {{ randAlphaNum 20 | b64enc }}"), inMap},
		"in binaryData":         {manifest("ConfigMap", "app", "binaryData", "a: {{ randBytes 24 | quote }}"), "ConfigMap shop/app binaryData.a"},
		"of eight characters":   {configMap("app", "a: {{ randAlpha 8 }}"), inMap},
		"of digits":             {configMap("app", "a: {{ randNumeric 12 | quote }}"), inMap},
		"a UUID":                {configMap("app", "a: {{ uuidv4 }}"), inMap},
		"in lower case":         {configMap("app", "a: {{ randAlpha 20 | lower }}"), inMap},
		"under a key like name": {configMap("app", "username: "+password), "ConfigMap shop/app data.username"},
		"under the key name":    {configMap("app", "name: "+password), "ConfigMap shop/app data.name"},
		"in a custom resource": {
			"apiVersion: example.com/v1\nkind: Database\nmetadata: {name: app, namespace: shop}\nspec: {login: " + password + "}\n",
			"Database shop/app spec.login",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newApp(t, files{"app.yaml": test.template})
			refusal := a.refuses().Says(refusing, test.field)
			a.showsNoPassword(refusal, nil)
			a.refuses("--secrets", "sops", "--age-recipient", newIdentity(t).Recipient().String()).Says(refusing, test.field)
			a.allowAsOffered(refusal)
			a.showsNoPassword(a.promote(0), nil)
			a.isAtRest()
		})
	}
}

func TestARandomValueThatOnlyNamesThingsIsPublic(t *testing.T) {
	t.Parallel()
	const id = "{{ $id := randAlpha 12 | lower }}"
	named := id + configMap("run-{{ $id }}", "a: b")
	deployment := func(selector, metadata string) string {
		return id + "\napiVersion: apps/v1\nkind: Deployment\nmetadata: {name: app, namespace: shop}\nspec:\n" +
			"  selector: {matchLabels: {" + selector + "}}\n  template:\n    metadata: {" + metadata + "}\n"
	}
	labelled := deployment("run: {{ $id }}", "labels: {run: {{ $id }} }")
	for name, template := range map[string]string{
		"a name":                 named,
		"an annotation":          annotated("rollme: " + password),
		"a pod's annotation":     deployment("app: web", "labels: {app: web}, annotations: {rollme: {{ $id }} }"),
		"a label and a selector": labelled,
		"a Service's selector":   labelled + manifest("Service", "app", "spec", "selector: {run: {{ $id }} }"),
		"a reference to a name":  named + podWith("envFrom: [{configMapRef: {name: run-{{ $id }} }}]"),
		"a name in an argument":  named + podWith("args: ['--config=run-{{ $id }}']"),
		"a Secret's name":        id + secret("run-{{ $id }}", "a: in-the-source"),
		"seven characters":       configMap("app", "a: {{ randAlpha 7 }}"),
		"two ports":              configMap("app", "a: {{ $port := randInt 30000 32767 }}db:{{ $port }},db:{{ $port }}"),
		"the time":               configMap("app", "a: {{ now | unixEpoch | quote }}"),
		"a certificate":          configMap("app", `a: {{ (genCA "ca" 365).Cert | quote }}`),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newApp(t, files{"app.yaml": template})
			a.promote(0).Lacks("in clear")
			a.isAtRest()
		})
	}
}

func TestAValueThatIsAlreadyInClearStaysWithAWarning(t *testing.T) {
	t.Parallel()
	const drawn = "{{ $p := randAlphaNum 20 }}"
	for name, line := range map[string]string{
		"alone":            "a: {{ $p }}",
		"in a URL":         "a: postgres://app:{{ $p }}@{{ .Values.host }}/shop",
		"in a config file": "a: |\n  host={{ .Values.host }}\n  login={{ $p }}",
	} {
		for _, policy := range []string{"refuse", "sops"} {
			t.Run(name+" under "+policy, func(t *testing.T) {
				t.Parallel()
				chart := func(more ...string) files {
					return files{"app.yaml": drawn + configMap("app", append(more, line, "host: {{ .Values.host }}")...)}
				}
				a := newApp(t, with(chart(), files{values: "host: one", settings: "secrets: {allow: [{kind: ConfigMap, name: app}]}\n"}))
				a.promote(0)
				before := a.data()
				unallowed := "secrets: {policy: refuse}\n"
				if policy == "sops" {
					a.use(newIdentity(t))
					unallowed = sopsFor(a.identity)
				}
				for _, edit := range []files{{settings: unallowed}, {values: "host: two"}, {"more.yaml": configMap("more", "a: b")}} {
					a.edit(edit)
					a.showsNoPassword(a.promote(0).Says("in clear", "ConfigMap shop/app data.a"), before)
					a.stillHolds(passwordsIn(before))
				}
				a.isAtRest()

				a.refuses("--regenerate", "all").Says(refusing, "ConfigMap shop/app data.a")
				for _, added := range []string{"b: " + password, "b: {{ $p }}"} {
					a.edit(chart(added))
					a.showsNoPassword(a.refuses().Says(refusing, "ConfigMap shop/app data.b"), before)
				}
			})
		}
	}
}

func TestANewValueBesideOneThatIsInClearIsRefused(t *testing.T) {
	t.Parallel()
	config := func(lines ...string) string { return configMap("app", "a: |\n"+indented(lines)) }
	a := newApp(t, files{"app.yaml": config("db=" + bareDraw), settings: "secrets: {allow: [{kind: ConfigMap, name: app}]}\n"})
	a.promote(0)
	a.edit(files{"app.yaml": config("db="+bareDraw, "cache="+bareDraw), settings: removed})
	a.showsNoPassword(a.refuses().Says(refusing, "ConfigMap shop/app data.a"), a.data())
}

func TestDriftHidesASecretThatTheCommitHasDropped(t *testing.T) {
	t.Parallel()
	const (
		lookedUp = `{{ (lookup "v1" "Secret" .Release.Namespace "vault").data.password | b64dec }}`
		allowed  = "secrets: {allow: [{kind: ConfigMap, name: app}]}\n"
	)
	for namespace, test := range map[string]struct{ was, now string }{
		"dropped-for-text":    {"login: '" + lookedUp + "'", "login: none"},
		"dropped-with-key":    {"login: '" + lookedUp + "'", "other: none"},
		"dropped-from-a-file": {"login: |\n  host=db\n  password=" + lookedUp, "login: |\n  host=db"},
		"dropped-as-a-key":    {"'" + lookedUp + "': x", "other: none"},
		"dropped-draw":        {"login: " + password, "login: none"},
	} {
		t.Run(strings.ReplaceAll(namespace, "-", " "), func(t *testing.T) {
			t.Parallel()
			a := newLiveApp(t, namespace, files{"app.yaml": configMap("app", test.was, "colour: crimson")})
			harness.Cluster(t).Kubectl(t, "-n", namespace, "create", "secret", "generic", "vault", "--from-literal", "password="+livePassword)
			a.edit(files{settings: allowed})
			a.promote(0)
			a.applyLive()
			hidden := spellings(passwordsIn(a.data())...)
			drift := append([]string{"drift", "--out", out}, a.cluster...)
			for _, edit := range []files{
				{"app.yaml": configMap("app", test.now, "colour: teal")},
				{settings: removed, "more.yaml": configMap("more", "a: b")},
			} {
				a.edit(edit)
				a.promote(0).Lacks(hidden...)
				// What was never secret is still shown.
				a.Run(1, drift...).Says("crimson").Lacks(hidden...)
				for _, flags := range [][]string{{"--output", "json"}, {"--output", "markdown"}, {"--patch"}} {
					a.Run(1, slices.Concat(drift, flags)...).Lacks(hidden...)
				}
			}
		})
	}
}

func TestDriftHidesASecretWhosePromotionWasReverted(t *testing.T) {
	t.Parallel()
	const allowed = "secrets: {allow: [{kind: ConfigMap, name: app}]}\n"
	a := newLiveApp(t, "reverted", files{"app.yaml": configMap("app", "colour: teal")})
	a.edit(files{settings: allowed})
	a.promote(0)
	a.edit(files{"app.yaml": configMap("app", "colour: '"+bareDraw+"'")})
	a.promote(0, "--regenerate", "all")
	a.applyLive()
	hidden := spellings(a.value("app/colour"))
	a.Git("revert", "--no-edit", "HEAD")
	drift := append([]string{"drift", "--out", out}, a.cluster...)
	a.Run(1, drift...).Says("data.colour").Lacks(hidden...)
	a.Run(1, append(drift, "--patch")...).Lacks(hidden...)
}

func TestASetValueIsFollowedThroughAChartThatChecksIt(t *testing.T) {
	t.Parallel()
	const checked = `{{ if not (hasPrefix "tok-" .Values.token) }}{{ fail "no token" }}{{ end }}`
	a := newApp(t, files{"db.yaml": checked + secret("db", "token: {{ .Values.token | upper | b32enc }}")})
	a.refuses("--set", "token=tok-aaaabbbbcccc").Says(refusing, "Secret shop/db data.token").Lacks("aaaabbbbcccc")
}

func TestASetValueThatIsRotatedWhileItsFeatureIsOffStaysSecret(t *testing.T) {
	t.Parallel()
	const next = "the-next-password-0815"
	a := newSopsApp(t, files{
		"db.yaml": "{{ if .Values.enabled }}" + secret("db", "password: {{ .Values.pw }}") + "{{ end }}" + configMap("app", "a: b"),
		values:    "enabled: true",
	})
	a.promote(0, "--set", "pw="+livePassword)
	a.edit(files{values: "enabled: false"})
	a.promote(0, "--set", "pw="+next)
	a.gitLacks(livePassword, next)
}

func TestAKeyOfADocumentInASecretIsSecretWhereItIsCopied(t *testing.T) {
	t.Parallel()
	const (
		token  = "tok-aaaabbbbcccc"
		inJSON = `{"` + token + `": "alice"}`
	)
	firstKey := func(document string) string { return "{{ " + document + " | keys | first }}" }
	for name, test := range map[string]struct{ document, line string }{
		"JSON":            {inJSON, "a: " + firstKey("fromJson $p")},
		"YAML":            {token + ": alice\n", "a: " + firstKey("fromYaml $p")},
		"nested":          {`{"tokens": ` + inJSON + "}", "a: " + firstKey("(fromJson $p).tokens")},
		"in a list":       {"[" + inJSON + "]", "a: " + firstKey("fromJsonArray $p | first")},
		"with no value":   {`{"` + token + `": null}`, "a: " + firstKey("fromJson $p")},
		"with a flag":     {`{"` + token + `": true}`, "a: " + firstKey("fromJson $p")},
		"encoded":         {inJSON, "a: {{ fromJson $p | keys | first | b64enc }}"},
		"in upper case":   {inJSON, "a: {{ fromJson $p | keys | first | upper }}"},
		"among text":      {inJSON, "a: 'Bearer " + firstKey("fromJson $p") + "'"},
		"copied as a key": {inJSON, firstKey("fromJson $p") + ": allowed"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newApp(t, files{"app.yaml": reads + configMap("app", test.line)})
			a.holds(live("vault", "password", test.document))
			refusal := a.refuses().Says(refusing, "ConfigMap shop/app data", "Secret shop/vault").Lacks(disguises(token)...)
			a.allowAsOffered(refusal)
			a.promote(0).Lacks(disguises(token)...)
			a.isAtRest()
		})
	}
}

func TestAKeyOfADocumentInASecretIsNoSecretWhereTheChartSpellsIt(t *testing.T) {
	t.Parallel()
	a := newSopsApp(t, files{"app.yaml": reads +
		secret("db", "password: {{ (fromJson $p).database_password | quote }}") +
		configMap("app", "database_password: from-the-secret", "read: database_password", "sum: {{ sha256sum $p | quote }}"),
	})
	a.holds(live("vault", "password", `{"database_password": "`+livePassword+`"}`))
	a.promote(0)
	a.isAtRest()
	a.gitLacks(livePassword)
}

func TestTheTailOfASetValueWithACommaIsSecretToo(t *testing.T) {
	t.Parallel()
	chart := files{"db.yaml": secret("db", "password: {{ quote .Values.pw }}")}
	hidden := spellings("tailofthesecret", "moreofthesecret")
	for name, flags := range map[string][]string{
		"ending in padding": {"--set-string", "pw=abc,tailofthesecret=="},
		"under --set":       {"--set", "pw=abc,tailofthesecret=="},
		"with two commas":   {"--set-string", "pw=abc,tailofthesecret=1,moreofthesecret=="},
		"with a dot":        {"--set-string", "pw=abc,tailofthesecret.moreofthesecret=="},
		"with a value":      {"--set-string", "pw=abc,tailofthesecret=moreofthesecret"},
		"escaped":           {"--set-string", `pw=abc\,tailofthesecret==`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newSopsApp(t, chart)
			a.promote(0, flags...).Lacks(hidden...)
			before := a.data()
			a.verify(0).Lacks(hidden...)
			a.edit(files{"more.yaml": configMap("more", "a: b")})
			a.verify(1, "--output", "json").Lacks(hidden...)
			a.verify(1, flags...).Lacks(hidden...)
			a.refuses().Says("--carried").Lacks(hidden...)
			a.promote(0, "--carried", "keep").Lacks(hidden...)
			a.changed(before)
			a.gitLacks("tailofthesecret", "moreofthesecret")
			newApp(t, chart).refuses(flags...).Says(refusing, "Secret shop/db data.password").Lacks(hidden...)
		})
	}
	t.Run("that is no assignment", func(t *testing.T) {
		t.Parallel()
		newSopsApp(t, chart).refuses("--set-string", "pw=abc,tailofthesecret").Says("--set-string").Lacks(hidden...)
	})
}

func TestARealSecondKeyAfterASecretSetValueStillWorks(t *testing.T) {
	t.Parallel()
	a := newSopsApp(t, files{"db.yaml": secret("db", "password: {{ quote .Values.pw }}") + configMap("app", "tier: {{ .Values.tier }}")})
	a.promote(0, "--set", "pw="+livePassword+",tier=gold").Lacks(livePassword)
	a.verify(0)
	a.edit(files{"more.yaml": configMap("more", "a: b")})
	a.promote(0, "--carried", "keep")
	if a.value("db/password") != livePassword || a.value("app/tier") != "gold" {
		t.Errorf("got %v", a.data())
	}
	a.gitLacks(livePassword)
}

func TestAKeyOfAListInASecretIsSecretWhereItIsCopied(t *testing.T) {
	t.Parallel()
	const read = `{{ range (lookup "v1" "Secret" .Release.Namespace "vault").data.users | b64dec | fromJsonArray }}`
	a := newApp(t, files{"app.yaml": configMap("app", "tokens: "+read+`{{ keys .tokens | join "," }}{{ end }}`)})
	a.holds(live("vault", "users", `[{"tokens": {"tok-aaaabbbbcccc": "ann"}}]`))
	a.refuses().Says(refusing, "ConfigMap shop/app data.tokens").Lacks("aaaabbbbcccc")
}

func TestASetValueThatStartsWithACommaIsSecretToo(t *testing.T) {
	t.Parallel()
	a := newSopsApp(t, files{"db.yaml": secret("db", "password: {{ .Values.pw | quote }}")})
	a.promote(0, "--set-string", "pw=,tailofthesecret==").Lacks("tailofthesecret")
	a.gitLacks("tailofthesecret")
}
