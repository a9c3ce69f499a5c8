package transport

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/git/gitdir"
	"github.com/rendergate/rendergate/internal/git/objects"
	"github.com/rendergate/rendergate/internal/transfer"
)

// ErrMovedInOutage is gitdir.ErrMoved for a push that had failed before: someone else got in during the outage.
var ErrMovedInOutage = fmt.Errorf("%w during an outage", gitdir.ErrMoved)

// unanswered is the error of a push that was sent and got no report, so it may have landed.
type unanswered struct{ error }

func (u *unanswered) Unwrap() error { return u.error }

// Push never forces. It gives gitdir.ErrMoved, wrapped, if the ref is not at request.From.
//
// Each try first reads the ref, and sends the same commit only if the ref has not moved. So
// however many answers are lost, the commit lands once at most, and never over another.
func (r *Remote) Push(ctx context.Context, request PushRequest) error {
	if r.broken != nil {
		return r.broken
	}
	tries, mayHaveLanded := 0, false
	err := transfer.Retry(ctx, func() error {
		tries++
		err := r.transport.push(ctx, request)
		if _, isUnanswered := errors.AsType[*unanswered](err); isUnanswered {
			mayHaveLanded = true
		}
		return err
	})
	if err == nil {
		return nil
	}
	if mayHaveLanded {
		landed, checkErr := r.hasLanded(ctx, request)
		if checkErr != nil {
			return fault.Errorf(fault.Temporary, "the push of %s got no answer, so it may have landed; run the same command again once the host is back: %s", request.To, checkErr.Error())
		}
		if landed {
			return nil
		}
	}
	err = r.tellRaceFromRefusal(ctx, request, r.explain(ctx, "push to", err))
	if tries > 1 && errors.Is(err, gitdir.ErrMoved) {
		return r.explain(ctx, "push to", ErrMovedInOutage)
	}
	return err
}

// hasLanded reports whether the ref has the pushed commit, on which others may have built since.
func (r *Remote) hasLanded(ctx context.Context, request PushRequest) (bool, error) {
	// No branch gains this many commits between a push and its check.
	const depth = 1000
	listed, err := r.List(ctx, request.Ref)
	tip := listed.Refs[request.Ref]
	switch {
	case err != nil || tip.IsZero() || tip == request.From:
		return false, err
	case tip == request.To:
		return true, nil
	}
	since := objects.NewStore(nil, r)
	known := objects.Distinct([]objects.ID{request.From})
	if _, err := since.Fetch(ctx, objects.Request{Wants: []objects.ID{tip}, Haves: known, Depth: depth, Filter: objects.NoTrees}); err != nil {
		return false, err
	}
	reached, _ := since.Reaches([]objects.ID{tip}, request.To)
	return reached, nil
}

// tellRaceFromRefusal asks the ref itself, since servers word a lost race in many ways.
func (r *Remote) tellRaceFromRefusal(ctx context.Context, request PushRequest, err error) error {
	rejected, isRejected := errors.AsType[*RejectedError](err)
	if !isRejected || strings.Contains(rejected.Reason, "hook declined") {
		return err
	}
	listed, listErr := r.List(ctx, request.Ref)
	switch tip := listed.Refs[request.Ref]; {
	case fault.KindOf(listErr) == fault.Temporary:
		return listErr
	case listErr != nil:
		return err
	case tip == request.To:
		return nil
	case tip != request.From:
		return r.explain(ctx, "push to", gitdir.ErrMoved)
	case strings.Contains(rejected.Reason, ".lock': File exists"):
		return r.explain(ctx, "push to", fmt.Errorf("%w, or is being moved: %s", gitdir.ErrMoved, rejected.Reason))
	}
	return err
}
