package worktree

import (
	"context"

	"github.com/rendergate/rendergate/internal/git/disk"
	"github.com/rendergate/rendergate/internal/git/objects"
)

// ChangedFrom gives the files that differ from base, untracked ones included unless
// they are ignored. Each submodule that is checked out counts as changed, and is
// also given apart, for the caller to look into.
func (t *Tree) ChangedFrom(ctx context.Context, base objects.Snapshot) (changed map[string]bool, submodules []objects.Delta, err error) {
	w := t.look(ctx, t.head)
	x, err := w.index()
	if err != nil {
		return nil, nil, err
	}
	files, err := base.Files(ctx, "")
	if err != nil {
		return nil, nil, err
	}
	present, err := w.list("", patterns{}.with("", w.excludes()))
	if err != nil {
		return nil, nil, err
	}
	changed = map[string]bool{}
	for _, name := range present {
		changed[name] = true
	}
	for name, entries := range x.entries {
		if !changed[name] && (entries[0].skipped() || disk.Exists(w.path(name))) {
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
