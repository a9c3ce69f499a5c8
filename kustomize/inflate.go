package kustomize

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/rendering"
	"github.com/rendergate/rendergate/render"
)

// prepared is an entry with one set of values, and what it has rendered to.
type prepared struct {
	spec    rendering.Release
	release *render.Release
	results []*inflated
}

func (s *Stage) inflate(ctx context.Context, env rendering.Environment, e *entry, values map[string]any) (*inflated, error) {
	p, err := s.prepare(ctx, e, values)
	if err != nil {
		return nil, err
	}
	for _, result := range p.results {
		if result.answers.holdIn(ctx, env) {
			return result, nil
		}
	}
	answers := &transcript{Environment: env, release: e.id}
	if e.namespace == "" && !env.IsOffline() {
		answers.checkNamespace = func() error { return s.checkUndeclaredNamespace(ctx, env, e, p.spec) }
	}
	rendered, err := p.release.Render(ctx, answers)
	if err != nil {
		return nil, err
	}
	answers.read = rendered.APIVersions
	result, err := s.asResources(ctx, answers, e, rendered)
	if err != nil {
		return nil, err
	}
	if result.answers = answers; s.mayKeep(len(p.results)) {
		p.results = append(p.results, result)
	}
	return result, nil
}

func (s *Stage) prepare(ctx context.Context, e *entry, values map[string]any) (*prepared, error) {
	for _, p := range e.prepared {
		if reflect.DeepEqual(p.spec.Values, values) {
			return p, nil
		}
	}
	config := e.config
	p := &prepared{spec: rendering.Release{
		ID: e.id, Name: config.ReleaseName, NameTemplate: config.NameTemplate, Helm: s.source.Helm, Namespace: e.namespace, Values: values,
		KubeVersion: config.KubeVersion, APIVersions: config.ApiVersions,
		Upgrade: e.upgrade, IncludeCRDs: config.IncludeCRDs, SkipHooks: config.SkipHooks, SkipTests: config.SkipTests,
	}}
	var err error
	if p.release, err = s.loader.renderer.Prepare(ctx, e.chart, p.spec); err != nil {
		return nil, err
	}
	if s.mayKeep(len(e.prepared)) {
		e.prepared = append(e.prepared, p)
	}
	return p, nil
}

// transcript passes a chart's questions on and keeps the answers. A render is a
// pure function of those, so it can be reused wherever they all hold.
type transcript struct {
	rendering.Environment
	release      string
	capabilities cluster.Capabilities
	read         cluster.APIVersionsRead
	checks       []func(context.Context, rendering.Environment) bool
	// checkNamespace runs once, when the chart first looks in "default".
	checkNamespace func() error
}

func (t *transcript) holdIn(ctx context.Context, env rendering.Environment) bool {
	now, err := env.Capabilities(ctx, t.release)
	if err != nil || now.KubeVersion != t.capabilities.KubeVersion || !t.read.Same(now.APIVersions, t.capabilities.APIVersions) {
		return false
	}
	return !slices.ContainsFunc(t.checks, func(holds func(context.Context, rendering.Environment) bool) bool { return !holds(ctx, env) })
}

func (t *transcript) Capabilities(ctx context.Context, release string) (cluster.Capabilities, error) {
	var err error
	t.capabilities, err = t.Environment.Capabilities(ctx, release)
	return t.capabilities, err
}

func (t *transcript) Scope(ctx context.Context, apiVersion, kind string) (cluster.Scope, error) {
	scope, err := t.Environment.Scope(ctx, apiVersion, kind)
	t.checks = append(t.checks, func(ctx context.Context, env rendering.Environment) bool {
		now, err := env.Scope(ctx, apiVersion, kind)
		return err == nil && (now == cluster.ScopeCluster) == (scope == cluster.ScopeCluster)
	})
	return scope, err
}

func (t *transcript) Lookup(ctx context.Context, ask cluster.Ask) (map[string]any, error) {
	if check := t.checkNamespace; check != nil && ask.Namespace == "default" {
		t.checkNamespace = nil
		if err := check(); err != nil {
			return nil, err
		}
	}
	answer, err := t.Environment.Lookup(ctx, ask)
	t.checks = append(t.checks, func(ctx context.Context, env rendering.Environment) bool {
		now, err := env.Lookup(ctx, ask)
		return err == nil && reflect.DeepEqual(now, answer)
	})
	return answer, err
}

func (t *transcript) Draw(call generated.Call) (generated.Value, error) {
	value, err := t.Environment.Draw(call)
	t.checks = append(t.checks, func(_ context.Context, env rendering.Environment) bool {
		now, err := env.Draw(call)
		return err == nil && now.Text == value.Text && now.PrivateKey == value.PrivateKey
	})
	return value, err
}

// checkUndeclaredNamespace tells a chart that means "default" from one that got
// it as .Release.Namespace, by rendering it in a namespace that cannot exist.
func (s *Stage) checkUndeclaredNamespace(ctx context.Context, env rendering.Environment, e *entry, spec rendering.Release) error {
	spec.Namespace = undeclared
	release, err := s.loader.renderer.Prepare(ctx, e.chart, spec)
	if err != nil {
		return err
	}
	watch := &namespaceWatch{Environment: env, replay: generated.NewReplay(nil, true)}
	_, _ = release.Render(ctx, watch) // Only its questions matter.
	if watch.found == nil {
		return nil
	}
	return fmt.Errorf("it looks for a %s in the release's namespace, which nobody declared, so it could miss the live one; "+
		"set namespace in the helmCharts entry or the kustomization, or pass --namespace", watch.found.Kind)
}

const undeclared = "rendergate-undeclared"

type namespaceWatch struct {
	rendering.Environment
	replay *generated.Replay
	found  *cluster.Ask
}

func (w *namespaceWatch) Draw(call generated.Call) (generated.Value, error) {
	return w.replay.Draw(call)
}

func (w *namespaceWatch) Lookup(ctx context.Context, ask cluster.Ask) (map[string]any, error) {
	if ask.Namespace != undeclared {
		return w.Environment.Lookup(ctx, ask)
	}
	if scope, err := w.Scope(ctx, ask.APIVersion, ask.Kind); w.found == nil && (err != nil || scope != cluster.ScopeCluster) {
		w.found = &ask
	}
	return nil, nil
}
