// Package output is a stage's output folder: it reads one from a commit or from disk,
// judges its files, and plans, encrypts and writes the next version.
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
	// ignoreFiles are Flux's, in the folders above. above are those of them that hide a manifest.
	ignoreFiles []ignoreFile
	above       []*File
}

type entry struct {
	kind entryKind
	blob string
	read func() ([]byte, error)
}

type entryKind int

const (
	regular entryKind = iota
	link
	submodule
	// special is a pipe, a socket or a device.
	special
	// brokenLock is a subfolder's lock that does not open.
	brokenLock
)

// FromRevision reads the folder at dir in a commit.
func FromRevision(ctx context.Context, revision *git.Revision, dir, shown string) (*Folder, error) {
	files, err := revision.List(ctx, dir)
	if err != nil {
		return nil, err
	}
	kinds := map[git.Mode]entryKind{git.Symlink: link, git.Submodule: submodule}
	entries := map[string]entry{}
	for _, file := range files {
		if !IsIn(dir, file.Path) {
			continue // dir itself is a file or a link, and so holds nothing.
		}
		entries[Within(dir, file.Path)] = entry{
			kind: kinds[file.Mode], blob: file.ID,
			read: func() ([]byte, error) { return revision.Read(context.WithoutCancel(ctx), file.Path) },
		}
	}
	f, err := newFolder(shown, entries)
	if err != nil || dir == "." {
		return f, err
	}
	if f.ignoreFiles, err = readIgnoreFiles(ctx, revision, dir); err != nil {
		return nil, err
	}
	f.above = f.judgeAbove(f.Names())
	return f, nil
}

// FromDisk reads a folder, which need not exist.
func FromDisk(dir, shown string) (*Folder, error) {
	entries := map[string]entry{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, item fs.DirEntry, err error) error {
		onDisk := filepath.Join(dir, filepath.FromSlash(name))
		switch {
		case err != nil || name == ".":
			return err
		case item.IsDir() && item.Name() == ".git":
			return fs.SkipDir
		case item.IsDir() && isCheckout(onDisk):
			entries[name] = unread(submodule)
			return fs.SkipDir
		case item.IsDir() || name == ".git":
		case item.Type() == fs.ModeSymlink:
			entries[name] = unread(link)
		case !IsApplied(name) && item.Name() != lock.FileName:
		case !item.Type().IsRegular():
			entries[name] = unread(special)
		default:
			data, err := os.ReadFile(onDisk)
			entries[name] = entry{blob: git.BlobID(data), read: func() ([]byte, error) { return data, nil }}
			return err
		}
		return nil
	})
	if _, missing := os.Stat(dir); err != nil && !errors.Is(missing, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot read the output folder %s: %w; name a folder with --out", shown, err)
	}
	return newFolder(shown, entries)
}

// isCheckout reports whether git would commit a folder as a submodule.
func isCheckout(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, ".git"))
	return err == nil
}

func unread(kind entryKind) entry {
	return entry{kind: kind, read: func() ([]byte, error) { return nil, nil }}
}

func newFolder(shown string, entries map[string]entry) (*Folder, error) {
	f := &Folder{Path: shown, entries: entries, parsed: map[string]*File{}}
	if f.Has(lock.FileName) {
		data, err := entries[lock.FileName].read()
		if err != nil {
			return nil, err
		}
		if f.Lock, err = lock.Parse(f.Name(lock.FileName), data); err != nil {
			return nil, err
		}
	}
	if err := f.leaveOutOtherStages(); err != nil {
		return nil, err
	}
	return f, nil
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

// hasManifest is Has for a file that a GitOps tool would read. Nothing else is
// ever deleted, whatever a lock says.
func (f *Folder) hasManifest(name string) bool {
	return f.Has(name) && IsApplied(name) && f.entries[name].kind != submodule
}

// Names lists the files.
func (f *Folder) Names() []string { return slices.Sorted(maps.Keys(f.entries)) }

// Fingerprint is equal for folders with equal content.
func (f *Folder) Fingerprint() string {
	var listing bytes.Buffer
	for _, name := range f.Names() {
		fmt.Fprintf(&listing, "%q %d %s\n", name, f.entries[name].kind, f.entries[name].blob)
	}
	for _, file := range f.above {
		fmt.Fprintf(&listing, "%q\n", file.Name)
	}
	return source.Digest(listing.Bytes())
}

// Holds reports whether a file has this content, whatever git did to its line ends.
func (f *Folder) Holds(name string, data []byte) (bool, error) {
	stored, present := f.entries[name]
	if !present || stored.kind != regular {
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
	if !present || stored.kind != regular || f.Lock == nil {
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
