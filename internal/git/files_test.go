package git

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/internal/source"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
)

// observe gives all that a root says about a path, errors included.
func observe(root source.Root, path string) []string {
	describe := func(info fs.FileInfo, err error) string {
		switch {
		case err != nil:
			return err.Error()
		case info.IsDir():
			return "a folder"
		}
		return fmt.Sprint(info.Mode().Type(), info.Size())
	}
	resolved, resolveErr := root.Resolve(path)
	data, readErr := root.ReadFile(path, source.MaxConfig)
	seen := []string{describe(root.Stat(path)), describe(root.Lstat(path)), root.Absolute(path), resolved, string(data), fmt.Sprint(resolveErr, readErr)}
	entries, err := root.ReadDir(path)
	for _, entry := range entries {
		seen = append(seen, fmt.Sprint(entry.Name(), entry.Type()))
	}
	return append(seen, fmt.Sprint(err))
}

func TestACommitReadsAsItsCheckoutDoes(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	somePath := func(names ...string) string {
		parts := make([]string, 1+random.IntN(3))
		for i := range parts {
			parts[i] = names[random.IntN(len(names))]
		}
		return strings.Join(parts, "/")
	}
	above := gitserver.TempDir(t)
	dir := filepath.Join(above, "checkout")
	gitserver.Write(t, above, files{"outside/f": "outside\n"})
	check.NoError(t, os.Symlink("../checkout/t0/a", filepath.Join(above, "outside", "a")))
	git(t, above, "init", "--quiet", "--template=", dir)
	git(t, dir, "submodule", "add", seeded(t), "module")
	var paths []string
	for n := range 30 {
		top := filepath.Join(dir, fmt.Sprint("t", n))
		gitserver.Write(t, top, files{"f": "top\r\n", "a/f": "a\n", "a/a/f": "", "a.b": "sorts apart in git\n"})
		for _, link := range []string{"k", "l", "a/k", "a/l"} {
			start := []string{"", "", "", "", top + "/", "../../outside/", "../module/"}[random.IntN(7)]
			end := []string{"", "", "", "/"}[random.IntN(4)]
			check.NoError(t, os.Symlink(start+somePath("a", "a", "f", "k", "l", "..", ".", "src")+end, filepath.Join(top, link)))
		}
		for range 40 {
			paths = append(paths, filepath.Join(top, somePath("a", "f", "k", "l", "gone")))
		}
		paths = append(paths, top)
	}
	paths = append(paths, dir+"/module/src", dir+"/module/README", dir+"/"+strings.Repeat("n", 256), dir+"/a\x00", above+"/outside/a/f")
	gitserver.Commit(t, dir, "Links", nil)

	// The commit is shown where its checkout was, so that even the errors are equal.
	kept := filepath.Join(above, "kept")
	git(t, above, "clone", "--quiet", "--template=", "--recurse-submodules", dir, kept)
	check.NoError(t, os.RemoveAll(filepath.Join(dir, ".git")))
	check.NoError(t, os.Remove(filepath.Join(dir, "module", ".git")))
	checkout := check.Value(source.OpenRoot(dir))(t)
	want := map[string][]string{}
	for _, path := range paths {
		want[path] = observe(checkout, path)
	}
	check.NoError(t, os.RemoveAll(dir))
	check.NoError(t, os.Mkdir(dir, 0o700))
	commit := check.Value(find(t, kept, Options{}).FilesAt(t.Context(), "HEAD"))(t)
	mounted := check.Value(source.Mount(t.Context(), dir, commit))(t)
	for _, path := range paths {
		check.Equal(t, path, observe(mounted, path), want[path])
	}
	check.NoError(t, mounted.Failure())
	check.Equal(t, "the files written", len(check.Value(os.ReadDir(dir))(t)), 0)
	check.Contains(t, fmt.Sprint(want), "too many links", "too many levels", "not a directory", "leads outside", "no such file", "top\r\n")
}

func TestFetchLeavesOutWhatIsNotReadWhereTheHostAllows(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		host      gitserver.Options
		allowsAny bool
		leavesOut bool
	}{
		"filters":                     {leavesOut: true},
		"the old protocol":            {host: gitserver.Options{OldProtocol: true}},
		"the old protocol, filters":   {host: gitserver.Options{OldProtocol: true}, allowsAny: true, leavesOut: true},
		"filters, but no blobs by id": {host: gitserver.Options{NoBlobsByID: true}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c.host.Anonymous = true
			_, repo := served(t, c.host)
			if c.allowsAny {
				git(t, repo.Dir, "config", "uploadpack.allowFilter", "true")
				git(t, repo.Dir, "config", "uploadpack.allowAnySHA1InWant", "true")
			}
			fetched := check.Value(Fetch(t.Context(), Options{}, repo.URL, ""))(t)
			check.Equal(t, "the file", inCommit(t, fetched, "src/app.yaml"), "app: 1\n")
			check.Equal(t, "whether another was left out", fetched.Lacks(t.Context(), "out/a.yaml"), c.leavesOut)
		})
	}
}
