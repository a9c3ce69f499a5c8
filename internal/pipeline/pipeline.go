// Package pipeline is the only code that renders a stage more than once. It has three loops:
//
//   - [Run] settles: it renders until the output is what the cluster would give after the apply.
//   - [Trace] probes: it renders with inputs changed, to learn what each one moves. A
//     search for a secret's text would miss every transformed copy.
//   - [Keep] replays: it renders and traces until each recorded value is back in its place.
package pipeline

import (
	"context"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/rendering"
	"github.com/rendergate/rendergate/internal/sops"
)

// Stage renders once.
type Stage interface {
	Build(ctx context.Context, env rendering.Environment) (*rendering.Output, error)
}

// Source is the files that a stage is made from.
type Source interface {
	// Ignored gives those that git ignores.
	Ignored(ctx context.Context) ([]IgnoredFile, error)
	// Decrypted gives, by name, the encrypted inputs that the renders so far have read.
	Decrypted() map[string]sops.File
	// Reload gives the stage with other contents for some, as in inputs.Request.Replaced.
	Reload(ctx context.Context, replaced map[string][]byte) (Stage, error)
}

// Inputs are all that a render depends on.
type Inputs struct {
	Stage  Stage
	Source Source
	// Cluster is called only if the stage needs one.
	Cluster func() (cluster.Cluster, error)
	// Namespace is where objects that name none are applied, if that is known.
	Namespace string
	Replay    *generated.Replay
	Sets      []inputs.Set
	// Committed gives the objects of the previous commit, which a chart may no
	// longer emit because they exist. It gets a render to compare with, and may be nil.
	Committed func(rendered []*object.Object) ([]*object.Object, error)

	// alterLive and alterOwn let a probe change each object that the cluster
	// gives, or that is laid over it. Nil from alterLive hides the object.
	alterLive func(fields map[string]any) map[string]any
	alterOwn  func(fields map[string]any) map[string]any
}

// Render is a settled render.
type Render struct {
	*rendering.Output
	// Asked has each distinct question that was asked while it settled.
	Asked []cluster.Asked
	// Read is what was learnt of the API versions meanwhile.
	Read cluster.APIVersionsRead
	// Cluster is nil if the stage needed none.
	Cluster cluster.Cluster
	// Abandoned are objects that a chart makes once and reads back, whose data has
	// changed in the cluster. Output follows the cluster, and so may lack them.
	Abandoned []object.ID
	// Environment builds Output again.
	Environment rendering.Environment
	// Warnings show no secret.
	Warnings []string

	in Inputs
	// unsettled is true if some of the own objects could not be laid over.
	unsettled bool
}

// Run gives a settled render. Its error shows no secret.
func Run(ctx context.Context, in Inputs) (*Render, error) {
	render, err := settle(ctx, in)
	if err != nil {
		return nil, hideSecretsIn(ctx, render, err)
	}
	hideSecretsInWarnings(ctx, render)
	return render, nil
}

// Replay gives what answered the render's draws.
func (r *Render) Replay() *generated.Replay { return r.in.Replay }
