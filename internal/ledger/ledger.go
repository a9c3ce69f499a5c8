// Package ledger decides which generated values a render uses and which the
// lock keeps. Above all, it never lets a committed password be replaced unasked.
package ledger

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/secrets"
	"github.com/rendergate/rendergate/internal/settle"
)

// Request is a render and the history that it must respect.
type Request struct {
	// Inputs need no Tape.
	settle.Inputs
	Recorded []generated.Value
	// Regenerate holds RELEASE, RELEASE:KEY or "all".
	Regenerate []string
	// Material is where the commit holds secret material, and SecretSets are the set values known to be secret.
	Material   secrets.Material
	SecretSets []inputs.Set
	// Keyless is true if the lock may hold only those private keys that a manifest shows.
	Keyless bool
	// Throwaway is true if the result is only compared, never written.
	Throwaway bool
	// InClear gives the committed objects, with those that we encrypted opened.
	InClear func(*settle.Result) ([]*object.Object, error)
	// Done reports whether a render needs no tracing, because nothing comes of it.
	Done func(*settle.Result) (bool, error)
}

// Outcome is a render with its generated values in order.
type Outcome struct {
	*settle.Result
	Inputs settle.Inputs
	// Trace is nil if Done said so. Values are then the recorded ones.
	Trace  *secrets.Trace
	Values []generated.Value
	// Replaced tells of each committed generated value that this render replaces.
	Replaced []string
	// Refusal is set if the render would replace a password unasked.
	Refusal  *Refusal
	Warnings []string
}

// Each round can reconnect one more link of a chain, such as a key, its CA and a certificate.
const mostRounds = 8

// Produce renders with the recorded values, wherever in the charts they have moved to.
func Produce(ctx context.Context, request Request) (*Outcome, error) {
	l := &ledger{request: request, values: slices.Clone(request.Recorded)}
	if err := l.dropRegenerated(); err != nil {
		return nil, err
	}
	for range mostRounds {
		outcome, again, err := l.round(ctx)
		if !again || err != nil {
			return outcome, err
		}
	}
	return nil, errors.New("the generated values cannot be matched to the chart; pass --regenerate RELEASE to make that release's anew")
}

type ledger struct {
	request Request
	// values are those that the next round replays.
	values []generated.Value
	// made are the new values of the last round.
	made []generated.Value
	// regenerated were dropped on request, and remade because their key was needed but not kept.
	regenerated, remade []generated.Value
	warnings            []string
}

func (l *ledger) round(ctx context.Context) (outcome *Outcome, again bool, err error) {
	in := l.request.Inputs
	in.Tape = generated.NewTape(l.values, l.request.Throwaway)
	in.Tape.Reuse(l.made)
	result, err := settle.Run(ctx, in)
	l.made = slices.DeleteFunc(in.Tape.All(), func(value generated.Value) bool { return !in.Tape.IsNew(value.ID) })
	if errors.Is(err, generated.ErrNoSigningKey) && len(in.Tape.Remade()) > 0 {
		l.remake(in.Tape.Remade())
		return nil, true, nil
	}
	if err != nil {
		return nil, false, secrets.Explain(ctx, in, result.Asked, err)
	}
	outcome = &Outcome{Result: result, Inputs: in, Values: l.values}
	if done, err := l.request.Done(result); done || err != nil {
		return outcome, false, err
	}
	if outcome.Trace, err = secrets.Follow(ctx, in, result, l.request.SecretSets...); err != nil {
		return nil, false, err
	}
	committed, err := l.request.InClear(result)
	if err != nil {
		return nil, false, err
	}
	r := newReview(l, outcome, committed)
	if r.remakeKeyless() || r.reconnect() || r.restoreReadBack() || r.dropUnshownKeys() {
		return nil, true, nil
	}
	if err := r.decide(); err != nil {
		return nil, false, err
	}
	outcome.Values = r.valuesToKeep()
	r.warnOfExposed(outcome.Values)
	outcome.Warnings = slices.Concat(l.warnings, outcome.Trace.Warnings)
	return outcome, false, nil
}

func (l *ledger) remake(values []generated.Value) {
	l.remade = append(l.remade, values...)
	l.drop(values)
}

func (l *ledger) drop(values []generated.Value) {
	dropped := func(value generated.Value) bool { return has(values, value.ID) }
	l.values, l.made = slices.DeleteFunc(l.values, dropped), slices.DeleteFunc(l.made, dropped)
}

func has(values []generated.Value, id generated.ID) bool {
	return slices.ContainsFunc(values, func(value generated.Value) bool { return value.ID == id })
}

func (l *ledger) dropRegenerated() error {
	for _, wish := range l.request.Regenerate {
		chosen, err := choose(l.request.Recorded, wish, l.request.Material)
		if err != nil {
			return err
		}
		for _, value := range chosen {
			if !has(l.regenerated, value.ID) {
				l.regenerated = append(l.regenerated, value)
			}
		}
	}
	l.drop(l.regenerated)
	return nil
}

func (l *ledger) warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(l.warnings, warning) {
		l.warnings = append(l.warnings, warning)
	}
}
