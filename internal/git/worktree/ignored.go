package worktree

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/rendergate/rendergate/internal/git/disk"
	"github.com/rendergate/rendergate/internal/git/objects"
	"github.com/rendergate/rendergate/internal/git/repopath"
)

// Ignored gives those of the paths that are untracked and that git ignores. It
// reads the index only once in the life of the Tree.
func (t *Tree) Ignored(ctx context.Context, paths []string) ([]string, error) {
	check := ignoreCheck{}
	var ignored []string
	for _, path := range paths {
		isIgnored, err := check.ignores(ctx, t, repopath.Clean(path))
		if err != nil {
			return nil, err
		}
		if isIgnored {
			ignored = append(ignored, path)
		}
	}
	return ignored, nil
}

// ignoreCheck shares each checkout's rules among the paths of one call.
type ignoreCheck map[*Tree]*ignoreRules

func (check ignoreCheck) ignores(ctx context.Context, t *Tree, name string) (bool, error) {
	if entry, err := t.tracked(ctx, name); err != nil || !entry.Absent() {
		return false, err
	}
	w := t.headLook(ctx)
	name, inside := t.Inside(filepath.Join(disk.Resolved(w.path(repopath.Parent(name))), filepath.Base(name)))
	if !inside || name == "." {
		return false, nil
	}
	for at := name; at != ""; at = repopath.Parent(at) {
		entry, err := t.tracked(ctx, at)
		if err != nil || at == name && !entry.Absent() {
			return false, err
		}
		if entry.IsSubmodule() && t.submodule(at) != nil {
			return check.ignores(ctx, t.submodule(at), name[len(at)+1:])
		}
	}
	if check[t] == nil {
		check[t] = newIgnoreRules(w, t.objects)
	}
	return check[t].ignores(ctx, name)
}

// tracked gives what the index has for a path. HEAD stands in for a split
// index, which must not stop a run that only reads this checkout.
func (t *Tree) tracked(ctx context.Context, name string) (objects.Node, error) {
	x, err := t.headLook(ctx).index()
	if errors.Is(err, errSplitIndex) {
		return t.head.Find(ctx, name)
	}
	if err != nil {
		return objects.Node{}, err
	}
	return x.get(name).Node, nil
}

// ignoreRules answers from .gitignore files, and reads each once.
type ignoreRules struct {
	*look
	objects *objects.Store
	// fold makes names comparable under core.ignoreCase.
	fold  func(string) string
	byDir map[string]folderRules
}

type folderRules struct {
	patterns patterns
	// ignored is final: no rule can bring back a file in an ignored folder.
	ignored bool
}

func newIgnoreRules(w *look, store *objects.Store) *ignoreRules {
	r := &ignoreRules{look: w, objects: store, fold: strings.Clone, byDir: map[string]folderRules{}}
	if w.git.Config.IsTrue("core", "", "ignorecase") {
		r.fold = strings.ToLower
	}
	return r
}

func (r *ignoreRules) ignores(ctx context.Context, name string) (bool, error) {
	info, err := os.Lstat(r.path(name))
	isDir := err == nil && info.IsDir()
	if isDir && r.tracksBelow(name) {
		return false, nil
	}
	above, err := r.of(ctx, repopath.Parent(name))
	selected, _ := above.patterns.decide(r.fold(name), isDir)
	return above.ignored || selected, err
}

func (r *ignoreRules) tracksBelow(dir string) bool {
	x, err := r.index()
	if err != nil {
		return false
	}
	for name := range x.entries {
		if repopath.IsBelow(name, dir) {
			return true
		}
	}
	return false
}

// of gives the rules for what is directly in a folder.
func (r *ignoreRules) of(ctx context.Context, dir string) (folderRules, error) {
	rules, known := r.byDir[dir]
	if known {
		return rules, nil
	}
	if dir == "" {
		rules.patterns = r.extend(nil, "", r.excludes())
	} else {
		above, err := r.of(ctx, repopath.Parent(dir))
		if err != nil {
			return rules, err
		}
		selected, _ := above.patterns.decide(r.fold(dir), true)
		rules = folderRules{patterns: above.patterns, ignored: above.ignored || selected}
	}
	data, err := r.read(ctx, repopath.Join(dir, ".gitignore"))
	if err != nil {
		return rules, err
	}
	rules.patterns = r.extend(rules.patterns, dir, disk.Lines(data))
	r.byDir[dir] = rules
	return rules, nil
}

func (r *ignoreRules) extend(list patterns, dir string, lines []string) patterns {
	for i, line := range lines {
		lines[i] = r.fold(line)
	}
	return list.with(r.fold(dir), lines)
}

// read follows no link, and takes a file that a sparse checkout leaves out from the index, as git does.
func (r *ignoreRules) read(ctx context.Context, name string) ([]byte, error) {
	if info, err := os.Lstat(r.path(name)); err == nil && info.Mode().IsRegular() {
		return os.ReadFile(r.path(name))
	}
	if x, err := r.index(); err == nil && x.get(name).skipped() {
		return r.objects.Read(ctx, x.get(name).ID, plumbing.BlobObject)
	}
	return nil, nil
}

// excludes gives the user's rules and then the repository's, which are both weaker than any .gitignore.
func (w *look) excludes() []string {
	user := w.git.Config.UserFile("excludesfile", "ignore")
	return append(disk.ReadLines(disk.RelativeTo(w.root, user)), disk.ReadLines(filepath.Join(w.git.Common, "info", "exclude"))...)
}
