package kustomize

import (
	"context"
	"slices"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/rendering"
)

// withClusterKinds knows kinds that the stage's own CRDs make cluster-wide,
// which no cluster knows before the first apply.
type withClusterKinds struct {
	rendering.Environment
	kinds []cluster.Kind
}

func (w withClusterKinds) Scope(ctx context.Context, apiVersion, kind string) (cluster.Scope, error) {
	scope, err := w.Environment.Scope(ctx, apiVersion, kind)
	if defines(w.kinds, object.NewID(apiVersion, kind, "", "")) {
		scope = cluster.ScopeCluster
	}
	return scope, err
}

func defines(kinds []cluster.Kind, id object.ID) bool {
	return slices.ContainsFunc(kinds, func(kind cluster.Kind) bool { return kind.Group == id.Group && kind.Kind == id.Kind })
}

// misplacedKinds gives the output's cluster-wide kinds, if a chart's object of one was given a namespace.
func misplacedKinds(output *rendering.Output) []cluster.Kind {
	if output == nil {
		return nil
	}
	kinds := slices.DeleteFunc(slices.Clone(output.Kinds), func(kind cluster.Kind) bool { return kind.Scope != cluster.ScopeCluster })
	for id, origin := range output.Origins {
		if id.Namespace != origin.Rendered.Namespace && defines(kinds, id) {
			return kinds
		}
	}
	return nil
}
