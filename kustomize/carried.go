package kustomize

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/rendergate/rendergate/internal/images"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/rendering"
)

func anyEntry(*entry) bool { return true }

// releasesFor notes an input that names no release. Only the caller knows whether it is meant for another stage.
func (s *Stage) releasesFor(input fmt.Stringer, release string) ([]*entry, error) {
	matches, err := pick(s.entries, release, anyEntry)
	if _, isNoMatch := errors.AsType[noMatch](err); isNoMatch {
		s.source.Unmatched = append(s.source.Unmatched, inputs.Unmatched{Input: input.String(), Err: err})
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", input, err)
	}
	return matches, nil
}

func (s *Stage) applyCarried() error {
	for _, version := range s.request.Carried.ChartVersions {
		matches, err := s.releasesFor(version, version.Release)
		if err != nil {
			return err
		}
		for _, e := range matches {
			written := cmp.Or(e.override, e.config.Version)
			s.source.Beneath = append(s.source.Beneath, inputs.Beneath{Input: version.String(), Text: written, Agrees: written == version.Version})
			e.override, e.overriddenBy = version.Version, "--chart-version"
		}
	}
	for _, set := range s.request.Carried.Sets {
		if _, err := s.releasesFor(set, set.Release); err != nil {
			return err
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

func (s *Stage) unmatchedImages(objects []*object.Object) []rendering.UnmatchedImage {
	var unmatched []rendering.UnmatchedImage
	for _, carried := range s.request.Carried.Images {
		image := s.top.spec.Images[slices.IndexFunc(s.top.spec.Images, func(listed types.Image) bool { return listed.Name == carried.Name })]
		written := ": " + cmp.Or(image.NewName, image.Name)
		if version := imageVersion(image.NewTag, image.Digest); version != "" {
			written += version + "\n"
		}
		if slices.ContainsFunc(objects, func(o *object.Object) bool { return bytes.Contains(o.YAML, []byte(written)) }) {
			continue
		}
		found := rendering.UnmatchedImage{Image: carried}
		for _, listed := range s.writtenImages {
			if listed.NewName == images.Name(carried.Reference) && listed.Name != carried.Name {
				found.WrittenAs = listed.Name
			}
		}
		unmatched = append(unmatched, found)
	}
	return unmatched
}
