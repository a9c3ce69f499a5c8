package gate

import (
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/field"
	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/output"
	"github.com/rendergate/rendergate/internal/phrase"
	"github.com/rendergate/rendergate/internal/pipeline"
	"github.com/rendergate/rendergate/internal/secrets"
	"github.com/rendergate/rendergate/internal/stage"
)

// Guarded is a render that the guards have passed.
type Guarded struct {
	// Values are the generated values as the lock may hold them.
	Values []generated.Value
	// Replaced tells of each committed generated value that the render replaces.
	Replaced []string
	// Warnings are set beside an error too.
	Warnings []string
}

// Guard stops a render that must not be written under a policy: one that replaces
// a password, or leaves a secret in clear.
func Guard(loaded *stage.Stage, policy secrets.Policy, committed *output.Reader, traced *pipeline.Traced) (Guarded, error) {
	guarded := Guarded{Warnings: traced.TraceWarnings}
	if err := checkNothingIsPruned(traced); err != nil {
		return guarded, err
	}
	verdict, err := generated.Judge(traced.Evidence)
	if err != nil {
		return guarded, err
	}
	if verdict.Refusal != nil {
		return Guarded{Warnings: traced.Secrets.Warnings}, passwordRefusal(loaded, verdict.Refusal)
	}
	stored, err := committed.Objects(traced.Objects)
	if err != nil {
		return guarded, err
	}
	commit := secrets.Commit{Stored: field.NewIndex(stored), Values: loaded.Locked.Generated}
	if locked := loaded.Request.Lock; locked != nil {
		commit.Policy = locked.Secrets.Policy
	}
	if err := policy.Check(traced.Secrets, traced.Evidence.Fresh, commit, loaded.SecretSettings); err != nil {
		return guarded, err
	}
	if err := policy.CheckSets(traced.Secrets); err != nil {
		return guarded, err
	}
	values, err := policy.Storable(verdict.Values, traced.Secrets, commit)
	if err != nil {
		return guarded, err
	}
	warnings := slices.Concat(guarded.Warnings, verdict.Warnings, policy.ExposureWarnings(traced.Secrets.List()))
	return Guarded{Values: values, Replaced: verdict.Replaced, Warnings: warnings}, nil
}

func checkNothingIsPruned(traced *pipeline.Traced) error {
	rendered := object.ByID(traced.Objects)
	for _, id := range traced.Abandoned {
		if rendered[id] == nil {
			return fault.Errorf(fault.Refused, "%s was changed in the cluster. The chart reads it, but makes it only when it is missing, "+
				"so committing the change would have it pruned; put the committed data back, or make the object elsewhere and name it in the chart's values",
				strings.TrimSpace(traced.Evidence.Show(field.ID{Object: id})))
		}
	}
	return nil
}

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
		ways = append(ways, "  - Apply the committed Secret to the cluster first. The chart may read it back, and --adopt can take it.")
	}
	return ways
}
