package platform_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
	"github.com/rendergate/rendergate/test/harness"
)

type gitlabJob struct {
	Rules         []struct{ If string }
	ResourceGroup string `yaml:"resource_group"`
	Script        []string
}

// gitlabPipeline has only keywords that GitLab knows, so a misspelt one fails to decode.
type gitlabPipeline struct {
	Default struct{ Image string }
	Jobs    map[string]gitlabJob `yaml:",inline"`
}

// replayGitLab is part of TestWorkflows, whose API server it shares.
func replayGitLab(t *testing.T, cluster shopCluster) {
	cluster.size(t, 2)
	var pipeline gitlabPipeline
	decoder := yaml.NewDecoder(strings.NewReader(read(t, inRepository("examples/gitlab/gitlab-ci.yml"))))
	decoder.KnownFields(true)
	check.NoError(t, decoder.Decode(&pipeline))

	kubeconfig := filepath.Join(t.TempDir(), "KUBECONFIG")
	write(t, kubeconfig, cluster.limited)
	checkout, _ := shop(t)
	repo := gitserver.Start(t, gitserver.Options{}).Repo(t, "shop/deploy", nil)
	git(t, checkout, "push", repo.Dir, "main")
	host := strings.TrimSuffix(repo.URL, "/shop/deploy.git")
	withJobToken := strings.NewReplacer("://", "://gitlab-ci-token:job-token@")

	job := func(name, origin, token string) finished {
		dir := t.TempDir()
		git(t, dir, "clone", "--depth=1", "--branch=main", "file://"+repo.Dir, ".")
		git(t, dir, "switch", "--detach")
		git(t, dir, "remote", "set-url", "origin", origin)
		git(t, dir, "config", "url."+withJobToken.Replace(host)+".insteadOf", host)
		environment := []string{
			"PATH=" + filepath.Dir(harness.Binary(t)) + string(os.PathListSeparator) + os.Getenv("PATH"), "HOME=" + t.TempDir(),
			"CI_PROJECT_URL=" + host + "/shop/deploy", "KUBECONFIG=" + kubeconfig, "RENDERGATE_GIT_TOKEN=" + token,
		}
		return run(t, dir, environment, "sh", "-e", "-c", strings.Join(pipeline.Jobs[name].Script, "\n"))
	}

	job("promote", repo.URL, "").expect(t, 2, "set RENDERGATE_GIT_TOKEN")
	job("promote", repo.URL, gitserver.Token).expect(t, 0)
	check.Equal(t, "the stage's branch", git(t, repo.Dir, "ls-tree", "--name-only", "stage/dev"), "api\nweb")

	// Main moves on, which the scheduled check must not mind.
	repo.Commit(t, "main", "Move dev", map[string]string{"web/stages/dev/values.yaml": "host: next.shop.example.com\n"})
	job("verify", repo.URL, gitserver.Token).expect(t, 0)
	job("promote", withJobToken.Replace(repo.URL), gitserver.Token).expect(t, 0, "next.shop.example.com")
	cluster.size(t, 5)
	job("verify", repo.URL, gitserver.Token).expect(t, 1, "2 -> 5")
}
