// Package worktree compares a checkout's files and index with commits, and makes
// them follow a branch without losing anyone's uncommitted work.
package worktree

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"sync"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/git/gitdir"
	"github.com/rendergate/rendergate/internal/git/objects"
)

// Tree is a checkout's files and index. It is safe for concurrent use.
type Tree struct {
	root    string
	git     *gitdir.Dir
	objects *objects.Store
	// head is the commit that was checked out when the tree was opened.
	head objects.Snapshot
	// submodule gives nil for one that is not checked out.
	submodule func(name string) *Tree

	dirt       dirt
	looked     sync.Once
	lookAtHead *look
}

// New takes the commit that is checked out in root, and a function that
// gives the tree of a submodule, or nil for one that is not checked out.
func New(root string, git *gitdir.Dir, head objects.Snapshot, submodule func(name string) *Tree) *Tree {
	return &Tree{root: root, git: git, objects: head.Store, head: head, submodule: submodule}
}

// Inside gives the path in the repository of a path on disk, and follows no link.
func (t *Tree) Inside(absolute string) (string, bool) {
	relative, err := filepath.Rel(t.root, absolute)
	return filepath.ToSlash(relative), err == nil && filepath.IsLocal(relative)
}

// headLook is shared by all files, so that each .gitattributes is read once.
func (t *Tree) headLook(ctx context.Context) *look {
	t.looked.Do(func() { t.lookAtHead = t.look(context.WithoutCancel(ctx), t.head) })
	return t.lookAtHead
}

// UncommittedError refuses to overwrite or delete someone's uncommitted work.
type UncommittedError struct{ Paths []string }

func (e *UncommittedError) Error() string {
	const most = 10
	list := strings.Join(e.Paths[:min(most, len(e.Paths))], ", ")
	if len(e.Paths) > most {
		list += fmt.Sprintf(" and %d more", len(e.Paths)-most)
	}
	return "uncommitted changes would be overwritten in " + list + "; commit, stash or remove them, and run again"
}

// Unwrap gives every UncommittedError its kind.
func (e *UncommittedError) Unwrap() error {
	return fault.Errorf(fault.Refused, "there are uncommitted changes")
}
