package promotion

import (
	"context"
	"time"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/git"
	"github.com/rendergate/rendergate/internal/phrase"
)

// A promotion that was held up undoes no newer one. It is held up while it waits for a server's
// caller, while an outage delays its push, and until a server tries it again.

// delay is a time in which a stage was held up during this run.
type delay struct {
	// since is where the branch stood before.
	since string
	// paths are the files that nobody else may have changed.
	paths []string
}

// noteOutage is for a branch that moved while an outage held up its push.
func (b *branch) noteOutage() {
	for _, m := range b.members {
		// The lock counts even for a stage that had no change, since the next attempt would give it one.
		held := delay{since: b.destination.Tip().ID(), paths: []string{m.location.LockPath()}}
		for _, change := range b.changesOf(m) {
			held.paths = append(held.paths, change.Path)
		}
		m.delays = append(m.delays, held)
	}
}

func (p promoter) refuseOvertaken(ctx context.Context, m *member) error {
	newer, err := p.options.Request.newerEdit(ctx, m)
	if err != nil || newer == nil {
		return err
	}
	what, again := "promotion", "run this one again"
	if p.options.Request.Name != "" {
		what, again = "request", "send this one with a new id"
	}
	return fault.Errorf(fault.Refused, "while this %s was held up, the newer commit %s changed %s, so nothing was pushed; "+
		"to replace that promotion, %s", what, phrase.ShortCommit(newer.ID()), m.target.Destination(), again)
}

// newerEdit gives a commit that changed the stage while it was held up, and that was asked for later.
// It reads the history, since two newer promotions can leave the folder just as it was.
func (r Request) newerEdit(ctx context.Context, m *member) (*git.Revision, error) {
	d := m.location.Destination
	for _, held := range m.delays {
		if d.Tip().ID() == held.since {
			continue
		}
		for _, path := range held.paths {
			// Only a server's commit tells when it was asked for. Any other that landed during this run counts as newer.
			edit, err := d.LastEdit(ctx, path, held.since)
			if err != nil || edit != nil && askedAt(edit, time.Now()).After(r.Received) {
				return edit, err
			}
		}
	}
	if r.IsRetry {
		edit, err := d.LastEdit(ctx, m.location.LockPath(), "")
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
