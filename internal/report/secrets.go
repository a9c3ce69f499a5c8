package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/step"
)

// lastApplied is the annotation in which kubectl keeps a copy of a Secret's data.
const lastApplied = "last-applied-configuration"

var secretPath = regexp.MustCompile(`^$|^(data|stringData)($|[.\[])`)

// withoutSecrets copies r, leaving out the values of hidden fields and of every
// Secret's data. A Result should hold none; this is the second net.
func withoutSecrets(r *step.Result) *step.Result {
	copied := *r
	copied.Stages = append([]step.StageResult{}, r.Stages...)
	for i := range copied.Stages {
		stage := &copied.Stages[i]
		stage.Differences, stage.Changes = hideSecrets(stage.Differences), hideSecrets(stage.Changes)
		if stage.Drift != nil {
			drift := *stage.Drift
			drift.Objects = hideSecrets(drift.Objects)
			stage.Drift = &drift
		}
	}
	return &copied
}

func hideSecrets(changes []step.ObjectChange) []step.ObjectChange {
	changes = slices.Clone(changes)
	for i := range changes {
		change := &changes[i]
		change.Fields = slices.Clone(change.Fields)
		for j := range change.Fields {
			if f := &change.Fields[j]; f.Hidden || change.Kind == "Secret" && holdsData(f) {
				f.Old, f.New, f.Diff, f.Hidden = nil, nil, "", true
			}
		}
	}
	return changes
}

func holdsData(f *step.FieldChange) bool {
	return secretPath.MatchString(f.Path) || strings.Contains(fmt.Sprint(f.Path, f.Old, f.New, f.Diff), lastApplied)
}
