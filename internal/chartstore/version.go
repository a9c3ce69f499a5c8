package chartstore

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"helm.sh/helm/v4/pkg/registry"
)

// anyVersion is the range that Helm's --devel stands for.
const anyVersion = ">0.0.0-0"

const suggestions = 5

// Satisfies reports whether `helm pull --version constraint` could pick version.
// An empty constraint takes any version that is not a prerelease.
func Satisfies(version, constraint string) bool {
	_, err := registry.GetTagMatchingVersionOrConstraint([]string{version}, constraint)
	return err == nil
}

// isFullVersion tells 1.2.3 and v1.2.3 from 1.2, which an index treats as 1.2.x.
func isFullVersion(version string) bool {
	_, err := semver.StrictNewVersion(strings.TrimPrefix(version, "v"))
	return err == nil
}

// unknownVersion lists the versions that sort next to the one asked for.
func unknownVersion(constraint string, known []string) error {
	var sorted []*semver.Version
	for _, each := range known {
		if version, err := semver.NewVersion(each); err == nil {
			sorted = append(sorted, version)
		}
	}
	if len(sorted) == 0 {
		return fmt.Errorf("the repository lists no versions of it; check the name")
	}
	slices.SortFunc(sorted, (*semver.Version).Compare)
	at := len(sorted)
	if words := strings.FieldsFunc(constraint, func(r rune) bool { return strings.ContainsRune("<>=~^!,| ", r) }); len(words) > 0 {
		if asked, err := semver.NewVersion(strings.TrimRight(words[0], ".xX*")); err == nil {
			at, _ = slices.BinarySearchFunc(sorted, asked, (*semver.Version).Compare)
		}
	}
	start := max(0, min(at-suggestions/2, len(sorted)-suggestions))
	var nearest []string
	for _, version := range sorted[start:min(start+suggestions, len(sorted))] {
		nearest = append(nearest, version.Original())
	}
	if constraint == "" {
		return fmt.Errorf("it has only prereleases; name one, or set devel. The newest are %s", strings.Join(nearest, ", "))
	}
	return fmt.Errorf("no such version; the nearest are %s", strings.Join(nearest, ", "))
}

// unknownChart lists the names that share most pairs of letters with name.
func unknownChart(name string, known []string) error {
	if len(known) == 0 {
		return fmt.Errorf("no such chart: the repository's index is empty; check the URL")
	}
	likeness := make(map[string]float64, len(known))
	for _, other := range known {
		for i := range len(name) - 1 {
			if strings.Contains(other, strings.ToLower(name[i:i+2])) {
				likeness[other] += 1 / float64(len(name)+len(other))
			}
		}
	}
	slices.SortFunc(known, func(a, b string) int { return cmp.Or(cmp.Compare(likeness[b], likeness[a]), cmp.Compare(a, b)) })
	return fmt.Errorf("no such chart; the nearest names are %q", known[:min(suggestions, len(known))])
}
