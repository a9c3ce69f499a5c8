package source

import (
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
)

// Files is the one way to the source. The zero value is the disk. One from Mount
// shows a commit in one folder of it, and reads only what it is asked for.
//
// Nothing of a commit is ever written to that folder. So code that goes to the
// disk instead finds no file at all, and cannot take a part for the whole.
type Files struct {
	mount   *mount
	reading *reading
}

// reading is one piece of work's use of a commit.
type reading struct {
	ctx     context.Context
	outer   *reading
	failure atomic.Pointer[error]
}

// During gives the same files for a piece of work. What they fetch ends with ctx,
// and their Failure starts afresh. It is reported to f as well.
func (f Files) During(ctx context.Context) Files {
	if f.mount != nil {
		f.reading = &reading{ctx: ctx, outer: f.reading}
	}
	return f
}

// Failure gives the first error that kept a commit's file from being read, such as an
// outage. It voids all that was concluded from these files, since a caller may have
// taken that error for an absent file.
func (f Files) Failure() error {
	if f.reading == nil || f.reading.failure.Load() == nil {
		return nil
	}
	return *f.reading.failure.Load()
}

type contextKey struct{}

// NewContext has a run that is given ctx read its source from files.
func NewContext(ctx context.Context, files Files) context.Context {
	return context.WithValue(ctx, contextKey{}, files)
}

// FromContext gives what NewContext was given, or else the disk.
func FromContext(ctx context.Context) Files {
	files, _ := ctx.Value(contextKey{}).(Files)
	return files
}

// Follow makes a path absolute, and free of links.
func (f Files) Follow(path string) (string, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	if f.mount == nil {
		return filepath.EvalSymlinks(absolute)
	}
	return f.followLinks(absolute, mostLinks)
}

// Stat is os.Stat.
func (f Files) Stat(path string) (fs.FileInfo, error) {
	if f.mount == nil {
		return os.Stat(path)
	}
	resolved, err := f.reach(path)
	if err != nil {
		return nil, f.failedCall("stat", path, err)
	}
	return f.lstatResolved(resolved)
}

// Lstat is os.Lstat.
func (f Files) Lstat(path string) (fs.FileInfo, error) {
	if f.mount == nil {
		return os.Lstat(path)
	}
	dir, err := f.reach(filepath.Dir(filepath.Clean(path)))
	if err == nil && !f.IsDir(dir) {
		err = syscall.ENOTDIR
	}
	if err != nil {
		return nil, f.failedCall("lstat", path, err)
	}
	info, err := f.lstatResolved(filepath.Join(dir, filepath.Base(path)))
	return info, f.failedCall("lstat", path, err)
}

// Exists reports whether a path leads to anything.
func (f Files) Exists(path string) bool {
	_, err := f.Stat(path)
	return err == nil
}

// IsDir reports whether a path leads to a folder.
func (f Files) IsDir(path string) bool {
	info, err := f.Stat(path)
	return err == nil && info.IsDir()
}

// ReadDir is os.ReadDir.
func (f Files) ReadDir(path string) ([]fs.DirEntry, error) {
	if f.mount == nil {
		return os.ReadDir(path)
	}
	resolved, err := f.reach(path)
	if err != nil {
		return nil, f.failedCall("open", path, err)
	}
	if name, isMounted := f.nameOf(resolved); isMounted {
		return f.listMounted(name, path)
	}
	return os.ReadDir(resolved)
}

// File is a file that is open for reading.
type File interface {
	io.ReadCloser
	io.ReaderAt
}

// Open gives a file's bytes as they are. Root.ReadFile is for most uses.
func (f Files) Open(path string) (File, error) {
	if f.mount == nil {
		return os.Open(path)
	}
	resolved, err := f.reach(path)
	if err != nil {
		return nil, f.failedCall("open", path, err)
	}
	if name, isMounted := f.nameOf(resolved); isMounted {
		return f.openMounted(name)
	}
	return os.Open(resolved)
}

// Expect says which files are about to be read, so that those which must be fetched come in
// one request. Each path is absolute, and its folder is free of links.
func (f Files) Expect(paths []string) error {
	if f.mount == nil {
		return nil
	}
	var names []string
	for _, path := range paths {
		if name, isMounted := f.nameOf(path); isMounted {
			names = append(names, name)
		}
	}
	return f.fail(f.mount.obtain(f.reading.ctx, names))
}
