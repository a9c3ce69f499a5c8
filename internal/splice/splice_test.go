package splice

import (
	"errors"
	"strings"
	"testing"
	"text/template"

	"github.com/Masterminds/sprig/v3"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/test/check"
)

// Package render holds spliced charts against the real Helm. These tests need only its three own functions.

const (
	manifest = "web/templates/a.yaml"
	helpers  = `{{ define "password" }}{{ randAlphaNum 8 }}{{ end }}{{ define "name" }}web{{ end }}{{ define "outer" }}{{ include "password" . }}{{ end }}`
)

var errStopped = errors.New("stopped")

// seen is what came through the hooks.
type seen struct {
	run           *Run
	keys, lookups []string
	ticks         int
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
		Tick: func() error {
			if s.ticks++; s.ticks > 1000 {
				return errStopped
			}
			return nil
		},
	}
}

func renderSpliced(text string) (string, *seen, error) {
	program, texts := Compile([]File{{Name: manifest, Text: text}, {Name: "web/templates/_helpers.tpl", Text: helpers}})
	s := &seen{}
	s.run = program.NewRun(s.hooks())
	output, err := execute(texts[0], texts[1], s.run)
	return output, s, err
}

func execute(text, helpers string, run *Run) (string, error) {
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
	lookup := func(_, kind, _, name string) (map[string]any, error) { return run.Hook(kind, name) }
	template.Must(all.Funcs(template.FuncMap{"include": include, "tpl": tpl, "lookup": lookup}).Parse(helpers))
	return tpl(text, map[string]any{"Template": map[string]any{"Name": manifest}})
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
		"a tpl string":       {`a: {{ tpl "{{ uuidv4 }}" . }}`, []string{"a/uuidv4"}},
	} {
		t.Run(name, func(t *testing.T) {
			_, seen, err := renderSpliced(c.text)
			check.NoError(t, err)
			check.Equal(t, "keys", seen.keys, c.want)
		})
	}
}

func TestSplicingChangesNoOutputAndNoLineNumber(t *testing.T) {
	for _, text := range []string{
		"a  {{- range list 1 2 -}}\n {{ . }} {{- else -}} none {{- end }}  b",
		`{{ range list }}x{{ else }}none{{ end }}`,
		`{{ range list "}}" "|" ")" '"' ` + "`\\`" + ` }}{{ . }}{{ end }}`,
		`{{ range until 5 }}{{ if eq . 1 }}{{ continue }}{{ end }}{{ if eq . 3 }}{{ break }}{{ end }}{{ . }}{{ end }}`,
		`{{ include (print "na" "me") . | upper }} {{ . | include (print "name") }}`,
		`{{ tpl "plain" . }} {{ tpl "{{ 1 | add 2 }}" . | quote }} {{ (tpl "a|b" .) | len }}`,
		`uuidv4 {{ "randAlpha 3" }} {{/* now */}} {{ (dict "now" 1).now }}`,
		`{{ until 3 }} {{ until -2 }} {{ untilStep 1 8 3 }} {{ untilStep 5 1 1 }} {{ untilStep 1 5 0 }} {{ seq 3 }} {{ seq 9 -3 1 }} {{ repeat 2 "ab" }}`,
		`{{ sha1sum "a" }} {{ sha256sum "a" }} {{ sha512sum "a" }} {{ adler32sum "a" }}`,
	} {
		spliced, seen, err := renderSpliced(text)
		check.NoError(t, err)
		check.Equal(t, text, spliced, check.Value(execute(text, helpers, nil))(t))
		check.Equal(t, "draws", seen.keys, nil)
		_, texts := Compile([]File{{Name: manifest, Text: text}})
		check.Equal(t, "lines", strings.Count(texts[0], "\n"), strings.Count(text, "\n"))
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
		output, _, err := renderSpliced(text)
		check.NoError(t, err)
		check.Equal(t, text, output, want)
	}
}

func TestALookupIsBlamedOnTheFileThatIsBeingRendered(t *testing.T) {
	output, seen, err := renderSpliced(`{{ tpl "{{ (lookup \"v1\" \"Secret\" \"shop\" \"db\").found }}" . }}`)
	check.NoError(t, err)
	check.Equal(t, "output", output, "true")
	check.Equal(t, "lookups", seen.lookups, []string{manifest + " asks for Secret shop/db"})
}

func TestTheHashOfAWordIsToldFromTheChecksumOfADocument(t *testing.T) {
	output, seen, err := renderSpliced(`{{ sha256sum "word" }} {{ sha1sum "a: b\nc: d" }} {{ toJson (dict "a" "b") | adler32sum }}`)
	check.NoError(t, err)
	check.Equal(t, "checksums", seen.run.Checksums, strings.Fields(output))
	check.Equal(t, "hashes of words", seen.run.WordHashes, strings.Fields(output)[:1])
}

func TestARunawayTemplateIsStopped(t *testing.T) {
	for text, want := range map[string]error{
		`{{ range until 5000 }}{{ end }}`:  errStopped,
		`{{ until 2000000000 }}`:           ErrTooMuch,
		`{{ untilStep 0 -2000000000 -1 }}`: ErrTooMuch,
		`{{ seq 1 2000000000 }}`:           ErrTooMuch,
		`{{ repeat 200000000 "abcd" }}`:    ErrTooMuch,
	} {
		_, _, err := renderSpliced(text)
		check.Error(t, err, want.Error())
	}
}

func TestAFileWithNothingToSpliceOrThatDoesNotParseIsLeftAsItIs(t *testing.T) {
	for _, text := range []string{`{{ include "name" . }} {{ template "name" }}`, "{{ uuidv4 }} {{ if }}"} {
		_, texts := Compile([]File{{Name: manifest, Text: text}, {Name: "web/templates/_helpers.tpl", Text: helpers}})
		check.Equal(t, "text", texts[0], text)
	}
}
