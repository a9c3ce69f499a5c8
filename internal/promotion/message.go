package promotion

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/rendergate/rendergate/internal/phrase"
	"github.com/rendergate/rendergate/internal/secrets"
)

// mostInMessage is how many objects a message lists, over all of its stages.
const mostInMessage = 50

// commitMessage names objects and never shows a value.
func commitMessage(members []*member, options Options) string {
	message := strings.TrimSpace(options.Message)
	if message == "" {
		message = defaultMessage(members, options.Action)
	}
	if options.Request.Name != "" {
		message += "\n\n" + options.Request.trailers()
	}
	return message + "\n"
}

func defaultMessage(members []*member, action Action) string {
	verb := map[Action]string{Render: "Promote", RollBack: "Roll back", Remove: "Remove"}[action]
	name := func(m *member) string { return cmp.Or(m.plan.Stage, m.target.Name()) }
	lines := []string{verb + " " + name(members[0]), ""}
	if len(members) > 1 {
		lines[0] = fmt.Sprintf("%s %d stages", verb, len(members))
	}
	for _, m := range members {
		if len(members) > 1 {
			lines = append(lines, "Stage: "+name(m))
		}
		lines = append(lines, inputLines(m.plan)...)
		lines = append(lines, "")
		lines = append(lines, changeLines(m.plan, max(5, mostInMessage/len(members)))...)
		lines = append(lines, "")
	}
	for i, line := range lines {
		lines[i] = inert(strings.Map(printable, line))
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

// printable keeps a name from a chart or the cluster from starting a line of its own.
func printable(character rune) rune {
	if unicode.IsPrint(character) {
		return character
	}
	return ' '
}

// instructions are what git hosts and CI systems act on in a commit message, even between
// backquotes. Each has two groups, and a backslash between them makes it plain text.
var instructions = []*regexp.Regexp{
	// [skip ci], [ci skip], [no ci], [skip actions] and their like
	regexp.MustCompile(`(?i)(\[)(\s*(?:skip[ _-][a-z -]+|[a-z -]+[ _-]skip|no[ _-]ci)\s*\])`),
	regexp.MustCompile(`(?i)(\*\*\*)(NO_CI)`),
	// A mention, but not an image's digest
	regexp.MustCompile(`(\B@)(\w)`),
	// The ways to name an issue or a pull request, which "Closes" would close
	regexp.MustCompile(`(#)(\w)`),
	regexp.MustCompile(`(!)(\d)`),
	regexp.MustCompile(`((?:^|[^\w.-])(?:(?i:gh|gl)|[A-Z][A-Z0-9_]+)-)(\d)`),
	regexp.MustCompile(`(/(?:issues|pulls?|merge_requests|work_items)/)(\d)`),
}

// inert keeps a name from skipping a pipeline, closing an issue or notifying someone.
// It takes whole lines, since neighbouring names could spell an instruction together.
func inert(line string) string {
	for _, instruction := range instructions {
		line = instruction.ReplaceAllString(line, `${1}\${2}`)
	}
	return line
}

func inputLines(plan *Plan) []string {
	from := plan.Summary.SourceCommit
	switch {
	case from == "":
		from = "not committed"
	case plan.uncommitted:
		from += " with uncommitted changes"
	}
	lines := []string{"Source: " + from}
	if sibling := plan.Summary.From; sibling != "" {
		lines = append(lines, "From: "+sibling)
	}
	if commit := plan.Summary.RolledBackTo; commit != "" {
		lines = append(lines, "Back to: "+commit)
	}
	for _, chart := range plan.Summary.Charts {
		lines = append(lines, fmt.Sprintf("Chart: %s %s (release %s)", chart.Name, chart.Version, chart.Release))
	}
	for _, carried := range plan.Summary.Carried {
		lines = append(lines, "Carried: "+carried)
	}
	if plan.Summary.Cluster != "" {
		lines = append(lines, "Cluster: "+plan.Summary.Cluster)
	}
	return lines
}

func changeLines(plan *Plan, most int) []string {
	if len(plan.Changes) == 0 {
		return []string{"No object changed."}
	}
	counts := map[string]int{}
	var listed []string
	for _, change := range plan.Changes {
		counts[change.Change]++
		listed = append(listed, changeLine(change))
	}
	if len(listed) > most {
		listed = append(listed[:most], fmt.Sprintf("- and %d more", len(listed)-most))
	}
	for _, replaced := range plan.Replaced {
		listed = append(listed, "- "+replaced)
	}
	heading := fmt.Sprintf("%d added, %d changed, %d removed:", counts["added"], counts["changed"], counts["removed"])
	return append([]string{heading}, listed...)
}

func changeLine(change secrets.Change) string {
	line := "- " + change.Change + " " + change.Kind + " " + strings.TrimPrefix(change.Namespace+"/"+change.Name, "/")
	if len(change.Fields) == 0 {
		return line
	}
	paths := make([]string, len(change.Fields))
	for i, changed := range change.Fields {
		paths[i] = changed.Path
	}
	return line + ": " + phrase.Some(paths)
}
