package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rendergate/rendergate/step"
)

// statusTable gives a header and a row for each stage, or with history for each promotion.
// A cell may hold several lines.
func statusTable(r *step.Result, quote quoter) [][]string {
	rows := [][]string{{"Stage", "Commit", "Promoted", "Source", "Charts", "Images"}}
	for i := range r.Stages {
		s := &r.Stages[i]
		name := quote(s.Stage)
		if isAmbiguous(r, s) {
			name += " in " + quote(joinSet([]string{s.Branch, s.Out}, ":"))
		}
		switch {
		case s.Verdict == step.Failed:
			rows = append(rows, []string{name, "-", "failed", "-", "-", "-"})
		case s.Status == nil:
			rows = append(rows, []string{name, "-", "never", "-", "-", "-"})
		default:
			rows = append(rows, promotionRow(name, s.Status.Promotion, sourceWords[s.Status.Source], quote))
			for _, earlier := range s.Status.History {
				rows = append(rows, promotionRow("  before", earlier, "", quote))
			}
		}
	}
	return rows
}

var sourceWords = map[string]string{"current": "current", "moved": "moved on", "gone": "gone"}

// isAmbiguous is true of a stage that is in two folders, as on a pull request's branch and its target.
func isAmbiguous(r *step.Result, s *step.StageResult) bool {
	return slices.ContainsFunc(r.Stages, func(other step.StageResult) bool {
		return other.Stage == s.Stage && (other.Out != s.Out || other.Branch != s.Branch)
	})
}

func promotionRow(name string, p step.Promotion, state string, quote quoter) []string {
	short := func(commit string) string {
		if commit == "" {
			return "-"
		}
		return quote(commit[:min(len(commit), 8)])
	}
	promoted := "-"
	if at, err := time.Parse(time.RFC3339, p.Time); err == nil {
		promoted = at.UTC().Format("2006-01-02 15:04Z")
	}
	source := joinSet([]string{short(p.SourceCommit), when(p.Uncommitted, "+ edits"), when(state != "", "("+state+")")}, " ")
	lines := func(texts []string) string { return cmp.Or(strings.Join(texts, "\n"), "-") }
	return []string{name, short(p.Commit), promoted, source, lines(chartNames(p.Charts, quote)), lines(quote.all(p.Images))}
}

// removals gives the command for each folder whose stage is gone.
func removals(r *step.Result) []string {
	var commands []string
	for i := range r.Stages {
		if status := r.Stages[i].Status; status != nil && status.Remove != "" {
			commands = append(commands, clean(status.Remove))
		}
	}
	return commands
}

const removalsTitle = "To remove the folders whose source is gone (for a renamed stage, change stage: in its lock instead)"

func statusSentence(r *step.Result) string {
	counts := map[string]int{}
	for i := range r.Stages {
		switch s := &r.Stages[i]; {
		case s.Verdict == step.Failed:
			counts["failed"]++
		case s.Status == nil:
			counts["never promoted"]++
		default:
			counts[sourceWords[s.Status.Source]]++
		}
	}
	var parts []string
	for _, state := range []string{"failed", "current", "moved on", "gone", "never promoted"} {
		parts = append(parts, when(counts[state] > 0, fmt.Sprint(counts[state], " ", state)))
	}
	return count(len(r.Stages), "stage") + after(": ", joinSet(parts, ", "))
}

func (w *textWriter) status(r *step.Result) {
	if len(r.Stages) > 0 {
		w.table(statusTable(r, clean), func(int, int) string { return "" })
	}
	if commands := removals(r); len(commands) > 0 {
		w.gap()
		w.add(w.paint(bold, removalsTitle+":"))
		w.add(indent("  ", commands)...)
	}
}

func (w *markdownWriter) status(r *step.Result) {
	if commands := removals(r); len(commands) > 0 {
		w.add("**" + removalsTitle + "**")
		w.fence("sh", commands)
	}
	if len(r.Stages) > 0 {
		w.table(statusTable(r, cell), "| --- | --- | --- | --- | --- | --- |")
	}
}
