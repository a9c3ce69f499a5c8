package field

import (
	"regexp"
	"slices"
	"sort"
	"strings"
)

// A part that is no document, such as an INI file, a URL or a connection string,
// is read as lines. A line is cut into segments at these.
const separators = ",;&"

// lineIndex finds places in a part by their section and the word before them.
type lineIndex struct {
	text  string
	lines []line
	// starts holds where the text after each lead begins.
	starts map[lead][]int
}

type line struct {
	start, end int
	depth      int
	// section joins the INI section and the less indented lines that enclose this one.
	section string
}

// lead is the word before a place in its segment. At the segment's start it is empty.
type lead struct{ section, word string }

var sectionHeading = regexp.MustCompile(`^\s*\[.*\]\s*$`)

func (p *part) lineIndex() *lineIndex {
	if p.lines == nil {
		p.lines = &lineIndex{text: p.text, starts: map[lead][]int{}}
		p.lines.readLines()
		p.lines.readLeads()
	}
	return p.lines
}

func (x *lineIndex) readLines() {
	heading, start := "", 0
	var enclosing []line
	for text := range strings.SplitSeq(x.text, "\n") {
		current := line{start: start, end: start + len(text), depth: len(text) - len(strings.TrimLeft(text, " \t"))}
		start = current.end + 1
		isBlank := strings.TrimSpace(text) == ""
		for !isBlank && len(enclosing) > 0 && enclosing[len(enclosing)-1].depth >= current.depth {
			enclosing = enclosing[:len(enclosing)-1]
		}
		current.section = heading
		if len(enclosing) > 0 {
			parent := enclosing[len(enclosing)-1]
			current.section = parent.section + strings.TrimSpace(x.text[parent.start:parent.end])
		}
		x.lines = append(x.lines, current)
		if sectionHeading.MatchString(text) {
			heading, enclosing = strings.TrimSpace(text), nil
		} else if !isBlank {
			enclosing = append(enclosing, current)
		}
	}
}

func (x *lineIndex) readLeads() {
	for _, current := range x.lines {
		for _, segment := range x.segments(current) {
			x.addStart(lead{section: current.section}, segment[0])
			for _, span := range wordSpans(x.text[segment[0]:segment[1]]) {
				x.addStart(lead{section: current.section, word: x.text[segment[0]+span[0] : segment[0]+span[1]]}, segment[0]+span[1])
			}
		}
	}
}

func (x *lineIndex) addStart(by lead, start int) { x.starts[by] = append(x.starts[by], start) }

// segments gives the start and end of each, without the blanks before it.
func (x *lineIndex) segments(l line) [][2]int {
	var spans [][2]int
	for start := l.start; start <= l.end; {
		end := l.end
		if length := strings.IndexAny(x.text[start:l.end], separators); length >= 0 {
			end = start + length
		}
		spans = append(spans, [2]int{end - len(strings.TrimLeft(x.text[start:end], " \t")), end})
		start = end + 1
	}
	return spans
}

func (x *lineIndex) lineAt(offset int) int {
	return sort.Search(len(x.lines), func(i int) bool { return x.lines[i].end >= offset })
}

// before gives the text from the last of the marks before offset, or from its line's start.
func (x *lineIndex) before(offset int, marks string) string {
	text := x.text[x.lines[x.lineAt(offset)].start:offset]
	return strings.TrimLeft(text[strings.LastIndexAny(text, marks)+1:], " \t")
}

// after gives the text up to the first of the marks after offset, or to its line's end.
func (x *lineIndex) after(offset int, marks string) string {
	text := x.text[offset:x.lines[x.lineAt(offset)].end]
	if length := strings.IndexAny(text, marks); length >= 0 {
		return text[:length]
	}
	return text
}

// These bounds keep a long list from making every item a neighbour of every other.
const (
	longestNeighbour = 512
	mostBlockLines   = 16
)

// inLine gives the settings around a span, nearest first: in its segment, its record and its line.
func (x *lineIndex) inLine(start, end int) []setting {
	var settings []setting
	for _, marks := range []string{separators, ";", ""} {
		if before, after := x.before(start, marks), x.after(end, marks); len(before)+len(after) <= longestNeighbour {
			settings = slices.Concat(settings, settingsIn(before), settingsIn(after))
		}
	}
	return settings
}

// inBlock gives the settings of the lines around an offset's own.
func (x *lineIndex) inBlock(offset int) []setting {
	own := x.lineAt(offset)
	if x.lines[own].section == "" {
		// The lines of a plain list are each other's rivals, so only a line with a name is a neighbour.
		return x.recordNames(own, offset)
	}
	var settings []setting
	for _, direction := range []int{-1, 1} {
		for i := own + direction; i >= 0 && i < len(x.lines) && (i-own)*direction <= mostBlockLines; i += direction {
			text := x.text[x.lines[i].start:x.lines[i].end]
			if x.lines[i].depth != x.lines[own].depth || strings.TrimSpace(text) == "" || sectionHeading.MatchString(text) {
				break
			}
			settings = append(settings, settingsIn(text)...)
		}
	}
	return settings
}

// recordNames gives the names on the other lines of a record, as in a netrc file. A record
// ends at the next line like its own. The first one shows whether names come above or below.
func (x *lineIndex) recordNames(own, offset int) []setting {
	before := settingsIn(x.before(offset, separators))
	if len(before) == 0 || len(x.namesBetween(own, own+1)) > 0 {
		return nil
	}
	starts := x.starts[lead{word: before[len(before)-1].value}]
	if len(starts) == 0 {
		return nil
	}
	at := sort.SearchInts(starts, x.lines[own].start)
	first := x.lineAt(starts[0])
	if namesComeAbove := len(x.namesBetween(first-mostBlockLines, first)) > 0; namesComeAbove {
		previous := -1
		if at > 0 {
			previous = x.lineAt(starts[at-1])
		}
		return x.namesBetween(max(previous+1, own-mostBlockLines), own)
	}
	next := len(x.lines)
	if at+1 < len(starts) {
		next = x.lineAt(starts[at+1])
	}
	return x.namesBetween(own+1, min(next, own+mostBlockLines))
}

// namesBetween gives the names on the lines from one index up to another.
func (x *lineIndex) namesBetween(from, to int) []setting {
	var names []setting
	for i := max(0, from); i < to; i++ {
		if current := x.lines[i]; current.section == "" && current.end-current.start <= longestNeighbour {
			names = append(names, namesIn(settingsIn(x.text[current.start:current.end]))...)
		}
	}
	return names
}

// settingsIn calls each word by the one before it.
func settingsIn(text string) []setting {
	var settings []setting
	previous := ""
	for _, span := range wordSpans(text) {
		settings = append(settings, setting{key: previous, value: text[span[0]:span[1]]})
		previous = text[span[0]:span[1]]
	}
	return settings
}
