// Package budget bounds what one render of a chart may take: loops, recursion, memory
// and what each template function makes. Go cannot recover from a full stack or a
// full heap, so these are refused before they happen. docs/limits.md lists the limits.
package budget

import (
	"context"
)

// Exceeded is the error for a limit that was passed.
type Exceeded string

func (e Exceeded) Error() string { return string(e) }

const (
	mostRounds = 5_000_000
	errRounds  = Exceeded("the chart's loops pass the limit of 5,000,000 rounds; look for a loop that is far too long")
	mostCalls  = 1_000_000
	errCalls   = Exceeded("the chart's templates call each other more than the limit of 1,000,000 times; look for a recursion that never ends")
	mostDepth  = 5_000
	errDepth   = Exceeded("templates are nested deeper than the limit of 5,000; look for a template that includes itself, or a value that passes itself to tpl")
	// mostIncludes is Helm's own limit.
	mostIncludes = 1_001
	errIncludes  = Exceeded("a template is nested in itself through include more than the 1,000 times that Helm allows; look for a recursion that never ends")
	mostDraws    = 50_000
	errDraws     = Exceeded("the chart generates more than the limit of 50,000 values; look for a loop that is far too long")
	mostDrawn    = 2 << 20
	errDrawn     = Exceeded("the chart asks for more random text than the limit of 2 MiB; lower the count")
)

const stepsPerLook = 64

// Budget is for one render, on one goroutine.
type Budget struct {
	ctx context.Context //nolint:containedctx // Template functions are called with none.

	steps, rounds, calls, depth, draws, drawn, printed int
	// made counts bytes, including those that are garbage by now.
	made, nextLook int
	startHeap      uint64
	// included counts the open includes of each template.
	included map[string]int
}

// New starts a render, which also stops when ctx ends.
func New(ctx context.Context) *Budget {
	return &Budget{ctx: ctx, nextLook: madeBeforeBlame, startHeap: liveHeap(), included: map[string]int{}}
}

func (b *Budget) step() error {
	if b.steps++; b.steps%stepsPerLook != 0 {
		return nil
	}
	return context.Cause(b.ctx)
}

// Round counts one round of a loop.
func (b *Budget) Round() error {
	if b.rounds++; b.rounds > mostRounds {
		return errRounds
	}
	return b.step()
}

// Enter counts a template that may call others, and that takes as much stack as some plain ones.
func (b *Budget) Enter(levels int) error {
	if b.depth += levels; b.depth > mostDepth {
		return errDepth
	}
	if b.calls++; b.calls > mostCalls {
		return errCalls
	}
	// Each level may hold what a method such as Files.Get made, which nothing counts.
	if b.depth > depthBeforeBlame {
		return b.checkHeap()
	}
	return b.step()
}

// Leave undoes Enter's depth.
func (b *Budget) Leave(levels int) { b.depth -= levels }

// EnterInclude counts an include of a named template.
func (b *Budget) EnterInclude(name string) error {
	if b.included[name]++; b.included[name] > mostIncludes {
		return errIncludes
	}
	return nil
}

// LeaveInclude undoes EnterInclude.
func (b *Budget) LeaveInclude(name string) { b.included[name]-- }

// Depth is how many levels are open.
func (b *Budget) Depth() int { return b.depth }

// Draw counts a generated value, of a length if the chart chose that, and made from some arguments.
func (b *Budget) Draw(length int, args []any) error {
	if b.draws++; b.draws > mostDraws {
		return errDraws
	}
	if b.drawn += min(length, mostDrawn+1); b.drawn > mostDrawn {
		return errDrawn
	}
	size, err := weigh(args)
	if err != nil {
		return err
	}
	return b.Made(length + int(size))
}
