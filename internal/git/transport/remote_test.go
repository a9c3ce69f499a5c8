package transport

import (
	"errors"
	"testing"
	"time"

	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/rendergate/rendergate/internal/git/config"
	"github.com/rendergate/rendergate/internal/git/gitdir"
	"github.com/rendergate/rendergate/internal/git/objects"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
)

func TestEveryTransportListsFetchesAndPushes(t *testing.T) {
	t.Parallel()
	const main = "refs/heads/main"
	for _, old := range []bool{false, true} {
		server := gitserver.Start(t, gitserver.Options{OldProtocol: old})
		repo := server.Repo(t, "repo", map[string]string{"a": "1"})
		for _, address := range []string{repo.AuthURL, repo.SSHURL, repo.Dir} {
			remote := NewRemote(Options{Getenv: gitserver.Getenv(server.Env())}, &config.Config{}, address, "")
			listed, err := remote.List(t.Context(), "HEAD", main)
			check.NoError(t, err)
			tip := listed.Refs[main]
			check.Equal(t, "the listing", []string{listed.Head, tip.String()}, []string{main, repo.Tip(t, "main")})

			store := objects.NewStore(nil, remote)
			_, err = store.Fetch(t.Context(), objects.Request{Wants: []objects.ID{objects.BlobID(nil)}, Depth: 1})
			check.Equal(t, "an unknown object is refused", IsRefusal(err), true)
			_, err = store.Fetch(t.Context(), objects.Request{Wants: []objects.ID{tip}, Depth: 1})
			check.NoError(t, err)
			base, err := store.At(tip)
			check.NoError(t, err)
			author := object.Signature{Name: "Test", Email: "test@example.com", When: time.Unix(1e9, 0)}
			change := objects.Change{Path: "a", Data: []byte(tip.String())}
			built, err := base.Build(t.Context(), []objects.Change{change}, objects.Commit{Author: author, Committer: author, Message: "Next\n"}, nil)
			check.NoError(t, err)

			push := PushRequest{Ref: main, To: built.ID, Pack: func([]objects.ID) ([]byte, error) { return built.Data, nil }}
			check.Equal(t, "a push from the wrong commit has moved", errors.Is(remote.Push(t.Context(), push), gitdir.ErrMoved), true)
			push.From = tip
			check.NoError(t, remote.Push(t.Context(), push))
			check.Equal(t, "the pushed file", gitserver.Git(t, repo.Dir, "show", "main:a"), tip.String())
		}
	}
}
