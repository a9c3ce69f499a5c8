package inputs

import (
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/settings"
	"github.com/rendergate/rendergate/internal/source"
)

// Reads reports whether a stage reads a changed file, or did before the change.
// changed is a path from the root.
func (s Source) Reads(root source.Root, stagePath, changed string) bool {
	onDisk := filepath.Join(root.Dir(), filepath.FromSlash(changed))
	info, err := root.Lstat(onDisk)
	if err == nil && info.Mode()&fs.ModeSymlink != 0 {
		// Files are known by where their links lead.
		if target, err := root.Resolve(onDisk); err == nil {
			for name := range s.Files {
				if isWithin(name, root.Rel(target)) {
					return true
				}
			}
		}
	}
	if s.Files[changed] != "" || slices.ContainsFunc(s.ChartFolders, func(dir string) bool { return isWithin(changed, dir) || isWithin(dir, changed) }) {
		return true
	}
	return err != nil && s.WouldRead(stagePath, changed)
}

// WouldRead reports whether a file would be part of the stage just by being there.
func (s Source) WouldRead(stagePath, name string) bool {
	dir, base := path.Dir(name), path.Base(name)
	if base == settings.FileName && isWithin(stagePath, dir) {
		return true
	}
	return slices.Contains([]string{settings.FileName, "values.yaml", "values.yml"}, base) && slices.Contains(s.Folders, dir)
}

func isWithin(name, dir string) bool {
	return dir == "." || name == dir || strings.HasPrefix(name, dir+"/")
}
