package git

import (
	"context"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/git/objects"
	"github.com/rendergate/rendergate/internal/phrase"
)

// checkOvertaken refuses to go on if the files of a commit were given other content while an outage
// held its push up. That promotion is the newer one, and a commit rebuilt on top would undo it.
func (d *Destination) checkOvertaken(ctx context.Context, commit *Revision, prepared *draft) error {
	tip, err := d.fetchBranch(ctx, d.local)
	if err != nil || tip.IsZero() {
		return err
	}
	theirs, err := d.objects.At(tip)
	if err != nil {
		return err
	}
	for _, path := range prepared.paths {
		var ids []objects.ID
		for _, snapshot := range []objects.Snapshot{theirs, d.Tip().snapshot, commit.snapshot} {
			file, err := snapshot.Store.Find(ctx, snapshot.Root, path)
			if err != nil {
				return err
			}
			ids = append(ids, file.ID)
		}
		if now, before, ours := ids[0], ids[1], ids[2]; now != before && now != ours {
			return fault.Errorf(fault.Refused, "while an outage of %s held up the push, someone else changed %s on %s, which is now at %s; "+
				"nothing was pushed, so run this again only if it should replace their change", d.pushTo.Shown, path, d.Branch(), phrase.ShortCommit(tip.String()))
		}
	}
	return nil
}
