package kustomize

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/rendering"
)

// This file finds what the source says beneath a carried input or a patch, so that an
// edit which one of those hides can be told.

// beneathSets looks at the stage's own files. A chart's defaults and the cluster are nobody's edit.
func (s *Stage) beneathSets(e *entry) []inputs.Beneath {
	values := e.baseValues
	for _, added := range e.layers {
		values = values.with(added.values)
	}
	var all []inputs.Beneath
	for _, set := range s.setsFor(e, s.request.Carried.Sets) {
		alone, err := merged{}.set(set.Key+"="+set.Value, parsingOf(set))
		if err != nil || set.After != "" {
			continue
		}
		written := leavesAsText(within(values.supplied, alone.supplied))
		all = append(all, inputs.Beneath{Input: set.String(), Text: written, Agrees: written == leavesAsText(alone.supplied)})
	}
	return all
}

func parsingOf(set inputs.Set) rendering.Parsing {
	if set.AsString {
		return rendering.AsString
	}
	return rendering.AsTyped
}

func leavesAsText(values map[string]any) string {
	var lines []string
	diff.Leaves(values, func(path diff.Path, value any) {
		if !reflect.DeepEqual(value, map[string]any{}) {
			text, _ := json.Marshal(value) // Values come from YAML.
			lines = append(lines, fmt.Sprint(path, "=", string(text)))
		}
	})
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

// beneathImages reads texts, which spares a second build with no carried image.
func (s *Stage) beneathImages(charts [][]byte) []inputs.Beneath {
	var all []inputs.Beneath
	for _, image := range s.request.Carried.Images {
		versions := s.versionsInImageLists(image.Name)
		if len(versions) == 0 {
			versions = s.versionsInManifests(image.Name, charts)
		}
		slices.Sort(versions)
		written := strings.Join(slices.Compact(versions), ", ")
		wanted, _ := inputs.ImageParts(image) // Load has refused a bad one.
		agrees := written == image.Name+imageVersion(wanted.Tag, wanted.Digest)
		all = append(all, inputs.Beneath{Input: image.String(), Text: written, Agrees: agrees})
	}
	return all
}

func imageVersion(tag, digest string) string {
	return strings.TrimSuffix(":"+tag, ":") + strings.TrimSuffix("@"+digest, "@")
}

// versionsInImageLists takes the strongest kustomization that gives the image a tag or a digest.
func (s *Stage) versionsInImageLists(name string) []string {
	lists := [][]types.Image{s.writtenImages}
	for _, f := range s.folders {
		if f != s.top {
			lists = append(lists, f.spec.Images)
		}
	}
	for _, listed := range slices.Concat(lists...) {
		if version := imageVersion(listed.NewTag, listed.Digest); version != "" && (listed.Name == name || listed.NewName == name) {
			return []string{name + version}
		}
	}
	return nil
}

func (s *Stage) versionsInManifests(name string, charts [][]byte) []string {
	texts := slices.Clone(charts)
	for path, text := range s.files.contents {
		if !s.files.verbatim[path] && !s.isValuesFile(path) {
			texts = append(texts, text)
		}
	}
	field := regexp.MustCompile(`\bimage"?: *["']?(` + regexp.QuoteMeta(name) + `[:@][\w.:@-]+)`)
	var versions []string
	for _, text := range texts {
		for line := range bytes.Lines(text) {
			if !bytes.Contains(line, []byte(name)) {
				continue // The pattern is slow on megabytes of CRDs.
			}
			for _, found := range field.FindAllSubmatch(line, -1) {
				versions = append(versions, string(found[1]))
			}
		}
	}
	return versions
}

func (s *Stage) isValuesFile(path string) bool {
	isIt := func(l layer) bool { return l.by == s.files.name(path) }
	return slices.ContainsFunc(s.entries, func(e *entry) bool { return slices.ContainsFunc(e.layers, isIt) })
}

// overrides lists what in the stage's kustomizations can overwrite a chart's fields.
func (s *Stage) overrides() []inputs.Override {
	var all []inputs.Override
	for _, f := range s.folders {
		file, spec := s.files.name(f.file), f.spec
		add := func(present bool, place, text string) {
			if override := (inputs.Override{Place: place, Text: text}); present && !slices.Contains(all, override) {
				all = append(all, override)
			}
		}
		patches := slices.Concat(spec.Patches, spec.PatchesJson6902) //nolint:staticcheck // Deprecated, yet in use.
		for _, patch := range spec.PatchesStrategicMerge {           //nolint:staticcheck // Deprecated, yet in use.
			if isInline(string(patch)) {
				patches = append(patches, types.Patch{Patch: string(patch)})
			} else {
				patches = append(patches, types.Patch{Path: string(patch)})
			}
		}
		for _, patch := range patches {
			if path, err := s.files.resolve(f.dir, patch.Path); patch.Path != "" && err == nil {
				add(true, "the patch "+s.files.name(path), string(s.files.contents[path]))
			} else {
				add(true, "a patch in "+file, patch.Patch)
			}
		}
		images := spec.Images
		if f == s.top {
			images = s.writtenImages
		}
		add(len(images) > 0, "images in "+file, "image")
		add(len(spec.Replicas) > 0, "replicas in "+file, "replicas")
		add(len(spec.Replacements) > 0, "replacements in "+file, string(f.text)+strings.Join(f.replacementFiles, "\n"))
		add(len(spec.Transformers) > 0, "a transformer in "+file, "")
	}
	return all
}
