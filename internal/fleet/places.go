package fleet

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// This file finds the destinations of stages that a run does not name.

// Sibling gives the target of the stage beside t that has this folder name, by the run's own
// placeholders. With a branch to start from it is on that one, where its promotions are merged.
func (t Target) Sibling(name string) (Target, error) {
	switch {
	case name != path.Base(filepath.ToSlash(name)) || name == "." || name == "..":
		return Target{}, fmt.Errorf("--from takes the name of a folder beside the stage's, such as staging, and not the path %s", name)
	case name == t.Names.Stage:
		return Target{}, fmt.Errorf("--from %s is %s itself; name the stage that comes before it", name, t.Name())
	}
	merged := t.written
	merged.Branch, merged.StartFrom = cmp.Or(merged.StartFrom, merged.Branch), ""
	own, ownErr := t.at(merged)
	sibling, err := Target{Root: t.Root, Names: NamesOf(path.Join(path.Dir(t.Names.Path), name))}.at(merged)
	if err := cmp.Or(ownErr, err); err != nil {
		return Target{}, err
	}
	if sibling.DestinationKey() == own.DestinationKey() {
		return Target{}, fmt.Errorf("--from finds the lock of %s by the placeholders, and %s is the same for both stages; "+
			"put {stage} or {path} in --out or --branch, or in --start-from if you give it", sibling.Name(), own.Destination())
	}
	return sibling, nil
}

// Area is all the places that a run's --out and --branch could stand for.
type Area struct {
	// Target has the part of --out before its first placeholder, and no Branch if that has one.
	Target
	out, branch *regexp.Regexp
}

// Areas gives one for each --out. No --out means the top of the branch, or the current folder.
func Areas(options Options) ([]Area, error) {
	outs := slices.Compact(slices.Sorted(slices.Values(options.Out)))
	if len(outs) == 0 {
		outs = []string{"."}
	}
	var areas []Area
	for _, out := range outs {
		area, fixed := Area{}, options.placeFor(out)
		out = path.Clean(filepath.ToSlash(out))
		if first := placeholder.FindStringIndex(out); first != nil {
			area.out, fixed.Out = matcher(out), path.Dir(out[:first[0]]+"x")
		}
		if HasPlaceholder(fixed.Branch) {
			area.branch, fixed.Branch = matcher(fixed.Branch), "any"
		}
		var err error
		if area.Target, err = (Target{cluster: options.Cluster}).at(fixed); err != nil {
			return nil, err
		}
		areas = append(areas, area)
	}
	return areas, nil
}

func matcher(written string) *regexp.Regexp {
	anyName := strings.NewReplacer(`\{stage\}`, `[^/]+`, `\{app\}`, `[^/]+`, `\{path\}`, `.+`)
	return regexp.MustCompile("^" + anyName.Replace(regexp.QuoteMeta(written)) + "$")
}

// SpansBranches is true if --branch has a placeholder.
func (a Area) SpansBranches() bool { return a.branch != nil }

// On gives the area's folder on each of the branches that belong to it.
func (a Area) On(branches []string) []Target {
	var targets []Target
	for _, branch := range branches {
		if a.branch.MatchString(branch) {
			a.Branch = branch
			targets = append(targets, a.Target)
		}
	}
	return targets
}

// Holds reports whether a folder found below the area's could be a stage's destination.
func (a Area) Holds(found Target) bool {
	return a.out == nil || a.out.MatchString(path.Clean(filepath.ToSlash(found.Out)))
}

// Takes gives the shard's part of targets that were found, not named, and a digest of them all.
func Takes(options Options, all []Target) (targets []Target, digest string) {
	var names []string
	for _, target := range all {
		names = append(names, target.Destination())
		if options.Shard.Takes(target.Destination()) {
			targets = append(targets, target)
		}
	}
	return targets, digestOf(names)
}

// WouldGoTo reports whether the run's placeholders would send a stage to this target's destination.
func (t Target) WouldGoTo(options Options, stagePath string) bool {
	expected, err := Target{Names: NamesOf(stagePath)}.at(options.placeFor(firstOut(options)))
	return err == nil && expected.DestinationKey() == t.DestinationKey()
}

func firstOut(options Options) string {
	if len(options.Out) == 0 {
		return ""
	}
	return options.Out[0]
}
