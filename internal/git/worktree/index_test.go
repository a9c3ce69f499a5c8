package worktree

import (
	"strings"
	"testing"

	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
)

func TestIndexSurvivesARoundTrip(t *testing.T) {
	t.Parallel()
	dir := seeded(t)
	gitserver.Write(t, dir, map[string]string{"later": "x", strings.Repeat("long/", 40) + "name": "y"})
	gitserver.Git(t, dir, "add", "long")
	gitserver.Git(t, dir, "add", "--intent-to-add", "later")
	gitserver.Git(t, dir, "update-index", "--assume-unchanged", "README")
	gitserver.Git(t, dir, "update-index", "--skip-worktree", "src/app.yaml")
	for _, version := range []string{"3", "4"} {
		gitserver.Git(t, dir, "update-index", "--index-version", version)
		want, data := gitserver.Git(t, dir, "ls-files", "-v", "--stage", "--debug"), []byte(readFile(t, dir, ".git/index"))
		clear(data[len(data)-20:]) // As index.skipHash leaves it.
		x := &index{entries: map[string][]indexEntry{}}
		check.NoError(t, x.decode(data))
		gitserver.Write(t, dir, map[string]string{".git/index": string(x.encode())})
		check.Equal(t, "the index", gitserver.Git(t, dir, "ls-files", "-v", "--stage", "--debug"), want)
		data = x.encode()
		for end := range len(data) - 20 {
			if (&index{entries: map[string][]indexEntry{}}).decode(append(data[:end:end], make([]byte, 20)...)) == nil {
				t.Fatalf("an index cut at byte %d was accepted", end)
			}
		}
	}
}
