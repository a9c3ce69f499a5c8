package git

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rendergate/rendergate/internal/git/repopath"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
)

func TestPrepareWritesNothingAndReadsBack(t *testing.T) {
	t.Parallel()
	dir := seeded(t)
	before := snapshot(t, dir)
	d := current(t, dir, Commit)
	commit := prepare(t, d, promotion())
	listed, err := commit.List(t.Context(), "out")
	check.NoError(t, err)
	check.Equal(t, "the files", listed, []File{
		{"out/a.yaml", Regular, BlobID([]byte("a: 2\n"))},
		{"out/same.yaml", Regular, git(t, dir, "rev-parse", "HEAD:out/same.yaml")},
		{"out/sub/new.yaml", Regular, BlobID([]byte("new: 1\n"))},
	})
	check.Equal(t, "the new file", read(t, commit, "out/sub/new.yaml"), "new: 1\n")
	check.Equal(t, "the tip's file", read(t, d.Tip(), "out/a.yaml"), "a: 1\n")
	for _, path := range []string{"out/old.yaml", "out", "README/below"} {
		if _, err := commit.Read(t.Context(), path); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("reading %s: %v", path, err)
		}
	}
	check.Equal(t, "a commit that changes nothing", prepare(t, d, append(writes(seed()), Change{Path: "no/such", Delete: true})).ID(), d.Tip().ID())
	for path, words := range map[string]string{
		"../x": "below the root", "/x": "below the root", "a//b": "below the root", ".git/config": "outside .git", "a/.GIT./x": "outside .git",
		"README/x": "where a folder is needed", "out": "where a file is needed",
	} {
		_, err := d.Prepare(t.Context(), writes(files{path: "x"}), "m", "")
		check.Error(t, err, words)
	}
	check.Equal(t, "the checkout", snapshot(t, dir), before)
}

// Names that sort differently as files and as folders, replacing one another at random.
func TestRandomChangesGiveGitsOwnTree(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	names := []string{"a", "a.b", "a-b", "a0", "é {x}"}
	dir, model := gitserver.Init(t), files{}
	d := current(t, dir, Commit)
	for round := range 25 {
		next := files{}
		for range random.IntN(10) {
			path := names[random.IntN(5)]
			for range random.IntN(3) {
				path += "/" + names[random.IntN(5)]
			}
			for other := range next {
				if repopath.IsBelow(other, path) || repopath.IsBelow(path, other) {
					delete(next, other)
				}
			}
			next[path] = strings.Repeat("x", random.IntN(3))
		}
		changes := writes(next)
		for path := range model {
			if _, kept := next[path]; !kept {
				changes = append(changes, Change{Path: path, Delete: true})
			}
		}
		promote(t, d, changes)
		model = next
		reference := gitserver.Init(t)
		gitserver.Write(t, reference, model)
		git(t, reference, "add", ".")
		check.Equal(t, fmt.Sprint("the tree of round ", round), git(t, dir, "rev-parse", "HEAD^{tree}"), git(t, reference, "write-tree"))
		check.Equal(t, "git status", status(t, dir), "")
	}
	sound(t, dir)
}

func TestOtherWorkIsNeitherCommittedNorLost(t *testing.T) {
	t.Parallel()
	dir := seeded(t)
	gitserver.Write(t, dir, files{"README": "staged\n", "out/staged.txt": "staged\n"})
	git(t, dir, "add", ".")
	gitserver.Write(t, dir, files{"README": "edited again\n", "src/app.yaml": "app: 9\n", "out/notes": "mine\n"})
	before := status(t, dir)
	promote(t, current(t, dir, Commit), promotion())
	check.Equal(t, "git status", status(t, dir), before)
	check.Equal(t, "the versions", []string{git(t, dir, "show", "HEAD:README"), git(t, dir, "show", ":README"), onDisk(dir, "README")}, []string{"hello", "staged", "edited again\n"})
}

func TestAnEditInTheIndexsLastSecondStaysVisible(t *testing.T) {
	t.Parallel()
	dir, then := seeded(t), time.Now().Add(-time.Hour)
	git(t, dir, "config", "core.trustctime", "false")
	backdate := func(name string) { check.NoError(t, os.Chtimes(filepath.Join(dir, name), then, then)) }
	backdate("README")
	git(t, dir, "update-index", "--refresh")
	gitserver.Write(t, dir, files{"README": "HELLO\n"})
	backdate("README")
	backdate(".git/index")
	promote(t, current(t, dir, Commit), promotion())
	check.Equal(t, "git status", status(t, dir), " M README")
}

func TestUncommittedEdits(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		write    files
		commands []string
		lost     string
	}{
		"edited":                  {files{"out/a.yaml": "mine\n"}, nil, "out/a.yaml"},
		"edited, to be deleted":   {files{"out/old.yaml": "mine\n"}, nil, "out/old.yaml"},
		"edited, to be rewritten": {files{"out/same.yaml": "mine\n"}, nil, "out/same.yaml"},
		"only staged":             {files{"out/a.yaml": "mine\n"}, []string{"add .", "restore --source=HEAD out"}, "out/a.yaml"},
		"assumed unchanged":       {files{"out/a.yaml": "mine\n"}, []string{"update-index --assume-unchanged out/a.yaml"}, "out/a.yaml"},
		"untracked":               {files{"out/sub/new.yaml": "mine\n"}, nil, "out/sub/new.yaml"},
		"a file for our folder":   {files{"out/sub": "mine\n"}, nil, "out/sub"},
		"a folder for our file":   {files{"out/sub/new.yaml/x": "mine\n"}, nil, "out/sub/new.yaml/x"},
		"already the new content": {files{"out/a.yaml": "a: 2\n", "out/sub/new.yaml": "new: 1\n"}, []string{"add out/a.yaml"}, ""},
		"deleted":                 {nil, []string{"rm out/a.yaml out/old.yaml", "rm --cached out/same.yaml"}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := seeded(t)
			d := current(t, dir, Commit)
			gitserver.Write(t, dir, c.write)
			for _, command := range c.commands {
				git(t, dir, strings.Fields(command)...)
			}
			before := snapshot(t, dir)
			for _, err := range []error{d.Preflight(t.Context(), promotion()), tryPromote(t.Context(), d, promotion())} {
				if c.lost == "" {
					check.NoError(t, err)
					sound(t, dir)
					continue
				}
				check.Equal(t, "the error", err, error(&UncommittedError{Paths: []string{c.lost}}))
				check.Equal(t, "the checkout", snapshot(t, dir), before)
			}
		})
	}
}

func TestNothingIsWrittenThroughALink(t *testing.T) {
	t.Parallel()
	dir, outside := seeded(t), t.TempDir()
	check.NoError(t, os.Symlink(outside, filepath.Join(dir, "out/sub")))
	check.Error(t, tryPromote(t.Context(), current(t, dir, Commit), promotion()), "out/sub")
	check.Equal(t, "the link's target", snapshot(t, outside), map[string]string{})
}

func TestAnOperationInProgressIsRefused(t *testing.T) {
	t.Parallel()
	for _, operation := range []string{"merge", "rebase", "cherry-pick"} {
		dir := seeded(t)
		git(t, dir, "switch", "-c", "other")
		gitserver.Commit(t, dir, "Other", files{"README": "other\n"})
		git(t, dir, "switch", "main")
		gitserver.Commit(t, dir, "Main", files{"README": "main\n"})
		d := current(t, dir, Commit)
		if _, err := gitserver.Try(dir, operation, "other"); err == nil {
			t.Fatal("there was no conflict")
		}
		_, err := find(t, dir, Options{}).OpenCurrent(t.Context(), Commit)
		for _, err := range []error{err, d.Preflight(t.Context(), nil), tryPromote(t.Context(), d, promotion())} {
			check.Error(t, err, "git "+operation+" --abort")
		}
	}
}

func TestAMovedOrSwitchedLocalBranch(t *testing.T) {
	t.Parallel()
	dir := seeded(t)
	d := current(t, dir, Commit)
	commit := prepare(t, d, promotion())
	theirs := gitserver.Commit(t, dir, "Theirs", files{"README": "theirs\n"})
	check.Equal(t, "the error", d.Publish(t.Context(), commit), ErrMoved)
	check.NoError(t, d.Refresh(t.Context()))
	check.Equal(t, "the error for a commit on the old tip", d.Publish(t.Context(), commit), ErrMoved)
	promote(t, d, promotion())
	check.Equal(t, "the parent", git(t, dir, "rev-parse", "HEAD^"), theirs)
	git(t, dir, "switch", "-c", "other")
	check.Error(t, tryPromote(t.Context(), d, writes(files{"x": "x"})), "was switched")
	sound(t, dir)
}

func TestGitsOwnLocksAreRespected(t *testing.T) {
	t.Parallel()
	for _, lock := range []string{".git/index.lock", ".git/refs/heads/main.lock"} {
		t.Run(lock, func(t *testing.T) {
			t.Parallel()
			_, repo := served(t, gitserver.Options{})
			dir := gitserver.Clone(t, repo.AuthURL)
			gitserver.Write(t, dir, files{lock: ""})
			before, tip := snapshot(t, dir), repo.Tip(t, "main")
			check.Error(t, tryPromote(t.Context(), current(t, dir, Push), promotion()), lock, "remove that file")
			check.Equal(t, "the checkout", snapshot(t, dir), before)
			check.Equal(t, "the remote", repo.Tip(t, "main"), tip)
		})
	}
}

func TestCatchingUpWithTheRemote(t *testing.T) {
	t.Parallel()
	_, repo := served(t, gitserver.Options{})
	dir, other := gitserver.Clone(t, repo.AuthURL), gitserver.Clone(t, repo.AuthURL)
	check.NoError(t, os.Symlink("README", filepath.Join(other, "link")))
	check.NoError(t, os.Chmod(filepath.Join(other, "out/same.yaml"), 0o755))
	git(t, other, "rm", "-r", "src")
	git(t, other, "update-index", "--add", "--cacheinfo", "160000,"+repo.Tip(t, "main")+",module")
	check.NoError(t, os.Mkdir(filepath.Join(other, "module"), 0o777))
	theirs := gitserver.Commit(t, other, "Theirs", files{"README": "theirs\n", "src": "now a file\n", "out/old.yaml": "old: 2\n"})
	git(t, other, "push")

	gitserver.Write(t, dir, files{"README": "mine\n", "out/a.yaml": "mine\n"})
	check.NoError(t, os.Remove(filepath.Join(dir, "out/old.yaml")))
	d := current(t, dir, Push)
	check.Equal(t, "the tip", d.Tip().ID(), theirs)
	changes := writes(files{"new": "new\n"})
	check.Error(t, d.Preflight(t.Context(), changes), "README")
	check.Error(t, tryPromote(t.Context(), d, changes), "README")
	check.Equal(t, "the remote after a refusal", repo.Tip(t, "main"), theirs)

	git(t, dir, "restore", "README")
	check.Equal(t, "the remote", promote(t, d, changes), repo.Tip(t, "main"))
	check.Equal(t, "git status", git(t, dir, "status", "--porcelain", "--branch"), "## main...origin/main\n M out/a.yaml\n D out/old.yaml")
	gitserver.Fsck(t, dir)
}

func TestUnpushedCommitsArePushed(t *testing.T) {
	t.Parallel()
	for _, flag := range []string{"--depth=1", "--filter=blob:none"} {
		_, repo := served(t, gitserver.Options{})
		repo.Commit(t, "main", "Second", files{"README": "second\n"})
		dir := gitserver.Clone(t, repo.AuthURL, flag)
		gitserver.Commit(t, dir, "By hand", files{"src/app.yaml": "app: 2\n"})
		id := promote(t, current(t, dir, Commit), promotion())
		check.NoError(t, current(t, dir, Push).Publish(t.Context(), nil))
		check.Equal(t, "the remote with nothing new to commit", repo.Tip(t, "main"), id)

		git(t, dir, "switch", "-c", "feature")
		gitserver.Commit(t, dir, "By hand", files{"src/app.yaml": "app: 3\n"})
		repo.Commit(t, "main", "Meanwhile", files{"README": "third\n"})
		check.Equal(t, "a new remote branch", promote(t, current(t, dir, Push), writes(files{"x": "x"})), repo.Tip(t, "feature"))
		gitserver.Fsck(t, repo.Dir)
	}
}

func TestPushNeedsABranchAndARemote(t *testing.T) {
	t.Parallel()
	dir := seeded(t)
	_, err := find(t, dir, Options{}).OpenCurrent(t.Context(), Push)
	check.Error(t, err, "no remote called origin", "git remote add")
	git(t, dir, "checkout", "--detach")
	_, err = find(t, dir, Options{}).OpenCurrent(t.Context(), Push)
	check.Error(t, err, "detached", "--branch")
}

func TestAuthor(t *testing.T) {
	t.Parallel()
	dir, home := seeded(t), gitserver.TempDir(t)
	env, round := map[string]string{}, 0
	commitsAs := func(override, want string) {
		t.Helper()
		d, err := find(t, dir, withEnv(env)).OpenCurrent(t.Context(), Commit)
		check.NoError(t, err)
		round++
		commit, err := d.Prepare(t.Context(), writes(files{"n": fmt.Sprint(round)}), "Subject\n\nBody", override)
		check.NoError(t, err)
		check.NoError(t, d.Publish(t.Context(), commit))
		check.Equal(t, "author and committer", git(t, dir, "log", "-1", "--format=%an <%ae>, %cn"), want)
	}
	commitsAs("", "rendergate <rendergate@localhost>, rendergate")
	env["HOME"] = home
	gitserver.Write(t, home, files{
		".gitconfig": "[alias]\n\tl = \"!f() { git log --format=\\\"%h\\\"; \\\n }; f\"\n[User]\n\tname = Global ; comment\n\temail = g@example.com\n" +
			"[includeIf \"gitdir:" + dir + "/\"]\n\tpath = ~/work\n[includeIf \"gitdir:/elsewhere/\"]\n\tpath = other\n",
		"work": "[user]\n\temail = w@example.com\n", "other": "[user]\n\temail = wrong@example.com\n",
	})
	commitsAs("", "Global <w@example.com>, Global")
	git(t, dir, "config", "user.name", "Local")
	commitsAs("", "Local <w@example.com>, Local")
	git(t, dir, "config", "extensions.worktreeConfig", "true")
	git(t, dir, "config", "--worktree", "user.name", "Worktree")
	commitsAs("", "Worktree <w@example.com>, Worktree")
	env["GIT_AUTHOR_NAME"] = "En<v>\n"
	commitsAs("", "Env <w@example.com>, Worktree")
	commitsAs("Release Bot <bot@example.com>", "Release Bot <bot@example.com>, Worktree")
	for _, bad := range []string{"Bot", "<a@example.com>", "A <a@example.com>\nparent x", "A\nB <a@example.com>"} {
		check.Error(t, CheckAuthor(bad), "Name <email>")
	}
	sound(t, dir)
}
