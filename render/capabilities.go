package render

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/version"
)

func (r *Release) capabilities(found cluster.Capabilities) (*chartutil.Capabilities, error) {
	if len(r.spec.APIVersions) > 0 {
		found.APIVersions, found.WithDefaults = r.spec.APIVersions, true
	}
	capabilities := chartutil.DefaultCapabilities.Copy()
	capabilities.HelmVersion.Version = version.Helm
	// The toolchain that built this binary must not show in manifests.
	capabilities.HelmVersion.GoVersion = ""
	capabilities.APIVersions = found.APIVersions
	if found.WithDefaults {
		capabilities.APIVersions = slices.Concat(chartutil.DefaultVersionSet, found.APIVersions)
	}

	written := r.spec.KubeVersion
	fromCluster := written == "" && found.KubeVersion != ""
	if fromCluster {
		written = found.KubeVersion
	} else if written == "" {
		written = version.DefaultKubernetes
	}
	version, err := chartutil.ParseKubeVersion(written)
	if err != nil {
		return nil, fmt.Errorf("invalid kubeVersion %q: write it like 1.34.0", written)
	}
	if fromCluster && written[0] == 'v' {
		// A server's version keeps its suffix, which charts test to find the provider.
		version.Version = written
	}
	if fromCluster && found.KubeMinor != "" {
		version.Major, version.Minor = found.KubeMajor, found.KubeMinor
	}
	capabilities.KubeVersion = *version
	return capabilities, nil
}

// checkHealthy refuses a render that took an API's outage for its absence.
func (r *Release) checkHealthy(found cluster.Capabilities, read cluster.APIVersionsRead) error {
	if len(r.spec.APIVersions) > 0 {
		return nil
	}
	for _, unhealthy := range found.Unhealthy {
		for _, asked := range read.Named {
			if (asked == unhealthy || strings.HasPrefix(asked, unhealthy+"/")) && !slices.Contains(found.APIVersions, asked) {
				return fmt.Errorf("the chart tests for %s, and the cluster cannot say whether it has that, because %s is unhealthy; "+
					"repair its APIService, or set apiVersions in the helmCharts entry", asked, unhealthy)
			}
		}
	}
	return nil
}

func listsVersions(templates []string) bool {
	return slices.ContainsFunc(templates, func(text string) bool {
		return strings.Count(text, "APIVersions") > strings.Count(text, "APIVersions.Has")
	})
}

// watchedCapabilities is Helm's type with another APIVersions. Knowing what a
// chart asks keeps an unrelated CRD from counting as a change to its input.
type watchedCapabilities struct {
	KubeVersion chartutil.KubeVersion
	APIVersions watchedVersions
	HelmVersion any
}

// watchedVersions has exported fields because a template's deepCopy drops all others.
type watchedVersions struct {
	Test func(version string) bool
	List func() []string
}

// failedOnWatching reports whether a template needs Helm's own types. Go's templates say so only by naming ours.
func failedOnWatching(err error) bool {
	isNamed := func(watched any) bool { return strings.Contains(err.Error(), fmt.Sprintf("%T", watched)) }
	return err != nil && (isNamed(watchedCapabilities{}) || isNamed(watchedVersions{}))
}

func watch(capabilities *chartutil.Capabilities, read *cluster.APIVersionsRead) *watchedCapabilities {
	return &watchedCapabilities{KubeVersion: capabilities.KubeVersion, HelmVersion: capabilities.HelmVersion, APIVersions: watchedVersions{
		Test: func(version string) bool {
			if !slices.Contains(read.Named, version) {
				read.Named = append(read.Named, version)
			}
			return capabilities.APIVersions.Has(version)
		},
		List: func() []string {
			read.All = true
			return capabilities.APIVersions
		},
	}}
}

func (w watchedVersions) Has(version string) bool      { return w.Test(version) }
func (w watchedVersions) String() string               { return fmt.Sprint(w.List()) }
func (w watchedVersions) MarshalJSON() ([]byte, error) { return json.Marshal(w.List()) }
