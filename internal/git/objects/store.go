// Package objects reads commits, trees and blobs, wherever they are, and builds
// new ones in memory. It never writes to a repository.
package objects

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// Store finds objects: in packs that were downloaded or built, in the store
// below it, on disk, and at last on the remote. It never writes to a
// repository, and is safe for concurrent use.
type Store struct {
	below  *Store
	disk   *Dir
	remote Source

	mu    sync.Mutex
	packs []*Pack
	trees sync.Map
	// lastCommit is what each stage of a branch asks for in turn.
	lastCommit atomic.Pointer[Commit]

	// fetching keeps concurrent readers from asking for the same objects.
	fetching sync.Mutex
	// widening guards misses, the number of folders that reads have had to fetch.
	widening sync.Mutex
	misses   int
}

// Commit is a decoded commit, of which only the fields may be used.
type Commit = object.Commit

// NewStore takes nil for a disk or a remote that there is not.
func NewStore(dir *Dir, remote Source) *Store { return &Store{disk: dir, remote: remote} }

// CanFetch reports whether there is a remote.
func (s *Store) CanFetch() bool { return s.remote != nil }

// Layer gives a store whose packs s never sees.
func (s *Store) Layer() *Store { return &Store{below: s, remote: s.remote} }

// Add makes a pack's objects readable.
func (s *Store) Add(p *Pack) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.packs = append(s.packs, p)
}

func (s *Store) ownPacks() []*Pack {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.packs
}

// Has does not ask the remote.
func (s *Store) Has(id ID) bool {
	return packWith(s.ownPacks(), id) != nil || s.below != nil && s.below.Has(id) || s.disk != nil && s.disk.Has(id)
}

// HasAll is Has for each id.
func (s *Store) HasAll(ids []ID) bool {
	return !slices.ContainsFunc(ids, func(id ID) bool { return !s.Has(id) })
}

// Get does not ask the remote.
func (s *Store) Get(id ID) (kind plumbing.ObjectType, data []byte, err error) {
	switch p := packWith(s.ownPacks(), id); {
	case p != nil:
		kind, data, err = p.get(id)
	case s.below != nil:
		return s.below.Get(id)
	case s.disk != nil:
		kind, data, err = s.disk.get(id)
	default:
		err = ErrMissing
	}
	if errors.Is(err, ErrMissing) {
		err = fmt.Errorf("the git object %s %w", id, err)
	} else if err != nil {
		err = fmt.Errorf("the git object %s is damaged (%w); run `git fsck`", id, err)
	}
	return kind, data, err
}

// Fetch downloads a pack and adds it. The store must have a remote.
func (s *Store) Fetch(ctx context.Context, request Request) (*Pack, error) {
	p, err := s.remote.Fetch(ctx, request)
	if err == nil {
		s.Add(p)
	}
	return p, err
}

// Need fetches those of the trees and blobs that are missing, in few requests.
func (s *Store) Need(ctx context.Context, ids []ID) error {
	s.fetching.Lock()
	defer s.fetching.Unlock()
	missing := slices.DeleteFunc(Distinct(ids), s.Has)
	if len(missing) > 0 {
		s.lookAgain()
		missing = slices.DeleteFunc(missing, s.Has)
	}
	if len(missing) > 0 && s.remote == nil {
		return fmt.Errorf("the git object %s %w, and there is no origin to fetch it from", missing[0], ErrMissing)
	}
	for batch := range slices.Chunk(missing, 10_000) {
		// The filter spares the blobs of a wanted tree, not those that are named.
		if _, err := s.Fetch(ctx, Request{Wants: batch, Filter: NoBlobs}); err != nil {
			return fmt.Errorf("files that a partial clone left out are needed: %w", err)
		}
	}
	return nil
}

// lookAgain finds the objects that git gc has packed during this run.
func (s *Store) lookAgain() {
	for layer := s; layer != nil; layer = layer.below {
		if layer.disk != nil {
			_ = layer.disk.LookAgain() // A damaged pack's objects stay missing.
		}
	}
}

// Read gives a tree's or a blob's content, from the remote if need be.
func (s *Store) Read(ctx context.Context, id ID, want plumbing.ObjectType) ([]byte, error) {
	kind, data, err := s.Get(id)
	if errors.Is(err, ErrMissing) {
		if err = s.Need(ctx, []ID{id}); err == nil {
			kind, data, err = s.Get(id)
		}
	}
	if err == nil && kind != want {
		err = fmt.Errorf("the git object %s is a %s where a %s belongs; run `git fsck`", id, kind, want)
	}
	return data, err
}

func encoded(kind plumbing.ObjectType, data []byte) plumbing.EncodedObject {
	var object plumbing.MemoryObject
	object.SetType(kind)
	_, _ = object.Write(data)
	return &object
}

// Commit does not ask the remote.
func (s *Store) Commit(id ID) (*Commit, error) {
	if last := s.lastCommit.Load(); last != nil && last.Hash == id {
		return last, nil
	}
	kind, data, err := s.Get(id)
	if err != nil {
		return nil, err
	}
	var c Commit
	if err := c.Decode(encoded(kind, data)); err != nil {
		return nil, fmt.Errorf("the git object %s is not a commit: %w", id, err)
	}
	c.Hash = id
	s.lastCommit.Store(&c)
	return &c, nil
}

// Peel follows annotated tags.
func (s *Store) Peel(ctx context.Context, id ID) (ID, error) {
	for ctx.Err() == nil {
		kind, data, err := s.Get(id)
		if err != nil || kind != plumbing.TagObject {
			return id, err
		}
		line, _, _ := strings.Cut(string(data), "\n")
		id, _ = ParseID(strings.TrimPrefix(line, "object "))
	}
	return id, ctx.Err()
}

// CommitsWithPrefix finds the commits that an abbreviated id could mean.
func (s *Store) CommitsWithPrefix(prefix string) []ID {
	var ids []ID
	for layer := s; layer != nil; layer = layer.below {
		for _, p := range layer.ownPacks() {
			ids = p.appendIDs(ids, prefix)
		}
		if layer.disk != nil {
			ids = layer.disk.appendIDs(ids, prefix)
		}
	}
	return slices.DeleteFunc(Distinct(ids), func(id ID) bool {
		_, err := s.Commit(id)
		return err != nil
	})
}

// PackOf leaves out what a partial clone never had: it came from the remote.
func (s *Store) PackOf(ids []ID) ([]byte, error) {
	writer := newPackWriter()
	for _, id := range ids {
		if writer.added[id] || !s.Has(id) {
			continue
		}
		kind, data, err := s.Get(id)
		if err != nil {
			return nil, err
		}
		writer.add(id, kind, data)
	}
	data, _, err := writer.finish()
	return data, err
}
