// Package disk looks at the paths and small text files that a repository is made
// of, where a missing file is the usual way to say nothing.
package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// Exists is true of a broken link too.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// FirstLine gives "" for a file that cannot be read.
func FirstLine(path string) string {
	data, _ := os.ReadFile(path)
	line, _, _ := strings.Cut(string(data), "\n")
	return strings.TrimSpace(line)
}

// IsAbsent reports whether an error means that nothing is at the path.
func IsAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// Resolved follows links where it can.
func Resolved(dir string) string {
	if target, err := filepath.EvalSymlinks(dir); err == nil && dir != "" {
		return target
	}
	return dir
}

// Under gives "" for no folder, so that an unset HOME never means the current one.
func Under(dir, name string) string {
	if dir == "" {
		return ""
	}
	return filepath.Join(dir, filepath.FromSlash(name))
}

// RelativeTo starts a relative path at dir, and follows links where it can.
func RelativeTo(dir, path string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	return Resolved(filepath.Clean(path))
}

// ReadLines gives the lines of a file that may be absent, less blanks and comments.
func ReadLines(file string) []string {
	data, _ := os.ReadFile(file)
	return Lines(data)
}

// Lines is ReadLines for content at hand.
func Lines(data []byte) []string {
	var lines []string
	for line := range strings.Lines(strings.TrimPrefix(string(data), "\xef\xbb\xbf")) {
		if line = strings.TrimRight(line, "\r\n"); !strings.HasSuffix(line, `\ `) {
			line = strings.TrimRight(line, " ")
		}
		if line != "" && line[0] != '#' {
			lines = append(lines, line)
		}
	}
	return lines
}

// RemoveEmpty removes a folder that holds nothing but folders.
func RemoveEmpty(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.IsDir() {
			RemoveEmpty(filepath.Join(dir, entry.Name()))
		}
	}
	_ = os.Remove(dir)
}
