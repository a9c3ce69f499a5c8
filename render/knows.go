package render

import (
	"regexp"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/chartstore"
)

var readsAllValues = regexp.MustCompile(`(to\w+|range[^}]*?)\s+\$?\.Values\s*[|)}-]|\.Values\s*\|\s*to[A-Z]`)

// Knows reports whether a chart declares or could read a top-level key. It errs towards yes.
func (r *Renderer) Knows(loaded *chartstore.Chart, key string) bool {
	c := loaded.Helm
	if _, declared := c.Values[key]; declared || key == "global" || key == "tags" {
		return true
	}
	for _, dependency := range c.Dependencies() {
		if dependency.Name() == key {
			return true
		}
	}
	for _, dependency := range c.Metadata.Dependencies {
		if dependency.Alias == key || strings.Contains(dependency.Condition, key) {
			return true
		}
	}
	texts := r.compile(c).texts
	found := mentions{}
	for _, text := range append([]string{string(loaded.DefaultValues)}, texts...) {
		found.add(text, key)
	}
	// Charts leave a key in their schema after they have moved it down.
	isDeclared := strings.Contains(string(c.Schema), `"`+key+`"`) && !found[belowTheTop]
	return found[mayBeRead] || found[fieldOfDot] && !found[keyOfDict] || isDeclared || slices.ContainsFunc(texts, readsAllValues.MatchString)
}

// A mention is one way in which a chart's text names a key.
type mention int

const (
	inProse mention = iota
	// mayBeRead is .Values.key, "key", or a field of anything that could be the values.
	mayBeRead
	// belowTheTop is .Values.other.key.
	belowTheTop
	// fieldOfDot is .key, which reads the values unless a helper was given a keyOfDict.
	fieldOfDot
	// keyOfDict is dict "key" .Values.other.
	keyOfDict
)

type mentions map[mention]bool

func (m mentions) add(text, key string) {
	for offset := 0; key != ""; {
		at := strings.Index(text[offset:], key)
		if at < 0 {
			return
		}
		before, after := text[:offset+at], text[offset+at+len(key):]
		if after == "" || !isInName(rune(after[0])) {
			m[mentionBetween(before, after)] = true
		}
		offset += at + 1
	}
}

// operandFollows tells a dict's key from its value, which another key or the end follows.
var operandFollows = regexp.MustCompile(`^"\s+[.$(]`)

func mentionBetween(before, after string) mention {
	if strings.HasSuffix(before, `"`) {
		command := strings.TrimLeft(before[strings.LastIndexAny(before, "({|")+1:], "- \t\n")
		if strings.HasPrefix(command, "dict ") && operandFollows.MatchString(after) {
			return keyOfDict
		}
		return mayBeRead
	}
	holder, isField := strings.CutSuffix(before, ".")
	start := strings.LastIndexFunc(holder, func(character rune) bool { return !isInName(character) && character != '.' && character != '$' })
	chain := holder[start+1:]
	switch {
	case !isField:
		return inProse
	case strings.HasSuffix(chain, "Values"), strings.HasSuffix(chain, "Values.AsMap"), strings.HasSuffix(holder, ")"):
		return mayBeRead
	case strings.Contains(chain, "Values."):
		return belowTheTop
	case chain == "":
		return fieldOfDot
	case chain[0] == '.', chain[0] == '$':
		return mayBeRead
	}
	return inProse
}

func isInName(character rune) bool {
	return character == '_' || character >= '0' && character <= '9' || character >= 'a' && character <= 'z' || character >= 'A' && character <= 'Z'
}
