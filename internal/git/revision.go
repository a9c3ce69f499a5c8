package git

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/rendergate/rendergate/internal/git/objects"
	"github.com/rendergate/rendergate/internal/git/repopath"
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
	snapshot objects.Snapshot
	// draft is set on what Prepare gives.
	draft *draft
}

// ID is the commit's full id, or "" for a branch with no commit yet.
func (r *Revision) ID() string { return r.snapshot.Hex() }

// Time is when the commit was made. It is zero for a branch with no commit.
func (r *Revision) Time() time.Time {
	c, err := r.snapshot.Store.Commit(r.snapshot.ID)
	if err != nil {
		return time.Time{}
	}
	return c.Committer.When
}

// List gives all files below a folder, sorted by path, without reading them. It
// gives none if there is no such folder.
func (r *Revision) List(ctx context.Context, folder string) ([]File, error) {
	deltas, err := r.snapshot.Files(ctx, repopath.Clean(folder))
	files := make([]File, len(deltas))
	for i, d := range deltas {
		files[i] = File{Path: d.Path, Mode: Mode(d.To.Mode), ID: d.To.ID.String()}
	}
	slices.SortFunc(files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	return files, err
}

// IsLink reports whether the commit has a symbolic link at path.
func (r *Revision) IsLink(ctx context.Context, path string) (bool, error) {
	found, err := r.snapshot.Find(ctx, repopath.Clean(path))
	return Mode(found.Mode) == Symlink, err
}

// Read gives a file's content, or a link's target. The error matches
// fs.ErrNotExist only if the commit has no such file. Content that a partial
// clone lacks is fetched, together with its neighbours.
func (r *Revision) Read(ctx context.Context, path string) ([]byte, error) {
	return r.snapshot.Read(ctx, path)
}

func revisionAt(store *objects.Store, id objects.ID) (*Revision, error) {
	found, err := store.At(id)
	if err != nil {
		return nil, err
	}
	return &Revision{snapshot: found}, nil
}
