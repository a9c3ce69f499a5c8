package server_test

import (
	"os"
	"path"
	"path/filepath"
	"testing"

	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
)

func TestAJobFetchesOnlyWhatItsStagesRead(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	dir := gitserver.Clone(t, w.repo.Dir)
	check.NoError(t, os.Symlink(path.Dir(stagePath), filepath.Join(dir, "linked")))
	gitserver.Commit(t, dir, "More", map[string]string{"docs/film.mp4": "unrelated"})
	gitserver.Git(t, dir, "push", "--quiet")
	// A host that has lost a blob fails every request for it.
	film := gitserver.Git(t, dir, "rev-parse", "HEAD:docs/film.mp4")
	check.NoError(t, os.Remove(filepath.Join(w.repo.Dir, "objects", film[:2], film[2:])))

	server := w.serve(anyPort)
	server.poll("promote", shopToken, w.request("1", fields{"stages": []string{"**"}})).expect(t, "promoted")
	for _, stage := range []string{"linked/*", "linked/" + path.Base(stagePath)} {
		server.poll("verify", shopToken, w.request(stage, fields{"stages": []string{stage}})).expect(t, "same")
	}
	server.poll("verify", shopToken, w.request("2", fields{"source": fields{"repo": w.repo.URL}, "recordedSource": true})).expect(t, "same")
	server.poll("status", shopToken, w.request("3", fields{"cluster": nil})).expect(t, "listed", "1 current")
}
