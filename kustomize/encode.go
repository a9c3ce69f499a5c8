package kustomize

import (
	"strconv"
	"strings"
	"unicode/utf8"

	yamlv2 "go.yaml.in/yaml/v2"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/yaml"
)

// asKustomizeYAML gives the bytes that Kustomize prints for a node. Kustomize
// goes through YAML, JSON and YAML again. For a node that those steps are known
// to leave alone, only the last is needed.
func asKustomizeYAML(node *kyaml.RNode) ([]byte, error) {
	if value, isPlain := plainValue(node.YNode(), false); isPlain {
		return yamlv2.Marshal(value)
	}
	return throughJSON(node)
}

func throughJSON(node *kyaml.RNode) ([]byte, error) {
	asJSON, err := node.MarshalJSON()
	if err != nil {
		return nil, err
	}
	return yaml.JSONToYAML(asJSON)
}

func plainValue(node *kyaml.Node, inFlow bool) (any, bool) {
	if node.Anchor != "" || node.Style&kyaml.TaggedStyle != 0 {
		return nil, false
	}
	inFlow = inFlow || node.Style == kyaml.FlowStyle
	switch node.Kind {
	case kyaml.ScalarNode:
		return plainScalar(node, inFlow)
	case kyaml.SequenceNode:
		items := make([]any, len(node.Content))
		for i, child := range node.Content {
			var isPlain bool
			if items[i], isPlain = plainValue(child, inFlow); !isPlain {
				return nil, false
			}
		}
		return items, node.ShortTag() == kyaml.NodeTagSeq
	case kyaml.MappingNode:
		fields := make(map[string]any, len(node.Content)/2)
		for i := 0; i+1 < len(node.Content); i += 2 {
			key, isPlainKey := plainValue(node.Content[i], inFlow)
			name, isText := key.(string)
			value, isPlain := plainValue(node.Content[i+1], inFlow)
			if !isPlainKey || !isText || !isPlain {
				return nil, false
			}
			fields[name] = value
		}
		return fields, len(fields)*2 == len(node.Content) && node.ShortTag() == kyaml.NodeTagMap
	default:
		return nil, false
	}
}

func plainScalar(node *kyaml.Node, inFlow bool) (any, bool) {
	text, bare := node.Value, node.Style == 0
	switch node.ShortTag() {
	case kyaml.NodeTagString:
		return text, node.Style != kyaml.FoldedStyle && survivesEncoding(text)
	case kyaml.NodeTagInt:
		number, err := strconv.ParseInt(text, 10, 64)
		return number, bare && err == nil && strconv.FormatInt(number, 10) == text
	case kyaml.NodeTagBool:
		return text == "true", bare && (text == "true" || text == "false")
	case kyaml.NodeTagNull:
		return nil, bare && (text == "null" || text == "~" || (text == "" && !inFlow && node.Tag != ""))
	default:
		return nil, false
	}
}

func survivesEncoding(text string) bool {
	if text == "<<" || (strings.Contains(text, "\n") && strings.ContainsRune(" \t\n", rune(text[0]))) {
		return false
	}
	return !strings.ContainsFunc(text, func(character rune) bool {
		if character < 0x7f {
			return character < ' ' && character != '\n' && character != '\t'
		}
		return character < 0xa0 || character == 0x2028 || character == 0x2029 || character == 0xfeff || character >= utf8.RuneError && character <= 0xffff
	})
}
