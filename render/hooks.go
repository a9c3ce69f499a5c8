package render

import (
	"context"
	"fmt"
	"runtime/metrics"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/rendering"
	"github.com/rendergate/rendergate/internal/splice"
)

// hooks is Helm's client for lookup, through which spliced templates reach us.
type hooks struct {
	ctx  context.Context //nolint:containedctx // Helm calls lookup with none.
	env  rendering.Environment
	spec rendering.Release
	run  *splice.Run
	// failure is our own error, before Helm wraps it in template positions.
	failure error

	ticks     int
	startHeap uint64
}

func newHooks(ctx context.Context, env rendering.Environment, spec rendering.Release, program *splice.Program) *hooks {
	h := &hooks{ctx: ctx, env: env, spec: spec, startHeap: liveHeap()}
	h.run = program.NewRun(splice.Hooks{Draw: h.draw, Lookup: h.lookup, Tick: h.tick})
	return h
}

func (h *hooks) fail(err error) error {
	h.failure = err
	return err
}

func (h *hooks) draw(call generated.Call) (generated.Value, error) {
	call.Release = h.spec.ID
	return h.env.Draw(call)
}

func (h *hooks) lookup(template string, query cluster.Query) (map[string]any, error) {
	answer, err := h.env.Lookup(h.ctx, cluster.Ask{Query: query, Release: h.spec.ID, Template: template, ReleaseNamespace: h.spec.Namespace})
	if err != nil {
		return nil, h.fail(fmt.Errorf("lookup in %s: %w", template, err))
	}
	return copyMap(answer), nil
}

// Helm buffers a template's output out of our sight, so a runaway one shows
// only as memory. The allowance leaves room for other stages' work.
const (
	ticksPerCheck = 64
	heapAllowance = 2 << 30
)

func (h *hooks) tick() error {
	if h.ticks++; h.ticks%ticksPerCheck != 0 {
		return nil
	}
	if h.ctx.Err() != nil {
		return h.fail(context.Cause(h.ctx))
	}
	if liveHeap() > h.startHeap+heapAllowance {
		return h.fail(rendering.ErrTooLarge)
	}
	return nil
}

func liveHeap() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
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
	if c.query.APIVersion == splice.HookAPIVersion {
		answer, err := c.hooks.run.Hook(c.query.Kind, name)
		return &unstructured.Unstructured{Object: answer}, err
	}
	c.query.Name = name
	answer, err := c.hooks.lookup(unsplicedTemplate, c.query)
	return &unstructured.Unstructured{Object: answer}, err
}

func (c *client) List(context.Context, metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	answer, err := c.hooks.lookup(unsplicedTemplate, c.query)
	list := &unstructured.UnstructuredList{}
	list.SetUnstructuredContent(answer)
	return list, err
}

// Only the render that recovers Helm's wording of an error calls lookup directly.
const unsplicedTemplate = "a template"
