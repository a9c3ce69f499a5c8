// Package stored holds each released format to its promise: it keeps opening.
//
// Each folder in testdata is a repository as a release wrote it, with its
// rendergate.yaml files, its lock and its encrypted Secrets. Never change one.
// Add a folder for a new format.
package stored

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rendergate/rendergate/test/gitserver"
	"github.com/rendergate/rendergate/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestEveryFormatReplaysAllItsValues(t *testing.T) {
	samples, _ := filepath.Glob("testdata/format-*")
	identity, err := os.ReadFile("testdata/identity.txt")
	if err != nil || len(samples) == 0 {
		t.Fatalf("no samples: %v", err)
	}
	for _, sample := range samples {
		t.Run(filepath.Base(sample), func(t *testing.T) {
			repo := harness.In(t, gitserver.Init(t))
			if err := os.CopyFS(repo.Dir, os.DirFS(sample)); err != nil {
				t.Fatal(err)
			}
			repo.Env = append(repo.Env, "SOPS_AGE_KEY="+string(identity))
			repo.Commit("As released", nil)
			where := []string{"stages/prod", "--out", "out", "--snapshot", "cluster"}
			repo.Run(0, append([]string{"verify"}, where...)...).Lacks("warning")

			// A changed source makes today's code write the lock.
			repo.Commit("Touch", map[string]string{"stages/prod/users.yaml": repo.Read("stages/prod/users.yaml") + "# touched\n"})
			repo.Run(0, append([]string{"promote", "--carried", "keep"}, where...)...)
			if changed := repo.Git("show", "--name-only", "--format="); changed != "out/.rendergate.lock" {
				t.Errorf("the promotion changed %q, not just the lock", changed)
			}
			repo.Run(0, append([]string{"verify"}, where...)...)
		})
	}
}
