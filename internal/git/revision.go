package git

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
)

// Mode is the kind of a file in a commit.
type Mode uint32

// The modes that git records.
const (
	Regular    = Mode(filemode.Regular)
	Executable = Mode(filemode.Executable)
	Symlink    = Mode(filemode.Symlink)
	Submodule  = Mode(filemode.Submodule)
)

// File is an entry of a Revision.
type File struct {
	// Path starts at the repository's root.
	Path string
	Mode Mode
	// ID equals BlobID of the content.
	ID string
}

// Revision is a commit's files. It never changes, and is safe for concurrent use.
type Revision struct {
	objects  *store
	id, root oid
	// draft is set on what Prepare gives.
	draft *draft
}

// revision takes the zero id for an unborn branch.
func (s *store) revision(id oid) (*Revision, error) {
	if id.IsZero() {
		return &Revision{objects: s}, nil
	}
	c, err := s.commit(id)
	if err != nil {
		return nil, err
	}
	return &Revision{objects: s, id: id, root: c.TreeHash}, nil
}

// ID is the commit's full id, or "" for a branch with no commit yet.
func (r *Revision) ID() string {
	if r.id.IsZero() {
		return ""
	}
	return r.id.String()
}

// List gives all files below a folder, sorted by path, without reading them. It
// gives none if there is no such folder.
func (r *Revision) List(ctx context.Context, folder string) ([]File, error) {
	deltas, err := r.objects.files(ctx, r.root, clean(folder))
	files := make([]File, len(deltas))
	for i, d := range deltas {
		files[i] = File{Path: d.path, Mode: Mode(d.to.mode), ID: d.to.id.String()}
	}
	slices.SortFunc(files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	return files, err
}

// Read gives a file's content, or a link's target. The error matches
// fs.ErrNotExist only if the commit has no such file. Content that a partial
// clone lacks is fetched, together with its neighbours.
func (r *Revision) Read(ctx context.Context, path string) ([]byte, error) {
	path = clean(path)
	found, err := r.objects.find(ctx, r.root, path)
	if err != nil {
		return nil, opaque(err)
	}
	if !found.isBlob() {
		return nil, &fs.PathError{Op: "read", Path: path, Err: fs.ErrNotExist}
	}
	if !r.objects.has(found.id) && r.objects.remote != nil {
		if err := r.fetchAround(ctx, path, found.id); err != nil {
			return nil, opaque(err)
		}
	}
	data, err := r.objects.read(ctx, found.id, plumbing.BlobObject)
	return data, opaque(err)
}

// opaque keeps a missing scratch folder, say, from passing for a missing file.
func opaque(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return errors.New(err.Error())
	}
	return err
}

// fetchAround fetches the folder of a missing file. Every fourth miss widens
// that by a level, so a thousand stages cost a dozen requests, and one stage
// costs only its own files.
func (r *Revision) fetchAround(ctx context.Context, path string, id oid) error {
	s := r.objects
	s.widening.Lock()
	defer s.widening.Unlock()
	if s.has(id) {
		return nil
	}
	dir := parent(path)
	for range s.misses / 4 {
		dir = parent(dir)
	}
	s.misses++
	files, err := s.files(ctx, r.root, dir)
	if err != nil {
		return err
	}
	return s.need(ctx, blobsOf(files))
}
