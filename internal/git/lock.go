package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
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

// exclude waits for other rendergate processes. Everything else in this file needs it.
func (g *gitDir) exclude(ctx context.Context) (release func(), err error) {
	lock := flock.New(filepath.Join(g.common, "rendergate.flock"), flock.SetPermissions(0o666))
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		if ctx.Err() != nil {
			return nil, fmt.Errorf("gave up waiting for another rendergate in %s: %w", g.common, err)
		}
		return nil, fmt.Errorf("cannot write to the repository: %w; check its owner and permissions", err)
	}
	return func() { _ = lock.Unlock() }, nil
}

// temporary writes the one temporary file, so kills leave no more than one.
func (g *gitDir) temporary(content io.Reader, durable bool) (string, error) {
	path := filepath.Join(g.common, "rendergate.tmp")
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

// replace gives a file in the repository new content, all at once.
func (g *gitDir) replace(path string, content io.Reader) error {
	temporary, err := g.temporary(content, true)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o777)
	}
	if err == nil {
		err = os.Rename(temporary, path)
	}
	return err
}

func removeStaleLock(path string) {
	if firstLine(path+".lock") == lockMark {
		_ = os.Remove(path + ".lock")
	}
}

// lock takes git's lock on a file.
func (g *gitDir) lock(ctx context.Context, path string) (unlock func(), err error) {
	removeStaleLock(path)
	path += ".lock"
	for start := time.Now(); ctx.Err() == nil; time.Sleep(lockPoll) {
		switch err := g.createLock(path); {
		case err == nil:
			return func() { _ = os.Remove(path) }, nil
		case !errors.Is(err, fs.ErrExist):
			return nil, err
		case time.Since(start) > gitPatience:
			return nil, fmt.Errorf("git has locked %s; wait for it to finish, or if no git is running, remove that file", path)
		}
	}
	return nil, ctx.Err()
}

func (g *gitDir) createLock(path string) error {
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

// moveRef gives ErrMoved unless the ref is at from. A note goes into the reflog.
func (g *gitDir) moveRef(ctx context.Context, ref string, from, to oid, note string) error {
	unlock, err := g.lock(ctx, g.refPath(ref))
	if err != nil {
		return err
	}
	defer unlock()
	name, current, err := g.follow(ref)
	switch {
	case err != nil:
		return err
	case name != ref:
		return fmt.Errorf("%s is another name for %s; use that one", ref, name)
	case current != from:
		return ErrMoved
	case from == to:
		return nil
	}
	if info, err := os.Lstat(g.refPath(ref)); err == nil && info.IsDir() {
		// Deleted branches leave their empty folders behind.
		removeEmpty(g.refPath(ref))
	}
	if err := g.replace(g.refPath(ref), strings.NewReader(to.String()+"\n")); err != nil {
		return err
	}
	if note != "" {
		line := fmt.Sprintf("%s %s %s <%s> %s\t%s\n", from, to, defaultName, defaultEmail, fmt.Sprint(time.Now().Unix(), " +0000"), note)
		if ref != "HEAD" {
			g.log(filepath.Join(g.common, "logs", filepath.FromSlash(ref)), line)
		}
		if head, _, _ := g.head(); head == ref {
			g.log(filepath.Join(g.own, "logs", "HEAD"), line)
		}
	}
	return nil
}

// removeEmpty removes a folder that holds nothing but folders.
func removeEmpty(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.IsDir() {
			removeEmpty(filepath.Join(dir, entry.Name()))
		}
	}
	_ = os.Remove(dir)
}

// log adds to a reflog. The ref has moved by now, so a failure is not worth reporting.
func (g *gitDir) log(path, line string) {
	if !exists(path) && !g.config.isTrue("core", "", "logallrefupdates") {
		return
	}
	_ = os.MkdirAll(filepath.Dir(path), 0o777)
	if file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666); err == nil {
		_, _ = file.WriteString(line)
		_ = file.Close()
	}
}

// markShallow records commits whose parents the repository will not have.
func (g *gitDir) markShallow(ctx context.Context, ids []oid) error {
	if len(ids) == 0 {
		return nil
	}
	unlock, err := g.lock(ctx, g.shallowPath())
	if err != nil {
		return err
	}
	defer unlock()
	var lines strings.Builder
	for _, id := range distinct(slices.Concat(g.shallow(), ids)) {
		lines.WriteString(id.String() + "\n")
	}
	return g.replace(g.shallowPath(), strings.NewReader(lines.String()))
}
