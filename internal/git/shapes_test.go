package git

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
)

// shapes make a checkout of main with the real git.
func shapes() map[string]func(t *testing.T, url string) string {
	clone := func(flags []string, commands ...string) func(*testing.T, string) string {
		return func(t *testing.T, url string) string {
			dir := gitserver.Clone(t, url, flags...)
			for _, command := range commands {
				git(t, dir, strings.Fields(command)...)
			}
			return dir
		}
	}
	return map[string]func(*testing.T, string) string{
		"plain":               clone(nil),
		"shallow":             clone([]string{"--depth=1"}),
		"blobless":            clone([]string{"--filter=blob:none"}),
		"treeless":            clone([]string{"--filter=tree:0"}),
		"sparse inside":       clone(nil, "sparse-checkout set out"),
		"sparse outside":      clone(nil, "sparse-checkout set src"),
		"sparse index":        clone(nil, "sparse-checkout set --sparse-index src"),
		"sparse by pattern":   clone(nil, "sparse-checkout set --no-cone /* !/out/sub/"),
		"sparse and blobless": clone([]string{"--filter=blob:none", "--sparse", "--depth=1"}),
		"index v4":            clone(nil, "update-index --index-version 4 --untracked-cache"),
		"packed refs":         clone(nil, "gc --quiet"),
		"autocrlf":            clone([]string{"--config=core.autocrlf=true"}),
		"kargo":               func(t *testing.T, url string) string { return kargoCheckout(t, url) },
		"kargo sparse and blobless": func(t *testing.T, url string) string {
			dir := kargoCheckout(t, url, "--filter=blob:none")
			git(t, dir, "sparse-checkout", "set", "out")
			return dir
		},
		"borrowed objects": func(t *testing.T, url string) string {
			return gitserver.Clone(t, url, "--reference", gitserver.Clone(t, url))
		},
	}
}

func TestEveryCheckoutShapeCommitsAndPushes(t *testing.T) {
	t.Parallel()
	for name, shape := range shapes() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, repo := served(t, gitserver.Options{})
			repo.Commit(t, "main", "Second", files{"src/app.yaml": "app: 2\n"})
			dir := shape(t, repo.AuthURL)
			d := current(t, dir, Commit)
			check.Equal(t, "the tip's file", read(t, d.Tip(), "out/a.yaml"), "a: 1\n")
			check.NoError(t, d.Preflight(t.Context(), promotion()))
			id := promote(t, d, promotion())
			check.Equal(t, "HEAD", git(t, dir, "rev-parse", "HEAD"), id)
			git(t, dir, "diff-files", "--quiet") // Fails if the index's stat data is wrong.
			sound(t, dir)
			git(t, dir, "push", "origin", "main")
			check.Equal(t, "the commit", git(t, repo.Dir, "show", "--format=", "--no-renames", "--name-status", "main"), "M\tout/a.yaml\nD\tout/old.yaml\nA\tout/sub/new.yaml")

			// Then someone else pushes between our fetch and our push.
			d = current(t, dir, Push)
			theirs := repo.Commit(t, "main", "Theirs", files{"README": "theirs\n", "src/more.yaml": "more: 1\n"})
			id = promote(t, d, writes(files{"out/a.yaml": "a: 3\n"}))
			check.Equal(t, "the remote's history", git(t, repo.Dir, "rev-parse", "main", "main^"), id+"\n"+theirs)
			check.Equal(t, "their file", strings.TrimSpace(onDisk(dir, "README")), "theirs")
			sound(t, dir)
			gitserver.Fsck(t, repo.Dir)
			if strings.Contains(name, "sparse") {
				marks := git(t, dir, "ls-files", "-t")
				git(t, dir, "sparse-checkout", "reapply")
				check.Equal(t, "the skip-worktree marks", marks, git(t, dir, "ls-files", "-t"))
			}
			if name == "autocrlf" {
				check.Equal(t, "line ends", onDisk(dir, "out/a.yaml"), "a: 3\r\n")
			}
			git(t, dir, "gc", "--quiet")
		})
	}
}

func TestDetachedUnbornAndOrphanHeads(t *testing.T) {
	t.Parallel()
	detached, orphan, unborn := seeded(t), seeded(t), gitserver.Init(t)
	main := git(t, detached, "rev-parse", "main")
	git(t, detached, "checkout", "--detach")
	git(t, orphan, "switch", "--orphan", "stage/prod")
	for dir, want := range map[string][2]string{detached: {"", "2"}, orphan: {"stage/prod", "1"}, unborn: {"main", "1"}} {
		d := current(t, dir, Commit)
		check.Equal(t, "the branch", d.Branch(), want[0])
		check.Equal(t, "whether the tip is empty", d.Tip().ID() == "", want[1] == "1")
		check.Equal(t, "HEAD", promote(t, d, promotion()), git(t, dir, "rev-parse", "HEAD"))
		check.Equal(t, "commits", git(t, dir, "rev-list", "--count", "HEAD"), want[1])
		check.Equal(t, "the reflog", git(t, dir, "reflog", "-1", "--format=%gs"), "rendergate: Promote")
		sound(t, dir)
		git(t, dir, "push", gitserver.Init(t), "HEAD:refs/heads/copy")
	}
	check.Equal(t, "main under a detached HEAD", git(t, detached, "rev-parse", "main"), main)
}

func TestClearedWorkTree(t *testing.T) {
	t.Parallel()
	dir := kargoCheckout(t, seeded(t))
	git(t, dir, "rm", "-rf", ".")
	d := current(t, dir, Commit)
	found, err := d.Status(t.Context(), "out")
	check.NoError(t, err)
	check.Equal(t, "the status", found, Status{StagedDeletions: []string{"out/a.yaml", "out/old.yaml", "out/same.yaml"}})
	promote(t, d, promotion())
	check.Equal(t, "what is left staged", status(t, dir), "D  README\nD  src/app.yaml")
	check.Equal(t, "the author", git(t, dir, "log", "-1", "--format=%an <%ae>"), "Kargo <no-reply@kargo.io>")

	git(t, dir, "rm", "-rf", ".")
	head := d.Tip().ID()
	check.NoError(t, d.Publish(t.Context(), nil))
	check.NoError(t, d.Restore(t.Context(), "."))
	git(t, dir, "add", ".")
	sound(t, dir)
	check.Equal(t, "HEAD", git(t, dir, "rev-parse", "HEAD"), head)
}

func TestRestoreLeavesEditsAlone(t *testing.T) {
	t.Parallel()
	dir := seeded(t)
	gitserver.Write(t, dir, files{"out/a.yaml": "edited\n", "out/extra.yaml": "mine\n"})
	check.NoError(t, os.Remove(filepath.Join(dir, "out/old.yaml")))
	git(t, dir, "rm", "out/same.yaml", "README")
	d := current(t, dir, Commit)
	found, err := d.Status(t.Context(), "out")
	check.NoError(t, err)
	check.Equal(t, "the status", found, Status{
		StagedDeletions: []string{"out/same.yaml"}, Missing: []string{"out/old.yaml"},
		Modified: []string{"out/a.yaml"}, Untracked: []string{"out/extra.yaml"},
	})
	check.NoError(t, d.Restore(t.Context(), "out"))
	check.Equal(t, "git status", status(t, dir), "D  README\n M out/a.yaml\n?? out/extra.yaml")
}

func TestAttributesAndIgnoreRules(t *testing.T) {
	t.Parallel()
	dir := seeded(t)
	gitserver.Commit(t, dir, "Rules", files{
		".gitattributes": "[attr]secret filter=crypt\n*.yaml text eol=crlf\nvault/** secret\n", "out/.gitattributes": "sub/* eol=lf\n", ".gitignore": "out/\n.*.lock\n",
	})
	d := current(t, dir, Commit)
	promote(t, d, append(promotion(), writes(files{"out/.rendergate.lock": "v: 1\n"})...))
	check.Equal(t, "files", []string{onDisk(dir, "out/a.yaml"), onDisk(dir, "out/sub/new.yaml")}, []string{"a: 2\r\n", "new: 1\n"})
	check.Equal(t, "the ignored file", git(t, dir, "show", "HEAD:out/.rendergate.lock"), "v: 1")
	sound(t, dir)
	promote(t, d, writes(files{"out/a.yaml": "a: 3\n"}))
	sound(t, dir)
	_, err := d.Prepare(t.Context(), writes(files{"vault/prod/secret.yaml": "x"}), "m", "")
	check.Error(t, err, "vault/prod/secret.yaml", "filter=crypt", "render --out")
}

func TestUnsupportedRepositoriesAreRefused(t *testing.T) {
	t.Parallel()
	sha256 := gitserver.TempDir(t)
	git(t, sha256, "init", "--object-format=sha256")
	_, err := Find(sha256, Options{})
	check.Error(t, err, "SHA-256")

	server := gitserver.Start(t, gitserver.Options{Anonymous: true})
	repo := server.Repo(t, "new", nil)
	check.NoError(t, os.RemoveAll(repo.Dir))
	git(t, sha256, "init", "--bare", "--object-format=sha256", repo.Dir)
	_, err = OpenRemote(t.Context(), Options{}, repo.URL, "main", Push)
	check.Error(t, err, "SHA-256")

	// Only git 2.45 and later could make a real one.
	reftable := gitserver.Init(t)
	gitserver.Write(t, reftable, files{".git/config": "[core]\nrepositoryformatversion = 1\n[extensions]\nrefStorage = reftable\n"})
	_, err = Find(reftable, Options{})
	check.Error(t, err, "reftable", "git refs migrate")

	split := seeded(t)
	git(t, split, "update-index", "--split-index")
	d := current(t, split, Commit)
	before := snapshot(t, split)
	check.Error(t, d.Preflight(t.Context(), promotion()), "split index", "--no-split-index")
	check.Error(t, tryPromote(t.Context(), d, promotion()), "split index")
	check.Equal(t, "the checkout", snapshot(t, split), before)
}

// BenchmarkCommit times all that git adds to a promotion: 132 files of 30 KiB
// into a checkout of 20,000, from finding it to its updated index.
func BenchmarkCommit(b *testing.B) {
	dir, content := gitserver.Init(b), files{}
	for i := range 20_000 {
		content[fmt.Sprintf("apps/%d/%d.yaml", i/50, i)] = fmt.Sprintf("name: object-%d\n", i)
	}
	gitserver.Commit(b, dir, "First", content)
	git(b, dir, "gc", "--quiet")
	var used time.Duration
	for round := 0; b.Loop(); round++ {
		b.StopTimer()
		changes := make([]Change, 132)
		for i := range changes {
			changes[i].Path = fmt.Sprintf("out/prod/%d.yaml", i)
			for line := 0; len(changes[i].Data) < 30<<10; line++ {
				changes[i].Data = fmt.Appendf(changes[i].Data, "  field%d: value %d of file %d in round %d\n", line, line*line, i, round)
			}
		}
		began := processorTime(b)
		b.StartTimer()
		d := current(b, dir, Commit)
		check.NoError(b, d.Preflight(b.Context(), changes))
		commit := prepare(b, d, changes)
		for _, change := range changes {
			read(b, commit, change.Path)
		}
		check.NoError(b, d.Publish(b.Context(), commit))
		used += processorTime(b) - began
	}
	b.ReportMetric(used.Seconds()/float64(b.N), "cpu-s/op")
	sound(b, dir)
}

// processorTime still says something on a busy machine.
func processorTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	check.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkReadFleet lists and reads 1,080 stages of 50 files.
func BenchmarkReadFleet(b *testing.B) {
	dir, content := gitserver.Init(b), files{}
	for i := range 1080 * 50 {
		content[fmt.Sprintf("out/%d/%d.yaml", i/50, i%50)] = strings.Repeat(fmt.Sprintf("name: object-%d\n", i), 50)
	}
	promote(b, branch(b, dir, "fleet", Commit), writes(content))
	git(b, dir, "gc", "--quiet")
	for b.Loop() {
		tip := branch(b, dir, "fleet", ReadOnly).Tip()
		for stage := range 1080 {
			listed, err := tip.List(b.Context(), fmt.Sprint("out/", stage))
			check.NoError(b, err)
			for _, file := range listed {
				read(b, tip, file.Path)
			}
		}
	}
}
