package gate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/internal/version"
)

// recordCapabilities records what a render read of the cluster's capabilities.
func recordCapabilities(found cluster.Capabilities, read cluster.APIVersionsRead, own []cluster.Kind) lock.Capabilities {
	recorded := lock.Capabilities{KubeVersion: found.KubeVersion, HelmDefaults: found.WithDefaults, Tested: map[string]bool{}}
	applied := cluster.WithKinds(found.APIVersions, own)
	for _, version := range read.Named {
		recorded.Tested[version] = slices.Contains(found.APIVersions, version)
		if !recorded.Tested[version] && slices.Contains(applied, version) {
			recorded.Own = append(recorded.Own, version)
		}
	}
	if read.All {
		recorded.Lists = slices.Compact([]string{digestOf(cluster.WithKinds(found.APIVersions, nil)), digestOf(applied)})
	}
	return recorded
}

// capabilityChanges says how the capabilities that were read have changed. The arrival of
// the stage's own CRDs is no change.
func capabilityChanges(c lock.Capabilities, now cluster.Capabilities) []string {
	var changes []string
	for version, had := range c.Tested {
		if has := slices.Contains(now.APIVersions, version); has && !had && !slices.Contains(c.Own, version) {
			changes = append(changes, "the cluster now serves "+version)
		} else if had && !has {
			changes = append(changes, "the cluster no longer serves "+version)
		}
	}
	slices.Sort(changes)
	listChanged := c.Lists != nil && !slices.Contains(c.Lists, digestOf(cluster.WithKinds(now.APIVersions, nil)))
	if len(changes) == 0 && (listChanged || now.WithDefaults != c.HelmDefaults) {
		changes = append(changes, "the cluster's API versions changed")
	}
	if now.KubeVersion != c.KubeVersion {
		changes = append(changes, fmt.Sprintf("the Kubernetes version changed from %s to %s",
			cmp.Or(c.KubeVersion, version.DefaultKubernetes), cmp.Or(now.KubeVersion, version.DefaultKubernetes)))
	}
	return changes
}

// matchCapabilities reports whether the capabilities that were read are as they were then,
// and whether they are as they would be once the stage's own CRDs are applied.
func matchCapabilities(c lock.Capabilities, now cluster.Capabilities) match {
	if len(capabilityChanges(c, now)) > 0 {
		return match{}
	}
	for version := range c.Tested {
		if slices.ContainsFunc(now.Unhealthy, func(group string) bool { return strings.HasPrefix(version+"/", group+"/") }) {
			return match{}
		}
	}
	state := match{asThen: true, asApplied: true}
	for _, version := range c.Own {
		arrived := slices.Contains(now.APIVersions, version)
		state = state.and(match{asThen: !arrived, asApplied: arrived})
	}
	if len(c.Lists) > 0 {
		list := digestOf(cluster.WithKinds(now.APIVersions, nil))
		state = state.and(match{asThen: list == c.Lists[0], asApplied: list == c.Lists[len(c.Lists)-1]})
	}
	return state
}
