package objects

import (
	"context"
	"fmt"
	"io/fs"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/rendergate/rendergate/internal/git/repopath"
)

// Node is what a tree holds under one name. The zero node is an absent one.
type Node struct {
	Mode filemode.FileMode
	ID   ID
}

// Absent reports whether nothing has the name.
func (n Node) Absent() bool { return n.Mode == filemode.Empty }

// IsDir reports whether n is a folder.
func (n Node) IsDir() bool { return n.Mode == filemode.Dir }

// IsSubmodule reports whether n is a commit of another repository.
func (n Node) IsSubmodule() bool { return n.Mode == filemode.Submodule }

// IsBlob reports whether n is a file or a link.
func (n Node) IsBlob() bool { return !n.Absent() && !n.IsDir() && !n.IsSubmodule() }

// Split gives n as a file and as a folder, one of which is zero.
func (n Node) Split() (file Node, dir ID) {
	if n.IsDir() {
		return Node{}, n.ID
	}
	return n, ID{}
}

// Tree is shared, and never changed.
type Tree map[string]Node

// A few small trees can describe billions of files.
const (
	maxDepth = 256
	maxFiles = 5_000_000
)

// CheckSize ends a walk that has come to dir after so many files, if that is too far.
func CheckSize(dir string, files int) error {
	if strings.Count(dir, "/") > maxDepth || files > maxFiles {
		return fmt.Errorf("the revision has more than %d files or %d levels of folders", maxFiles, maxDepth)
	}
	return nil
}

// EmptyTree is known to git without being stored.
var EmptyTree = plumbing.NewHash("4b825dc642cb6eb9a060e54bf8d69288fbee4904")

// Tree takes the zero id for an empty tree.
func (s *Store) Tree(ctx context.Context, id ID) (Tree, error) {
	if id.IsZero() || id == EmptyTree {
		return nil, nil
	}
	for layer := s; layer != nil; layer = layer.below {
		if cached, ok := layer.trees.Load(id); ok {
			return cached.(Tree), nil
		}
	}
	data, err := s.Read(ctx, id, plumbing.TreeObject)
	if err != nil {
		return nil, err
	}
	var decoded object.Tree
	if err := decoded.Decode(encoded(plumbing.TreeObject, data)); err != nil {
		return nil, fmt.Errorf("the git tree %s is damaged (%w); run `git fsck`", id, err)
	}
	t := make(Tree, len(decoded.Entries))
	for _, entry := range decoded.Entries {
		if _, twice := t[entry.Name]; twice || strings.Contains(entry.Name, "/") {
			return nil, fmt.Errorf("the git tree %s has the invalid entry %q; run `git fsck`", id, entry.Name)
		}
		t[entry.Name] = Node{entry.Mode, entry.Hash}
	}
	s.trees.Store(id, t)
	return t, nil
}

// Find gives the node at a clean path below root.
func (s *Store) Find(ctx context.Context, root ID, name string) (Node, error) {
	found := Node{filemode.Dir, root}
	if name == "" {
		return found, nil
	}
	for part := range strings.SplitSeq(name, "/") {
		if !found.IsDir() {
			return Node{}, nil
		}
		t, err := s.Tree(ctx, found.ID)
		if err != nil {
			return Node{}, err
		}
		found = t[part]
	}
	return found, nil
}

// Delta is a file that differs between two trees.
type Delta struct {
	Path     string
	From, To Node
}

// Diff lists, in no order, the files that differ between two trees at dir.
func (s *Store) Diff(ctx context.Context, deltas []Delta, dir string, from, to ID) ([]Delta, error) {
	if from == to {
		return deltas, nil
	}
	if err := CheckSize(dir, len(deltas)); err != nil {
		return nil, err
	}
	before, err := s.Tree(ctx, from)
	if err != nil {
		return nil, err
	}
	after, err := s.Tree(ctx, to)
	if err != nil {
		return nil, err
	}
	visit := func(name string) {
		oldFile, oldDir := before[name].Split()
		newFile, newDir := after[name].Split()
		if oldFile != newFile {
			deltas = append(deltas, Delta{repopath.Join(dir, name), oldFile, newFile})
		}
		if oldDir != newDir && err == nil {
			deltas, err = s.Diff(ctx, deltas, repopath.Join(dir, name), oldDir, newDir)
		}
	}
	for name := range after {
		visit(name)
	}
	for name := range before {
		if after[name].Absent() {
			visit(name)
		}
	}
	if err != nil {
		return nil, err
	}
	return deltas, ctx.Err()
}

// files gives everything below dir, as additions.
func (s *Store) files(ctx context.Context, root ID, dir string) ([]Delta, error) {
	found, err := s.Find(ctx, root, dir)
	if err != nil || !found.IsDir() {
		return nil, err
	}
	return s.Diff(ctx, nil, dir, ID{}, found.ID)
}

// BlobsOf gives the ids of the files and links that the deltas lead to.
func BlobsOf(deltas []Delta) []ID {
	var ids []ID
	for _, d := range deltas {
		if d.To.IsBlob() {
			ids = append(ids, d.To.ID)
		}
	}
	return ids
}

// Permissions are those of a file of this mode, before the umask.
func Permissions(mode filemode.FileMode) fs.FileMode {
	if mode == filemode.Executable {
		return 0o777
	}
	return 0o666
}
