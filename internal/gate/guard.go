package gate

import (
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/field"
	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/output"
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
// a password, leaves a secret in clear, or would have an object pruned that holds one.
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
		// The other warnings tell of what the lock would take, and it takes nothing.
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
