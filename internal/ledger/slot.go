package ledger

import (
	"regexp"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/secrets"
)

// A field can be a whole config file or a connection string, with several
// passwords. A slot is one place in it.
type slot struct {
	// context names the section, and lead is the text just before the value.
	context, lead string
}

const (
	separators = ",;&"
	// enough characters tell one random value from another.
	enough = 8
)

// displaced gives the start of each text that old had in the slot where the
// moved value now is, and that has left that slot.
func displaced(old string, move secrets.Move) []string {
	now, start := move.Value, 0
	for start < min(len(now), len(move.Probed)) && now[start] == move.Probed[start] {
		start++
	}
	end := len(now)
	for other := len(move.Probed); end > start && other > start && now[end-1] == move.Probed[other-1]; other-- {
		end--
	}
	before := now[:start]
	at := slot{
		context: contextOf(strings.Split(now, "\n"), strings.Count(before, "\n")),
		lead:    before[strings.LastIndexAny(before, "\n"+separators)+1:],
	}
	width := min(end-start, enough)
	if width == 0 {
		return nil
	}
	present := at.occupants(now, width)
	previous := at.occupants(old, width)
	if slices.Contains(previous, now[start:start+width]) {
		return nil
	}
	return slices.DeleteFunc(previous, func(text string) bool { return slices.Contains(present, text) })
}

func (s slot) occupants(text string, width int) []string {
	var found []string
	lines := strings.Split(text, "\n")
	offset := 0
	for i, line := range lines {
		for column := range len(line) {
			if (column == 0 || strings.IndexByte(separators, line[column-1]) >= 0) && strings.HasPrefix(line[column:], s.lead) &&
				len(line) > column+len(s.lead) && contextOf(lines, i) == s.context {
				start := offset + column + len(s.lead)
				found = append(found, text[start:min(len(text), start+width)])
			}
		}
		offset += len(line) + 1
	}
	return found
}

var (
	section    = regexp.MustCompile(`^\s*\[.*\]\s*$`)
	namingLine = regexp.MustCompile(`(?i)^[\s"<-]*(?:name|user|username|id)["\s]*[:=>]`)
)

// contextOf joins the lines that enclose one, its INI section, and the line that
// names its block.
func contextOf(lines []string, index int) string {
	depthOf := func(line string) int { return len(line) - len(strings.TrimLeft(line, " \t-")) }
	opensItem := func(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "- ") }
	depth := depthOf(lines[index])
	first, last := index, index
	for depth > 0 && first > 0 && !opensItem(lines[first]) && depthOf(lines[first-1]) == depth {
		first--
	}
	for depth > 0 && last+1 < len(lines) && !opensItem(lines[last+1]) && depthOf(lines[last+1]) == depth {
		last++
	}
	var context []string
	for i := first; i <= last; i++ {
		if i != index && namingLine.MatchString(lines[i]) {
			context = append(context, strings.Trim(lines[i], " \t-,"))
		}
	}
	for _, line := range slices.Backward(lines[:index]) {
		if section.MatchString(line) {
			return strings.Join(append(context, line), "\n")
		}
		if strings.TrimSpace(line) != "" && depthOf(line) < depth {
			context, depth = append(context, line), depthOf(line)
		}
	}
	return strings.Join(context, "\n")
}
