package inputs

import (
	"cmp"
	"fmt"
	"slices"
)

// sameRelease takes a left-out name to match any, since it can only be left out
// where there is one chart.
func sameRelease(one, other string) bool { return one == other || one == "" || other == "" }

func sameChart(one, other ChartVersion) bool { return sameRelease(one.Release, other.Release) }
func sameImage(one, other Image) bool        { return one.Name == other.Name }

func sameKey(one, other Set) bool {
	return one.Key == other.Key && sameRelease(one.Release, other.Release)
}

// Over gives earlier with later laid over it. Sets keep their order, which can matter.
func Over(earlier, later Carried) Carried {
	all := Carried{
		ChartVersions: overlay(earlier.ChartVersions, later.ChartVersions, sameChart),
		Images:        overlay(earlier.Images, later.Images, sameImage),
		Sets:          overlay(earlier.Sets, later.Sets, sameKey),
	}
	slices.SortFunc(all.ChartVersions, func(a, b ChartVersion) int { return cmp.Compare(a.Release, b.Release) })
	slices.SortFunc(all.Images, func(a, b Image) int { return cmp.Compare(a.Name, b.Name) })
	return all
}

func overlay[T any](earlier, later []T, same func(T, T) bool) []T {
	all := slices.Clone(earlier)
	for _, item := range later {
		if at := slices.IndexFunc(all, func(other T) bool { return same(item, other) }); at >= 0 {
			all[at] = item
		} else {
			all = append(all, item)
		}
	}
	return all
}

// LeftOut names what earlier carried and later does not mention.
func LeftOut(earlier, later Carried) []string {
	return slices.Concat(lacking(earlier.ChartVersions, later.ChartVersions, sameChart),
		lacking(earlier.Images, later.Images, sameImage), lacking(earlier.Sets, later.Sets, sameKey))
}

// Changed names what later carries that earlier did not, or with another value.
func Changed(earlier, later Carried) []string {
	return slices.Concat(
		lacking(later.ChartVersions, earlier.ChartVersions, func(a, b ChartVersion) bool { return sameChart(a, b) && a.Version == b.Version }),
		lacking(later.Images, earlier.Images, func(a, b Image) bool { return a == b }),
		lacking(later.Sets, earlier.Sets, func(a, b Set) bool { return sameKey(a, b) && a.Value == b.Value && a.AsString == b.AsString }))
}

// Equal reports whether two promotions carry the same.
func Equal(one, other Carried) bool {
	return len(Changed(one, other))+len(LeftOut(one, other)) == 0
}

func lacking[T fmt.Stringer](these, among []T, same func(T, T) bool) []string {
	var names []string
	for _, item := range these {
		if !slices.ContainsFunc(among, func(other T) bool { return same(item, other) }) {
			names = append(names, item.String())
		}
	}
	return names
}
