package git

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
)

// Ignored gives those of the paths, in the order and form given, that are
// untracked and that git ignores, as `git check-ignore` says. A path in a
// submodule is judged by that submodule, and one in a linked folder as the file
// that it leads to. The index is read once in the life of the Checkout.
func (c *Checkout) Ignored(ctx context.Context, paths []string) ([]string, error) {
	check := ignoreCheck{}
	var ignored []string
	for _, path := range paths {
		isIgnored, err := check.ignores(ctx, c, clean(path))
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
type ignoreCheck map[*Checkout]*ignoreRules

func (check ignoreCheck) ignores(ctx context.Context, c *Checkout, name string) (bool, error) {
	if entry, err := c.tracked(ctx, name); err != nil || !entry.absent() {
		return false, err
	}
	w := c.headLook(ctx)
	name, inside := c.inside(filepath.Join(resolved(w.path(parent(name))), filepath.Base(name)))
	if !inside || name == "." {
		return false, nil
	}
	for at := name; at != ""; at = parent(at) {
		entry, err := c.tracked(ctx, at)
		if err != nil || at == name && !entry.absent() {
			return false, err
		}
		if entry.isSubmodule() && c.submodule(at) != nil {
			return check.ignores(ctx, c.submodule(at), name[len(at)+1:])
		}
	}
	if check[c] == nil {
		check[c] = newIgnoreRules(w, c.objects)
	}
	return check[c].ignores(ctx, name)
}

// tracked gives what the index has for a path. HEAD stands in for a split
// index, which must not stop a run that only reads this checkout.
func (c *Checkout) tracked(ctx context.Context, name string) (node, error) {
	x, err := c.headLook(ctx).index()
	if errors.Is(err, errSplitIndex) {
		return c.objects.find(ctx, c.head.root, name)
	}
	if err != nil {
		return node{}, err
	}
	return x.get(name).node, nil
}

// ignoreRules answers from .gitignore files, and reads each once.
type ignoreRules struct {
	*workTree
	objects *store
	// fold makes names comparable under core.ignoreCase.
	fold  func(string) string
	byDir map[string]folderRules
}

type folderRules struct {
	patterns patterns
	// ignored is final: no rule can bring back a file in an ignored folder.
	ignored bool
}

func newIgnoreRules(w *workTree, objects *store) *ignoreRules {
	r := &ignoreRules{workTree: w, objects: objects, fold: strings.Clone, byDir: map[string]folderRules{}}
	if w.git.config.isTrue("core", "", "ignorecase") {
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
	above, err := r.of(ctx, parent(name))
	selected, _ := above.patterns.decide(r.fold(name), isDir)
	return above.ignored || selected, err
}

func (r *ignoreRules) tracksBelow(dir string) bool {
	x, err := r.index()
	if err != nil {
		return false
	}
	for name := range x.entries {
		if isBelow(name, dir) {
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
		above, err := r.of(ctx, parent(dir))
		if err != nil {
			return rules, err
		}
		selected, _ := above.patterns.decide(r.fold(dir), true)
		rules = folderRules{patterns: above.patterns, ignored: above.ignored || selected}
	}
	data, err := r.read(ctx, join(dir, ".gitignore"))
	if err != nil {
		return rules, err
	}
	rules.patterns = r.extend(rules.patterns, dir, rulesOf(data))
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
		return r.objects.read(ctx, x.get(name).id, plumbing.BlobObject)
	}
	return nil, nil
}

// excludes gives the user's rules and then the repository's, which are both weaker than any .gitignore.
func (w *workTree) excludes() []string {
	user := w.git.config.userFile("excludesfile", "ignore")
	return append(readRules(relativeTo(w.root, user)), readRules(filepath.Join(w.git.common, "info", "exclude"))...)
}
