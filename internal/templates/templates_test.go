package templates

import (
	"context"
	"errors"
	"strings"
	"testing"
	"text/template"

	"github.com/Masterminds/sprig/v3"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/test/check"
)

// Package render holds whole charts against the real Helm. These tests need only Sprig's functions.

const (
	manifest = "web/templates/a.yaml"
	helpers  = `{{ define "password" }}{{ randAlphaNum 8 }}{{ end }}{{ define "name" }}web{{ end }}{{ define "outer" }}{{ include "password" . }}{{ end }}`
)

// seen is what came through the hooks.
type seen struct {
	run           *Run
	keys, lookups []string
}

func (s *seen) hooks() Hooks {
	return Hooks{
		Draw: func(call generated.Call) (generated.Value, error) {
			s.keys = append(s.keys, strings.TrimPrefix(call.Key, "templates/a.yaml/"))
			if call.Function == "now" {
				return generated.Value{Text: "2020-01-02T23:00:00Z"}, nil
			}
			return generated.Value{Text: "drawn"}, nil
		},
		Lookup: func(template string, query cluster.Query) (map[string]any, error) {
			s.lookups = append(s.lookups, template+" asks for "+query.Subject())
			return map[string]any{"found": true}, nil
		},
	}
}

var scope = map[string]any{"Template": map[string]any{"Name": manifest}}

func functions() template.FuncMap {
	all := sprig.TxtFuncMap()
	all["tpl"], all["lookup"] = all["hello"], all["hello"]
	return all
}

func renderIn(ctx context.Context, text string) (string, *seen, error) {
	files := []File{{Name: manifest, Text: text}, {Name: "web/templates/_helpers.tpl", Text: helpers}}
	program, stubs := Compile(files)
	s := &seen{}
	run, err := program.NewRun(ctx, functions(), map[string]string{files[0].Name: stubs[0], files[1].Name: stubs[1]}, s.hooks())
	if s.run = run; err != nil {
		return "", s, err
	}
	output, err := run.File(scope)
	return output, s, err
}

func render(text string) (string, *seen, error) { return renderIn(context.Background(), text) }

// renderPlainly uses text/template alone.
func renderPlainly(text string) (string, error) {
	all := template.New("helpers").Funcs(sprig.TxtFuncMap())
	include := func(name string, data any) (string, error) {
		var output strings.Builder
		err := all.ExecuteTemplate(&output, name, data)
		return output.String(), err
	}
	tpl := func(text string, data any) (string, error) {
		if _, err := all.New(text).Parse(text); err != nil {
			return "", err
		}
		return include(text, data)
	}
	template.Must(all.Funcs(template.FuncMap{"include": include, "tpl": tpl}).Parse(helpers))
	return tpl(text, scope)
}

func TestAValueIsKeyedByWhatItIsFor(t *testing.T) {
	for name, c := range map[string]struct {
		text string
		want []string
	}{
		"a YAML key":         {"\n\n  password: {{ randAlphaNum 20 | quote }}", []string{"password/randAlphaNum(20)"}},
		"a key above":        {"token: |-\n  {{ uuidv4 }}", []string{"token/uuidv4"}},
		"an env entry":       {"- name: DB_PASS\n  value: {{ randAlpha 9 }}", []string{"DB_PASS/randAlpha(9)"}},
		"a shell line":       {"export KEY={{ randNumeric 4 }}", []string{"KEY/randNumeric(4)"}},
		"a variable":         {"a: {{ $secret := randBytes 3 }}", []string{"secret/randBytes(3)"}},
		"a dict's keys":      {`{{ dict "a" (uuidv4) "b" (uuidv4) }}`, []string{"a/uuidv4", "b/uuidv4"}},
		"a second call":      {"a: {{ uuidv4 }}{{ uuidv4 }}", []string{"a/uuidv4", "a/uuidv4~2"}},
		"a branch not taken": {"{{ if false }}{{ uuidv4 }}{{ end }}", nil},
		"named items":        {`{{ range list (dict "name" "ann") "bob" }}` + "\na: {{ uuidv4 }}{{ end }}", []string{"[ann]/a/uuidv4", "[bob]/a/uuidv4"}},
		"a map's keys":       {`{{ range $k, $v := dict "x/y" 1 }}` + "\na: {{ uuidv4 }}{{ end }}", []string{"[x_y]/a/uuidv4"}},
		"items with no name": {`{{ range $i, $v := list dict dict }}{{ uuidv4 }}{{ end }}`, []string{"[0]/uuidv4", "[1]/uuidv4"}},
		"after a range":      {`{{ range list "x" }}{{ uuidv4 }}{{ end }}` + "\na: {{ uuidv4 }}", []string{"[x]/uuidv4", "a/uuidv4"}},
		"an include":         {`a: {{ include "password" . }}`, []string{"a/password/randAlphaNum(8)"}},
		"an include in one":  {`a: {{ include "outer" . }}`, []string{"a/outer/password/randAlphaNum(8)"}},
		"a computed name":    {`a: {{ include (print "pass" "word") . }}`, []string{"a/password/randAlphaNum(8)"}},
		"a template action":  {`a: {{ template "password" . }}`, []string{"a/password/randAlphaNum(8)"}},
		"a block":            {`{{ range list "x" }}{{ block "own" . }}{{ uuidv4 }}{{ end }}{{ end }}`, []string{"uuidv4"}},
		"after a deep call":  {`a: {{ include "outer" . }}{{ include "password" . }}{{ uuidv4 }}`, []string{"a/outer/password/randAlphaNum(8)", "a/password/randAlphaNum(8)", "a/uuidv4"}},
		"a tpl string":       {`a: {{ tpl "{{ uuidv4 }}" . }}`, []string{"a/uuidv4"}},
	} {
		t.Run(name, func(t *testing.T) {
			_, seen, err := render(c.text)
			check.NoError(t, err)
			check.Equal(t, "keys", seen.keys, c.want)
		})
	}
}

func TestInstrumentingChangesNoOutput(t *testing.T) {
	for _, text := range []string{
		"a  {{- range list 1 2 -}}\n {{ . }} {{- else -}} none {{- end }}  b",
		`{{ range list }}x{{ else }}none{{ end }}`,
		`{{ range list "}}" "|" ")" '"' ` + "`\\`" + ` }}{{ . }}{{ end }}`,
		`{{ range until 5 }}{{ if eq . 1 }}{{ continue }}{{ end }}{{ if eq . 3 }}{{ break }}{{ end }}{{ . }}{{ end }}`,
		`{{ include (print "na" "me") . | upper }} {{ . | include (print "name") }}`,
		`{{ tpl "plain" . }} {{ tpl "{{ 1 | add 2 }}" . | quote }} {{ (tpl "a|b" .) | len }}`,
		`uuidv4 {{ "randAlpha 3" }} {{/* now */}} {{ (dict "now" 1).now }}`,
		`{{ until 3 }} {{ until -2 }} {{ untilStep 1 8 3 }} {{ untilStep 5 1 1 }} {{ untilStep 1 5 0 }} {{ seq 3 }} {{ seq 9 -3 1 }} {{ repeat 2 "ab" }}`,
		`{{ $a := 1 }}{{ $b := .none }}{{ eq $a $a }} {{ $a | ne $a }} {{ eq $b $b }} {{ eq $a 2 $a }} {{ $b }} {{ .none | eq $b | not }}`,
		`{{ sha1sum "a" }} {{ sha256sum "a" }} {{ sha512sum "a" }} {{ adler32sum "a" }}`,
	} {
		output, seen, err := render(text)
		check.NoError(t, err)
		check.Equal(t, text, output, check.Value(renderPlainly(text))(t))
		check.Equal(t, "draws", seen.keys, nil)
	}
}

func TestWhatWouldVaryIsPinned(t *testing.T) {
	for text, want := range map[string]string{
		`{{ 20 | randAlphaNum | upper }}`:                      "DRAWN",
		`{{ now | date "2006-01-02 15h" }}`:                    "2020-01-02 23h",
		`{{ date "2006" "no date" }}`:                          "2020",
		`{{ dateInZone "15h" 0 "Local" }}`:                     "00h",
		`{{ toDate "2006-01-02" "2020-01-02" | ago }}`:         "23h0m0s",
		`{{ keys (dict "c" 1 "a" 2 "d" 3 "b" 4) | join "" }}`:  "abcd",
		`{{ values (dict "c" 1 "a" 2 "d" 3 "b" 4) | join ""}}`: "2413",
	} {
		output, _, err := render(text)
		check.NoError(t, err)
		check.Equal(t, text, output, want)
	}
}

func TestALookupIsBlamedOnTheFileThatIsBeingRendered(t *testing.T) {
	output, seen, err := render(`{{ tpl "{{ (lookup \"v1\" \"Secret\" \"shop\" \"db\").found }}" . }}`)
	check.NoError(t, err)
	check.Equal(t, "output", output, "true")
	check.Equal(t, "lookups", seen.lookups, []string{manifest + " asks for Secret shop/db"})
}

func TestTheHashOfAWordIsToldFromTheChecksumOfADocument(t *testing.T) {
	output, seen, err := render(`{{ sha256sum "word" }} {{ sha1sum "a: b\nc: d" }} {{ toJson (dict "a" "b") | adler32sum }}`)
	check.NoError(t, err)
	check.Equal(t, "checksums", seen.run.Checksums, strings.Fields(output))
	check.Equal(t, "hashes of words", seen.run.WordHashes, strings.Fields(output)[:1])
}

func TestARenderStopsWithItsContext(t *testing.T) {
	ctx, stop := context.WithCancelCause(t.Context())
	stop(errors.New("too late"))
	_, _, err := renderIn(ctx, `{{ range until 5000 }}{{ end }}`)
	check.Error(t, err, "too late")
}

func TestWhatHelmCannotParseFailsEvenIfItIsNeverRun(t *testing.T) {
	for text, want := range map[string]string{
		"{{ uuidv4 }} {{ if }}":                      "missing value for if",
		`{{ if false }}{{ unknown }}{{ end }}`:       `"unknown" not defined`,
		`{{ define "a" }}{{ _leave 9 }}{{ end }}`:    `"_leave" not defined`,
		`{{ tpl "{{ or true (unknown 1) }}" dict }}`: `"unknown" not defined`,
	} {
		_, _, err := render(text)
		check.Error(t, err, want)
	}
}
