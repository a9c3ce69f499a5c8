package diff

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff/lcs"
)

const (
	longText     = 120 // bytes from which a one-line string is shown as a diff
	contextLines = 2
	maxDiffLines = 200
	maxLineBytes = 200
)

// TextDiff gives a unified diff, without file headers, when both values are
// strings (or one is nil) and one has several lines or is too long to read
// inline. The diff holds at most 200 lines of about 200 bytes, and says what it
// left out. A long line is cut around its first difference.
func TextDiff(old, new any) (unified string, isLong bool) {
	before, oldIsText := old.(string)
	after, newIsText := new.(string)
	if !oldIsText && old != nil || !newIsText && new != nil || before == after {
		return "", false
	}
	if max(len(before), len(after)) <= longText && !isMultiline(before) && !isMultiline(after) {
		return "", false
	}
	w := diffWriter{
		old: splitLines(before), new: splitLines(after),
		markEnd: before != "" && after != "" && strings.HasSuffix(before, "\n") != strings.HasSuffix(after, "\n"),
	}
	// The library bounds its search, and gives a longer diff when it gives up.
	edits := lcs.DiffLines(w.old, w.new)
	for len(edits) > 0 {
		n := 1
		for n < len(edits) && edits[n].Start-edits[n-1].End <= 2*contextLines {
			n++
		}
		w.hunk(edits[:n])
		edits = edits[n:]
	}
	if w.lines > maxDiffLines {
		fmt.Fprintf(&w.text, "... %d more lines\n", w.lines-maxDiffLines)
	}
	return strings.TrimSuffix(w.text.String(), "\n"), true
}

func isMultiline(text string) bool {
	return strings.Contains(strings.TrimSuffix(text, "\n"), "\n")
}

func splitLines(text string) []string {
	lines := strings.SplitAfter(text, "\n")
	if lines[len(lines)-1] == "" {
		lines = lines[:len(lines)-1]
	}
	return lines
}

type diffWriter struct {
	old, new []string
	markEnd  bool // only one side ends in a newline
	text     strings.Builder
	lines    int
}

func (w *diffWriter) hunk(edits []lcs.Diff) {
	first, last := edits[0], edits[len(edits)-1]
	lead, trail := min(contextLines, first.Start), min(contextLines, len(w.old)-last.End)
	w.write(fmt.Sprintf("@@ -%s +%s @@", span(first.Start-lead, last.End+trail), span(first.ReplStart-lead, last.ReplEnd+trail)))
	at := first.Start - lead
	for _, edit := range edits {
		removed, added := w.old[edit.Start:edit.End], w.new[edit.ReplStart:edit.ReplEnd]
		w.block(" ", w.old[at:edit.Start], nil)
		w.block("-", removed, added)
		w.block("+", added, removed)
		at = edit.End
	}
	w.block(" ", w.old[at:at+trail], nil)
}

func span(start, end int) string {
	if start == end {
		return fmt.Sprintf("%d,0", start)
	}
	return fmt.Sprintf("%d,%d", start+1, end-start)
}

func (w *diffWriter) block(sign string, lines, opposite []string) {
	for i, line := range lines {
		other := ""
		if i < len(opposite) {
			other = opposite[i]
		}
		text, ended := strings.CutSuffix(line, "\n")
		w.write(sign + excerpt(text, other))
		if !ended && w.markEnd {
			w.write(`\ no newline at the end`)
		}
	}
}

func (w *diffWriter) write(line string) {
	if w.lines++; w.lines <= maxDiffLines {
		w.text.WriteString(line + "\n")
	}
}

// excerpt keeps the part of a long line where it first departs from other.
func excerpt(line, other string) string {
	if len(line) <= maxLineBytes && len(other) <= maxLineBytes+1 {
		return line
	}
	same := 0
	for same < len(line) && same < len(other) && line[same] == other[same] {
		same++
	}
	start := runeStart(line, max(0, same-maxLineBytes/4))
	end := runeStart(line, min(len(line), start+maxLineBytes))
	text := line[start:end]
	if start > 0 {
		text = "..." + text
	}
	if end < len(line) {
		text += "..."
	}
	return text
}

func runeStart(text string, i int) int {
	for i > 0 && i < len(text) && !utf8.RuneStart(text[i]) {
		i--
	}
	return i
}
