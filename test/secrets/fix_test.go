package secrets_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/step"
)

// A printed fix is safe to paste.

var (
	fixLine       = regexp.MustCompile(`(?m)^\s*Fix:\s*(.*)$`)
	shellVariable = regexp.MustCompile(`\$\{(\w+):\?\}`)
)

// fixOf gives the fix of a verify that fails, which is empty if it offers none.
func (a *app) fixOf(flags ...string) string {
	a.T.Helper()
	text := a.Try(a.args("verify", flags)...)
	var result step.Result
	report := a.verify(text.Status, slices.Concat(flags, []string{"--output", "json"})...)
	if err := json.Unmarshal([]byte(report.Stdout), &result); err != nil || len(result.Stages) != 1 || text.Status == 0 {
		a.T.Fatalf("wanted one stage that fails (%v) from %s", err, report)
	}
	fix, printed := result.Stages[0].Fix, ""
	if match := fixLine.FindStringSubmatch(text.Stdout + text.Stderr); match != nil {
		printed = match[1]
	}
	if printed != fix {
		a.T.Fatalf("JSON has the fix %q, unlike %s", fix, text)
	}
	for _, unsafe := range []string{"--adopt", "--new-cluster", "--regenerate", "<value>"} {
		if strings.Contains(fix, unsafe) {
			a.T.Fatalf("the fix has %s: %s", unsafe, fix)
		}
	}
	return fix
}

// paste runs a line in sh, which finds the program on its PATH.
func (a *app) paste(line string, variables ...string) (string, error) {
	a.T.Helper()
	bin := a.T.TempDir()
	if err := os.Symlink(a.Command().Path, filepath.Join(bin, "rendergate")); err != nil {
		a.T.Fatal(err)
	}
	command := exec.Command("sh", "-c", line)
	command.Dir, command.Env = a.Dir, slices.Concat(a.Env, variables, []string{"PATH=" + bin})
	output, err := command.CombinedOutput()
	return string(output), err
}

func (a *app) isMendedBy(fix string, variables ...string) {
	a.T.Helper()
	if fix == "" {
		a.T.Fatal("no fix was offered")
	}
	if output, err := a.paste(fix, variables...); err != nil {
		a.T.Fatalf("%s\n%v\n%s", fix, err, output)
	}
	a.verify(0)
}

func TestAFixWorksWhenPastedAndRepeatsTheLocksPolicy(t *testing.T) {
	t.Parallel()
	identity := newIdentity(t)
	sops := []string{"--secrets", "sops", "--age-recipient", identity.Recipient().String()}
	for name, test := range map[string]struct {
		settings  string
		promote   []string
		encrypted bool
	}{
		"plain in the settings": {settings: plain},
		"sops in the settings":  {settings: sopsFor(identity), encrypted: true},
		"plain by a flag":       {promote: []string{"--secrets", "plain"}},
		"sops by a flag":        {promote: sops, encrypted: true},
		"a carried value":       {promote: append([]string{"--set", "tier=it's $gold"}, sops...), encrypted: true},
		"a carried image":       {settings: plain, promote: []string{"--image", "app=:2"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newApp(t, files{
				"db.yaml":  secret("db", "password: "+password),
				"app.yaml": configMap("app", `tier: {{ .Values.tier | default "none" | quote }}`) + podWith("args: []"),
			})
			if test.settings != "" {
				a.edit(files{settings: test.settings})
			}
			a.use(identity)
			a.promote(0, test.promote...)
			before := a.data()
			a.edit(files{"more.yaml": configMap("more", "a: b")})
			a.isMendedBy(a.fixOf())
			a.changed(before)
			if test.encrypted {
				a.gitLacks(before["db/password"])
			}
		})
	}
}

func TestAFixDoesNotTakeItsPolicyFromTheFlagsOfVerify(t *testing.T) {
	t.Parallel()
	identity, stranger := newIdentity(t), newIdentity(t).Recipient().String()
	for name, flags := range map[string][]string{
		"a weaker policy":   {"--secrets", "plain"},
		"another recipient": {"--secrets", "sops", "--age-recipient", stranger},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newApp(t, files{"db.yaml": secret("db", "password: "+password)})
			a.use(identity)
			a.promote(0, "--secrets", "sops", "--age-recipient", identity.Recipient().String())
			a.edit(files{"more.yaml": configMap("more", "a: b")})
			// No promotion under the lock's policy could satisfy this run.
			a.verify(1, flags...).Says("not those that", "verify it as it was promoted").Lacks("Fix:")
			a.isMendedBy(a.fixOf())
			a.gitLacks(a.value("db/password"))
		})
	}
}

func TestAFixTakesASecretSetValueFromAVariable(t *testing.T) {
	t.Parallel()
	const next = `n3xt $ecret's "value"`
	for _, flag := range []string{"--set", "--set-string"} {
		for _, key := range []string{"pw", "auth.admin-password"} {
			t.Run(flag+" "+key, func(t *testing.T) {
				t.Parallel()
				const either = `{{ .Values.pw | default (index (.Values.auth | default dict) "admin-password") | quote }}`
				a := newSopsApp(t, files{"db.yaml": secret("db", "password: "+either)})
				a.promote(0, flag, key+"="+livePassword)
				fix := a.fixOf(flag, key+"="+next)
				variable := shellVariable.FindStringSubmatch(fix)
				if variable == nil || strings.Contains(fix, "n3xt") {
					t.Fatalf("wanted a variable for the value in %q", fix)
				}
				head := a.Head()
				if output, err := a.paste(fix); err == nil || a.Head() != head {
					t.Fatalf("%s ran without its variable:\n%s", fix, output)
				}
				a.isMendedBy(fix, variable[1]+"="+next)
				if got := a.value("db/password"); got != next {
					t.Errorf("the Secret has %q", got)
				}
			})
		}
	}
}

func TestAFixForAPublicSetValueWorksWhenPasted(t *testing.T) {
	t.Parallel()
	const next = `it's $gold`
	a := newApp(t, files{"app.yaml": configMap("app", "tier: {{ quote .Values.tier }}")})
	a.promote(0, "--set", "tier=silver")
	fix := a.fixOf("--set", "tier="+next)
	var variables []string
	for _, variable := range shellVariable.FindAllStringSubmatch(fix, -1) {
		variables = append(variables, variable[1]+"="+next)
	}
	a.isMendedBy(fix, variables...)
	if got := a.value("app/tier"); got != next {
		t.Errorf("%s committed %q", fix, got)
	}
}

func TestNoFixIsPrintedWherePromoteWouldStop(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(a *app){
		"a manifest that no lock lists": func(a *app) { a.Commit("By hand", files{out + "/extra.yaml": live("extra", "a", "b")}) },
		"a lost lock":                   (*app).loseLock,
		"a password that would change": func(a *app) {
			a.edit(files{"db.yaml": secret("db", "password: {{ randAlphaNum 32 }}")})
		},
		"a live password that would change": func(a *app) {
			a.holds(live("mail", "token", livePassword))
			a.edit(files{"mail.yaml": secret("mail", "token: "+password)})
		},
		"a secret outside a Secret": func(a *app) {
			a.holds(live("vault", "password", material))
			a.edit(files{"leak.yaml": reads + configMap("leak", "a: {{ quote $p }}")})
		},
		"a snapshot's stage rendered offline": func(a *app) {
			a.cluster = []string{"--offline"}
			a.edit(files{"more.yaml": configMap("more", "a: b")})
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newSopsApp(t, files{"db.yaml": secret("db", "password: "+password)})
			a.promote(0)
			change(a)
			if fix := a.fixOf(); fix != "" {
				t.Errorf("got the fix %s", fix)
			}
			a.refuses()
		})
	}
}

func TestAnOfflineVerifyOfALiveStageSaysToUseTheCluster(t *testing.T) {
	t.Parallel()
	a := newLiveApp(t, "offline", files{
		"app.yaml": configMap("app", `found: {{ lookup "v1" "Namespace" "" .Release.Namespace | empty | not | quote }}`),
	})
	a.promote(0)
	a.cluster = []string{"--offline"}
	if fix := a.fixOf(); fix != "" {
		t.Errorf("got the fix %s", fix)
	}
	a.Try(a.args("verify", nil)...).Says("verify against the cluster")
	a.Try(a.args("verify", []string{"--output", "json"})...).Says("verify against the cluster")
	a.Try(a.args("verify", []string{"--output", "markdown"})...).Says("verify against the cluster").Lacks("**Fix**")
}

func TestNoFixIsPrintedThatWouldOverwriteSomeoneElsesFile(t *testing.T) {
	t.Parallel()
	a := newApp(t, files{"app.yaml": configMap("app", "a: b")})
	a.promote(0)
	a.Commit("Keep notes", files{out + "/shop-configmap-more.yaml": "# Notes\n"})
	a.edit(files{"more.yaml": configMap("more", "a: b")})
	a.verify(1).Says("promote will stop", "would be overwritten").Lacks("Fix:")
}
