package remotebase

import (
	"fmt"
	"net/url"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/tool"
)

func entries() []string {
	return []string{
		"https://git.example.com/org/repo", "https://git.example.com/org/repo/a/b?ref=v1", "https://git.example.com/org/group/repo//a?version=v2",
		"HTTP://git.example.com:8080/repo.git/a/?ref=x&version=y", "https://git.example.com/org/repo.git//a/../a/b", "https://git.example.com/repo",
		"https://git.example.com/org/project/_git/repo/a?ref=feature/x", "https://git.example.com/org/repo//../a", "https://git.example.com",
		"github.com/org/repo/a?ref=v1", "GitHub.com:org/repo", "http://github.com/org/repo//a", "git@github.com:org/repo.git/a", "git@github.com/org/repo",
		"ssh://git@github.com/org/repo/a", "ssh://git@github.com:22/org/repo", "ssh://git@git.example.com:2222/org/repo//a", "org-1@git.example.com:org/repo",
		"git::https://git.example.com/org/repo//a?ref=%zz", "git@git.example.com:/srv/repo.git", "git.example.com/org/repo", "git.example.com:org/repo",
		"file:///srv/repos/x", "file:///srv/x//a?ref=main&submodules=false", "file://user@srv/x.git/a", "../base", "/srv/x.git", "me@home", "me@a/b/c",
	}
}

// standInGit lets the real Kustomize show how it reads an entry, with no
// network: every checkout has a component in each folder that the entries name.
const standInGit = `#!/bin/sh
[ "$1" = checkout ] || exit 0
/bin/mkdir -p a/b
for dir in . a a/b; do
  echo '{apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component, resources: [x.yaml]}' > $dir/kustomization.yaml
  echo '{apiVersion: v1, kind: ConfigMap, metadata: {name: x}}' > $dir/x.yaml
done
`

func TestEntriesAreReadAsByKustomize(t *testing.T) {
	bin := write(t, t.TempDir(), files{"git": standInGit})
	for _, entry := range entries() {
		// Kustomize never downloads a component as a file.
		dir := write(t, t.TempDir(), files{"kustomization.yaml": fmt.Sprintf("buildMetadata: [originAnnotations]\ncomponents: [%q]\n", entry)})
		command := exec.CommandContext(t.Context(), tool.Path(t, "kustomize"), "build", dir)
		command.Env = []string{"PATH=" + bin, "TMPDIR=" + t.TempDir()}
		output, err := command.Output()
		got, isGit := parseGit(entry)
		if isGit != (err == nil) {
			t.Errorf("%s: we read %+v, Kustomize says %v", entry, got, err)
		}
		if !isGit || err != nil {
			continue
		}
		var object struct {
			Metadata struct{ Annotations map[string]string }
		}
		var want struct{ Repo, Ref, Path string }
		check.NoError(t, yaml.Unmarshal(output, &object))
		check.NoError(t, yaml.Unmarshal([]byte(object.Metadata.Annotations["config.kubernetes.io/origin"]), &want))
		if Redact(got.repo) != want.Repo || got.ref != want.Ref || path.Join(got.originPath(), "x.yaml") != want.Path {
			t.Errorf("%s: got %+v, want %+v", entry, got, want)
		}
	}
}

func TestTimeoutAndSubmodules(t *testing.T) {
	for query, want := range map[string]gitEntry{
		"": {submodules: true}, "timeout=61&submodules=0": {timeout: 61 * time.Second}, "timeout=1m&submodules=maybe": {timeout: time.Minute, submodules: true},
		"timeout=-1": {submodules: true},
	} {
		if got, _ := parseGit("github.com/org/repo?" + query); got.timeout != want.timeout || got.submodules != want.submodules {
			t.Errorf("%s: got %+v", query, got)
		}
	}
}

func TestRedact(t *testing.T) {
	for entry, want := range map[string]string{
		"https://me:p@ss@host/org/repo//a?ref=v1&private_token=x": "https://host/org/repo//a?ref=v1",
		"git::https://token@host/org/repo?token=x":                "git::https://host/org/repo",
		"ssh://git:pass@host/org/repo":                            "ssh://git@host/org/repo",
		"git@host:org/repo?ref=app@1":                             "git@host:org/repo?ref=app@1",
		"https://host/pkg@1/a.yaml":                               "https://host/pkg@1/a.yaml",
		"https://me:pa/ss@host/org/repo":                          "https://...",
	} {
		if got := Redact(entry); got != want {
			t.Errorf("%s: got %s", entry, got)
		}
	}
}

func FuzzEntry(f *testing.F) {
	for _, entry := range entries() {
		f.Add(entry)
	}
	f.Fuzz(func(t *testing.T, entry string) {
		if got, isGit := parseGit(entry); isGit && (!IsRemote(entry) || got.subpath != "" && !filepath.IsLocal(got.subpath)) {
			t.Fatalf("%q gives %+v", entry, got)
		}
		if !filepath.IsLocal(nameOf(entry)) {
			t.Fatalf("%q is saved as %q", entry, nameOf(entry))
		}
		_ = Redact(entry)
		withLogin := "https://" + url.UserPassword("me", entry).String() + "@host/org/repo?token=" + url.QueryEscape(entry)
		if got := Redact(withLogin); got != "https://host/org/repo" || strings.Contains(got, "@") {
			t.Fatalf("%s shows as %s", withLogin, got)
		}
	})
}
