package worktree

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/rendergate/rendergate/internal/git/disk"
	"github.com/rendergate/rendergate/internal/git/objects"
	"github.com/rendergate/rendergate/internal/git/repopath"
)

// dirt remembers Dirty's answers.
type dirt struct {
	mu    sync.Mutex
	known map[string]bool
}

// Dirty gives those of the files that differ from the tree's commit, are untracked
// or lie outside. It looks at each only once in the life of the Tree.
func (t *Tree) Dirty(ctx context.Context, paths []string) ([]string, error) {
	t.dirt.mu.Lock()
	defer t.dirt.mu.Unlock()
	if t.dirt.known == nil {
		t.dirt.known = map[string]bool{}
	}
	check := dirtCheck{looks: map[*Tree]*look{}}
	var dirty []string
	for _, path := range paths {
		differs, known := t.dirt.known[path]
		if !known {
			var err error
			if differs, err = check.differs(ctx, t, t.head, path, 0); err != nil {
				return nil, err
			}
			t.dirt.known[path] = differs
		}
		if differs {
			dirty = append(dirty, path)
		}
	}
	return dirty, nil
}

// dirtCheck shares one look at each checkout among the files of one call.
type dirtCheck struct{ looks map[*Tree]*look }

func (d dirtCheck) differs(ctx context.Context, t *Tree, base objects.Snapshot, path string, links int) (bool, error) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(t.root, path)
	}
	name, inside := t.Inside(path)
	if !inside {
		if name, inside = t.Inside(disk.Resolved(path)); !inside {
			return true, nil
		}
	}
	if d.looks[t] == nil {
		d.looks[t] = t.look(ctx, base)
	}
	w, parts := d.looks[t], strings.Split(name, "/")
	for i := range parts {
		at, rest := strings.Join(parts[:i+1], "/"), filepath.Join(parts[i+1:]...)
		committed, err := base.Find(ctx, at)
		if err != nil {
			return false, err
		}
		if committed.IsSubmodule() {
			sub := t.submodule(at)
			if sub == nil {
				return true, nil
			}
			recorded, err := sub.objects.At(committed.ID)
			if err != nil {
				return true, nil //nolint:nilerr // It is checked out at some other commit.
			}
			return d.differs(ctx, sub, recorded, rest, links)
		}
		target, notLink := os.Readlink(w.path(at))
		if notLink != nil && rest != "" {
			continue
		}
		found, err := w.compare(at, committed.ID)
		if notLink != nil {
			return found == different || found == missing && !committed.Absent() || found == folder && committed.IsBlob(), err
		}
		if err != nil || found != matching || committed.Mode != filemode.Symlink || links > 40 {
			return true, err
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(w.path(repopath.Parent(at)), target)
		}
		return d.differs(ctx, t, base, filepath.Join(target, rest), links+1)
	}
	return false, nil
}
