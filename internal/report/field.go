package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/step"
)

// maxInline is the longest map or list that is shown on its field's line.
const maxInline = 100

// fieldView is a field's difference in clean text. It has values, a diff, or neither.
type fieldView struct {
	path string
	// old and new are empty on the side where the field is missing.
	old, new string
	diff     []string
	// what stands in for values that are not on the line: "changed (value hidden)".
	what string
	// remarks follow on the line: the note, who and when.
	remarks string
}

func viewOf(f *step.FieldChange) fieldView {
	v := fieldView{path: clean(f.Path), what: clean(cmp.Or(f.Change, "changed"))}
	note, unified := f.Note, f.Diff
	switch {
	case f.Hidden:
		v.what += " (value hidden)"
	case unified != "":
	case f.Change == "added":
		v.new = inline(f.New)
	case f.Change == "removed":
		v.old = inline(f.Old)
	case f.Old != nil || f.New != nil:
		v.old, v.new = inline(f.Old), inline(f.New)
		if note == "" && isReordering(f) {
			note = "reordered"
		}
	}
	if unified == "" && !f.Hidden {
		unified = lineDiff(f, max(len(v.old), len(v.new)))
	}
	if unified != "" {
		v.old, v.new, v.diff = "", "", cleanLines(unified)
		if f.Change != "changed" && strings.HasPrefix(v.diff[0], "@@") {
			v.diff = v.diff[1:]
		}
	}
	v.remarks = clean(when(f.Manager != "", ", by "+f.Manager) + after(" at ", f.Time) + when(note != "", " ("+note+")"))
	return v
}

// inOneLine gives the two values, or else what stands in for them.
func (v fieldView) inOneLine(p palette) string {
	if v.old == "" && v.new == "" {
		return v.what
	}
	const none = "(none)"
	return cmp.Or(p.paint(red, v.old), none) + " -> " + cmp.Or(p.paint(green, v.new), none)
}

func isReordering(f *step.FieldChange) bool {
	fields := diff.Fields(map[string]any{"": f.Old}, map[string]any{"": f.New})
	return len(fields) == 1 && fields[0].Reordered
}

// lineDiff gives "" for values that read well on one line.
func lineDiff(f *step.FieldChange, inlineLength int) string {
	_, oldIsText := f.Old.(string)
	_, newIsText := f.New.(string)
	old, new := f.Old, f.New
	if (old != nil && !oldIsText) || (new != nil && !newIsText) {
		if inlineLength <= maxInline {
			return ""
		}
		old, new = asYAML(old), asYAML(new)
	}
	unified, _ := diff.TextDiff(old, new)
	return unified
}

func asYAML(value any) string {
	if value == nil {
		return ""
	}
	text, err := yaml.Marshal(value)
	if err != nil {
		return inline(value) + "\n"
	}
	return string(text)
}

var plainWord = regexp.MustCompile(`^(--?)?[A-Za-z0-9_/][A-Za-z0-9_/.:@=+-]*$`)

// inline writes a value as flow YAML. A string is quoted unless it is one word
// that cannot be taken for anything else, so "5" and 5 never look alike.
func inline(value any) string {
	var parts []string
	switch value := value.(type) {
	case string:
		var read any
		if plainWord.MatchString(value) && yaml.Unmarshal([]byte(value), &read) == nil && read == value {
			return value
		}
		return strconv.Quote(value)
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			parts = append(parts, inline(key)+": "+inline(value[key]))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case []any:
		for _, item := range value {
			parts = append(parts, inline(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	}
	text, err := json.Marshal(value)
	if err != nil {
		return clean(fmt.Sprint(value))
	}
	return clean(string(text))
}
