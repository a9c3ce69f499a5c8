// Package render runs Helm 3 or Helm 4 in process: a chart, values and a cluster give
// manifests, as `helm template` gives them.
//
// Its signatures use internal types on purpose. Other programs use package step.
package render

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"sync"

	"helm.sh/helm/v3/pkg/chart"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"github.com/rendergate/rendergate/internal/chartstore"
	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/memo"
	"github.com/rendergate/rendergate/internal/rendering"
	"github.com/rendergate/rendergate/internal/templates"
)

const chartsKept = 64

// Renderer keeps what it has learnt about charts. It is safe for concurrent use.
type Renderer struct {
	compiled *memo.Table[*chart.Chart, *compiled]
	schemas  *schemas
}

// New takes a function that downloads what a values schema refers to.
func New(fetch func(ctx context.Context, url string) ([]byte, error)) *Renderer {
	return &Renderer{compiled: memo.Keeping[*chart.Chart, *compiled](chartsKept), schemas: newSchemas(fetch)}
}

// Release is a chart with its values, ready to render any number of times.
type Release struct {
	spec     rendering.Release
	compiled *compiled
	helm     helm
	resolved *resolved
	absent   []chartstore.AbsentFile
	// validate runs beside the first render, since compiling a schema is slow.
	validate func() error
}

// Prepare resolves the chart's dependencies for the values. It changes neither.
func (r *Renderer) Prepare(ctx context.Context, loaded *chartstore.Chart, spec rendering.Release) (*Release, error) {
	prepared := &Release{spec: spec, compiled: r.compile(loaded.Helm), helm: helmOf(spec.Helm), absent: loaded.Absent}
	err := checkUnread(loaded.Absent, prepared.compiled.texts)
	if err != nil {
		return nil, err
	}
	if prepared.resolved, err = prepared.compiled.resolve(prepared.helm, spec.Values, true); err != nil {
		return nil, err
	}
	prepared.validate = sync.OnceValue(func() error { return r.schemas.validate(ctx, prepared.resolved.schemas, prepared.resolved.values) })
	go func() { _ = prepared.validate() }()
	return prepared, nil
}

// Render checks the values against the schemas, and asks env for capabilities,
// lookups and generated values. It stops soon after ctx ends, unless the chart
// is inside one very long function call.
func (r *Release) Render(ctx context.Context, env rendering.Environment) (*rendering.Rendered, error) {
	rendered, err := r.render(ctx, env)
	// Values that break the schema explain a failed render better than its own error.
	if invalid := r.validate(); invalid != nil {
		return nil, invalid
	}
	return rendered, err
}

func (r *Release) render(ctx context.Context, env rendering.Environment) (*rendering.Rendered, error) {
	found, err := env.Capabilities(ctx, r.spec.ID)
	if err != nil {
		return nil, err
	}
	capabilities, err := r.capabilities(found)
	if err != nil {
		return nil, err
	}
	if wanted := r.compiled.original.Metadata.KubeVersion; wanted != "" && !chartutil.IsCompatibleRange(wanted, capabilities.kubeVersion) {
		return nil, fmt.Errorf("chart requires kubeVersion: %s which is incompatible with Kubernetes %s; "+
			"use another chart version, or set kubeVersion in the helmCharts entry", wanted, capabilities.kubeVersion)
	}
	name, err := r.name(ctx, env)
	if err != nil {
		return nil, err
	}
	files, rendered, err := r.execute(ctx, env, name, capabilities, r.compiled.listsVersions)
	if err != nil {
		return nil, err
	}
	if err := r.checkHealthy(found, rendered.APIVersions); err != nil {
		return nil, err
	}
	rendered.Documents, err = r.documents(files)
	return rendered, err
}

// execute notes which API versions the chart tests for, unless it needs the list itself.
func (r *Release) execute(ctx context.Context, env rendering.Environment, name string, capabilities capabilities, needsList bool) (map[string]string, *rendering.Rendered, error) {
	rendered := &rendering.Rendered{APIVersions: cluster.APIVersionsRead{All: needsList}}
	seen := capabilities.whole
	if !needsList {
		seen = capabilities.watch(&rendered.APIVersions)
	}
	hooks := r.hooks(ctx, env)
	files, err := hooks.renderStubs(r.helm, r.compiled.program, r.resolved, r.scope(name, seen))
	if err := checkUnread(r.absent, hooks.inline()); err != nil {
		return nil, nil, err
	}
	_, isRunaway := errors.AsType[*templates.Runaway](err)
	switch {
	case hooks.failure != nil:
		return nil, nil, hooks.failure
	case err != nil && ctx.Err() != nil:
		return nil, nil, context.Cause(ctx)
	case !needsList && (listsVersions(hooks.inline()) || failedOnWatching(err, seen)):
		return r.execute(ctx, env, name, capabilities, true)
	case isRunaway:
		return nil, nil, err
	case err != nil:
		return nil, nil, r.explain(ctx, env, r.scope(name, capabilities.whole), err)
	}
	rendered.Checksums, rendered.WordHashes = hooks.run.Checksums, hooks.run.WordHashes
	return files, rendered, nil
}

func (r *Release) hooks(ctx context.Context, env rendering.Environment) *hooks {
	return &hooks{ctx: ctx, env: env, spec: r.spec}
}

// scope gives each render a copy of the values, since templates may change them.
func (r *Release) scope(name string, capabilities any) scope {
	return scope{capabilities: capabilities, values: copyMap(r.resolved.values), release: map[string]any{
		"Name": name, "Namespace": r.spec.EffectiveNamespace(), "Service": "Helm",
		"IsUpgrade": r.spec.Upgrade, "IsInstall": !r.spec.Upgrade, "Revision": 1,
	}}
}

// explain has Helm's engine run the templates itself, so that the message is Helm's own.
// That is not bounded, but it fails where the bounded render did.
func (r *Release) explain(ctx context.Context, env rendering.Environment, top scope, failure error) error {
	if plain, err := r.compiled.resolve(r.helm, r.spec.Values, false); err == nil {
		if _, err := plain.execute(top, r.hooks(ctx, env)); err != nil {
			failure = err
		}
	}
	return fmt.Errorf("%s\n%s", failure.Error(), r.helm.advice(failure))
}

// readsChartScope finds, outside quotes, a field that the engine would give a
// nameTemplate and Helm does not. The values are empty for both.
var readsChartScope = regexp.MustCompile(`\{\{(?:[^}"]|"[^"]*")*\.(Capabilities|Chart|Release|Template)\.\w`)

func (r *Release) name(ctx context.Context, env rendering.Environment) (string, error) {
	name := r.spec.Name
	switch {
	case name != "" && r.spec.NameTemplate != "":
		return "", errors.New("the entry has both releaseName and nameTemplate; remove one")
	case readsChartScope.MatchString(r.spec.NameTemplate):
		return "", errors.New("Helm gives a nameTemplate no chart, release or values to read; write the name out, or use only functions")
	case r.spec.NameTemplate != "":
		// As a chart of its own, so that a random name is recorded like any other value.
		naming := compileChart(&chart.Chart{
			Metadata:  &chart.Metadata{Name: "entry"},
			Templates: []*chart.File{{Name: "nameTemplate", Data: []byte(r.spec.NameTemplate)}},
		})
		prepared, err := naming.resolve(r.helm, nil, true)
		if err != nil {
			return "", err
		}
		files, err := r.hooks(ctx, env).renderStubs(r.helm, naming.program, prepared, scope{})
		if err != nil {
			return "", fmt.Errorf("%w; correct the entry's nameTemplate", err)
		}
		name = files["entry/nameTemplate"]
	case name == "":
		name = "release-name"
	}
	if err := chartutil.ValidateReleaseName(name); err != nil {
		return "", fmt.Errorf("release name %q: %w; correct the entry's releaseName", name, err)
	}
	return name, nil
}
