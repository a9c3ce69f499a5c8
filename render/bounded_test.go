package render

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/version"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/tool"
)

func TestBoundedFunctionsGiveWhatHelmsDo(t *testing.T) {
	var calls strings.Builder
	for a := -4; a <= 4; a++ {
		fmt.Fprintf(&calls, "{{ until %d | toJson }} {{ seq %[1]d }} {{ repeat %d \"ab\" }} {{ seq }}", a, a*a)
		for b := -4; b <= 4; b++ {
			for c := -3; c <= 3; c++ {
				fmt.Fprintf(&calls, "{{ untilStep %d %d %d | toJson }} {{ seq %[1]d %[2]d }} {{ seq %[1]d %[3]d %[2]d }}", a, b, c)
			}
		}
	}
	both := enginesFor(t, version.Helm3, chartOfTemplates(map[string]string{"a.yaml": "text: '" + calls.String() + "'"}), nil)
	want, wantErr := both.plain()
	got, err := both.ours(generated.NewReplay(nil, true))
	if wantErr != nil || err != nil || len(want) == 0 || !maps.Equal(got, want) {
		t.Errorf("Helm gives %q, %v, and we give %q, %v", want, wantErr, got, err)
	}
}

const (
	cycle = `{{ $v := dict "a" 1 }}{{ $_ := set $v "self" $v }}`
	// shared is small in memory, and has a trillion items when it is written out.
	shared     = `{{ $v := dict "text" (repeat 100000 "a") }}{{ range until 40 }}{{ $v = dict "a" $v "b" $v }}{{ end }}`
	twoCycles  = cycle + `{{ $w := dict }}{{ $_ := set $w "self" $w }}`
	longText   = `{{ $s := repeat 100000 "a\n" }}`
	atOnce     = "limit of 64 MiB"
	tooDeep    = "nested deeper than the limit of 5,000"
	inItself   = "1,000 times that Helm allows"
	ownContent = "contains itself"
)

func TestARunawayTemplateFailsWithItsFileAndLine(t *testing.T) {
	tool.SkipIfShort(t, "is slow")
	aliases := "a0: &a0 " + strings.Repeat("x", 1000) + "\n"
	for i := range 9 {
		aliases += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 9))
	}
	values := map[string]any{"a": "{{ tpl .Values.a . }}", "b": `{{ define "own" }}{{ end }}{{ tpl .Values.b . }}`, "aliases": aliases}
	cases := map[string]string{
		`{{ tpl .Values.a . }}`: tooDeep,
		`{{ define "a" }}{{ include "a" . }}{{ end }}{{ include "a" . }}`:                                                                         inItself,
		`{{ define "a" }}{{ template "a" . }}{{ end }}{{ template "a" . }}`:                                                                       tooDeep,
		`{{ define "a" }}{{ tpl "{{ template \"a\" . }}" . }}{{ end }}{{ include "a" . }}`:                                                        tooDeep,
		`{{ block "a" . }}{{ template "a" . }}{{ end }}`:                                                                                          tooDeep,
		`{{ include .Template.Name . }}`:                                                                                                          inItself,
		`{{ define "a" }}` + strings.Repeat("{{ if 1 }}", 5000) + `{{ template "a" }}` + strings.Repeat("{{ end }}", 5001) + `{{ template "a" }}`: tooDeep,
		`{{ define "a" }}{{ if lt . 900 }}{{ include "a" (add1 .) }}{{ end }}{{ fail "the bottom" }}{{ end }}{{ include "a" 0 }}`:                 "the bottom",
		`{{ tpl (repeat 100001 "{{if 1}}") . }}`:                                                                                                  "100,000 blocks",
		`{{ tpl (repeat 5000000 "{{") . }}`:                                                                                                       atOnce,
		`{{ $v := list }}{{ range until 2000 }}{{ $v = list $v }}{{ end }}{{ $v }}`:                                                               "nested deeper than the limit of 1,000",
		`{{ $s := "a" }}{{ range until 99 }}{{ $s = cat` + strings.Repeat(" $s", 100) + ` }}{{ end }}`:                                            atOnce,
		`{{ $v := until 10 }}{{ range until 99 }}{{ $v = concat` + strings.Repeat(" $v", 100) + ` }}{{ end }}`:                                    atOnce,
		`{{ fromYaml .Values.aliases }}`:                                                                                                          "aliases expand",
		twoCycles + `{{ merge $v $w }}`:                                                                                                           "nested deeper",
		twoCycles + `{{ mustMergeOverwrite dict $v $w }}`:                                                                                         "nested deeper",
		shared + `{{ $_ := merge $v $v }}`:                                                                                                        atOnce,
		shared + `{{ toYaml $v }}`:                                                                                                                atOnce,
		shared + `{{ $_ := set .Values "v" $v }}{{ .Values.YAML }}`:                                                                               atOnce,
		shared + `{{ $_ := set .Values "v" $v }}{{ $.Values.YAML }}`:                                                                              atOnce,
		shared + `{{ $_ := set .Values "v" $v }}{{ (.Values).YAML }}`:                                                                             atOnce,
		`{{ range 3 }}{{ randAlpha 0 }}{{ randBytes 900000 }}{{ end }}`:                                                                           "limit of 2 MiB",
		shared + `{{ $v }}`: atOnce,
		`{{ $v := list .Chart }}{{ range 16 }}{{ $v = concat $v $v }}{{ end }}{{ toJson $v }}`: atOnce,
	}
	for _, call := range []string{
		`$v`, `printf "%v" $v`, `print $v`, `println $v`, `html $v`, `quote $v`, `toString $v`, `cat $v`, `int $v`, `deepCopy $v`, `toToml $v`, `toYamlPretty $v`,
		`join "" (list $v)`, `dict $v 1`, `slice (list 1) $v`, `eq $v $v`, `$v | ne $v`, `uniq (list $v)`, `genSelfSignedCert "a" (list $v) nil 1`,
	} {
		cases[cycle+"{{ "+call+" }}"] = ownContent
	}
	for _, function := range []string{"randAlphaNum", "randAlpha", "randAscii", "randNumeric", "randBytes"} {
		cases["{{ "+function+" 10000000000 }}"] = "limit of 2 MiB"
	}
	for _, call := range []string{
		`until 2000000000`, `untilStep 0 -2000000000 -1`, `untilStep 0 9223372036854775807 4611686018427387904`, `seq 1 2000000000`, `repeat 200000000 "abcd"`,
		`indent 10000000000 "a"`, `nindent 1000 $s`, `replace "" $s $s`, `join $s (until 1000)`, `wrapWith 1 $s $s`, `regexReplaceAll "a" $s $s`,
		`regexReplaceAll "(?s).*" $s (repeat 1000 "$0")`, `mustRegexReplaceAllLiteral "" $s $s`, `printf (repeat 1000 "%[1]s") $s`, `printf "%999999d" (until 1000)`,
		`split "" (repeat 20 $s)`, `splitList "" (repeat 20 $s)`, `fromJsonArray (repeat 9000000 "[")`, `uniq (until 100000)`,
		`fromToml (print "a=" (repeat 5000 "["))`, `fromToml (print "a=" (repeat 5000 "{b='}',a="))`, `fromToml (print (repeat 5000 "a.") "a=1")`,
	} {
		cases[longText+"{{ "+call+" }}"] = atOnce
	}
	for text, want := range cases {
		_, err := enginesFor(t, version.Helm3, chartOfTemplates(map[string]string{"a.yaml": "\n" + text}), values).ours(generated.NewReplay(nil, true))
		if err == nil || !strings.HasPrefix(err.Error(), "c/templates/a.yaml:") || !strings.Contains(err.Error(), want) || len(err.Error()) > 300 {
			t.Errorf("%.200s gives %.400v, and should say %q", text, err, want)
		}
	}
}

func TestAValueThatContainsItselfWorksWhereItDoesInHelm(t *testing.T) {
	const text = `{{ $_ := set . "root" . }}{{ define "a" }}{{ .of.root.root.Chart.Name }}{{ end }}{{ include "a" (merge (dict "of" .) .) }}` +
		`{{ $d := dict "YAML" 7 "of" . }}{{ $d.YAML }} {{ with $d }}{{ .YAML }}{{ end }} {{ .Values.YAML }} {{ (dict).YAML }} ` +
		`{{ len (append (list .) .) }} {{ kindOf (default . nil) }} {{ eq . nil }}` + cycle + `[{{ toYaml $v }}{{ toJson $v }}{{ toPrettyJson $v }}]`
	forEachHelm(t, func(t *testing.T, major version.Helm) {
		both := enginesFor(t, major, chartOfTemplates(map[string]string{"a.yaml": text}), nil)
		check.Equal(t, "the output", check.Value(both.ours(generated.NewReplay(nil, true)))(t), check.Value(both.plain())(t))
	})
}

func TestACheckChangesNeitherTheOutputNorWhetherAChartFails(t *testing.T) {
	const recursion = `{{ define "a" }}{{ if gt . 1 }}{{ include "a" (sub . 1) }}{{ end }}{{ end }}`
	forEachHelm(t, func(t *testing.T, major version.Helm) {
		for text, fails := range map[string]bool{
			`{{ .Values.none.YAML }}`:                  true,
			`{{ range list nil }}{{ .YAML }}{{ end }}`: true,
			`{{ $v := .Values.none }}{{ $v.YAML }} {{ (.Values.none).YAML }} {{ (.Values.none).deeper.YAML }}`: false,
			`{{ define "a" }}{{ .YAML }}{{ end }}{{ include "a" nil }}{{ template "a" }}`:                      false,
			`{{ toJson .Chart }} {{ .Capabilities.KubeVersion }} {{ semver "1.2.3" }} {{ deepCopy . | len }}`:  false,
			`{{ fromToml (print "a = '" (repeat 5000 "[{.") "' # " (repeat 5000 "[")) | toJson }}`:             false,
			recursion + `{{ include "a" 1001 }}{{ include "a" 1001 }}`:                                         false,
		} {
			both := enginesFor(t, major, chartOfTemplates(map[string]string{"a.yaml": text}), nil)
			want, wantErr := both.plain()
			got, err := both.ours(generated.NewReplay(nil, true))
			if (wantErr != nil) != fails || (err != nil) != fails || !maps.Equal(got, want) {
				t.Errorf("%s: Helm gives %.200q, %.200v, and we give %.200q, %.200v", text, want, wantErr, got, err)
			}
		}
	})
	// One level more is too many for both.
	both := enginesFor(t, version.Helm3, chartOfTemplates(map[string]string{"a.yaml": recursion + `{{ include "a" 1002 }}`}), nil)
	_, err := both.plain()
	check.Error(t, err, "nested reference")
	_, err = both.ours(generated.NewReplay(nil, true))
	check.Error(t, err, inItself)
}
