package render

import (
	"slices"
	"strings"
	"unicode"

	chart3 "helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v4/pkg/chart/common"
	valuesutil "helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"
	release "helm.sh/helm/v4/pkg/release/v1"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"

	"github.com/rendergate/rendergate/internal/version"
)

type helm4 struct{}

func (helm4) resolve(carried *chart3.Chart, given map[string]any) (*resolved, error) {
	c := forHelm4(carried)
	if err := chartutil.ProcessDependencies(c, given); err != nil {
		return nil, err
	}
	values, err := valuesutil.CoalesceValues(c, given)
	if err != nil {
		return nil, err
	}
	result := &resolved{values: values, schemas: schemasOf(c, func(c *chart.Chart) []byte { return c.Schema })}
	result.templates = templatesOf(c, func(c *chart.Chart) (string, []*chart3.File) {
		return c.Metadata.Type, convertEach(c.Templates, func(file *common.File) *chart3.File { return &chart3.File{Name: file.Name, Data: file.Data} })
	})
	for _, found := range c.CRDObjects() {
		result.crds = append(result.crds, crd{found.Filename, found.File.Data})
	}
	result.execute = func(s scope, client *hooks) (map[string]string, error) {
		top := common.Values{"Capabilities": s.capabilities, "Values": common.Values(s.values), "Release": s.release}
		return engine.RenderWithClientProvider(c, top, client)
	}
	return result, nil
}

// forHelm4 gives what Helm 4's loader would have, of all that a render reads.
func forHelm4(c *chart3.Chart) *chart.Chart {
	m := c.Metadata
	converted := &chart.Chart{
		Values: c.Values, Schema: c.Schema, Templates: convertEach(c.Templates, fileForHelm4), Files: convertEach(c.Files, fileForHelm4),
		Metadata: &chart.Metadata{
			Name: m.Name, Home: m.Home, Sources: m.Sources, Version: m.Version, Description: m.Description, Keywords: m.Keywords,
			Icon: m.Icon, APIVersion: m.APIVersion, Condition: m.Condition, Tags: m.Tags, AppVersion: m.AppVersion,
			Deprecated: m.Deprecated, Annotations: m.Annotations, KubeVersion: m.KubeVersion, Type: m.Type,
			Maintainers:  convertEach(m.Maintainers, func(m *chart3.Maintainer) *chart.Maintainer { return (*chart.Maintainer)(m) }),
			Dependencies: convertEach(m.Dependencies, func(d *chart3.Dependency) *chart.Dependency { return (*chart.Dependency)(d) }),
		},
	}
	converted.AddDependency(convertEach(c.Dependencies(), forHelm4)...)
	return converted
}

func fileForHelm4(file *chart3.File) *common.File {
	return &common.File{Name: file.Name, Data: file.Data}
}

// convertEach keeps nil apart from empty, as Helm's rules for dependencies do.
func convertEach[From, To any](items []From, convert func(From) To) []To {
	if items == nil {
		return nil
	}
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func (helm4) capabilities(of kubernetes) (capabilities, error) {
	parsed, err := common.ParseKubeVersion(of.version)
	if err != nil {
		return capabilities{}, err
	}
	whole := &common.Capabilities{KubeVersion: *parsed, APIVersions: of.apiVersionsOver(common.DefaultVersionSet)}
	if of.isServers {
		var served common.KubeVersion
		served.Version, served.Major, served.Minor = of.asServerSays(parsed.Version, parsed.Major, parsed.Minor)
		whole.KubeVersion = served
	}
	whole.HelmVersion.Version = version.Helm4.String()
	whole.HelmVersion.KubeClientVersion = strings.TrimSuffix(version.DefaultKubernetes, ".0")
	return capabilities{
		whole: whole, kubeVersion: whole.KubeVersion.String(), apiVersions: whole.APIVersions,
		with: watching(whole.KubeVersion, whole.HelmVersion),
	}, nil
}

// split cuts at any line that starts with "---", and keeps the end of each part as it is.
func (helm4) split(text string) []string {
	var documents []string
	parts := strings.Split("\n"+strings.TrimLeftFunc(text, unicode.IsSpace), "\n---")
	for i, part := range parts {
		if i < len(parts)-1 {
			part += "\n"
		}
		if part = strings.TrimLeftFunc(part, unicode.IsSpace); part != "" {
			documents = append(documents, part)
		}
	}
	return documents
}

func (helm4) sort(files map[string]string) (all []sorted, err error) {
	hooks, manifests, err := releaseutil.SortManifests(files, nil, releaseutil.InstallOrder)
	for _, manifest := range manifests {
		all = append(all, sorted{template: manifest.Name, text: manifest.Content})
	}
	for _, hook := range hooks {
		all = append(all, sorted{template: hook.Path, text: hook.Manifest, isHook: true, isTest: slices.Contains(hook.Events, release.HookTest)})
	}
	return all, err
}

func (helm4) advice(error) string { return correctTheTemplate }
