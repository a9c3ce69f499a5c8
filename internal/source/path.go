package source

import (
	"os"
	"path/filepath"
)

// Absolute is Files.Absolute for the disk.
func Absolute(name string) string { return Files{}.Absolute(name) }

// Absolute gives a path with the links resolved as far as the path exists.
func (f Files) Absolute(name string) string {
	absolute, err := filepath.Abs(name)
	if err != nil {
		return name
	}
	if resolved, err := f.Follow(absolute); err == nil {
		return resolved
	}
	if parent := filepath.Dir(absolute); parent != absolute {
		return filepath.Join(f.Absolute(parent), filepath.Base(absolute))
	}
	return absolute
}

// IsBelow reports whether a path on disk is dir or lies in it.
func IsBelow(name, dir string) bool {
	within, err := filepath.Rel(dir, name)
	return err == nil && filepath.IsLocal(within)
}

// EnclosingCheckout gives the top of the git checkout that holds dir, or "" outside any.
func EnclosingCheckout(dir string) string {
	for ; ; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
		if dir == filepath.Dir(dir) {
			return ""
		}
	}
}
