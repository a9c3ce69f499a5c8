package stage

import (
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/fleet"
	"github.com/rendergate/rendergate/internal/output"
	"github.com/rendergate/rendergate/internal/source"
)

// These checks keep the output from overwriting the source, and from becoming part of it.

// RefuseOutOverStage looks at the stage's own folder, so it can run before anything is s.
func RefuseOutOverStage(target fleet.Target) error {
	if target.OnBranch {
		return nil
	}
	out := source.Absolute(target.Out)
	if info, err := os.Stat(out); err == nil && !info.IsDir() {
		return fault.Errorf(fault.Options, "--out %s is a file; name a folder, and use --layout single for one file in it", target.Out)
	}
	if source.IsBelow(target.Dir(), out) {
		return holdsSource(target, target.Names.Path)
	}
	return nil
}

// RefuseOutOverSource looks at all that the stage reads. adopted are the folder's files that would go.
func (s *Stage) RefuseOutOverSource(adopted []string) error {
	target := s.Request.Target
	if target.OnBranch {
		for _, file := range adopted {
			name := output.Within(path.Join(".", s.Origin.Root), path.Join(target.Out, file))
			if s.Source.Files[name] != "" {
				return holdsSource(target, name)
			}
		}
		return nil
	}
	out := source.Absolute(target.Out)
	onDisk := func(name string) string { return filepath.Join(target.Root.Dir(), filepath.FromSlash(name)) }
	for _, name := range slices.Sorted(maps.Keys(s.Source.Files)) {
		if source.IsBelow(onDisk(name), out) {
			return holdsSource(target, name)
		}
	}
	for _, chart := range s.Source.ChartFolders {
		if source.IsBelow(out, onDisk(chart)) {
			return fault.Errorf(fault.Options, "--out %s is inside the chart %s, so each render would change its own source; give --out a folder of its own", target.Out, chart)
		}
	}
	return nil
}

func holdsSource(target fleet.Target, name string) error {
	return fault.Errorf(fault.Options, "--out %s holds the stage's source (%s), which could be overwritten or applied as manifests; give --out a folder of its own", target.Out, name)
}
