package server_test

import (
	"path"
	"testing"

	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
)

func TestACallerPromotesFromASiblingRollsBackAndRemoves(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	key := gitserver.NewSigningKey(t, gitserver.SSH, "")
	w.callerLines = "    signingKey: {file: " + key.File + "}"
	server := w.serve("127.0.0.1:0")
	send := func(command, id string, changes fields) answer {
		return server.poll(command, shopToken, w.request(id, changes))
	}
	lockChooses := fields{"repo": w.repo.URL}
	staging := path.Join(path.Dir(stagePath), "staging")

	w.edit(map[string]string{staging + "/kustomization.yaml": "resources: [../../base]\n"})
	send("promote", "1", nil).expect(t, "promoted")
	send("promote", "2", fields{"stages": []string{staging}, "branch": "stage/{stage}", "image": "registry.example.com/shop/web:2"}).expect(t, "promoted")
	fromStaging := fields{"source": lockChooses, "from": "staging", "branch": "stage/{stage}", "dryRun": true}
	send("promote", "3", fromStaging).expect(t, "promoted", "dry run")
	w.expectCommits(2)
	delete(fromStaging, "dryRun")
	send("promote", "3", fromStaging).expect(t, "promoted")
	check.Contains(t, w.committed("*.yaml"), "shop/web:2")
	key.Verify(t, w.repo.Dir, prodBranch)

	// A resend must not go forward again, even if the server has forgotten it.
	rollback := w.request("4", fields{"source": lockChooses})
	server.poll("rollback", shopToken, rollback).expect(t, "promoted")
	server.kill()
	server = w.serve("127.0.0.1:0")
	server.poll("rollback", shopToken, rollback).expect(t, "promoted")
	check.Lacks(t, w.committed("*.yaml"), "shop/web:2")
	w.expectCommits(4)

	send("status", "", fields{"id": nil, "cluster": nil, "history": true}).expect(t, "listed", "1 current")
	check.Equal(t, "a start that is not granted", server.post("promote", shopToken, w.request("5", fields{"branch": "stage/next", "startFrom": "main"})).Status, 403)
	send("remove", "6", fields{"cluster": nil, "source": lockChooses}).expect(t, "removed")
	check.Equal(t, "the branch's files", gitserver.Git(t, w.repo.Dir, "ls-tree", prodBranch), "")
}
