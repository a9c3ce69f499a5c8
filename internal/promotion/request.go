package promotion

import (
	"context"
	"slices"
	"time"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/git"
	"github.com/rendergate/rendergate/internal/phrase"
	"github.com/rendergate/rendergate/internal/stage"
)

// This file is what a promotion does for a server, whose callers send a request again and again:
// it is served once, pushes only while its caller waits, and undoes no newer promotion.

// These trailers mark a commit with the request that made it.
const (
	requestTrailer  = "Rendergate-Request"
	receivedTrailer = "Rendergate-Received"
)

// Request is a server's request. It is zero for any other run.
type Request struct {
	// Name identifies it. A branch that has served it is left as it is.
	Name string
	// Received is when it first came, and IsRetry whether it has been tried before.
	Received time.Time
	IsRetry  bool
	// AwaitCaller, if set, returns once the caller is waiting for the answer.
	AwaitCaller func(context.Context) error
}

// trailers end a commit message.
func (r Request) trailers() string {
	text := requestTrailer + ": " + r.Name
	if !r.Received.IsZero() {
		text += "\n" + receivedTrailer + ": " + r.Received.UTC().Format(time.RFC3339Nano)
	}
	return text
}

// endIfServed ends a branch that has a commit of this request already.
func (p promoter) endIfServed(ctx context.Context, b *branch) error {
	if p.options.Request.Name == "" {
		return nil
	}
	served, err := b.destination.FindTrailer(ctx, requestTrailer, p.options.Request.Name)
	if err != nil || served == nil {
		return err
	}
	result := Result{Status: Promoted, Branch: b.destination.Branch(), Commit: served.ID(), Pushed: true}
	if b.destination.IsUnstarted() {
		// Its pull request was merged and its branch deleted, so nothing is left to propose.
		served = b.destination.Tip()
		result = Result{Status: Unchanged, Branch: b.destination.Start().Branch(), Commit: served.ID()}
	}
	for _, m := range b.members {
		folder, err := m.location.Read(ctx, served)
		if err != nil {
			return err
		}
		m.result = result
		if folder.Lock != nil {
			m.result.Summary = stage.SummaryOfLock(folder.Lock)
		}
	}
	return nil
}

// refuseOvertaken stops a request that was held up, by its caller or by an outage, while a
// newer promotion changed the folder.
func (p promoter) refuseOvertaken(ctx context.Context, m *member) error {
	newer, err := p.options.Request.newerEdit(ctx, m)
	if err != nil || newer == nil {
		return err
	}
	return fault.Errorf(fault.Refused, "while this request was held up, the newer commit %s changed %s, so nothing was pushed; "+
		"to replace that promotion, send this one with a new id", phrase.ShortCommit(newer.ID()), m.target.Destination())
}

// newerEdit gives the commit that last wrote or deleted the stage's lock, if it is newer than the request.
// It reads the history, since two newer promotions can leave the folder just as it was.
func (r Request) newerEdit(ctx context.Context, m *member) (*git.Revision, error) {
	d, lockPath := m.location.Destination, m.location.LockPath()
	// Only a server's commit tells when it was asked for. Any other that landed during this run counts as newer.
	if r.AwaitCaller != nil && d.Tip().ID() != m.firstTip {
		edit, err := d.LastEdit(ctx, lockPath, m.firstTip)
		if err != nil || edit != nil && askedAt(edit, time.Now()).After(r.Received) {
			return edit, err
		}
	}
	if r.IsRetry {
		edit, err := d.LastEdit(ctx, lockPath, "")
		if err != nil || edit != nil && askedAt(edit, edit.Time()).After(r.Received) {
			return edit, err
		}
	}
	return nil, nil
}

// askedAt gives the time at which a server received the commit's request.
func askedAt(commit *git.Revision, otherwise time.Time) time.Time {
	if received, err := time.Parse(time.RFC3339Nano, commit.Trailer(receivedTrailer)); err == nil {
		return received
	}
	return otherwise
}

// awaitCaller comes before the pushes. The stages' time limit does not run meanwhile.
func (p promoter) awaitCaller(ctx context.Context, branches []*branch) {
	await := p.options.Request.AwaitCaller
	if await == nil || p.workspace.Options.DryRun || !slices.ContainsFunc(running(branches), (*branch).moves) {
		return
	}
	if err := await(ctx); err != nil {
		p.onBranches(ctx, branches, func(context.Context, *branch) error { return err })
	}
}
