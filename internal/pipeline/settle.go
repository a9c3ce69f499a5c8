package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/rendering"
)

const mostRenders = 4

// settle renders a stage as it will render once it is applied. A chart that finds its own
// objects in the cluster takes other branches. So the stage is rendered again with its own
// output laid over the cluster's answers, until nothing changes. On an error the render holds only what was asked.
func settle(ctx context.Context, in Inputs) (*Render, error) {
	s := &settler{in: in, result: &Render{in: in}}
	state, err := s.settle(ctx)
	if err == nil {
		s.result.Output, s.result.Environment = state.output, state.view
		s.result.Warnings = slices.Concat(state.output.Warnings, s.result.Warnings, s.renamedLookups(state.output))
	}
	return s.result, err
}

type settler struct {
	in     Inputs
	result *Render
	seen   map[asking]bool
}

// state is a view of the cluster and what the stage renders to in it.
type state struct {
	view   *view
	output *rendering.Output
}

func (s *settler) build(ctx context.Context, v view) (state, error) {
	v.settler = s
	output, err := s.in.Stage.Build(ctx, &v)
	if err == nil {
		s.result.Read = s.result.Read.With(output.APIVersions)
	}
	return state{view: &v, output: output}, err
}

func (s *settler) settle(ctx context.Context) (state, error) {
	current, err := s.build(ctx, view{})
	if err != nil || s.result.Cluster == nil || s.result.Cluster.Mode() == cluster.ModeOffline {
		return current, err
	}
	if s.in.Committed != nil && s.mayHaveSkippedObjects() {
		committed, err := s.in.Committed(current.output.Objects)
		if err != nil {
			return current, err
		}
		if current, err = s.keepCreatedOnce(ctx, current, committed); err != nil {
			return current, err
		}
	}
	var changes []diff.Change
	for range mostRenders {
		next, err := s.overlay(ctx, current)
		if err != nil {
			return next, err
		}
		if next, err = s.keepCreatedOnce(ctx, next, current.output.Objects); err != nil {
			return next, err
		}
		if changes = diff.Objects(current.output.Objects, next.output.Objects); len(changes) == 0 {
			return next, context.Cause(ctx)
		}
		current = next
	}
	return current, neverSettles(changes[0], current.output)
}

func (s *settler) mayHaveSkippedObjects() bool {
	return s.result.Read.All || len(s.result.Read.Named) > 0 ||
		slices.ContainsFunc(s.result.Asked, func(asked cluster.Asked) bool { return asked.Answer != nil })
}

// overlay renders with the current output laid over the cluster. A chart can
// fail on an object that lacks what the server adds, such as its status. Then
// only Secrets and ConfigMaps are laid over, which the server keeps as they are.
func (s *settler) overlay(ctx context.Context, current state) (state, error) {
	v := *current.view
	v.own, v.manifests, v.ownKinds = current.output, NewManifests(current.output.Objects), current.output.Kinds
	next, err := s.build(ctx, v)
	if err != nil && !v.dataOnly {
		v.dataOnly, s.result.unsettled = true, true
		next, err = s.build(ctx, v)
	}
	if err == nil || !isChartsOwn(ctx, err) {
		return next, err
	}
	s.result.Warnings = append(s.result.Warnings, "a chart fails when it finds the stage's own objects as they are committed, "+
		"so what it renders after the first apply cannot be foreseen; run verify after that apply")
	return current, nil
}

// isChartsOwn tells a chart's failure with an answer from a failure to give it one.
func isChartsOwn(ctx context.Context, err error) bool {
	var fromCluster *clusterError
	return ctx.Err() == nil && !errors.As(err, &fromCluster)
}

func neverSettles(change diff.Change, output *rendering.Output) error {
	what := change.ID.String()
	if len(change.Fields) > 0 {
		what += " " + change.Fields[0].Path.String()
	}
	by := "the chart"
	if origin, known := output.Origins[change.ID]; known {
		by = origin.Template
	}
	return fmt.Errorf("the render never settles: %s changes each time that %s finds the stage's own objects in the cluster; "+
		"set that field from a value, or overwrite it with a patch", what, by)
}

// renamedLookups warns where a chart looks for its own object under a name that
// Kustomize then changes.
func (s *settler) renamedLookups(output *rendering.Output) []string {
	renamed := map[string][]object.ID{}
	for _, o := range output.Objects {
		if origin, fromChart := output.Origins[o.ID]; fromChart && origin.Rendered != o.ID {
			renamed[origin.Rendered.Name] = append(renamed[origin.Rendered.Name], o.ID)
		}
	}
	var warnings []string
	for _, asked := range s.result.Asked {
		if asked.Values || asked.Name == "" {
			continue
		}
		for _, id := range renamed[asked.Name] {
			if asked.Query.Matches(output.Origins[id].Rendered) && !asked.Query.Matches(id) {
				warnings = append(warnings, fmt.Sprintf("%s looks up %s, but Kustomize turns that into %s, so the chart never finds the live one; "+
					"set the name or namespace through the chart's values instead", asked.Template, asked.Query.Subject(), id))
			}
		}
	}
	return warnings
}
