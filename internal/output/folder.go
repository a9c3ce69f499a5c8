// Package committed reads a stage's output folder, from a commit or from disk.
package output

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/git"
	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/internal/source"
)

// Folder is an output folder. It is for one goroutine.
type Folder struct {
	// Path is how messages name the folder.
	Path string
	// Lock is nil if there is none.
	Lock *lock.Lock

	entries map[string]entry
	parsed  map[string]*File
}

type entry struct {
	blob string
	link bool
	read func() ([]byte, error)
}

// FromRevision reads the folder at dir in a commit.
func FromRevision(ctx context.Context, revision *git.Revision, dir, shown string) (*Folder, error) {
	files, err := revision.List(ctx, dir)
	if err != nil {
		return nil, err
	}
	entries := map[string]entry{}
	for _, file := range files {
		entries[Within(dir, file.Path)] = entry{
			blob: file.ID, link: file.Mode == git.Symlink || file.Mode == git.Submodule,
			read: func() ([]byte, error) { return revision.Read(context.WithoutCancel(ctx), file.Path) },
		}
	}
	return newFolder(shown, entries)
}

// IsIn reports whether a repository path lies below the folder dir.
func IsIn(dir, file string) bool { return dir == "." || strings.HasPrefix(file, dir+"/") }

// Within gives a repository path from the folder dir.
func Within(dir, file string) string {
	if dir == "." {
		return file
	}
	return strings.TrimPrefix(file, dir+"/")
}

// FromDisk reads a folder, which need not exist.
func FromDisk(dir, shown string) (*Folder, error) {
	entries := map[string]entry{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, item fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case item.IsDir() && item.Name() == ".git":
			return fs.SkipDir
		case item.IsDir() || (!IsApplied(name) && item.Name() != lock.FileName):
			return nil
		case !item.Type().IsRegular():
			entries[name] = entry{link: true, read: func() ([]byte, error) { return nil, nil }}
			return nil
		}
		data, err := os.ReadFile(filepath.Join(dir, filepath.FromSlash(name)))
		entries[name] = entry{blob: git.BlobID(data), read: func() ([]byte, error) { return data, nil }}
		return err
	})
	if _, missing := os.Stat(dir); err != nil && !errors.Is(missing, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot read the output folder %s: %w; name a folder with --out", shown, err)
	}
	return newFolder(shown, entries)
}

func newFolder(shown string, entries map[string]entry) (*Folder, error) {
	f := &Folder{Path: shown, entries: entries, parsed: map[string]*File{}}
	if f.Has(lock.FileName) {
		var err error
		if f.Lock, err = f.readLock(lock.FileName); err != nil {
			return nil, err
		}
	}
	for name := range entries {
		if dir, base := path.Split(name); dir != "" && base == lock.FileName && !f.isCopyOfLock(name) {
			// That folder is another stage's.
			maps.DeleteFunc(entries, func(other string, _ entry) bool { return strings.HasPrefix(other, dir) })
		}
	}
	return f, nil
}

func (f *Folder) readLock(name string) (*lock.Lock, error) {
	data, err := f.entries[name].read()
	if err != nil {
		return nil, err
	}
	return lock.Parse(f.Name(name), data)
}

// isCopyOfLock finds a backup of the folder inside it, which a GitOps tool would apply too.
func (f *Folder) isCopyOfLock(name string) bool {
	if f.Lock == nil {
		return false
	}
	inner, err := f.readLock(name)
	return err == nil && inner.Stage == f.Lock.Stage
}

// Under gives the folder with other's files, and other's lock, where it lacks them.
func (f *Folder) Under(other *Folder) *Folder {
	entries := maps.Clone(other.entries)
	maps.Copy(entries, f.entries)
	return &Folder{Path: f.Path, Lock: cmp.Or(f.Lock, other.Lock), entries: entries, parsed: map[string]*File{}}
}

// IsWhole reports whether the folder has a lock and every file that it lists.
func (f *Folder) IsWhole() bool {
	return f.Lock != nil && !slices.ContainsFunc(slices.Collect(maps.Keys(f.Lock.Files)), func(name string) bool { return !f.Has(name) })
}

// Name is how messages name a file.
func (f *Folder) Name(file string) string { return path.Join(f.Path, file) }

// Has reports whether the folder has the file.
func (f *Folder) Has(name string) bool {
	_, present := f.entries[name]
	return present
}

// HasManifest is Has for a file that a GitOps tool would read. Nothing else is
// ever deleted, whatever a lock says.
func (f *Folder) HasManifest(name string) bool { return f.Has(name) && IsApplied(name) }

// Names lists the files.
func (f *Folder) Names() []string { return slices.Sorted(maps.Keys(f.entries)) }

// Fingerprint is equal for folders with equal content.
func (f *Folder) Fingerprint() string {
	var listing bytes.Buffer
	for _, name := range f.Names() {
		listing.WriteString(name + "\x00" + f.entries[name].blob)
	}
	return source.Digest(listing.Bytes())
}

// Holds reports whether a file has this content, whatever git did to its line ends.
func (f *Folder) Holds(name string, data []byte) (bool, error) {
	stored, present := f.entries[name]
	if !present || stored.link {
		return false, nil
	}
	if stored.blob == git.BlobID(data) {
		return true, nil
	}
	text, err := f.text(name)
	return bytes.Equal(text, data), err
}

func (f *Folder) text(name string) ([]byte, error) {
	data, err := f.entries[name].read()
	if bytes.IndexByte(data, '\r') >= 0 {
		data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	}
	return data, err
}

const digestPrefix = "git-blob:"

// Digest is how a lock records a written file. It is git's own id for the
// content, so a commit's listing shows that a file is intact without reading it.
func Digest(data []byte) string { return digestPrefix + git.BlobID(data) }

// IsAsLocked reports whether the file is there as the lock says that it was written.
func (f *Folder) IsAsLocked(name string) (bool, error) {
	stored, present := f.entries[name]
	if !present || stored.link || f.Lock == nil {
		return false, nil
	}
	if digestPrefix+stored.blob == f.Lock.Files[name] {
		return true, nil
	}
	text, err := f.text(name)
	return Digest(text) == f.Lock.Files[name], err
}

// Lists reports whether the lock has the file.
func (f *Folder) Lists(name string) bool { return f.Lock != nil && f.Lock.Files[name] != "" }
