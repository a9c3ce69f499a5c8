//go:build unix

package git

import (
	"fmt"
	"runtime/debug"
	"syscall"
	"testing"

	"github.com/rendergate/rendergate/test/check"
)

// It is not parallel, because the limits are the process's. Each promotion adds one pack.
func TestMorePromotionsThanOpenFiles(t *testing.T) {
	const mostOpen = 48
	dir := seeded(t)
	var was syscall.Rlimit
	check.NoError(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &was))
	check.NoError(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: mostOpen, Max: was.Max}))
	defer func() { check.NoError(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &was)) }()
	// The collector would close the files that were left open.
	defer debug.SetGCPercent(debug.SetGCPercent(-1))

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
