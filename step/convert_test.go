package step

import (
	"testing"

	"github.com/rendergate/rendergate/internal/drift"
	"github.com/rendergate/rendergate/test/check"
)

func TestADriftCheckWithGapsFailsAndIsNoChange(t *testing.T) {
	drifted, gaps := []drift.Object{{Change: drift.Missing}}, []drift.Omission{{Object: "Secret shop/db"}}
	for want, found := range map[Verdict]*drift.Result{Same: {}, Differs: {Objects: drifted}, Failed: {Objects: drifted, Unchecked: gaps}} {
		result := StageResult{Verdict: Same}.withDrift(found)
		check.Equal(t, "verdict", result.Verdict, want)
		check.Equal(t, "changed", result.Changed, want == Differs)
		check.Equal(t, "drifted objects", len(result.Drift.Objects), len(found.Objects))
	}
}
