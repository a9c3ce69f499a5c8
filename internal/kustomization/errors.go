package kustomization

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/rendergate/rendergate/internal/source"
)

var (
	unknownField = regexp.MustCompile(`unknown field "([^"]*)"`)
	wrongType    = regexp.MustCompile(`cannot unmarshal (\w+).* into Go (?:struct field \w*\.(\S+)|value) of type (\S+)`)
)

// reword gives a line and a way out to an error of Kustomize's decoder, which has neither.
func reword(name string, text []byte, root *yaml.Node, err error) error {
	if match := unknownField.FindStringSubmatch(err.Error()); match != nil {
		line := findField(root, nil, func(path []string, _ *yaml.Node) bool {
			return path[len(path)-1] == match[1] && !slices.Contains(path[:len(path)-1], "valuesInline")
		})
		return fmt.Errorf("%s: unknown field %q; correct its spelling or its indentation", place(name, line), match[1])
	}
	match := wrongType.FindStringSubmatch(err.Error())
	if match == nil {
		return source.YAMLError(name, source.Document{Text: text, Line: 1}, err)
	}
	if match[2] == "" {
		return fmt.Errorf("%s: a kustomization must be a map; write each field as key: value, with a space after the colon", place(name, root.Line))
	}
	// The decoder's path also has the names of embedded Go types.
	field := slices.DeleteFunc(strings.Split(match[2], "."), func(part string) bool { return part == "" || part[0] <= 'Z' })
	line := findField(root, nil, func(path []string, value *yaml.Node) bool {
		return len(path) >= len(field) && slices.EqualFunc(path[:len(field)], field, strings.EqualFold) && jsonType(value) == match[1] &&
			(len(path) > len(field) || match[1] != "array" || !strings.HasPrefix(match[3], "[]"))
	})
	return fmt.Errorf("%s: %s must be %s", place(name, line), strings.Join(field, "."), inWords(match[3]))
}

func place(name string, line int) string {
	if line == 0 {
		return name
	}
	return fmt.Sprintf("%s:%d", name, line)
}

func inWords(goType string) string {
	switch {
	case goType == "string":
		return "text; put it in quotes"
	case goType == "bool":
		return "true or false, without quotes"
	case strings.HasPrefix(goType, "int"):
		return "a whole number, without quotes"
	case strings.HasPrefix(goType, "[]"):
		return "a list; start each item with a dash and a space"
	default:
		return "a map; write each field as key: value"
	}
}

// jsonType is what Kustomize's decoder calls a value. It reads YAML 1.1.
func jsonType(node *yaml.Node) string {
	switch {
	case node.Kind == yaml.MappingNode:
		return "object"
	case node.Kind == yaml.SequenceNode:
		return "array"
	case node.Tag == "!!int" || node.Tag == "!!float":
		return "number"
	case node.Style == 0 && node.Tag != "!!null" && node.Decode(new(bool)) == nil:
		return "bool"
	default:
		return "string"
	}
}

// findField gives the line of the first field or list item that matches, or 0.
// A path leaves out list indexes.
func findField(node *yaml.Node, path []string, matches func(path []string, value *yaml.Node) bool) int {
	for i, child := range node.Content {
		line, below := child.Line, path
		if node.Kind == yaml.MappingNode {
			if i%2 == 0 {
				continue
			}
			key := node.Content[i-1]
			line, below = key.Line, append(slices.Clip(path), key.Value)
		}
		if len(below) > 0 && matches(below, child) {
			return line
		}
		if found := findField(child, below, matches); found > 0 {
			return found
		}
	}
	return 0
}
