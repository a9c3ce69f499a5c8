package render

import (
	"helm.sh/helm/v3/pkg/chart"

	"github.com/rendergate/rendergate/internal/version"
)

// helm is all that differs between Helm 3 and Helm 4. A chart comes in Helm 3's
// type for either, since both have the same fields.
type helm interface {
	// resolve applies conditions, aliases and import-values, and lays values over
	// the defaults. It may change c, but not its files or its values.
	resolve(c *chart.Chart, values map[string]any) (*resolved, error)
	capabilities(of kubernetes) (capabilities, error)
	// split cuts a template's output into documents.
	split(text string) []string
	// sort puts documents in the order of `helm template`: manifests, then hooks.
	sort(files map[string]string) ([]sorted, error)
	// advice is the way out of a failed render.
	advice(failure error) string
}

func helmOf(major version.Helm) helm {
	if major == version.Helm4 {
		return helm4{}
	}
	return helm3{}
}

// resolved is a chart with the subcharts and values that one release has.
type resolved struct {
	values  map[string]any
	schemas schemaTree
	crds    []crd
	// execute runs Helm's engine, and gives each template's output by its path.
	execute func(scope, *hooks) (map[string]string, error)
}

// scope is what templates see as $, besides what the engine adds.
type scope struct {
	capabilities    any
	values, release map[string]any
}

// crd is a file of a chart's crds folder.
type crd struct {
	path string
	data []byte
}

type sorted struct {
	template, text string
	isHook, isTest bool
}

const correctTheTemplate = "Correct the template or the values that it reads"
