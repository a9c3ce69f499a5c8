package git

import (
	"errors"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/internal/transfer"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
)

func eachProtocol(t *testing.T, test func(t *testing.T, server *gitserver.Server, repo *gitserver.Repo, url string)) {
	t.Parallel()
	for _, protocol := range []string{"http", "ssh"} {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			server, repo := served(t, gitserver.Options{})
			test(t, server, repo, map[string]string{"http": repo.URL, "ssh": repo.SSHURL}[protocol])
		})
	}
}

func TestARetriedPushTellsOfACommitThatGotInFirst(t *testing.T) {
	for name, c := range map[string]struct {
		failure gitserver.Failure
		// subjects are those of the branch's commits in the end, newest first.
		subjects string
		isMoved  bool
	}{
		"ours landed first": {gitserver.After, "Theirs Promote First", false},
		"ours never landed": {gitserver.Before, "Theirs First", true},
	} {
		t.Run(name, func(t *testing.T) {
			eachProtocol(t, func(t *testing.T, server *gitserver.Server, repo *gitserver.Repo, url string) {
				ctx := transfer.WithoutPauses(t.Context())
				d := check.Value(OpenRemote(ctx, withEnv(server.Env()), url, "main", Push))(t)
				server.FailOnePush(c.failure, func() { repo.Commit(t, "main", "Theirs", files{"out/a.yaml": "newer"}) })
				err := d.Publish(ctx, prepare(t, d, writes(files{"out/a.yaml": "ours"})))
				check.Equal(t, "whether it failed, and for the outage", []bool{err != nil, errors.Is(err, ErrMovedInOutage)}, []bool{c.isMoved, c.isMoved})
				check.Equal(t, "the commits", strings.Fields(git(t, repo.Dir, "log", "--format=%s", "main")), strings.Fields(c.subjects))
			})
		})
	}
}

func TestALostAnswerIsCheckedAndTheCheckoutFollows(t *testing.T) {
	eachProtocol(t, func(t *testing.T, server *gitserver.Server, repo *gitserver.Repo, url string) {
		ctx := transfer.WithoutPauses(t.Context())
		dir := gitserver.Clone(t, repo.Dir)
		git(t, dir, "remote", "set-url", "origin", url)
		d := check.Value(find(t, dir, withEnv(server.Env())).OpenCurrent(ctx, Push))(t)
		repo.Hook(t, "pre-receive", "echo >>received")
		// Only the last try gets through, so no later one is left to see that it landed.
		pushes := 0
		server.Fail(func(isPush bool) gitserver.Failure {
			if !isPush {
				return gitserver.Works
			}
			if pushes++; pushes < 5 {
				return gitserver.Before
			}
			return gitserver.After
		})
		check.NoError(t, tryPromote(ctx, d, promotion()))
		check.Equal(t, "the pushes that git received", onDisk(repo.Dir, "received"), "\n")
		check.Equal(t, "the local branch", git(t, dir, "rev-parse", "HEAD"), repo.Tip(t, "main"))
		sound(t, dir)
	})
}

func TestEveryAnswerMayBreakOffOnce(t *testing.T) {
	eachProtocol(t, func(t *testing.T, server *gitserver.Server, repo *gitserver.Repo, url string) {
		ctx := transfer.WithoutPauses(t.Context())
		opts := withEnv(server.Env())
		opts.Scratch = t.TempDir()
		for nth, requests := 1, 1; nth <= requests; nth++ {
			requests = 0
			server.Fail(func(bool) gitserver.Failure {
				if requests++; requests == nth {
					return gitserver.Midway
				}
				return gitserver.Works
			})
			before := repo.Tip(t, "main")
			d := check.Value(OpenRemote(ctx, opts, url, "main", Push))(t)
			check.NoError(t, tryPromote(ctx, d, writes(files{"after": before})))
			server.Fail(nil)
			check.Equal(t, "the new commit and its parent", git(t, repo.Dir, "rev-parse", "main", "main^"), d.Tip().ID()+"\n"+before)
		}
	})
}
