package field

import (
	"encoding/base64"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"gopkg.in/yaml.v3"
)

// Text is a field's value, cut into words. A value that is a JSON or YAML
// document, or base64 of more than one word, is opened first.
type Text struct {
	// parts has each part before the parts inside it. The first is the whole value.
	parts []*part
	words []word
	// byLabel is made on first need.
	byLabel map[string][]int
}

// part is the whole value, or one scalar inside it.
type part struct {
	// label is the way to it from the top of the value, without list indexes.
	label string
	text  string
	// beside are the other scalars of the list items that it is in.
	beside []setting
	// parent is the index of the part that it is in, or -1.
	parent int
	// opened is true if its words are those of the parts inside it.
	opened bool
	// Its words are words[firstWord:endWord].
	firstWord, endWord int

	lines *lineIndex
}

// word is the text between two delimiters, or one PEM block.
type word struct {
	part       int
	start, end int
}

// setting is a value and what it is called.
type setting struct{ key, value string }

// delimiters end a word. Dots, dashes and underscores do not, so a suffix belongs to its password.
const delimiters = " \t\r\n\"'`:=,;&@/?|\\()[]{}<>"

func isDelimiter(character byte) bool { return strings.IndexByte(delimiters, character) >= 0 }

// The labels of parts that are no document's values.
const (
	keyLabel     = "(key)"
	commentLabel = "(comment)"
	decodedLabel = "(base64)"
)

const (
	deepestOpening  = 4
	largestDocument = 4 << 20
)

// Split cuts a value into words.
func Split(value string) *Text {
	t := &Text{}
	t.add(part{text: value, parent: -1}, 0)
	return t
}

// Words gives the words in order.
func (t *Text) Words() []string {
	words := make([]string, len(t.words))
	for i, w := range t.words {
		words[i] = t.parts[w.part].text[w.start:w.end]
	}
	return words
}

func (t *Text) add(p part, depth int) {
	index := len(t.parts)
	t.parts = append(t.parts, &p)
	p.firstWord = len(t.words)
	if depth < deepestOpening {
		p.opened = t.openDocument(index, depth) || t.openBase64(index, depth)
	}
	if !p.opened {
		for _, span := range wordSpans(p.text) {
			t.words = append(t.words, word{part: index, start: span[0], end: span[1]})
		}
	}
	p.endWord = len(t.words)
}

var pemBlock = regexp.MustCompile(`^(?s)-----BEGIN .*?-----END [^-]*-----`)

func wordSpans(text string) [][2]int {
	var spans [][2]int
	for start := 0; start < len(text); {
		if isDelimiter(text[start]) {
			start++
			continue
		}
		end := wordEnd(text, start)
		spans = append(spans, [2]int{start, end})
		start = end
	}
	return spans
}

func wordEnd(text string, start int) int {
	if isPEM(text[start:]) {
		if block := pemBlock.FindString(text[start:]); block != "" {
			return start + len(block)
		}
	}
	end := start
	for end < len(text) && !isDelimiter(text[end]) {
		end++
	}
	return end
}

// shortestBase64 keeps a short password from passing for base64 by chance.
const shortestBase64 = 12

func (t *Text) openBase64(index, depth int) bool {
	p := t.parts[index]
	decoded, err := base64.StdEncoding.DecodeString(p.text)
	if err != nil || len(p.text) < shortestBase64 || !isReadable(string(decoded)) || len(wordSpans(string(decoded))) < 2 {
		return false
	}
	t.add(part{label: p.label + decodedLabel, text: string(decoded), beside: p.beside, parent: index}, depth+1)
	return true
}

func isReadable(text string) bool {
	unreadable := func(character rune) bool { return !unicode.IsPrint(character) && !unicode.IsSpace(character) }
	return utf8.ValidString(text) && !strings.ContainsFunc(text, unreadable)
}

func (t *Text) openDocument(index, depth int) bool {
	p := t.parts[index]
	documents := parseDocuments(p.text)
	for _, document := range documents {
		// A stream of documents is a list, whose items may have names.
		beside := slices.Concat(namesIn(settingsOf(document.Content[0])), p.beside)
		t.addNode(document, part{label: p.label, beside: beside, parent: index}, depth+1)
	}
	return len(documents) > 0
}

// parseDocuments gives nil unless all of the text is maps and lists.
func parseDocuments(text string) []*yaml.Node {
	mayBeDocument := strings.Contains(text, ": ") || strings.Contains(text, ":\n") || strings.Contains(text, "- ") || strings.ContainsAny(text, "[{")
	if !mayBeDocument || len(text) > largestDocument {
		return nil
	}
	var documents []*yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		document := &yaml.Node{}
		err := decoder.Decode(document)
		if errors.Is(err, io.EOF) {
			return documents
		}
		if err != nil || len(document.Content) != 1 || len(document.Content[0].Content) == 0 {
			return nil
		}
		documents = append(documents, document)
	}
}

// addNode adds the scalars of a node. at has the node's label, neighbours and parent.
func (t *Text) addNode(node *yaml.Node, at part, depth int) {
	if comments := node.HeadComment + "\n" + node.LineComment + "\n" + node.FootComment; strings.TrimSpace(comments) != "" {
		t.add(part{label: commentLabel, text: comments, parent: at.parent}, deepestOpening)
	}
	switch node.Kind {
	case yaml.ScalarNode:
		at.text = node.Value
		t.add(at, depth)
	case yaml.MappingNode:
		for pair := range slices.Chunk(node.Content, 2) {
			t.addNode(pair[0], part{label: keyLabel, parent: at.parent}, deepestOpening)
			t.addNode(pair[1], part{label: at.label + "." + pair[0].Value, beside: at.beside, parent: at.parent}, depth)
		}
	case yaml.SequenceNode:
		for _, item := range node.Content {
			t.addNode(item, part{label: at.label + "[]", beside: slices.Concat(settingsOf(item), at.beside), parent: at.parent}, depth)
		}
	case yaml.DocumentNode:
		t.addNode(node.Content[0], at, depth)
	case yaml.AliasNode: // Its words are where its anchor is.
	}
}

// settingsOf gives the scalars of a map and of the maps inside it.
func settingsOf(node *yaml.Node) []setting {
	if node.Kind != yaml.MappingNode {
		return nil
	}
	var settings []setting
	for pair := range slices.Chunk(node.Content, 2) {
		if pair[1].Kind == yaml.ScalarNode {
			settings = append(settings, setting{key: pair[0].Value, value: pair[1].Value})
		}
		settings = append(settings, settingsOf(pair[1])...)
	}
	return settings
}
