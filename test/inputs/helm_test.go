package inputs

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/internal/version"
	"github.com/rendergate/rendergate/test/chartserver"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/harness"
)

const loginTemplate = `{{- $live := lookup "v1" "Secret" .Release.Namespace .Chart.Name -}}
apiVersion: v1
kind: Secret
metadata: {name: {{ .Chart.Name }}, namespace: {{ .Release.Namespace }}}
data:
  password: {{ dig "data" "password" (randAlphaNum 20 | b64enc) $live }}
  ca: {{ (genCAWithKey "ca" 365 (genPrivateKey "ecdsa")).Key | b64enc }}
`

func TestSwitchingHelmIsAnOrdinaryChange(t *testing.T) {
	t.Parallel()
	const child, inner = harness.ChartDir + "charts/child/", harness.ChartDir + "charts/child/charts/inner/"
	repo := harness.NewRepo(t, app("shop", files{
		"rendergate.yaml": "secrets: {policy: plain}\n",
		template:          configMap("helm: {{ .Capabilities.HelmVersion.Version }}"),
		// Each Helm gives another path to the templates below an aliased subchart, and a value's key holds that path.
		harness.ChartDir + "Chart.yaml":           "apiVersion: v2\nname: web\nversion: 1.0.0\ndependencies: [{name: child, version: 1.0.0, alias: first}]\n",
		harness.ChartDir + "templates/login.yaml": loginTemplate,
		child + "Chart.yaml":                      "apiVersion: v2\nname: child\nversion: 1.0.0\n",
		inner + "Chart.yaml":                      "apiVersion: v2\nname: inner\nversion: 1.0.0\n",
		inner + "templates/login.yaml":            loginTemplate,
	}))
	secrets := func() string {
		return repo.Read("rendered/shop-secret-web.yaml") + repo.Read("rendered/shop-secret-inner.yaml")
	}
	third, fourth := version.Helm3.String(), version.Helm4.String()
	repo.Run(0, args("promote", "--offline")...)
	lockHas(t, repo, "rendered", "helm: "+third)
	before, start := secrets(), repo.Head()

	repo.Commit("Switch", files{"rendergate.yaml": "helm: 4\nsecrets: {policy: plain}\n"})
	repo.Run(0, "diff", stage, "--base", start, "--offline").Says(third, fourth).Lacks("Secret shop/web data")
	repo.Run(1, args("verify", "--offline", "--if-changed")...).Says(fmt.Sprintf("the renderer changed (Helm %s -> %s)", third, fourth))
	repo.Run(0, args("verify", "--offline", "--recorded-source")...)
	repo.Run(0, args("promote", "--offline")...)
	lockHas(t, repo, "rendered", "helm: "+fourth)
	check.Equal(t, "the Secrets", secrets(), before)
	check.Equal(t, "proved without a render", repo.JSON(0, args("verify", "--offline", "--if-changed")...).Stages[0].Skipped, true)

	repo.Commit("Hold one stage back", files{settings: "helm: 3\n"})
	repo.Run(0, args("promote", "--offline")...)
	lockHas(t, repo, "rendered", "helm: "+third)
	check.Equal(t, "the Secrets", secrets(), before)
}

func TestHelm4LooksUpAndSettles(t *testing.T) {
	t.Parallel()
	cluster := live(t, "helm4", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: sizing, namespace: NS}\ndata: {replicas: \"5\"}\n")
	repo := harness.NewRepo(t, app("helm4", files{
		settings: "helm: 4\n",
		template: configMap(`replicas: {{ (lookup "v1" "ConfigMap" .Release.Namespace "sizing").data.replicas | quote }}
  found: {{ lookup "v1" "Secret" .Release.Namespace "web" | empty | not | quote }}`),
		harness.ChartDir + "templates/login.yaml": loginTemplate,
	}))
	repo.Run(2, args("promote", cluster)...).Says("Secret helm4/web")
	repo.Run(0, args("promote", cluster, "--secrets", "plain")...)
	check.Contains(t, repo.Read("rendered/helm4-configmap-web.yaml"), `replicas: "5"`, `found: "true"`)
	harness.Cluster(t).Kubectl(t, "apply", "--filename", filepath.Join(repo.Dir, "rendered"))
	repo.Run(0, args("verify", cluster)...)
	harness.Cluster(t).Kubectl(t, "delete", "configmap", "sizing", "--namespace=helm4")
	repo.Run(2, args("verify", cluster, "--if-changed")...).Says("web/templates/web.yaml:5", "nil pointer")
}

func TestASecretInALaterDocumentOfAnIgnoredFileIsSecret(t *testing.T) {
	t.Parallel()
	repo := harness.NewRepo(t, app("shop", files{
		".gitignore": values + "\n", settings: "helm: 4\n", values: "size: 2\n---\npassword: hunter2hunter2\n",
		template: "{apiVersion: v1, kind: Secret, metadata: {name: web}, data: {a: {{ .Values.password | b64enc }}}}",
	}))
	repo.Run(2, args("promote", "--offline")...).Says("Secret web", values).Lacks("hunter2")
}

func TestAChartPinnedByDigest(t *testing.T) {
	t.Parallel()
	server := chartserver.NewRegistry(t, chartserver.Options{})
	publish(t, server, "1.0.0", "1.1.0")
	first, second := server.Manifest(t, "web", "1.0.0"), server.Manifest(t, "web", "1.1.0")
	contents := pulling(server, "1.0.0@"+first)
	// A copy on disk proves nothing about a digest.
	contents["web/base/charts/web-1.0.0/web/Chart.yaml"] = "apiVersion: v2\nname: web\nversion: 1.0.0\n"
	repo := harness.NewRepo(t, contents)
	run := func(status int, command string, flags ...string) harness.Outcome {
		t.Helper()
		return repo.Run(status, args(command, append(flags, "--offline", "--plain-http")...)...)
	}
	run(0, "promote")
	lockHas(t, repo, "rendered", "constraint: 1.0.0@"+first, "version: 1.0.0")
	run(0, "promote", "--chart-version", "web:"+second)
	check.Contains(t, repo.Read("rendered/configmap-web-web.yaml"), "version: 1.1.0")
	run(0, "verify")
	run(2, "render", "--chart-version", "1.1.0@"+first).Says("--chart-version", "now leads to "+second)

	moved := chartserver.Chart("web", "1.0.0")
	moved["values.yaml"] = "greeting: moved\n"
	server.Publish(t, moved)
	run(2, "promote", "--carried", "drop").Says(base+":2", "the tag 1.0.0 now leads to")
	repo.Commit("Pin the stage", files{settings: "charts:\n- version: 1.0.0@" + first})
	run(2, "promote", "--carried", "drop").Says(settings+":2", "now leads to")
	repo.Commit("Pin the content", files{settings: "charts:\n- version: " + first})
	run(0, "promote", "--carried", "drop")
	check.Contains(t, repo.Read("rendered/configmap-web-web.yaml"), "greeting: hello")
}

func TestAFileInGitLFSIsReadAsItsContent(t *testing.T) {
	t.Parallel()
	const generated, inChart = stage + "/model.txt", harness.ChartDir + "logo.txt"
	id := func(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }
	pointer := func(content string) string {
		return fmt.Sprintf("version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %d\n", id(content), len(content))
	}
	stored := func(content string) string {
		return filepath.Join(".git/lfs/objects", id(content)[:2], id(content)[2:4], id(content))
	}
	repo := harness.NewRepo(t, app("shop", files{
		kustomization: onBase + "configMapGenerator: [{name: model, files: [model.txt]}]\n", generated: pointer("weights"),
		template: configMap(`logo: {{ .Files.Get "logo.txt" }}`), inChart: pointer("picture"),
	}))
	repo.Run(2, args("promote", "--offline")...).Says(generated+" is a Git LFS pointer", "git lfs pull")
	repo.Write(files{stored("weights"): "weights", stored("picture"): "damaged"})
	repo.Run(2, args("promote", "--offline")...).Says(inChart + " is a Git LFS pointer")
	repo.Write(files{stored("picture"): "picture"})
	repo.Run(0, args("promote", "--offline", "--layout", "single")...)
	check.Contains(t, repo.Read("rendered/manifests.yaml"), "model.txt: weights", "logo: picture")
	repo.Run(0, args("verify", "--offline", "--recorded-source")...)

	// The same commit, as git-lfs checks it out, and with its own copies pruned.
	check.NoError(t, os.RemoveAll(filepath.Join(repo.Dir, ".git", "lfs")))
	repo.Write(files{generated: "weights", inChart: "picture"})
	check.Equal(t, "proved without a render", repo.JSON(0, args("verify", "--offline", "--if-changed")...).Stages[0].Skipped, true)
	repo.Run(0, args("verify", "--offline", "--recorded-source")...)
	repo.Write(files{generated: strings.ToUpper("weights")})
	repo.Run(2, args("verify", "--offline", "--recorded-source")...).Says(generated+" is a Git LFS pointer", "git lfs fetch")
}
