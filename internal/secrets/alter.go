package secrets

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/object"
)

func alterValues(values []liveValue, scramble func(string) string) func(map[string]any) map[string]any {
	return func(live map[string]any) map[string]any {
		id := object.IDOf(live)
		if !slices.ContainsFunc(values, func(value liveValue) bool { return value.secret == id }) {
			return live
		}
		altered := runtime.DeepCopyJSON(live)
		for _, value := range values {
			if value.secret != id {
				continue
			}
			alterKey(altered, value.key, scramble)
			// kubectl and others keep a copy of the manifest in an annotation, at times with older data.
			annotations := object.Map(altered, "metadata", "annotations")
			for name, annotation := range annotations {
				text, _ := annotation.(string)
				var manifest map[string]any
				if json.Unmarshal([]byte(text), &manifest) == nil && (manifest["data"] != nil || manifest["stringData"] != nil) {
					alterKey(manifest, value.key, scramble)
					encoded, _ := json.Marshal(manifest) // It was just decoded.
					annotations[name] = string(encoded) + " "
				} else if len(value.text) >= shortestSought {
					annotations[name] = strings.ReplaceAll(text, value.text, scramble(value.text))
				}
			}
		}
		return altered
	}
}

func alterKey(secret map[string]any, key string, scramble func(string) string) {
	if text, present := object.Map(secret, "data")[key].(string); present {
		object.Map(secret, "data")[key] = base64.StdEncoding.EncodeToString([]byte(scramble(object.Decoded(text))))
	}
	if text, present := object.Map(secret, "stringData")[key].(string); present {
		object.Map(secret, "stringData")[key] = scramble(text)
	}
}

// vary keeps a number a number.
func vary(text string) string {
	varied := generated.Scramble(text)
	if _, err := strconv.Atoi(text); err == nil && strings.HasPrefix(strings.TrimPrefix(text, "-"), "9") {
		return strings.Replace(varied, "0", "1", 1)
	}
	return varied
}

func scrambleValue(text string) string { return changeParts(text, vary) }

// scrambleEnd passes a check on how a value starts.
func scrambleEnd(text string) string {
	kept := len(text) * 3 / 4
	return text[:kept] + generated.Scramble(text[kept:])
}

// partsOf gives what changeParts changes, in its order.
func partsOf(text string) []string {
	var parts []string
	changeParts(text, func(part string) string {
		parts = append(parts, part)
		return part
	})
	return parts
}

// changeParts changes the text, or the values of a JSON or YAML document. That
// keeps its keys, by which a chart finds them.
func changeParts(text string, change func(string) string) string {
	document, structured := parseStructured(text)
	if !structured {
		return change(text)
	}
	encode := yaml.Marshal
	if strings.HasPrefix(strings.TrimSpace(text), "{") {
		encode = json.Marshal
	}
	changed, _ := encode(changeLeaves(document, change)) // It was just decoded.
	// The blank line makes a copy of the whole text move, whatever its values are.
	return string(changed) + "\n\n"
}

func changeLeaves(value any, change func(string) string) any {
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			value[key] = changeLeaves(value[key], change)
		}
	case []any:
		for i, child := range value {
			value[i] = changeLeaves(child, change)
		}
	case string:
		if !isPublic(value) {
			return change(value)
		}
	case float64:
		if number, err := strconv.ParseFloat(change(strconv.FormatFloat(value, 'f', -1, 64)), 64); err == nil {
			return number
		}
	}
	return value
}
