package git

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing/filemode"
)

// dirt remembers Dirty's answers.
type dirt struct {
	mu    sync.Mutex
	known map[string]bool
}

// Dirty gives those of the files, in the order and form given, that differ from
// HEAD, are untracked (ignored ones too) or lie outside the checkout. A path is
// absolute, or starts at the root. A file reached through a link is dirty if the
// link or its target is. One in a submodule is compared with the commit that
// HEAD records for it. Line-end conversion and the executable bit are no
// difference. Each file is looked at only once in the life of the Checkout.
func (c *Checkout) Dirty(ctx context.Context, paths []string) ([]string, error) {
	c.dirt.mu.Lock()
	defer c.dirt.mu.Unlock()
	if c.dirt.known == nil {
		c.dirt.known = map[string]bool{}
	}
	check := dirtCheck{looks: map[*Checkout]*workTree{}}
	var dirty []string
	for _, path := range paths {
		differs, known := c.dirt.known[path]
		if !known {
			var err error
			if differs, err = check.differs(ctx, c, c.head, path, 0); err != nil {
				return nil, err
			}
			c.dirt.known[path] = differs
		}
		if differs {
			dirty = append(dirty, path)
		}
	}
	return dirty, nil
}

// dirtCheck shares one look at each checkout among the files of one call.
type dirtCheck struct{ looks map[*Checkout]*workTree }

func (d dirtCheck) differs(ctx context.Context, c *Checkout, base *Revision, path string, links int) (bool, error) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(c.root, path)
	}
	name, inside := c.inside(path)
	if !inside {
		if name, inside = c.inside(resolved(path)); !inside {
			return true, nil
		}
	}
	if d.looks[c] == nil {
		d.looks[c] = c.look(ctx, base)
	}
	w, parts := d.looks[c], strings.Split(name, "/")
	for i := range parts {
		at, rest := strings.Join(parts[:i+1], "/"), filepath.Join(parts[i+1:]...)
		committed, err := base.objects.find(ctx, base.root, at)
		if err != nil {
			return false, err
		}
		if committed.isSubmodule() {
			sub := c.submodule(at)
			if sub == nil {
				return true, nil
			}
			recorded, err := sub.objects.revision(committed.id)
			if err != nil {
				return true, nil //nolint:nilerr // It is checked out at some other commit.
			}
			return d.differs(ctx, sub, recorded, rest, links)
		}
		target, notLink := os.Readlink(w.path(at))
		if notLink != nil && rest != "" {
			continue
		}
		found, err := w.compare(at, committed.id)
		if notLink != nil {
			return found == different || found == missing && !committed.absent() || found == folder && committed.isBlob(), err
		}
		if err != nil || found != matching || committed.mode != filemode.Symlink || links > 40 {
			return true, err
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(w.path(parent(at)), target)
		}
		return d.differs(ctx, c, base, filepath.Join(target, rest), links+1)
	}
	return false, nil
}

// ChangedSince lists, sorted, the files that differ between a revision (as
// Export reads it) and the work tree, untracked ones included unless they are
// ignored. Files that a sparse checkout leaves out count as they are in the
// index. For a submodule it lists the files inside, or if they cannot be
// compared, the submodule's own path.
func (c *Checkout) ChangedSince(ctx context.Context, revision string) ([]string, error) {
	base, err := c.resolve(ctx, revision)
	if err != nil {
		return nil, err
	}
	return c.changedFrom(ctx, base)
}

func (c *Checkout) changedFrom(ctx context.Context, base *Revision) ([]string, error) {
	w := c.look(ctx, c.head)
	x, err := w.index()
	if err != nil {
		return nil, err
	}
	files, err := base.objects.files(ctx, base.root, "")
	if err != nil {
		return nil, err
	}
	present, err := w.list("", patterns{}.with("", w.excludes()))
	if err != nil {
		return nil, err
	}
	changed := map[string]bool{}
	for _, name := range present {
		changed[name] = true
	}
	for name, entries := range x.entries {
		if !changed[name] && (entries[0].skipped() || exists(w.path(name))) {
			changed[name] = true
		}
	}
	for _, file := range files {
		entry := x.get(file.path)
		same := entry.id == file.to.id
		if !file.to.isSubmodule() {
			found, err := w.compareQuickly(x, file.path, file.to.id)
			if err != nil {
				return nil, err
			}
			same = found == matching || found == missing && entry.skipped() && same
		} else if sub := c.submodule(file.path); sub != nil {
			inside, err := sub.ChangedSince(ctx, file.to.id.String())
			for _, name := range inside {
				changed[join(file.path, name)] = true
			}
			same = err == nil
		}
		if changed[file.path] = true; same {
			delete(changed, file.path)
		}
	}
	return slices.Sorted(maps.Keys(changed)), ctx.Err()
}
