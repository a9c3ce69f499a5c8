package objects

import (
	"context"
	"errors"
	"io/fs"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/git/repopath"
)

// Snapshot is a commit's files. It never changes, and is safe for concurrent use.
type Snapshot struct {
	Store *Store
	// ID is the commit's and Root its tree's. Both are zero on an unborn branch.
	ID, Root ID
}

// At takes the zero id for an unborn branch.
func (s *Store) At(id ID) (Snapshot, error) {
	if id.IsZero() {
		return Snapshot{Store: s}, nil
	}
	c, err := s.Commit(id)
	if err != nil {
		return Snapshot{}, err
	}
	return Snapshot{Store: s, ID: id, Root: c.TreeHash}, nil
}

// Hex is the commit's full id, or "" on an unborn branch.
func (s Snapshot) Hex() string {
	if s.ID.IsZero() {
		return ""
	}
	return s.ID.String()
}

// Find gives what is at a clean path, which may be absent.
func (s Snapshot) Find(ctx context.Context, path string) (Node, error) {
	return s.Store.Find(ctx, s.Root, path)
}

// Files gives everything below a clean folder, as additions in no order.
func (s Snapshot) Files(ctx context.Context, dir string) ([]Delta, error) {
	return s.Store.files(ctx, s.Root, dir)
}

// Read gives a file's content, or a link's target. The error matches
// fs.ErrNotExist only if the commit has no such file. Content that a partial
// clone lacks is fetched, together with its neighbours.
func (s Snapshot) Read(ctx context.Context, path string) ([]byte, error) {
	path = repopath.Clean(path)
	found, err := s.Store.Find(ctx, s.Root, path)
	if err != nil {
		return nil, opaque(err)
	}
	if !found.IsBlob() {
		return nil, &fs.PathError{Op: "read", Path: path, Err: fs.ErrNotExist}
	}
	if !s.Store.Has(found.ID) && s.Store.remote != nil {
		if err := s.fetchAround(ctx, path, found.ID); err != nil {
			return nil, opaque(err)
		}
	}
	data, err := s.Store.Read(ctx, found.ID, plumbing.BlobObject)
	return data, opaque(err)
}

// opaque keeps a missing scratch folder, say, from passing for a missing file.
func opaque(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fault.Reword(err, err.Error())
	}
	return err
}

// fetchAround fetches the folder of a missing file. Every fourth miss widens
// that by a level, so a thousand stages cost a dozen requests, and one stage
// costs only its own files.
func (s Snapshot) fetchAround(ctx context.Context, path string, id ID) error {
	store := s.Store
	store.widening.Lock()
	defer store.widening.Unlock()
	if store.Has(id) {
		return nil
	}
	dir := repopath.Parent(path)
	for range store.misses / 4 {
		dir = repopath.Parent(dir)
	}
	store.misses++
	files, err := s.Files(ctx, dir)
	if err != nil {
		return err
	}
	return store.Need(ctx, BlobsOf(files))
}

// ReadIfThere gives nil where the commit has no such file.
func (s Snapshot) ReadIfThere(ctx context.Context, path string) ([]byte, error) {
	found, err := s.Store.Find(ctx, s.Root, path)
	if err != nil || !found.IsBlob() {
		return nil, err
	}
	return s.Store.Read(ctx, found.ID, plumbing.BlobObject)
}
