package kustomize

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/rendering"
)

const mostValuesPasses = 4

// Build renders the stage once. Building again is cheap for each chart that env
// answers as before, and env is asked all the same questions either way.
func (s *Stage) Build(ctx context.Context, env rendering.Environment) (*rendering.Output, error) {
	if s.request.OnlyValues {
		return s.buildValues(ctx, env)
	}
	return s.build(ctx, env, variant{})
}

// buildValues renders no chart, so a valuesFrom cannot read an object that one makes.
func (s *Stage) buildValues(ctx context.Context, env rendering.Environment) (*rendering.Output, error) {
	r, output := &resolver{env: env, own: s.buildWithoutCharts()}, &rendering.Output{}
	for _, e := range s.entries {
		values, err := s.values(ctx, r, e)
		if err != nil {
			return nil, err
		}
		output.Values = append(output.Values, values)
	}
	return output, r.unresolved
}

func (s *Stage) build(ctx context.Context, env rendering.Environment, shape variant) (*rendering.Output, error) {
	// A valuesFrom prefers the stage's own object, which only a finished build has.
	// So start from a build without the charts, and repeat while the guess was wrong.
	guess := s.buildWithoutCharts()
	own := guess
	for range mostValuesPasses {
		r := &resolver{env: env, own: own}
		output, err := s.buildWith(ctx, r, shape)
		if kinds := misplacedKinds(output); kinds != nil {
			r = &resolver{env: withClusterKinds{env, kinds}, own: own}
			output, err = s.buildWith(ctx, r, shape)
		}
		if err != nil {
			return nil, cmp.Or(r.unresolved, err)
		}
		if own = output.Objects; r.findsOnlyIn(guess, own) {
			// The object is local-config, or a patch deleted it.
			withLocal := shape
			withLocal.keepLocal = true
			whole, err := s.buildWith(ctx, &resolver{env: r.env, own: r.own}, withLocal)
			if err != nil {
				return nil, err
			}
			own = slices.Concat(own, whole.Objects)
		}
		if r.isSettledBy(own) {
			if r.unresolved != nil {
				return nil, r.unresolved
			}
			r.own = output.Objects
			return s.finish(ctx, r, *output)
		}
	}
	return nil, errors.New("a chart keeps changing the object that a valuesFrom reads; make that object outside the chart")
}

func (s *Stage) buildWithoutCharts() []*object.Object {
	needed := slices.ContainsFunc(s.entries, func(e *entry) bool {
		return slices.ContainsFunc(e.layers, func(added layer) bool { return added.from != nil })
	})
	if !needed {
		return nil
	}
	if s.withoutCharts == nil {
		// An object that is kept out of the output can still hold values.
		output, err := s.kustomize(variant{sourcesOnly: true, keepLocal: true}, nil)
		if err != nil {
			// It is only a guess, and the whole build reports what is really wrong.
			output = &rendering.Output{}
		}
		s.withoutCharts = output
	}
	return s.withoutCharts.Objects
}

func (s *Stage) buildWith(ctx context.Context, r *resolver, shape variant) (*rendering.Output, error) {
	charts := map[*entry]*inflated{}
	key := fmt.Sprint(shape)
	var checksums, wordHashes []string
	var read cluster.APIVersionsRead
	var allValues []rendering.Values
	var texts [][]byte
	for _, e := range s.entries {
		values, err := s.values(ctx, r, e)
		if err != nil {
			return nil, err
		}
		if charts[e], err = s.inflate(ctx, r.env, e, values.Merged); err != nil {
			return nil, e.blame(err)
		}
		key += charts[e].digest
		allValues, texts = append(allValues, values), append(texts, charts[e].withBulk()...)
		checksums, wordHashes = append(checksums, charts[e].checksums...), append(wordHashes, charts[e].wordHashes...)
		read = read.With(charts[e].answers.read)
	}
	output, built := s.builds[key]
	if !built {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		var err error
		if output, err = s.kustomize(shape, charts); err != nil {
			return nil, cmp.Or(s.files.firstBroken(), err)
		}
		if s.mayKeep(len(s.builds)) {
			s.builds[key] = output
		}
	}
	annotated := *output
	annotated.Checksums, annotated.WordHashes, annotated.APIVersions = checksums, wordHashes, read
	annotated.Values, annotated.ChartTexts = allValues, texts
	return &annotated, nil
}

func (s *Stage) values(ctx context.Context, r *resolver, e *entry) (rendering.Values, error) {
	values, layers := e.baseValues, slices.Clone(e.baseLayers)
	for _, added := range e.layers {
		if added.from == nil {
			values, layers = values.with(added.values), append(layers, added.described())
			continue
		}
		ref := s.newReference(*added.from, e.id, e.namespace, added.by, added.folder, e.folder)
		after, err := r.apply(ctx, ref, values, s.request.Preview)
		if err != nil {
			return rendering.Values{}, err
		}
		values, layers = after, append(layers, objectLayer(ref, values, after))
	}
	for _, set := range s.setsFor(e, r.env.Sets()) {
		after, err := values.set(set.Key+"="+set.Value, parsingOf(set))
		if err != nil {
			// Helm's message quotes the value.
			return rendering.Values{}, fmt.Errorf(`%s cannot be applied; write a comma in the value as \, and check that the key runs through maps`, set)
		}
		values, layers = after, append(layers, setLayer(set, values, after))
	}
	if err := checkNoCiphertext(values.all); err != nil {
		return rendering.Values{}, e.blame(err)
	}
	return rendering.Values{Release: e.id, Layers: layers, Merged: values.all}, nil
}

func (s *Stage) finish(ctx context.Context, r *resolver, output rendering.Output) (*rendering.Output, error) {
	output.Objects = slices.Clone(output.Objects)
	for i, o := range output.Objects {
		var err error
		if output.Objects[i], err = s.resolveHelmRelease(ctx, r, o); err != nil {
			return nil, err
		}
		if err := checkObjectHasNoCiphertext(output.Objects[i]); err != nil {
			return nil, err
		}
	}
	output.Resolved = r.resolved
	output.UnmatchedImages, output.Beneath = s.unmatchedImages(output.Objects), s.beneathImages(output.ChartTexts)
	output.Warnings = slices.Concat(output.Warnings, s.namelessWarnings(output.Objects), s.files.standInWarnings())
	return &output, nil
}

// PatchTargets maps each object that the stage's own kustomization renames or
// moves to the ID that a patch listed there must name.
func (s *Stage) PatchTargets(ctx context.Context, env rendering.Environment, output *rendering.Output) (map[object.ID]object.ID, error) {
	after, before := output, output
	if spec := s.top.spec; spec.NamePrefix+spec.NameSuffix+spec.Namespace != "" {
		var err error
		if after, err = s.build(ctx, env, variant{unsorted: true}); err != nil {
			return nil, err
		}
		if before, err = s.build(ctx, env, variant{unsorted: true, unnamed: true}); err != nil || len(before.Objects) != len(after.Objects) {
			before = after // Something else in the stage relies on the new names.
		}
	}
	targets := map[object.ID]object.ID{}
	for i, o := range after.Objects {
		target := before.Objects[i].ID
		if _, fromChart := after.Origins[o.ID]; !fromChart && (target.IsSecret() || target.Kind == "ConfigMap") {
			target.Name = object.WithoutHash(target.Name)
		}
		if target != o.ID {
			targets[o.ID] = target
		}
	}
	return targets, nil
}
