package report

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// quoter makes foreign text safe for one line of a view.
type quoter func(string) string

func (q quoter) all(texts []string) []string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = q(text)
	}
	return quoted
}

// clean spells out, in Go's notation, whatever would not show as itself: line
// breaks, terminal escapes, direction marks and bytes that are not UTF-8.
func clean(text string) string {
	var b strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if r == '\t' || unicode.IsPrint(r) && (r != utf8.RuneError || size > 1) {
			b.WriteString(text[:size])
		} else {
			b.WriteString(strings.Trim(strconv.Quote(text[:size]), `"`))
		}
		text = text[size:]
	}
	return b.String()
}

// cleanLines is clean for text whose line breaks are meant. It gives at least one line.
func cleanLines(text string) []string {
	return quoter(clean).all(strings.Split(strings.TrimRight(text, "\n"), "\n"))
}

// CI runners obey these in any log: "::" at the start of a line, the others anywhere.
var runnerCommand = regexp.MustCompile(`(?m)^[ \t]*::|(?i:##(vso)?\[)`)

// noCommands spells out the last character of each runner command's marker.
func noCommands(text string) string {
	return runnerCommand.ReplaceAllStringFunc(text, func(marker string) string {
		last := len(marker) - 1
		return fmt.Sprintf(`%s\x%02x`, marker[:last], marker[last])
	})
}

func joinLines(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return noCommands(strings.Join(lines, "\n")) + "\n"
}

func indent(by string, lines []string) []string {
	indented := make([]string, len(lines))
	for i, line := range lines {
		if line != "" {
			indented[i] = by + line
		}
	}
	return indented
}

// shorten cuts text to limit bytes, between characters, and marks the cut.
func shorten(text string, limit int) string {
	const mark = "..."
	if len(text) <= limit {
		return text
	}
	end := max(0, limit-len(mark))
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + mark[:min(len(mark), limit)]
}

// code makes a Markdown code span, the one place in a line where GitHub finds no
// links, mentions, emoji or HTML.
func code(text string) string {
	text = shortRuns(clean(text))
	ticks := backticks(text, 1)
	if text == "" || strings.Trim(text, "` ") != text {
		text = " " + text + " "
	}
	return ticks + text + ticks
}

// cell is code for a table. Parsers disagree on a pipe after backslashes, so no
// pipe is left.
func cell(text string) string { return code(strings.ReplaceAll(text, "|", `\x7c`)) }

// backticks gives a run that is longer than any in text.
func backticks(text string, atLeast int) string {
	run := 0
	for _, r := range text {
		if r != '`' {
			run = 0
			continue
		}
		run++
		atLeast = max(atLeast, run+1)
	}
	return strings.Repeat("`", atLeast)
}

// shortRuns spells out long runs of backticks: parsers cap a delimiter's length,
// so one could not be outdone.
func shortRuns(text string) string {
	const run = 16
	return strings.ReplaceAll(text, strings.Repeat("`", run), strings.Repeat(`\x60`, run))
}
