package source

import (
	"bytes"
	"fmt"
	"os"
	"regexp"
	"strconv"
)

// LargeFiles knows where content that is in Git LFS may lie. Roots are map keys,
// so an implementation must be comparable.
type LargeFiles interface {
	// PlacesOf gives the files that may hold the content with a SHA-256 id, for the pointer at path.
	PlacesOf(path, id string) []string
}

// WithLargeFiles gives a root that reads a Git LFS pointer as its content.
func (r Root) WithLargeFiles(largeFiles LargeFiles) Root {
	r.largeFiles = largeFiles
	return r
}

// longestPointer is git-lfs's own limit.
const longestPointer = 1024

var lfsPointer = regexp.MustCompile(`^version https://(?:git-lfs|hawser)\.github\.com/spec/v1\r?\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\r?\nsize (\d+)\s*$`)

// Content gives what the data of the file at a resolved path stands for, so that all
// checkouts of one commit render alike. It undoes a conversion of line ends, and
// follows a Git LFS pointer to content of at most limit bytes.
func (r Root) Content(path string, data []byte, limit int64) ([]byte, error) {
	if len(data) < longestPointer && bytes.HasPrefix(data, []byte("version ")) {
		if pointer := lfsPointer.FindSubmatch(data); pointer != nil {
			size, _ := strconv.ParseInt(string(pointer[2]), 10, 64)
			if size > limit {
				return nil, r.tooLarge(path, limit)
			}
			return r.largeFile(path, string(pointer[1]), size)
		}
	}
	return r.asStored(path, data), nil
}

func (r Root) largeFile(path, id string, size int64) ([]byte, error) {
	var places []string
	if r.largeFiles != nil {
		places = r.largeFiles.PlacesOf(path, id)
	}
	for _, place := range places {
		if info, err := os.Stat(place); err != nil || !info.Mode().IsRegular() || info.Size() != size {
			continue
		}
		if data, err := os.ReadFile(place); err == nil && Digest(data) == "sha256:"+id {
			return data, nil
		}
	}
	if r.largeFiles == nil {
		return nil, fmt.Errorf("%s is a Git LFS pointer, and rendergate downloads nothing from LFS; commit the file outside LFS", r.Rel(path))
	}
	return nil, fmt.Errorf("%s is a Git LFS pointer, and the checkout lacks its content; "+
		"run `git lfs pull`, or `git lfs fetch origin COMMIT` for an earlier revision, or commit the file outside LFS", r.Rel(path))
}
