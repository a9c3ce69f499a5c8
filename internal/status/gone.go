package status

import (
	"context"
	"fmt"
	"strings"

	"github.com/rendergate/rendergate/internal/fleet"
	"github.com/rendergate/rendergate/internal/git"
	"github.com/rendergate/rendergate/internal/phrase"
	"github.com/rendergate/rendergate/internal/workspace"
)

// GoneWarnings tell of each folder that the run's placeholders lead to, and whose stage was deleted.
// The GitOps tool goes on applying it, and no pattern finds it. checked are the run's own targets.
func (r *Reader) GoneWarnings(ctx context.Context, checked []fleet.Target) []string {
	known := map[string]bool{}
	for _, target := range checked {
		known[target.DestinationKey()] = true
	}
	found, err := r.Pass.Workspace.FindLocks(ctx, r.Fleet)
	if err != nil {
		return nil // The stages' own errors say more.
	}
	var warnings []string
	for _, target := range found {
		if known[target.DestinationKey()] {
			continue
		}
		location, err := r.Pass.Workspace.OpenLocation(ctx, target, git.ReadOnly)
		if err != nil {
			continue
		}
		locked, _ := location.ReadLock(ctx, location.Destination.Tip())
		if locked != nil && target.WouldGoTo(r.Fleet, locked.Stage) && r.isGone(ctx, target, locked) {
			warnings = append(warnings, fmt.Sprintf("%s holds stage %s, whose source is gone, so nothing verifies it; delete it with `%s`, or if it was renamed, change `stage:` in its lock",
				target.Destination(), locked.Stage, removeCommand(r.Pass.Workspace, target)))
		}
	}
	return warnings
}

func removeCommand(w *workspace.Workspace, target fleet.Target) string {
	words := []string{"rendergate", "remove"}
	for _, option := range [][2]string{{"--out", target.Out}, {"--branch", target.Branch}, {"--repo", git.StripCredentials(target.Repo)}} {
		if option[1] != "" {
			words = append(words, option[0], phrase.ShellWord(option[1]))
		}
	}
	if w.ReadsOrigin(target) {
		words = append(words, "--push")
	}
	return strings.Join(words, " ")
}
