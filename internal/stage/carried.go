package stage

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/fleet"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/internal/phrase"
)

// This file chooses what a stage carries. misfire.go checks that each input did its work.

// The values of Options.KeepOrDrop.
const (
	KeepCarried = "keep"
	DropCarried = "drop"
)

func (r Request) chooseCarried(locked lock.Contents) (inputs.Carried, error) {
	given := r.Options.Carried
	switch earlier := r.Options.Earlier; {
	case earlier.isRollback():
		return rolledBack(earlier.Lock, locked), nil
	case earlier.isSibling():
		taken := earlier.Lock.PublicCarried()
		taken.Sets = locked.Carried.Sets
		if r.Options.KeepOrDrop == DropCarried {
			taken.Sets = nil
		}
		return inputs.Over(taken, given), nil
	case r.Lock == nil || r.Options.KeepOrDrop == DropCarried:
		return given, nil
	case r.Options.KeepOrDrop == KeepCarried || r.followsLock():
		return inputs.Over(locked.Carried, given), nil
	}
	if leftOut := inputs.LeftOut(locked.Carried, given); len(leftOut) > 0 {
		return given, fault.Errorf(fault.Refused, "the last promotion to %s carried %s, and this one does not; "+
			"pass it again, add --carried keep to reuse it, or add --carried drop to go without", r.Target.Destination(), strings.Join(leftOut, ", "))
	}
	return given, nil
}

// rolledBack leaves each set that is secret, or was, as it is now. An old password would lock the app out.
func rolledBack(earlier *lock.Lock, now lock.Contents) inputs.Carried {
	staying := slices.DeleteFunc(slices.Clone(now.Carried.Sets), func(set inputs.Set) bool {
		wasSecret := slices.ContainsFunc(earlier.Carried.Sets, func(was lock.Set) bool { return was.IsSecret() && was.Key == set.Key })
		return !wasSecret && !slices.ContainsFunc(now.SecretSets, set.Same)
	})
	return inputs.Over(earlier.PublicCarried(), inputs.Carried{Sets: staying})
}

// isGiven reports whether a flag of this run gives a carried input.
func (s *Stage) isGiven(name string) bool {
	return slices.Contains(s.Request.Options.Carried.Names(), name)
}

// GivenAndUsed gives those of the run's flags that match something in the stage.
func (s *Stage) GivenAndUsed() inputs.Carried {
	given := s.Request.Options.Carried
	for _, unmatched := range s.passedOver {
		given = given.Without(unmatched.Input)
	}
	return given
}

// dropUnmatched leaves out the versions and sets that are meant for another stage's release.
func (s *Stage) dropUnmatched() error {
	for _, unmatched := range s.Source.Unmatched {
		fromSibling := s.Request.Options.Earlier.isSibling() && !slices.Contains(s.Locked.Carried.Names(), unmatched.Input)
		switch {
		case s.isGiven(unmatched.Input) && s.Request.Options.OneOfSeveral:
			s.passedOver = append(s.passedOver, unmatched)
		case !s.isGiven(unmatched.Input) && fromSibling:
			s.doubts = append(s.doubts, fmt.Sprintf("%s carries %s, which is left out: %v", s.Request.Options.Earlier.Lock.Stage, unmatched.Input, unmatched.Err))
		default:
			return fmt.Errorf("%s: %w", unmatched.Input, unmatched.Err)
		}
		s.Carried = s.Carried.Without(unmatched.Input)
	}
	return nil
}

// CheckAllAreUsed tells each stage of a run of the flags that none of them took, as it would have
// been told alone. summaryOf may give nil. A shard cannot know what the other shards took.
func CheckAllAreUsed[T any](outcomes []fleet.Outcome[T], options Options, summaryOf func(*T) *Summary) {
	takers := map[string]int{}
	for i := range outcomes {
		for _, name := range options.Carried.Names() {
			if summary := summaryOf(&outcomes[i].Value); summary == nil || !summary.passesOver(name) {
				takers[name]++
			}
		}
	}
	for i := range outcomes {
		summary := summaryOf(&outcomes[i].Value)
		if summary == nil || outcomes[i].Err != nil || options.Partial {
			continue
		}
		for _, unmatched := range summary.passedOver {
			switch {
			case takers[unmatched.Input] > 0:
			case unmatched.Err != nil:
				outcomes[i].Err = fault.Errorf(fault.Options, "%s matches no release in any of the %d stages; check its name against %s",
					unmatched.Input, len(outcomes), releasesOf(outcomes, summaryOf))
			default:
				summary.Doubts = append(summary.Doubts, unmatched.Input+" matches no image in any of the stages; write the name as the manifests do, with its registry")
			}
		}
		if outcomes[i].Err == nil {
			*summary, outcomes[i].Err = summary.Judged(options.Strict)
		}
	}
}

func releasesOf[T any](outcomes []fleet.Outcome[T], summaryOf func(*T) *Summary) string {
	var names []string
	for i := range outcomes {
		for _, chart := range summaryOf(&outcomes[i].Value).Charts {
			names = append(names, chart.Release)
		}
	}
	slices.Sort(names)
	return "the releases: " + phrase.Some(slices.Compact(names))
}

func (s Summary) passesOver(name string) bool {
	return slices.ContainsFunc(s.passedOver, func(unmatched inputs.Unmatched) bool { return unmatched.Input == name })
}
