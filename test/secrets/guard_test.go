package secrets_test

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const (
	refusing = "refusing to write secret material"
	material = "Tr0ub4dor&3/xkcd+936"
	// reads leaves the material in $p.
	reads = `{{- $vault := lookup "v1" "Secret" "shop" "vault" }}{{ $p := $vault.data.password | b64dec }}`
	base  = "resources: [../../base]\n"
)

func disguises(secret string) []string {
	return append(spellings(secret), url.QueryEscape(secret), strings.ToUpper(secret), strings.ToLower(secret), secret[:6])
}

func TestTheGuardFollowsAClusterSecretThroughAnyDisguise(t *testing.T) {
	t.Parallel()
	leaks := map[string]string{
		"asItIs":     `$p`,
		"base64":     `$vault.data.password`,
		"twice":      `$p | b64enc | b64enc`,
		"base32":     `b32enc $p`,
		"escaped":    `urlquery $p`,
		"joined":     `printf "postgres://app:%s@db/shop" (urlquery $p) | b64enc`,
		"upper":      `upper $p`,
		"start":      `trunc 3 $p`,
		"middle":     `substr 4 7 $p`,
		"short":      `$vault.data.pin | b64dec | trunc 2`,
		"nonASCII":   `$vault.data.word | b64dec | trunc 4`,
		"inJSON":     `($vault.data.json | b64dec | fromJson).db.password | upper`,
		"besidePEM":  `$vault.data.bundle | b64dec | regexFind "[0-9]{6}"`,
		"listed":     `(last (lookup "v1" "Secret" "shop" "").items).data.token`,
		"annotation": `toJson $vault.metadata.annotations`,
		"applied":    `(index $vault.metadata.annotations "kubectl.kubernetes.io/last-applied-configuration" | fromJson).stringData.password`,
		"hashed":     `encryptAES "known" $p`,
		"inline":     `tpl "{{ .p | lower }}" (dict "p" $p)`,
	}
	harmless := map[string]string{
		"checksum": `sha256sum $p`, "cut": `printf "v1-%s" ($vault.data | toJson | sha1sum | trunc 10)`, "adler": `adler32sum $p`,
		"certificate": `$vault.data.crt`, "name": `$vault.metadata.name`, "keys": `keys $vault.data | join ","`, "found": `empty $vault | toString`,
	}
	var lines []string
	for key, expression := range with(leaks, harmless) {
		lines = append(lines, key+": {{ "+expression+" | quote }}")
	}
	const certificate = "-----BEGIN CERTIFICATE-----\nAAAABBBB\n-----END CERTIFICATE-----\n"
	a := newSopsApp(t, files{"app.yaml": reads + configMap("app", lines...)})
	vault := live("vault", "password", material, "pin", "4711", "word", "пароль", "json", `{"db":{"password":"inner-one"}}`, "crt", certificate, "bundle", certificate+"pin=808017")
	a.holds(live("zeta", "token", "another-token") + strings.Replace(vault, "namespace: shop", `namespace: shop, annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"stringData":{"password":"an-older-one"}}'}`, 1))
	refusal := a.refuses().Says(refusing, "data of Secret shop/vault", "data of Secret shop/zeta", "sops encrypts only").Lacks(disguises(material)...)
	for key := range leaks {
		refusal.Says("ConfigMap shop/app data." + key + ":")
	}
	for key := range harmless {
		refusal.Lacks("data." + key + ":")
	}
}

func TestTheGuardFollowsMaterialIntoNamesAndKeys(t *testing.T) {
	t.Parallel()
	const name = "tenant-a1b2c3"
	for place, template := range map[string]string{
		"object name":         configMap("{{ $p }}", "a: b"),
		"Secret name":         secret("{{ $p }}", "a: b"),
		"ConfigMap key":       configMap("app", "{{ upper $p }}: b"),
		"Secret key":          secret("app", "{{ upper $p }}: b"),
		"name of a list item": manifest("Service", "app", "spec", "ports: [{name: {{ $p }}, port: 80}]"),
	} {
		t.Run(place, func(t *testing.T) {
			t.Parallel()
			a := newSopsApp(t, files{"app.yaml": reads + template})
			a.holds(live("vault", "password", name))
			hidden := append(disguises(name), disguises("client-z9y8x7")...)
			a.refuses().Says(refusing, "(hidden)").Lacks(hidden...)
			a.edit(files{settings: plain})
			a.promote(0).Lacks(hidden...)
			a.holds(live("vault", "password", "client-z9y8x7"))
			a.verify(1, "--output", "json").Lacks(hidden...)
			a.promote(0).Lacks(hidden...)
			if log := strings.ToLower(a.Git("log", "--format=%B")); strings.Contains(log, name) || strings.Contains(log, "z9y8x7") {
				t.Errorf("a commit message has it:\n%s", log)
			}
		})
	}
}

func TestTheGuardFollowsKustomizeReplacements(t *testing.T) {
	t.Parallel()
	a := newSopsApp(t, files{
		"app.yaml": secret("db", "password: "+password) + configMap("app", "url: postgres://app:PASSWORD:@db"),
		kustomization: base + `replacements:
- source: {kind: Secret, name: db, fieldPath: stringData.password}
  targets:
  - {select: {kind: ConfigMap}, fieldPaths: [data.url], options: {delimiter: ":", index: 2}}
`,
	})
	a.refuses().Says("ConfigMap shop/app data.url: a generated secret").Lacks("Secret shop/db")
}

func TestTheGuardFollowsValuesFromThroughAChartThatChecksThem(t *testing.T) {
	t.Parallel()
	a := newApp(t, files{
		settings: "charts:\n- valuesFrom: [{kind: Secret, name: tuning}]\n",
		"app.yaml": `{{ if ne .Values.mode "ha" }}{{ fail "unknown mode" }}{{ end }}` +
			configMap("app", "pin: {{ upper .Values.pin }}", "number: {{ .Values.number | int | toString | trunc 3 | quote }}", "other: text"),
	})
	a.holds(live("tuning", "values.yaml", "mode: ha\npin: abcd\nnumber: 918273\n"))
	a.refuses().Says("data.pin: data of Secret shop/tuning", "data.number", "a part of key values.yaml").Lacks("data.other", "ABCD")
}

func TestTheRefusalShowsWaysOutThatWork(t *testing.T) {
	t.Parallel()
	chart := files{
		"db.yaml":        "{{ if not .Values.auth.existingSecret }}" + secret("db", "password: "+password) + "{{ end }}" + configMap("app", "a: b"),
		"../values.yaml": "auth:\n  existingSecret: ''\n",
	}
	a := newApp(t, chart)
	a.refuses().Says(refusing, "Secret shop/db data.password: a generated secret", "auth.existingSecret",
		"--secrets sops --age-recipient age1", "- {kind: Secret, name: db}", "--secrets plain")
	a.Run(2, a.args("render", nil)...).Says(refusing)
	if _, err := os.Stat(filepath.Join(a.Dir, out)); err == nil {
		t.Error("render left a folder behind")
	}
	a.Run(0, "render", "web/stages/prod", "--offline").Says("password: ")

	identity := newIdentity(t)
	for _, way := range []struct {
		files files
		flags []string
	}{
		{files: files{values: "auth: {existingSecret: mine}"}},
		{files: files{settings: "secrets:\n  allow:\n  - {kind: Secret, name: db}\n"}},
		{flags: []string{"--secrets", "plain"}},
		{flags: []string{"--secrets", "sops", "--age-recipient", identity.Recipient().String()}},
	} {
		a := newApp(t, with(chart, way.files))
		a.use(identity)
		a.promote(0, way.flags...)
		a.verify(0)
	}
}

func TestAFlagCannotWeakenTheWrittenPolicy(t *testing.T) {
	t.Parallel()
	a := newApp(t, files{"db.yaml": secret("db", "password: "+password), settings: "secrets: {policy: refuse}\n"})
	a.refuses("--secrets", "plain").Says("would weaken")
	a.refuses().Says("set `policy: plain`").Lacks("--secrets plain")
}

func TestWhatIsNotMaterialIsNotRefused(t *testing.T) {
	t.Parallel()
	const ca = `{{ $ca := genCA "ca" 365 }}`
	sum := configMap("app", `checksum: {{ include (print $.Template.BasePath "/db.yaml") . | sha256sum | quote }}`)
	deleted := base + "patches:\n- patch: '{apiVersion: v1, kind: Secret, metadata: {name: db, namespace: shop}, $patch: delete}'\n"
	for name, chart := range map[string]files{
		"a random name and a time":   {"app.yaml": configMap("job-{{ randAlpha 8 | lower }}", "at: {{ now | quote }}")},
		"a password from the source": {"db.yaml": strings.Replace(readBack, "randAlphaNum 20", `"in-the-source"`, 1), "app.yaml": sum},
		"a public certificate":       {"app.yaml": ca + secret("trust", "ca.crt: {{ quote $ca.Cert }}") + configMap("app", "ca: {{ b64enc $ca.Cert }}")},
		"a draw that is not used":    {"app.yaml": secret("db", `password: {{ default (randAlphaNum 9) "given" }}`)},
		"a Secret that a patch deletes": {
			"db.yaml": ca + secret("db", "password: "+password, "key: {{ quote $ca.Key }}"), "app.yaml": sum, kustomization: deleted,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newApp(t, chart)
			a.promote(0)
			a.apply()
			a.verify(0)
			before := a.data()
			a.edit(files{"more.yaml": configMap("more", "a: b")})
			a.promote(0)
			a.changed(before)
			if lock := a.Read(lockFile); strings.Contains(lock, "PRIVATE KEY") || strings.Contains(lock, "randAlphaNum(9)") {
				t.Errorf("the lock holds too much:\n%s", lock)
			}
		})
	}
}

func TestAnAllowedSecretDoesNotBringItsCAKeyIntoTheLock(t *testing.T) {
	t.Parallel()
	a := newApp(t, files{
		"tls.yaml": `{{ $ca := genCA "ca" 365 }}{{ $web := genSignedCert "web" nil (list (.Values.host | default "a.example")) 365 $ca }}` + tlsSecret("web"),
		settings:   "secrets: {allow: [{kind: Secret, name: web}]}\n",
	})
	a.promote(0)
	if keys := strings.Count(a.Read(lockFile), "BEGIN RSA PRIVATE KEY"); keys != 1 {
		t.Errorf("the lock has %d private keys", keys)
	}
	a.isAtRest()
	a.edit(files{values: "host: b.example"})
	a.verify(1)
	a.promote(0).Says("its private key is now needed and was not kept")
	a.isSigned("web", "b.example")
}

func TestACopyStaysMaterialOnceTheChartReadsItBack(t *testing.T) {
	t.Parallel()
	a := newApp(t, files{"db.yaml": strings.Replace(readBack, "randAlphaNum 20 | b64enc", `(lookup "v1" "Secret" "shop" "vault").data.password`, 1)})
	a.holds(live("vault", "password", material) + live("db", "password", material))
	a.refuses().Says("Secret shop/db data.password: data of Secret shop/vault")
}

func TestAPasswordStaysSecretAfterItsSecretHasGone(t *testing.T) {
	t.Parallel()
	const drawn = "{{ $password := randAlphaNum 20 }}"
	sum := configMap("app", "sum: {{ sha256sum $password | quote }}")
	a := newSopsApp(t, files{"db.yaml": drawn + sum + secret("db", "password: {{ quote $password }}", "token: {{ .Values.token }}")})
	a.promote(0, "--set", "token=carried-token")
	value := a.value("db/password")
	a.edit(files{"db.yaml": drawn + sum})
	a.promote(0, "--carried", "keep")
	a.edit(files{"db.yaml": drawn + configMap("app", "a: {{ quote $password }}", "b: {{ .Values.token }}")})
	a.refuses("--carried", "keep").Says("data.a: a generated secret", "data.b: the value of --set token")
	a.gitLacks(value, "carried-token")
}

func TestAValueThatBecomesSecretGetsAWarning(t *testing.T) {
	t.Parallel()
	const drawn = "{{ $id := randAlpha 20 | lower }}"
	a := newSopsApp(t, files{"db.yaml": drawn + configMap("db-{{ $id }}", "a: b")})
	a.promote(0)
	a.edit(files{"db.yaml": drawn + secret("db", "password: {{ $id }}")})
	a.promote(0).Says("git history holds it in clear")
}

func TestTheLockGivesNoClusterSecretAway(t *testing.T) {
	t.Parallel()
	const first, second = "first-of-a-list", "second-of-the-list"
	a := newSopsApp(t, files{
		"app.yaml": reads + secret("app", `{{- range $i, $one := splitList "," $p }}`, `k{{ $i }}: {{ print (encryptAES "key" $one) (randAlpha 9) | quote }}`, "{{- end }}") +
			configMap("app-sum", `sum: {{ encryptAES "key" $p | sha256sum | quote }}`, `other: {{ lookup "v1" "ConfigMap" "shop" (trunc 15 $p) | len | quote }}`),
	})
	a.holds(live("vault", "password", first+","+second))
	a.promote(0)
	a.isAtRest()
	before := a.data()
	a.refuses("--regenerate", "web:nothing").Says("[*]").Lacks(first, second)
	a.edit(files{"more.yaml": configMap("more", "a: b")})
	a.promote(0)
	a.changed(before)
	a.gitLacks(first, second, fmt.Sprintf("%x", sha256Of(`["key","`+first+","+second+`"]`)))
}

func TestASetValueThatReachesASecretIsMaterial(t *testing.T) {
	t.Parallel()
	const set, value = "--set", "hunter2-on-its-way"
	chart := files{"db.yaml": secret("db", "url: {{ urlquery .Values.password | upper }}") + configMap("app", "tier: {{ .Values.tier }}")}
	flags := []string{set, "password=" + value, set, "tier=gold"}
	newApp(t, chart).refuses(flags...).Says("Secret shop/db data.url: the value of --set password").Lacks(disguises(value)...).Lacks("data.tier")

	a := newSopsApp(t, chart)
	a.promote(0, flags...).Lacks(disguises(value)...)
	a.verify(0)
	a.verify(1, set, "password=another-password").Lacks(disguises(value)...).Lacks("another-password")
	a.refuses().Says("--set password").Lacks(value)
	a.gitLacks(value)
	if !strings.Contains(a.Read(lockFile), "gold") {
		t.Error("a value that is not secret was sealed")
	}
}

func TestASetValueIsSecretEvenWhileTheClusterOverridesIt(t *testing.T) {
	t.Parallel()
	a := newSopsApp(t, files{"db.yaml": strings.Replace(readBack, "randAlphaNum 20", ".Values.password", 1)})
	a.holds(live("db", "password", "the-live-password"))
	a.promote(0, "--set", "password=the-next-password")
	a.gitLacks("the-live-password", "the-next-password")
}

func TestASetValueThatOnlyNamesThingsIsNotSecret(t *testing.T) {
	t.Parallel()
	a := newSopsApp(t, files{
		"users.yaml": "{{ range .Values.users }}" + secret("{{ . }}", "password: "+password) + "{{ end }}",
		"copy.yaml": secret("copy", `password: {{ lookup "v1" "Secret" "shop" .Values.from | dig "data" "password" "none" }}`) +
			configMap("app", "from: {{ .Values.from }}"),
	})
	a.holds(live("vault", "password", material))
	a.promote(0, "--set", "users={ann,bob}", "--set", "from=vault")
}

func TestNoReportShowsMaterialUnderAnyPolicy(t *testing.T) {
	t.Parallel()
	const next = "N3xt&secret/value+1"
	pod := func(args string) string {
		return reads + secret("db", "password: "+password, "copy: {{ quote $p }}", "source: {{ .Values.word | default `from-the-source` }}") +
			manifest("Pod", "app", "spec", "containers: [{name: app, args: ["+args+"]}]")
	}
	for policy, written := range map[string]string{"plain": plain, "allow": "secrets: {allow: [{kind: Secret, name: db}, {kind: Pod, name: app}]}\n"} {
		t.Run(policy, func(t *testing.T) {
			t.Parallel()
			a := newApp(t, files{"app.yaml": pod("a, {{ upper $p | quote }}"), settings: written})
			a.holds(live("vault", "password", material))
			first := a.promote(0)
			hidden := append(append(disguises(material), disguises(next)...), spellings(a.value("db/password"), "from-the-source", "another-word")...)
			first.Lacks(hidden...)
			a.holds(live("vault", "password", next))
			a.edit(files{"app.yaml": pod("x, z, a, b, {{ urlquery $p | quote }}"), values: "word: another-word"})
			for _, format := range []string{"text", "json", "markdown"} {
				a.verify(1, "--output", format).Says("copy", "args").Lacks(hidden...)
			}
			a.Run(0, append([]string{"diff", "web/stages/prod", "--base", "HEAD~1"}, a.cluster...)...).Says("args").Lacks(hidden...)
			last := a.promote(0, "--regenerate", "all", "--output", "json").Lacks(hidden...)
			hidden = append(hidden, a.value("db/password"))
			last.Stdout += a.Git("log", "--format=%B")
			last.Lacks(hidden...)
		})
	}
}

func TestNoErrorShowsMaterial(t *testing.T) {
	t.Parallel()
	a := newApp(t, files{"app.yaml": configMap("app", "a: b")})
	a.holds(live("vault", "password", material, "pin", "4711"))
	for _, template := range []string{
		`{{ fail (printf "bad password %s" $p) }}`,
		`{{ fail (printf "bad password %s and pin %s" (upper $p) (b64dec $vault.data.pin)) }}`,
		`{{ if hasPrefix "Tr0" $p }}{{ fail (printf "too easy: %s" (lower $p)) }}{{ end }}`,
		`{{ tpl (print $p "{{") . }}`,
		`{{ semver (upper $p) }}{{ mustToDate "2006" (upper $p) }}`,
		`{{ upper $p }}`,
		"apiVersion: v1\nkind: ConfigMap\ndata: {a: {{ upper $p | quote }} }",
		`{{ fail (upper .Values.token) }}`,
	} {
		a.edit(files{"app.yaml": reads + "\n" + template})
		a.promote(2, "--set", "token=carried-token").Lacks(disguises(material)...).Lacks("pin 4711", "CARRIED-TOKEN")
	}
	for _, drawn := range []string{`randAlpha 20 | printf "GENERATED%s" | upper`, `genPrivateKey "ecdsa"`, `"GENERATED-in-the-source"`} {
		a.edit(files{"app.yaml": "apiVersion: v1\nkind: Secret\nstringData: {a: {{ " + drawn + " | quote }} }"})
		a.promote(2).Lacks("GENERATED", "MHcCAQEE")
	}
	a.edit(files{"app.yaml": configMap("app", "a: b"), "../values.schema.json": `{"properties": {"token": {"pattern": "^[0-9]+$"}}}`})
	a.promote(2, "--set", "token=carried-token").Says("token").Lacks("carried-token")
}
