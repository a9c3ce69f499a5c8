package stage

import (
	"fmt"

	"github.com/rendergate/rendergate/internal/gitops"
	"github.com/rendergate/rendergate/internal/phrase"
	"github.com/rendergate/rendergate/internal/pipeline"
)

// HookDoubts tell of the delete and rollback hooks of a stage that does not say what applies it.
func (s *Stage) HookDoubts(fresh *pipeline.Render) []string {
	if s.Source.AppliedBy != "" {
		return nil
	}
	var hooks []string
	for _, o := range fresh.Objects {
		if gitops.HookOfObject(o).NeedsAppliedBy() {
			hooks = append(hooks, o.ID.String())
		}
	}
	if len(hooks) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("the stage has hooks for a delete or a rollback, which Flux and kubectl would run at the first apply: %s; "+
		"set appliedBy to argocd or flux in rendergate.yaml", fresh.Finder().Redact(phrase.Some(hooks)))}
}
