package templates

import (
	"fmt"
	"regexp"
	"strings"
	"text/template/parse"

	"github.com/rendergate/rendergate/internal/source"
)

// A value is keyed by what it is for, not by its line, so that it survives edits.

var (
	keyOnLine  = regexp.MustCompile(`^[\s-]*(?:export\s+)?["']?([\w./-]+)["']?\s*[:=]`)
	keyAbove   = regexp.MustCompile(`^[\s-]*["']?([\w./-]+)["']?\s*:\s*[|>]?[-+]?\s*$`)
	nameAbove  = regexp.MustCompile(`^[\s-]*name:\s*["']?([\w./-]+)`)
	notInLabel = regexp.MustCompile(`[^\w.-]+`)
)

// labelAt gives the YAML key that the text at offset is the value of.
func labelAt(text string, offset int) string {
	start := strings.LastIndexByte(text[:offset], '\n') + 1
	above := ""
	if start > 0 {
		above = text[strings.LastIndexByte(text[:start-1], '\n')+1 : start-1]
	}
	key := firstGroup(keyOnLine, text[start:offset])
	switch key {
	case "":
		return firstGroup(keyAbove, above)
	case "value":
		if name := firstGroup(nameAbove, above); name != "" {
			return name
		}
	}
	return key
}

func firstGroup(pattern *regexp.Regexp, text string) string {
	if match := pattern.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}

// argumentLabel adds the map key in `dict "key" (…)` and `set $map "key" (…)`.
func argumentLabel(command *parse.CommandNode, index int, label string) string {
	function, isCall := command.Args[0].(*parse.IdentifierNode)
	if !isCall || index < 2 || (function.Ident != "dict" && function.Ident != "set") {
		return label
	}
	if key, literal := command.Args[index-1].(*parse.StringNode); literal {
		return key.Text
	}
	return label
}

// item is the current round of a range.
type item struct{ key, value any }

// label prefers a name to a position, which changes when a list is edited.
func (i item) label() string {
	if key, named := i.key.(string); named {
		return key
	}
	switch value := i.value.(type) {
	case string, bool, int, int64, float64:
		return fmt.Sprint(value)
	case map[string]any:
		for _, field := range [...]string{"name", "username", "user", "id", "key", "secretName", "host"} {
			if name, named := value[field].(string); named {
				return name
			}
		}
	}
	if i.key == nil {
		return ""
	}
	return fmt.Sprint(i.key)
}

const longestLabel = 80

// tidy makes a label safe as one part of a key.
func tidy(label string) string {
	if len(label) > longestLabel {
		return strings.TrimPrefix(source.Digest([]byte(label)), "sha256:")[:12]
	}
	if !strings.ContainsFunc(label, func(c rune) bool { return !isInLabel(c) }) {
		return label
	}
	return notInLabel.ReplaceAllString(label, "_")
}

func isInLabel(c rune) bool {
	return c == '_' || c == '.' || c == '-' || c >= '0' && c <= '9' || c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z'
}
