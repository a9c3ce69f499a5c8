package git

import (
	"bytes"
	"context"
	"maps"
	"os"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
)

// update brings a work tree and its index from one commit to another.
type update struct {
	*workTree
	objects *store
	deltas  map[string]delta
	// ours are the paths that the promotion named. They come back even if they
	// were deleted locally; other people's files stay deleted.
	ours map[string]bool
}

func (c *Checkout) planUpdate(ctx context.Context, from, to *Revision, ours []string) (*update, error) {
	u := &update{workTree: c.look(ctx, to), objects: to.objects, deltas: map[string]delta{}, ours: map[string]bool{}}
	deltas, err := u.objects.diff(ctx, nil, "", from.root, to.root)
	if err != nil {
		return nil, err
	}
	for _, d := range deltas {
		if err := checkName(d.path); err != nil {
			return nil, err
		}
		u.deltas[d.path] = d
	}
	for _, path := range ours {
		u.ours[path] = true
		if _, changed := u.deltas[path]; changed {
			continue
		}
		found, err := u.objects.find(ctx, to.root, path)
		if err != nil {
			return nil, err
		}
		if found.isBlob() {
			u.deltas[path] = delta{path, found, found}
		}
	}
	return u, nil
}

// stagedOtherwise reports whether the index holds a third version of a file.
func stagedOtherwise(entry indexEntry, d delta) bool {
	return entry.unmerged() || !entry.absent() && entry.extended&intentToAdd == 0 && entry.id != d.from.id && entry.id != d.to.id
}

func (u *update) deletes(path string) bool {
	d, ok := u.deltas[path]
	return ok && d.to.absent()
}

// check gives an *UncommittedError if apply would have to leave something out.
func (u *update) check() error {
	x, err := u.index()
	if err != nil {
		return err
	}
	lost := map[string]bool{}
	for path, d := range u.deltas {
		if stagedOtherwise(x.get(path), d) {
			lost[path] = true
		}
		inTheWay, err := u.inTheWay(x, d)
		if err != nil {
			return err
		}
		for dir := parent(path); dir != "" && !d.to.absent(); dir = parent(dir) {
			if !x.get(dir).absent() && !u.deletes(dir) {
				lost[dir] = true
			}
		}
		for _, name := range inTheWay {
			lost[name] = true
		}
	}
	// A staged file may also lie below a path that is to become a file.
	for path := range x.entries {
		for dir := parent(path); dir != ""; dir = parent(dir) {
			if !u.deltas[dir].to.absent() && !u.deletes(path) {
				lost[path] = true
			}
		}
	}
	if len(lost) > 0 {
		return &UncommittedError{Paths: slices.Sorted(maps.Keys(lost))}
	}
	return nil
}

// inTheWay lists the work tree's files that d would destroy.
func (u *update) inTheWay(x *index, d delta) ([]string, error) {
	if obstacle := u.obstacle(d.path); obstacle != "" {
		if d.to.absent() || u.deletes(obstacle) {
			return nil, nil
		}
		return []string{obstacle}, nil
	}
	switch found, err := u.compareQuickly(x, d.path, d.from.id, d.to.id); {
	case err != nil:
		return nil, err
	case found == different:
		return []string{d.path}, nil
	case found == folder && d.to.isBlob():
		names, err := u.list(d.path, nil)
		return slices.DeleteFunc(names, u.deletes), err
	}
	return nil, nil
}

// prefetch gets the blobs that apply will write, so that it needs no network.
func (u *update) prefetch(ctx context.Context) error {
	var written []delta
	for path, d := range u.deltas {
		if there := exists(u.path(path)); there && d.from != d.to || !there && u.wants(path) {
			written = append(written, d)
		}
	}
	return u.objects.need(ctx, blobsOf(written))
}

// apply leaves alone whatever holds neither version, and can be repeated after
// a kill. The caller holds the index's lock.
func (u *update) apply(ctx context.Context) error {
	x, err := u.index()
	if err != nil {
		return err
	}
	if err := u.distrustRecent(x); err != nil {
		return err
	}
	paths := slices.Sorted(maps.Keys(u.deltas))
	// Deletions go first, to make room where a file becomes a folder or the reverse.
	for _, deleting := range []bool{true, false} {
		for _, path := range paths {
			d := u.deltas[path]
			if d.to.absent() != deleting || stagedOtherwise(x.get(path), d) {
				continue
			}
			if deleting {
				delete(x.entries, path)
				err = u.remove(d)
			} else {
				err = u.place(ctx, x, d)
			}
			if err != nil {
				return err
			}
		}
	}
	return u.git.replace(u.git.indexPath(), bytes.NewReader(x.encode()))
}

// distrustRecent does what git does before it writes an index: a file edited in
// the second of the last write looks unchanged, and a newer index would hide it.
func (u *update) distrustRecent(x *index) error {
	for path, entries := range x.entries {
		if entry := &entries[0]; entry.stamp.mtime >= x.written && entry.isBlob() && !entry.skipped() {
			if found, err := u.compare(path, entry.id); err != nil {
				return err
			} else if found != matching {
				entry.stamp.size = 0
			}
		}
	}
	return nil
}

func (u *update) remove(d delta) error {
	if u.obstacle(d.path) != "" {
		return nil
	}
	found, err := u.compare(d.path, d.from.id)
	if found == matching {
		err = os.Remove(u.path(d.path))
	} else if found == folder && d.from.isSubmodule() {
		_ = os.Remove(u.path(d.path)) // Only if it is empty.
	}
	u.prune(d.path)
	return err
}

func (u *update) place(ctx context.Context, x *index, d delta) error {
	old := x.get(d.path)
	keepDeleted := !u.ours[d.path] && !d.from.absent()
	if old.absent() && keepDeleted {
		return nil
	}
	entry := indexEntry{node: d.to, flags: old.flags}
	defer func() { x.set(d.path, entry) }()
	if u.obstacle(d.path) != "" {
		return nil
	}
	found, err := u.compareQuickly(x, d.path, d.from.id)
	if err != nil {
		return err
	}
	current := found == matching && d.from == d.to
	if found == different {
		if found, err = u.compare(d.path, d.to.id); err != nil || found == different {
			return err
		}
		current = found == matching && (d.from.absent() || d.from.mode == d.to.mode)
	}
	switch {
	case found == missing && (old.skipped() || !u.wants(d.path)):
		entry.extended = skipWorktree
		return nil
	case found == missing && keepDeleted && d.from.isBlob() && d.to.isBlob():
		return nil
	case d.to.isSubmodule():
		if found == matching {
			_ = os.Remove(u.path(d.path))
		}
		return os.MkdirAll(u.path(d.path), 0o777)
	case found == folder:
		if removeEmpty(u.path(d.path)); exists(u.path(d.path)) {
			return nil
		}
	}
	if !current {
		data, err := u.objects.read(ctx, d.to.id, plumbing.BlobObject)
		if err != nil {
			return err
		}
		if err := u.write(d.path, d.to.mode, data); err != nil {
			return err
		}
	}
	entry.stamp = stampOf(u.path(d.path))
	return nil
}
