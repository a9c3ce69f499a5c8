package gate_test

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"filippo.io/age"

	"github.com/rendergate/rendergate/step"
	"github.com/rendergate/rendergate/test/apiserver"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/harness"
)

// drift names no stage, since it needs no source.
func (w *world) drift(more ...string) []string {
	return slices.Concat([]string{"drift"}, w.where, w.cluster, more)
}

func TestDriftIsFoundAndItsPatchClosesTheLoop(t *testing.T) {
	t.Parallel()
	w := liveWorld(t, files{stage + "/kustomization.yaml": "resources: [../../base]\nnamePrefix: prod-\n"})
	w.promote()
	w.Run(1, w.drift()...).Says("missing from the cluster")
	w.apply("--server-side", "--field-manager=argocd-controller")
	w.Run(0, w.drift()...).Says("has not drifted")
	check.Equal(t, "the patch for no drift", w.Run(0, w.drift("--patch")...).Stdout, "")

	w.kubectl("scale", "deployment/prod-web", "--replicas=5")
	w.kubectl("set", "env", "deployment/prod-web", "DEBUG=1")
	w.kubectl("label", "configmap/prod-web", "incident=42")
	w.kubectl("rollout", "restart", "deployment/prod-web")
	w.Run(1, w.drift("--verbose")...).Says("spec.replicas: 2 -> 5, by kubectl", "env[name=DEBUG]", "kubectl-set", "labels.incident", "kubectl-label", "restartedAt")
	w.run(0, "verify")
	w.run(1, "verify", "--drift", "--if-changed").Says("but has drifted")

	versions := func() string {
		return w.kubectl("get", "deployments,configmaps", "-o", "jsonpath={.items[*].metadata.resourceVersion}")
	}
	before := versions()
	w.Commit("Codify", files{
		stage + "/drift.yaml":         w.Run(1, w.drift("--patch")...).Stdout,
		stage + "/kustomization.yaml": w.Read(stage+"/kustomization.yaml") + "patches:\n- path: drift.yaml\n",
	})
	w.promote()
	w.run(0, "verify", "--drift").Says("has not drifted")
	check.Equal(t, "the cluster", versions(), before)

	w.size(`{replicas: "2", extra: "yes"}`)
	w.kubectl("delete", "configmap/prod-web")
	result := w.result(1, "verify", "--drift")
	check.Equal(t, "both checks", [][]string{changed(result.Differences), changed(result.Drift.Objects)}, [][]string{{"ConfigMap prod-extra added"}, {"ConfigMap prod-web missing"}})
}

func TestDriftOnABranchUsesTheLocksRulesAndNamespace(t *testing.T) {
	t.Parallel()
	w := liveWorld(t, files{
		stage + "/kustomization.yaml": "resources: [../../base, plain.yaml]\n", stage + "/plain.yaml": configMap("", "plain", "a: b"),
		stage + "/rendergate.yaml": "ignore:\n- target: {kind: Deployment}\n  paths: [/spec/replicas]\n",
	})
	w.where = []string{"--branch", "prod"}
	w.promote("--layout", "single")
	harness.Cluster(t).Apply(t, w.Git("show", "prod:manifests.yaml"), "--namespace", w.namespace)
	w.kubectl("scale", "deployment/web", "--replicas=5")
	w.remove("web")
	found := w.JSON(0, w.drift()...).Stages[0]
	check.Equal(t, "the result", []any{found.Stage, found.Drift.Checked, found.Drift.Ignored[0].Path}, []any{stage, 3, "spec.replicas"})

	elsewhere := harness.In(t, t.TempDir())
	elsewhere.Run(0, append(w.drift(), "--repo", w.Dir)...)
	elsewhere.Run(1, append(w.drift(), "--repo", w.Dir, "--namespace", "default")...).Says("ConfigMap default/plain")
}

func TestWaitPollsUntilTheSyncHasLanded(t *testing.T) {
	t.Parallel()
	w := liveWorld(t, files{
		harness.ChartDir + "crds/crd.yaml": crd("Wait"),
		templates + "resource.yaml":        "apiVersion: wait.example/v1\nkind: Wait\nmetadata: {name: one}\n",
	})
	w.promote()
	w.Run(1, w.drift("--wait", "1ms")...)
	var polls atomic.Int32
	w.cluster = []string{"--kubeconfig", harness.Kubeconfig(t, files{"prod": harness.Proxy(t, func(r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/deployments/web") && polls.Add(1) == 2 {
			w.apply()
		}
	})})}
	w.run(0, "verify", "--drift", "--wait", "30s")
	w.refuses("verify", "--wait", "1s").Says("--drift")
}

func crd(kind string) string {
	lower := strings.ToLower(kind)
	return `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: ` + lower + `s.` + lower + `.example}
spec:
  group: ` + lower + `.example
  scope: Namespaced
  names: {kind: ` + kind + `, plural: ` + lower + `s}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
`
}

func TestDriftComparesEncryptedSecretsAndNeverShowsThem(t *testing.T) {
	t.Parallel()
	identity, err := age.GenerateX25519Identity()
	check.NoError(t, err)
	w := liveWorld(t, files{templates + "secret.yaml": "apiVersion: v1\nkind: Secret\nmetadata: {name: web}\nstringData:\n  password: {{ .Values.password }}\n"})
	keyless := *w.Repo
	w.Env = append(slices.Clone(w.Env), "SOPS_AGE_KEY="+identity.String())
	w.promote("--set", "password=first-hunter2", "--secrets", "sops", "--age-recipient", identity.Recipient().String())
	harness.Cluster(t).Apply(t, w.Run(0, append([]string{"render", stage, "--set", "password=first-hunter2"}, w.cluster...)...).Stdout)
	check.Equal(t, "not compared", len(w.JSON(0, w.drift()...).Stages[0].Drift.NotCompared), 0)

	w.kubectl("patch", "secret/web", "-p", `{"stringData":{"password":"other-hunter2"}}`)
	for _, flags := range [][]string{{"--verbose"}, {"--output", "json"}, {"--patch"}} {
		w.Run(1, w.drift(flags...)...).Says("password").Lacks("hunter2", "aHVudGVyMg")
	}
	check.Equal(t, "without the identity", keyless.JSON(0, w.drift()...).Stages[0].Drift.NotCompared[0].Object, "Secret "+w.namespace+"/web")
	keyless.Run(0, "diff", stage, "--out", out, "--base", "HEAD", "--offline").Says("stand-in")
	keyless.Run(2, w.args("verify", "--if-changed")...).Says("SOPS_AGE_KEY")
}

func TestDriftWithALesserAccount(t *testing.T) {
	t.Parallel()
	w, server := liveWorld(t), harness.Cluster(t)
	w.promote()
	w.apply()
	w.cluster = []string{"--kubeconfig", server.User(t, apiserver.ReadOnly())}
	w.Run(0, w.drift()...).Says("read-only")

	blind := []string{"--kubeconfig", server.User(t, apiserver.Rule{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"get"}})}
	w.kubectl("patch", "configmap/web", "-p", `{"data":{"colour":"red"}}`)
	w.Run(1, w.drift()...).Says("read-only", "data.colour: blue -> red")
	w.cluster = blind
	for _, result := range []step.StageResult{w.JSON(2, w.drift()...).Stages[0], w.result(2, "verify", "--drift")} {
		check.Equal(t, "what was still checked", changed(result.Drift.Objects), []string{"ConfigMap web changed data.colour"})
		check.Equal(t, "what was not", result.Drift.Unchecked[0].Object, "Deployment "+w.namespace+"/web")
		check.Contains(t, strings.Join(result.Warnings, "\n"), "kube-system")
	}
}

func TestDriftOfPlainFoldersAndBadInput(t *testing.T) {
	t.Parallel()
	w := liveWorld(t)
	w.Commit("Plain", files{
		"same/a.yaml": configMap(w.namespace, "sizing", `replicas: "2"`), "other/a.yaml": configMap(w.namespace, "sizing", `replicas: "9"`),
		"empty/README.md": "Nothing.\n", "broken/a.yaml": "apiVersion: v1\nkind: [\n",
	})
	w.where = []string{"--out", "same", "--out", "other", "--out", "empty", "--out", "broken", "--out", "missing"}
	got := map[string]step.Verdict{}
	for _, result := range w.JSON(2, w.drift()...).Stages {
		got[result.Stage] = result.Verdict
	}
	check.Equal(t, "results", got, map[string]step.Verdict{"same": step.Same, "other": step.Differs, "empty": step.Failed, "broken": step.Failed, "missing": step.Failed})

	w.where = []string{"--out", out}
	w.Write(files{stage + "/rendergate.yaml": "ignore:\n- paths: [spec/replicas]\n"})
	w.refuses("promote").Says("rendergate.yaml", "spec/replicas")
	w.Write(files{stage + "/rendergate.yaml": "ignore:\n- paths: [/spec/replicas]\n"})
	w.promote()
	w.Run(2, "drift", "--out", out, "--kubeconfig", harness.Kubeconfig(t, files{"prod": closedAddress(t)})).Says("127.0.0.1").Lacks("not drifted")
	w.Run(2, "drift", "--out", out).Says("live cluster")
	w.replace(lockFile, "/spec/replicas", "spec/replicas")
	w.Commit("Break the rule", nil)
	w.Run(2, w.drift()...).Says("spec/replicas")
}

func TestDriftHidesASecretThatIsAKey(t *testing.T) {
	t.Parallel()
	w := liveWorld(t, files{templates + "users.yaml": configMap("", "users",
		`{{ (lookup "v1" "Secret" .Release.Namespace "login").data.user | b64dec }}: admin`)})
	w.kubectl("create", "secret", "generic", "login", "--from-literal=user=hunter2-hunter2")
	w.promote("--secrets", "plain")
	w.apply()
	w.kubectl("patch", "configmap/users", "-p", `{"data":{"hunter2-hunter2":"guest"}}`)
	w.Run(1, w.drift("--verbose")...).Says("users data[(hidden)]").Lacks("hunter2")
}
