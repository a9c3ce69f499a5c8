package render

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"text/template"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"

	"github.com/rendergate/rendergate/internal/chartstore"
	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/rendering"
	"github.com/rendergate/rendergate/internal/templates"
	"github.com/rendergate/rendergate/internal/version"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/tool"
)

func forEachHelm(t *testing.T, test func(*testing.T, version.Helm)) {
	for _, major := range []version.Helm{version.Helm3, version.Helm4} {
		t.Run(major.String(), func(t *testing.T) { test(t, major) })
	}
}

// steadyFunctions give the same result for the same arguments. Those on the first line do
// because package templates replaces them.
const steadyFunctions = `adler32sum getHostByName keys mustToDate sha1sum sha256sum sha512sum toDate values
	include tpl push mustPush repeat seq until untilStep
	abbrev abbrevboth add add1 add1f addf all any append atoi b32dec b32enc b64dec b64enc base biggest buildCustomCert
	camelcase cat ceil chunk clean coalesce compact concat contains dateModify date_modify decryptAES deepCopy deepEqual
	default derivePassword dict dig dir div divf duration empty ext fail first float64 floor fromJson fromJsonArray
	fromToml fromYaml fromYamlArray get has hasKey hasPrefix hasSuffix hello indent initial initials int int64 isAbs join
	kebabcase kindIs kindOf last list lower max maxf merge mergeOverwrite min minf mod mul mulf mustAppend mustChunk
	mustCompact mustDateModify mustDeepCopy mustFirst mustFromJson mustHas mustInitial mustLast mustMerge
	mustMergeOverwrite mustPrepend mustRegexFind mustRegexFindAll mustRegexMatch mustRegexReplaceAll
	mustRegexReplaceAllLiteral mustRegexSplit mustRest mustReverse mustSlice mustToJson mustToPrettyJson mustToRawJson
	mustUniq mustWithout must_date_modify nindent nospace omit osBase osClean osDir osExt osIsAbs pick pluck plural prepend
	quote regexFind regexFindAll regexMatch regexQuoteMeta regexReplaceAll regexReplaceAllLiteral regexSplit replace
	required rest reverse round semver semverCompare set slice snakecase sortAlpha split splitList splitn squote sub
	subf substr swapcase ternary title toDecimal toJson toPrettyJson toRawJson toString toStrings toToml toYaml
	toYamlPretty trim trimAll trimPrefix trimSuffix trimall trunc tuple typeIs typeIsLike typeOf uniq unixEpoch unset
	untitle upper urlJoin urlParse without wrap wrapWith`

const steadyInHelm4 = ` durationDays durationHours durationMicroseconds durationMilliseconds durationMinutes durationNanoseconds
	durationRoundTo durationSeconds durationTruncateTo durationWeeks mustToDuration mustToToml mustToYaml`

func TestEveryTemplateFunctionIsClassified(t *testing.T) {
	checkClassified(t, helm3Functions(), strings.Fields(steadyFunctions))
	checkClassified(t, helm4Functions(), strings.Fields(steadyFunctions+steadyInHelm4))
}

func checkClassified(t *testing.T, functions template.FuncMap, steady []string) {
	t.Helper()
	for _, name := range slices.Sorted(maps.Keys(functions)) {
		if templates.Varies(name) == slices.Contains(steady, name) {
			t.Errorf("%s must be either replaced in internal/templates or, if its result cannot vary, listed as steady", name)
		}
	}
	for _, name := range steady {
		if functions[name] == nil {
			t.Errorf("Helm no longer has %s", name)
		}
	}
}

// tapeEnvironment is an empty cluster. The embedded nil fails a test that asks for more.
type tapeEnvironment struct {
	rendering.Environment
	values *generated.Replay
}

func (e tapeEnvironment) Draw(call generated.Call) (generated.Value, error) {
	return e.values.Draw(call)
}

func (tapeEnvironment) Lookup(context.Context, cluster.Ask) (map[string]any, error) { return nil, nil }

// engines renders one chart as we do, and with Helm alone.
type engines struct {
	ours  func(*generated.Replay) (map[string]string, error)
	plain func() (map[string]string, error)
}

func enginesFor(t testing.TB, major version.Helm, c *chart.Chart, values map[string]any) engines {
	t.Helper()
	release, err := New(nil).Prepare(t.Context(), &chartstore.Chart{Helm: c}, rendering.Release{ID: "r", Name: "r", Helm: major, Values: values})
	if err != nil {
		t.Fatal(err)
	}
	capabilities, err := release.capabilities(cluster.Capabilities{WithDefaults: true})
	if err != nil {
		t.Fatal(err)
	}
	original, err := release.compiled.resolve(release.helm, values, false)
	if err != nil {
		t.Fatal(err)
	}
	return engines{
		ours: func(values *generated.Replay) (map[string]string, error) {
			files, _, err := release.execute(t.Context(), tapeEnvironment{values: values}, "r", capabilities, release.compiled.listsVersions)
			return files, err
		},
		plain: func() (map[string]string, error) {
			return original.execute(release.scope("r", capabilities.whole), &hooks{ctx: t.Context(), env: tapeEnvironment{}})
		},
	}
}

func chartOfTemplates(texts map[string]string) *chart.Chart {
	c := &chart.Chart{Metadata: &chart.Metadata{APIVersion: chart.APIVersionV2, Name: "c", Version: "1.0.0"}}
	for name, text := range texts {
		c.Templates = append(c.Templates, &chart.File{Name: "templates/" + name, Data: []byte(text)})
	}
	return c
}

// templateWriter makes random templates with no varying function.
type templateWriter struct {
	*rand.Rand
	// callable are the named templates that this one may use.
	callable []string
	blocks   int
}

func (w *templateWriter) one(choices ...string) string { return choices[w.IntN(len(choices))] }

func (w *templateWriter) action(inside string) string {
	return w.one("{{", "{{ ", "{{- ", "{{-\n\t") + inside + w.one("}}", " }}", " -}}", "\n  -}}", "\t}}")
}

func (w *templateWriter) name() string { return w.one(w.callable...) }

func (w *templateWriter) expression(depth int) string {
	if w.IntN(150) == 0 {
		return w.one(`(fail "stop")`, `$.Values.none.deeper`, `(include "absent" .)`, `(tpl $.Values.none $)`, `(tpl "{{" $)`, `(include 1 2)`, `(tpl "a")`, `unknown`, `(keys 1)`, `(`)
	}
	if depth == 0 || w.IntN(3) == 0 {
		return w.one(`$.Values.text`, `$.Values.none`, `"a }} | ) \" -"`, "`raw \\ \" }} (\n include`", `'}'`, `'\''`, `-1`, `"tpl"`, `$.Values.range`, `$.Template.Name`, `(kindOf .)`)
	}
	inner := func() string { return w.expression(depth - 1) }
	inline := w.one(`$.Values.inline`, `$.Values.text`, `"plain <no value>"`, `""`, `" "`, "`{{ range $.Values.list -}} {{ . }}{{ end }}`", `"{{ define \"own\" }}o{{ end }}{{ include \"own\" . }}"`)
	switch w.IntN(12) {
	case 9:
		return "(" + w.one("eq", "ne") + " " + inner() + " " + w.one("$.Values.text", "$.Values.none") + " | toString)"
	case 0:
		return fmt.Sprintf("(include %q $)", w.name())
	case 1:
		return fmt.Sprintf("($ | include (print %q) | upper)", w.name())
	case 2:
		return fmt.Sprintf("(include (print %q) (merge (dict %q %s) $)|trim)", w.name(), "k", inner())
	case 3:
		return "(tpl " + inline + " $)"
	case 4:
		return "($|tpl " + inline + "|quote)"
	case 5:
		return fmt.Sprintf("(tpl (include (print %q) $ | replace \"{\" \"\") $)", w.name())
	case 6:
		return "(" + inner() + " | toString | " + w.one("sha256sum", "sha1sum", "sha512sum", "adler32sum") + ")"
	case 7:
		return w.one(`(keys $.Values.map | sortAlpha)`, `(values (dict "a" 1))`, `(keys)`, `(tpl "a: b" $ | fromYaml).a`, `(include (print "leaf") nil)`)
	case 8:
		return "(" + w.one("or", "and") + " " + inner() + " " + inner() + ")"
	default:
		return "(print " + inner() + " " + inner() + ")"
	}
}

func (w *templateWriter) pipeline() string {
	text := w.expression(3)
	if strings.HasPrefix(text, "(") && strings.HasSuffix(text, ")") && w.IntN(2) == 0 {
		return text[1 : len(text)-1]
	}
	return text
}

func (w *templateWriter) body(depth int, inRange bool) string {
	var text strings.Builder
	for range w.IntN(5) {
		text.WriteString(w.one("", " ", "\n", " \n  key: ", "{ ", "}", "- ", "é template ", "{{/* {{ range }} include */}}", " {{- /* c */ -}} "))
		switch choice := w.IntN(9); {
		case choice == 0 && depth > 0:
			text.WriteString(w.action("range " + w.one("", "$v := ", "$k, $v := ") + w.one("$.Values.list", "$.Values.map", "$.Values.none", "until 2", `(list nil "}}")`, "keys $.Values.map | sortAlpha")))
			text.WriteString(w.body(depth-1, true) + w.otherwise(depth, inRange))
		case choice == 1 && depth > 0:
			text.WriteString(w.action(w.one("if ", "with ")+w.pipeline()) + w.body(depth-1, inRange) + w.otherwise(depth, inRange))
		case choice == 2 && inRange:
			text.WriteString(w.action("if "+w.pipeline()) + w.action(w.one("break", "continue")) + w.action("end"))
		case choice == 3:
			text.WriteString(w.action(fmt.Sprintf("template%s%q %s", w.one(" ", "\n"), w.name(), w.one("$", "($)", "$ | merge dict"))))
		case choice == 4 && depth > 0:
			w.blocks++
			text.WriteString(w.action(fmt.Sprintf(`block "block%d" $`, w.blocks)) + w.body(depth-1, false) + w.action("end"))
		case choice == 5:
			text.WriteString(w.action("$rendergate := "+w.pipeline()) + w.action("range until 1") + w.action("$rendergate") + w.action("end"))
		default:
			text.WriteString(w.action(w.pipeline()))
		}
	}
	return text.String() + w.one("", " ", "\n")
}

func (w *templateWriter) otherwise(depth int, inRange bool) string {
	if w.IntN(2) == 0 {
		return w.action("end")
	}
	return w.action("else") + w.body(depth-1, inRange) + w.action("end")
}

func TestOutputAndErrorsAreThoseOfHelmsEngine(t *testing.T) {
	tool.SkipIfShort(t, "is slow")
	forEachHelm(t, checkRandomCharts)
}

func checkRandomCharts(t *testing.T, major version.Helm) {
	values := map[string]any{
		"text": "text", "range": 1.5, "list": []any{"a", nil, map[string]any{"name": "n"}}, "map": map[string]any{"x": 1, "y": "z"},
		"inline": `{{- .Values.text }} {{ tpl "{{ .Values.range }}" . -}} {{ include "leaf" . }}`,
	}
	const charts = 600
	failed := 0
	for seed := range uint64(charts) {
		w := &templateWriter{Rand: rand.New(rand.NewPCG(seed, 1)), callable: []string{"leaf"}}
		helpers := `{{ define "leaf" }} leaf {{ end }}`
		for _, name := range []string{"inner", "outer"} {
			helpers += w.action(`define "`+name+`"`) + w.body(1, false) + w.action("end")
			w.callable = append(w.callable, name)
		}
		texts := map[string]string{"_helpers.tpl": helpers, "b.yaml": w.body(2, false)}
		w.callable = append(w.callable, "c/templates/b.yaml")
		texts["a.yaml"] = w.body(3, false)

		both := enginesFor(t, major, chartOfTemplates(texts), values)
		want, wantErr := both.plain()
		got, err := both.ours(generated.NewReplay(nil, true))
		if wantErr != nil {
			if failed++; err == nil || !strings.HasPrefix(err.Error(), wantErr.Error()+"\n") {
				t.Fatalf("seed %d: Helm says %q, and we say %v, for %q", seed, wantErr, err, texts)
			}
		} else if err != nil || !maps.Equal(got, want) {
			t.Fatalf("seed %d: Helm gives %q, and we give %q, %v, for %q", seed, want, got, err, texts)
		}
	}
	if failed < charts/20 || failed > charts/2 {
		t.Errorf("%d of %d charts fail, so one side is hardly tested", failed, charts)
	}
}

// Subcharts define the same names at random, some of them as empty text, which never replaces another.
func TestTheDefineThatWinsIsHelms(t *testing.T) {
	forEachHelm(t, func(t *testing.T, major version.Helm) {
		for seed := range uint64(100) {
			w := &templateWriter{Rand: rand.New(rand.NewPCG(seed, 2))}
			var write func(name string, depth int) *chart.Chart
			write = func(name string, depth int) *chart.Chart {
				texts := map[string]string{}
				for range 1 + w.IntN(3) {
					file := w.one("", "deep/") + w.one("_a.tpl", "_b.tpl", "a.yaml", "NOTES.txt")
					texts[file] = fmt.Sprintf(`{{ define %q }}%s{{ end }}`, w.one("x", "y"), w.one(" ", name+file, "shared")) +
						w.one("", `{{ .Chart.Name }} {{ .Template.Name }} {{ include "x" . }} {{ tpl "{{ define \"x\" }}own{{ end }}{{ include \"z\" . }}" . }} {{ template "y" }}`)
				}
				texts["_z.tpl"] = `{{ define "x" }}{{ end }}{{ define "y" }}{{ end }}{{ define "z" }}{{ include "x" . }}{{ end }}`
				c := chartOfTemplates(texts)
				c.Metadata.Name, c.Metadata.Type = name, w.one("", "", "library")
				for _, below := range []string{"m", "n"}[:w.IntN(depth+1)] {
					c.AddDependency(write(below, depth-1))
					c.Metadata.Dependencies = append(c.Metadata.Dependencies,
						&chart.Dependency{Name: below, Version: "1.0.0", Alias: w.one("", "also-"+below), Condition: w.one("", "", "off")})
				}
				return c
			}
			both := enginesFor(t, major, write("c", 2), map[string]any{"off": false})
			check.Equal(t, fmt.Sprint("seed ", seed), check.Value(both.ours(generated.NewReplay(nil, true)))(t), check.Value(both.plain())(t))
		}
	})
}

func TestVaryingFunctionsFailAsInHelm(t *testing.T) { forEachHelm(t, checkVaryingFunctions) }

func checkVaryingFunctions(t *testing.T, major version.Helm) {
	for _, call := range []string{
		`randAlphaNum "x"`, `randAlphaNum 1.5`, `randInt 3 3`, `randBytes -1`, `uuidv4 1`, `genCA "ca"`, `genSignedCert "a" nil nil 1 "ca"`,
		`genCAWithKey "ca" 1 "no key"`, `genSelfSignedCertWithKey "a" (list "no address") nil 1 (genPrivateKey "ecdsa")`, `mustToDate "2006" "x"`,
		// These do not fail.
		`randAlphaNum 0`, `randAlpha -1`, `genPrivateKey "other"`, `htpasswd "a:b" "c"`, `encryptAES "key" ""`, `shuffle ""`, `len (randBytes 3)`,
		`randInt 3 4 | typeOf`, `now | typeOf`, `genCAWithKey "ca" 1 (genPrivateKey "ecdsa") | typeOf`, `durationRound "25h"`, `dateInZone "15 MST" 0 "Nowhere"`,
	} {
		both := enginesFor(t, major, chartOfTemplates(map[string]string{"a.yaml": "{{ " + call + " }}"}), nil)
		want, wantErr := both.plain()
		got, err := both.ours(generated.NewReplay(nil, false))
		if (err == nil) != (wantErr == nil) || (err != nil && !strings.HasPrefix(err.Error(), wantErr.Error())) || (err == nil && !maps.Equal(got, want)) {
			t.Errorf("%s: Helm gives %q, %v, and we give %q, %v", call, want, wantErr, got, err)
		}
	}
}

// BenchmarkReplay takes a chart's folder, with its dependencies in place, from RENDERGATE_BENCH_CHART.
func BenchmarkReplay(b *testing.B) {
	dir := os.Getenv("RENDERGATE_BENCH_CHART")
	if dir == "" {
		dir = "../examples/shop/charts/api"
	}
	c, err := loader.Load(dir)
	if err != nil {
		b.Fatal(err)
	}
	both, values := enginesFor(b, version.Helm3, c, nil), generated.NewReplay(nil, false)
	if _, err := both.ours(values); err != nil {
		b.Fatal(err)
	}
	measure := func(name string, render func() (map[string]string, error)) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := render(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	replay := func() (map[string]string, error) { return both.ours(generated.NewReplay(values.All(), false)) }
	measure("helm", both.plain)
	measure("replay", replay)
	// A chart is parsed once in a run, however often it renders.
	measure("prepare and replay", func() (map[string]string, error) {
		return enginesFor(b, version.Helm3, c, nil).ours(generated.NewReplay(values.All(), false))
	})
}
