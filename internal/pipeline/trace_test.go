package pipeline

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/secrets"
	"github.com/rendergate/rendergate/test/check"
)

const (
	inConfigMap = "ConfigMap shop/app data.v"
	inSecret    = "Secret shop/app data.v"
)

func findingsOf(t *testing.T, in Inputs, secretSets ...inputs.Set) secrets.Findings {
	t.Helper()
	return secrets.Classify(check.Value(Trace(t.Context(), run(t, in), secretSets))(t))
}

func TestACopyOfAClusterSecretIsFoundInAnyDisguise(t *testing.T) {
	db := fieldsOf("Secret", "db", "password", password, "pin", "42",
		"config", `{"db":{"password":"`+other+`","port":5432},"tls":true}`, "tokens", `{"tok-aaaabbbbcccc":"alice"}`,
		"ca", "-----BEGIN CERTIFICATE-----\nYWJj\n-----END CERTIFICATE-----\n")
	for expression, isSecret := range map[string]bool{
		`live "Secret" "db" "password"`:                               true,
		`live "Secret" "db" "password" | b64enc | b64enc`:             true,
		`live "Secret" "db" "password" | upper | substr 2 5`:          true,
		`live "Secret" "db" "password" | printf "db://app:%s@db"`:     true,
		`live "Secret" "db" "pin"`:                                    true,
		`live "Secret" "db" "config"`:                                 true,
		`(live "Secret" "db" "config" | fromJson).db.password`:        true,
		`(live "Secret" "db" "config" | fromJson).db.port | print`:    true,
		`live "Secret" "db" "tokens" | fromJson | keys | first`:       true,
		`(index (lookup "Secret" "").items 0).data.password | b64dec`: true,

		`live "Secret" "db" "password" | sha256sum`:                 false,
		`live "Secret" "db" "password" | sha256sum | trunc 12`:      false,
		`live "Secret" "db" "password" | empty | print`:             false,
		`live "Secret" "db" "ca"`:                                   false,
		`(lookup "Secret" "db").metadata.name`:                      false,
		`(lookup "Secret" "db").data | keys | sortAlpha | join ","`: false,
		`live "ConfigMap" "db" "password"`:                          false,
	} {
		t.Run(expression, func(t *testing.T) {
			in := inputsOf(`{{ emit "ConfigMap" "app" "v" (`+expression+`) "plain" "text" }}`, clusterWith(db, fieldsOf("ConfigMap", "db", "password", password)))
			var want []string
			if isSecret {
				want = []string{inConfigMap}
			}
			check.Equal(t, "secret fields", findingsOf(t, in).List(), want)
		})
	}
}

func TestATraceFollowsASecretOutOfValues(t *testing.T) {
	const read = `{{ $v := live "Secret" "db" "password" }}`
	for _, test := range []struct {
		name, chart string
		want        []string
	}{
		{"into a key", `{{ emit "ConfigMap" "app" $v "text" }}`, []string{"ConfigMap shop/app data." + password + "~"}},
		{"into a name", `{{ emit "ConfigMap" $v "v" "text" }}`, []string{"ConfigMap shop/" + password + " metadata.name"}},
		{"into a salted hash", `{{ emit "ConfigMap" "app" "v" (draw "hash" "bcrypt" $v) }}`, []string{inConfigMap}},
		{"past a check of its start", `{{ if not (hasPrefix "Xk3" $v) }}{{ fail "bad" }}{{ end }}{{ emit "ConfigMap" "app" "v" (upper $v) }}`, []string{inConfigMap}},
		{"into an object that its start decides on", `{{ if hasPrefix "Xk3" $v }}{{ emit "ConfigMap" "app" "v" (upper $v) "plain" "text" }}{{ end }}`, []string{inConfigMap}},
	} {
		t.Run(test.name, func(t *testing.T) {
			findings := findingsOf(t, inputsOf(read+test.chart, clusterWith(fieldsOf("Secret", "db", "password", password))))
			check.Equal(t, "secret fields", findings.List(), test.want)
			check.Equal(t, "warnings", findings.Warnings, nil)
		})
	}
}

func TestALookupByASecretNameIsSecret(t *testing.T) {
	in := inputsOf(`{{ $_ := lookup "ConfigMap" (live "Secret" "db" "password") }}`, clusterWith(fieldsOf("Secret", "db", "password", password)))
	check.Equal(t, "questions", findingsOf(t, in).Questions, map[cluster.Query]bool{{APIVersion: "v1", Kind: "ConfigMap", Namespace: "shop", Name: password}: true})
}

func TestASecretThatCannotBeVariedIsSearchedFor(t *testing.T) {
	chart := `{{ $v := live "Secret" "db" "password" }}{{ if ne $v "` + password + `" }}{{ fail "bad" }}{{ end }}{{ emit "ConfigMap" "app" "v" $v "plain" "text" }}`
	findings := findingsOf(t, inputsOf(chart, clusterWith(fieldsOf("Secret", "db", "password", password))))
	check.Equal(t, "secret fields", findings.List(), []string{inConfigMap})
	check.Contains(t, strings.Join(findings.Warnings, "\n"), "key password of Secret shop/db", "only searched for")
}

func TestWhatAChartReadsBackIsSecretOnlyIfTheSourceLacksIt(t *testing.T) {
	const chart = `{{ emit "Secret" "app" "v" (live "Secret" "app" "v" | default "from-the-source") }}`
	for live, want := range map[string][]string{"from-the-source": nil, password: {inSecret}} {
		check.Equal(t, live, findingsOf(t, inputsOf(chart, clusterWith(fieldsOf("Secret", "app", "v", live)))).List(), want)
	}
}

func TestAGeneratedValueIsTracedToItsFields(t *testing.T) {
	for chart, want := range map[string][]string{
		`{{ emit "Secret" "app" "v" (draw "a" "randAlphaNum" 4) }}`:                                                    {inSecret},
		`{{ emit "Secret" "app" "v" (live "Secret" "app" "v" | default (draw "a" "randAlphaNum" 12)) }}`:               {inSecret},
		`{{ emit "Secret" "app" "v" (draw "a" "randInt" 0 2) }}`:                                                       {inSecret},
		`{{ emit "ConfigMap" "app" "v" (draw "a" "randAlphaNum" 20 | printf "db://app:%s@db") }}`:                      {inConfigMap},
		`{{ emit "ConfigMap" "app" "v" (draw "a" "randAlphaNum" 20 | sha256sum) }}`:                                    {inConfigMap},
		`{{ emit "ConfigMap" "app" "v" (draw "a" "genCA" "ca" 1).Key }}`:                                               {inConfigMap},
		`{{ emit "ConfigMap" "app" "v" (draw "a" "genCA" "ca" 1).Cert }}`:                                              nil,
		`{{ emit "ConfigMap" "app" "v" (draw "a" "randAlphaNum" 20 | trunc 5) }}`:                                      nil,
		`{{ emit "ConfigMap" (draw "a" "randAlpha" 20 | lower) "v" "text" }}`:                                          nil,
		`{{ emit "ConfigMap" "app" "v" (draw "a" "now") }}`:                                                            nil,
		`{{ $v := draw "a" "uuidv4" }}{{ emit "Secret" "app" "v" $v }}{{ emit "ConfigMap" "app" "v" (sha256sum $v) }}`: {inSecret},
	} {
		t.Run(chart, func(t *testing.T) {
			check.Equal(t, "secret fields", findingsOf(t, inputsOf(chart, clusterWith())).List(), want)
		})
	}
}

func TestASetValueIsSecretIfItReachesASecret(t *testing.T) {
	const chart = `{{ emit "Secret" "app" "v" (setValue "pw" | b64enc) "on" (setValue "on") }}{{ emit "ConfigMap" "app" "v" (setValue "tag") }}`
	pw, tag := inputs.Set{Key: "pw", Value: "abc"}, inputs.Set{Key: "tag", Value: "v1", After: "pw"}
	tail, former := inputs.Set{Key: "tailofthesecret", Value: "=", After: "pw"}, inputs.Set{Key: "old", Value: other}
	in := inputsOf(chart, clusterWith())
	in.Sets = []inputs.Set{pw, tail, tag, former, {Key: "on", Value: "true"}, {Key: "unused", Value: "1"}}
	findings := findingsOf(t, in, former)
	check.Equal(t, "secret sets", findings.SecretSets(), []inputs.Set{pw, tail, former})
	check.Equal(t, "secret fields", findings.List(), []string{inSecret})
}

func TestAnIgnoredFileIsSecretWhereItReachesASecret(t *testing.T) {
	const values = `{{ $values := splitList "\n" file }}{{ $host := index $values 0 | trimPrefix "host: " }}{{ $pw := index $values 1 | trimPrefix "pw: " }}`
	for _, test := range []struct {
		name, chart, text string
		use               inputs.FileUse
		want              []string
	}{
		{"an env file", `{{ emit "Secret" "app" "v" (file | trimPrefix "PW=") }}`, "PW=abc", inputs.ForSecret, []string{inSecret}},
		{"a ConfigMap's file", `{{ emit "ConfigMap" "app" "v" file }}`, password, inputs.AsData, nil},
		{"one value of a values file", values + `{{ emit "Secret" "app" "v" $pw }}{{ emit "ConfigMap" "app" "v" (upper $pw) "host" $host }}`,
			"host: db\npw: abc\n", inputs.AsYAML, []string{inConfigMap, inSecret}},
		{"a chart's file", `{{ emit "Secret" "app" "v" file }}`, password, inputs.InChart, []string{inSecret}},
	} {
		t.Run(test.name, func(t *testing.T) {
			in := inputsOf("", clusterWith())
			in.Stage = &fakeStage{template: test.chart, file: test.text}
			check.Equal(t, "tracked", findingsOf(t, in).List(), nil)
			in.Source = fakeSource{template: test.chart, ignored: []IgnoredFile{{Name: "local", Text: test.text, Use: test.use}}}
			check.Equal(t, "ignored", findingsOf(t, in).List(), test.want)
		})
	}
}

func TestACancelledTraceIsAnErrorAndNotAnEmptyOne(t *testing.T) {
	render := run(t, inputsOf(`{{ emit "Secret" "app" "v" (draw "a" "uuidv4") }}`, clusterWith()))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := Trace(ctx, render, nil)
	check.Equal(t, "error", err, context.Canceled)
}

func TestMoreSecretsWithAPasswordEachTakeNoMoreRenders(t *testing.T) {
	buildsFor := func(count int) int {
		in := inputsOf(fmt.Sprintf(`{{ range until %d }}{{ emit "Secret" (print "s" .) "v" (draw (print "p" .) "randAlphaNum" 20) }}{{ end }}`, count), clusterWith())
		check.Equal(t, "secret fields", len(findingsOf(t, in).Fields), count)
		return in.Stage.(*fakeStage).builds
	}
	check.Equal(t, "renders", buildsFor(100), buildsFor(2))
}
