package explain

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/rendergate/rendergate/internal/secrets"
)

// treeWriter turns values into YAML nodes. A list is one value, since Helm replaces it whole.
type treeWriter struct {
	layers     layers
	hider      *hider
	withPlaces bool
}

func (w treeWriter) mapping(path []string, values map[string]any) (*yaml.Node, error) {
	node := &yaml.Node{Kind: yaml.MappingNode}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		key, value, err := w.pair(append(slices.Clip(path), name), values[name])
		if err != nil {
			return nil, err
		}
		node.Content = append(node.Content, key, value)
	}
	return node, nil
}

func (w treeWriter) pair(path []string, value any) (key, node *yaml.Node, err error) {
	key, node = &yaml.Node{}, &yaml.Node{}
	name := path[len(path)-1]
	if w.hider.hidesKey(w.layers, path) {
		name, value = secrets.Hidden, secrets.Hidden
	}
	if err := key.Encode(name); err != nil {
		return nil, nil, err
	}
	if below, isMap := value.(map[string]any); isMap && len(below) > 0 {
		node, err = w.mapping(path, below)
		return key, node, err
	}
	setters := w.layers.settersOf(path, value)
	if err := node.Encode(withWholeNumbers(w.hider.shown(setters, value))); err != nil {
		return nil, nil, err
	}
	if !w.withPlaces || len(setters) == 0 {
		return key, node, nil
	}
	// A comment goes on the line of the key, which is the value's own only if that fits on it.
	commented := node
	if node.Kind != yaml.ScalarNode && len(node.Content) > 0 {
		commented = key
	}
	commented.LineComment = oneLine(setters[0].place(path))
	return key, node, nil
}

// withWholeNumbers undoes Helm's reading of every number as a float, which YAML would write as 1e+06.
func withWholeNumbers(value any) any {
	return mapLeaves(value, func(leaf any) any {
		if number, isFloat := leaf.(float64); isFloat && number == math.Trunc(number) && math.Abs(number) < 1<<53 {
			return int64(number)
		}
		return leaf
	})
}

func mapLeaves(value any, change func(leaf any) any) any {
	switch value := value.(type) {
	case map[string]any:
		changed := make(map[string]any, len(value))
		for key, item := range value {
			changed[key] = mapLeaves(item, change)
		}
		return changed
	case []any:
		changed := make([]any, len(value))
		for i, item := range value {
			changed[i] = mapLeaves(item, change)
		}
		return changed
	}
	return change(value)
}

// oneLine keeps a name from ending its comment.
func oneLine(text string) string {
	return strings.ReplaceAll(strings.Trim(strconv.QuoteToGraphic(text), `"`), `\"`, `"`)
}
