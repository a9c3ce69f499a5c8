package options

import (
	"fmt"
	"regexp"
	"strings"
)

// suggestion gives "; did you mean X?" for the name nearest to a wrong one, or
// nothing if none is near.
func suggestion(wrong string, names []string) string {
	if name := nearest(wrong, names); name != "" {
		return fmt.Sprintf("; did you mean %s?", name)
	}
	return ""
}

func nearest(wrong string, names []string) string {
	fold := func(name string) string {
		return strings.ToLower(strings.NewReplacer(variablePrefix, "", inputPrefix, "", "-", "", "_", "").Replace(name))
	}
	wrong = fold(wrong)
	if len(wrong) > maxNameLength {
		return ""
	}
	best, bestDistance := "", 2*(2+len(wrong)/4)
	for _, name := range names {
		folded := fold(name)
		distance := 2 * editDistance(wrong, folded)
		// "outPath" is nearer to "out", and "version" to "chartVersion", than edits tell:
		// count such a name between one edit and two.
		if len(wrong) > 2 && (strings.Contains(wrong, folded) || strings.Contains(folded, wrong)) {
			distance = min(distance, 3)
		}
		if distance < bestDistance {
			best, bestDistance = name, distance
		}
	}
	return best
}

// editDistance counts insertions, deletions, changes and swaps of neighbours.
func editDistance(a, b string) int {
	costs := make([][]int, len(a)+1)
	for i := range costs {
		costs[i] = make([]int, len(b)+1)
		for j := range costs[i] {
			if i == 0 || j == 0 {
				costs[i][j] = i + j
				continue
			}
			change := 1
			if a[i-1] == b[j-1] {
				change = 0
			}
			costs[i][j] = min(costs[i-1][j]+1, costs[i][j-1]+1, costs[i-1][j-1]+change)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				costs[i][j] = min(costs[i][j], costs[i-2][j-2]+1)
			}
		}
	}
	return costs[len(a)][len(b)]
}

const maxNameLength = 32

var leadingName = regexp.MustCompile(`^[\w-]*`)

// showable gives as much of an unknown key as is safe to print. A missing space
// or line break can turn a credential into a key, or into the end of one.
func showable(key string) string {
	name := leadingName.FindString(key)
	if len(name) > maxNameLength {
		name = name[:4]
	}
	if name != key {
		name += "..."
	}
	return name
}
