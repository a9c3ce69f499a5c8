package objects

import (
	"context"
	"slices"
)

// The walks in this file see only the commits at hand: history ends where a
// shallow clone does.

// walk visits commits breadth first.
type walk struct {
	objects *Store
	queue   []ID
	depth   map[ID]int
	// cut is set once a commit turned out to be missing.
	cut bool
}

func (s *Store) walk(tips ...ID) *walk {
	w := &walk{objects: s, depth: map[ID]int{}}
	w.enqueue(tips, 1)
	return w
}

func (w *walk) enqueue(ids []ID, depth int) {
	for _, id := range ids {
		if !id.IsZero() && w.depth[id] == 0 {
			w.depth[id], w.queue = depth, append(w.queue, id)
		}
	}
}

// next gives nil at the end.
func (w *walk) next() *Commit {
	for len(w.queue) > 0 {
		c, err := w.objects.Commit(w.queue[0])
		w.queue = w.queue[1:]
		if err == nil {
			w.enqueue(c.ParentHashes, w.depth[c.Hash]+1)
			return c
		}
		w.cut = true
	}
	return nil
}

// Recent gives the commits that a fetch of this depth would.
func (s *Store) Recent(tips []ID, depth int) []*Commit {
	var commits []*Commit
	w := s.walk(tips...)
	for c := w.next(); c != nil && w.depth[c.Hash] <= depth; c = w.next() {
		commits = append(commits, c)
	}
	return commits
}

// Nearest gives the first commit within this depth that matches, or the zero id
// and whether the search met a missing commit.
func (s *Store) Nearest(ctx context.Context, tip ID, depth int, matches func(*Commit) bool) (found ID, cut bool, err error) {
	w := s.walk(tip)
	for c := w.next(); c != nil && w.depth[c.Hash] <= depth && ctx.Err() == nil; c = w.next() {
		if matches(c) {
			return c.Hash, false, nil
		}
	}
	return ID{}, w.cut, ctx.Err()
}

// Newer gives the one of two commits that contains the other, or false if they
// have diverged. Everything contains the zero id. It walks from both at once,
// so only a divergence costs the whole history.
func (s *Store) Newer(a, b ID) (ID, bool) {
	fromA, fromB := s.walk(a), s.walk(b)
	for {
		if b.IsZero() || fromA.depth[b] > 0 {
			return a, true
		}
		if a.IsZero() || fromB.depth[a] > 0 {
			return b, true
		}
		if nextA, nextB := fromA.next(), fromB.next(); nextA == nil && nextB == nil {
			return ID{}, false
		}
	}
}

// Exclusive gives the commits that tips reach and theirs do not. Wrong clocks
// can make it give more, never fewer.
func (s *Store) Exclusive(tips, theirs []ID) []*Commit {
	var queue, found []*Commit
	loaded, common := map[ID]*Commit{}, map[ID]bool{}
	var visit func(id ID, isCommon bool)
	visit = func(id ID, isCommon bool) {
		if c := loaded[id]; c != nil {
			if isCommon && !common[id] {
				common[id] = true
				for _, parent := range c.ParentHashes {
					visit(parent, true)
				}
			}
			return
		}
		if id.IsZero() || !s.Has(id) {
			return
		}
		if c, err := s.Commit(id); err == nil {
			loaded[id], common[id] = c, isCommon
			at, _ := slices.BinarySearchFunc(queue, c, func(a, b *Commit) int { return a.Committer.When.Compare(b.Committer.When) })
			queue = slices.Insert(queue, at, c)
		}
	}
	for _, id := range theirs {
		visit(id, true)
	}
	for _, id := range tips {
		visit(id, false)
	}
	for slices.ContainsFunc(queue, func(c *Commit) bool { return !common[c.Hash] }) {
		c := queue[len(queue)-1]
		queue, found = queue[:len(queue)-1], append(found, c)
		for _, parent := range c.ParentHashes {
			visit(parent, common[c.Hash])
		}
	}
	return slices.DeleteFunc(found, func(c *Commit) bool { return common[c.Hash] })
}

// AppendNew adds a commit, and the trees and blobs that parents lack at the same paths.
func (s *Store) AppendNew(ctx context.Context, ids []ID, c *Commit, parents []ID) ([]ID, error) {
	var known []ID
	for _, id := range parents {
		if parent, err := s.Commit(id); err == nil {
			known = append(known, parent.TreeHash)
		}
	}
	return s.appendTree(ctx, append(ids, c.Hash), c.TreeHash, known)
}

func (s *Store) appendTree(ctx context.Context, ids []ID, id ID, known []ID) ([]ID, error) {
	if slices.Contains(known, id) {
		return ids, nil
	}
	trees := make([]Tree, len(known)+1)
	var err error
	for i, id := range append([]ID{id}, known...) {
		if trees[i], err = s.Tree(ctx, id); err != nil {
			return nil, err
		}
	}
	ids = append(ids, id)
	for name, n := range trees[0] {
		var same []ID
		for _, other := range trees[1:] {
			if other[name].Mode == n.Mode {
				same = append(same, other[name].ID)
			}
		}
		if n.IsDir() {
			if ids, err = s.appendTree(ctx, ids, n.ID, same); err != nil {
				return nil, err
			}
		} else if n.IsBlob() && !slices.Contains(same, n.ID) {
			ids = append(ids, n.ID)
		}
	}
	return ids, nil
}

// Reaches reports whether one of the tips contains a commit, and if not,
// whether the search ended at a missing one.
func (s *Store) Reaches(tips []ID, id ID) (reached, cut bool) {
	w := s.walk(tips...)
	for w.depth[id] == 0 {
		if w.next() == nil {
			return false, w.cut
		}
	}
	return true, false
}

// Ends gives the commits at which a shallow history stops short of this depth.
func (s *Store) Ends(tip ID, depth int) []ID {
	var ids []ID
	for _, c := range s.Recent([]ID{tip}, depth-1) {
		if !s.HasAll(c.ParentHashes) {
			ids = append(ids, c.Hash)
		}
	}
	return ids
}

// NewestFirst sorts a tip and its ancestors as `git log --date-order` does: by
// time, but no commit before its children, whatever the clocks said.
func NewestFirst(commits []*Commit) []*Commit {
	byID, children := map[ID]*Commit{}, map[ID]int{}
	for _, c := range commits {
		byID[c.Hash] = c
		for _, parent := range c.ParentHashes {
			children[parent]++
		}
	}
	var sorted []*Commit
	ready := slices.DeleteFunc(slices.Clone(commits), func(c *Commit) bool { return children[c.Hash] > 0 })
	for len(ready) > 0 {
		newest := slices.MaxFunc(ready, func(a, b *Commit) int { return a.Committer.When.Compare(b.Committer.When) })
		ready = slices.DeleteFunc(ready, func(c *Commit) bool { return c == newest })
		sorted = append(sorted, newest)
		for _, parent := range newest.ParentHashes {
			children[parent]--
			if children[parent] == 0 && byID[parent] != nil {
				ready = append(ready, byID[parent])
			}
		}
	}
	return sorted
}
