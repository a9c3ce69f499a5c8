package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/step"
)

func verdicts() []step.Verdict {
	return []step.Verdict{step.Failed, step.Differs, step.Held, step.Promoted, step.Removed, step.Changed, step.Rendered, step.Unchanged, step.Same, step.Listed}
}

// verdictWord says "failed" for an error, so that "error:" starts only the cause.
func verdictWord(v step.Verdict) string {
	switch {
	case v == step.Failed:
		return "failed"
	case slices.Contains(verdicts(), v):
		return string(v)
	}
	return "done"
}

// verdictLabel starts the last line.
func verdictLabel(r *step.Result) string {
	return verdictWord(r.Verdict) + when(r.DryRun, " (dry run)")
}

// verdictSentence follows the verdict's word on the last line.
func verdictSentence(r *step.Result, quote quoter) string {
	var sentence string
	var details []string
	switch {
	case len(r.Stages) == 0 && r.Verdict == step.Failed:
		sentence = quote(cmp.Or(r.Command, "rendergate")) + " could not start"
	case r.Command == commandStatus:
		return statusSentence(r)
	case len(r.Stages) == 0:
		sentence = "there was no stage to run"
	case len(r.Stages) == 1 && r.Stages[0].Verdict == r.Verdict:
		stage := &r.Stages[0]
		sentence = quote(stage.Stage) + " " + outcome(r.Command, stage, quote)
		if n := objectCount(stage); n > 0 || !fails(stage) {
			details = append(details, count(n, "object"))
		}
		if stage.Apply != nil {
			details = append(details, fmt.Sprint(stage.Apply.Checked, " tried on the API server"))
		}
	default:
		sentence = count(len(r.Stages), "stage") + ": " + tallyStages(r)
		if commits(r.Verdict) && r.Commit != "" {
			sentence += ", as " + commitName(r.Commit, quote) + whereTo(&r.Stages[0], quote)
		}
	}
	if r.Shard != nil {
		details = append(details, fmt.Sprintf("shard %d/%d", r.Shard.Index, r.Shard.Count))
	}
	details = append(details, clusterModes(r, quote)...)
	if r.Requests > 0 || len(r.Stages) > 1 {
		details = append(details, count(r.Requests, "API request"))
	}
	if len(details) == 0 {
		return sentence
	}
	return sentence + " (" + strings.Join(details, ", ") + ")"
}

// outcome completes a sentence that starts with the stage.
func outcome(command string, s *step.StageResult, quote quoter) string {
	commit := commitName(s.Commit, quote)
	switch s.Verdict {
	case step.Same:
		return sameOutcome(command, s, commit)
	case step.Differs:
		return differsOutcome(command, s, commit)
	case step.Promoted:
		return newCommit("is ", "would be ", s, quote)
	case step.Removed:
		return newCommit("is deleted by ", "would be deleted by ", s, quote)
	case step.Unchanged:
		if command == commandDiff {
			return "renders as it does at the base"
		}
		return "has nothing new since " + commit + onBranch(s.Branch, quote) + when(s.Pushed, ", pushed")
	case step.Changed:
		return "renders differently than at the base" + after(": ", tallyChanges(s.Changes))
	case step.Rendered:
		if s.Out == "" {
			return "was printed"
		}
		return "was written to " + quote(s.Out) + after(": ", tallyChanges(s.Changes))
	case step.Listed:
		return "had its values printed"
	case step.Held:
		return "passed, but another stage" + onBranch(s.Branch, quote) + " did not, so the branch did not move"
	}
	if s.Drift != nil && len(s.Drift.Unchecked) > 0 {
		return "could not be checked in full: " + strings.Join(findings(s), ", ")
	}
	verb := map[string]string{
		"promote": "promoted", "verify": "verified", "diff": "compared", "render": "rendered",
		"rollback": "rolled back", "remove": "removed", "values": "read",
	}[command]
	return "could not be " + cmp.Or(verb, "checked")
}

func commits(v step.Verdict) bool { return v == step.Promoted || v == step.Removed }

// newCommit tells of a commit that was made, or that a dry run would have made.
func newCommit(done, rehearsed string, s *step.StageResult, quote quoter) string {
	what := done + commitName(s.Commit, quote)
	if s.Commit == "" {
		what = rehearsed + "a new commit"
	}
	return what + whereTo(s, quote) + when(s.Pushed, ", pushed") + ": " + cmp.Or(tallyChanges(s.Changes), "no manifest changed")
}

// whereTo is onBranch for a new commit, which may be its branch's first.
func whereTo(s *step.StageResult, quote quoter) string {
	switch {
	case s.Orphan:
		return " on the new orphan branch " + quote(s.Branch)
	case s.StartedFrom != "":
		return " on the new branch " + quote(s.Branch) + ", from " + quote(s.StartedFrom)
	}
	return onBranch(s.Branch, quote)
}

func sameOutcome(command string, s *step.StageResult, commit string) string {
	if command == commandDrift {
		return "has not drifted from " + commit
	}
	return "renders to " + commit + when(s.Skipped, ", as the lock proves without a render") +
		when(s.Drift != nil, ", and has not drifted")
}

func differsOutcome(command string, s *step.StageResult, commit string) string {
	found := after(": ", strings.Join(findings(s), ", "))
	switch {
	case len(s.Differences) == 0 && s.Apply != nil && len(s.Apply.Rejected) > 0:
		return "cannot be applied" + when(command == commandPromote || command == commandRollback, ", so the branch did not move") + found
	case command == commandPromote, command == commandRollback:
		return "changed between two renders, so the branch did not move" + found
	case command == commandDrift:
		return "has drifted from " + commit + found
	case len(s.Differences) == 0 && s.Drift != nil:
		return "renders to " + commit + ", but has drifted" + found
	}
	return "does not render to " + commit + found
}

// findings counts what fails a stage.
func findings(s *step.StageResult) []string {
	var found []string
	if len(s.Differences) > 0 {
		found = append(found, count(len(s.Differences), "difference"))
	}
	if s.Apply != nil && len(s.Apply.Rejected) > 0 {
		found = append(found, count(len(s.Apply.Rejected), "rejected object"))
	}
	if s.Drift != nil && len(s.Drift.Objects) > 0 {
		found = append(found, count(len(s.Drift.Objects), "drifted object"))
	}
	if s.Drift != nil && len(s.Drift.Unchecked) > 0 {
		found = append(found, count(len(s.Drift.Unchecked), "unchecked object"))
	}
	return found
}

func tallyStages(r *step.Result) string {
	counts := map[step.Verdict]int{}
	skipped := 0
	for i := range r.Stages {
		counts[r.Stages[i].Verdict]++
		if r.Stages[i].Skipped {
			skipped++
		}
	}
	var parts []string
	for _, v := range verdicts() {
		if word := verdictWord(v); counts[v] > 1 && v == step.Differs {
			parts = append(parts, fmt.Sprint(counts[v], " differ"))
		} else if counts[v] > 0 {
			parts = append(parts, fmt.Sprint(counts[v], " ", word))
		}
	}
	return strings.Join(parts, ", ") + when(skipped > 0, "; "+count(skipped, "render")+" skipped")
}

func tallyChanges(changes []step.ObjectChange) string {
	var parts []string
	for _, kind := range []string{"added", "changed", "removed"} {
		n := 0
		for i := range changes {
			if changes[i].Change == kind {
				n++
			}
		}
		if n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", kind))
		}
	}
	return strings.Join(parts, ", ")
}

func clusterModes(r *step.Result, quote quoter) []string {
	var modes []string
	readOnly := false
	for i := range r.Stages {
		stage := &r.Stages[i]
		if stage.Cluster != "" {
			modes = append(modes, clusterMode(stage.Cluster, quote))
		}
		readOnly = readOnly || stage.Drift != nil && stage.Drift.ReadOnly
	}
	slices.Sort(modes)
	if modes = slices.Compact(modes); readOnly {
		modes = append(modes, "read-only")
	}
	return modes
}

func clusterMode(mode string, quote quoter) string {
	switch mode {
	case "live":
		return "live cluster"
	case "none":
		return "no cluster needed"
	case "snapshot", "offline", "":
		return mode
	}
	return quote(mode)
}

// summaryTable gives a header and a row for each stage. The result is column 1.
func summaryTable(r *step.Result, quote quoter) [][]string {
	rows := [][]string{{"Stage", "Result", "Objects", "Cluster", "Depends on it", "Notes"}}
	for i := range r.Stages {
		s := &r.Stages[i]
		notes := findings(s)
		if changes := tallyChanges(s.Changes); changes != "" && !fails(s) {
			notes = append(notes, changes)
		}
		if commits(s.Verdict) && r.Commit == "" {
			notes = append(notes, strings.TrimSpace(when(s.Commit != "", commitName(s.Commit, quote))+whereTo(s, quote)))
		}
		notes = append(notes, when(s.Pushed, "pushed"), when(s.Skipped, "skipped"), when(s.Drift != nil && s.Drift.ReadOnly, "read-only"))
		objects, depends := fmt.Sprint(objectCount(s)), cmp.Or(when(s.UsesCluster, "yes"), "no")
		// Drift renders nothing, and a failed render may not have come far enough to tell.
		if r.Command == commandDrift || r.Command == commandRemove || s.Verdict == step.Failed && !s.UsesCluster {
			depends = "-"
		}
		if s.Verdict == step.Failed && objectCount(s) == 0 {
			objects = "-"
		}
		mode := cmp.Or(s.Cluster, "-")
		if !slices.Contains([]string{"live", "snapshot", "offline", "none", "-"}, mode) {
			mode = quote(mode)
		}
		rows = append(rows, []string{quote(s.Stage), verdictWord(s.Verdict), objects, mode, depends, joinSet(notes, ", ")})
	}
	return rows
}

func objectCount(s *step.StageResult) int {
	if s.Objects == 0 && s.Drift != nil {
		return s.Drift.Checked
	}
	return s.Objects
}

func commitName(commit string, quote quoter) string {
	if commit == "" {
		return "the commit"
	}
	return "commit " + quote(commit[:min(len(commit), 8)])
}

func onBranch(branch string, quote quoter) string { return when(branch != "", " on "+quote(branch)) }

func count(n int, noun string) string { return fmt.Sprint(n, " ", noun, when(n != 1, "s")) }

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// after puts a separator before text, if there is any text.
func after(separator, text string) string { return when(text != "", separator+text) }

// joinSet joins the parts that are not empty.
func joinSet(parts []string, separator string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" }), separator)
}
