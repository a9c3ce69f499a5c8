package render

import (
	"fmt"
	"path"
	"slices"
	"sync"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/rendergate/rendergate/internal/memo"
	"github.com/rendergate/rendergate/internal/templates"
)

// compiled is the part of a chart's preparation that does not depend on values.
type compiled struct {
	original *chart.Chart
	program  *templates.Program
	stubs    map[*chart.File]*chart.File
	texts    []string
	crds     sync.Map
	orders   *memo.Table[string, []sorted]
	// listsVersions is true if a template uses APIVersions other than through Has.
	listsVersions bool
}

const ordersKept = 8

func (r *Renderer) compile(original *chart.Chart) *compiled {
	c, _ := r.compiled.Get(original, func() (*compiled, error) { return compileChart(original), nil })
	return c
}

func compileChart(original *chart.Chart) *compiled {
	c := &compiled{original: original, stubs: map[*chart.File]*chart.File{}, orders: memo.Keeping[string, []sorted](ordersKept)}
	var all []*chart.File
	var files []templates.File
	eachTemplate(original, func(owner *chart.Chart, file *chart.File) {
		all, c.texts = append(all, file), append(c.texts, string(file.Data))
		files = append(files, templates.File{Name: path.Join(owner.ChartFullPath(), file.Name), Text: c.texts[len(c.texts)-1]})
	})
	var stubs []string
	c.program, stubs = templates.Compile(files)
	for i, file := range all {
		c.stubs[file] = &chart.File{Name: file.Name, Data: []byte(stubs[i])}
	}
	c.listsVersions = listsVersions(c.texts)
	return c
}

func eachTemplate(c *chart.Chart, visit func(owner *chart.Chart, file *chart.File)) {
	for _, file := range c.Templates {
		visit(c, file)
	}
	for _, dependency := range c.Dependencies() {
		eachTemplate(dependency, visit)
	}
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
func (c *compiled) resolve(with helm, values map[string]any, withStubs bool) (*resolved, error) {
	result, err := with.resolve(c.copy(c.original, withStubs), values)
	if err != nil {
		return nil, fmt.Errorf("%w; correct the values", err)
	}
	return result, nil
}

// copy duplicates what dependency processing changes, and shares the rest.
func (c *compiled) copy(original *chart.Chart, withStubs bool) *chart.Chart {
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
	if withStubs {
		for i, template := range duplicate.Templates {
			duplicate.Templates[i] = c.stubs[template]
		}
	}
	for _, dependency := range original.Dependencies() {
		duplicate.AddDependency(c.copy(dependency, withStubs))
	}
	return duplicate
}
