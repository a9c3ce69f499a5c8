package git

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
)

func keeps(t testing.TB, c *Checkout, commit string) bool {
	t.Helper()
	kept, err := c.Keeps(t.Context(), commit)
	if err != nil {
		t.Error(err)
	}
	return kept
}

func TestKeepsInAFullClone(t *testing.T) {
	t.Parallel()
	server, repo := served(t, gitserver.Options{Anonymous: true})
	first, other := repo.Tip(t, "main"), repo.Commit(t, "other", "Other", seed())
	dir := gitserver.Clone(t, repo.URL)
	git(t, dir, "switch", "--create", "squashed")
	squashed := gitserver.Commit(t, dir, "Squashed", nil)
	git(t, dir, "switch", "main")
	head := gitserver.Commit(t, dir, "Head", nil)
	later := gitserver.Commit(t, dir, "Later", nil)
	git(t, dir, "switch", "--detach", head)
	c, before := find(t, dir, Options{}), len(server.Requests())
	for commit, want := range map[string]bool{
		head: true, first: true, later: true, other: true,
		squashed: false, strings.Repeat("1", 40): false, strings.Repeat("0", 40): false, "": false,
	} {
		check.Equal(t, commit, keeps(t, c, commit), want)
	}
	check.Equal(t, "requests", len(server.Requests())-before, 0)
}

func TestKeepsAndServesAskTheRemote(t *testing.T) {
	t.Parallel()
	for _, old := range []bool{false, true} {
		server, repo := served(t, gitserver.Options{OldProtocol: old})
		opts, first := withEnv(server.Env()), repo.Tip(t, "main")
		parent := repo.Commit(t, "main", "Parent", nil)
		repo.Commit(t, "main", "Head", nil)
		squashed := repo.Commit(t, "feature", "Squashed", seed())
		dir := gitserver.Clone(t, repo.AuthURL, "--depth=1")
		// The clone still has the commit, which says nothing of a fresh one.
		git(t, dir, "fetch", "origin", "feature")
		git(t, repo.Dir, "branch", "-D", "feature")
		git(t, repo.Dir, "gc", "--prune=now")
		for _, url := range []string{repo.SSHURL, repo.Dir, repo.URL} {
			git(t, dir, "remote", "set-url", "origin", url)
			opts.Trusted = []string{url}
			for commit, want := range map[string]bool{first: true, squashed: false} {
				check.Equal(t, "Keeps at "+url, keeps(t, find(t, dir, opts), commit), want)
				isServed, err := Serves(t.Context(), opts, url, commit)
				check.NoError(t, err)
				_, err = Fetch(t.Context(), opts, url, commit)
				check.Equal(t, "Serves and Fetch at "+url, []bool{isServed, err == nil}, []bool{want, want})
			}
		}

		c, before := find(t, dir, opts), len(server.Requests())
		var stages sync.WaitGroup
		kept := make([]bool, 100)
		for i := range kept {
			stages.Go(func() { kept[i] = keeps(t, c, first) && keeps(t, c, parent) })
		}
		stages.Wait()
		check.Equal(t, "a stage was told no", slices.Contains(kept, false), false)
		check.Equal(t, "requests of one fetch", len(server.Requests())-before, 2)

		_, err := find(t, dir, Options{}).Keeps(t.Context(), first)
		check.Error(t, err, "authentication failed")
		_, err = Serves(t.Context(), Options{}, repo.URL, first)
		check.Error(t, err, "authentication failed")
		git(t, dir, "remote", "remove", "origin")
		check.Equal(t, "with no origin", keeps(t, find(t, dir, opts), squashed), true)
	}
}
