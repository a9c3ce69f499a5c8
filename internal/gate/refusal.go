package gate

import (
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/phrase"
	"github.com/rendergate/rendergate/internal/stage"
)

// passwordRefusal words the verdict of rule 1, with the ways out that apply.
func passwordRefusal(loaded *stage.Stage, refusal *generated.Refusal) error {
	var lines []string
	list := func(heading string, fields []string) {
		if len(fields) > 0 {
			lines = append(lines, heading, "", "  "+strings.Join(fields, "\n  "), "")
		}
	}
	list("the render would replace committed passwords or keys with other generated ones:", refusal.Committed)
	list("the render would replace live passwords or keys with new ones:", refusal.Live)
	lines = append(lines, "Nothing was written. Choose one way out:", "")
	lines = append(lines, waysToKeep(loaded, refusal)...)
	lines = append(lines, "  - Give the chart the current values, through its existing-secret setting or its values.", "  - Replace them on purpose:")
	for _, name := range refusal.Regenerate {
		lines = append(lines, "      --regenerate "+phrase.ShellWord(name))
	}
	if slices.ContainsFunc(refusal.Regenerate, func(name string) bool { return strings.Contains(name, generated.EveryItem) }) {
		lines = append(lines, "    A key with "+generated.EveryItem+" replaces the values of all its items, since their names are secret.")
	}
	return fault.Errorf(fault.Refused, "%s", strings.Join(lines, "\n"))
}

func waysToKeep(loaded *stage.Stage, refusal *generated.Refusal) []string {
	var ways []string
	adopting := loaded.Request.Options.Adopt
	switch {
	case len(refusal.Live) > 0 && adopting:
		ways = append(ways, "  - --adopt cannot take these: the chart hashes or mixes them, or the live ones do not fit its values.",
			"    If the release was installed with other values, give the stage those.")
	case len(refusal.Live) > 0:
		ways = append(ways, "  - Keep the live ones, by taking them into the lock: --adopt")
	case refusal.Adoptable && !adopting:
		ways = append(ways, "  - Keep them, by taking them from the cluster into the lock: --adopt")
	}
	switch {
	case len(refusal.Committed) == 0:
		return ways
	case loaded.Request.Lock == nil:
		ways = append(ways, "  - If the folder had a lock, restore it from git history.")
	default:
		ways = append(ways, "  - If the manifest, the lock or the chart was changed by mistake, revert that.")
	}
	if refusal.Entangled {
		ways = append(ways, "  - If these are unrelated changes, such as a removal, a rename and an addition, promote them one at a time.")
	}
	if !refusal.Adoptable && refusal.Drawn {
		ways = append(ways, "  - Apply the committed Secret to the cluster first. The chart may read it back, and --adopt can take it.",
			"    If this change renames it, promote with --adopt once without the change.")
	}
	return ways
}
