package report

import (
	"math"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/step"
)

const cutNotice = "_The report is cut here to fit. The log has all of it._\n"

// Markdown gives the report in GitHub's Markdown, verdict first, in at most limit
// bytes. It is cut between lines, with fences closed and a notice. A limit of 0
// is no limit.
func Markdown(r *step.Result, limit int) string {
	return markdown(withoutSecrets(r), false, limit)
}

// block is a paragraph, list or table, or with a language a fenced block. It
// stays well formed when it loses its last lines.
type block struct {
	lines    []string
	language string
}

type markdownWriter struct{ blocks []block }

func (w *markdownWriter) add(lines ...string) { w.fence("", lines) }

func (w *markdownWriter) fence(language string, lines []string) {
	if len(lines) > 0 {
		w.blocks = append(w.blocks, block{lines: lines, language: language})
	}
}

// markdown puts what matters most first, since the end may be cut.
func markdown(r *step.Result, verbose bool, limit int) string {
	var w markdownWriter
	w.add("## rendergate: " + verdictWord(r.Verdict))
	w.add(verdictSentence(r, code) + ".")
	w.diagnostics("Error", errorsOf(r))
	several := len(r.Stages) > 1
	if several {
		w.table(r)
	}
	for _, stage := range worstFirst(r) {
		sections := sectionsOf(r.Command, stage, verbose)
		if several && len(sections) == 0 && stage.Fix == "" {
			continue
		}
		if several {
			w.add("### " + code(stage.Stage) + ": " + verdictWord(stage.Verdict))
		}
		for _, line := range inputsOf(stage, code) {
			w.add(line)
		}
		if stage.Fix != "" {
			w.add("**Fix**")
			w.fence("sh", cleanLines(stage.Fix))
		}
		for _, s := range slices.Backward(sections) {
			w.section(s)
		}
	}
	w.diagnostics("Warning", warningsOf(r))
	if whole := w.upTo(math.MaxInt); limit <= 0 || len(whole) <= limit {
		return whole
	}
	if limit < len(w.blocks[0].lines[0])+len("\n\n\n")+len(cutNotice) {
		return w.upTo(limit)
	}
	return w.upTo(limit-len(cutNotice)-1) + "\n" + cutNotice
}

func (w *markdownWriter) diagnostics(label string, list []diagnostic) {
	for _, d := range list {
		w.add("**" + label + "**" + after(" in ", d.about(code)))
		w.fence("text", cleanLines(d.text))
	}
}

func (w *markdownWriter) table(r *step.Result) {
	var lines []string
	for i, row := range summaryTable(r, cell) {
		if i > 0 && fails(&r.Stages[i-1]) {
			row[1] = "**" + row[1] + "**"
		}
		lines = append(lines, "| "+strings.Join(row, " | ")+" |")
	}
	w.add(slices.Insert(lines, 1, "| --- | --- | --: | --- | --- | --- |")...)
}

func (w *markdownWriter) section(s section) {
	if len(s.items)+len(s.objects) == 0 {
		w.add(s.title + ".")
		return
	}
	w.add("**" + strings.Replace(s.title, "->", "→", 1) + "**")
	list := indent("- ", quoter(code).all(s.items))
	for i := range s.objects {
		c := &s.objects[i]
		list = append(list, "- "+code(objectName(c))+" "+s.changeOf(c, code)+when(c.Note != "", ": "+code(c.Note)))
		list = append(list, indent("  - because ", quoter(code).all(reasons(c)))...)
		fields, more := s.shownFields(c)
		if len(fields) == 0 {
			continue
		}
		w.add(list...)
		list = nil
		var lines []string
		for j := range fields {
			lines = append(lines, diffLines(viewOf(&fields[j]))...)
		}
		if more != "" {
			lines = append(lines, "  "+more)
		}
		w.fence("diff", lines)
	}
	w.add(list...)
}

func diffLines(v fieldView) []string {
	lines := []string{"  " + v.path + ": " + v.what + v.remarks}
	if v.old != "" {
		lines = append(lines, "-   "+v.old)
	}
	if v.new != "" {
		lines = append(lines, "+   "+v.new)
	}
	for _, line := range v.diff {
		if strings.IndexAny(line, "-+ ") == 0 {
			line = line[:1] + "   " + line[1:]
		}
		lines = append(lines, line)
	}
	return lines
}

// upTo writes whole lines until the next would pass limit. A fenced line is cut
// instead, since one long error may be all there is to say.
func (w *markdownWriter) upTo(limit int) string {
	var b strings.Builder
	for _, one := range w.blocks {
		text := joinLines(one.lines)
		opening, closing := when(b.Len() > 0, "\n"), ""
		if one.language != "" {
			text = shortRuns(text)
			fence := backticks(text, 3)
			opening, closing = opening+fence+one.language+"\n", fence+"\n"
		}
		room := limit - b.Len() - len(opening) - len(closing)
		if len(text) <= room {
			b.WriteString(opening + text + closing)
			continue
		}
		kept := text[:strings.LastIndexByte(text[:max(room, 0)], '\n')+1]
		if kept == "" && one.language == "text" && room > 1 {
			kept = shorten(text, room-1) + "\n"
		}
		// Half a command is worse than none.
		if kept != "" && one.language != "sh" {
			b.WriteString(opening + kept + closing)
		}
		break
	}
	return b.String()
}
