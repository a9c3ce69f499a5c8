package render

import (
	"slices"

	"helm.sh/helm/v4/pkg/strvals"

	"github.com/rendergate/rendergate/internal/rendering"
)

// SetValue applies KEY=VALUE to a copy of values, parsed as Helm's --set,
// --set-string or --set-literal does. Both Helms parse those alike.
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
