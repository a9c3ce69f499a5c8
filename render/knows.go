package render

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/chartstore"
)

var readsAllValues = regexp.MustCompile(`(to\w+|range[^}]*?)\s+\$?\.Values\s*[|)}-]|\.Values\s*\|\s*to[A-Z]`)

// Knows reports whether a chart declares or could read a top-level key. It errs towards yes.
func (r *Renderer) Knows(loaded *chartstore.Chart, key string) bool {
	c := loaded.Helm
	if _, declared := c.Values[key]; declared || key == "global" || key == "tags" {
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
	return schemaMayDeclare(c.Schema, key) || mayRead(string(loaded.DefaultValues), key) ||
		slices.ContainsFunc(r.compile(c).texts, func(text string) bool { return mayRead(text, key) || readsAllValues.MatchString(text) })
}

// schemaMayDeclare looks only at the top-level properties, unless more could come from elsewhere in the schema.
func schemaMayDeclare(schema []byte, key string) bool {
	if !strings.Contains(string(schema), `"`+key+`"`) {
		return false
	}
	var top, properties map[string]json.RawMessage
	if json.Unmarshal(schema, &top) != nil || json.Unmarshal(top["properties"], &properties) != nil {
		return true
	}
	addsProperties := func(keyword string) bool { return top[keyword] != nil }
	return properties[key] != nil || slices.ContainsFunc([]string{"$ref", "allOf", "anyOf", "oneOf", "if", "dependentSchemas", "dependencies"}, addsProperties)
}

// mayRead finds the key in quotes, or as a field of anything that could be the
// values. A key that has moved down, as in .Values.primary.persistence, does not count.
func mayRead(text, key string) bool {
	for offset := 0; key != ""; {
		found := strings.Index(text[offset:], key)
		if found < 0 {
			break
		}
		before, after := text[:offset+found], text[offset+found+len(key):]
		offset += found + 1
		if after != "" && isInName(rune(after[0])) {
			continue
		}
		if holder, isField := strings.CutSuffix(before, "."); strings.HasSuffix(before, `"`) || isField && mayBeValues(holder) {
			return true
		}
	}
	return false
}

// mayBeValues judges the chain of fields that a text ends with.
func mayBeValues(text string) bool {
	start := strings.LastIndexFunc(text, func(character rune) bool { return !isInName(character) && character != '.' && character != '$' })
	chain := text[start+1:]
	if _, below, isFromValues := strings.Cut(chain, "Values."); isFromValues {
		return below == "AsMap" || strings.HasSuffix(below, "Values")
	}
	// Any other start is prose, or a path in a comment or a message.
	return chain == "" || chain[0] == '.' || chain[0] == '$' || strings.HasSuffix(chain, "Values")
}

func isInName(character rune) bool {
	return character == '_' || character >= '0' && character <= '9' || character >= 'a' && character <= 'z' || character >= 'A' && character <= 'Z'
}
