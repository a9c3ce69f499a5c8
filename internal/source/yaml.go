package source

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"
)

// Limits on one YAML document once its aliases are expanded.
const (
	maxDepth      = 200
	maxAliasNodes = 1_000_000
)

// Document is one document of a YAML stream.
type Document struct {
	Text []byte
	// Line is where it starts in its file, counted from 1.
	Line int
}

// Documents splits text from Text at its "---" lines.
func Documents(text []byte) []Document {
	var documents []Document
	start, startLine, offset, number := 0, 1, 0, 0
	for line := range bytes.Lines(text) {
		number++
		if rest, isMarker := bytes.CutPrefix(line, []byte("---")); isMarker && (len(rest) == 0 || isBlank(rest[0])) {
			if before := text[start:offset]; len(before) > 0 && !bytes.HasPrefix(before, []byte("%")) {
				documents = append(documents, Document{Text: before, Line: startLine})
			}
			start, startLine = offset+len(line), number+1
			if content := bytes.TrimSpace(rest); len(content) > 0 && content[0] != '#' {
				start, startLine = offset+len("--- "), number
			}
		}
		offset += len(line)
	}
	if start < len(text) {
		documents = append(documents, Document{Text: text[start:], Line: startLine})
	}
	return documents
}

func isBlank(b byte) bool { return b == ' ' || b == '\t' || b == '\n' }

// ParseYAML gives the root node of each document that is not empty, with line
// numbers counted from the start of the file. It refuses runaway aliases and
// nesting, so the nodes are safe to expand.
func ParseYAML(name string, text []byte) ([]*yaml.Node, error) {
	var roots []*yaml.Node
	for _, document := range Documents(text) {
		var node yaml.Node
		if err := yaml.Unmarshal(document.Text, &node); err != nil {
			return nil, YAMLError(name, document, err)
		}
		if len(node.Content) == 0 || node.Content[0].Tag == "!!null" {
			continue
		}
		shiftLines(&node, document.Line-1)
		if err := CheckExpansion(name, node.Content[0]); err != nil {
			return nil, err
		}
		roots = append(roots, node.Content[0])
	}
	return roots, nil
}

func shiftLines(node *yaml.Node, by int) {
	if by == 0 {
		return
	}
	node.Line += by
	for _, child := range node.Content {
		shiftLines(child, by)
	}
}

// CheckExpansion refuses a node that is too deep or too large once its aliases
// are expanded.
func CheckExpansion(name string, root *yaml.Node) error {
	budget := maxAliasNodes
	var visit func(node *yaml.Node, depth int, aliased bool) error
	visit = func(node *yaml.Node, depth int, aliased bool) error {
		if depth > maxDepth {
			return fmt.Errorf("%s:%d: nested more than %d levels deep, or an alias holds itself; flatten it", name, node.Line, maxDepth)
		}
		if aliased {
			// Long text counts for more, or few aliases could still fill memory.
			if budget -= 1 + len(node.Value)/64; budget < 0 {
				return fmt.Errorf("%s:%d: aliases expand to more than %d values; use fewer nested aliases", name, node.Line, maxAliasNodes)
			}
		}
		if node.Kind == yaml.AliasNode {
			return visit(node.Alias, depth+1, true)
		}
		for _, child := range node.Content {
			if err := visit(child, depth+1, aliased); err != nil {
				return err
			}
		}
		return nil
	}
	return visit(root, 0, false)
}

// RepeatedKeys words a warning for each key that a map below node has twice.
func RepeatedKeys(name string, node *yaml.Node) []string {
	var warnings []string
	var firstLines map[string]int
	if node.Kind == yaml.MappingNode {
		firstLines = map[string]int{}
	}
	for i, child := range node.Content {
		if node.Kind != yaml.MappingNode || i%2 != 0 || child.Kind != yaml.ScalarNode || child.Tag == "!!merge" {
			warnings = append(warnings, RepeatedKeys(name, child)...)
			continue
		}
		if first := firstLines[child.Value]; first > 0 {
			warnings = append(warnings, fmt.Sprintf("%s:%d: %q is already set on line %d, and one of them would be lost; join the two", name, child.Line, child.Value, first))
		}
		firstLines[child.Value] = child.Line
	}
	return warnings
}

var (
	anchorInError = regexp.MustCompile(`anchor '([^']*)'`)
	noBreakSpace  = regexp.MustCompile(`^(-|[^\s#]+:|- \S+:)?\x{a0}`)
	lineInError   = regexp.MustCompile(`(?s)line (\d+): (.*)`)
	quotedInputs  = regexp.MustCompile("(?s)`[^`]*`|, key: .*|: (map|\\[\\])\\[?.*")
)

// YAMLError rewords a parser's error to name the file and line. It drops what
// the parser quoted from the input, which may be secret.
func YAMLError(name string, document Document, err error) error {
	problem, line := err.Error(), 1
	if match := lineInError.FindStringSubmatch(problem); match != nil {
		line, _ = strconv.Atoi(match[1])
		problem = match[2]
	}
	problem = strings.TrimPrefix(problem, "error converting YAML to JSON: ")
	problem = strings.TrimSpace(quotedInputs.ReplaceAllString(strings.TrimPrefix(problem, "yaml: "), ""))
	fix := "correct the YAML there"
	number, what := oddSpace(document.Text, line)
	anchor := anchorInError.FindStringSubmatch(problem)
	switch conflict, template := lineOf(document.Text, "<<<<<<< "), lineOf(document.Text, " {{"); {
	case conflict > 0:
		line, problem, fix = conflict, "the marks of a merge conflict", "resolve it"
	case number > 0:
		line, problem, fix = number, what, "use plain spaces"
	case bytes.HasPrefix(bytes.TrimSpace(document.Text), []byte("```")):
		line, problem, fix = lineOf(document.Text, "```"), "a Markdown code fence", "remove the ``` lines"
	case anchor != nil:
		line, problem = max(1, lineOf(document.Text, "*"+anchor[1])), "an alias with no anchor before it"
		fix = "add the anchor, or put text that starts with * in quotes"
	case template > 0 && strings.Contains(problem, "map key"):
		line, problem, fix = template, "{{ starts a map", "put the text in quotes"
	}
	return &yamlError{problem: fmt.Sprintf("%s:%d: invalid YAML: %s", name, document.Line-1+line, problem), fix: fix}
}

type yamlError struct{ problem, fix string }

func (e *yamlError) Error() string { return e.problem + "; " + e.fix }

// Problem words an error without YAMLError's advice, for a file that is not to be mended by hand.
func Problem(err error) string {
	if invalid, found := errors.AsType[*yamlError](err); found {
		return invalid.problem
	}
	return err.Error()
}

// oddSpace looks around the line that a parser blamed, which can be off by one.
func oddSpace(text []byte, near int) (int, string) {
	number := 0
	for line := range bytes.Lines(text) {
		if number++; number < near-1 || number > near+1 {
			continue
		}
		switch rest := bytes.TrimLeft(line, " "); {
		case bytes.HasPrefix(rest, []byte("\t")):
			return number, "indented with a tab"
		case noBreakSpace.Match(rest):
			return number, "a no-break space"
		}
	}
	return 0, ""
}

var alias = regexp.MustCompile(`[\s\[{,:?]\*[\w-]`)

// MayExpand is a quick test for whether text could break the limits that
// ParseYAML holds, so that a large plain file is not parsed twice.
func MayExpand(text []byte) bool {
	return len(text) < 64<<10 || (bytes.IndexByte(text, '&') >= 0 && alias.Match(text))
}
