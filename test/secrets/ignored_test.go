package secrets_test

import (
	"strings"
	"testing"

	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/harness"
)

// What a team keeps out of git must not get there through the manifests.

const (
	// These start at the chart's templates folder.
	inStage    = "../../../../stages/prod/"
	inCheckout = "../../../../../"
	gitignore  = inCheckout + ".gitignore"

	keptOut = "kept-out-of-git-4711"
)

func generator(kind, name, source string) string {
	return base + kind + ":\n- {name: " + name + ", namespace: shop, " + source + "}\n"
}

func fromEnvFile() files {
	return files{kustomization: generator("secretGenerator", "db", "envs: [db.env]"), inStage + "db.env": "password=" + keptOut + "\n"}
}

func TestSecretDataFromAnIgnoredFileIsSecret(t *testing.T) {
	t.Parallel()
	fromValues := secret("db", "password: {{ .Values.password }}")
	ownValues := "password: " + keptOut + "\n"
	for name, chart := range map[string]files{
		"a generator's envs":           with(fromEnvFile(), files{gitignore: "*.env\n"}),
		"by the stage's own gitignore": with(fromEnvFile(), files{inStage + ".gitignore": "/db.env\n"}),
		"by the checkout's excludes":   with(fromEnvFile(), files{inCheckout + ".git/info/exclude": "*.env\n"}),
		"a generator's files": {
			gitignore: "private/\n", inStage + "private/password": keptOut,
			kustomization: generator("secretGenerator", "db", "files: [private/password]"),
		},
		"the stage's values": {gitignore: "/" + harness.Stage + "/values.yaml\n", values: ownValues, "db.yaml": fromValues},
		"a values file": {
			gitignore: "*.local.yaml\n", inStage + "db.local.yaml": ownValues, "db.yaml": fromValues,
			settings: "charts: [{valuesFiles: [db.local.yaml]}]\n",
		},
		"a manifest": {
			gitignore: "*.local.yaml\n", inStage + "db.local.yaml": live("db", "password", keptOut),
			kustomization: "resources: [../../base, db.local.yaml]\n",
		},
		"a patch": {
			gitignore: "*.local.yaml\n", inStage + "db.local.yaml": live("db", "password", keptOut),
			kustomization: base + "patches: [{path: db.local.yaml}]\n", "db.yaml": manifest("Secret", "db", "data", "password: bm9uZQ=="),
		},
		"valuesFrom on the generated Secret": {
			gitignore: "*.local.yaml\n", inStage + "db.local.yaml": ownValues, "db.yaml": fromValues,
			kustomization: generator("secretGenerator", "tuning", "files: [values.yaml=db.local.yaml]"),
			settings:      "charts: [{valuesFrom: [{kind: Secret, name: tuning, hashed: true}]}]\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newApp(t, chart)
			a.gitLacks(keptOut)
			a.refuses().Says(refusing, "Secret shop/db", "data.password", "--secrets sops").Lacks(spellings(keptOut)...)
			a.use(newIdentity(t))
			sops := []string{"--secrets", "sops", "--age-recipient", a.identity.Recipient().String()}
			a.promote(0, sops...).Lacks(spellings(keptOut)...)
			a.verify(0)
			a.gitLacks(keptOut)
			a.committedText(keptOut)
		})
	}
}

func (a *app) committedText(text string) {
	a.T.Helper()
	for _, value := range a.data() {
		if strings.Contains(value, text) {
			return
		}
	}
	a.T.Fatalf("no %q in %v", text, a.data())
}

func TestSecretDataFromAnIgnoredFileIsFollowedOutOfItsSecret(t *testing.T) {
	t.Parallel()
	a := newSopsApp(t, files{
		gitignore: "/" + harness.Stage + "/values.yaml\n", values: "password: " + keptOut + "\ntier: gold\n",
		"db.yaml": secret("db", "password: {{ .Values.password }}") + configMap("app", "url: db://{{ .Values.password }}@db", "tier: {{ .Values.tier }}"),
	})
	a.refuses().Says(refusing, "ConfigMap shop/app data.url").Lacks("data.tier").Lacks(spellings(keptOut)...)
}

func TestAnIgnoreRuleAloneMakesNothingSecret(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		chart files
		git   []string
	}{
		"a file that was added by force": {
			chart: with(fromEnvFile(), files{gitignore: "*.env\n"}), git: []string{"add", "--force", harness.Stage + "/db.env"},
		},
		"a file that a later rule takes back": {chart: with(fromEnvFile(), files{gitignore: "*.env\n!db.env\n"})},
		"an ignored folder of charts": {chart: files{
			gitignore: "charts/\n", "../values.yaml": "password: " + keptOut, "db.yaml": secret("db", "password: {{ .Values.password }}"),
		}},
		"a file that fills a ConfigMap": {
			chart: with(fromEnvFile(), files{gitignore: "*.env\n", kustomization: generator("configMapGenerator", "db", "envs: [db.env]")}),
		},
		"values that reach no Secret": {chart: files{
			gitignore: "/" + harness.Stage + "/values.yaml\n", values: "tier: " + keptOut,
			"db.yaml": configMap("app", "tier: {{ .Values.tier }}") + secret("db", "password: in-the-source"),
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newApp(t, test.chart)
			if test.git != nil {
				a.Git(test.git...)
				a.Commit("Change what git tracks", nil)
			}
			a.promote(0)
			a.committedText(keptOut)
			a.isAtRest()
		})
	}
}

func TestAnIgnoredFileInAChartIsSecretInAnyForm(t *testing.T) {
	t.Parallel()
	for name, chart := range map[string]files{
		"read and transformed": {
			gitignore: "*.key\n", "../db.key": keptOut,
			"db.yaml": secret("db", `password: {{ .Files.Get "db.key" | upper | b32enc }}`),
		},
		"a template": {gitignore: "*.local.yaml\n", "db.local.yaml": secret("db", `password: {{ print "kept-" "out" }}`)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			newApp(t, chart).refuses().Says(refusing, "Secret shop/db", "data.password")
		})
	}
}

func TestTheLockHasNoDigestOfAnIgnoredSecret(t *testing.T) {
	t.Parallel()
	a := newSopsApp(t, with(fromEnvFile(), files{gitignore: "*.env\n"}))
	a.promote(0)
	check.Contains(t, a.Read(lockFile), "db.env: secret\n")
	a.isAtRest()

	a.edit(files{inStage + "db.env": "password=another-one-0815\n"})
	for _, flags := range [][]string{nil, {"--if-changed"}} {
		a.verify(1, flags...).Says("db.env, which git ignores, may have changed")
	}
	a.promote(0)
	a.committedText("another-one-0815")
	a.isAtRest()
}

func TestNoErrorShowsAValueFromAnIgnoredFile(t *testing.T) {
	t.Parallel()
	for name, shown := range map[string]string{"as it is": ".Values.password", "transformed": "(upper .Values.password)"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newApp(t, files{
				gitignore: "/" + harness.Stage + "/values.yaml\n", values: "password: " + keptOut,
				"db.yaml": `{{ fail (printf "too weak: %s" ` + shown + ") }}",
			})
			a.refuses().Says("too weak: (hidden)").Lacks(keptOut, strings.ToUpper(keptOut))
		})
	}
}

func TestAValueFromAnIgnoredFileIsFollowedThroughAChartThatChecksIt(t *testing.T) {
	t.Parallel()
	const checked = `{{ if not (hasPrefix "kept-" .Values.password) }}{{ fail "no password" }}{{ end }}`
	a := newApp(t, files{
		gitignore: "/" + harness.Stage + "/values.yaml\n", values: "password: " + keptOut,
		"db.yaml": checked + secret("db", "password: {{ .Values.password | upper | b32enc }}"),
	})
	a.refuses().Says(refusing, "Secret shop/db data.password")
}

func TestAKeyOfAnIgnoredValuesFileIsSecretInASecret(t *testing.T) {
	t.Parallel()
	a := newApp(t, files{
		gitignore: "/" + harness.Stage + "/values.yaml\n", values: "tokens: {" + keptOut + ": true}",
		"db.yaml": secret("db", "tokens: {{ .Values.tokens | toJson | quote }}"),
	})
	a.refuses().Says(refusing, "Secret shop/db data.tokens").Lacks(keptOut)
}
