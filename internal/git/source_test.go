package git

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
)

func TestFind(t *testing.T) {
	t.Parallel()
	dir, elsewhere := seeded(t), gitserver.TempDir(t)
	git(t, dir, "remote", "add", "origin", "https://me:secret@git.example.com/a.git")
	check.NoError(t, os.Symlink(filepath.Join(dir, "out"), filepath.Join(elsewhere, "link")))
	path := filepath.Join(elsewhere, "link", "not", "yet")
	c := find(t, path, Options{})
	name, err := c.Rel(path)
	check.NoError(t, err)
	check.Equal(t, "the checkout", []string{c.Root(), c.Head(), c.Origin(), name}, []string{dir, git(t, dir, "rev-parse", "HEAD"), "https://git.example.com/a.git", "out/not/yet"})
	_, err = c.Rel(elsewhere)
	check.Error(t, err, "outside the checkout")
	_, err = c.Rel(filepath.Join(dir, ".git", "hooks"))
	check.Error(t, err, "outside .git")
	if _, err := Find(elsewhere, Options{}); !errors.Is(err, ErrNoCheckout) {
		t.Errorf("outside a checkout: %v", err)
	}
	gitserver.Write(t, elsewhere, files{".git": "gitdir: gone\n"})
	_, err = Find(elsewhere, Options{})
	check.Error(t, err, "git worktree repair")
	check.Equal(t, "an unborn HEAD", find(t, gitserver.Init(t), Options{}).Head(), "")
}

func TestDirty(t *testing.T) {
	t.Parallel()
	dir := seeded(t)
	git(t, dir, "submodule", "add", seeded(t), "module")
	git(t, dir, "submodule", "add", seeded(t), "moved")
	for link, target := range (files{"to-src": "src", "to-out": "out", "repointed": "README", "loop": "loop", "outside": t.TempDir()}) {
		check.NoError(t, os.Symlink(target, filepath.Join(dir, link)))
	}
	gitserver.Commit(t, dir, "More", files{"crlf": "a\nb\n", "raw": "a\nb\n", ".gitattributes": "raw -text\n", ".gitignore": "ignored\n"})
	gitserver.Commit(t, filepath.Join(dir, "moved"), "On", files{"README": "on\n"})
	gitserver.Write(t, dir, files{"out/a.yaml": "a: 9\n", "new": "", "ignored": "", "crlf": "a\r\nb\r\n", "raw": "a\r\nb\r\n", "module/README": "edited\n"})
	git(t, dir, "add", "new")
	check.NoError(t, os.Remove(filepath.Join(dir, "out/old.yaml")))
	check.NoError(t, os.Remove(filepath.Join(dir, "repointed")))
	check.NoError(t, os.Symlink("crlf", filepath.Join(dir, "repointed")))

	clean := []string{"README", filepath.Join(dir, "src/app.yaml"), "crlf", "to-src/app.yaml", "module/src/app.yaml", "moved/src/app.yaml", "never"}
	dirty := []string{filepath.Join(dir, "out/a.yaml"), "out/old.yaml", "new", "ignored", "raw", "to-out/a.yaml", "repointed", "loop", "outside/x", "module/README", "moved/README"}
	c := find(t, dir, Options{})
	got, err := c.Dirty(t.Context(), append(clean, dirty...))
	check.NoError(t, err)
	check.Equal(t, "the dirty files", got, dirty)

	got, err = c.ChangedSince(t.Context(), "HEAD")
	check.NoError(t, err)
	check.Equal(t, "the changed files", got, []string{"module/README", "moved/README", "new", "out/a.yaml", "out/old.yaml", "raw", "repointed"})

	head := check.Value(c.FilesAt(t.Context(), "HEAD"))(t)
	for folder, want := range map[string]string{".": strings.Join(got, " "), "out": "out/a.yaml out/old.yaml", "module": "module/README", "module/src": "", "ou": ""} {
		check.Equal(t, "the changes in "+folder, strings.Join(check.Value(head.ChangedIn(t.Context(), folder))(t), " "), want)
	}
}

func TestChangedSinceAgreesWithGit(t *testing.T) {
	t.Parallel()
	dir := seeded(t)
	git(t, dir, "tag", "--annotate", "--message=v1", "v1")
	git(t, dir, "rm", "out/old.yaml")
	gitserver.Commit(t, dir, "More", files{
		"out/a.yaml": "a: 2\n", "out/b.yaml": "b\n", "README": "back soon\n",
		".gitignore": "*.log\n!keep.log\n/top\nbuild/\ndocs/**\n!docs/kept\n{a,b}\n", "src/.gitignore": "!*.log\n/deep/*.tmp\n",
	})
	git(t, dir, "sparse-checkout", "set", "src")
	content := files{"README": "hello\n", "src/app.yaml": "app: 2\n", ".git/info/exclude": "private\n"}
	for _, name := range strings.Fields("x.log keep.log top src/top src/x.log src/build/keep.log build docs/x docs/kept a {a,b} src/deep/x.tmp src/deep/er/x.tmp private forced.log") {
		content[name] = "x"
	}
	gitserver.Write(t, dir, content)
	git(t, dir, "add", "--force", "forced.log")
	want := map[string]bool{}
	for _, name := range strings.Fields(git(t, dir, "diff", "--name-only", "--no-renames", "v1") + "\n" + git(t, dir, "ls-files", "--others", "--exclude-standard")) {
		want[name] = true
	}
	changed, err := find(t, dir, Options{}).ChangedSince(t.Context(), "v1")
	check.NoError(t, err)
	got := map[string]bool{}
	for _, name := range changed {
		got[name] = true
	}
	check.Equal(t, "the changed files", got, want)

	old := check.Value(find(t, dir, Options{}).FilesAt(t.Context(), "v1"))(t)
	for _, folder := range []string{"src", "src/deep", "src/build", "docs", "out"} {
		inFolder := slices.DeleteFunc(slices.Clone(changed), func(name string) bool { return !strings.HasPrefix(name, folder+"/") })
		check.Equal(t, "the changes in "+folder, fmt.Sprint(check.Value(old.ChangedIn(t.Context(), folder))(t)), fmt.Sprint(inFolder))
	}
}

func TestARevisionFetchesWhatTheCheckoutLacks(t *testing.T) {
	t.Parallel()
	for _, flag := range []string{"--no-tags", "--depth=1", "--filter=blob:none"} {
		t.Run(flag, func(t *testing.T) {
			t.Parallel()
			_, repo := served(t, gitserver.Options{})
			var ids []string
			for n := range 3 {
				ids = append(ids, repo.Commit(t, "main", "Next", files{"n": fmt.Sprint(n)}))
			}
			git(t, repo.Dir, "tag", "--annotate", "--message=v1", "v1", ids[1])
			dir := gitserver.Clone(t, repo.AuthURL, flag)
			ids = append(ids, repo.Commit(t, "later", "Later", files{"n": "3"}))
			before, c := snapshot(t, dir), find(t, dir, Options{})
			for revision, n := range map[string]int{
				"HEAD": 2, "main": 2, "origin/main": 2, "HEAD~2": 0, "main^": 1, "v1": 1, "v1^{commit}~": 0, ids[0]: 0, ids[0][:7]: 0, "origin/later": 3, "later": 3, ids[3]: 3,
			} {
				found := check.Value(c.FilesAt(t.Context(), revision))(t)
				check.Equal(t, "the commit and file of "+revision, []string{found.ID(), inCommit(t, found, "n")}, []string{ids[n], fmt.Sprint(n)})
			}
			for _, revision := range []string{"nope", "HEAD~9", "HEAD^2", "HEAD^{tree}", "../config", ""} {
				_, err := c.FilesAt(t.Context(), revision)
				check.Error(t, err, fmt.Sprintf("%q", revision))
			}
			check.Equal(t, "the checkout", snapshot(t, dir), before)
		})
	}
}

func TestARevisionHasItsSubmodules(t *testing.T) {
	t.Parallel()
	server, module := served(t, gitserver.Options{Anonymous: true})
	outer, dir := server.Repo(t, "outer", nil), seeded(t)
	git(t, dir, "remote", "add", "origin", outer.URL)
	git(t, dir, "submodule", "add", "../repo.git", "module")
	gitserver.Commit(t, dir, "More", nil)
	git(t, dir, "push", "origin", "main")
	module.Commit(t, "main", "Later", files{"README": "later\n"})

	local := check.Value(find(t, dir, Options{}).FilesAt(t.Context(), "HEAD"))(t)
	fetched := check.Value(Fetch(t.Context(), Options{Submodules: true}, outer.URL, ""))(t)
	for _, found := range []*Files{local, fetched} {
		check.Equal(t, "the submodule's file", inCommit(t, found, "module/README"), "hello\n")
	}
	notCheckedOut := check.Value(find(t, gitserver.Clone(t, outer.URL), Options{}).FilesAt(t.Context(), "HEAD"))(t)
	notAskedFor := check.Value(Fetch(t.Context(), Options{}, outer.URL, ""))(t)
	for _, found := range []*Files{notCheckedOut, notAskedFor} {
		check.Equal(t, "the submodule's files", len(check.Value(found.List(t.Context(), "module"))(t)), 0)
	}

	git(t, dir, "config", "--file=.gitmodules", "submodule.module.url", module.Dir)
	gitserver.Commit(t, dir, "Local", nil)
	_, err := check.Value(Fetch(t.Context(), Options{Submodules: true}, dir, ""))(t).List(t.Context(), "module")
	check.Error(t, err, "submodule module", "local path")
}

func TestMalformedTreesAreRefused(t *testing.T) {
	t.Parallel()
	dir := seeded(t)
	raw := func(mode, name, revision string) string {
		id := plumbing.NewHash(git(t, dir, "rev-parse", revision))
		return mode + " " + name + "\x00" + string(id[:])
	}
	for _, entries := range []string{
		raw("40000", "..", "HEAD:src"), raw("40000", ".git", "HEAD:src"), raw("100644", "../x", "HEAD:README"),
		raw("120000", "a", "HEAD:README") + raw("40000", "a", "HEAD:src"),
	} {
		gitserver.Write(t, dir, files{"tree": entries})
		id := git(t, dir, "commit-tree", "-m", "Malformed", git(t, dir, "hash-object", "-w", "-t", "tree", "--literally", "tree"))
		root := mount(t, check.Value(find(t, dir, Options{}).FilesAt(t.Context(), id))(t))
		_, err := root.ReadDir(root.Dir())
		check.Error(t, err)
		check.Equal(t, "the failure", root.Failure(), err)
	}
}
