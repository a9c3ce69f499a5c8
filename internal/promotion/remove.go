package promotion

import (
	"fmt"
	"slices"

	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/fleet"
	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/internal/output"
	"github.com/rendergate/rendergate/internal/phrase"
	"github.com/rendergate/rendergate/internal/secrets"
	"github.com/rendergate/rendergate/internal/stage"
)

// planRemoval deletes a lock and the manifests that it lists, and nothing else. It needs no source and no key.
func planRemoval(target fleet.Target, folder *output.Folder) (*Plan, error) {
	locked := folder.Lock
	switch {
	case locked == nil:
		return nil, fault.Errorf(fault.Options, "%s has no committed lock, so nothing there is rendergate's to remove; `rendergate status` lists the folders that have one", target.Destination())
	case target.Names.Path != "" && locked.Stage != target.Names.Path:
		return nil, fault.Errorf(fault.Options, "%s holds stage %s, not %s; check --out", target.Destination(), locked.Stage, target.Names.Path)
	}
	emptied, err := folder.Plan(output.Claim{Lock: locked}, locked.Layout, nil)
	if err != nil {
		return nil, err
	}
	files, err := folder.Manifests(nil)
	if err != nil {
		return nil, err
	}
	var leaving []*output.File
	var staying []string
	for _, file := range files {
		if slices.Contains(emptied.Deletions, file.Name) {
			leaving = append(leaving, file)
		} else if len(file.Objects) > 0 {
			staying = append(staying, file.Name)
		}
	}
	describer := secrets.Describer{Material: secrets.NewMaterial(folder.SecretFields())}
	plan := &Plan{
		Summary: stage.SummaryOfLock(locked), Stage: locked.Stage, Changed: true, Changes: describer.Describe(diff.Objects(output.Objects(leaving), nil)),
		removed: append(emptied.Deletions, lock.FileName), uncommitted: locked.Source.Uncommitted, fingerprint: folder.Fingerprint(),
	}
	plan.Summary.Cluster, plan.Summary.UsesCluster = "", false
	if len(staying) > 0 {
		plan.Summary = plan.Summary.With(fmt.Sprintf("%s keeps %s, which the lock does not list; delete that with git if it should go too", target.Destination(), phrase.Some(staying)))
	}
	if slices.ContainsFunc(locked.Generated, func(value lock.Generated) bool { return value.Secret || value.Sealed != "" }) {
		plan.Summary = plan.Summary.With("the lock's generated passwords go with it; to bring the stage back with them, `git revert` this commit before you promote")
	}
	return plan, nil
}
