package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/step"
)

// maxChangedFields keeps a chart upgrade from filling a promotion's log.
const maxChangedFields = 20

// section is one titled part of a stage's report, which text and Markdown share.
// Its title is ours; everything else is foreign.
type section struct {
	title   string
	entries []entry
	items   []string
	// wording says more exactly what an added, removed or missing object means here.
	wording map[string]string
	// maxFields bounds the fields shown for each object. 0 is no bound.
	maxFields int
	// isChanges is true for what a run changes, as opposed to what fails it. Only that may be folded.
	isChanges bool
}

func (s section) isEmpty() bool { return len(s.entries)+len(s.items) == 0 }

const unansweredTitle = "Lookups that found nothing offline"

// sectionsOf gives a stage's findings, the gravest last, nearest to the verdict.
func sectionsOf(command string, s *step.StageResult, verbose bool) []section {
	all := []section{{title: unansweredTitle, items: s.Unanswered}}
	// What a promotion would have changed, had it passed, would bury why it did not.
	if !fails(s) || verbose {
		all = append(all, changesOf(command, s, verbose))
	}
	all = append(all,
		section{title: "Generated values replaced", items: s.Replaced},
		section{title: "Differences (committed -> fresh render)", entries: entriesOf(s.Differences), wording: map[string]string{
			"added": "added (only in the fresh render)", "removed": "removed (only in the commit)",
		}})
	if apply := s.Apply; apply != nil {
		all = append(all,
			section{title: fmt.Sprintf("Not tried on the API server (%d)", len(apply.Unchecked)), items: omissions(apply.Unchecked)},
			section{title: fmt.Sprintf("Rejected by the API server (%d)", len(apply.Rejected)), items: omissions(apply.Rejected)})
	}
	return append(slices.DeleteFunc(all, section.isEmpty), driftSections(s.Drift, verbose)...)
}

func driftSections(d *step.DriftResult, verbose bool) []section {
	if d == nil {
		return nil
	}
	var notes, lists []section
	if d.ReadOnly {
		notes = append(notes, section{title: "Read-only account: compared without a dry run, which is less exact"})
	}
	if verbose {
		lists = append(lists, section{title: fmt.Sprintf("Ignored (%d)", len(d.Ignored)), items: omissions(d.Ignored)})
	} else if len(d.Ignored) > 0 {
		notes = append(notes, section{title: "Ignored " + count(len(d.Ignored), "difference") + ", which --verbose lists"})
	}
	lists = append(lists,
		section{title: fmt.Sprintf("Not compared (%d)", len(d.NotCompared)), items: omissions(d.NotCompared)},
		section{title: "Drift (committed -> live)", entries: entriesOf(d.Objects), wording: map[string]string{"missing": "missing from the cluster"}},
		section{title: fmt.Sprintf("Could not be checked (%d)", len(d.Unchecked)), items: omissions(d.Unchecked)})
	return append(notes, slices.DeleteFunc(lists, section.isEmpty)...)
}

// sectionsAmongSeveral leaves out what the run's warnings or the stage called twin have said already.
func sectionsAmongSeveral(command string, s *step.StageResult, verbose bool, twin string) []section {
	sections := sectionsOf(command, s, verbose)
	if verbose {
		return sections
	}
	for i := range sections {
		if sections[i].isChanges && twin != "" {
			sections[i].entries, sections[i].items = nil, []string{"the same as in " + twin}
		}
	}
	return slices.DeleteFunc(sections, func(one section) bool { return one.title == unansweredTitle })
}

// twinsOf maps each stage that passed to the first whose changes read the same, if they are long enough to spare.
func twinsOf(r *step.Result, verbose bool) map[*step.StageResult]string {
	twins, first := map[*step.StageResult]string{}, map[string]string{}
	for i := range r.Stages {
		stage := &r.Stages[i]
		if verbose || fails(stage) || slices.ContainsFunc(stage.Changes, isRemoval) {
			continue
		}
		var w textWriter
		w.section(changesOf(r.Command, stage, false))
		if text := strings.Join(w.lines, "\n"); len(w.lines) > 2 {
			twins[stage], first[text] = first[text], cmp.Or(first[text], stage.Stage)
		}
	}
	return twins
}

func isRemoval(c step.ObjectChange) bool { return c.Change == "removed" }

func changesOf(command string, s *step.StageResult, verbose bool) section {
	changes := section{title: "Changes (previous -> new)", entries: entriesOf(s.Changes), isChanges: true}
	switch {
	case command == commandDiff:
		changes.title = "Changes (base -> work tree)"
	case s.Verdict == step.Held || fails(s):
		changes.title = "Changes held back (previous -> new)"
	}
	if verbose {
		return changes
	}
	changes.entries, changes.items = fold(s.Changes)
	if command != commandDiff {
		changes.maxFields = maxChangedFields
	}
	return changes
}

// inputsOf says what the stage was rendered from.
func inputsOf(s *step.StageResult, quote quoter) []string {
	var lines []string
	list := func(title string, names []string) {
		if len(names) > 0 {
			lines = append(lines, title+": "+strings.Join(names, ", "))
		}
	}
	source := when(s.SourceCommit != "", " (source "+commitName(s.SourceCommit, quote)+")")
	if s.From != "" {
		list("From", []string{quote(s.From) + source})
	}
	if s.RolledBackTo != "" {
		list("Back to", []string{commitName(s.RolledBackTo, quote) + source})
	}
	list("Chart"+when(len(s.Charts) > 1, "s"), chartNames(s.Charts, quote))
	list("Carried", quote.all(s.Carried))
	list("Values from", quote.all(s.Resolved))
	return lines
}

func chartNames(charts []step.ChartResult, quote quoter) []string {
	var names []string
	for _, c := range charts {
		names = append(names, quote(c.Chart+" "+c.Version)+when(c.Release != "" && c.Release != c.Chart, " as "+quote(c.Release)))
	}
	return names
}

func omissions(list []step.Omission) []string {
	items := make([]string, len(list))
	for i, o := range list {
		items[i] = o.Object + after(" ", o.Path) + ": " + o.Reason
	}
	return items
}

func objectName(c *step.ObjectChange) string {
	return c.Kind + " " + when(c.Namespace != "", c.Namespace+"/") + c.Name
}

// changeOf says what happened to the object as a whole.
func (s section) changeOf(c *entry, quote quoter) string {
	if words, ok := s.wording[c.Change]; ok && c.Kind != "File" {
		return words
	}
	if slices.Contains([]string{"added", "changed", "removed", "missing"}, c.Change) {
		return c.Change
	}
	return quote(c.Change)
}

// shownFields gives the fields within the bound, and a line for the others.
func (s section) shownFields(c *entry) ([]step.FieldChange, string) {
	if s.maxFields == 0 || len(c.Fields) <= s.maxFields+1 {
		return c.Fields, ""
	}
	return c.Fields[:s.maxFields], "and " + count(len(c.Fields)-s.maxFields, "more field")
}

// reasons complete "because", each once.
func reasons(c *entry) []string {
	var found []string
	for _, cause := range c.Causes {
		reason := cmp.Or(cause.Message, cause.Kind+after(": ", cause.Subject))
		if !strings.Contains(reason, cause.Template) {
			reason += " (read by " + cause.Template + ")"
		}
		if !slices.Contains(found, reason) {
			found = append(found, reason)
		}
	}
	return found
}
