package git

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/rendergate/rendergate/internal/git/objects"
	"github.com/rendergate/rendergate/internal/git/repopath"
	"github.com/rendergate/rendergate/internal/memo"
	"github.com/rendergate/rendergate/internal/source"
)

// keptContent bounds the bytes that are held for a second read.
const keptContent = 64 << 20

// Files is a commit with its submodules, as a source.Commit. It reads a folder or a file
// only when asked. Files are as committed, with no line-end conversion.
type Files struct {
	top      *origin
	folders  memo.Table[string, *folder]
	contents memo.Table[objects.ID, []byte]
	listed   atomic.Int64
}

func newFiles(top *origin) *Files {
	f := &Files{top: top}
	f.contents.Weigh, f.contents.Limit = func(data []byte) int64 { return int64(len(data)) }, keptContent
	return f
}

type folder struct {
	origin *origin
	// path starts at the top of its own repository.
	path    string
	nodes   objects.Tree
	entries []source.Entry
}

// ID is the commit's full id.
func (f *Files) ID() string { return f.top.snapshot.Hex() }

// List gives a folder's entries, sorted by name.
func (f *Files) List(ctx context.Context, name string) ([]source.Entry, error) {
	found, err := f.folder(ctx, name)
	if err != nil {
		return nil, err
	}
	return found.entries, nil
}

// Read gives a file's content, or a link's target.
func (f *Files) Read(ctx context.Context, name string) ([]byte, error) {
	from, id, err := f.blob(ctx, name)
	if err != nil {
		return nil, err
	}
	if err := from.fetch(ctx, []objects.ID{id}); err != nil {
		return nil, err
	}
	data, err := f.contents.Get(id, func() ([]byte, error) { return from.snapshot.Store.Read(ctx, id, plumbing.BlobObject) })
	return data, from.blame(err)
}

// Lacks reports whether a file has yet to be fetched.
func (f *Files) Lacks(ctx context.Context, name string) bool {
	from, id, err := f.blob(ctx, name)
	return err == nil && from.lacks(id)
}

// Fetch gets files in one request for each repository.
func (f *Files) Fetch(ctx context.Context, names []string) error {
	wanted := map[*origin][]objects.ID{}
	for _, name := range names {
		from, id, err := f.blob(ctx, name)
		if err != nil {
			return err
		}
		wanted[from] = append(wanted[from], id)
	}
	for from, ids := range wanted {
		if err := from.fetch(ctx, ids); err != nil {
			return err
		}
	}
	return nil
}

func (f *Files) blob(ctx context.Context, name string) (*origin, objects.ID, error) {
	parent, err := f.folder(ctx, repopath.Parent(name))
	if err != nil {
		return nil, objects.ID{}, err
	}
	node := parent.nodes[path.Base(name)]
	if !node.IsBlob() {
		return nil, objects.ID{}, &fs.PathError{Op: "read", Path: name, Err: fs.ErrNotExist}
	}
	return parent.origin, node.ID, nil
}

func (f *Files) folder(ctx context.Context, name string) (*folder, error) {
	// What was read stays readable once ctx has ended.
	if known := f.folders.Peek(name); known != nil {
		return known, nil
	}
	return f.folders.Do(ctx, name, func() (*folder, error) {
		if name == "" {
			return f.readFolder(ctx, f.top, "", f.top.snapshot.Root)
		}
		parent, err := f.folder(ctx, repopath.Parent(name))
		if err != nil {
			return nil, err
		}
		return f.enter(ctx, parent, path.Base(name))
	})
}

func (f *Files) enter(ctx context.Context, parent *folder, name string) (*folder, error) {
	node, within := parent.nodes[name], repopath.Join(parent.path, name)
	switch {
	case node.IsDir():
		return f.readFolder(ctx, parent.origin, within, node.ID)
	case !node.IsSubmodule():
		return nil, &fs.PathError{Op: "open", Path: within, Err: fs.ErrNotExist}
	}
	module, err := parent.origin.submodule(ctx, within, node.ID)
	if module == nil || err != nil {
		return &folder{}, err
	}
	return f.readFolder(ctx, module, "", module.snapshot.Root)
}

func (f *Files) readFolder(ctx context.Context, from *origin, within string, id objects.ID) (*folder, error) {
	nodes, err := from.snapshot.Store.Tree(ctx, id)
	if err != nil {
		return nil, from.blame(err)
	}
	if err := objects.CheckSize(within, int(f.listed.Add(int64(len(nodes))))); err != nil {
		return nil, from.blame(err)
	}
	entries := make([]source.Entry, 0, len(nodes))
	for name, node := range nodes {
		if err := repopath.Check(repopath.Join(within, name)); err != nil {
			return nil, from.blame(err)
		}
		entries = append(entries, source.Entry{Name: name, Type: typeOf(node), IsSubmodule: node.IsSubmodule()})
	}
	slices.SortFunc(entries, func(a, b source.Entry) int { return strings.Compare(a.Name, b.Name) })
	return &folder{origin: from, path: within, nodes: nodes, entries: entries}, nil
}

func typeOf(node objects.Node) fs.FileMode {
	switch {
	case node.IsDir(), node.IsSubmodule():
		return fs.ModeDir
	case node.Mode == filemode.Symlink:
		return fs.ModeSymlink
	}
	return 0
}

// blame names the submodules that an error comes from.
func (o *origin) blame(err error) error {
	for ; err != nil && o.outer != nil; o = o.outer {
		err = fmt.Errorf("submodule %s: %w", o.path, err)
	}
	return err
}
