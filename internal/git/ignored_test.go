package git

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
)

func ignored(t testing.TB, dir string, opts Options, paths ...string) []string {
	t.Helper()
	found, err := find(t, dir, opts).Ignored(t.Context(), paths)
	check.NoError(t, err)
	return found
}

func TestIgnoredAgreesWithGit(t *testing.T) {
	t.Parallel()
	dir, home := seeded(t), gitserver.TempDir(t)
	gitserver.Write(t, home, files{".config/git/ignore": "*.user\n*.both\n"})
	content := files{
		".gitignore":        "*.env\n!public.env\n/top\nprivate/\n!private/back\ndeep/**/key\n!wanted.info\n\\#hash\nspace \n*.[oa]\nopen/*\n!open/kept\n",
		"app/.gitignore":    "!app.env\n/local\n",
		".git/info/exclude": "*.info\n!a.both\n",
	}
	for _, name := range strings.Fields(`a.env A.ENV public.env forced.env staged.env dropped.env app/app.env app/b.env
		top app/top private/back private/x/y private/forced app/private deep/key deep/a/b/key local app/local app/x/local
		a.info wanted.info a.user a.both b.both #hash space x.o open/kept open/other plain`) {
		content[name] = name
	}
	gitserver.Write(t, dir, content)
	git(t, dir, "add", "--force", "forced.env", "dropped.env", "private/forced")
	git(t, dir, "commit", "--message=Force")
	git(t, dir, "add", "--force", "staged.env")
	git(t, dir, "rm", "--cached", "dropped.env")
	delete(content, ".git/info/exclude")
	paths := append(slices.Sorted(maps.Keys(content)), "README", "absent.env", "private", "private/x")
	byGit := func() []string {
		command := []string{"-c", "core.excludesFile=" + filepath.Join(home, ".config/git/ignore"), "check-ignore"}
		return strings.Fields(git(t, dir, append(command, paths...)...))
	}
	check.Equal(t, "the default file", ignored(t, dir, withEnv(files{"HOME": home}), paths...), byGit())
	git(t, dir, "config", "core.excludesFile", filepath.Join(home, ".config/git/ignore"))
	check.Equal(t, "core.excludesFile", ignored(t, dir, Options{}, paths...), byGit())
	git(t, dir, "config", "core.ignoreCase", "true")
	check.Equal(t, "core.ignoreCase", ignored(t, dir, Options{}, paths...), byGit())
	git(t, dir, "update-index", "--split-index")
	check.Equal(t, "a split index", ignored(t, dir, Options{}, "a.env", "forced.env", "plain"), []string{"a.env"})
}

func TestIgnoredInSubmodulesAndLinkedFolders(t *testing.T) {
	t.Parallel()
	inner, dir := gitserver.Init(t), seeded(t)
	gitserver.Commit(t, inner, "First", files{".gitignore": "*.inner\n", "tracked.outer": ""})
	git(t, dir, "submodule", "add", inner, "vendor/sub")
	check.NoError(t, os.Symlink("src", filepath.Join(dir, "link")))
	gitserver.Commit(t, dir, "Add", files{".gitignore": "*.outer\n/src/key\n"})
	gitserver.Write(t, dir, files{"vendor/sub/a.inner": "", "vendor/sub/a.outer": "", "a.inner": "", "src/key": ""})
	got := ignored(t, dir, Options{}, "vendor/sub/a.inner", "vendor/sub/a.outer", "vendor/sub/tracked.outer", "a.inner", "link/key", "link/app.yaml", "../a.outer")
	check.Equal(t, "ignored", got, []string{"vendor/sub/a.inner", "link/key"})
}
