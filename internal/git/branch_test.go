package git

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
)

func TestBranchFromEveryKindOfClone(t *testing.T) {
	t.Parallel()
	for _, flag := range []string{"--no-tags", "--single-branch", "--depth=1", "--filter=blob:none"} {
		t.Run(flag, func(t *testing.T) {
			t.Parallel()
			_, repo := served(t, gitserver.Options{})
			dir := gitserver.Clone(t, repo.AuthURL, flag)
			repo.Commit(t, "stage/prod", "One", files{"a.yaml": "1", "kept.yaml": "kept"})
			theirs := repo.Commit(t, "stage/prod", "Two", files{"a.yaml": "2"})
			before := snapshot(t, dir)
			check.Equal(t, "the file", read(t, branch(t, dir, "stage/prod", ReadOnly).Tip(), "a.yaml"), "2")
			check.Equal(t, "the checkout after reading", snapshot(t, dir), before)

			id := promote(t, branch(t, dir, "stage/prod", Commit), writes(files{"a.yaml": "3"}))
			check.Equal(t, "the local history", git(t, dir, "rev-parse", "stage/prod", "stage/prod^"), id+"\n"+theirs)
			check.Equal(t, "the remote", repo.Tip(t, "stage/prod"), theirs)
			check.Equal(t, "the tip of a branch that is ahead", branch(t, dir, "stage/prod", ReadOnly).Tip().ID(), id)
			check.Equal(t, "shallowness", git(t, dir, "rev-parse", "--is-shallow-repository"), fmt.Sprint(flag == "--depth=1"))
			sound(t, dir)
			git(t, dir, "push", "origin", "stage/prod")

			repo.Commit(t, "stage/prod", "Four", files{"a.yaml": "4"})
			check.Equal(t, "the file, with a stale local copy", read(t, branch(t, dir, "stage/prod", ReadOnly).Tip(), "a.yaml"), "4")
			d := branch(t, dir, "stage/prod", Push)
			repo.Commit(t, "stage/prod", "Five", files{"b.yaml": "5"})
			id = promote(t, d, writes(files{"a.yaml": "6"}))
			check.Equal(t, "both tips", []string{repo.Tip(t, "stage/prod"), git(t, dir, "rev-parse", "stage/prod")}, []string{id, id})
			check.Equal(t, "their file", git(t, dir, "show", "stage/prod:b.yaml"), "5")

			promote(t, branch(t, dir, "stage/dev", Push), writes(files{"a.yaml": "dev"}))
			check.Equal(t, "an orphan", git(t, repo.Dir, "log", "--format=%s", "--name-only", "stage/dev"), "Promote\n\na.yaml")
			sound(t, dir)
		})
	}
}

func TestALocalCopyThatCannotCount(t *testing.T) {
	t.Parallel()
	_, repo := served(t, gitserver.Options{})
	first := repo.Commit(t, "prod", "One", files{"a": "1"})
	dir := gitserver.Clone(t, repo.AuthURL)
	promote(t, branch(t, dir, "prod", Push), writes(files{"a": "2"}))

	git(t, repo.Dir, "update-ref", "refs/heads/prod", first)
	check.Equal(t, "the tip after a rollback", branch(t, dir, "prod", ReadOnly).Tip().ID(), first)
	_, err := find(t, dir, Options{}).OpenBranch(t.Context(), "prod", Push)
	check.Error(t, err, "rewound", "git branch -D prod")
	git(t, dir, "branch", "-D", "prod")

	promote(t, branch(t, dir, "prod", Commit), writes(files{"a": "3"}))
	repo.Commit(t, "prod", "Theirs", files{"a": "4"})
	for _, access := range []Access{ReadOnly, Commit, Push} {
		_, err := find(t, dir, Options{}).OpenBranch(t.Context(), "prod", access)
		check.Error(t, err, "diverged", "git branch -D prod")
	}
}

func TestBranchesThatCannotBeMoved(t *testing.T) {
	t.Parallel()
	dir, linked := seeded(t), filepath.Join(gitserver.TempDir(t), "linked")
	git(t, dir, "worktree", "add", "-b", "stage/prod", linked)
	git(t, dir, "pack-refs", "--all")
	for name, words := range map[string]string{
		"main": "checked out in " + dir, "stage/prod": "checked out in " + linked, "stage": "beside stage/prod", "main/x": "beside main",
		"a..b": "not a valid", "../../config": "not a valid", "": "not a valid", "HEAD": "not a valid", "a\nb": "not a valid",
	} {
		_, err := find(t, dir, Options{}).OpenBranch(t.Context(), name, Commit)
		check.Error(t, err, words)
	}
	check.Equal(t, "a checked-out branch's file", read(t, branch(t, dir, "main", ReadOnly).Tip(), "README"), "hello\n")

	// The bare clone's HEAD names main, but no work tree has it.
	kargo := kargoCheckout(t, dir)
	git(t, kargo, "sparse-checkout", "set", "src")
	git(t, kargo, "checkout", "--detach")
	check.Equal(t, "main", promote(t, branch(t, kargo, "main", Commit), promotion()), git(t, kargo, "rev-parse", "main"))
}

func TestMissingBlobsAreFetchedInBatches(t *testing.T) {
	t.Parallel()
	server := gitserver.Start(t, gitserver.Options{})
	content := files{}
	for i := range 300 {
		content[fmt.Sprintf("out/app%d/stage%d/%d.yaml", i/15, i/5, i)] = fmt.Sprint(i)
	}
	repo := server.Repo(t, "fleet", content)
	dir := gitserver.Clone(t, repo.AuthURL, "--filter=blob:none", "--sparse")
	before, start := snapshot(t, dir), len(server.Requests())
	tip := current(t, dir, ReadOnly).Tip()
	listed, err := tip.List(t.Context(), ".")
	check.NoError(t, err)
	check.Equal(t, "files and requests after listing", []int{len(listed), len(server.Requests()) - start}, []int{300, 0})
	var readers sync.WaitGroup
	for _, file := range listed {
		readers.Go(func() {
			if data, err := tip.Read(t.Context(), file.Path); err != nil || string(data) != content[file.Path] {
				t.Errorf("%s: %q, %v", file.Path, data, err)
			}
		})
	}
	readers.Wait()
	if requests := len(server.Requests()) - start; requests == 0 || requests > 20 {
		t.Errorf("60 folders took %d requests", requests)
	}
	check.Equal(t, "the checkout", snapshot(t, dir), before)

	git(t, dir, "remote", "remove", "origin")
	_, err = current(t, dir, ReadOnly).Tip().Read(t.Context(), listed[0].Path)
	check.Error(t, err, "no origin to fetch it from")
}

func TestSearchingHistoryDeepensTheFetch(t *testing.T) {
	t.Parallel()
	for _, old := range []bool{false, true} {
		server := gitserver.Start(t, gitserver.Options{OldProtocol: old})
		repo := server.Repo(t, "repo", nil)
		dir := gitserver.Init(t)
		d := branch(t, dir, "prod", Commit)
		publish := func(message string, changes ...Change) string {
			commit, err := d.Prepare(t.Context(), changes, message, "")
			check.NoError(t, err)
			check.NoError(t, d.Publish(t.Context(), commit))
			return commit.ID()
		}
		publish("First", Change{Path: "out/lock", Data: []byte("one")})
		wanted := publish("Promote\n\nText.\n\nOther: x\nRequest: abc", Change{Path: "out/lock", Data: []byte("two")})
		publish("Quote\n\nRequest: quoted\n\nRequest: abcd", Change{Path: "out/lock", Delete: true})
		for i := range 110 {
			publish("Later", Change{Path: "n", Data: fmt.Append(nil, i)})
		}
		git(t, dir, "push", repo.Dir, "prod")

		remote, err := OpenRemote(t.Context(), withEnv(server.Env()), repo.URL, "prod", ReadOnly)
		check.NoError(t, err)
		shallow := gitserver.Clone(t, repo.AuthURL, "--depth=1", "--branch=prod")
		gitserver.Commit(t, shallow, "Unpushed", nil)
		for _, d := range []*Destination{remote, current(t, shallow, ReadOnly), d} {
			found, err := d.FindTrailer(t.Context(), "Request", "abc")
			check.NoError(t, err)
			check.Equal(t, "the commit and its file", []string{found.ID(), read(t, found, "out/lock")}, []string{wanted, "two"})
			found, err = d.FindTrailer(t.Context(), "Request", "quoted")
			check.NoError(t, err)
			check.Equal(t, "a line that is no trailer", found, nil)
			found, err = d.LastVersion(t.Context(), "out/lock")
			check.NoError(t, err)
			check.Equal(t, "the last version", found.ID(), wanted)
			found, err = d.LastVersion(t.Context(), "never")
			check.NoError(t, err)
			check.Equal(t, "a file that never was", found, nil)
		}
	}
}

func TestALocalPathAsRemote(t *testing.T) {
	t.Parallel()
	_, repo := served(t, gitserver.Options{})
	dir := gitserver.Clone(t, repo.Dir)
	theirs := repo.Commit(t, "main", "Theirs", files{"README": "theirs\n"})
	check.Equal(t, "the history", promote(t, current(t, dir, Push), promotion())+"\n"+theirs, git(t, repo.Dir, "rev-parse", "main", "main^"))
	sound(t, dir)
	gitserver.Fsck(t, repo.Dir)

	d, err := OpenRemote(t.Context(), Options{}, dir, "", Push)
	check.NoError(t, err)
	check.Error(t, tryPromote(t.Context(), d, writes(files{"x": "x"})), "checked out in "+dir)
	repo.Hook(t, "pre-receive", "exit 1")
	check.Error(t, tryPromote(t.Context(), current(t, dir, Push), writes(files{"x": "x"})), "pre-receive hook")
	_, err = OpenRemote(t.Context(), Options{}, strings.TrimSuffix(repo.Dir, ".git")+"-typo", "main", Push)
	check.Error(t, err, "not found")
}
