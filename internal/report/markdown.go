package report

import (
	"slices"
	"strings"

	"github.com/rendergate/rendergate/step"
)

// Markdown gives the report in GitHub's Markdown, verdict first, in at most limit
// bytes. It is cut between lines, with fences closed and a notice. A limit of 0
// is no limit.
func Markdown(r *step.Result, limit int) string {
	return markdown(withoutSecrets(r), false, limit)
}

func markdown(r *step.Result, verbose bool, limit int) string {
	full := markdownWriter{verbose: verbose}
	full.report(r)
	text := whole(full.blocks)
	if limit <= 0 || len(text) <= limit {
		return text
	}
	// A few long diffs must not crowd out the other stages.
	brief := markdownWriter{brief: true}
	brief.report(r)
	if !brief.shortened {
		return cut(full.blocks, limit)
	}
	blocks := slices.Insert(brief.blocks, 2, block{lines: []string{briefNotice}})
	if text := whole(blocks); len(text) <= limit {
		return text
	}
	return cut(blocks, limit)
}

type markdownWriter struct {
	verbose bool
	// brief asks for less of the changes, and shortened says that it made a difference.
	brief, shortened bool
	blocks           []block
	// about is that of the next blocks.
	about string
}

func (w *markdownWriter) add(lines ...string) { w.fence("", lines) }

func (w *markdownWriter) fence(language string, lines []string) {
	if len(lines) > 0 {
		w.blocks = append(w.blocks, block{lines: lines, language: language, about: w.about})
	}
}

// report puts what matters most first, since the end may be cut.
func (w *markdownWriter) report(r *step.Result) {
	w.add("## rendergate: " + verdictLabel(r))
	w.add(verdictSentence(r, code) + ".")
	w.about = "the errors"
	for _, d := range errorsOf(r) {
		w.add("**Error**" + after(" in ", d.about(code)))
		w.fence("text", cleanLines(d.text))
	}
	w.about = "the table"
	switch {
	case r.Command == commandStatus:
		w.status(r)
	case len(r.Stages) == 1:
		w.onlyStage(r.Command, &r.Stages[0])
	case len(r.Stages) > 1:
		w.summary(r)
		twins := twinsOf(r, w.verbose)
		for _, stage := range worstFirst(r) {
			w.stage(r.Command, stage, twins[stage])
		}
	}
	w.warnings(warningsOf(r))
}

func (w *markdownWriter) onlyStage(command string, stage *step.StageResult) {
	w.about = aboutStage(stage)
	for _, line := range inputsOf(stage, code) {
		w.add(line)
	}
	w.findings(stage, sectionsOf(command, stage, w.verbose))
}

// stage spends few lines, since a fleet has many stages. twin is an earlier one with the same changes, or "".
func (w *markdownWriter) stage(command string, stage *step.StageResult, twin string) {
	sections := sectionsAmongSeveral(command, stage, w.verbose, twin)
	if len(sections) == 0 && stage.Fix == "" {
		return
	}
	w.about = aboutStage(stage)
	w.add("### "+code(stage.Stage)+": "+verdictWord(stage.Verdict), strings.Join(inputsOf(stage, code), ". "))
	heading := &w.blocks[len(w.blocks)-1]
	heading.lines = slices.DeleteFunc(heading.lines, func(line string) bool { return line == "" })
	if len(sections) == 1 && sections[0].isChanges && stage.Verdict != step.Held && !fails(stage) {
		w.entries(sections[0])
		return
	}
	w.findings(stage, sections)
}

func aboutStage(stage *step.StageResult) string { return code(shorten(stage.Stage, 100)) }

func (w *markdownWriter) findings(stage *step.StageResult, sections []section) {
	if stage.Fix != "" {
		w.add("**Fix**")
		w.fence("sh", cleanLines(stage.Fix))
	}
	for _, s := range slices.Backward(sections) {
		if s.isEmpty() {
			w.add(s.title + ".")
			continue
		}
		w.add("**" + strings.Replace(s.title, "->", "→", 1) + "**")
		w.entries(s)
	}
}

func (w *markdownWriter) warnings(list []diagnostic) {
	if len(list) == 0 {
		return
	}
	var lines []string
	for _, d := range list {
		lines = append(lines, d.lines("-")...)
	}
	w.about = "the warnings"
	w.add("**Warning" + when(len(list) > 1, "s") + "**")
	w.fence("text", lines)
}

func (w *markdownWriter) summary(r *step.Result) {
	rows := summaryTable(r, cell)
	for i := range r.Stages {
		if fails(&r.Stages[i]) {
			rows[i+1][1] = "**" + rows[i+1][1] + "**"
		}
	}
	w.table(rows, "| --- | --- | --: | --- | --- | --- |")
}

func (w *markdownWriter) table(rows [][]string, rule string) {
	var lines []string
	for _, row := range rows {
		lines = append(lines, "| "+strings.ReplaceAll(strings.Join(row, " | "), "\n", "<br>")+" |")
	}
	w.add(slices.Insert(lines, 1, rule)...)
	w.blocks[len(w.blocks)-1].isTable = true
}

func (w *markdownWriter) entries(s section) {
	isBrief := w.brief && s.isChanges
	if isBrief {
		s.maxFields = maxBriefFields
	}
	var list []string
	for i := range s.entries {
		e := &s.entries[i]
		if line, fits := onOneLine(e); fits {
			list = append(list, "- "+line)
			continue
		}
		list = append(list, "- "+code(e.name)+" "+s.changeOf(e, code)+when(e.Note != "", ": "+code(e.Note)))
		list = append(list, indent("  - because ", quoter(code).all(reasons(e)))...)
		fields, more := s.shownFields(e)
		if len(fields) == 0 {
			continue
		}
		w.add(list...)
		list = nil
		var lines []string
		for j := range fields {
			view := viewOf(&fields[j])
			if isBrief && (len(view.diff) > 0 || more != "") {
				view.diff, w.shortened = nil, true
			}
			lines = append(lines, diffLines(view)...)
		}
		if more != "" {
			lines = append(lines, "  "+more)
		}
		w.fence("diff", lines)
	}
	w.add(append(list, indent("- ", quoter(code).all(s.items))...)...)
}

func onOneLine(e *entry) (line string, fits bool) {
	if !e.isSum {
		return "", false
	}
	v := viewOf(&e.Fields[0])
	return code(e.name) + ": " + code(v.path+": "+v.inOneLine(false)+v.remarks), len(v.diff) == 0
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
