package git

import (
	"context"
	"slices"
)

// The walks in this file see only the commits at hand: history ends where a
// shallow clone does.

// walk visits commits breadth first.
type walk struct {
	objects *store
	queue   []oid
	depth   map[oid]int
	// cut is set once a commit turned out to be missing.
	cut bool
}

func (s *store) walk(tips ...oid) *walk {
	w := &walk{objects: s, depth: map[oid]int{}}
	w.enqueue(tips, 1)
	return w
}

func (w *walk) enqueue(ids []oid, depth int) {
	for _, id := range ids {
		if !id.IsZero() && w.depth[id] == 0 {
			w.depth[id], w.queue = depth, append(w.queue, id)
		}
	}
}

// next gives nil at the end.
func (w *walk) next() *commit {
	for len(w.queue) > 0 {
		c, err := w.objects.commit(w.queue[0])
		w.queue = w.queue[1:]
		if err == nil {
			w.enqueue(c.ParentHashes, w.depth[c.Hash]+1)
			return c
		}
		w.cut = true
	}
	return nil
}

// recent gives the commits that a fetch of this depth would.
func (s *store) recent(tips []oid, depth int) []*commit {
	var commits []*commit
	w := s.walk(tips...)
	for c := w.next(); c != nil && w.depth[c.Hash] <= depth; c = w.next() {
		commits = append(commits, c)
	}
	return commits
}

// newer gives the one of two commits that contains the other, or false if they
// have diverged. Everything contains the zero id. It walks from both at once,
// so only a divergence costs the whole history.
func (s *store) newer(a, b oid) (oid, bool) {
	fromA, fromB := s.walk(a), s.walk(b)
	for {
		if b.IsZero() || fromA.depth[b] > 0 {
			return a, true
		}
		if a.IsZero() || fromB.depth[a] > 0 {
			return b, true
		}
		if nextA, nextB := fromA.next(), fromB.next(); nextA == nil && nextB == nil {
			return oid{}, false
		}
	}
}

// exclusive gives the commits that tips reach and theirs do not. Wrong clocks
// can make it give more, never fewer.
func (s *store) exclusive(tips, theirs []oid) []*commit {
	var queue, found []*commit
	loaded, common := map[oid]*commit{}, map[oid]bool{}
	var visit func(id oid, isCommon bool)
	visit = func(id oid, isCommon bool) {
		if c := loaded[id]; c != nil {
			if isCommon && !common[id] {
				common[id] = true
				for _, parent := range c.ParentHashes {
					visit(parent, true)
				}
			}
			return
		}
		if id.IsZero() || !s.has(id) {
			return
		}
		if c, err := s.commit(id); err == nil {
			loaded[id], common[id] = c, isCommon
			at, _ := slices.BinarySearchFunc(queue, c, func(a, b *commit) int { return a.Committer.When.Compare(b.Committer.When) })
			queue = slices.Insert(queue, at, c)
		}
	}
	for _, id := range theirs {
		visit(id, true)
	}
	for _, id := range tips {
		visit(id, false)
	}
	for slices.ContainsFunc(queue, func(c *commit) bool { return !common[c.Hash] }) {
		c := queue[len(queue)-1]
		queue, found = queue[:len(queue)-1], append(found, c)
		for _, parent := range c.ParentHashes {
			visit(parent, common[c.Hash])
		}
	}
	return slices.DeleteFunc(found, func(c *commit) bool { return common[c.Hash] })
}

// appendNew adds a commit, and the trees and blobs that parents lack at the same paths.
func (s *store) appendNew(ctx context.Context, ids []oid, c *commit, parents []oid) ([]oid, error) {
	var known []oid
	for _, id := range parents {
		if parent, err := s.commit(id); err == nil {
			known = append(known, parent.TreeHash)
		}
	}
	return s.appendTree(ctx, append(ids, c.Hash), c.TreeHash, known)
}

func (s *store) appendTree(ctx context.Context, ids []oid, id oid, known []oid) ([]oid, error) {
	if slices.Contains(known, id) {
		return ids, nil
	}
	trees := make([]tree, len(known)+1)
	var err error
	for i, id := range append([]oid{id}, known...) {
		if trees[i], err = s.tree(ctx, id); err != nil {
			return nil, err
		}
	}
	ids = append(ids, id)
	for name, n := range trees[0] {
		var same []oid
		for _, other := range trees[1:] {
			if other[name].mode == n.mode {
				same = append(same, other[name].id)
			}
		}
		if n.isDir() {
			if ids, err = s.appendTree(ctx, ids, n.id, same); err != nil {
				return nil, err
			}
		} else if n.isBlob() && !slices.Contains(same, n.id) {
			ids = append(ids, n.id)
		}
	}
	return ids, nil
}

// reaches reports whether one of the tips contains a commit, and if not,
// whether the search ended at a missing one.
func (s *store) reaches(tips []oid, id oid) (reached, cut bool) {
	w := s.walk(tips...)
	for w.depth[id] == 0 {
		if w.next() == nil {
			return false, w.cut
		}
	}
	return true, false
}

// ends gives the commits at which a shallow history stops short of this depth.
func (s *store) ends(tip oid, depth int) []oid {
	var ids []oid
	for _, c := range s.recent([]oid{tip}, depth-1) {
		if !s.hasAll(c.ParentHashes) {
			ids = append(ids, c.Hash)
		}
	}
	return ids
}

// newestFirst sorts a tip and its ancestors as `git log --date-order` does: by
// time, but no commit before its children, whatever the clocks said.
func newestFirst(commits []*commit) []*commit {
	byID, children := map[oid]*commit{}, map[oid]int{}
	for _, c := range commits {
		byID[c.Hash] = c
		for _, parent := range c.ParentHashes {
			children[parent]++
		}
	}
	var sorted []*commit
	ready := slices.DeleteFunc(slices.Clone(commits), func(c *commit) bool { return children[c.Hash] > 0 })
	for len(ready) > 0 {
		newest := slices.MaxFunc(ready, func(a, b *commit) int { return a.Committer.When.Compare(b.Committer.When) })
		ready = slices.DeleteFunc(ready, func(c *commit) bool { return c == newest })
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
