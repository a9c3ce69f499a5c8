package chartstore

import (
	"fmt"
	"math"
	"unicode/utf8"

	yaml "go.yaml.in/yaml/v2"

	"github.com/rendergate/rendergate/internal/source"
)

// maxExpandedValues bounds the text in a values file once aliases are expanded.
// The YAML parser bounds only their number.
const maxExpandedValues = 64 << 20

// parseValues gives what Helm gives. Helm parses the YAML, prints it as JSON and
// parses that; this uses the same YAML parser and skips the detour unless the
// file holds something out of the ordinary.
func parseValues(where string, from file) (map[string]any, error) {
	name := where + "/" + from.name
	var document any
	if err := yaml.Unmarshal(from.data(), &document); err != nil {
		return nil, source.YAMLError(name, source.Document{Text: from.data(), Line: 1}, err)
	}
	var direct converter
	values, isMap := direct.convert(document).(map[string]any)
	switch {
	case direct.textBytes > maxExpandedValues:
		return nil, fmt.Errorf("%s: aliases expand to more than %d MiB; use fewer", name, maxExpandedValues>>20)
	case isMap && !direct.isUnusual:
		return values, nil
	case !isMap && document != nil:
		return nil, fmt.Errorf("%s:1: values must be a map of keys; correct the file", name)
	}
	values = map[string]any{}
	return values, decode(where, from, &values)
}

type converter struct {
	textBytes int64
	isUnusual bool
}

func (c *converter) convert(node any) any {
	switch typed := node.(type) {
	case nil, bool:
	case string:
		if c.textBytes += int64(len(typed)); c.textBytes <= maxExpandedValues && !utf8.ValidString(typed) {
			c.isUnusual = true
		}
	case int:
		return float64(typed)
	case float64:
		c.isUnusual = c.isUnusual || math.IsNaN(typed) || math.IsInf(typed, 0)
	case []any:
		items := make([]any, len(typed))
		for i, item := range typed {
			items[i] = c.convert(item)
		}
		return items
	case map[any]any:
		fields := make(map[string]any, len(typed))
		for key, value := range typed {
			text, isText := c.convert(key).(string)
			c.isUnusual = c.isUnusual || !isText
			fields[text] = c.convert(value)
		}
		return fields
	default:
		c.isUnusual = true
	}
	return node
}
