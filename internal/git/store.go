package git

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// store finds objects: in packs that were downloaded or built, in the store
// below it, on disk, and at last on the remote. It never writes to a
// repository, and is safe for concurrent use.
type store struct {
	below  *store
	disk   *objectDir
	remote *remote

	mu    sync.Mutex
	packs []*pack
	trees sync.Map

	// fetching keeps concurrent readers from asking for the same objects.
	fetching sync.Mutex
	// widening guards misses, the number of folders that reads have had to fetch.
	widening sync.Mutex
	misses   int
}

type commit = object.Commit

// layer gives a store whose packs s never sees.
func (s *store) layer() *store { return &store{below: s, remote: s.remote} }

func (s *store) add(p *pack) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.packs = append(s.packs, p)
}

func (s *store) ownPacks() []*pack {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.packs
}

func (s *store) has(id oid) bool {
	return packWith(s.ownPacks(), id) != nil || s.below != nil && s.below.has(id) || s.disk != nil && s.disk.has(id)
}

func (s *store) hasAll(ids []oid) bool {
	return !slices.ContainsFunc(ids, func(id oid) bool { return !s.has(id) })
}

// get does not ask the remote.
func (s *store) get(id oid) (kind plumbing.ObjectType, data []byte, err error) {
	switch p := packWith(s.ownPacks(), id); {
	case p != nil:
		kind, data, err = p.get(id)
	case s.below != nil:
		return s.below.get(id)
	case s.disk != nil:
		kind, data, err = s.disk.get(id)
	default:
		err = errMissing
	}
	if errors.Is(err, errMissing) {
		err = fmt.Errorf("the git object %s %w", id, err)
	} else if err != nil {
		err = fmt.Errorf("the git object %s is damaged (%w); run `git fsck`", id, err)
	}
	return kind, data, err
}

func (s *store) fetch(ctx context.Context, request fetchRequest) (*pack, error) {
	p, err := s.remote.fetch(ctx, request)
	if err == nil {
		s.add(p)
	}
	return p, err
}

// need fetches those of the trees and blobs that are missing, in few requests.
func (s *store) need(ctx context.Context, ids []oid) error {
	s.fetching.Lock()
	defer s.fetching.Unlock()
	missing := slices.DeleteFunc(distinct(ids), s.has)
	if len(missing) > 0 && s.remote == nil {
		return fmt.Errorf("the git object %s %w, and there is no origin to fetch it from", missing[0], errMissing)
	}
	for batch := range slices.Chunk(missing, 10_000) {
		// The filter spares the blobs of a wanted tree, not those that are named.
		if _, err := s.fetch(ctx, fetchRequest{wants: batch, filter: noBlobs}); err != nil {
			return fmt.Errorf("files that a partial clone left out are needed: %w", err)
		}
	}
	return nil
}

// distinct gives a sorted copy without repeats or the zero id.
func distinct(ids []oid) []oid {
	ids = slices.DeleteFunc(slices.Clone(ids), oid.IsZero)
	plumbing.HashesSort(ids)
	return slices.Compact(ids)
}

// read gives a tree's or a blob's content, from the remote if need be.
func (s *store) read(ctx context.Context, id oid, want plumbing.ObjectType) ([]byte, error) {
	kind, data, err := s.get(id)
	if errors.Is(err, errMissing) {
		if err = s.need(ctx, []oid{id}); err == nil {
			kind, data, err = s.get(id)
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

// commit does not ask the remote.
func (s *store) commit(id oid) (*commit, error) {
	kind, data, err := s.get(id)
	if err != nil {
		return nil, err
	}
	var c commit
	if err := c.Decode(encoded(kind, data)); err != nil {
		return nil, fmt.Errorf("the git object %s is not a commit: %w", id, err)
	}
	c.Hash = id
	return &c, nil
}

// peel follows annotated tags.
func (s *store) peel(ctx context.Context, id oid) (oid, error) {
	for ctx.Err() == nil {
		kind, data, err := s.get(id)
		if err != nil || kind != plumbing.TagObject {
			return id, err
		}
		line, _, _ := strings.Cut(string(data), "\n")
		id, _ = parseID(strings.TrimPrefix(line, "object "))
	}
	return id, ctx.Err()
}

// commitsWithPrefix finds the commits that an abbreviated id could mean.
func (s *store) commitsWithPrefix(prefix string) []oid {
	var ids []oid
	for layer := s; layer != nil; layer = layer.below {
		for _, p := range layer.ownPacks() {
			ids = p.appendIDs(ids, prefix)
		}
		if layer.disk != nil {
			ids = layer.disk.appendIDs(ids, prefix)
		}
	}
	return slices.DeleteFunc(distinct(ids), func(id oid) bool {
		_, err := s.commit(id)
		return err != nil
	})
}

// packOf leaves out what a partial clone never had: it came from the remote.
func (s *store) packOf(ids []oid) ([]byte, error) {
	writer := newPackWriter()
	for _, id := range ids {
		if writer.added[id] || !s.has(id) {
			continue
		}
		kind, data, err := s.get(id)
		if err != nil {
			return nil, err
		}
		writer.add(id, kind, data)
	}
	data, _, err := writer.finish()
	return data, err
}
