package report

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/field"
	"github.com/rendergate/rendergate/internal/phrase"
	"github.com/rendergate/rendergate/step"
)

// This file makes a list of changes short enough to review. It is never given the
// differences that fail the gate.

const (
	// many is how many objects must share a change for it to be told once.
	many = 3
	// mostNamed is how many objects are named before they are only counted.
	mostNamed = 10
)

// entry is one object's change, or one change that several objects share.
type entry struct {
	step.ObjectChange
	name string
	// risks has those of its fields, by path, that are not ordinary.
	risks map[string]risk
	// isSum is true if it stands for more changes than it shows. It then has one field.
	isSum bool
}

func entriesOf(changes []step.ObjectChange) []entry {
	entries := make([]entry, len(changes))
	for i, change := range changes {
		entries[i] = entry{ObjectChange: change, name: objectName(&change)}
	}
	return entries
}

// fold gives the changes with the riskiest first, and apart from them a line for many new objects.
func fold(changes []step.ObjectChange) (entries []entry, additions []string) {
	changes, additions = countAdditions(changes)
	entries = entriesOf(changes)
	for i := range entries {
		entries[i] = withRisks(entries[i])
	}
	entries = foldShared(entries)
	for i := range entries {
		entries[i] = withSchemaSummed(entries[i])
	}
	return riskiestFirst(entries), additions
}

// countAdditions never folds removals, which the GitOps tool will prune. It names what runs or grants.
func countAdditions(changes []step.ObjectChange) (rest []step.ObjectChange, lines []string) {
	var kinds, notable []string
	for _, c := range changes {
		if c.Change != "added" || c.Note != "" || len(c.Fields) > 0 {
			rest = append(rest, c)
			continue
		}
		if kinds = append(kinds, c.Kind); slices.Contains(runsOrGrants, c.Kind) {
			notable = append(notable, objectName(&c))
		}
	}
	if len(kinds) <= mostNamed {
		return changes, nil
	}
	line := count(len(kinds), "object") + " added: " + strings.Join(tallyKinds(kinds), ", ")
	return rest, []string{line + when(len(notable) > 0, "; among them "+firstNames(notable))}
}

var runsOrGrants = []string{"Deployment", "StatefulSet", "DaemonSet", "Job", "CronJob", "Pod", "ClusterRoleBinding", "RoleBinding"}

func firstNames(names []string) string {
	return strings.Join(names[:min(len(names), mostNamed)], ", ") + when(len(names) > mostNamed, fmt.Sprint(" and ", len(names)-mostNamed, " more"))
}

// tallyKinds gives "3 Service" and the like, the commonest first.
func tallyKinds(kinds []string) []string {
	counts := map[string]int{}
	for _, kind := range kinds {
		counts[kind]++
	}
	commonestFirst := func(a, b string) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b)) }
	var parts []string
	for _, kind := range slices.SortedFunc(maps.Keys(counts), commonestFirst) {
		parts = append(parts, fmt.Sprint(counts[kind], " ", kind))
	}
	return parts
}

// sharing is a change and the objects that have it.
type sharing struct {
	field step.FieldChange
	risk  risk
	// isMetadata is true of a label or an annotation, which charts put on everything.
	isMetadata bool
	// owners and restarted are indexes of entries. The latter have it in their pod template.
	owners, restarted []int
}

func foldShared(entries []entry) []entry {
	var order []string
	shared := map[string]*sharing{}
	for i, e := range entries {
		for _, f := range e.Fields {
			common, key := inCommon(f)
			if key == "" {
				continue
			}
			if shared[key] == nil {
				isMetadata := common.Path != f.Path && !isImage(f)
				shared[key], order = &sharing{field: common, risk: e.riskAt(f.Path), isMetadata: isMetadata}, append(order, key)
			}
			shared[key].owners = slices.Compact(append(shared[key].owners, i))
			if strings.Contains(f.Path, "template.metadata.") {
				shared[key].restarted = slices.Compact(append(shared[key].restarted, i))
			}
		}
	}
	isFolded := func(key string) bool { return key != "" && shared[key].standsAlone() }
	var folded []entry
	for _, key := range order {
		if isFolded(key) {
			folded = append(folded, shared[key].entry(entries))
		}
	}
	for _, e := range entries {
		had := len(e.Fields)
		e.Fields = slices.DeleteFunc(slices.Clone(e.Fields), func(f step.FieldChange) bool {
			_, key := inCommon(f)
			return isFolded(key)
		})
		if had == 0 || len(e.Fields) > 0 || e.Note != "" {
			folded = append(folded, e)
		}
	}
	return folded
}

const checksums = "checksum annotations"

var (
	checksumKey = regexp.MustCompile(`(?i)checksum|hash`)
	digest      = regexp.MustCompile(`^[0-9a-f]{32,}$`)
)

// inCommon gives a change as it is told for several objects, and a key that is equal
// for the same change. The key is empty for one that is always told by itself.
func inCommon(f step.FieldChange) (common step.FieldChange, key string) {
	steps := field.Steps(f.Path)
	if f.Hidden || len(steps) == 0 || isInSchema(f) {
		return f, ""
	}
	parent := ""
	if len(steps) > 1 {
		parent = strings.TrimPrefix(steps[len(steps)-2], ".")
	}
	switch {
	case f.Note != "":
	case parent == "annotations" && checksumKey.MatchString(steps[len(steps)-1]) && digest.MatchString(fmt.Sprint(f.Old)) && digest.MatchString(fmt.Sprint(f.New)):
		return step.FieldChange{Path: checksums, Change: f.Change}, checksums
	case parent == "annotations", parent == "labels":
		f.Path = parent + steps[len(steps)-1]
	case isImage(f):
		f.Path = "image"
	}
	return f, strings.Join([]string{f.Path, f.Change, inline(f.Old), inline(f.New), f.Diff, f.Note}, "\x00")
}

// standsAlone reports whether the change gets a line of its own, apart from its objects' others.
func (s *sharing) standsAlone() bool {
	return len(s.owners) >= many || s.field.Path == checksums || s.risk == immutableField
}

func (s *sharing) entry(entries []entry) entry {
	var names, kinds []string
	for _, i := range s.owners {
		names, kinds = append(names, entries[i].name), append(kinds, entries[i].Kind)
	}
	name, which := count(len(names), "object"), firstNames(names)
	switch {
	case len(names) == 1:
		name, which = names[0], ""
	case len(names) > many && s.isMetadata:
		tally := tallyKinds(kinds)
		which = strings.Join(tally[:min(len(tally), many)], ", ") + when(len(tally) > many, " and other kinds")
	}
	restarts := when(len(s.restarted) > 0 && s.risk == ordinary, "in "+count(len(s.restarted), "pod template"))
	common := s.field
	common.Note = joinSet([]string{common.Note, which, restarts}, "; ")
	return entry{
		ObjectChange: step.ObjectChange{Change: "changed", Fields: []step.FieldChange{common}}, name: name, isSum: true,
		risks: map[string]risk{common.Path: s.risk},
	}
}

var (
	inSchema     = regexp.MustCompile(`^spec\.versions\[[^\]]*\]\.schema\.openAPIV3Schema\.`)
	schemaFiller = strings.NewReplacer("properties.", "", ".items.", "[].")
)

func isInSchema(f step.FieldChange) bool { return inSchema.MatchString(f.Path) }

// withSchemaSummed names what a CRD no longer takes, since the server drops such fields from its objects.
func withSchemaSummed(e entry) entry {
	others := slices.DeleteFunc(slices.Clone(e.Fields), isInSchema)
	if e.Kind != "CustomResourceDefinition" || len(e.Fields)-len(others) < 2 {
		return e
	}
	var added, descriptions, rules int
	var removed []string
	for _, f := range e.Fields {
		steps := field.Steps(f.Path)
		switch {
		case !isInSchema(f):
		case steps[len(steps)-2] == ".properties" && f.Change == "added":
			added++
		case steps[len(steps)-2] == ".properties" && f.Change == "removed":
			removed = append(removed, schemaFiller.Replace(inSchema.ReplaceAllString(f.Path, "")))
		case steps[len(steps)-1] == ".description":
			descriptions++
		default:
			rules++
		}
	}
	sum := joinSet([]string{
		when(len(removed) > 0, count(len(removed), "field")+" removed: "+phrase.Some(removed)),
		when(added > 0, count(added, "field")+" added"),
		when(rules > 0, count(rules, "rule")+" changed"),
		when(descriptions > 0, count(descriptions, "description")+" changed"),
	}, "; ")
	e.Fields = append([]step.FieldChange{{Path: "schema", Change: "changed", Note: sum}}, others...)
	e.isSum = len(others) == 0 && e.Note == ""
	return e
}
