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
	request := p.options.Request
	changedUnderIt := m.replanned && request.AwaitCaller != nil
	if !changedUnderIt && !request.IsRetry {
		return nil
	}
	latest, err := latestEdit(ctx, m)
	if err != nil || latest == nil {
		return err
	}
	// Only a server's commit tells when it was asked for. Any other that landed during this run counts as newer.
	isNewer := changedUnderIt || latest.Time().After(request.Received)
	if received, err := time.Parse(time.RFC3339Nano, latest.Trailer(receivedTrailer)); err == nil {
		isNewer = received.After(request.Received)
	}
	if !isNewer {
		return nil
	}
	return fault.Errorf(fault.Refused, "while this request was held up, the newer commit %s changed %s, so nothing was pushed; "+
		"to replace that promotion, send this one with a new id", phrase.ShortCommit(latest.ID()), m.target.Destination())
}

// latestEdit gives the commit that last wrote the stage's lock, the tip if the lock was deleted, or nil.
func latestEdit(ctx context.Context, m *member) (*git.Revision, error) {
	d := m.location.Destination
	for edit, err := range d.Edits(ctx, m.location.LockPath()) {
		return edit, err
	}
	last, err := d.LastVersion(ctx, m.location.LockPath())
	if err != nil || last == nil {
		return nil, err
	}
	return d.Tip(), nil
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
