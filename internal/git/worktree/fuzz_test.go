package worktree

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
)

const checksumSize = 20

// gitsIndexes has git write an index of each version and with each extension
// that we meet, and gives each with what `git ls-files` says is in it.
func gitsIndexes(t testing.TB) map[string]string {
	t.Helper()
	dir, indexes := seeded(t), map[string]string{}
	keep := func(commands ...string) {
		for _, command := range commands {
			gitserver.Git(t, dir, strings.Fields(command)...)
		}
		indexes[readFile(t, dir, ".git/index")] = gitserver.Git(t, dir, "ls-files", "--stage", "--sparse")
	}
	keep()
	keep("switch --create other", "rm README", "commit --message=Remove", "switch main")
	gitserver.Commit(t, dir, "Edit", map[string]string{"README": "edited\n"})
	_, err := gitserver.Try(dir, "merge", "other")
	check.Error(t, err, "CONFLICT")
	keep()
	keep("add README", "commit --message=Merge")
	keep("update-index --skip-worktree out/a.yaml", "update-index --assume-unchanged README")
	keep("update-index --index-version=4 --untracked-cache")
	keep("update-index --no-skip-worktree out/a.yaml", "sparse-checkout set --sparse-index src")
	return indexes
}

func TestGitsIndexesReadAsInGit(t *testing.T) {
	t.Parallel()
	for data, want := range gitsIndexes(t) {
		var x index
		check.NoError(t, x.decode([]byte(data)))
		var lines []string
		for _, path := range slices.Sorted(maps.Keys(x.entries)) {
			for _, e := range x.entries[path] {
				lines = append(lines, fmt.Sprintf("%06o %s %d\t%s", uint32(e.Mode), e.ID, e.flags&flagStage>>12, path))
			}
		}
		check.Equal(t, "the entries", strings.Join(lines, "\n"), want)
	}
}

// As a seed of FuzzIndex, this one would take most of the time.
func TestASmallIndexCannotHoldHugePaths(t *testing.T) {
	t.Parallel()
	x := index{version: 4, entries: map[string][]indexEntry{}}
	for i := range 800 {
		x.set(fmt.Sprint(strings.Repeat("a", 50_000), i), indexEntry{})
	}
	check.Equal(t, "the error", new(index).decode(x.encode()), errBadIndex)
}

// The input has no checksum, which would turn nearly all of it away.
func FuzzIndex(f *testing.F) {
	for _, data := range slices.Sorted(maps.Keys(gitsIndexes(f))) {
		f.Add([]byte(data[:len(data)-checksumSize]))
	}
	conflict := index{version: 2, entries: map[string][]indexEntry{"a": {{flags: 1 << 12}, {flags: 2 << 12, extended: skipWorktree}}}}
	encoded := conflict.encode()
	f.Add(encoded[:len(encoded)-checksumSize])
	f.Fuzz(func(t *testing.T, body []byte) {
		data := slices.Concat(body, make([]byte, checksumSize))
		var x, again index
		var err error
		check.MemoryWithin(t, 1<<20+200*len(data), func() { err = x.decode(data) })
		if err != nil {
			check.Equal(t, "the error is a known one", errors.Is(err, errBadIndex) || errors.Is(err, errSplitIndex), true)
			return
		}
		written := x.encode()
		check.NoError(t, again.decode(written))
		check.Equal(t, "the entries, written and read again", meaning(again), meaning(x))
		check.Equal(t, "the bytes, written twice", again.encode(), written)
		if again.version == 2 {
			for path, entries := range again.entries {
				extended := slices.ContainsFunc(entries, func(e indexEntry) bool { return e.extended != 0 })
				check.Equal(t, path+" has flags that version 2 lacks", extended, false)
			}
		}
	})
}

// meaning leaves out the flags that only describe the encoding.
func meaning(x index) map[string][]indexEntry {
	all := map[string][]indexEntry{}
	for path, entries := range x.entries {
		for _, e := range entries {
			e.flags &^= flagExtended | flagLength
			all[path] = append(all[path], e)
		}
	}
	return all
}
