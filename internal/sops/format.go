package sops

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/source"
)

// format is how a file is written. Each is read into YAML nodes, and written as sops writes it.
type format int

const (
	yamlFormat format = iota
	jsonFormat
	dotenvFormat
	// binaryFormat is any other file. Encrypted, it is JSON with the content under binaryKey.
	binaryFormat
)

const binaryKey = "data"

var (
	iniBlock  = regexp.MustCompile(`(?ms)^\[sops\]\r?$.*^mac *= *ENC\[`)
	dotenvMAC = regexp.MustCompile(`(?m)^sops_mac=ENC\[`)

	errMalformed = errors.New("malformed")
)

// parseEncrypted gives at least one document, and the first has a sops block.
func parseEncrypted(name, text string) (format, []*yaml.Node, error) {
	if iniBlock.MatchString(text) {
		return 0, nil, fault.Errorf(fault.Source, "it is an INI file, which rendergate does not decrypt; encrypt it as binary, with `sops -e --input-type binary`")
	}
	form := yamlFormat
	if dotenvMAC.MatchString(text) {
		form = dotenvFormat
	} else if strings.HasPrefix(strings.TrimSpace(text), "{") {
		form = jsonFormat
	}
	documents, err := form.read(strings.ReplaceAll(text, "\r\n", "\n"))
	if err == nil && form == dotenvFormat {
		err = nestMetadata(documents[0])
	}
	if err != nil || len(documents) == 0 || child(documents[0], blockKey) == nil {
		return 0, nil, tampered("it is not in the format that sops writes")
	}
	const dataAndSops = 4
	content := child(documents[0], binaryKey)
	isBinary := len(documents[0].Content) == dataAndSops && content != nil && content.Kind == yaml.ScalarNode
	if form == jsonFormat && isBinary && path.Ext(name) != ".json" {
		form = binaryFormat
	}
	return form, documents, nil
}

func parseYAML(text string) ([]*yaml.Node, error) { return source.ParseYAML("", []byte(text)) }

func (f format) read(text string) ([]*yaml.Node, error) {
	switch f {
	case dotenvFormat:
		return readDotenv(text)
	case binaryFormat:
		return []*yaml.Node{{Kind: yaml.MappingNode, Content: []*yaml.Node{textNode(binaryKey), textNode(text)}}}, nil
	default:
		return parseYAML(text)
	}
}

// values decodes each document.
func (f format) values(text string) (documents []any, isRead bool) {
	nodes, err := f.read(text)
	documents = make([]any, len(nodes))
	for i, node := range nodes {
		err = errors.Join(err, node.Decode(&documents[i]))
	}
	return documents, err == nil
}

func (f format) write(documents []*yaml.Node) (string, error) {
	if len(documents) == 0 {
		return "", nil
	}
	var text bytes.Buffer
	switch f {
	case binaryFormat:
		return child(documents[0], binaryKey).Value, nil
	case dotenvFormat:
		return writeDotenv(documents[0]), nil
	case jsonFormat:
		compact, err := asJSON(documents[0])
		if err != nil {
			return "", err
		}
		err = json.Indent(&text, []byte(compact), "", "\t")
		return text.String() + "\n", err
	default:
		encoder := yaml.NewEncoder(&text)
		for _, root := range documents {
			if err := encoder.Encode(root); err != nil {
				return "", err
			}
		}
		err := encoder.Close()
		return text.String(), err
	}
}

// asJSON keeps the order of keys.
func asJSON(node *yaml.Node) (string, error) {
	if node.Kind == yaml.ScalarNode {
		var value any
		if err := node.Decode(&value); err != nil {
			return "", err
		}
		text, err := json.Marshal(value)
		return string(text), err
	}
	var parts []string
	for i, below := range node.Content {
		text, err := asJSON(below)
		if err != nil {
			return "", err
		}
		if node.Kind == yaml.MappingNode && i%2 == 1 {
			parts[len(parts)-1] += ":" + text
		} else {
			parts = append(parts, text)
		}
	}
	if node.Kind == yaml.MappingNode {
		return "{" + strings.Join(parts, ",") + "}", nil
	}
	return "[" + strings.Join(parts, ",") + "]", nil
}

func textNode(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
}

// setValue keeps a node's comments.
func setValue(node *yaml.Node, value any) {
	var encoded yaml.Node
	// The encoder changes some block text, such as text that starts with a blank, and has no form for bytes.
	if err := encoded.Encode(value); err != nil || !holds(&encoded, value) {
		encoded = *textNode(fmt.Sprint(value))
		encoded.Style = yaml.DoubleQuotedStyle
	}
	node.Tag, node.Value, node.Style = encoded.Tag, encoded.Value, encoded.Style
}

func holds(node *yaml.Node, value any) bool {
	text, isText := value.(string)
	startsBlank := strings.Contains(text, "\n") && strings.ContainsAny(text[:1], " \t\n")
	return !isText || (node.Value == text && node.ShortTag() == "!!str" && !startsBlank)
}

// indexOf gives the place of a key in a map's content, or -1. The node may be nil.
func indexOf(mapping *yaml.Node, key string) int {
	if mapping != nil && mapping.Kind == yaml.MappingNode {
		for i := 0; i+1 < len(mapping.Content); i += 2 {
			if mapping.Content[i].Value == key {
				return i
			}
		}
	}
	return -1
}

func child(mapping *yaml.Node, key string) *yaml.Node {
	if at := indexOf(mapping, key); at >= 0 {
		return mapping.Content[at+1]
	}
	return nil
}

// eachValue visits the scalars that are no keys, and removes those that do not stay.
func eachValue(node *yaml.Node, keys []string, visit func(keys []string, node *yaml.Node) (stays bool)) (stays bool) {
	var kept []*yaml.Node
	switch node.Kind {
	case yaml.MappingNode:
		for pair := range slices.Chunk(node.Content, 2) {
			if eachValue(pair[1], append(slices.Clip(keys), pair[0].Value), visit) {
				kept = append(kept, pair...)
			}
		}
	case yaml.SequenceNode:
		kept = slices.DeleteFunc(node.Content, func(item *yaml.Node) bool { return !eachValue(item, keys, visit) })
	case yaml.ScalarNode:
		return visit(keys, node)
	default:
		return true
	}
	node.Content = kept
	return true
}
