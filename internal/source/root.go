// Package source reads the user's files: only inside a root folder, within
// size limits, and however an editor saved them. They are on disk or in a commit.
package source

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"path/filepath"
)

// Size limits, in bytes.
const (
	MaxConfig = 16 << 20
	MaxOutput = 256 << 20
)

// Root is a folder outside which nothing is read as source.
type Root struct {
	Files
	dir        string
	lineEnds   LineEnds
	largeFiles LargeFiles
}

// LineEnds knows which files a version control system converted. Roots are map
// keys, so an implementation must be comparable.
type LineEnds interface {
	// HoldsLF reports whether a file that has CRLF on disk is stored with LF.
	HoldsLF(path string, data []byte) bool
}

// WithLineEnds gives a root that reads files as they are stored, so that two
// checkouts of one commit render alike.
func (r Root) WithLineEnds(lineEnds LineEnds) Root {
	r.lineEnds = lineEnds
	return r
}

// asStored undoes a conversion of line ends in the file at a resolved path.
func (r Root) asStored(path string, data []byte) []byte {
	if r.lineEnds == nil || !bytes.Contains(data, []byte("\r\n")) || !r.lineEnds.HoldsLF(path, data) {
		return data
	}
	return bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
}

// OpenRoot is Files.OpenRoot for the disk.
func OpenRoot(dir string) (Root, error) { return Files{}.OpenRoot(dir) }

// OpenRoot resolves links in dir, which must be a folder.
func (f Files) OpenRoot(dir string) (Root, error) {
	resolved, err := f.Follow(dir)
	if err != nil {
		return Root{}, fmt.Errorf("cannot open the root folder %s: %w; check --root", dir, err)
	}
	if !f.IsDir(resolved) {
		return Root{}, fmt.Errorf("the root %s is not a folder; check --root", dir)
	}
	return Root{Files: f, dir: resolved}, nil
}

// During is Files.During.
func (r Root) During(ctx context.Context) Root {
	r.Files = r.Files.During(ctx)
	return r
}

// Shared undoes During, for a map key that all work on one root has in common.
func (r Root) Shared() Root {
	for r.reading != nil && r.reading.outer != nil {
		r.reading = r.reading.outer
	}
	return r
}

// Dir is the root's absolute path, free of links.
func (r Root) Dir() string { return r.dir }

// OutsideError refuses a path that leads out of the root.
type OutsideError struct{ Path, Root string }

func (e *OutsideError) Error() string {
	return fmt.Sprintf("%s leads outside the root %s; move it inside, or name a wider folder with --root", e.Path, e.Root)
}

// Resolve follows the links in path. It gives an fs.ErrNotExist for a missing
// file, and an *OutsideError for one outside the root.
func (r Root) Resolve(path string) (string, error) {
	resolved, err := r.Follow(path)
	if err != nil {
		return "", err
	}
	if !r.Contains(resolved) {
		return "", &OutsideError{Path: r.Rel(path), Root: r.dir}
	}
	return resolved, nil
}

// Contains reports whether an absolute path is the root or lies below it. It
// follows no links.
func (r Root) Contains(path string) bool {
	relative, err := filepath.Rel(r.dir, path)
	return err == nil && filepath.IsLocal(relative)
}

// Rel gives an absolute path as locks and messages show it: from the root,
// with forward slashes.
func (r Root) Rel(path string) string {
	relative, err := filepath.Rel(r.dir, path)
	if err != nil {
		return filepath.ToSlash(path)
	}
	return filepath.ToSlash(relative)
}

// ReadFile reads a regular file inside the root that has at most limit bytes, as Content gives it.
func (r Root) ReadFile(path string, limit int64) ([]byte, error) {
	resolved, err := r.Resolve(path)
	if err != nil {
		return nil, err
	}
	// Stat comes first because opening a named pipe would block.
	info, err := r.Stat(resolved)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", r.Rel(path))
	}
	if info.Size() > limit {
		return nil, r.tooLarge(path, limit)
	}
	file, err := r.Open(resolved)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data := make([]byte, info.Size())
	if _, err := io.ReadFull(file, data); err != nil {
		return nil, err
	}
	return r.Content(resolved, data, limit)
}

func (r Root) tooLarge(path string, limit int64) error {
	return fmt.Errorf("%s is larger than the limit of %d MiB; split it or make it smaller", r.Rel(path), limit>>20)
}

// Digest is the form in which locks record content.
func Digest(data []byte) string {
	sum := sha256.Sum256(data)
	return "sha256:" + hex.EncodeToString(sum[:])
}
