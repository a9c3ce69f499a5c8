package secrets_test

import (
	"crypto/sha256"
	"regexp"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/test/harness"
)

const wouldReplace = "would replace committed passwords"

func sha256Of(text string) [sha256.Size]byte { return sha256.Sum256([]byte(text)) }

// offered gives the --regenerate options that a message holds.
func offered(outcome harness.Outcome) []string {
	var options []string
	for _, match := range regexp.MustCompile(`--regenerate '?(web:[^'\s]+)`).FindAllStringSubmatch(outcome.Stdout+outcome.Stderr, -1) {
		options = append(options, "--regenerate", match[1])
	}
	return options
}

func TestAnEmptiedClusterGetsTheRecordedPassword(t *testing.T) {
	t.Parallel()
	a := newSopsApp(t, files{"db.yaml": readBack})
	a.promote(0)
	before := a.data()
	a.apply()
	// These rewrite the lock while the chart draws nothing.
	a.edit(files{"more.yaml": configMap("more", "a: b")})
	a.promote(0)
	a.edit(files{"db.yaml": removed, "moved.yaml": readBack})
	a.promote(0)
	a.holds("")
	a.verify(0)
	a.edit(files{"more.yaml": configMap("more", "a: c")})
	a.promote(0)
	a.changed(before)
}

func TestAnEmptiedClusterDoesNotUndoAPasswordThatCameFromIt(t *testing.T) {
	t.Parallel()
	for _, recorded := range []bool{true, false} {
		a := newSopsApp(t, files{"db.yaml": readBack})
		if recorded {
			a.promote(0)
		}
		a.holds(live("db", "password", "set-by-an-operator"))
		if outcome := a.promote(0); recorded {
			outcome.Says("Secret shop/db data.password no longer has its generated value")
		}
		a.holds("")
		a.verify(1).Says(wouldReplace)
		refusal := a.refuses().Says(wouldReplace, "Secret shop/db data.password")
		a.promote(0, offered(refusal)...).Says("Secret shop/db data.password has a new value")
		a.isAtRest()
		a.gitLacks("set-by-an-operator", a.value("db/password"))
	}
}

func TestALostLockNeverLeadsToNewPasswords(t *testing.T) {
	t.Parallel()
	for name, template := range map[string]string{
		"in a Secret":       secret("db", "password: "+password),
		"in a config file":  secret("db", "config: |", "  host=db", "  password={{ randAlphaNum 20 }}"),
		"only as a hash":    secret("db", "password: {{ randAlphaNum 20 | sha256sum | quote }}"),
		"outside a Secret":  configMap("db", "adminPassword: "+password),
		"a key":             secret("db", `key: {{ genPrivateKey "ecdsa" | quote }}`),
		"a certificate":     quickCertificates + tlsSecret("web"),
		"only when missing": `{{ if not (lookup "v1" "Secret" "shop" "db") }}` + secret("db", "password: "+password) + "{{ end }}",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newPlainApp(t, files{"db.yaml": template})
			a.promote(0)
			before := a.data()
			a.loseLock()
			refusal := a.refuses("--adopt").Says(wouldReplace)
			a.promote(0, append(offered(refusal), "--adopt")...).Says("has a new value")

			// Once they are applied, the cluster makes up for the lock.
			a.Git("revert", "--no-edit", "HEAD")
			a.apply()
			if name == "only as a hash" {
				a.refuses("--adopt").Says(wouldReplace)
				return
			}
			a.promote(0, "--adopt")
			a.changed(before)
			a.isAtRest()
		})
	}
}

func TestALostLockIsFoundInHistoryOrMadeUpForByTheCluster(t *testing.T) {
	t.Parallel()
	a := newSopsApp(t, files{"db.yaml": readBack})
	a.promote(0)
	before := a.data()
	a.loseLock()
	a.refuses().Says("git checkout")
	a.Run(2, a.args("render", []string{"--adopt"})...).Says(wouldReplace)
	a.apply()
	a.promote(0, "--adopt")
	a.changed(before)
}

func TestAdoptingAFolderKeepsItsPasswords(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"db", "db-of-another-name"} {
		a := newPlainApp(t, files{"db.yaml": secret("db", "password: "+password)})
		a.Commit("By another tool", files{out + "/all.yaml": live(name, "password", "from-the-old-pipeline")})
		a.refuses("--adopt").Says(wouldReplace).Lacks(spellings("from-the-old-pipeline")...)
		a.promote(0, "--adopt", "--regenerate", "all").Lacks(spellings("from-the-old-pipeline")...)
	}
}

func TestAReshapedChartCannotReplaceAPassword(t *testing.T) {
	t.Parallel()
	for name, change := range map[string][2]string{
		"longer":             {secret("db", "a: "+password), secret("db", "a: {{ randAlphaNum 32 | quote }}")},
		"longer in a file":   {secret("db", "a: |", "  x={{ randAlpha 9 }}", "  y={{ randAlpha 9 }}"), secret("db", "a: |", "  x={{ randAlpha 9 }}", "  y={{ randAlpha 12 }}")},
		"key renamed":        {secret("db", "a: "+password), secret("db", "b: "+password)},
		"no longer supplied": {secret("db", "a: from-the-values"), secret("db", "a: "+password)},
		"no longer supplied in a file": {
			secret("db", "a: |", "  x={{ randAlpha 9 }}", "  y=from-the-values"), secret("db", "a: |", "  x={{ randAlpha 9 }}", "  y={{ randAlpha 9 }}"),
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newPlainApp(t, files{"db.yaml": change[0]})
			a.promote(0)
			a.edit(files{"db.yaml": change[1]})
			a.promote(0, offered(a.refuses().Says(wouldReplace, "Secret shop/db data.a"))...).Says("--regenerate asked for it")
		})
	}
}

func TestAReplacedPasswordNeverComesBack(t *testing.T) {
	t.Parallel()
	a := newPlainApp(t, files{"db.yaml": secret("db", "a: "+password)})
	a.promote(0)
	first := a.value("db/a")
	a.edit(files{"db.yaml": secret("db", "a: {{ randAlphaNum 32 | quote }}")})
	a.promote(0, offered(a.refuses())...)
	a.edit(files{"db.yaml": secret("db", "a: "+password)})
	a.promote(0, offered(a.refuses())...)
	if now := a.value("db/a"); now == first || len(now) != 20 {
		t.Errorf("%q came after %q", now, first)
	}
}

func TestADamagedLockIsAnError(t *testing.T) {
	t.Parallel()
	a := newPlainApp(t, files{"db.yaml": secret("db", "password: "+password)})
	a.promote(0)
	lock, value := a.Read(lockFile), a.value("db/password")
	for _, damaged := range []string{
		"", strings.Split(lock, "generated:")[0], strings.Replace(lock, "generated:", "<<<<<<< HEAD\ngenerated:", 1),
		strings.Replace(lock, `value: "`+value+`"`, "", 1), strings.Replace(lock, `value: "`+value+`"`, "idle: "+value, 1),
	} {
		a.Commit("Damage", files{lockFile: damaged})
		a.refuses("--adopt").Says("the lock is damaged").Lacks(value[:7])
	}
	a.verify(2).Says("the lock is damaged")
	a.Commit("Edit", files{lockFile: strings.Replace(lock, value, "anotherAnotherAnothe", 1)})
	a.refuses().Says(wouldReplace)
}

func TestRegenerateTakesEachForm(t *testing.T) {
	t.Parallel()
	a := newPlainApp(t, files{
		"db.yaml":  secret("db", "user: "+password, "password: "+password) + secret("mail", "password: "+password),
		"tls.yaml": quickCertificates + tlsSecret("web") + tlsSecret("api"),
		"now.yaml": configMap("restart", "at: {{ now | quote }}") + configMap("job-{{ randAlpha 6 | lower }}", "a: b"),
	})
	a.promote(0)
	for _, wish := range [][]string{
		{"web:user", "db/user"},
		{"web:mail/password", "mail/password"},
		{"web:db", "db/user", "db/password"},
		{"web:templates/db.yaml/user/randAlphaNum(20)", "db/user"},
		{"web:api", "api/tls.crt", "api/tls.key"},
		{"web:at", "restart/at"},
	} {
		before := a.data()
		a.promote(0, "--regenerate", wish[0]).Says("--regenerate asked for it")
		a.changed(before, wish[1:]...)
	}
	a.isSigned("api", "api.example")
	a.promote(0, "--regenerate", "web:name").Says("web:templates/now.yaml/name/randAlpha(6) has a new value")
	a.refuses("--regenerate", "web:password").Says("could mean several", "Secret shop/mail data.password")
	a.refuses("--regenerate", "web:nothing").Says("matches no generated value", "web:templates/db.yaml/user/")
	a.refuses("--regenerate", "other").Says("matches no generated value")
	for _, wish := range []string{"web", "all"} {
		before := a.data()
		a.promote(0, "--regenerate", wish)
		for name, value := range a.data() {
			if before[name] == value {
				t.Errorf("--regenerate %s kept %s", wish, name)
			}
		}
	}
	a.isAtRest()
}

func TestRegenerateSaysWhenTheChartReadsTheOldValueBack(t *testing.T) {
	t.Parallel()
	a := newPlainApp(t, files{"db.yaml": readBack, "mail.yaml": secret("mail", "token: "+password)})
	a.promote(0)
	before := a.data()
	a.apply()
	a.promote(0, "--regenerate", "all").Says("was not regenerated: the chart reads Secret shop/db data.password back from the cluster")
	a.holds("")
	a.isAtRest()
	a.changed(before, "mail/token")
	a.promote(0, "--regenerate", "web:password")
	a.changed(before, "mail/token", "db/password")
}

func TestACertificateNearItsEndGetsAWarning(t *testing.T) {
	t.Parallel()
	a := newSopsApp(t, files{"tls.yaml": quickCertificates + tlsSecret("web") + tlsSecret("api"), values: "days: 31"})
	a.promote(0).Lacks("expires")
	a.edit(files{values: "days: 29"})
	a.promote(0).Says("certificate expires on")
	a.promote(0).Says("certificate expires on")
	before := a.data()
	a.promote(0, offered(a.verify(0).Says("certificate expires on"))...)
	a.changed(before, "web/tls.crt")
}
