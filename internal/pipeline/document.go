package pipeline

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/secrets"
)

// datum is text from outside the charts that may hold several values, such as a key
// of a Secret or a file.
type datum struct {
	text string
	// eachPart gives the text with each of its values changed, always in one order.
	eachPart func(text string, change edit) string
	// apply makes an edit of the text part of a probe.
	apply func(*changes, edit)
}

// varied changes the whole text.
func (d datum) varied(change edit) variation {
	return variation{text: d.text, varied: change(d.text), apply: func(c *changes) { d.apply(c, change) }}
}

// whole changes all of its values.
func (d datum) whole(change edit) variation {
	return d.varied(func(text string) string { return d.eachPart(text, change) })
}

// parts gives its values.
func (d datum) parts() []string {
	var parts []string
	d.eachPart(d.text, func(part string) string {
		parts = append(parts, part)
		return part
	})
	return parts
}

// part changes one value, which is given with its index.
func (d datum) part(index int, text string, change edit) variation {
	only := func(whole string) string {
		next := 0
		return d.eachPart(whole, func(part string) string {
			next++
			if next-1 == index {
				return change(part)
			}
			return part
		})
	}
	return variation{text: text, varied: change(text), apply: func(c *changes) { d.apply(c, only) }}
}

// scramble keeps a number a number.
func scramble(text string) string {
	varied := generated.Scramble(text)
	if _, err := strconv.Atoi(text); err == nil && strings.HasPrefix(strings.TrimPrefix(text, "-"), "9") {
		return strings.Replace(varied, "0", "1", 1)
	}
	return varied
}

func scrambleParts(text string) string { return eachValue(text, scramble) }

// scrambleEnd passes a check on how a value starts.
func scrambleEnd(text string) string {
	kept := len(text) * 3 / 4
	return text[:kept] + generated.Scramble(text[kept:])
}

// eachValue changes the text, or the values of a JSON or YAML document. That
// keeps its keys, by which a chart finds them.
func eachValue(text string, change edit) string {
	document, isDocument := secrets.ParseDocument(text)
	if !isDocument {
		return change(text)
	}
	// The blank line makes a copy of the whole text move, whatever its values are.
	return encodeLike(text, eachLeaf(document, change)) + "\n\n"
}

func encodeLike(original string, document any) string {
	encode := yaml.Marshal
	if start := strings.TrimSpace(original); strings.HasPrefix(start, "{") || strings.HasPrefix(start, "[") {
		encode = json.Marshal
	}
	encoded, _ := encode(document) // It was just decoded.
	return string(encoded)
}

func eachLeaf(value any, change edit) any {
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			value[key] = eachLeaf(value[key], change)
		}
	case []any:
		for i, child := range value {
			value[i] = eachLeaf(child, change)
		}
	case string:
		if !secrets.IsPublic(value) {
			return change(value)
		}
	case float64:
		if number, err := strconv.ParseFloat(change(strconv.FormatFloat(value, 'f', -1, 64)), 64); err == nil {
			return number
		}
	}
	return value
}

// keysAt lists the keys that lie depth maps deep in a document, and says whether any lies deeper.
// It leaves out a short key of a switch, which a chart is far more likely to test than to copy.
func keysAt(text string, depth int) (keys []string, deeper bool) {
	document, _ := secrets.ParseDocument(text)
	found := map[string]bool{}
	eachMapAt(document, depth, func(level map[string]any) {
		for key, value := range level {
			if _, isSwitch := value.(bool); !isSwitch || len(key) >= secrets.ShortestSought {
				found[key] = true
			}
		}
	})
	eachMapAt(document, depth+1, func(map[string]any) { deeper = true })
	return slices.Sorted(maps.Keys(found)), deeper
}

// renamingKey gives the edit that scrambles one of the keys that keysAt lists.
func renamingKey(key string, depth int) edit {
	return func(text string) string {
		document, isDocument := secrets.ParseDocument(text)
		if !isDocument {
			return text
		}
		eachMapAt(document, depth, func(level map[string]any) {
			if value, present := level[key]; present {
				delete(level, key)
				level[generated.Scramble(key)] = value
			}
		})
		return encodeLike(text, document)
	}
}

func eachMapAt(value any, depth int, visit func(map[string]any)) {
	switch value := value.(type) {
	case map[string]any:
		if depth == 0 {
			visit(value)
			return
		}
		for _, child := range value {
			eachMapAt(child, depth-1, visit)
		}
	case []any:
		for _, item := range value {
			eachMapAt(item, depth, visit)
		}
	}
}
