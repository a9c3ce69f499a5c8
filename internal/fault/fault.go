// Package fault sorts errors by what their reader should do next.
package fault

import (
	"context"
	"errors"
	"fmt"
)

// Kind is spelt as results give it.
type Kind string

// The kinds.
const (
	// Options means that a flag, a variable or a credential of this run must change.
	Options Kind = "options"
	// Source means that something in a repository must change: the stage, a chart or the output folder.
	Source Kind = "source"
	// Refused means that a guard stopped the run, and the message has the ways out.
	Refused Kind = "refused"
	// Temporary means that the same run may succeed later.
	Temporary Kind = "temporary"
)

type marked struct {
	error
	kind Kind
}

func (m *marked) Unwrap() error { return m.error }

// Mark gives err a kind, unless it has one: the code nearest to the cause knows
// best. The message stays as it is, and nil stays nil.
func Mark(kind Kind, err error) error {
	if err == nil || KindOf(err) != "" {
		return err
	}
	return &marked{error: err, kind: kind}
}

// Errorf is fmt.Errorf and Mark.
func Errorf(kind Kind, format string, args ...any) error {
	return Mark(kind, fmt.Errorf(format, args...))
}

// Reword gives an error of err's kind that has only the new message, for when
// the old one must not be shown.
func Reword(err error, message string) error {
	return &marked{error: errors.New(message), kind: KindOf(err)}
}

// KindOf gives "" for an error that nothing has marked. Running out of time, or
// being cancelled, is temporary without a mark.
func KindOf(err error) Kind {
	if found, isMarked := errors.AsType[*marked](err); isMarked {
		return found.kind
	}
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) {
		return Temporary
	}
	return ""
}
