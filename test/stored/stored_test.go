// Package stored holds each released format to its promise: it keeps opening.
//
// Each folder in testdata is a repository as a release wrote it. Never change
// one. For a new format, copy the latest -plain, -sops and -refuse, and name them
// after it. With that release, promote each with metrics on and then off again.
// The tests find samples by name, and expect this in each:
//
//	base/charts/shop  the chart
//	stages/prod       the stage
//	cluster           the snapshot that it was promoted against
//	out               the manifests and the lock
//	earlier           under plain and sops, the Secret of a feature that is now off
package stored

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
	"github.com/rendergate/rendergate/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	everySample   = `^format-`
	withPasswords = `^format-\d+-(plain|sops)$`
	underRefuse   = `^format-\d+-refuse$`
)

var (
	where   = []string{"stages/prod", "--out", "out", "--snapshot", "cluster"}
	verify  = slices.Concat([]string{"verify"}, where)
	promote = slices.Concat([]string{"promote", "--carried", "keep"}, where)
)

// sample is a checkout of one folder of testdata.
type sample struct {
	*harness.Repo
	name string
}

// forSamples runs a test on each sample whose name matches.
func forSamples(t *testing.T, pattern string, test func(*testing.T, sample)) {
	t.Helper()
	identity := check.Value(os.ReadFile("testdata/identity.txt"))(t)
	folders := slices.DeleteFunc(check.Value(os.ReadDir("testdata"))(t), func(folder os.DirEntry) bool {
		return !regexp.MustCompile(pattern).MatchString(folder.Name())
	})
	if len(folders) == 0 {
		t.Fatalf("no sample matches %s", pattern)
	}
	for _, folder := range folders {
		t.Run(folder.Name(), func(t *testing.T) {
			t.Parallel()
			repo := harness.In(t, gitserver.Init(t))
			check.NoError(t, os.CopyFS(repo.Dir, os.DirFS(filepath.Join("testdata", folder.Name()))))
			repo.Env = append(repo.Env, "SOPS_AGE_KEY="+string(identity))
			repo.Commit("As released", nil)
			test(t, sample{Repo: repo, name: folder.Name()})
		})
	}
}

// touch changes the source but not its render, which makes today's code write the lock.
func (s sample) touch() {
	const file = "stages/prod/kustomization.yaml"
	s.Commit("Touch", map[string]string{file: s.Read(file) + "# touched\n"})
}

// promoteChanging wants a promotion that changes the lock and just these files, and then verifies.
func (s sample) promoteChanging(files ...string) {
	s.T.Helper()
	s.Run(0, promote...)
	changed := strings.Fields(s.Git("show", "--name-only", "--format="))
	check.Equal(s.T, "the files promoted", changed, append([]string{"out/.rendergate.lock"}, files...))
	s.Run(0, verify...)
}

func TestEveryFormatReplaysAllItsValues(t *testing.T) {
	forSamples(t, everySample, func(t *testing.T, s sample) {
		verified := s.Run(0, verify...)
		// The samples under refuse have a password in clear, which may be warned of.
		if !strings.HasSuffix(s.name, "-refuse") {
			verified.Lacks("warning")
		}

		released := s.Head()
		s.Run(0, promote...)
		check.Equal(t, "the commit after promoting no change", s.Head(), released)

		s.touch()
		s.promoteChanging()
	})
}
