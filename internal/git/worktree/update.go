package worktree

import (
	"bytes"
	"context"
	"maps"
	"os"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/rendergate/rendergate/internal/git/disk"
	"github.com/rendergate/rendergate/internal/git/objects"
	"github.com/rendergate/rendergate/internal/git/repopath"
)

// update brings a work tree and its index from one commit to another.
type update struct {
	*look
	objects *objects.Store
	deltas  map[string]objects.Delta
	// ours are the paths that the promotion named. They come back even if they
	// were deleted locally; other people's files stay deleted.
	ours map[string]bool
}

func (t *Tree) planUpdate(ctx context.Context, from, to objects.Snapshot, ours []string) (*update, error) {
	u := &update{look: t.look(ctx, to), objects: to.Store, deltas: map[string]objects.Delta{}, ours: map[string]bool{}}
	deltas, err := u.objects.Diff(ctx, nil, "", from.Root, to.Root)
	if err != nil {
		return nil, err
	}
	for _, d := range deltas {
		if err := repopath.Check(d.Path); err != nil {
			return nil, err
		}
		u.deltas[d.Path] = d
	}
	for _, path := range ours {
		u.ours[path] = true
		if _, changed := u.deltas[path]; changed {
			continue
		}
		found, err := to.Find(ctx, path)
		if err != nil {
			return nil, err
		}
		if found.IsBlob() {
			u.deltas[path] = objects.Delta{Path: path, From: found, To: found}
		}
	}
	return u, nil
}

// CheckChanges gives an *UncommittedError if moving from head to another commit,
// with changes on top, would destroy someone's work.
func (t *Tree) CheckChanges(ctx context.Context, head, to objects.Snapshot, changes []objects.Change) error {
	u, err := t.planUpdate(ctx, head, to, nil)
	if err != nil {
		return err
	}
	for _, change := range changes {
		if err := repopath.Check(change.Path); err != nil {
			return err
		}
		found, err := head.Find(ctx, change.Path)
		if err != nil {
			return err
		}
		planned := objects.Delta{Path: change.Path}
		if planned.From, _ = found.Split(); !change.Delete {
			planned.To = objects.FileNode(planned.From, localID(change.Data))
		}
		if u.deltas[change.Path] = planned; planned.From.Absent() && planned.To.Absent() {
			delete(u.deltas, change.Path)
		}
	}
	return u.check()
}

// stagedOtherwise reports whether the index holds a third version of a file.
func stagedOtherwise(entry indexEntry, d objects.Delta) bool {
	return entry.unmerged() || !entry.Absent() && entry.extended&intentToAdd == 0 && entry.ID != d.From.ID && entry.ID != d.To.ID
}

func (u *update) deletes(path string) bool {
	d, ok := u.deltas[path]
	return ok && d.To.Absent()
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
		for dir := repopath.Parent(path); dir != "" && !d.To.Absent(); dir = repopath.Parent(dir) {
			if !x.get(dir).Absent() && !u.deletes(dir) {
				lost[dir] = true
			}
		}
		for _, name := range inTheWay {
			lost[name] = true
		}
	}
	// A staged file may also lie below a path that is to become a file.
	for path := range x.entries {
		for dir := repopath.Parent(path); dir != ""; dir = repopath.Parent(dir) {
			if !u.deltas[dir].To.Absent() && !u.deletes(path) {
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
func (u *update) inTheWay(x *index, d objects.Delta) ([]string, error) {
	if obstacle := u.obstacle(d.Path); obstacle != "" {
		if d.To.Absent() || u.deletes(obstacle) {
			return nil, nil
		}
		return []string{obstacle}, nil
	}
	switch found, err := u.compareQuickly(x, d.Path, d.From.ID, d.To.ID); {
	case err != nil:
		return nil, err
	case found == different:
		return []string{d.Path}, nil
	case found == folder && d.To.IsBlob():
		names, err := u.list(d.Path, nil)
		return slices.DeleteFunc(names, u.deletes), err
	}
	return nil, nil
}

// prefetch gets the blobs that apply will write, so that it needs no network.
func (u *update) prefetch(ctx context.Context) error {
	var written []objects.Delta
	for path, d := range u.deltas {
		if there := disk.Exists(u.path(path)); there && d.From != d.To || !there && u.wants(path) {
			written = append(written, d)
		}
	}
	return u.objects.Need(ctx, objects.BlobsOf(written))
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
			if d.To.Absent() != deleting || stagedOtherwise(x.get(path), d) {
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
	return u.git.Replace(u.git.IndexPath(), bytes.NewReader(x.encode()))
}

// distrustRecent does what git does before it writes an index: a file edited in
// the second of the last write looks unchanged, and a newer index would hide it.
func (u *update) distrustRecent(x *index) error {
	for path, entries := range x.entries {
		if entry := &entries[0]; entry.stamp.mtime >= x.written && entry.IsBlob() && !entry.skipped() {
			if found, err := u.compare(path, entry.ID); err != nil {
				return err
			} else if found != matching {
				entry.stamp.size = 0
			}
		}
	}
	return nil
}

func (u *update) remove(d objects.Delta) error {
	if u.obstacle(d.Path) != "" {
		return nil
	}
	found, err := u.compare(d.Path, d.From.ID)
	if found == matching {
		err = os.Remove(u.path(d.Path))
	} else if found == folder && d.From.IsSubmodule() {
		_ = os.Remove(u.path(d.Path)) // Only if it is empty.
	}
	u.prune(d.Path)
	return err
}

func (u *update) place(ctx context.Context, x *index, d objects.Delta) error {
	old := x.get(d.Path)
	keepDeleted := !u.ours[d.Path] && !d.From.Absent()
	if old.Absent() && keepDeleted {
		return nil
	}
	entry := indexEntry{Node: d.To, flags: old.flags}
	defer func() { x.set(d.Path, entry) }()
	if u.obstacle(d.Path) != "" {
		return nil
	}
	found, err := u.compareQuickly(x, d.Path, d.From.ID)
	if err != nil {
		return err
	}
	current := found == matching && d.From == d.To
	if found == different {
		if found, err = u.compare(d.Path, d.To.ID); err != nil || found == different {
			return err
		}
		current = found == matching && (d.From.Absent() || d.From.Mode == d.To.Mode)
	}
	switch {
	case found == missing && (old.skipped() || !u.wants(d.Path)):
		entry.extended = skipWorktree
		return nil
	case found == missing && keepDeleted && d.From.IsBlob() && d.To.IsBlob():
		return nil
	case d.To.IsSubmodule():
		if found == matching {
			_ = os.Remove(u.path(d.Path))
		}
		return os.MkdirAll(u.path(d.Path), 0o777)
	case found == folder:
		if disk.RemoveEmpty(u.path(d.Path)); disk.Exists(u.path(d.Path)) {
			return nil
		}
	}
	if !current {
		data, err := u.objects.Read(ctx, d.To.ID, plumbing.BlobObject)
		if err != nil {
			return err
		}
		if err := u.write(d.Path, d.To.Mode, data); err != nil {
			return err
		}
	}
	entry.stamp = stampOf(u.path(d.Path))
	return nil
}
