package render

import (
	"maps"
	"path"
	"strings"
	"text/template"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/rendergate/rendergate/internal/version"
)

// helm is all that differs between Helm 3 and Helm 4. A chart comes in Helm 3's
// type for either, since both have the same fields.
type helm interface {
	// resolve applies conditions, aliases and import-values, and lays values over
	// the defaults. It may change c, but not its files or its values.
	resolve(c *chart.Chart, values map[string]any) (*resolved, error)
	// functions is the engine's own table of template functions.
	functions() template.FuncMap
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
	// templates holds the text of each file that the engine would parse, by its path.
	templates map[string]string
	// execute runs Helm's engine, and gives each template's output by its path.
	execute func(scope, *hooks) (map[string]string, error)
}

// templatesOf gives a chart's templates and its subcharts', by their paths. own gives
// one chart's type and files. Of a library, Helm takes only the files that start with "_".
func templatesOf[Chart anyChart[Chart]](c Chart, own func(Chart) (kind string, files []*chart.File)) map[string]string {
	texts := map[string]string{}
	for _, subchart := range c.Dependencies() {
		maps.Copy(texts, templatesOf(subchart, own))
	}
	kind, files := own(c)
	for _, file := range files {
		if !strings.EqualFold(kind, "library") || strings.HasPrefix(path.Base(file.Name), "_") {
			texts[path.Join(c.ChartFullPath(), file.Name)] = string(file.Data)
		}
	}
	return texts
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
