package templates

import (
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"errors"
	"fmt"
	"hash/adler32"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"text/template"
	"time"

	"github.com/rendergate/rendergate/internal/budget"
)

// builtIn are text/template's own functions that make nothing large.
var builtIn = []string{"and", "call", "eq", "ge", "gt", "index", "le", "len", "lt", "ne", "not", "or"}

// chartFunctions are Helm's, but steady and bounded. Those that vary are methods of callSite.
func (r *Run) chartFunctions(helms template.FuncMap) template.FuncMap {
	functions := template.FuncMap{
		"print": fmt.Sprint, "printf": fmt.Sprintf, "println": fmt.Sprintln,
		"html": template.HTMLEscaper, "js": template.JSEscaper, "urlquery": template.URLQueryEscaper,
	}
	maps.Copy(functions, helms)
	maps.Copy(functions, r.steadied())
	functions = r.budget.Bound(functions)
	// Helm's table has only placeholders for these.
	functions["include"], functions["required"] = r.include, required
	return functions
}

// steadied replace the functions that depend on the machine, and the hashes, which are noted.
func (r *Run) steadied() template.FuncMap {
	return template.FuncMap{
		"getHostByName": func(string) string { return "" },
		"keys":          sortedKeys,
		"values":        valuesByKey,
		"mustToDate":    mustToDate,
		"toDate": func(layout, text string) time.Time {
			moment, _ := mustToDate(layout, text)
			return moment
		},
		"sha1sum":    func(input string) string { return r.checksum(input, "%x", sha1.Sum([]byte(input))) },
		"sha256sum":  func(input string) string { return r.checksum(input, "%x", sha256.Sum256([]byte(input))) },
		"sha512sum":  func(input string) string { return r.checksum(input, "%x", sha512.Sum512([]byte(input))) },
		"adler32sum": func(input string) string { return r.checksum(input, "%d", adler32.Checksum([]byte(input))) },
	}
}

// instruments are what instrument has the trees call.
func (r *Run) instruments() template.FuncMap {
	return template.FuncMap{
		siteFunction:  func(depth int, label string) callSite { return callSite{run: r, depth: depth, label: label} },
		roundFunction: func() (bool, error) { return false, r.budget.Round() },
		enterFunction: func(levels int) (bool, error) { return false, r.budget.Enter(levels) },
		leaveFunction: func(levels int) bool {
			r.budget.Leave(levels)
			return false
		},
		receiverFunction:  checkReceiver,
		printableFunction: func(value reflect.Value) (reflect.Value, error) { return value, budget.CheckPrintable(value) },
	}
}

// checkReceiver passes on the value whose YAML a template asks for.
func checkReceiver(value reflect.Value) (reflect.Value, error) {
	if !value.IsValid() {
		return value, nil
	}
	switch value.Interface().(type) {
	case nil:
		// Helm fails here. Once passed on, nil would count as no value, whose keys are all empty.
		return value, errors.New("nil pointer evaluating " + yamlMethod)
	case interface{ YAML() (string, error) }:
		return value, budget.CheckPrintable(value)
	}
	return value, nil // YAML is then only a key.
}

func required(message string, value any) (any, error) {
	if text, isText := value.(string); value == nil || isText && text == "" {
		return value, errors.New(message)
	}
	return value, nil
}

func mustToDate(layout, text string) (time.Time, error) {
	return time.ParseInLocation(layout, text, time.UTC)
}

func sortedKeys(dicts ...map[string]any) []string {
	keys := []string{}
	for _, dict := range dicts {
		keys = append(keys, slices.Sorted(maps.Keys(dict))...)
	}
	return keys
}

func valuesByKey(dict map[string]any) []any {
	values := []any{}
	for _, key := range sortedKeys(dict) {
		values = append(values, dict[key])
	}
	return values
}

// startsWithKey finds a YAML document of one line.
var startsWithKey = regexp.MustCompile(`^\s*[\w.-]+: `)

// Hashes are noted so that a checksum of a secret is not taken for the secret.
func (r *Run) checksum(input, format string, sum any) string {
	text := fmt.Sprintf(format, sum)
	r.Checksums = append(r.Checksums, text)
	if !strings.ContainsAny(input, "\n\"") && !startsWithKey.MatchString(input) {
		r.WordHashes = append(r.WordHashes, text)
	}
	return text
}
