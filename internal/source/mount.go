package source

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// Commit is a revision's files, by their paths from its top, which is "". It must be safe
// for concurrent use.
type Commit interface {
	// List gives a folder's entries, sorted by name. The caller does not change them.
	List(ctx context.Context, folder string) ([]Entry, error)
	// Read gives a file's content or a link's target. The caller does not change it.
	Read(ctx context.Context, name string) ([]byte, error)
	// Lacks reports whether a file must be fetched before it is read.
	Lacks(ctx context.Context, name string) bool
	Fetch(ctx context.Context, names []string) error
}

// Entry is a name in a Commit's folder.
type Entry struct {
	Name string
	// Type is fs.ModeDir, fs.ModeSymlink, or zero for a file.
	Type fs.FileMode
	// IsSubmodule marks a folder that another repository holds.
	IsSubmodule bool
}

type mount struct {
	dir    string
	commit Commit
	// ignoresCase is true where the disk does, as on macOS and Windows.
	ignoresCase bool

	// turn is held during a fetch, and guards fetches.
	turn    chan struct{}
	fetches int
}

// Mount shows a commit in dir, an empty folder, as a checkout would have it there.
func Mount(ctx context.Context, dir string, commit Commit) (Root, error) {
	root, err := OpenRoot(dir)
	root.mount = &mount{dir: root.dir, commit: commit, ignoresCase: ignoresCase(root.dir), turn: make(chan struct{}, 1)}
	return root.During(ctx), err
}

// nameOf gives the commit's name for a clean, absolute path.
func (f Files) nameOf(path string) (name string, isMounted bool) {
	if path == f.mount.dir {
		return "", true
	}
	below, isMounted := strings.CutPrefix(path, f.mount.dir+separator)
	if name = filepath.ToSlash(below); isMounted && f.mount.ignoresCase {
		name = f.asCommitted(name)
	}
	return name, isMounted
}

// asCommitted gives a name in the case that the commit has it in, as far as it exists.
func (f Files) asCommitted(name string) string {
	if name == "" {
		return ""
	}
	folder, base := f.asCommitted(folderOf(name)), path.Base(name)
	// Reading the name meets the same error, and reports it.
	entries, _ := f.mount.commit.List(f.reading.ctx, folder)
	at := slices.IndexFunc(entries, func(entry Entry) bool { return entry.Name == base })
	if at < 0 {
		at = slices.IndexFunc(entries, func(entry Entry) bool { return strings.EqualFold(entry.Name, base) })
	}
	if at >= 0 {
		base = entries[at].Name
	}
	return path.Join(folder, base)
}

func ignoresCase(dir string) bool {
	lower, lowerErr := os.Stat(strings.ToLower(dir))
	upper, upperErr := os.Stat(strings.ToUpper(dir))
	return lowerErr == nil && upperErr == nil && os.SameFile(lower, upper)
}

func (m *mount) pathOf(name string) string { return filepath.Join(m.dir, filepath.FromSlash(name)) }

func folderOf(name string) string { return name[:max(0, strings.LastIndexByte(name, '/'))] }

// fail records an error of the commit, and gives it in a form that cannot pass for an absent file.
func (f Files) fail(err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = unavailable{err}
	}
	for r := f.reading; r != nil; r = r.outer {
		r.failure.CompareAndSwap(nil, &err)
	}
	return err
}

// unavailable keeps its cause's text and kind, and matches no other error.
type unavailable struct{ error }

func (e unavailable) As(target any) bool { return errors.As(e.error, target) }

// longestName is the limit of the common file systems.
const longestName = 255

// find takes a name whose folder exists. Its errors are those of a disk.
func (f Files) find(name string) (Entry, error) {
	if name == "" {
		return Entry{Name: filepath.Base(f.mount.dir), Type: fs.ModeDir}, nil
	}
	entries, err := f.mount.commit.List(f.reading.ctx, folderOf(name))
	if err != nil {
		return Entry{}, f.fail(err)
	}
	base := path.Base(name)
	at, found := slices.BinarySearchFunc(entries, base, func(entry Entry, base string) int { return strings.Compare(entry.Name, base) })
	cause := syscall.ENOENT
	switch {
	case found:
		return entries[at], nil
	case strings.Contains(base, "\x00"):
		cause = syscall.EINVAL
	case len(base) > longestName:
		cause = syscall.ENAMETOOLONG
	}
	return Entry{}, &fs.PathError{Op: "lstat", Path: f.mount.pathOf(name), Err: cause}
}

// lstatResolved takes a path whose folder is free of links.
func (f Files) lstatResolved(path string) (fs.FileInfo, error) {
	name, isMounted := f.nameOf(path)
	if !isMounted {
		return os.Lstat(path)
	}
	entry, err := f.find(name)
	if err != nil {
		return nil, err
	}
	return mounted{files: f, folder: folderOf(name), entry: entry}, nil
}

func (f Files) readMounted(name string) ([]byte, error) {
	if err := f.mount.obtain(f.reading.ctx, []string{name}); err != nil {
		return nil, f.fail(err)
	}
	data, err := f.mount.commit.Read(f.reading.ctx, name)
	return data, f.fail(err)
}

func (f Files) listMounted(name, shown string) ([]fs.DirEntry, error) {
	folder, err := f.find(name)
	if err != nil {
		return nil, err
	}
	if !folder.Type.IsDir() {
		return nil, &fs.PathError{Op: "open", Path: shown, Err: syscall.ENOTDIR}
	}
	entries, err := f.mount.commit.List(f.reading.ctx, name)
	listed := make([]fs.DirEntry, len(entries))
	for i, entry := range entries {
		listed[i] = mounted{files: f, folder: name, entry: entry}
	}
	return listed, f.fail(err)
}

func (f Files) openMounted(name string) (File, error) {
	entry, err := f.find(name)
	if err != nil {
		return nil, err
	}
	if entry.Type.IsDir() {
		return nil, &fs.PathError{Op: "read", Path: f.mount.pathOf(name), Err: syscall.EISDIR}
	}
	data, err := f.readMounted(name)
	if err != nil {
		return nil, err
	}
	return inMemory{bytes.NewReader(data)}, nil
}

type inMemory struct{ *bytes.Reader }

func (inMemory) Close() error { return nil }

// mounted is an Entry as an fs.FileInfo and an fs.DirEntry.
type mounted struct {
	files  Files
	folder string
	entry  Entry
}

func (m mounted) Name() string               { return m.entry.Name }
func (m mounted) Type() fs.FileMode          { return m.entry.Type }
func (m mounted) Mode() fs.FileMode          { return m.entry.Type | 0o555 }
func (m mounted) IsDir() bool                { return m.entry.Type.IsDir() }
func (m mounted) Info() (fs.FileInfo, error) { return m, nil }
func (mounted) ModTime() time.Time           { return time.Time{} }
func (mounted) Sys() any                     { return nil }

// Size fetches the file, since a commit records no sizes. If that fails, there is a Failure.
func (m mounted) Size() int64 {
	if m.IsDir() {
		return 0
	}
	data, _ := m.files.readMounted(path.Join(m.folder, m.entry.Name))
	return int64(len(data))
}
