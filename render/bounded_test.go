package render

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/version"
	"github.com/rendergate/rendergate/test/check"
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
	shared     = `{{ $v := dict }}{{ range until 40 }}{{ $v = dict "a" $v "b" $v }}{{ end }}`
	twoCycles  = cycle + `{{ $w := dict }}{{ $_ := set $w "self" $w }}`
	longText   = `{{ $s := repeat 100000 "a\n" }}`
	atOnce     = "limit of 64 MiB"
	tooDeep    = "nested deeper than the limit of 5,000"
	ownContent = "contains itself"
)

func TestARunawayTemplateFailsWithItsFileAndLine(t *testing.T) {
	aliases := "a0: &a0 " + strings.Repeat("x", 1000) + "\n"
	for i := range 9 {
		aliases += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 9))
	}
	values := map[string]any{"a": "{{ tpl .Values.a . }}", "b": `{{ define "own" }}{{ end }}{{ tpl .Values.b . }}`, "aliases": aliases}
	cases := map[string]string{
		`{{ tpl .Values.a . }}`: tooDeep,
		`{{ define "a" }}{{ include "a" . }}{{ end }}{{ include "a" . }}`:                                                                         tooDeep,
		`{{ define "a" }}{{ template "a" . }}{{ end }}{{ template "a" . }}`:                                                                       tooDeep,
		`{{ define "a" }}{{ tpl "{{ template \"a\" . }}" . }}{{ end }}{{ include "a" . }}`:                                                        tooDeep,
		`{{ block "a" . }}{{ template "a" . }}{{ end }}`:                                                                                          tooDeep,
		`{{ include .Template.Name . }}`:                                                                                                          tooDeep,
		`{{ define "a" }}` + strings.Repeat("{{ if 1 }}", 5000) + `{{ template "a" }}` + strings.Repeat("{{ end }}", 5001) + `{{ template "a" }}`: tooDeep,
		`{{ define "a" }}{{ if lt . 900 }}{{ include "a" (add1 .) }}{{ end }}{{ fail "the bottom" }}{{ end }}{{ include "a" 0 }}`:                 "the bottom",
		`{{ tpl (repeat 100001 "{{if 1}}") . }}`:                                                                                                  "100,000 blocks",
		`{{ tpl (repeat 5000000 "{{") . }}`:                                                                                                       atOnce,
		`{{ $v := list }}{{ range until 2000 }}{{ $v = list $v }}{{ end }}{{ $v }}`:                                                               "nested deeper than the limit of 1,000",
		`{{ $s := repeat 1000000 "a" }}{{ range until 99 }}{{ $s = cat $s $s }}{{ end }}`:                                                         atOnce,
		`{{ $v := until 1000000 }}{{ range until 99 }}{{ $v = concat $v $v }}{{ end }}`:                                                           atOnce,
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
