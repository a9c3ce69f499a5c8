// Package pipeline is the only code that renders a stage more than once.
package pipeline

import (
	"context"
	"errors"

	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/ledger"
	"github.com/rendergate/rendergate/internal/secrets"
	"github.com/rendergate/rendergate/internal/settle"
)

// Render is a settled render.
type Render struct {
	*settle.Result
	Warnings []string
	In       settle.Inputs
}

// Inputs are all that a render depends on.
type Inputs = settle.Inputs

// Run renders.
func Run(ctx context.Context, in Inputs) (*Render, error) {
	result, err := settle.Run(ctx, in)
	for range 8 {
		if errors.Is(err, generated.ErrNoSigningKey) {
			result, err = settle.Run(ctx, in)
		}
	}
	if err != nil {
		return nil, secrets.Explain(ctx, in, result.Asked, err)
	}
	return newRender(in, result), nil
}

func newRender(in Inputs, result *settle.Result) *Render {
	r := &Render{Result: result, In: in}
	for _, warning := range result.Warnings {
		r.Warnings = append(r.Warnings, r.Finder().Redact(warning))
	}
	return r
}

// Finder searches for what may be secret.
func (r *Render) Finder() *secrets.Net { return secrets.Known(r.In, r.Asked) }

// Traced is a render whose generated values are in order.
type Traced struct {
	*Render
	Outcome *ledger.Outcome
}

// Trace traces.
func Trace(ctx context.Context, fresh *Render, request ledger.Request) (*Traced, error) {
	request.Inputs = fresh.In
	request.Done = func(*settle.Result) (bool, error) { return false, nil }
	outcome, err := ledger.Produce(ctx, request)
	if err != nil {
		return nil, err
	}
	return &Traced{Render: newRender(outcome.Inputs, outcome.Result), Outcome: outcome}, nil
}
