package gitdir

import (
	"path/filepath"
	"testing"

	"github.com/rendergate/rendergate/internal/git/disk"
	"github.com/rendergate/rendergate/internal/git/objects"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
)

func open(t *testing.T, dir string) *Dir {
	t.Helper()
	g, err := Open(gitserver.Getenv(nil), filepath.Join(dir, ".git"))
	check.NoError(t, err)
	return g
}

func TestARefMovesOnlyFromWhereItWasSeen(t *testing.T) {
	t.Parallel()
	dir := gitserver.Init(t)
	first, _ := objects.ParseID(gitserver.Commit(t, dir, "First", nil))
	gitserver.Git(t, dir, "branch", "prod")
	second, _ := objects.ParseID(gitserver.Commit(t, dir, "Second", nil))
	gitserver.Git(t, dir, "pack-refs", "--all")
	g := open(t, dir)
	check.Equal(t, "from the wrong commit", g.MoveRef(t.Context(), "refs/heads/prod", second, first, ""), ErrMoved)
	check.NoError(t, g.MoveRef(t.Context(), "refs/heads/prod", first, second, "a note"))
	check.Equal(t, "the reflog", gitserver.Git(t, dir, "reflog", "-1", "--format=%H %gs", "prod"), second.String()+" a note")
	refs, err := g.Refs()
	check.NoError(t, err)
	check.Equal(t, "loose over packed", refs, map[string]objects.ID{"refs/heads/main": second, "refs/heads/prod": second})
	check.Error(t, CheckRoom(refs, "refs/heads/prod/eu"), "beside prod")
}

func TestOnlyOurOwnStaleLockIsRemoved(t *testing.T) {
	t.Parallel()
	dir := gitserver.Init(t)
	g := open(t, dir)
	_, err := g.Lock(t.Context(), g.IndexPath())
	check.NoError(t, err)
	_, err = gitserver.Try(dir, "read-tree", "--empty")
	check.Error(t, err, "index.lock")
	unlock, err := g.Lock(t.Context(), g.IndexPath())
	check.NoError(t, err)
	unlock()
	gitserver.Git(t, dir, "read-tree", "--empty")

	gitserver.Write(t, dir, map[string]string{".git/index.lock": ""})
	RemoveStaleLock(g.IndexPath())
	check.Equal(t, "git's own lock", disk.Exists(g.IndexPath()+".lock"), true)
}

func TestALinkedWorktreeSharesAllButHEAD(t *testing.T) {
	t.Parallel()
	dir, linked := gitserver.Init(t), filepath.Join(gitserver.TempDir(t), "linked")
	commit := gitserver.Commit(t, dir, "First", nil)
	gitserver.Git(t, dir, "worktree", "add", "-b", "prod", linked)
	g := open(t, linked)
	ref, id, err := g.Head()
	check.NoError(t, err)
	check.Equal(t, "HEAD", []string{ref, id.String(), g.Common}, []string{"refs/heads/prod", commit, filepath.Join(dir, ".git")})
	check.Equal(t, "work trees", []string{g.CheckedOut("refs/heads/main"), g.CheckedOut(ref), g.CheckedOut("refs/heads/x")}, []string{dir, linked, ""})
	_, err = Open(gitserver.Getenv(nil), dir)
	check.Equal(t, "a plain folder", err, ErrNone)
}
