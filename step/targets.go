package step

import (
	"context"
	"errors"

	"github.com/rendergate/rendergate/internal/drift"
	"github.com/rendergate/rendergate/internal/fleet"
)

// targets gives the shard's part of what the run names. Where it names no stage, Status and Drift look for locks.
func (r *run) targets(ctx context.Context, command string) (targets []fleet.Target, digest string, err error) {
	var found []fleet.Target
	switch {
	case len(r.config.Stages) > 0:
	case command == commandStatus:
		if found, err = r.workspace.FindLocks(ctx, r.fleet); err == nil && len(found) == 0 {
			err = errors.New("no committed lock was found; say where the manifests are with --out, --branch or --repo, or promote a stage first")
		}
	case command == commandDrift:
		found, err = drift.FoldersBelow(ctx, r.workspace, r.fleet)
	}
	if err != nil {
		return nil, "", err
	}
	if len(found) == 0 {
		return fleet.Targets(r.fleet)
	}
	targets, digest = fleet.Takes(r.fleet, found)
	return targets, digest, nil
}
