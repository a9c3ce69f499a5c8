// Package rendering holds what one render asks of the world, and what it gives.
package rendering

import (
	"context"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/inputs"
)

// Environment answers everything that a render asks of the world outside its source.
// Callers must not change the answers.
type Environment interface {
	Capabilities(ctx context.Context, release string) (cluster.Capabilities, error)
	Scope(ctx context.Context, apiVersion, kind string) (cluster.Scope, error)
	Lookup(ctx context.Context, ask cluster.Ask) (map[string]any, error)
	// Names lists the objects called ask.Name plus a Kustomize hash.
	Names(ctx context.Context, ask cluster.Ask) ([]cluster.Listed, error)
	Draw(call generated.Call) (generated.Value, error)
	// Sets gives the --set and --set-string options.
	Sets() []inputs.Set
	IsOffline() bool
}
