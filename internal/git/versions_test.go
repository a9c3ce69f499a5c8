package git

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
)

func versions(t testing.TB, d *Destination, path string, most int) []string {
	t.Helper()
	found, err := d.Versions(t.Context(), path, most)
	if err != nil {
		t.Error(err)
	}
	var described []string
	for _, revision := range found {
		data, err := revision.Read(t.Context(), path)
		if err != nil {
			t.Error(err)
		}
		described = append(described, string(data)+" "+revision.ID())
	}
	return described
}

// mergedHistory pushes a branch whose out/lock has a version that only a merge's
// second parent holds. It gives the earlier versions, newest first.
func mergedHistory(t testing.TB, repo *gitserver.Repo) []string {
	t.Helper()
	dir := gitserver.Clone(t, repo.Dir)
	gitserver.Commit(t, dir, "One", files{"out/lock": "one"})
	gitserver.Commit(t, dir, "Tip's", files{"out/lock": "tip"})
	gitserver.Commit(t, dir, "One again", files{"out/lock": "one"})
	one := gitserver.Commit(t, dir, "Beside it", files{"out/a.yaml": "a: 3\n"})
	git(t, dir, "switch", "--create", "side")
	side := gitserver.Commit(t, dir, "Side", files{"out/lock": "side"})
	git(t, dir, "switch", "main")
	git(t, dir, "rm", "-r", "out")
	gitserver.Commit(t, dir, "Remove", nil)
	git(t, dir, "merge", "--strategy=ours", "--message=Merge", "side")
	gitserver.Commit(t, dir, "Tip", files{"out/lock": "tip"})
	git(t, dir, "push", "origin", "main")
	return []string{"side " + side, "one " + one}
}

func TestVersionsInEveryKindOfClone(t *testing.T) {
	t.Parallel()
	for _, old := range []bool{false, true} {
		server, repo := served(t, gitserver.Options{Anonymous: true, OldProtocol: old})
		want := mergedHistory(t, repo)
		for _, flag := range []string{"--no-tags", "--depth=1", "--filter=blob:none", "--filter=tree:0"} {
			dir := gitserver.Clone(t, repo.URL, flag)
			before := snapshot(t, dir)
			d := current(t, dir, ReadOnly)
			check.Equal(t, flag, versions(t, d, "out/lock", 10), want)
			check.Equal(t, flag+", at most one", versions(t, d, "out/lock", 1), want[:1])
			check.Equal(t, flag+", a folder", versions(t, d, "out", 10), nil)
			check.Equal(t, flag+", never changed", versions(t, d, "README", 10), nil)
			check.Equal(t, flag+", the clone", snapshot(t, dir), before)
		}
		for _, url := range []string{repo.URL, repo.SSHURL, repo.Dir} {
			d, err := OpenRemote(t.Context(), withEnv(server.Env()), url, "main", ReadOnly)
			check.NoError(t, err)
			check.Equal(t, url, versions(t, d, "out/lock", 10), want)
		}
	}
	check.Equal(t, "no tip", versions(t, current(t, gitserver.Init(t), ReadOnly), "out/lock", 10), nil)
}

func TestVersionsShareOneDownload(t *testing.T) {
	t.Parallel()
	server, repo := served(t, gitserver.Options{Anonymous: true})
	want := mergedHistory(t, repo)
	d, err := OpenRemote(t.Context(), Options{}, repo.URL, "main", Push)
	check.NoError(t, err)
	before := len(server.Requests())
	var stages sync.WaitGroup
	for range 100 {
		stages.Go(func() {
			if found, err := d.Versions(t.Context(), "out/lock", 10); err != nil || len(found) != len(want) {
				t.Errorf("got %d versions and the error %v", len(found), err)
			}
		})
	}
	stages.Wait()
	check.Equal(t, "requests of one fetch", len(server.Requests())-before, 2)

	want = append([]string{"tip " + d.Tip().ID()}, want...)
	ours := promote(t, d, writes(files{"out/lock": "ours"}))
	before = len(server.Requests())
	_, err = d.Versions(t.Context(), "out/lock", 10)
	check.NoError(t, err)
	check.Equal(t, "requests after our own commit", len(server.Requests())-before, 0)

	theirs := repo.Commit(t, "main", "Theirs", files{"out/lock": "theirs"})
	repo.Commit(t, "main", "Latest", files{"out/lock": "latest"})
	check.NoError(t, d.Refresh(t.Context()))
	check.Equal(t, "after others' commits", versions(t, d, "out/lock", 10), append([]string{"theirs " + theirs, "ours " + ours}, want...))
}

func TestVersionsEndAtTheHorizon(t *testing.T) {
	t.Parallel()
	repo := gitserver.Start(t, gitserver.Options{Anonymous: true}).Repo(t, "repo", nil)
	var stream strings.Builder
	for i := range versionHorizon + 5 {
		// The clock runs backwards, so only the parents give the order.
		fmt.Fprintf(&stream, "commit refs/heads/main\ncommitter T <t@example.com> %d +0000\ndata 0\nM 644 inline lock\ndata 4\n%04d\n", 1_700_000_000-i, i)
	}
	command := exec.Command("git", "fast-import", "--quiet")
	command.Dir, command.Env, command.Stdin = repo.Dir, gitserver.Env(), strings.NewReader(stream.String())
	check.NoError(t, command.Run())
	for _, flag := range []string{"--no-tags", "--depth=1"} {
		found, err := current(t, gitserver.Clone(t, repo.URL, flag), ReadOnly).Versions(t.Context(), "lock", 2*versionHorizon)
		check.NoError(t, err)
		check.Equal(t, "versions", len(found), versionHorizon-1)
		check.Equal(t, "newest and oldest", []string{read(t, found[0], "lock"), read(t, found[len(found)-1], "lock")}, []string{"1003", "0005"})
	}
}

func TestVersionsOfAShallowCloneThatCannotBeDeepened(t *testing.T) {
	t.Parallel()
	_, repo := served(t, gitserver.Options{Anonymous: true})
	mergedHistory(t, repo)
	dir := gitserver.Clone(t, repo.URL, "--depth=1")
	git(t, dir, "remote", "set-url", "origin", filepath.Join(dir, "gone"))
	_, err := current(t, dir, ReadOnly).Versions(t.Context(), "out/lock", 10)
	check.Error(t, err, "was not found")
	git(t, dir, "remote", "remove", "origin")
	check.Equal(t, "with no origin", versions(t, current(t, dir, ReadOnly), "out/lock", 10), nil)
}
