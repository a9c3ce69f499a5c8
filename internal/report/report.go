// Package report shows a result as text, JSON or Markdown, and merges the JSON
// of several runs. Text from charts, clusters and users stays text in every
// view, and no view shows a Secret's data.
package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/step"
)

// The commands whose reports read differently from the others'.
const (
	commandPromote  = "promote"
	commandRollback = "rollback"
	commandRemove   = "remove"
	commandDiff     = "diff"
	commandDrift    = "drift"
	commandStatus   = "status"
)

// Options choose a view.
type Options struct {
	// Format is "text" (or empty), "json" or "markdown".
	Format string
	// Color adds terminal colours to text.
	Color bool
	// Verbose lists what text and Markdown otherwise count, and lifts the limit on Markdown's size.
	Verbose bool
}

// Write writes what belongs on stdout. In text, the verdict is the last line,
// and warnings and errors are left to WriteDiagnostics.
func Write(w io.Writer, r *step.Result, o Options) error {
	r = withoutSecrets(r)
	var view string
	var err error
	switch o.Format {
	case "", "text":
		view = text(r, o)
	case "json":
		view, err = asJSON(r)
	case "markdown":
		limit := maxComment
		if o.Verbose {
			limit = 0
		}
		view = markdown(r, o.Verbose, limit)
	default:
		return fmt.Errorf("unknown output format %q; use text, json or markdown", o.Format)
	}
	if err == nil {
		_, err = io.WriteString(w, view)
	}
	if err != nil {
		return fmt.Errorf("writing the report: %w", err)
	}
	return nil
}

// WriteDiagnostics writes what belongs on stderr: warnings, then errors. One that
// several stages share is written once.
func WriteDiagnostics(w io.Writer, r *step.Result, color bool) {
	p := palette(color)
	var lines []string
	for _, d := range warningsOf(r) {
		lines = append(lines, d.lines(p.paint(yellow, "warning:"))...)
	}
	for _, d := range errorsOf(r) {
		lines = append(lines, d.lines(p.paint(boldRed, "error:"))...)
	}
	// A failure to write to stderr has nowhere to be told.
	_, _ = io.WriteString(w, joinLines(lines))
}

// diagnostic is a warning or an error, and its stages if the run had several.
type diagnostic struct {
	text   string
	stages []string
}

func warningsOf(r *step.Result) []diagnostic {
	return gather(r, func(s *step.StageResult) []string { return s.Warnings })
}

func errorsOf(r *step.Result) []diagnostic {
	found := gather(r, func(s *step.StageResult) []string { return []string{s.Error} })
	if r.Error != "" && !slices.ContainsFunc(found, func(d diagnostic) bool { return d.text == r.Error }) {
		found = slices.Insert(found, 0, diagnostic{text: r.Error})
	}
	return found
}

func gather(r *step.Result, texts func(*step.StageResult) []string) []diagnostic {
	var found []diagnostic
	index := map[string]int{}
	for i := range r.Stages {
		stage := &r.Stages[i]
		for _, text := range texts(stage) {
			if text == "" {
				continue
			}
			if _, seen := index[text]; !seen {
				index[text] = len(found)
				found = append(found, diagnostic{text: text})
			}
			if d := &found[index[text]]; len(r.Stages) > 1 && !slices.Contains(d.stages, stage.Stage) {
				d.stages = append(d.stages, stage.Stage)
			}
		}
	}
	return found
}

// about names the first few stages.
func (d diagnostic) about(quote quoter) string {
	const named = 3
	names := strings.Join(quote.all(d.stages[:min(named, len(d.stages))]), ", ")
	if len(d.stages) > named {
		names += " and " + count(len(d.stages)-named, "more stage")
	}
	return names
}

// lines indents all but the first line, so that none can pass for one of ours.
func (d diagnostic) lines(label string) []string {
	if len(d.stages) > 0 {
		label += " " + d.about(clean) + ":"
	}
	lines := cleanLines(d.text)
	return append([]string{label + " " + lines[0]}, indent("  ", lines[1:])...)
}

// Summary gives the verdict as one line of at most 400 bytes, with the start of
// the first error, or else of the warnings.
func Summary(r *step.Result) string {
	line := verdictLabel(r) + ": " + verdictSentence(r, clean)
	if errs := errorsOf(r); len(errs) > 0 {
		line += ": " + cleanLines(errs[0].text)[0]
	} else if warnings := Warnings(r); len(warnings) > 0 {
		line += "; " + count(len(warnings), "warning") + ": " + strings.Join(warnings, "; ")
	}
	return shorten(noCommands(line), 400)
}

// Warnings gives the first line of each warning, after its stages if the run had several.
func Warnings(r *step.Result) []string {
	var lines []string
	for _, d := range warningsOf(r) {
		lines = append(lines, strings.TrimSpace(d.lines("")[0]))
	}
	return lines
}

// Message gives plain text of at most limit bytes: the verdict, the errors, the
// differences without their line diffs, the warnings and the fix. A run that passed
// shows its changes, after the warnings. A limit of 0 is no limit.
func Message(r *step.Result, limit int) string {
	r = withoutSecrets(r)
	lines := []string{verdictLabel(r) + ": " + verdictSentence(r, clean)}
	for _, d := range errorsOf(r) {
		lines = append(lines, d.lines("error:")...)
	}
	var warnings []string
	for _, d := range warningsOf(r) {
		warnings = append(warnings, d.lines("warning:")...)
	}
	if r.ExitStatus() == 0 {
		lines, warnings = append(lines, warnings...), nil
	}
	fix := ""
	for _, stage := range worstFirst(r) {
		if r.ExitStatus() != 0 && !fails(stage) {
			break
		}
		w := textWriter{brief: true}
		for _, s := range sectionsOf(r.Command, stage, false) {
			w.section(s)
		}
		if len(w.lines) > 0 && len(r.Stages) > 1 {
			lines = append(lines, clean(stage.Stage)+":")
		}
		lines = append(lines, w.lines...)
		fix = cmp.Or(fix, stage.Fix)
	}
	body := strings.TrimSuffix(joinLines(append(lines, warnings...)), "\n")
	if fix != "" {
		fix = "\n" + strings.TrimSuffix(joinLines(diagnostic{text: fix}.lines("Fix:")), "\n")
	}
	if limit <= 0 || len(body)+len(fix) <= limit {
		return body + fix
	}
	// Half a command is worse than none, and it must not crowd out the verdict.
	if len(fix) > limit/3 {
		fix = ""
	}
	return shorten(body, limit-len(fix)) + fix
}

func fails(s *step.StageResult) bool { return s.Verdict == step.Failed || s.Verdict == step.Differs }

// worstFirst orders stages for a view that may be cut.
func worstFirst(r *step.Result) []*step.StageResult {
	var failing, passing []*step.StageResult
	for i := range r.Stages {
		if stage := &r.Stages[i]; fails(stage) {
			failing = append(failing, stage)
		} else {
			passing = append(passing, stage)
		}
	}
	return append(failing, passing...)
}
