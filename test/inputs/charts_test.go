package inputs

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/test/chartserver"
	"github.com/rendergate/rendergate/test/gitserver"
	"github.com/rendergate/rendergate/test/harness"
)

func pulling(server *chartserver.Server, version string) files {
	return files{
		base:          fmt.Sprintf("helmCharts:\n- {name: web, releaseName: web, repo: %q, version: %s}\n", server.URL, version),
		kustomization: onBase,
	}
}

func publish(t *testing.T, server *chartserver.Server, versions ...string) {
	t.Helper()
	for _, version := range versions {
		server.Publish(t, chartserver.Chart("web", version))
	}
}

func setEnv(repo *harness.Repo, variables map[string]string) {
	for name, value := range variables {
		repo.Env = append(repo.Env, name+"="+value)
	}
}

func wantCause(t *testing.T, repo *harness.Repo, kind string) {
	t.Helper()
	result := repo.JSON(1, args("verify", "--offline")...).Stages[0]
	if len(result.Differences) == 0 || len(result.Differences[0].Causes) != 1 || result.Differences[0].Causes[0].Kind != kind {
		t.Errorf("wanted the one cause %q: %+v", kind, result.Differences)
	}
}

func TestAChartVersionWalksThroughTheStages(t *testing.T) {
	t.Parallel()
	server := chartserver.NewRepository(t, chartserver.Options{})
	publish(t, server, "1.0.0", "1.1.0")
	contents, stages := pulling(server, "1.0.0"), []string{"dev", "staging", "prod"}
	for _, name := range stages {
		contents["web/stages/"+name+"/kustomization.yaml"] = onBase
	}
	repo := harness.NewRepo(t, contents)
	sources := repo.Head()
	repo.Run(0, "promote", "web/stages/*", "--out", "rendered/{stage}", "--offline", "--layout", "single")
	versions := files{"dev": "1.0.0", "staging": "1.0.0", "prod": "1.0.0"}
	for _, name := range stages {
		repo.Run(0, "promote", "web/stages/"+name, "--out", "rendered/{stage}", "--offline", "--chart-version", "1.1.0")
		versions[name] = "1.1.0"
		repo.Run(0, "verify", "web/stages/*", "--out", "rendered/{stage}", "--offline")
		for name, version := range versions {
			if text := repo.Read("rendered/" + name + "/manifests.yaml"); !strings.Contains(text, version) {
				t.Fatalf("%s is not on %s:\n%s", name, version, text)
			}
		}
	}
	if changed := repo.Git("status", "--porcelain", "--ignored") + repo.Git("diff", "--name-only", sources, "--", "web"); changed != "" {
		t.Errorf("the source changed:\n%s", changed)
	}
}

func TestPrivateCharts(t *testing.T) {
	for name, start := range map[string]func(testing.TB, chartserver.Options) *chartserver.Server{"HTTP": chartserver.NewRepository, "OCI": chartserver.NewRegistry} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := start(t, chartserver.Options{Username: "ci", Password: "hunter2", TLS: true})
			publish(t, server, "1.0.0")
			repo := harness.NewRepo(t, pulling(server, "1.0.0"))
			setEnv(repo, files{"RENDERGATE_CA_CERT": server.CA})
			t.Log(repo.Run(2, args("promote", "--offline")...).Says(server.Host, "RENDERGATE_CHART_").Stderr)
			setEnv(repo, server.Env())
			t.Log(repo.Run(2, args("promote", "--offline", "--chart-version", "1.0.1")...).Says(server.Host, "1.0.0").Lacks("hunter2").Stderr)
			repo.Run(0, args("promote", "--offline")...).Lacks("hunter2")
			repo.Run(0, args("verify", "--offline")...)

			republished := chartserver.Chart("web", "1.0.0")
			republished["values.yaml"] = "greeting: republished\n"
			server.Publish(t, republished)
			wantCause(t, repo, "chart republished")

			server.Close()
			repo.Run(0, args("render", "--offline")...).Says("republished")
		})
	}
}

func TestVerifyKeepsARangeAtTheLockedVersion(t *testing.T) {
	t.Parallel()
	server := chartserver.NewRepository(t, chartserver.Options{})
	publish(t, server, "1.1.0", "1.10.0")
	repo := harness.NewRepo(t, pulling(server, "1.10"))
	repo.Run(0, args("promote", "--offline")...)
	lockHas(t, repo, "rendered", "version: 1.10.0")
	publish(t, server, "1.10.1")
	repo.Run(0, args("verify", "--offline")...)
	repo.Run(0, args("promote", "--offline")...).Says("1.10.1")
	repo.Commit("Hold prod back", files{settings: "charts: [{version: 1.1}]"})
	wantCause(t, repo, "source")
	repo.Run(0, args("render", "--offline")...).Says("1.1.0")
	repo.Run(0, args("render", "--offline", "--chart-version", "web:1.10.0")...).Says("1.10.0")
}

func TestTwoRepositoriesUseOneName(t *testing.T) {
	t.Parallel()
	entries := "helmCharts:\n"
	for _, name := range []string{"first", "second"} {
		server, chart := chartserver.NewRepository(t, chartserver.Options{}), chartserver.Chart("web", "1.0.0")
		chart["values.yaml"] = "greeting: from-" + name
		server.Publish(t, chart)
		entries += fmt.Sprintf("- {name: web, releaseName: %s, repo: %q, version: 1.0.0}\n", name, server.URL)
	}
	folder(t, files{kustomization: entries}).Run(0, args("render", "--offline")...).Says("from-first", "from-second")
}

const pod = "{apiVersion: v1, kind: Pod, metadata: {name: web, labels: {size: x{{ .Values.size }}}}, spec: {containers: [{name: web, image: 'registry.test/web:1.0'}]}}"

func TestNothingCarriedIsDroppedOrKeptInSilence(t *testing.T) {
	t.Parallel()
	repo := harness.NewRepo(t, app("shop", files{template: pod}))
	promote := func(status int, flags ...string) harness.Outcome {
		t.Helper()
		return repo.Run(status, args("promote", append(flags, "--offline")...)...)
	}
	wantPod := func(size, tag string) {
		t.Helper()
		if text := repo.Read("rendered/pod-web.yaml"); !strings.Contains(text, "size: x"+size) || !strings.Contains(text, "web:"+tag) {
			t.Fatalf("wanted size %s and tag %s:\n%s", size, tag, text)
		}
		repo.Run(0, args("verify", "--offline")...)
	}
	promote(0, "--set", "size=2", "--image", "registry.test/web=1.1")
	wantPod("2", "1.1")
	head := repo.Head()
	promote(2, "--image", "registry.test/web=1.2").Says("--set size", "--carried keep", "--carried drop")
	if promote(0, "--carried", "keep"); repo.Head() != head {
		t.Error("a promotion that changed nothing made a commit")
	}
	promote(0, "--image", "registry.test/web=1.2", "--carried", "keep")
	wantPod("2", "1.2")
	repo.Run(1, args("verify", "--offline", "--set", "size=3")...).Says("--set size")
	promote(0, "--set-string", "web:size=3", "--carried", "drop")
	wantPod("3", "1.0")
}

func TestImageFlag(t *testing.T) {
	t.Parallel()
	repo, digest := folder(t, app("shop", files{template: pod})), "sha256:"+strings.Repeat("0a", 32)
	wantWarning(t, repo.Run(0, args("render", "--offline", "--image", "registry.test/web="+digest)...).Says("registry.test/web@"+digest), "")
	wantWarning(t, repo.Run(0, args("render", "--offline", "--image", "web=2.0")...).Says("web:1.0"), "--image web matches no image")
	// The wanted tag is only the start of the one that is there.
	repo.Run(2, args("render", "--offline", "--image", "wed=registry.test/web:1")...).Says("matches no image", "write --image registry.test/web=")
}

func TestASetValueThatReachesASecretIsSecret(t *testing.T) {
	t.Parallel()
	repo := harness.NewRepo(t, app("shop", files{template: "{apiVersion: v1, kind: Secret, metadata: {name: web}, data: {a: {{ .Values.password | b64enc }}}}"}))
	repo.Run(2, args("promote", "--offline", "--set", "password=hunter2")...).Says("Secret web", "--set password").Lacks("hunter2")
}

func TestRemoteBase(t *testing.T) {
	t.Parallel()
	server := gitserver.Start(t, gitserver.Options{})
	remote := server.Repo(t, "shop/platform", app("shop", nil))
	downloads := chartserver.NewRepository(t, chartserver.Options{})
	downloads.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		_, _ = w.Write([]byte("{apiVersion: v1, kind: Namespace, metadata: {name: downloaded}}"))
		return true
	})
	repo := harness.NewRepo(t, files{
		kustomization: fmt.Sprintf("resources:\n- %s//web/base?ref=main\n- %s/namespace.yaml\n", remote.URL, downloads.URL),
		values:        "size: 2",
	})
	t.Log(repo.Run(2, args("render", "--offline")...).Says(kustomization + ":2").Stderr)
	setEnv(repo, server.Env())
	setEnv(repo, files{"RENDERGATE_GIT_HOSTS": strings.Split(remote.URL, "/")[2]})
	wantValues(t, repo.Run(0, args("render", "--offline")...).Says("name: downloaded"), "web", `{"size":2}`)
	repo.Run(0, args("promote", "--offline")...)
	lockHas(t, repo, "rendered", remote.Tip(t, "main"), "namespace.yaml", "revision: sha256:")
	repo.Run(0, args("verify", "--offline")...)

	remote.Commit(t, "main", "Add a default", files{harness.ChartDir + "values.yaml": "added: 1\n"})
	wantCause(t, repo, "source")
	repo.Run(0, args("verify", "--offline", "--recorded-source")...)

	remote.Commit(t, "main", "Name a file of the checkout", files{base: fmt.Sprintf("helmCharts: [{name: web, valuesFile: %q}]", repo.Dir+"/"+values)})
	t.Log(repo.Run(2, args("render", "--offline")...).Says("outside the remote base").Lacks("--root").Stderr)
}
