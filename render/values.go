package render

import (
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/strvals"

	"github.com/rendergate/rendergate/internal/chartstore"
	"github.com/rendergate/rendergate/internal/rendering"
)

// SetValue applies KEY=VALUE to a copy of values, parsed as Helm's --set,
// --set-string or --set-literal does.
func SetValue(values map[string]any, assignment string, parsing rendering.Parsing) (map[string]any, error) {
	values = copyMap(values)
	switch parsing {
	case rendering.AsString:
		return values, strvals.ParseIntoString(assignment, values)
	case rendering.AsLiteral:
		return values, strvals.ParseLiteralInto(assignment, values)
	default:
		return values, strvals.ParseInto(assignment, values)
	}
}

// copyMap is a deep copy, and never nil.
func copyMap(original map[string]any) map[string]any {
	duplicate := make(map[string]any, len(original))
	for key, value := range original {
		duplicate[key] = copyValue(value)
	}
	return duplicate
}

func copyValue(value any) any {
	switch value := value.(type) {
	case map[string]any:
		return copyMap(value)
	case []any:
		duplicate := slices.Clone(value)
		for i, item := range duplicate {
			duplicate[i] = copyValue(item)
		}
		return duplicate
	default:
		return value
	}
}

var readsAllValues = regexp.MustCompile(`(to\w+|range[^}]*?)\s+\$?\.Values\s*[|)}-]|\.Values\s*\|\s*to[A-Z]`)

// Knows reports whether a chart declares or could read a top-level key. It errs towards yes.
func (r *Renderer) Knows(loaded *chartstore.Chart, key string) bool {
	c := loaded.Helm
	if _, declared := c.Values[key]; declared || key == "global" || key == "tags" || strings.Contains(string(c.Schema), `"`+key+`"`) {
		return true
	}
	for _, dependency := range c.Dependencies() {
		if dependency.Name() == key {
			return true
		}
	}
	for _, dependency := range c.Metadata.Dependencies {
		if dependency.Alias == key || strings.Contains(dependency.Condition, key) {
			return true
		}
	}
	read := regexp.MustCompile(`[."]` + regexp.QuoteMeta(key) + `\b`)
	return read.Match(loaded.DefaultValues) || slices.ContainsFunc(r.compile(c).texts, func(text string) bool {
		return read.MatchString(text) || readsAllValues.MatchString(text)
	})
}
