//go:build unix

package git

import (
	"fmt"
	"runtime/debug"
	"syscall"
	"testing"

	"github.com/rendergate/rendergate/test/check"
)

const mostOpen = 48

// limitOpenFiles is not for a parallel test, because the limits are the process's.
func limitOpenFiles(t *testing.T) {
	var was syscall.Rlimit
	check.NoError(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &was))
	check.NoError(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: mostOpen, Max: was.Max}))
	// The collector would close the files that were left open.
	percent := debug.SetGCPercent(-1)
	t.Cleanup(func() {
		debug.SetGCPercent(percent)
		check.NoError(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &was))
	})
}

func TestMoreFetchesThanOpenFiles(t *testing.T) {
	dir, options := seeded(t), Options{Scratch: t.TempDir()}
	limitOpenFiles(t)
	var fetched []*Files
	for range mostOpen + 1 {
		fetched = append(fetched, check.Value(Fetch(t.Context(), options, dir, ""))(t))
	}
	check.Equal(t, "the first one's file", inCommit(t, fetched[0], "src/app.yaml"), "app: 1\n")
}

// Each promotion adds one pack.
func TestMorePromotionsThanOpenFiles(t *testing.T) {
	dir := seeded(t)
	limitOpenFiles(t)
	for n := range mostOpen + 1 {
		promote(t, current(t, dir, Commit), writes(files{"out/a.yaml": fmt.Sprint(n)}))
	}
	first := check.Value(find(t, dir, Options{}).FilesAt(t.Context(), fmt.Sprint("HEAD~", mostOpen)))(t)
	check.Equal(t, "the first promotion", inCommit(t, first, "out/a.yaml"), "0")
	sound(t, dir)
}

func TestObjectsAreFoundAfterARepack(t *testing.T) {
	t.Parallel()
	dir := seeded(t)
	promote(t, current(t, dir, Commit), promotion())
	tip := current(t, dir, ReadOnly).Tip()
	git(t, dir, "gc", "--quiet", "--prune=now")
	check.Equal(t, "the file", read(t, tip, "out/a.yaml"), "a: 2\n")
}

func TestAFileThatIsPackedMeanwhileIsNotFetched(t *testing.T) {
	t.Parallel()
	dir := seeded(t)
	git(t, dir, "remote", "add", "origin", t.TempDir())
	commit := check.Value(find(t, dir, Options{}).FilesAt(t.Context(), "HEAD"))(t)
	check.Equal(t, "a loose file", inCommit(t, commit, "src/app.yaml"), "app: 1\n")
	git(t, dir, "gc", "--quiet", "--prune=now")
	check.Equal(t, "a packed file", inCommit(t, commit, "README"), "hello\n")
}
