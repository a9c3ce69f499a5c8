package promotion

import (
	"context"
	"slices"
	"time"

	"github.com/rendergate/rendergate/internal/stage"
)

// This file is what a promotion does for a server, whose callers send a request again and again:
// it is served once, and pushes only while its caller waits.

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
