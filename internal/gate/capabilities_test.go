package gate

import (
	"testing"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/test/check"
)

func TestOnlyTheCapabilitiesThatAChartReadCanChange(t *testing.T) {
	const served, absent, own = "apps/v1", "routes.test/v1", "widgets.test/v1"
	locked := lock.Capabilities{KubeVersion: "v1.30.0", Tested: map[string]bool{served: true, absent: false, own: false}, Own: []string{own}}
	serving := func(versions ...string) cluster.Capabilities {
		return cluster.Capabilities{KubeVersion: "v1.30.0", APIVersions: versions}
	}
	upgraded, unhealthy := serving(served), serving(served)
	upgraded.KubeVersion, unhealthy.Unhealthy = "v1.31.0", []string{absent}

	for name, c := range map[string]struct {
		now     cluster.Capabilities
		changes []string
		match   match
	}{
		"nothing":                       {serving(served), nil, match{asThen: true}},
		"a version that no chart tests": {serving(served, "other.test/v1"), nil, match{asThen: true}},
		"the stage's own CRD arrives":   {serving(served, own), nil, match{asApplied: true}},
		"a tested version arrives":      {serving(served, absent), []string{"the cluster now serves routes.test/v1"}, match{}},
		"a tested version leaves":       {serving(), []string{"the cluster no longer serves apps/v1"}, match{}},
		"an upgrade":                    {upgraded, []string{"the Kubernetes version changed from v1.30.0 to v1.31.0"}, match{}},
		"a tested version is unhealthy": {unhealthy, nil, match{}},
	} {
		t.Run(name, func(t *testing.T) {
			check.Equal(t, "changes", capabilityChanges(locked, c.now), c.changes)
			check.Equal(t, "match", matchCapabilities(locked, c.now), c.match)
		})
	}
}

func TestAChartThatReadsTheWholeListDependsOnAllOfIt(t *testing.T) {
	then := cluster.Capabilities{APIVersions: []string{"apps/v1"}}
	locked := recordCapabilities(then, cluster.APIVersionsRead{All: true}, nil)
	check.Equal(t, "the same list matches", matchCapabilities(locked, then).either(), true)

	now := cluster.Capabilities{APIVersions: []string{"apps/v1", "other.test/v1"}}
	check.Equal(t, "a longer list matches", matchCapabilities(locked, now).either(), false)
	check.Equal(t, "changes", capabilityChanges(locked, now), []string{"the cluster's API versions changed"})
}
