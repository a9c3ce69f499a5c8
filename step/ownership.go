package step

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/internal/output"
)

// errNoLock marks a folder that has manifests and no lock, which may only be lost.
var errNoLock = errors.New("pass --adopt to take the folder over")

// claim checks that the folder is this stage's, or may become so. It gives the
// stage's own lock, and the files that adopting takes over. leaving are files
// whose deletion is already staged.
func (t *task) claim(folder *output.Folder, leaving []string) (own *lock.Lock, adopted []string, err error) {
	if own = folder.Lock; own != nil && own.Stage != t.names.Path {
		if !t.run.Adopt {
			return nil, nil, fmt.Errorf("%s belongs to stage %s; check --out, or pass --adopt to take it over. "+
				"If that stage was only renamed, change `stage:` in %s instead, which keeps its generated values", t.shownOut(), own.Stage, folder.Name(lock.FileName))
		}
		own = nil
	}
	unlisted, err := folder.Unlisted()
	if err != nil {
		return nil, nil, err
	}
	for _, file := range unlisted {
		if slices.Contains(leaving, file.Name) {
			continue
		}
		if output.IsChart(file.Name) || (output.IsKustomization(file.Name) && (path.Dir(file.Name) != "." || folder.IsSource(file.Name))) {
			return nil, nil, fmt.Errorf("%s holds sources, such as %s; give --out a folder of its own", t.shownOut(), folder.Name(file.Name))
		}
		adopted = append(adopted, file.Name)
	}
	if len(adopted) == 0 || t.run.Adopt {
		return own, adopted, nil
	}
	way := errNoLock
	if folder.Lock != nil {
		way = errors.New("move that out, or pass --adopt to have it replaced or deleted")
	}
	return nil, nil, fmt.Errorf("%s has %s, which no lock lists and the GitOps tool would apply; %w", t.shownOut(), some(adopted), way)
}

// some names the first few.
func some(names []string) string {
	const most = 3
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}

// refuseOutOverStage looks at the stage's own folder, so it can run before anything is loaded.
func (t *task) refuseOutOverStage() error {
	if t.onBranch() {
		return nil
	}
	out := realPath(t.out)
	if info, err := os.Stat(out); err == nil && !info.IsDir() {
		return fmt.Errorf("--out %s is a file; name a folder, and use --layout single for one file in it", t.out)
	}
	if isBelow(t.dir(), out) {
		return t.holdsSource(t.names.Path)
	}
	return nil
}

// refuseOutOverSource keeps the output from overwriting the source, and from becoming part of it.
func (s *stage) refuseOutOverSource(adopted []string) error {
	if s.onBranch() {
		for _, name := range adopted {
			if name = output.Within(path.Join(".", s.origin.Root), path.Join(s.out, name)); s.source.Files[name] != "" {
				return s.holdsSource(name)
			}
		}
		return nil
	}
	out, onDisk := realPath(s.out), func(name string) string { return filepath.Join(s.root.Dir(), filepath.FromSlash(name)) }
	var held []string
	for name := range s.source.Files {
		if isBelow(onDisk(name), out) {
			held = append(held, name)
		}
	}
	if len(held) > 0 {
		return s.holdsSource(slices.Min(held))
	}
	for _, chart := range s.source.ChartFolders {
		if isBelow(out, onDisk(chart)) {
			return fmt.Errorf("--out %s is inside the chart %s, so each render would change its own source; give --out a folder of its own", s.out, chart)
		}
	}
	return nil
}

func (t *task) holdsSource(name string) error {
	return fmt.Errorf("--out %s holds the stage's source (%s), which could be overwritten or applied as manifests; give --out a folder of its own", t.out, name)
}

func isBelow(name, dir string) bool {
	within, err := filepath.Rel(dir, name)
	return err == nil && filepath.IsLocal(within)
}
