package promotion

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/fleet"
	"github.com/rendergate/rendergate/internal/git"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/internal/phrase"
	"github.com/rendergate/rendergate/internal/secrets"
	"github.com/rendergate/rendergate/internal/stage"
	"github.com/rendergate/rendergate/internal/workspace"
)

// This file finds the promotion whose source --from or a rollback takes. It is found
// once, so that a retry promotes the same.

func (p promoter) findEarlier(ctx context.Context, target fleet.Target, location workspace.Location) (*stage.Earlier, error) {
	switch {
	case p.options.Action == RollBack:
		return p.findOwn(ctx, target, location)
	case p.options.From != "":
		return p.findSibling(ctx, target, location)
	}
	return nil, nil
}

func (p promoter) findSibling(ctx context.Context, target fleet.Target, own workspace.Location) (*stage.Earlier, error) {
	sibling, err := target.Sibling(p.options.From)
	if err != nil {
		return nil, fault.Mark(fault.Options, err)
	}
	location, err := p.workspace.OpenLocation(ctx, sibling, git.ReadOnly)
	if err != nil {
		return nil, err
	}
	if !target.OnBranch && location.Destination.SharesBranch(own.Destination) {
		location.Destination = own.Destination // With --push, only that one has origin's commits.
	}
	locked, err := location.ReadLock(ctx, location.Destination.Tip())
	switch {
	case err != nil:
		return nil, err
	case locked == nil && !p.workspace.Options.Served && !sibling.Root.Exists(sibling.Dir()):
		return nil, fault.Errorf(fault.Options, "--from %s: there is no stage %s, and %s has no lock; `rendergate stages` lists the stages", p.options.From, sibling.Name(), sibling.Destination())
	case locked == nil:
		return nil, fault.Errorf(fault.Options, "--from %s: %s was never promoted to %s; promote it first, or check --out and --branch", p.options.From, sibling.Name(), sibling.Destination())
	case locked.Stage != sibling.Names.Path:
		return nil, fault.Errorf(fault.Options, "--from %s: %s holds stage %s, not %s; check --out and --root", p.options.From, sibling.Destination(), locked.Stage, sibling.Name())
	case !locked.Source.IsCommitted() && p.options.Stage.Source == "":
		return nil, fault.Errorf(fault.Refused, "--from %s: %s was promoted from uncommitted changes, so no commit holds what it runs; "+
			"commit the source and promote it again", p.options.From, sibling.Name())
	}
	return &stage.Earlier{Lock: locked}, nil
}

func (p promoter) findOwn(ctx context.Context, target fleet.Target, location workspace.Location) (*stage.Earlier, error) {
	current, err := location.ReadLock(ctx, location.Destination.Tip())
	switch {
	case err != nil:
		return nil, err
	case current == nil:
		return nil, fault.Errorf(fault.Options, "%s has no lock, so %s has no promotion to roll back; check the stage's path, --out and --branch. "+
			"To bring back a folder that was removed, `git revert` that commit", target.Destination(), target.Name())
	case current.Stage != target.Names.Path:
		return nil, target.OtherStageError(current.Stage)
	}
	var found workspace.Promotion
	if p.options.To != "" {
		found, err = promotionAt(ctx, target, location, p.options.To)
	} else {
		found, err = latestOther(ctx, target, location, current)
	}
	if err != nil {
		return nil, err
	}
	if !found.Lock.Source.IsCommitted() {
		return nil, fault.Errorf(fault.Refused, "promotion %s of %s came from uncommitted changes, so no commit holds its source; "+
			"name another with --to. `rendergate status --history` lists them", phrase.ShortCommit(found.Commit.ID()), target.Name())
	}
	return &stage.Earlier{Lock: found.Lock, RollsBackTo: found.Commit.ID()}, nil
}

func promotionAt(ctx context.Context, target fleet.Target, location workspace.Location, revision string) (workspace.Promotion, error) {
	const listed = "`rendergate status --history` lists the stage's promotions"
	commit, err := location.Destination.Find(ctx, revision)
	if err != nil {
		return workspace.Promotion{}, fault.Mark(fault.Options, fmt.Errorf("--to: %w. %s", err, listed))
	}
	locked, err := location.ReadLock(ctx, commit)
	if err == nil && (locked == nil || locked.Stage != target.Names.Path) {
		err = fault.Errorf(fault.Options, "--to %s: that commit has no lock of %s in %s. %s, and `promote --source` takes a commit of the source",
			revision, target.Name(), location.Folder, listed)
	}
	return workspace.Promotion{Commit: commit, Lock: locked}, err
}

func latestOther(ctx context.Context, target fleet.Target, location workspace.Location, current *lock.Lock) (workspace.Promotion, error) {
	for promotion, err := range location.Promotions(ctx, current.Stage) {
		if err != nil || !sameInputs(promotion.Lock, current) {
			return promotion, err
		}
	}
	return workspace.Promotion{}, fault.Errorf(fault.Options, "%s has no earlier promotion in %s with another source or other carried inputs, so there is nothing to roll back to; "+
		"promote an older commit with --source, or take the stage out with `rendergate remove`", target.Name(), target.Destination())
}

// sameInputs goes by content, so a promotion that only rotated a password, followed the cluster
// or recorded another commit of the same files is passed over.
func sameInputs(one, other *lock.Lock) bool {
	return maps.Equal(one.Source.Files, other.Source.Files) && slices.Equal(one.Source.Remotes, other.Source.Remotes) &&
		reflect.DeepEqual(one.Charts, other.Charts) && inputs.Equal(one.PublicCarried(), other.PublicCarried())
}

// secretDataWarnings are for a rollback. A password that the source itself holds, as in an encrypted values file, goes back with it.
func secretDataWarnings(changes []secrets.Change) []string {
	var changed []string
	for _, change := range changes {
		for _, field := range change.Fields {
			if change.Kind == "Secret" && field.Hidden && field.Change == string(diff.Changed) {
				changed = append(changed, change.Name+" "+field.Path)
			}
		}
	}
	if len(changed) == 0 {
		return nil
	}
	return []string{"the earlier source changes the Secret " + phrase.Some(changed) + "; if that is a password which the source holds and which has been rotated, this brings the old one back"}
}
