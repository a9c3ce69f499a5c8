package worktree

import (
	"context"

	"github.com/rendergate/rendergate/internal/git/disk"
	"github.com/rendergate/rendergate/internal/git/objects"
	"github.com/rendergate/rendergate/internal/git/repopath"
)

// ChangedFrom gives the files in dir that differ from base, untracked ones included unless
// they are ignored. Each submodule that is checked out counts as changed, and is
// also given apart, for the caller to look into.
func (t *Tree) ChangedFrom(ctx context.Context, base objects.Snapshot, dir string) (changed map[string]bool, submodules []objects.Delta, err error) {
	w := t.headLook(ctx)
	x, err := w.index()
	if err != nil {
		return nil, nil, err
	}
	files, err := filesTouching(ctx, base, dir)
	if err != nil {
		return nil, nil, err
	}
	present, err := w.listTouching(dir, "", patterns{}.with("", w.excludes()))
	if err != nil {
		return nil, nil, err
	}
	changed = map[string]bool{}
	for _, name := range present {
		changed[name] = true
	}
	for name, entries := range x.entries {
		if touches(name, dir) && !changed[name] && (entries[0].skipped() || disk.Exists(w.path(name))) {
			changed[name] = true
		}
	}
	for _, file := range files {
		entry := x.get(file.Path)
		same := entry.ID == file.To.ID
		if !file.To.IsSubmodule() {
			found, err := w.compareQuickly(x, file.Path, file.To.ID)
			if err != nil {
				return nil, nil, err
			}
			same = found == matching || found == missing && entry.skipped() && same
		} else if t.submodule(file.Path) != nil {
			submodules, same = append(submodules, file), false
		}
		if changed[file.Path] = true; same {
			delete(changed, file.Path)
		}
	}
	return changed, submodules, nil
}

// touches reports whether a path is dir, lies in it, or is on the way to it.
func touches(name, dir string) bool {
	return name == dir || repopath.IsBelow(name, dir) || repopath.IsBelow(dir, name)
}

// filesTouching gives the files in dir, or the submodule, link or file that is in its way.
func filesTouching(ctx context.Context, base objects.Snapshot, dir string) ([]objects.Delta, error) {
	for at := dir; at != ""; at = repopath.Parent(at) {
		found, err := base.Find(ctx, at)
		if err != nil {
			return nil, err
		}
		if !found.Absent() && !found.IsDir() {
			return []objects.Delta{{Path: at, To: found}}, nil
		}
	}
	return base.Files(ctx, dir)
}
