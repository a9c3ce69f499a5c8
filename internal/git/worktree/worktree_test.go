package worktree

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/rendergate/rendergate/internal/git/gitdir"
	"github.com/rendergate/rendergate/internal/git/objects"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
)

func seeded(t testing.TB) string {
	t.Helper()
	dir := gitserver.Init(t)
	gitserver.Commit(t, dir, "First", map[string]string{
		"README": "hello\n", "src/app.yaml": "app: 1\n", "out/a.yaml": "a: 1\n", "out/old.yaml": "old: 1\n", "out/same.yaml": "same: 1\n",
	})
	return dir
}

func readFile(t testing.TB, dir, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, name))
	check.NoError(t, err)
	return string(data)
}

func open(t *testing.T, dir string) *Tree {
	t.Helper()
	git, err := gitdir.Open(gitserver.Getenv(nil), filepath.Join(dir, ".git"))
	check.NoError(t, err)
	_, id, err := git.Head()
	check.NoError(t, err)
	head, err := objects.NewStore(git.Objects, nil).At(id)
	check.NoError(t, err)
	return New(dir, git, head, func(string) *Tree { return nil })
}

func TestAdvanceMovesNothingOverAnEdit(t *testing.T) {
	t.Parallel()
	dir := seeded(t)
	gitserver.Git(t, dir, "rm", "out/old.yaml")
	gitserver.Commit(t, dir, "Second", map[string]string{"out/a.yaml": "a: 2\n", "out/sub/new.yaml": "new\n"})
	to := open(t, dir).head
	gitserver.Git(t, dir, "reset", "--hard", "HEAD^")
	gitserver.Write(t, dir, map[string]string{"README": "mine\n", "out/a.yaml": "mine\n"})
	tree, saves := open(t, dir), 0
	advance := func() error {
		return tree.Advance(t.Context(), Move{Ref: "refs/heads/main", From: tree.head, To: to}, func() error { saves++; return nil })
	}
	uncommitted, _ := errors.AsType[*UncommittedError](advance())
	check.Equal(t, "the refusal", uncommitted, &UncommittedError{Paths: []string{"out/a.yaml"}})
	check.Equal(t, "HEAD and saves", []any{gitserver.Git(t, dir, "rev-parse", "HEAD"), saves}, []any{tree.head.Hex(), 0})

	gitserver.Git(t, dir, "restore", "out")
	check.NoError(t, advance())
	check.Equal(t, "HEAD and saves", []any{gitserver.Git(t, dir, "rev-parse", "HEAD"), saves}, []any{to.Hex(), 1})
	check.Equal(t, "git status", gitserver.Git(t, dir, "status", "--porcelain"), " M README")
	check.Equal(t, "the same move again", advance(), gitdir.ErrMoved)
}

func TestConvertedLineEndsAreNoDifference(t *testing.T) {
	t.Parallel()
	dir := seeded(t)
	gitserver.Commit(t, dir, "More", map[string]string{".gitattributes": "raw -text\nvault/* filter=crypt\n", "raw": "a\n", "text": "a\n"})
	gitserver.Write(t, dir, map[string]string{"raw": "a\r\n", "text": "a\r\n"})
	tree := open(t, dir)
	dirty, err := tree.Dirty(t.Context(), []string{"raw", "text"})
	check.NoError(t, err)
	check.Equal(t, "dirty", dirty, []string{"raw"})
	for name, want := range map[string]bool{"raw": false, "text": true} {
		check.Equal(t, name+" is held with LF", tree.HoldsLF(t.Context(), filepath.Join(dir, name), []byte("a\r\n")), want)
	}
	rewriter, err := CommittedAttributes(t.Context(), nil, tree.head).Rewriter("vault/key")
	check.NoError(t, err)
	check.Equal(t, "the rewriter", rewriter, "filter=crypt")
}
