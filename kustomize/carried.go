package kustomize

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/object"
)

func anyEntry(*entry) bool { return true }

func (s *Stage) applyCarried() error {
	for _, version := range s.request.Carried.ChartVersions {
		matches, err := pick(s.entries, version.Release, anyEntry)
		if err != nil {
			return fmt.Errorf("%s: %w", version, err)
		}
		for _, e := range matches {
			e.override, e.overriddenBy = version.Version, "--chart-version"
		}
	}
	for _, set := range s.request.Carried.Sets {
		if _, err := pick(s.entries, set.Release, anyEntry); err != nil {
			return fmt.Errorf("%s: %w", set, err)
		}
	}
	for _, image := range s.request.Carried.Images {
		if err := s.setImage(image); err != nil {
			return err
		}
	}
	return nil
}

func (s *Stage) setsFor(e *entry, sets []inputs.Set) []inputs.Set {
	return slices.DeleteFunc(slices.Clone(sets), func(set inputs.Set) bool {
		return set.Release != "" && !inputs.ReleaseMatches(set.Release, e.id)
	})
}

// setImage does what `kustomize edit set image` would do in the stage.
func (s *Stage) setImage(image inputs.Image) error {
	wanted, err := inputs.ImageParts(image)
	if err != nil {
		return err
	}
	spec := s.top.spec
	var old types.Image
	if index := slices.IndexFunc(spec.Images, func(listed types.Image) bool { return listed.Name == image.Name }); index >= 0 {
		old = spec.Images[index]
		spec.Images = slices.Delete(spec.Images, index, index+1)
	}
	orOld := func(part, previous string) string {
		if part == inputs.Keep {
			return previous
		}
		return part
	}
	spec.Images = append(spec.Images, types.Image{
		Name: image.Name, NewName: orOld(wanted.Name, old.NewName), NewTag: orOld(wanted.Tag, old.NewTag), Digest: orOld(wanted.Digest, old.Digest),
	})
	slices.SortStableFunc(spec.Images, func(a, b types.Image) int { return strings.Compare(a.Name, b.Name) })
	return nil
}

func (s *Stage) unmatchedImages(objects []*object.Object) []string {
	var warnings []string
	for _, image := range s.top.spec.Images {
		if !slices.ContainsFunc(s.request.Carried.Images, func(given inputs.Image) bool { return given.Name == image.Name }) {
			continue
		}
		written := ": " + cmp.Or(image.NewName, image.Name)
		if image.NewTag != "" {
			written += ":" + image.NewTag
		}
		if image.Digest != "" {
			written += "@" + image.Digest
		}
		if image.NewTag+image.Digest != "" {
			written += "\n"
		}
		if !slices.ContainsFunc(objects, func(o *object.Object) bool { return bytes.Contains(o.YAML, []byte(written)) }) {
			warnings = append(warnings, fmt.Sprintf("--image %s matches no image in the stage; write the name as the manifests do, with its registry", image.Name))
		}
	}
	return warnings
}
