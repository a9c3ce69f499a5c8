package stage

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/images"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/pipeline"
)

// This file finds the carried inputs that do less than they seem to, or more.

// ReviewCarried checks a render against what the stage carries. It drops this run's images
// that match nothing, and sets Beneath. Call it once.
func (s *Stage) ReviewCarried(fresh *pipeline.Render) error {
	for _, unmatched := range fresh.UnmatchedImages {
		if err := s.reviewUnmatched(fresh, unmatched.Image, unmatched.WrittenAs); err != nil {
			return err
		}
	}
	s.Beneath = map[string]string{}
	for _, beneath := range joinedByInput(slices.Concat(s.Source.Beneath, fresh.Beneath)) {
		if slices.Contains(s.Carried.Names(), beneath.Input) {
			s.reviewBeneath(fresh, beneath)
		}
	}
	return nil
}

// reviewUnmatched takes, in writtenAs, the name under which the stage's kustomization renames the image.
func (s *Stage) reviewUnmatched(fresh *pipeline.Render, image inputs.Image, writtenAs string) error {
	name := image.String()
	if !s.isGiven(name) {
		advice := "; to be rid of it, promote with --carried drop and the flags that should stay"
		if earlier := s.Request.Options.Earlier; earlier.isSibling() {
			advice = "; " + earlier.Lock.Stage + " carries it, so drop it there"
		}
		s.doubts = append(s.doubts, fmt.Sprintf("the carried %s matches no image in the stage%s", name, advice))
		return nil
	}
	if meant := images.Name(image.Reference); hasImage(fresh, meant) {
		matching := meant
		if writtenAs != "" {
			matching = writtenAs
		}
		return fault.Errorf(fault.Options, "%s matches no image, so the stage would keep its old %s; write --image %s=%s", name, meant, matching, image.Reference)
	}
	s.Carried = s.Carried.Without(name)
	if s.Request.Options.OneOfSeveral {
		s.passedOver = append(s.passedOver, inputs.Unmatched{Input: name})
		return nil
	}
	s.doubts = append(s.doubts, fmt.Sprintf("--image %s matches no image in the stage; write the name as the manifests do, with its registry", image.Name))
	return nil
}

func hasImage(fresh *pipeline.Render, name string) bool {
	for _, o := range fresh.Objects {
		if slices.ContainsFunc(images.In(o), func(use images.Use) bool { return images.Name(use.Reference) == name }) {
			return true
		}
	}
	return false
}

// joinedByInput makes one of what an input overrides in several releases.
func joinedByInput(all []inputs.Beneath) []inputs.Beneath {
	var joined []inputs.Beneath
	for _, one := range all {
		at := slices.IndexFunc(joined, func(other inputs.Beneath) bool { return other.Input == one.Input })
		if at < 0 {
			joined = append(joined, one)
		} else if joined[at].Text != one.Text {
			joined[at].Text, joined[at].Agrees = joined[at].Text+", "+one.Text, false
		}
	}
	return joined
}

// reviewBeneath tells of an edit that an input hides. An input from the lock goes on being
// doubted until that ends. One that this run asks for again is told of once, and not doubted,
// since a pipeline passes the same image whatever else has changed.
func (s *Stage) reviewBeneath(fresh *pipeline.Render, beneath inputs.Beneath) {
	request, name := s.Request, beneath.Input
	s.Beneath[name] = beneath.Digest()
	if request.Lock == nil || request.Options.Earlier.isRollback() || beneath.Agrees {
		return
	}
	was := request.Lock.Carried.Beneath[name]
	if was == "" || was == beneath.Digest() || slices.Contains(inputs.Changed(s.Locked.Carried, s.Carried), name) {
		return
	}
	isSet := strings.HasPrefix(name, "--set")
	edit := "the source now has " + fresh.Finder().Redact(beneath.Text)
	if isSet || beneath.Text == "" {
		edit = "the source has changed there"
	}
	message := fmt.Sprintf("%s hides an edit: %s, and the carried value wins", name, edit)
	if s.isGiven(name) || (request.Options.Earlier.isSibling() && !isSet) {
		s.warnings = append(s.warnings, message)
		return
	}
	s.Beneath[name] = was
	s.doubts = append(s.doubts, message+"; promote with --carried drop to take the source's, or pass the flag again to keep it")
}

// BeneathToRecord leaves out what could help to guess a secret: a secret set's, and every set's if the stage reads
// an encrypted or a git-ignored file. A set that overrides a password in one hides that from the trace.
func (s *Stage) BeneathToRecord(ctx context.Context, secretSets []inputs.Set) map[string]string {
	recorded := maps.Clone(s.Beneath)
	if len(s.Carried.Sets) == 0 {
		return recorded
	}
	ignored, err := s.Ignored(ctx)
	mayHaveSecretFile := err != nil || len(ignored)+len(s.Decrypted()) > 0
	for _, set := range s.Carried.Sets {
		if mayHaveSecretFile || slices.ContainsFunc(secretSets, set.Same) {
			delete(recorded, set.String())
		}
	}
	return recorded
}
