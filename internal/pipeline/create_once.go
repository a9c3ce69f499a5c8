package pipeline

import (
	"context"
	"slices"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/rendering"
)

// hiddenFinding hides some of the stage's own objects from one template's lookup,
// or with no ask, their kinds from one release's capabilities.
type hiddenFinding struct {
	ask     cluster.Ask
	release string
	objects []*object.Object
}

// keepCreatedOnce brings back wanted objects that a chart left out because it found them,
// or their kinds, in the cluster. The GitOps tool would prune them otherwise.
// They are rendered again with just that finding hidden, never copied.
func (s *settler) keepCreatedOnce(ctx context.Context, current state, wanted []*object.Object) (state, error) {
	missing := missingFrom(current.output, wanted)
	if len(missing) == 0 {
		return current, nil
	}
	candidates := s.candidates(current, wanted, missing)
	// Each on its own, and then all together for an object that several of them guard.
	for _, attempt := range append(slices.Collect(slices.Chunk(candidates, 1)), candidates) {
		if len(missing) == 0 || len(attempt) == 0 {
			break
		}
		v := *current.view
		v.hidden = slices.Concat(v.hidden, attempt)
		next, err := s.build(ctx, v)
		if err != nil && !isChartsOwn(ctx, err) {
			return current, err
		}
		// A chart that fails without the object has stopped being the one that makes it.
		if err == nil && !s.overrulesCluster(attempt, current.output, next.output) {
			still := missingFrom(next.output, wanted)
			if len(still) < len(missing) && !slices.ContainsFunc(still, func(o *object.Object) bool { return !slices.Contains(missing, o) }) {
				current, missing = next, still
			}
		}
	}
	return current, nil
}

// overrulesCluster reports whether hiding a Secret or ConfigMap that the chart
// reads back would undo a change to its data. The cluster must win, even if that
// costs an object that the same lookup guards.
func (s *settler) overrulesCluster(attempt []hiddenFinding, found, hidden *rendering.Output) bool {
	before, after := object.ByID(found.Objects), object.ByID(hidden.Objects)
	dataOf := func(fields map[string]any) map[string]any { return object.Map(cluster.AsStored(fields), "data") }
	for _, asked := range s.result.Asked {
		for _, finding := range attempt {
			if finding.ask != asked.Ask {
				continue
			}
			manifests := NewManifests(finding.objects)
			for _, live := range asked.Objects() {
				own := manifests.Of(live)
				if own == nil || after[own.ID] == nil {
					continue
				}
				if before[own.ID] == nil {
					// It is made only once, and its change matters if other objects read it.
					data := object.Map(live, "data")
					lacks := func(o *object.Object) bool {
						return !diff.Equal(applied(data, dataOf(o.Fields())), applied(data, map[string]any{}))
					}
					if lacks(own) && lacks(after[own.ID]) && slices.ContainsFunc(diff.Objects(found.Objects, hidden.Objects), isChange) {
						s.result.Abandoned = append(s.result.Abandoned, own.ID)
						return true
					}
					continue
				}
				read, made := dataOf(before[own.ID].Fields()), dataOf(after[own.ID].Fields())
				for key, value := range object.Map(live, "data") {
					if diff.Equal(read[key], value) && !diff.Equal(made[key], value) {
						return true
					}
				}
			}
		}
	}
	return false
}

func isChange(change diff.Change) bool { return change.Kind == diff.Changed }

func missingFrom(output *rendering.Output, wanted []*object.Object) []*object.Object {
	present := object.ByID(output.Objects)
	return slices.DeleteFunc(slices.Clone(wanted), func(o *object.Object) bool { return present[o.ID] != nil })
}

// candidates puts the lookups of the missing objects themselves first.
func (s *settler) candidates(current state, wanted, missing []*object.Object) []hiddenFinding {
	var direct, others []hiddenFinding
	for _, asked := range s.result.Asked {
		own := slices.DeleteFunc(slices.Clone(wanted), func(o *object.Object) bool { return !asked.Query.Matches(o.ID) })
		switch {
		case asked.Values || len(own) == 0 || (asked.Answer == nil && current.view.own == nil):
		case slices.ContainsFunc(own, func(o *object.Object) bool { return slices.Contains(missing, o) }):
			direct = append(direct, hiddenFinding{ask: asked.Ask, objects: own})
		default:
			others = append(others, hiddenFinding{ask: asked.Ask, objects: own})
		}
	}
	if crds := slices.DeleteFunc(slices.Clone(missing), func(o *object.Object) bool { return !o.IsCRD() }); len(crds) > 0 {
		for _, release := range current.view.releases {
			direct = append(direct, hiddenFinding{release: release, objects: crds})
		}
	}
	return append(direct, others...)
}
