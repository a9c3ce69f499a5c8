package render

import (
	"fmt"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"
	"helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/releaseutil"

	"github.com/rendergate/rendergate/internal/version"
)

type helm3 struct{}

func (helm3) resolve(c *chart.Chart, given map[string]any) (*resolved, error) {
	if err := chartutil.ProcessDependenciesWithMerge(c, given); err != nil {
		return nil, err
	}
	values, err := chartutil.CoalesceValues(c, given)
	if err != nil {
		return nil, err
	}
	result := &resolved{values: values, schemas: schemasOf(c, func(c *chart.Chart) []byte { return c.Schema })}
	result.templates = templatesOf(c, func(c *chart.Chart) (string, []*chart.File) { return c.Metadata.Type, c.Templates })
	for _, found := range c.CRDObjects() {
		result.crds = append(result.crds, crd{found.Filename, found.File.Data})
	}
	result.execute = func(s scope, client *hooks) (map[string]string, error) {
		top := chartutil.Values{"Capabilities": s.capabilities, "Values": chartutil.Values(s.values), "Release": s.release}
		return engine.RenderWithClientProvider(c, top, client)
	}
	return result, nil
}

func (helm3) capabilities(of kubernetes) (capabilities, error) {
	parsed, err := chartutil.ParseKubeVersion(of.version)
	if err != nil {
		return capabilities{}, err
	}
	whole := chartutil.DefaultCapabilities.Copy()
	whole.KubeVersion = *parsed
	if of.isServers {
		whole.KubeVersion.Version, whole.KubeVersion.Major, whole.KubeVersion.Minor = of.asServerSays(parsed.Version, parsed.Major, parsed.Minor)
	}
	whole.APIVersions = of.apiVersionsOver(chartutil.DefaultVersionSet)
	// The toolchain that built this binary must not show in manifests.
	whole.HelmVersion.Version, whole.HelmVersion.GoVersion = version.Helm3.String(), ""
	return capabilities{
		whole: whole, kubeVersion: whole.KubeVersion.String(), apiVersions: whole.APIVersions,
		with: watching(whole.KubeVersion, whole.HelmVersion),
	}, nil
}

// split cuts at any line that starts with "---", and trims both ends of each part.
func (helm3) split(text string) []string {
	var documents []string
	for part := range strings.SplitSeq("\n"+strings.TrimSpace(text), "\n---") {
		if part = strings.TrimSpace(part); part != "" {
			documents = append(documents, part)
		}
	}
	return documents
}

func (helm3) sort(files map[string]string) (all []sorted, err error) {
	hooks, manifests, err := releaseutil.SortManifests(files, nil, releaseutil.InstallOrder)
	for _, manifest := range manifests {
		all = append(all, sorted{template: manifest.Name, text: manifest.Content})
	}
	for _, hook := range hooks {
		all = append(all, sorted{template: hook.Path, text: hook.Manifest, isHook: true, isTest: slices.Contains(hook.Events, release.HookTest)})
	}
	return all, err
}

// addedInHelm4 are template functions. A test holds the list to the two engines.
const addedInHelm4 = `durationDays durationHours durationMicroseconds durationMilliseconds durationMinutes durationNanoseconds
	durationRoundTo durationSeconds durationTruncateTo durationWeeks mustToDuration mustToToml mustToYaml`

// advice has only the text to go by: Go's template parser has no error types, and Helm rewords its errors.
func (helm3) advice(failure error) string {
	for function := range strings.FieldsSeq(addedInHelm4) {
		if strings.Contains(failure.Error(), fmt.Sprintf("function %q not defined", function)) {
			return "Only Helm 4 has " + function + ", so set helm: 4 in rendergate.yaml"
		}
	}
	return correctTheTemplate
}
