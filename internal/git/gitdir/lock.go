package gitdir

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/git/disk"
)

// Two kinds of lock guard a repository. An flock keeps rendergate's processes
// apart, and ends with its process. Git's own FILE.lock keeps git out, and
// survives a kill, so ours hold a mark: whoever has the flock knows that a
// marked lock is stale, and that any other is git's.
const (
	lockMark = "held by rendergate; running it again removes this file"
	// gitPatience is how long a running git gets to release a lock.
	gitPatience = 2 * time.Second
	lockPoll    = 10 * time.Millisecond
)

// Exclude waits for other rendergate processes. Everything else in this file needs it.
func (g *Dir) Exclude(ctx context.Context) (release func(), err error) {
	lock := flock.New(filepath.Join(g.Common, "rendergate.flock"), flock.SetPermissions(0o666))
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		if ctx.Err() != nil {
			return nil, fmt.Errorf("gave up waiting for another rendergate in %s: %w", g.Common, err)
		}
		return nil, fmt.Errorf("cannot write to the repository: %w; check its owner and permissions", err)
	}
	return func() { _ = lock.Unlock() }, nil
}

// temporary writes the one temporary file, so kills leave no more than one.
func (g *Dir) temporary(content io.Reader, durable bool) (string, error) {
	path := filepath.Join(g.Common, "rendergate.tmp")
	// After a kill, it may still be a second name of a lock.
	_ = os.Remove(path)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return "", err
	}
	if _, err = io.Copy(file, content); err == nil && durable {
		err = file.Sync()
	}
	return path, errors.Join(err, file.Close())
}

// Replace gives a file in the repository new content, all at once.
func (g *Dir) Replace(path string, content io.Reader) error {
	temporary, err := g.temporary(content, true)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o777)
	}
	if err == nil {
		err = os.Rename(temporary, path)
	}
	return err
}

// RemoveStaleLock removes the lock on a file if a killed rendergate left it.
func RemoveStaleLock(path string) {
	if disk.FirstLine(path+".lock") == lockMark {
		_ = os.Remove(path + ".lock")
	}
}

// Lock takes git's lock on a file.
func (g *Dir) Lock(ctx context.Context, path string) (unlock func(), err error) {
	RemoveStaleLock(path)
	path += ".lock"
	for start := time.Now(); ctx.Err() == nil; time.Sleep(lockPoll) {
		switch err := g.createLock(path); {
		case err == nil:
			return func() { _ = os.Remove(path) }, nil
		case !errors.Is(err, fs.ErrExist):
			return nil, err
		case time.Since(start) > gitPatience:
			return nil, fault.Errorf(fault.Temporary, "git has locked %s; wait for it to finish, or if no git is running, remove that file", path)
		}
	}
	return nil, ctx.Err()
}

func (g *Dir) createLock(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	// A hard link makes the lock appear with its mark already in it.
	marked, err := g.temporary(strings.NewReader(lockMark+"\n"), false)
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(marked) }()
	if err := os.Link(marked, path); err == nil || errors.Is(err, fs.ErrExist) {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.WriteString(lockMark + "\n")
	return errors.Join(err, file.Close())
}
