package kustomize

import (
	"context"
	"slices"

	"github.com/rendergate/rendergate/internal/build"
	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/object"
)

// withClusterKinds knows kinds that the stage's own CRDs make cluster-wide,
// which no cluster knows before the first apply.
type withClusterKinds struct {
	build.Environment
	kinds []build.Kind
}

func (w withClusterKinds) Scope(ctx context.Context, apiVersion, kind string) (cluster.Scope, error) {
	scope, err := w.Environment.Scope(ctx, apiVersion, kind)
	if defines(w.kinds, object.NewID(apiVersion, kind, "", "")) {
		scope = cluster.ScopeCluster
	}
	return scope, err
}

func defines(kinds []build.Kind, id object.ID) bool {
	return slices.ContainsFunc(kinds, func(kind build.Kind) bool { return kind.Group == id.Group && kind.Kind == id.Kind })
}

// misplacedKinds gives the output's cluster-wide kinds, if a chart's object of one was given a namespace.
func misplacedKinds(output *build.Output) []build.Kind {
	if output == nil {
		return nil
	}
	kinds := slices.DeleteFunc(slices.Clone(output.Kinds), func(kind build.Kind) bool { return kind.Scope != cluster.ScopeCluster })
	for id, origin := range output.Origins {
		if id.Namespace != origin.Rendered.Namespace && defines(kinds, id) {
			return kinds
		}
	}
	return nil
}
