package remotebase

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/git"
	"github.com/rendergate/rendergate/internal/source"
)

// timed holds each request for a commit's files to the URL's timeout, which is zero if there is none.
type timed struct {
	*git.Files
	timeout time.Duration
}

type lateError time.Duration

func (e lateError) Error() string {
	return fmt.Sprintf("the repository did not arrive within the URL's timeout of %s; raise it", time.Duration(e))
}

func (t timed) limit(ctx context.Context) (context.Context, context.CancelFunc) {
	if t.timeout <= 0 {
		return ctx, func() {}
	}
	return context.WithTimeoutCause(ctx, t.timeout, lateError(t.timeout))
}

func explainTimeout(limited context.Context, err error) error {
	if late, isLate := errors.AsType[lateError](context.Cause(limited)); isLate && err != nil {
		return fault.Mark(fault.Temporary, late)
	}
	return err
}

// List may fetch a submodule.
func (t timed) List(ctx context.Context, folder string) ([]source.Entry, error) {
	ctx, cancel := t.limit(ctx)
	defer cancel()
	entries, err := t.Files.List(ctx, folder)
	return entries, explainTimeout(ctx, err)
}

func (t timed) Fetch(ctx context.Context, names []string) error {
	ctx, cancel := t.limit(ctx)
	defer cancel()
	return explainTimeout(ctx, t.Files.Fetch(ctx, names))
}
