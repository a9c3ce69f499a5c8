package worktree

import (
	"bytes"
	"context"
	"crypto/sha1" //nolint:gosec // Git's formats fix the hash.
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/rendergate/rendergate/internal/git/disk"
	"github.com/rendergate/rendergate/internal/git/gitdir"
	"github.com/rendergate/rendergate/internal/git/objects"
	"github.com/rendergate/rendergate/internal/git/repopath"
)

// look is one look at a checkout's files, for one operation.
type look struct {
	root       string
	git        *gitdir.Dir
	attributes *Attributes
	// index is read when first needed.
	index func() (*index, error)
	// sparse selects the files that are checked out, if isSparse.
	sparse   patterns
	isSparse bool
}

// look takes from fallback the .gitattributes files that the work tree lacks, as git does.
func (t *Tree) look(ctx context.Context, fallback objects.Snapshot) *look {
	w := &look{root: t.root, git: t.git}
	w.index = sync.OnceValues(func() (*index, error) { return readIndex(ctx, t.git, t.objects) })
	w.attributes = newAttributes(t.git, func(path string) ([]byte, error) {
		if info, err := os.Lstat(w.path(path)); err == nil && info.Mode().IsRegular() {
			return os.ReadFile(w.path(path))
		}
		return fallback.ReadIfThere(ctx, path)
	})
	list := filepath.Join(t.git.Own, "info", "sparse-checkout")
	if w.isSparse = t.git.Config.IsTrue("core", "", "sparsecheckout") && disk.Exists(list); w.isSparse {
		w.sparse = w.sparse.with("", disk.ReadLines(list))
	}
	return w
}

func (w *look) path(name string) string { return filepath.Join(w.root, filepath.FromSlash(name)) }

// wants reports whether a sparse checkout, if this is one, includes a file.
func (w *look) wants(name string) bool {
	for at := name; w.isSparse && at != ""; at = repopath.Parent(at) {
		if selected, decided := w.sparse.decide(at, at != name); decided {
			return selected
		}
	}
	return !w.isSparse
}

// presence is how a path in the work tree compares with some blobs.
type presence int

const (
	missing presence = iota
	matching
	different
	folder
)

// compare looks at one path. Converted line ends are no difference whatever
// core.autocrlf says, since it often comes from a file that we do not read.
func (w *look) compare(name string, ids ...objects.ID) (presence, error) {
	info, err := os.Lstat(w.path(name))
	switch {
	case disk.IsAbsent(err):
		return missing, nil
	case err != nil:
		return different, err
	case info.IsDir():
		return folder, nil
	case !slices.ContainsFunc(ids, func(id objects.ID) bool { return !id.IsZero() }):
		return different, nil
	}
	var data []byte
	switch info.Mode().Type() {
	case fs.ModeSymlink:
		var target string
		target, err = os.Readlink(w.path(name))
		data = []byte(filepath.ToSlash(target))
	case 0:
		data, err = os.ReadFile(w.path(name))
	default:
		return different, nil
	}
	if err != nil {
		return different, err
	}
	if slices.Contains(ids, localID(data)) {
		return matching, nil
	}
	attributes, err := w.attributes.of(name)
	if err != nil {
		return different, err
	}
	if bytes.Contains(data, []byte("\r\n")) && attributes.isText(data) && slices.Contains(ids, localID(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")))) {
		return matching, nil
	}
	if attributes.rewriter() != "" || attributes["ident"] == attributeSet {
		// Only git can run a filter, so its last look at the file has to do.
		x, err := w.index()
		if err != nil {
			return different, err
		}
		if entry := x.get(name); slices.Contains(ids, entry.ID) && entry.stamp == stampOf(w.path(name)) {
			return matching, nil
		}
	}
	return different, nil
}

// localID is objects.BlobID for the user's own files. It leaves out the detection of
// crafted collisions, which takes most of the time.
func localID(data []byte) objects.ID {
	hash := sha1.New() //nolint:gosec // See the import.
	_, _ = fmt.Fprintf(hash, "blob %d\x00", len(data))
	hash.Write(data)
	return objects.ID(hash.Sum(nil))
}

// compareQuickly trusts the index's stamps as git status does.
func (w *look) compareQuickly(x *index, name string, ids ...objects.ID) (presence, error) {
	entry := x.get(name)
	if slices.Contains(ids, entry.ID) && entry.stamp.size > 0 && entry.stamp.mtime < x.written && entry.stamp == stampOf(w.path(name)) {
		return matching, nil
	}
	return w.compare(name, ids...)
}

// obstacle gives the file or link that stands where a folder of name belongs, or "".
func (w *look) obstacle(name string) string {
	for i := range len(name) {
		if name[i] == '/' {
			if info, err := os.Lstat(w.path(name[:i])); err != nil {
				break
			} else if !info.IsDir() {
				return name[:i]
			}
		}
	}
	return ""
}

// temporaryName is where a file is written before it gets its own name. It is
// fixed, so that the run after a kill finds it.
const temporaryName = ".rendergate.tmp"

func (w *look) write(name string, mode filemode.FileMode, data []byte) error {
	target := w.path(name)
	temporary := filepath.Join(filepath.Dir(target), temporaryName)
	if err := os.MkdirAll(filepath.Dir(target), 0o777); err != nil {
		return err
	}
	_ = os.Remove(temporary)
	var err error
	if mode == filemode.Symlink && w.git.Config.Get("core", "", "symlinks") != "false" {
		err = os.Symlink(string(data), temporary)
	} else {
		var attributes fileAttributes
		if attributes, err = w.attributes.of(name); err == nil {
			err = os.WriteFile(temporary, attributes.checkedOut(data, w.git.Config), objects.Permissions(mode))
		}
	}
	if err != nil {
		return err
	}
	return os.Rename(temporary, target)
}

// prune removes the folders above name that are empty, sparing the current one.
func (w *look) prune(name string) {
	current, _ := os.Stat(".")
	for dir := repopath.Parent(name); dir != ""; dir = repopath.Parent(dir) {
		info, err := os.Lstat(w.path(dir))
		if disk.IsAbsent(err) {
			continue
		}
		if err != nil || !info.IsDir() || os.SameFile(info, current) || os.Remove(w.path(dir)) != nil {
			return
		}
	}
}

// list gives the files below dir. Another repository counts as one file. With
// ignored not nil, it leaves out what that and .gitignore files select.
func (w *look) list(dir string, ignored patterns) ([]string, error) {
	return w.listTouching("", dir, ignored)
}

// listTouching is list for those files alone that touch the folder only.
func (w *look) listTouching(only, dir string, ignored patterns) ([]string, error) {
	entries, err := os.ReadDir(w.path(dir))
	if disk.IsAbsent(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if ignored != nil && slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == ".gitignore" && e.Type().IsRegular() }) {
		ignored = ignored.with(dir, disk.ReadLines(w.path(repopath.Join(dir, ".gitignore"))))
	}
	var names []string
	for _, entry := range entries {
		name := repopath.Join(dir, entry.Name())
		if !touches(name, only) {
			continue
		}
		if skip, _ := ignored.decide(name, entry.IsDir()); skip || entry.Name() == ".git" || entry.Name() == temporaryName {
			continue
		}
		if !entry.IsDir() || disk.Exists(w.path(name+"/.git")) {
			names = append(names, name)
			continue
		}
		below, err := w.listTouching(only, name, ignored)
		if err != nil {
			return nil, err
		}
		names = append(names, below...)
	}
	return names, nil
}
