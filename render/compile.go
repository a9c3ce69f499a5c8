package render

import (
	"fmt"
	"slices"
	"sync"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/rendergate/rendergate/internal/splice"
)

// compiled is the part of a chart's preparation that does not depend on values.
type compiled struct {
	original *chart.Chart
	program  *splice.Program
	spliced  map[*chart.File]*chart.File
	texts    []string
	crds     sync.Map
	// listsVersions is true if a template uses APIVersions other than through Has.
	listsVersions bool
}

func (r *Renderer) compile(original *chart.Chart) *compiled {
	c, _ := r.compiled.Get(original, func() (*compiled, error) { return compileChart(original), nil })
	return c
}

func compileChart(original *chart.Chart) *compiled {
	c := &compiled{original: original, spliced: map[*chart.File]*chart.File{}}
	templates := allTemplates(original)
	files := make([]splice.File, len(templates))
	for i, template := range templates {
		files[i] = splice.File{Name: template.Name, Text: string(template.Data)}
		c.texts = append(c.texts, files[i].Text)
	}
	var texts []string
	c.program, texts = splice.Compile(files)
	for i, template := range templates {
		c.spliced[template] = &chart.File{Name: template.Name, Data: []byte(texts[i])}
	}
	c.listsVersions = listsVersions(c.texts)
	return c
}

func allTemplates(c *chart.Chart) []*chart.File {
	templates := slices.Clone(c.Templates)
	for _, dependency := range c.Dependencies() {
		templates = append(templates, allTemplates(dependency)...)
	}
	return templates
}

// crdText converts each file once, since they run to megabytes.
func (c *compiled) crdText(file *chart.File) string {
	stored, known := c.crds.Load(file)
	if !known {
		stored, _ = c.crds.LoadOrStore(file, string(file.Data)+"\n")
	}
	text, _ := stored.(string)
	return text
}

// instance applies conditions, aliases and import-values to a copy of the chart.
func (c *compiled) instance(values map[string]any, spliced bool) (*chart.Chart, error) {
	instance := c.copy(c.original, spliced)
	if err := chartutil.ProcessDependenciesWithMerge(instance, values); err != nil {
		return nil, fmt.Errorf("%w; correct the values", err)
	}
	return instance, nil
}

// copy duplicates what dependency processing changes, and shares the rest.
func (c *compiled) copy(original *chart.Chart, spliced bool) *chart.Chart {
	metadata := *original.Metadata
	metadata.Dependencies = slices.Clone(metadata.Dependencies)
	for i, dependency := range metadata.Dependencies {
		if dependency != nil {
			metadata.Dependencies[i] = new(*dependency)
		}
	}
	duplicate := &chart.Chart{
		Metadata: &metadata, Lock: original.Lock, Values: original.Values, Schema: original.Schema,
		Files: original.Files, Templates: slices.Clone(original.Templates),
	}
	if spliced {
		for i, template := range duplicate.Templates {
			duplicate.Templates[i] = c.spliced[template]
		}
	}
	for _, dependency := range original.Dependencies() {
		duplicate.AddDependency(c.copy(dependency, spliced))
	}
	return duplicate
}
