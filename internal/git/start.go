package git

import (
	"context"
	"strings"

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
	if name, isTracking := strings.CutPrefix(branch, "origin/"); isTracking {
		return fault.Errorf(fault.Options, "--start-from takes a branch's own name, and reads origin's copy by itself; write %s", name)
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

// pushedMark in the reflog says that origin had the commit, once `git fetch --prune` has removed the other evidence.
const pushedMark = " (pushed)"

// hasEnded reports whether a local branch that origin lacks is that of a pull request which is over.
func (d *Destination) hasEnded(local, tracked objects.ID) bool {
	if d.isPushed(local, tracked) {
		return true
	}
	if local.IsZero() {
		return false
	}
	to, note := d.checkout.git.LastMove(d.ref)
	return to == local.String() && strings.HasSuffix(note, pushedMark)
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
