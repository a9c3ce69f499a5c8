package diff

import (
	"strconv"
	"strings"
)

// Step is one move into an object: to a map's key, or to a list's item.
type Step struct {
	// Key is the map key. It is empty for a list item.
	Key string
	// IsItem marks a list item, which Index places: in the new list, or in the
	// old one if the item was removed.
	IsItem bool
	Index  int
	// MatchKey and MatchValue name the item when its list has a unique key,
	// such as name=web. MatchValue is a string or a whole number.
	MatchKey   string
	MatchValue any
}

// Path leads from the top of an object to one field.
type Path []Step

// Keys makes the path that follows these map keys.
func Keys(keys ...string) Path {
	path := make(Path, len(keys))
	for i, key := range keys {
		path[i] = Step{Key: key}
	}
	return path
}

// String gives the form that reports use. Different fields never share one:
//
//	spec.template.spec.containers[name=web].args[2]
//	metadata.labels["app.kubernetes.io/name"]
func (p Path) String() string {
	var b strings.Builder
	for i, step := range p {
		switch {
		case step.IsItem && step.MatchKey != "":
			b.WriteString("[" + step.MatchKey + "=" + matchText(step.MatchValue) + "]")
		case step.IsItem:
			b.WriteString("[" + strconv.Itoa(step.Index) + "]")
		case !isBare(step.Key, "_-"):
			b.WriteString("[" + strconv.Quote(step.Key) + "]")
		case i > 0:
			b.WriteString("." + step.Key)
		default:
			b.WriteString(step.Key)
		}
	}
	return b.String()
}

// HasPrefix reports whether the path starts with these map keys.
func (p Path) HasPrefix(keys ...string) bool {
	if len(p) < len(keys) {
		return false
	}
	for i, key := range keys {
		if p[i].IsItem || p[i].Key != key {
			return false
		}
	}
	return true
}

// then may reuse the path's array, so clone the result to keep it.
func (p Path) then(step Step) Path { return append(p, step) }

// matchText quotes a string of digits, to keep it apart from the number.
func matchText(value any) string {
	text, isString := value.(string)
	if !isString {
		return numberText(value)
	}
	if isBare(text, "_-./:") && strings.Trim(text, "-0123456789") != "" {
		return text
	}
	return strconv.Quote(text)
}

func isBare(text, punctuation string) bool {
	for _, r := range text {
		alphanumeric := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
		if !alphanumeric && !strings.ContainsRune(punctuation, r) {
			return false
		}
	}
	return text != ""
}
