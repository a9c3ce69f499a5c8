package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/step"
)

const (
	// maxListedAdditions is how many new objects a promotion names before it counts them by kind.
	maxListedAdditions = 10
	// maxPromotedFields keeps a chart upgrade's CRDs from filling a promotion's log.
	maxPromotedFields = 20
)

// section is one titled part of a stage's report, which text and Markdown share.
// Its title is ours; everything else is foreign.
type section struct {
	title   string
	items   []string
	objects []step.ObjectChange
	// wording says more exactly what an added, removed or missing object means here.
	wording map[string]string
	// maxFields bounds the fields shown for each object. 0 is no bound.
	maxFields int
}

// sectionsOf gives a stage's findings, the gravest last, nearest to the verdict.
func sectionsOf(command string, s *step.StageResult, verbose bool) []section {
	var sections []section
	add := func(one section) {
		if len(one.items)+len(one.objects) > 0 {
			sections = append(sections, one)
		}
	}
	add(section{title: "Lookups that found nothing offline", items: s.Unanswered})
	// What a promotion would have changed, had it passed, would bury why it did not.
	if !fails(s) || verbose {
		add(changesOf(command, s, verbose))
	}
	add(section{title: "Generated values replaced", items: s.Replaced})
	add(section{title: "Differences (committed -> fresh render)", objects: s.Differences, wording: map[string]string{
		"added": "added (only in the fresh render)", "removed": "removed (only in the commit)",
	}})
	d := s.Drift
	if d == nil {
		return sections
	}
	if d.ReadOnly {
		sections = append(sections, section{title: "Read-only account: compared without a dry run, which is less exact"})
	}
	if verbose {
		add(section{title: fmt.Sprintf("Ignored (%d)", len(d.Ignored)), items: omissions(d.Ignored)})
	} else if len(d.Ignored) > 0 {
		sections = append(sections, section{title: "Ignored " + count(len(d.Ignored), "difference") + ", which --verbose lists"})
	}
	add(section{title: fmt.Sprintf("Not compared (%d)", len(d.NotCompared)), items: omissions(d.NotCompared)})
	add(section{title: "Drift (committed -> live)", objects: d.Objects, wording: map[string]string{"missing": "missing from the cluster"}})
	add(section{title: fmt.Sprintf("Could not be checked (%d)", len(d.Unchecked)), items: omissions(d.Unchecked)})
	return sections
}

func changesOf(command string, s *step.StageResult, verbose bool) section {
	if command == "diff" {
		return compactAdditions(section{title: "Changes (base -> work tree)", objects: s.Changes}, verbose)
	}
	changes := section{title: "Changes (previous -> new)", objects: s.Changes}
	if s.Verdict == step.Held || fails(s) {
		changes.title = "Changes held back (previous -> new)"
	}
	if !verbose {
		changes.maxFields = maxPromotedFields
	}
	return compactAdditions(changes, verbose)
}

// compactAdditions never folds removals, which the GitOps tool will prune.
func compactAdditions(s section, verbose bool) section {
	kinds := map[string]int{}
	rest := slices.DeleteFunc(slices.Clone(s.objects), func(c step.ObjectChange) bool {
		plain := c.Change == "added" && c.Note == "" && len(c.Fields) == 0
		if plain {
			kinds[c.Kind]++
		}
		return plain
	})
	added := len(s.objects) - len(rest)
	if verbose || added <= maxListedAdditions {
		return s
	}
	var parts []string
	for _, kind := range slices.SortedFunc(maps.Keys(kinds), func(a, b string) int {
		return cmp.Or(cmp.Compare(kinds[b], kinds[a]), cmp.Compare(a, b))
	}) {
		parts = append(parts, fmt.Sprint(kinds[kind], " ", kind))
	}
	s.objects, s.items = rest, []string{count(added, "object") + " added: " + strings.Join(parts, ", ")}
	return s
}

// inputsOf says what the stage was rendered from.
func inputsOf(s *step.StageResult, quote quoter) []string {
	var charts, lines []string
	for _, c := range s.Charts {
		charts = append(charts, quote(c.Chart+" "+c.Version)+when(c.Release != "" && c.Release != c.Chart, " as "+quote(c.Release)))
	}
	if len(charts) > 0 {
		lines = append(lines, "Chart"+when(len(charts) > 1, "s")+": "+strings.Join(charts, ", "))
	}
	if len(s.Resolved) > 0 {
		lines = append(lines, "Values from: "+strings.Join(quote.all(s.Resolved), ", "))
	}
	return lines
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
func (s section) changeOf(c *step.ObjectChange, quote quoter) string {
	if words, ok := s.wording[c.Change]; ok && c.Kind != "File" {
		return words
	}
	if slices.Contains([]string{"added", "changed", "removed", "missing"}, c.Change) {
		return c.Change
	}
	return quote(c.Change)
}

// shownFields gives the fields within the bound, and a line for the others.
func (s section) shownFields(c *step.ObjectChange) ([]step.FieldChange, string) {
	if s.maxFields == 0 || len(c.Fields) <= s.maxFields+1 {
		return c.Fields, ""
	}
	return c.Fields[:s.maxFields], "and " + count(len(c.Fields)-s.maxFields, "more field")
}

// reasons complete "because", each once.
func reasons(c *step.ObjectChange) []string {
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
