package stage

import (
	"context"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/field"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/phrase"
	"github.com/rendergate/rendergate/internal/pipeline"
	"github.com/rendergate/rendergate/internal/secrets"
	"github.com/rendergate/rendergate/internal/source"
)

// OverriddenEdits warns of each field that an edit to the values changes in a chart's output, and
// that a kustomization then overwrites. It renders once more, with the values and the sets of the last
// promotion, and says nothing where that cannot be done.
func (s *Stage) OverriddenEdits(ctx context.Context, fresh *pipeline.Render, material secrets.Material) []string {
	locked := s.Request.Lock
	if locked == nil || len(s.Source.Overrides) == 0 || !reflect.DeepEqual(locked.Charts, s.Source.Charts) {
		return nil
	}
	earlier := s.earlierValuesFiles(ctx, fresh)
	edited := slices.Concat(slices.Sorted(maps.Keys(earlier)), inputs.Changed(inputs.Carried{Sets: s.Locked.Carried.Sets}, inputs.Carried{Sets: s.Carried.Sets}))
	if len(edited) == 0 {
		return nil
	}
	in := s.inputs(fresh.Replay().Fork())
	in.Sets = s.Locked.Carried.Sets
	var err error
	if in.Stage, err = s.Reload(ctx, earlier); err != nil {
		return nil
	}
	before, err := pipeline.Run(ctx, in)
	if err != nil {
		return nil
	}
	var warnings []string
	for _, id := range overriddenFields(before, fresh) {
		if places := s.overridersOf(id); len(places) > 0 {
			warnings = append(warnings, fmt.Sprintf("the edit to %s changes nothing in %s, because %s overrides it",
				phrase.Some(edited), material.Show(id), strings.Join(places, " or ")))
		}
	}
	const most = 5
	return warnings[:min(len(warnings), most)]
}

// earlierValuesFiles gives what the last promotion read in those files of values that have changed since.
func (s *Stage) earlierValuesFiles(ctx context.Context, fresh *pipeline.Render) map[string][]byte {
	was, files := s.Request.Lock.Source, map[string][]byte{}
	for _, values := range fresh.Values {
		for _, layer := range values.Layers {
			name := layer.By
			if was.Commit == "" || was.Files[name] == "" || was.Files[name] == inputs.Withheld || was.Files[name] == s.Source.Files[name] {
				continue
			}
			data, err := s.Request.Pass.Workspace.ReadSource(ctx, s.Request.Target, was.Commit, path.Join(was.Root, name))
			if text, _ := source.Text(name, data); err == nil && source.Digest(text) == was.Files[name] {
				files[name] = data
			}
		}
	}
	return files
}

// overriddenFields changed in what the charts rendered, and not in the finished objects.
func overriddenFields(before, now *pipeline.Render) []field.ID {
	rendered := func(render *pipeline.Render) []*object.Object {
		objects, _ := object.Parse("the charts", slices.Concat(render.ChartTexts...))
		return objects
	}
	finished := map[object.ID][]diff.Field{}
	for _, change := range diff.Objects(before.Objects, now.Objects) {
		finished[change.ID] = change.Fields
	}
	var overridden []field.ID
	for _, change := range diff.Objects(rendered(before), rendered(now)) {
		id, found := finishedID(now, change.ID)
		if _, was := before.Origins[id]; !found || !was {
			continue
		}
		for _, changed := range change.Fields {
			arrives := func(other diff.Field) bool { return overlap(changed.Path, other.Path) }
			if !slices.ContainsFunc(finished[id], arrives) && !isBookkeeping(changed.Path) {
				overridden = append(overridden, field.ID{Object: id, Path: changed.Path.String()})
			}
		}
	}
	return overridden
}

// isBookkeeping is true of the annotations that follow an object through Kustomize, and that it removes.
func isBookkeeping(path diff.Path) bool {
	return path.HasPrefix("metadata", "annotations") && len(path) > 2 && strings.Contains(path[2].Key, "config.kubernetes.io/")
}

// finishedID follows an object through Kustomize. A chart's text may have gained a namespace on its way there.
func finishedID(render *pipeline.Render, rendered object.ID) (object.ID, bool) {
	for _, o := range render.Objects {
		origin, fromChart := render.Origins[o.ID]
		if origin.Rendered.Namespace == "" {
			origin.Rendered.Namespace = rendered.Namespace
		}
		if fromChart && origin.Rendered == rendered {
			return o.ID, true
		}
	}
	return object.ID{}, false
}

// overlap takes items of one list for the same unless their keys differ, since a patch can move them.
func overlap(one, other diff.Path) bool {
	for i := range min(len(one), len(other)) {
		isOtherItem := one[i].MatchKey != "" && one[i].MatchKey == other[i].MatchKey && !diff.Equal(one[i].MatchValue, other[i].MatchValue)
		if one[i].Key != other[i].Key || isOtherItem {
			return false
		}
	}
	return true
}

// overridersOf names what mentions the field's key, else all that could have written it.
func (s *Stage) overridersOf(id field.ID) []string {
	steps := field.Steps(id.Path)
	key := strings.Trim(steps[len(steps)-1], `.[]"`)
	if key == "image" && len(s.Carried.Images) > 0 {
		return nil // ReviewCarried has told of it.
	}
	var naming, all []string
	for _, override := range s.Source.Overrides {
		if strings.Contains(override.Text, key) {
			naming = append(naming, override.Place)
		}
		all = append(all, override.Place)
	}
	if len(naming) == 0 {
		naming = all
	}
	const most = 3
	naming = slices.Compact(naming)
	return naming[:min(len(naming), most)]
}
