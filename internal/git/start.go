package git

import (
	"context"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/git/objects"
)

// This file lets a missing branch start from another, as the branch of a pull request must.

// startingFrom gives d a branch to start from, unless the name is empty.
func (d *Destination) startingFrom(branch string) error {
	if branch == "" {
		return nil
	}
	ref, err := branchRef(branch)
	if err != nil {
		return err
	}
	if ref == d.ref {
		return fault.Errorf(fault.Options, "--branch and --start-from are both %s; give the pull request a branch of its own", d.Branch())
	}
	d.start = &Destination{
		opts: d.opts, config: d.config, access: d.access, checkout: d.checkout, ref: ref,
		objects: d.objects, upstream: d.upstream, pushTo: d.pushTo, isStart: true,
	}
	return nil
}

// Start is the branch that this one starts from, or nil. It is only for reading.
func (d *Destination) Start() *Destination { return d.start }

// IsUnstarted reports whether the branch does not exist yet, and Tip is that of Start.
func (d *Destination) IsUnstarted() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.unstarted
}

// firstCommit gives the empty commit with which a missing Start begins.
func (d *Destination) firstCommit(people objects.Commit, sign objects.Sign) (*Revision, error) {
	people.Message = "Start " + d.start.Branch() + "\n"
	made, err := objects.BuildEmpty(people, sign)
	if err != nil {
		return nil, err
	}
	return drafted(made, &draft{subject: "start"}, d.objects)
}

// publishStart makes sure that the pull request has a target, and that the remote has all that
// the branch's first commit rests on.
func (d *Destination) publishStart(ctx context.Context, prepared *draft) error {
	isOnlyLocal := d.access == Push && d.start.remote.IsZero()
	if prepared.first == nil && !isOnlyLocal {
		return nil
	}
	return d.start.Publish(ctx, prepared.first)
}
