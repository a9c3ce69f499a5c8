package explain

import (
	"slices"
	"strconv"
	"sync"

	"gopkg.in/yaml.v3"

	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/rendering"
	"github.com/rendergate/rendergate/internal/source"
)

// layers go from the weakest to the strongest.
type layers []*layer

type layer struct {
	rendering.Layer
	// documents gives the maps in a file that hold its values.
	documents func() []*yaml.Node
}

func newLayers(described []rendering.Layer) layers {
	all := make(layers, len(described))
	for i, one := range described {
		l := &layer{Layer: one}
		l.documents = sync.OnceValue(l.parse)
		all[i] = l
	}
	return all
}

func (l *layer) isFile() bool { return !l.IsStep }

func valueAt(values map[string]any, path []string) (value any, present bool) {
	value = values
	for _, key := range path {
		fields, _ := value.(map[string]any)
		if value, present = fields[key]; !present {
			return nil, false
		}
	}
	return value, true
}

// touches reports whether the layer has a say at path.
func (l *layer) touches(path []string) bool {
	now, has := valueAt(l.Values, path)
	if l.isFile() {
		return has
	}
	was, had := valueAt(l.Before, path)
	_, isWritten := valueAt(l.Written, path)
	return isWritten || has != had || !diff.Equal(was, now)
}

// settersOf gives the layers that made a value what it is, the strongest first. There are
// several where a flag or an object changed one item of a list.
func (all layers) settersOf(path []string, value any) layers {
	_, isList := value.([]any)
	var setters, overruled layers
	for _, l := range slices.Backward(all) {
		if !l.touches(path) {
			continue
		}
		if own, _ := valueAt(l.Values, path); l.isFile() && len(setters) == 0 && !diff.Equal(own, value) {
			overruled = append(overruled, l) // As by valuesMerge, or where only a number's spelling differs.
			continue
		}
		// Under a list that was changed in place, any weaker layer may be the one that supplied the other items.
		if setters = append(setters, l); !isList || setters[0].isFile() {
			return setters
		}
	}
	return slices.Concat(setters, overruled)
}

// place gives the flag, the object, or PATH:LINE.
func (l *layer) place(path []string) string {
	if !l.isFile() {
		return l.By
	}
	line := 0
	for _, document := range l.documents() {
		if found := lineOf(document, path); found > 0 {
			line = found
		}
	}
	if line == 0 {
		return l.By
	}
	return l.By + ":" + strconv.Itoa(line)
}

func (l *layer) parse() []*yaml.Node {
	text, _ := source.Text(l.By, l.Text)
	documents, _ := source.ParseYAML(l.By, text)
	if l.Key == "" {
		return documents
	}
	var found []*yaml.Node
	var search func(node *yaml.Node)
	search = func(node *yaml.Node) {
		if _, values := child(node, l.Key); values != nil && (l.Line == 0 || node.Line == l.Line) {
			found = append(found, values)
			return
		}
		for _, inner := range node.Content {
			search(inner)
		}
	}
	for _, document := range documents {
		search(document)
	}
	return found
}

// lineOf gives the line of the path's last key, or 0.
func lineOf(node *yaml.Node, path []string) int {
	line := 0
	for _, name := range path {
		var key *yaml.Node
		if key, node = child(node, name); key == nil {
			return 0
		}
		line = key.Line
	}
	return line
}

// child follows aliases and merge keys. Of a key that is written twice, the last counts.
func child(node *yaml.Node, name string) (key, value *yaml.Node) {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if node.Kind != yaml.MappingNode {
		return nil, nil
	}
	var merged []*yaml.Node
	for pair := range slices.Chunk(node.Content, 2) {
		switch {
		case pair[0].Value == name:
			key, value = pair[0], pair[1]
		case pair[0].Tag == "!!merge" && pair[1].Kind == yaml.SequenceNode:
			merged = append(merged, pair[1].Content...)
		case pair[0].Tag == "!!merge":
			merged = append(merged, pair[1])
		}
	}
	for _, other := range merged {
		if key == nil {
			key, value = child(other, name)
		}
	}
	return key, value
}
