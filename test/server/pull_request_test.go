package server_test

import (
	"fmt"
	"testing"

	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
)

// host stands in for Kargo's pull request steps, and for whoever merges.
type host struct {
	w *world
	// merge holds git merge's options.
	merge []string
	// source is the branch of the one pull request, and merged its commit on the stage's.
	source, merged string
	opened         int
}

func (h *host) open(config fields) fields {
	t := h.w.t
	source := config["sourceBranch"].(string)
	if h.w.repo.Tip(t, source) == "" || h.w.repo.Tip(t, config["targetBranch"].(string)) == "" {
		t.Fatalf("git-open-pr needs both branches: %v", config)
	}
	check.Equal(t, "the repository", fmt.Sprint(config["repoURL"]), h.w.repo.URL)
	check.Equal(t, "the provider", config["provider"], "gitea")
	if source != h.source {
		h.source, h.merged = source, ""
		h.opened++
	}
	return fields{"pr": fields{"id": h.opened}}
}

func (h *host) await(config fields) fields {
	t := h.w.t
	check.Equal(t, "the repository", fmt.Sprint(config["repoURL"]), h.w.repo.URL)
	check.Equal(t, "the pull request", fmt.Sprint(config["prNumber"]), fmt.Sprint(h.opened))
	if h.merged == "" {
		checkout := gitserver.Clone(t, h.w.repo.Dir, "--branch", prodBranch)
		gitserver.Git(t, checkout, append(append([]string{"merge", "--no-commit"}, h.merge...), "origin/"+h.source)...)
		gitserver.Git(t, checkout, "commit", "--message", "Merge")
		gitserver.Git(t, checkout, "push")
		h.merged = h.w.repo.Tip(t, prodBranch)
	}
	return fields{"commit": h.merged}
}

func TestThePullRequestTaskKeepsThePasswordAndSurvivesRestarts(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.callerLines = "  secrets: {policy: plain}"
	w.edit(map[string]string{extraFile: "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: x{{ randAlphaNum 20 }} } }\n"})
	server, h := w.serve(anyPort), &host{w: w}
	// A restarted controller runs the whole task again, which is what a second call does.
	promote := func(name string) {
		t.Helper()
		p := w.promotion(server, name, variable{"provider", "gitea"})
		p.builtIn = map[string]func(fields) fields{"git-open-pr": h.open, "git-wait-for-pr": h.await}
		check.NoError(t, p.run(t.Context()))
		check.Contains(t, asText(p.configs["argocd-update"]), `"desiredRevision":"`+w.repo.Tip(t, prodBranch)+`"`, `"repoURL":"`+w.repo.URL+`"`)
	}
	password := ""
	for i, merge := range []string{"--no-ff", "--squash"} {
		name := fmt.Sprint("p", i)
		h.merge = []string{merge}
		w.edit(map[string]string{stagePath + "/values.yaml": "greeting: from-" + name + "\n"})
		promote(name)
		merged := w.repo.Tip(t, prodBranch)
		promote(name)
		gitserver.Git(t, w.repo.Dir, "branch", "--delete", "--force", h.source)
		promote(name)
		promote(name + "-again")
		check.Equal(t, "the stage's branch", w.repo.Tip(t, prodBranch), merged)
		check.Equal(t, "pull requests", h.opened, i+1)
		check.Contains(t, w.committed("*.yaml"), "from-"+name, "image: registry.example.com/shop/web:1.10")
		if i == 0 {
			password = w.committed("*secret*")
		}
		check.Contains(t, password, "password: x")
		check.Equal(t, "the Secret", w.committed("*secret*"), password)
	}
}
