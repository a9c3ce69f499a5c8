package inputs

import (
	"maps"
	"slices"
)

// Withheld stands for the digest of a secret, from which a weak one could be guessed.
const Withheld = "secret"

// Withholding gives the source without the digests of some files, and of the charts that they are in.
func (s Source) Withholding(names []string) Source {
	s.Files, s.Charts = maps.Clone(s.Files), slices.Clone(s.Charts)
	for _, name := range names {
		if s.Files[name] == "" {
			continue
		}
		s.Files[name] = Withheld
		for i, chart := range s.Charts {
			// A chart's digest also covers its dependencies, wherever their folders are.
			if chart.Dir != "" && s.Uses[name] == InChart {
				s.Charts[i].Digest = Withheld
			}
		}
	}
	return s
}
