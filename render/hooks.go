package render

import (
	"cmp"
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/rendering"
	"github.com/rendergate/rendergate/internal/templates"
)

// hooks answer a chart. They are also Helm's client for lookup, through which a stub finds its run.
type hooks struct {
	ctx  context.Context //nolint:containedctx // Helm calls lookup with none.
	env  rendering.Environment
	spec rendering.Release
	// run is nil where Helm's engine runs the templates itself.
	run *templates.Run
	// failure is our own error, before Helm wraps it in template positions.
	failure error
}

// renderStubs has Helm's engine render a chart that was resolved with a program's stubs.
func (h *hooks) renderStubs(with helm, program *templates.Program, chart *resolved, top scope) (map[string]string, error) {
	var err error
	if h.run, err = program.NewRun(h.ctx, with.functions(), chart.templates, templates.Hooks{Draw: h.draw, Lookup: h.lookup}); err != nil {
		return nil, err
	}
	files, err := chart.execute(top, h)
	return files, cmp.Or(h.run.Err(), err)
}

// inline gives the templates that the chart passed to tpl.
func (h *hooks) inline() []string {
	if h.run == nil {
		return nil
	}
	return h.run.Inline
}

func (h *hooks) draw(call generated.Call) (generated.Value, error) {
	call.Release = h.spec.ID
	return h.env.Draw(call)
}

func (h *hooks) lookup(template string, query cluster.Query) (map[string]any, error) {
	answer, err := h.env.Lookup(h.ctx, cluster.Ask{Query: query, Release: h.spec.ID, Template: template, ReleaseNamespace: h.spec.Namespace})
	if err != nil {
		h.failure = fmt.Errorf("lookup in %s: %w", template, err)
		return nil, h.failure
	}
	return copyMap(answer), nil
}

// GetClientFor calls every kind namespaced, so that Helm passes the namespace on.
func (h *hooks) GetClientFor(apiVersion, kind string) (dynamic.NamespaceableResourceInterface, bool, error) {
	return &client{hooks: h, query: cluster.Query{APIVersion: apiVersion, Kind: kind}}, true, nil
}

// client has the three methods that Helm's lookup calls.
type client struct {
	dynamic.NamespaceableResourceInterface
	hooks *hooks
	query cluster.Query
}

func (c *client) Namespace(namespace string) dynamic.ResourceInterface {
	c.query.Namespace = namespace
	return c
}

func (c *client) Get(_ context.Context, name string, _ metav1.GetOptions, _ ...string) (*unstructured.Unstructured, error) {
	if run := c.hooks.run; run != nil {
		return &unstructured.Unstructured{Object: run.Hook()}, nil
	}
	c.query.Name = name
	answer, err := c.hooks.lookup(anyTemplate, c.query)
	return &unstructured.Unstructured{Object: answer}, err
}

func (c *client) List(context.Context, metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	answer, err := c.hooks.lookup(anyTemplate, c.query)
	list := &unstructured.UnstructuredList{}
	list.SetUnstructuredContent(answer)
	return list, err
}

// Only the render that recovers Helm's wording of an error calls lookup directly.
const anyTemplate = "a template"
