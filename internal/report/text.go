package report

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/rendergate/rendergate/step"
)

// Terminal styles, as SGR parameters.
const (
	bold      = "1"
	red       = "31"
	green     = "32"
	yellow    = "33"
	cyan      = "36"
	boldRed   = "1;31"
	boldGreen = "1;32"
)

// maxBriefFields bounds each object in a Message, so that more objects fit.
const maxBriefFields = 5

// palette is true if colour is on.
type palette bool

func (p palette) paint(style, text string) string {
	if !p || style == "" || text == "" {
		return text
	}
	return "\x1b[" + style + "m" + text + "\x1b[0m"
}

func verdictStyle(v step.Verdict) string {
	switch v {
	case step.Failed, step.Differs:
		return boldRed
	case step.Held, step.Changed:
		return yellow
	}
	return boldGreen
}

type textWriter struct {
	palette
	// brief leaves out line diffs and blank lines.
	brief bool
	lines []string
}

func text(r *step.Result, o Options) string {
	w := textWriter{palette: palette(o.Color)}
	if r.Command == commandStatus {
		w.status(r)
	} else {
		w.stages(r, o.Verbose)
	}
	w.gap()
	w.add(w.paint(verdictStyle(r.Verdict), verdictLabel(r)+":") + " " + verdictSentence(r, clean))
	return joinLines(w.lines)
}

func (w *textWriter) stages(r *step.Result, verbose bool) {
	if len(r.Stages) == 1 {
		w.stage(&r.Stages[0], sectionsOf(r.Command, &r.Stages[0], verbose))
	}
	if len(r.Stages) <= 1 {
		return
	}
	twins := twinsOf(r, verbose)
	for i := range r.Stages {
		stage := &r.Stages[i]
		sections := sectionsAmongSeveral(r.Command, stage, verbose, twins[stage])
		if len(sections) == 0 && stage.Fix == "" && (!verbose || len(inputsOf(stage, clean)) == 0) {
			continue
		}
		w.gap()
		w.add(w.paint(bold, "== "+clean(stage.Stage)) + ": " + w.paint(verdictStyle(stage.Verdict), verdictWord(stage.Verdict)))
		w.stage(stage, sections)
	}
	w.table(summaryTable(r, clean), func(row, column int) string { return when(column == 1, verdictStyle(r.Stages[row].Verdict)) })
}

func (w *textWriter) stage(stage *step.StageResult, sections []section) {
	w.add(inputsOf(stage, clean)...)
	for _, s := range sections {
		w.section(s)
	}
	if stage.Fix != "" {
		w.gap()
		w.add(diagnostic{text: stage.Fix}.lines(w.paint(bold, "Fix:"))...)
	}
}

func (w *textWriter) add(lines ...string) { w.lines = append(w.lines, lines...) }

func (w *textWriter) gap() {
	if !w.brief && len(w.lines) > 0 && w.lines[len(w.lines)-1] != "" {
		w.add("")
	}
}

func (w *textWriter) section(s section) {
	if w.brief {
		s.maxFields = maxBriefFields
	}
	w.gap()
	if s.isEmpty() {
		w.add(s.title + ".")
		return
	}
	w.add(w.paint(bold, s.title+":"))
	previous := 0
	for i := range s.entries {
		lines := w.object(s, &s.entries[i])
		// One-line objects read as a list; longer ones need air around them.
		if previous > 1 || previous > 0 && len(lines) > 1 {
			w.gap()
		}
		w.add(lines...)
		previous = len(lines)
	}
	if previous > 0 && len(s.items) > 0 {
		w.gap()
	}
	w.add(indent("  ", quoter(clean).all(s.items))...)
}

// object starts each field's line with the object's name, so that grep finds a
// whole fact, and keeps a lone fact and its lone cause on one line.
func (w *textWriter) object(s section, c *entry) []string {
	name := w.paint(bold, clean(c.name))
	var lines []string
	if c.Change != "changed" || c.Note != "" || len(c.Fields) == 0 {
		style := map[string]string{"added": green, "removed": red, "missing": red}[c.Change]
		lines = append(lines, name+": "+w.paint(style, s.changeOf(c, clean))+after("; ", clean(c.Note)))
	}
	fields, more := s.shownFields(c)
	for i := range fields {
		lines = append(lines, w.field(name, viewOf(&fields[i]))...)
	}
	if more != "" {
		lines = append(lines, "  "+more+when(!w.brief, ", which --verbose lists"))
	}
	because := quoter(clean).all(reasons(c))
	if len(lines) == 1 && len(because) == 1 {
		return []string{lines[0] + ", because " + because[0]}
	}
	return append(lines, indent("  because ", because)...)
}

func (w *textWriter) field(name string, v fieldView) []string {
	lines := []string{name + after(" ", v.path) + ": " + v.inOneLine(w.palette) + v.remarks}
	if w.brief {
		return []string{shorten(lines[0], 300)}
	}
	styles := map[string]string{"-": red, "+": green, "@": cyan}
	for _, line := range v.diff {
		lines = append(lines, "    "+w.paint(styles[line[:min(1, len(line))]], line))
	}
	return lines
}

// table takes a header and rows, whose cells may have several lines. styleOf counts rows without the header.
func (w *textWriter) table(rows [][]string, styleOf func(row, column int) string) {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for column, text := range row {
			for line := range strings.SplitSeq(text, "\n") {
				widths[column] = max(widths[column], utf8.RuneCountInString(line))
			}
		}
	}
	w.gap()
	for i, row := range rows {
		rest := slices.Clone(row)
		for strings.Join(rest, "") != "" {
			cells := make([]string, len(row))
			for column := range row {
				var text string
				text, rest[column], _ = strings.Cut(rest[column], "\n")
				if i == 0 {
					cells[column] = w.paint(bold, strings.ToUpper(text))
				} else {
					cells[column] = w.paint(styleOf(i-1, column), text)
				}
				cells[column] += strings.Repeat(" ", widths[column]-utf8.RuneCountInString(text))
			}
			w.add(strings.TrimRight(strings.Join(cells, "  "), " "))
		}
	}
}
