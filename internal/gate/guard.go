package gate

import (
	"errors"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/ledger"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/output"
	"github.com/rendergate/rendergate/internal/phrase"
	"github.com/rendergate/rendergate/internal/pipeline"
	"github.com/rendergate/rendergate/internal/secrets"
	"github.com/rendergate/rendergate/internal/settings"
	"github.com/rendergate/rendergate/internal/stage"
)

// Guarded is a render that the guards have passed.
type Guarded struct {
	// Values are the generated values as the lock may hold them.
	Values []generated.Value
	// Replaced tells of each committed generated value that the render replaces.
	Replaced []string
	Warnings []string
}

// Guard stops a render that must not be written.
func Guard(loaded *stage.Stage, committed *output.Reader, traced *pipeline.Traced) (Guarded, error) {
	outcome := traced.Outcome
	if err := checkNothingIsPruned(traced.Render, committed.Folder.SecretFields()); err != nil {
		return Guarded{}, err
	}
	if outcome.Refusal != nil {
		return Guarded{}, passwordRefusal(loaded, outcome.Refusal)
	}
	if err := loaded.Policy.Check(outcome.Trace, outcome.Output, loaded.SecretSettings); err != nil {
		return Guarded{Warnings: outcome.Warnings}, err
	}
	locked := loaded.Request.Lock
	values, err := loaded.Policy.Storable(outcome.Values, outcome.Trace, locked != nil && locked.Secrets.Policy == settings.Sops)
	if err == nil {
		err = loaded.Policy.CheckCarried(outcome.Trace)
	}
	return Guarded{Values: values, Replaced: outcome.Replaced, Warnings: outcome.Warnings}, err
}

func checkNothingIsPruned(fresh *pipeline.Render, material secrets.Material) error {
	for _, id := range fresh.Abandoned {
		if !slices.ContainsFunc(fresh.Objects, func(o *object.Object) bool { return o.ID == id }) {
			return fault.Errorf(fault.Refused, "%s was changed in the cluster. The chart reads it, but makes it only when it is missing, so committing the change would have it pruned; "+
				"put the committed data back, or make the object elsewhere and name it in the chart's values", material.Shown(secrets.Field{Object: id}).Object)
		}
	}
	return nil
}

func passwordRefusal(loaded *stage.Stage, refusal *ledger.Refusal) error {
	var text strings.Builder
	text.WriteString("the render would replace committed passwords or keys with other generated ones:\n")
	for _, field := range refusal.Fields {
		text.WriteString("\n  " + field)
	}
	text.WriteString("\n\nNothing was written. Choose one way out:\n")
	if loaded.Request.Lock == nil {
		text.WriteString("\n  - If the folder had a lock, restore it from git history.")
	} else {
		text.WriteString("\n  - If the manifest, the lock or the chart was changed by mistake, revert that.")
	}
	text.WriteString("\n  - If the chart reads its Secret back, apply the committed Secret to the cluster first." +
		"\n  - Give the chart the current values, through its existing-secret setting or its values." +
		"\n  - Replace them on purpose:")
	for _, consent := range refusal.Consents {
		text.WriteString("\n      --regenerate " + phrase.ShellWord(consent))
	}
	return errors.New(text.String())
}
