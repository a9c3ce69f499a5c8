package git

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/rendergate/rendergate/internal/source"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
)

type files = map[string]string

func seed() files {
	return files{"README": "hello\n", "src/app.yaml": "app: 1\n", "out/a.yaml": "a: 1\n", "out/old.yaml": "old: 1\n", "out/same.yaml": "same: 1\n"}
}

// promotion changes, adds, deletes and repeats a file of seed.
func promotion() []Change {
	return append(writes(files{"out/a.yaml": "a: 2\n", "out/sub/new.yaml": "new: 1\n", "out/same.yaml": "same: 1\n"}), Change{Path: "out/old.yaml", Delete: true})
}

func writes(content files) []Change {
	var changes []Change
	for path, data := range content {
		changes = append(changes, Change{Path: path, Data: []byte(data)})
	}
	return changes
}

func git(t testing.TB, dir string, args ...string) string {
	t.Helper()
	return gitserver.Git(t, dir, args...)
}

func withEnv(sets ...map[string]string) Options {
	env := map[string]string{}
	for _, set := range sets {
		maps.Copy(env, set)
	}
	return Options{Getenv: gitserver.Getenv(env)}
}

func served(t testing.TB, options gitserver.Options) (*gitserver.Server, *gitserver.Repo) {
	t.Helper()
	server := gitserver.Start(t, options)
	return server, server.Repo(t, "repo", seed())
}

func seeded(t testing.TB) string {
	t.Helper()
	dir := gitserver.Init(t)
	gitserver.Commit(t, dir, "First", seed())
	return dir
}

func find(t testing.TB, dir string, opts Options) *Checkout {
	t.Helper()
	c, err := Find(dir, opts)
	check.NoError(t, err)
	return c
}

func current(t testing.TB, dir string, access Access) *Destination {
	t.Helper()
	d, err := find(t, dir, Options{}).OpenCurrent(t.Context(), access)
	check.NoError(t, err)
	return d
}

func branch(t testing.TB, dir, name string, access Access) *Destination {
	t.Helper()
	d, err := find(t, dir, Options{}).OpenBranch(t.Context(), name, access)
	check.NoError(t, err)
	return d
}

func prepare(t testing.TB, d *Destination, changes []Change) *Revision {
	t.Helper()
	commit, err := d.Prepare(t.Context(), changes, "Promote", "")
	check.NoError(t, err)
	return commit
}

// tryPromote is the loop that callers hold.
func tryPromote(ctx context.Context, d *Destination, changes []Change) error {
	for range 100 {
		commit, err := d.Prepare(ctx, changes, "Promote", "")
		if err != nil {
			return err
		}
		if err := d.Publish(ctx, commit); !errors.Is(err, ErrMoved) {
			return err
		}
		time.Sleep(rand.N(50 * time.Millisecond))
		if err := d.Refresh(ctx); err != nil {
			return err
		}
	}
	return ErrMoved
}

func promote(t testing.TB, d *Destination, changes []Change) string {
	t.Helper()
	check.NoError(t, tryPromote(t.Context(), d, changes))
	return d.Tip().ID()
}

func read(t testing.TB, r *Revision, path string) string {
	t.Helper()
	data, err := r.Read(t.Context(), path)
	check.NoError(t, err)
	return string(data)
}

func mount(t testing.TB, commit *Files) source.Root {
	t.Helper()
	return check.Value(source.Mount(t.Context(), t.TempDir(), commit))(t)
}

func inCommit(t testing.TB, commit *Files, name string) string {
	t.Helper()
	root := mount(t, commit)
	return string(check.Value(root.ReadFile(filepath.Join(root.Dir(), name), source.MaxConfig))(t))
}

func onDisk(dir, name string) string {
	data, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		return "<none>"
	}
	return string(data)
}

func status(t testing.TB, dir string) string {
	t.Helper()
	return git(t, dir, "status", "--porcelain", "--untracked-files=all")
}

func sound(t testing.TB, dir string) {
	t.Helper()
	check.Equal(t, "git status", status(t, dir), "")
	gitserver.Fsck(t, dir)
}

// snapshot digests every file, those of .git included, but for our empty flock.
func snapshot(t testing.TB, dir string) map[string]string {
	t.Helper()
	digests := map[string]string{}
	check.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && entry.Name() != "rendergate.flock" {
			digests[path] = fmt.Sprintf("%x", sha256.Sum256([]byte(onDisk(path, ""))))
		}
		return err
	}))
	return digests
}

// kargoCheckout gives a linked worktree of a bare clone, laid out as Kargo's git-clone does.
func kargoCheckout(t testing.TB, url string, flags ...string) string {
	t.Helper()
	work := gitserver.TempDir(t)
	home := filepath.Join(work, "repo-1")
	gitserver.Write(t, home, files{".gitconfig": "[user]\n\tname = Kargo\n\temail = no-reply@kargo.io\n"})
	git(t, home, append(append([]string{"clone", "--bare"}, flags...), url, "repo")...)
	git(t, filepath.Join(home, "repo"), "config", "kargo.repoHomeDir", home)
	git(t, filepath.Join(home, "repo"), "worktree", "add", filepath.Join(work, "out"), "main")
	return filepath.Join(work, "out")
}
