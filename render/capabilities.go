package render

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/version"
)

// kubernetes is the cluster that a chart is told about.
type kubernetes struct {
	cluster.Capabilities
	version string
	// isServers is true if the version is the cluster's own, not the entry's or the default.
	isServers bool
}

// asServerSays corrects a parsed version. A server's keeps its suffixes, which charts test to find the provider.
func (k kubernetes) asServerSays(full, major, minor string) (_, _, _ string) {
	if k.version[0] == 'v' {
		full = k.version
	}
	if k.KubeMinor != "" {
		major, minor = k.KubeMajor, k.KubeMinor
	}
	return full, major, minor
}

func (k kubernetes) apiVersionsOver(defaults []string) []string {
	if k.WithDefaults {
		return slices.Concat(defaults, k.APIVersions)
	}
	return k.APIVersions
}

// capabilities is what a chart sees as .Capabilities.
type capabilities struct {
	// whole has Helm's own type.
	whole any
	// kubeVersion is what a chart's kubeVersion is held against.
	kubeVersion string
	apiVersions []string
	// with gives whole with other APIVersions.
	with func(watchedVersions) any
}

func (r *Release) capabilities(found cluster.Capabilities) (capabilities, error) {
	if len(r.spec.APIVersions) > 0 {
		// Kustomize passes each to Helm's --api-versions, which takes a list.
		found.APIVersions, found.WithDefaults = strings.Split(strings.Join(r.spec.APIVersions, ","), ","), true
	}
	written := cmp.Or(r.spec.KubeVersion, found.KubeVersion, version.DefaultKubernetes)
	isServers := r.spec.KubeVersion == "" && found.KubeVersion != ""
	result, err := r.helm.capabilities(kubernetes{Capabilities: found, version: written, isServers: isServers})
	if err != nil {
		return result, fmt.Errorf("invalid kubeVersion %q: write it like 1.34.0", written)
	}
	return result, nil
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

// versionsField leaves out longer names, such as the $providedAPIVersions of Bitnami's charts.
var versionsField = regexp.MustCompile(`\bAPIVersions\b(?:\.Has\b)?`)

func listsVersions(templates []string) bool {
	return slices.ContainsFunc(templates, func(text string) bool {
		return strings.Contains(text, "APIVersions") && slices.Contains(versionsField.FindAllString(text, -1), "APIVersions")
	})
}

// watchedCapabilities is Helm's type with another APIVersions. Knowing what a
// chart asks keeps an unrelated CRD from counting as a change to its input.
type watchedCapabilities[KubeVersion any] struct {
	KubeVersion KubeVersion
	APIVersions watchedVersions
	HelmVersion any
}

func watching[KubeVersion any](kubeVersion KubeVersion, helmVersion any) func(watchedVersions) any {
	return func(versions watchedVersions) any {
		return &watchedCapabilities[KubeVersion]{KubeVersion: kubeVersion, APIVersions: versions, HelmVersion: helmVersion}
	}
}

func (w *watchedCapabilities[KubeVersion]) Copy() *watchedCapabilities[KubeVersion] { return new(*w) }

// watchedVersions has exported fields because a template's deepCopy drops all others.
type watchedVersions struct {
	Test func(version string) bool
	List func() []string
}

// failedOnWatching reports whether a template needs Helm's own types. Go's templates say so only by naming ours.
func failedOnWatching(err error, seen any) bool {
	isNamed := func(watched any) bool {
		return strings.Contains(err.Error(), strings.TrimPrefix(fmt.Sprintf("%T", watched), "*"))
	}
	return err != nil && (isNamed(seen) || isNamed(watchedVersions{}))
}

func (c capabilities) watch(read *cluster.APIVersionsRead) any {
	return c.with(watchedVersions{
		Test: func(version string) bool {
			if !slices.Contains(read.Named, version) {
				read.Named = append(read.Named, version)
			}
			return slices.Contains(c.apiVersions, version)
		},
		List: func() []string {
			read.All = true
			return c.apiVersions
		},
	})
}

func (w watchedVersions) Has(version string) bool      { return w.Test(version) }
func (w watchedVersions) String() string               { return fmt.Sprint(w.List()) }
func (w watchedVersions) MarshalJSON() ([]byte, error) { return json.Marshal(w.List()) }
