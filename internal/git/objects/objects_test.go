package objects

import (
	"errors"
	"io/fs"
	"path/filepath"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
)

func storeOf(dir string) *Store {
	return NewStore(OpenDir(filepath.Join(dir, ".git", "objects")), nil)
}

func commitIn(t *testing.T, dir, message string, files map[string]string) ID {
	t.Helper()
	id, _ := ParseID(gitserver.Commit(t, dir, message, files))
	return id
}

func TestObjectsStayReadableWhileGitPacksThem(t *testing.T) {
	t.Parallel()
	dir := gitserver.Init(t)
	id := commitIn(t, dir, "First", map[string]string{"a/loose": "1", "a/packed": "2"})
	snapshot, err := storeOf(dir).At(id)
	check.NoError(t, err)
	for name, want := range map[string]string{"a/loose": "1", "a/packed": "2"} {
		data, err := snapshot.Read(t.Context(), name)
		check.NoError(t, err)
		check.Equal(t, name, string(data), want)
		gitserver.Git(t, dir, "gc", "--quiet", "--prune=now")
	}
	_, err = snapshot.Read(t.Context(), "a")
	check.Equal(t, "a folder is no file", errors.Is(err, fs.ErrNotExist), true)
	_, err = snapshot.Store.Read(t.Context(), BlobID([]byte("never")), plumbing.BlobObject)
	check.Error(t, err, "is missing", "no origin")
}

func TestBuildGivesGitsOwnTreeAndStaysInItsLayer(t *testing.T) {
	t.Parallel()
	dir := gitserver.Init(t)
	store := storeOf(dir)
	base, err := store.At(commitIn(t, dir, "First", map[string]string{"a/old": "1", "kept": "2"}))
	check.NoError(t, err)
	built, err := base.Build(t.Context(), []Change{{Path: "a/old", Delete: true}, {Path: "a.b/new", Data: []byte("3")}}, Commit{Message: "Second\n"}, nil)
	check.NoError(t, err)
	received, err := IndexPack(InMemory(built.Data))
	check.NoError(t, err)
	layer := store.Layer()
	layer.Add(received)
	check.Equal(t, "in the layer and below it", []bool{layer.Has(built.ID), store.Has(built.ID)}, []bool{true, false})
	c, err := layer.Commit(built.ID)
	check.NoError(t, err)
	gitserver.Git(t, dir, "rm", "a/old")
	gitserver.Commit(t, dir, "Second", map[string]string{"a.b/new": "3"})
	check.Equal(t, "the tree", c.TreeHash.String(), gitserver.Git(t, dir, "rev-parse", "HEAD^{tree}"))
	check.Equal(t, "the parents", c.ParentHashes, []ID{base.ID})

	built, err = base.Build(t.Context(), []Change{{Path: "kept", Data: []byte("2")}}, Commit{}, nil)
	check.NoError(t, err)
	check.Equal(t, "a commit that changes nothing", built, Built{})
}

func TestWalksFollowMergesAndNoticeAShallowEnd(t *testing.T) {
	t.Parallel()
	dir := gitserver.Init(t)
	root := commitIn(t, dir, "Root", nil)
	left := commitIn(t, dir, "Left", nil)
	gitserver.Git(t, dir, "switch", "--create", "side", root.String())
	right := commitIn(t, dir, "Right", nil)
	gitserver.Git(t, dir, "merge", "--no-commit", "main")
	merge := commitIn(t, dir, "Merge", nil)
	store := storeOf(dir)
	for pair, want := range map[[2]ID]ID{{root, merge}: merge, {merge, left}: merge, {left, {}}: left, {left, right}: {}} {
		newer, related := store.Newer(pair[0], pair[1])
		check.Equal(t, "the newer commit", []any{newer, related}, []any{want, !want.IsZero()})
	}
	sorted := NewestFirst(store.Recent([]ID{merge}, 10))
	check.Equal(t, "count, first and last", []any{len(sorted), sorted[0].Hash, sorted[3].Hash}, []any{4, merge, root})
	check.Equal(t, "the ends of a full history", store.Ends(merge, 10), nil)

	shallow := storeOf(gitserver.Clone(t, "file://"+dir, "--depth=1"))
	check.Equal(t, "the ends of a shallow one", shallow.Ends(merge, 10), []ID{merge})
	reached, cut := shallow.Reaches([]ID{merge}, root)
	check.Equal(t, "reached, cut", []bool{reached, cut}, []bool{false, true})
}
