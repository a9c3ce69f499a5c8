package git

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// node is what a tree holds under one name. The zero node is an absent one.
type node struct {
	mode filemode.FileMode
	id   oid
}

func (n node) absent() bool      { return n.mode == filemode.Empty }
func (n node) isDir() bool       { return n.mode == filemode.Dir }
func (n node) isSubmodule() bool { return n.mode == filemode.Submodule }
func (n node) isBlob() bool      { return !n.absent() && !n.isDir() && !n.isSubmodule() }

// split gives n as a file and as a folder, one of which is zero.
func (n node) split() (file node, dir oid) {
	if n.isDir() {
		return node{}, n.id
	}
	return n, oid{}
}

// tree is shared, and never changed.
type tree map[string]node

// A few small trees can describe billions of files.
const (
	maxDepth = 256
	maxFiles = 5_000_000
)

// emptyTree is known to git without being stored.
var emptyTree = plumbing.NewHash("4b825dc642cb6eb9a060e54bf8d69288fbee4904")

// tree takes the zero id for an empty tree.
func (s *store) tree(ctx context.Context, id oid) (tree, error) {
	if id.IsZero() || id == emptyTree {
		return nil, nil
	}
	for layer := s; layer != nil; layer = layer.below {
		if cached, ok := layer.trees.Load(id); ok {
			return cached.(tree), nil
		}
	}
	data, err := s.read(ctx, id, plumbing.TreeObject)
	if err != nil {
		return nil, err
	}
	var decoded object.Tree
	if err := decoded.Decode(encoded(plumbing.TreeObject, data)); err != nil {
		return nil, fmt.Errorf("the git tree %s is damaged (%w); run `git fsck`", id, err)
	}
	t := make(tree, len(decoded.Entries))
	for _, entry := range decoded.Entries {
		if _, twice := t[entry.Name]; twice || strings.Contains(entry.Name, "/") {
			return nil, fmt.Errorf("the git tree %s has the invalid entry %q; run `git fsck`", id, entry.Name)
		}
		t[entry.Name] = node{entry.Mode, entry.Hash}
	}
	s.trees.Store(id, t)
	return t, nil
}

// find gives the node at a clean path below root.
func (s *store) find(ctx context.Context, root oid, name string) (node, error) {
	found := node{filemode.Dir, root}
	if name == "" {
		return found, nil
	}
	for part := range strings.SplitSeq(name, "/") {
		if !found.isDir() {
			return node{}, nil
		}
		t, err := s.tree(ctx, found.id)
		if err != nil {
			return node{}, err
		}
		found = t[part]
	}
	return found, nil
}

// delta is a file that differs between two trees.
type delta struct {
	path     string
	from, to node
}

// diff lists, in no order, the files that differ between two trees at dir.
func (s *store) diff(ctx context.Context, deltas []delta, dir string, from, to oid) ([]delta, error) {
	if from == to {
		return deltas, nil
	}
	if strings.Count(dir, "/") > maxDepth || len(deltas) > maxFiles {
		return nil, fmt.Errorf("the revision has more than %d files or %d levels of folders", maxFiles, maxDepth)
	}
	before, err := s.tree(ctx, from)
	if err != nil {
		return nil, err
	}
	after, err := s.tree(ctx, to)
	if err != nil {
		return nil, err
	}
	visit := func(name string) {
		oldFile, oldDir := before[name].split()
		newFile, newDir := after[name].split()
		if oldFile != newFile {
			deltas = append(deltas, delta{join(dir, name), oldFile, newFile})
		}
		if oldDir != newDir && err == nil {
			deltas, err = s.diff(ctx, deltas, join(dir, name), oldDir, newDir)
		}
	}
	for name := range after {
		visit(name)
	}
	for name := range before {
		if after[name].absent() {
			visit(name)
		}
	}
	if err != nil {
		return nil, err
	}
	return deltas, ctx.Err()
}

// files gives everything below dir, as additions.
func (s *store) files(ctx context.Context, root oid, dir string) ([]delta, error) {
	found, err := s.find(ctx, root, dir)
	if err != nil || !found.isDir() {
		return nil, err
	}
	return s.diff(ctx, nil, dir, oid{}, found.id)
}

func blobsOf(deltas []delta) []oid {
	var ids []oid
	for _, d := range deltas {
		if d.to.isBlob() {
			ids = append(ids, d.to.id)
		}
	}
	return ids
}

// join does not clean, so that checkName sees what a tree really says.
func join(dir, name string) string {
	if dir == "" {
		return name
	}
	return dir + "/" + name
}

func parent(name string) string { return name[:max(0, strings.LastIndex(name, "/"))] }

func isBelow(name, dir string) bool { return dir == "" || strings.HasPrefix(name, dir+"/") }

// clean gives "" for the root.
func clean(name string) string {
	if name = path.Clean(name); name == "." {
		return ""
	}
	return name
}

// checkName refuses a path that could leave a work tree or enter its .git, on
// any system: git fsck does the same.
func checkName(name string) error {
	valid := filepath.IsLocal(name) && !strings.Contains(name, "\x00")
	for part := range strings.SplitSeq(strings.ReplaceAll(name, `\`, "/"), "/") {
		folded, _, _ := strings.Cut(strings.ToLower(strings.Map(visibleOnMac, part)), ":")
		folded = strings.TrimRight(folded, ". ")
		valid = valid && part != "" && part != "." && part != ".." && folded != ".git" && folded != "git~1"
	}
	if !valid {
		return fmt.Errorf("%q cannot be a path in a repository: it must stay below the root and outside .git", name)
	}
	return nil
}

// visibleOnMac drops the characters that HFS+ ignores in a name.
func visibleOnMac(c rune) rune {
	if c >= 0x200c && c <= 0x200f || c >= 0x202a && c <= 0x202e || c >= 0x206a && c <= 0x206f || c == 0xfeff {
		return -1
	}
	return c
}
