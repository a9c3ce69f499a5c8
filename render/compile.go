package render

import (
	"fmt"
	"slices"
	"sync"

	"helm.sh/helm/v3/pkg/chart"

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
func (c *compiled) crdText(file crd) string {
	if len(file.data) == 0 {
		return "\n"
	}
	// A path does not tell two versions of a subchart apart.
	key := &file.data[0]
	stored, known := c.crds.Load(key)
	if !known {
		stored, _ = c.crds.LoadOrStore(key, string(file.data)+"\n")
	}
	text, _ := stored.(string)
	return text
}

// resolve prepares a copy of the chart for some values.
func (c *compiled) resolve(with helm, values map[string]any, spliced bool) (*resolved, error) {
	result, err := with.resolve(c.copy(c.original, spliced), values)
	if err != nil {
		return nil, fmt.Errorf("%w; correct the values", err)
	}
	return result, nil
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
