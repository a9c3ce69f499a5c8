package api

// These tests import nothing internal, so they make only calls that another module can.

import (
	"context"
	"errors"
	"testing"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/rendergate/rendergate/kustomize"
	"github.com/rendergate/rendergate/render"
	"github.com/rendergate/rendergate/step"
	"github.com/rendergate/rendergate/test/check"
)

func TestAResultAddsUpItsStages(t *testing.T) {
	var result step.Result
	result.Add(step.StageResult{Verdict: step.Same}, step.StageResult{Verdict: step.Differs, Changed: true})
	check.Equal(t, "the verdict", result.Verdict, step.Differs)
	check.Equal(t, "the exit status", result.ExitStatus(), 1)
}

func TestSetValueTakesItsParsingAsAConstant(t *testing.T) {
	const typed, asString, literal = 0, 1, 2
	const assignment = "a=1,b=true"
	check.Equal(t, "--set", check.Value(render.SetValue(nil, assignment, typed))(t), map[string]any{"a": int64(1), "b": true})
	check.Equal(t, "--set-string", check.Value(render.SetValue(nil, assignment, asString))(t), map[string]any{"a": "1", "b": "true"})
	check.Equal(t, "--set-literal", check.Value(render.SetValue(nil, assignment, literal))(t), map[string]any{"a": "1,b=true"})
}

// Another module cannot make a root, so an error is all that it can get from Load.
func TestALoaderTakesNilArgumentsAndAnInferredRequest(t *testing.T) {
	loader := kustomize.NewLoader(nil, nil)
	request := zeroArgument(loader.Load)
	request.Dir = t.TempDir()
	_, err := loader.Load(t.Context(), request)
	check.Error(t, err, "outside the root")
}

func TestAChartRendersWithInferredTypes(t *testing.T) {
	const template = `kind: ConfigMap
metadata: {name: {{ .Release.Name }}}
data: {size: {{ .Values.size }}, region: {{ (lookup "v1" "ConfigMap" "shop" "site").region }}}`
	renderer := render.New(nil)
	loaded, spec := zeroArguments(renderer.Prepare)
	loaded.Helm = &chart.Chart{
		Metadata:  &chart.Metadata{APIVersion: "v2", Name: "web", Version: "1.0.0"},
		Templates: []*chart.File{{Name: "templates/settings.yaml", Data: []byte(template)}},
	}
	spec.Name, spec.Namespace, spec.Values = "blue", "shop", map[string]any{"size": "large"}
	check.Equal(t, "knowing size", renderer.Knows(loaded, "size"), true)
	check.Equal(t, "knowing colour", renderer.Knows(loaded, "colour"), false)

	release := check.Value(renderer.Prepare(t.Context(), loaded, spec))(t)
	rendered := check.Value(release.Render(t.Context(), environmentLike(zeroArgument(release.Render))))(t)
	check.Equal(t, "the documents", len(rendered.Documents), 1)
	check.Equal(t, "the template", rendered.Documents[0].Template, "web/templates/settings.yaml")
	check.Contains(t, rendered.Documents[0].Text, "name: blue", "size: large", "region: north")
}

func zeroArgument[A, R any](func(context.Context, A) (R, error)) (argument A) { return argument }

func zeroArguments[A, B, R any](func(context.Context, *A, B) (R, error)) (first *A, second B) {
	return new(A), second
}

// environment answers a render. Its type parameters stand for the types that it cannot name.
type environment[Capabilities, Scope, Ask, Listed, Call, Value, Set any] struct{}

func environmentLike[C, S, A, L, D, V, O any](interface {
	Capabilities(context.Context, string) (C, error)
	Scope(context.Context, string, string) (S, error)
	Names(context.Context, A) ([]L, error)
	Draw(D) (V, error)
	Sets() []O
}) environment[C, S, A, L, D, V, O] {
	return environment[C, S, A, L, D, V, O]{}
}

func (environment[C, _, _, _, _, _, _]) Capabilities(context.Context, string) (none C, err error) {
	return none, nil
}

func (environment[_, S, _, _, _, _, _]) Scope(context.Context, string, string) (unknown S, err error) {
	return unknown, nil
}

func (environment[_, _, A, _, _, _, _]) Lookup(context.Context, A) (map[string]any, error) {
	return map[string]any{"region": "north"}, nil
}

func (environment[_, _, A, L, _, _, _]) Names(context.Context, A) ([]L, error) { return nil, nil }

func (environment[_, _, _, _, D, V, _]) Draw(D) (none V, err error) {
	return none, errors.New("the chart draws nothing")
}

func (environment[_, _, _, _, _, _, O]) Sets() []O { return nil }

func (environment[_, _, _, _, _, _, _]) IsOffline() bool { return false }
