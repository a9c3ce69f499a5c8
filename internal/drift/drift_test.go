package drift_test

import (
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/drift"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/settings"
	"github.com/rendergate/rendergate/test/apiserver"
	"github.com/rendergate/rendergate/test/check"
)

func TestHandEditsAreFoundHoweverTheObjectsWereApplied(t *testing.T) {
	for name, flags := range map[string][]string{
		"kubectl client-side": {"--server-side=false"},
		"kubectl server-side": {"--server-side"},
		"Argo CD client-side": {"--field-manager=argocd-controller"},
		"Argo CD server-side": {"--server-side", "--field-manager=argocd-controller"},
		"Flux":                {"--server-side", "--field-manager=kustomize-controller"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := applied(t, web, flags...)
			if fresh := s.want(); fresh.Checked != 3 || fresh.ReadOnly || len(fresh.NotCompared) > 0 {
				t.Errorf("freshly applied: %+v", fresh)
			}
			s.kubectl("scale deployment/web --replicas=5")
			s.kubectl("set image deployment/web web=web:2")
			s.kubectl("set env deployment/web DEBUG=1 A-")
			s.kubectl("label deployment/web oncall=yes")
			s.kubectl("patch deployment/web -p", `{"spec": {"template": {"spec": {"automountServiceAccountToken": null,
				"tolerations": [{"key": "spot", "operator": "Exists"}, {"key": "gpu", "operator": "Exists"}],
				"containers": [{"name": "debug", "image": "shell"}]}}}}`)
			s.edit("configmap/settings", "s/mode: fast/mode: safe/")
			s.kubectl("delete service/web")
			result := s.want(
				"Deployment spec.replicas changed 2 to 5 by kubectl",
				"Deployment web.image changed web:1 to web:2 by kubectl-set",
				"Deployment web.env[name=DEBUG] added by kubectl-set",
				"Deployment web.env[name=A] removed",
				"Deployment metadata.labels.oncall added by kubectl-label",
				"Deployment pod.automountServiceAccountToken removed",
				"Deployment pod.tolerations[1] added by kubectl-patch",
				"Deployment pod.containers[name=debug] added by kubectl-patch",
				"ConfigMap data.mode changed fast to safe by kubectl-edit",
				"Service missing",
			)
			if _, err := time.Parse(time.RFC3339, result.Objects[2].Fields[0].Time); err != nil {
				t.Error(err)
			}
		})
	}
}

// edit runs the real `kubectl edit`, with sed for an editor.
func (s *scene) edit(target, script string) {
	s.Helper()
	editor := filepath.Join(s.TempDir(), "editor")
	check.NoError(s, os.WriteFile(editor, []byte(`sed '`+script+`' "$1" > "$1.new" && mv "$1.new" "$1"`), 0o600))
	command := s.server.Command(s, "edit", "--validate=false", "--namespace="+s.namespace, target)
	command.Env = append(command.Env, "KUBE_EDITOR=sh "+editor)
	if output, err := command.CombinedOutput(); err != nil {
		s.Fatalf("%v\n%s", err, output)
	}
}

func TestSubtleEditsAreFound(t *testing.T) {
	const container = "/spec/template/spec/containers/0"
	for name, test := range map[string]struct {
		target, patch string
		want          []string
	}{
		"a default overridden": {"deployment", `{"op": "replace", "path": "/spec/strategy/rollingUpdate/maxSurge", "value": 3},
			{"op": "replace", "path": "` + container + `/imagePullPolicy", "value": "Always"}`,
			[]string{"Deployment spec.strategy.rollingUpdate.maxSurge added by kubectl-patch", "Deployment web.imagePullPolicy added by kubectl-patch"}},
		"another strategy": {"deployment", `{"op": "replace", "path": "/spec/strategy", "value": {"type": "Recreate"}}`,
			[]string{"Deployment spec.strategy.type added by kubectl-patch"}},
		"a new probe": {"deployment", `{"op": "add", "path": "` + container + `/livenessProbe", "value": {"httpGet": {"port": 80}}}`,
			[]string{"Deployment web.livenessProbe added by kubectl-patch"}},
		"another kind of probe": {"deployment", `{"op": "replace", "path": "` + container + `/readinessProbe", "value": {"exec": {"command": ["true"]}}}`,
			[]string{"Deployment web.readinessProbe.exec added by kubectl-patch", "Deployment web.readinessProbe.httpGet removed"}},
		"arguments swapped": {"deployment", `{"op": "replace", "path": "` + container + `/args", "value": ["--b", "--a"]}`,
			[]string{"Deployment web.args changed [--a --b] to [--b --a] by kubectl-patch"}},
		"env reordered": {"deployment", `{"op": "move", "from": "` + container + `/env/0", "path": "` + container + `/env/2"}`, nil},
		"a selector narrowed": {"service", `{"op": "add", "path": "/spec/selector/track", "value": "canary"}`,
			[]string{"Service spec.selector.track added by kubectl-patch"}},
		"a service exposed": {"service", `{"op": "replace", "path": "/spec/type", "value": "NodePort"}`,
			[]string{"Service spec.type added by kubectl-patch"}},
	} {
		for _, side := range []string{"--server-side=false", "--server-side=true"} {
			t.Run(name+" "+side, func(t *testing.T) {
				t.Parallel()
				s := applied(t, web, side)
				s.kubectl("patch --type=json "+test.target+"/web -p", "["+test.patch+"]")
				s.want(test.want...)
			})
		}
	}
}

func TestScaleIsFoundWhereTheCommitSetsNoReplicas(t *testing.T) {
	s := applied(t, strings.Replace(web, "  replicas: 2\n", "", 1))
	s.want()
	s.kubectl("scale deployment/web --replicas=5")
	check.Contains(t, strings.Join(describe(s.check()), "\n"), "Deployment spec.replicas added")
}

func TestUnsyncedCommitIsNotBlamedOnAPerson(t *testing.T) {
	for _, side := range []string{"--server-side=false", "--server-side=true"} {
		s := applied(t, web, side, "--field-manager=argocd-controller")
		s.commit(strings.NewReplacer("web:1", "web:2", `        - {name: A, value: "1"}`+"\n", "").Replace(web))
		result := s.want("Deployment web.image changed web:2 to web:1 by argocd-controller", "Deployment web.env[name=A] added by argocd-controller")
		check.Contains(t, result.Objects[0].Fields[0].Note, "not be synced")
		wantNoTrace(t, result, "image: web:1")
	}
}

func TestEditsByOtherMeansAreFound(t *testing.T) {
	edited := strings.Replace(web, "hostNetwork: false", "priorityClassName: high", 1)
	t.Run("applying an edited file", func(t *testing.T) {
		s := applied(t, web, "--server-side=false")
		s.apply(edited, "--server-side=false")
		s.want("Deployment pod.priorityClassName added by kubectl-client-side-apply")
	})
	t.Run("an unknown tool", func(t *testing.T) {
		s := applied(t, web)
		s.kubectl("set env deployment/web DEBUG=1 --field-manager=dashboard")
		s.want("Deployment web.env[name=DEBUG] added by dashboard")
	})
	t.Run("creating it anew", func(t *testing.T) {
		s := newScene(t)
		s.commit(web)
		apiserver.Shared(t).KubectlInput(t, strings.Replace(edited, "env:", "env:\n        - {name: DEBUG}", 1), "create", "--validate=false", "-n", s.namespace, "-f", "-")
		result := s.want("Deployment web.env[name=DEBUG] added by kubectl-create")
		wantLines(t, "not compared", paths(result.NotCompared), "Deployment spec.template.spec.priorityClassName")
	})
	t.Run("with no record of managers", func(t *testing.T) {
		s := applied(t, web)
		s.kubectl("patch deployment/web --type=merge -p", `{"metadata": {"managedFields": [{}]}}`)
		s.want()
		s.kubectl("set env deployment/web DEBUG=1")
		s.want("Deployment web.env[name=DEBUG] added")
	})
}

func TestImmutableFieldIsDrift(t *testing.T) {
	s := applied(t, web)
	s.commit(strings.ReplaceAll(web, "Labels: {app: web}", "Labels: {}, matchExpressions: [{key: app, operator: Exists}]"))
	result := s.check()
	if len(result.Objects) != 1 || len(result.Unchecked) > 0 {
		t.Fatalf("got %+v", result)
	}
	check.Contains(t, result.Objects[0].Note, "spec.selector cannot be changed in place")
}

func TestOneRejectedObjectLeavesTheRestChecked(t *testing.T) {
	s := applied(t, web)
	s.kubectl("label configmap/settings oncall=yes")
	s.commit(strings.Replace(web, "spec: {selector", "spec: {colour: null, shape: '', selector", 1))
	result := s.check()
	wantLines(t, "found", describe(result), "Service unchecked", "ConfigMap metadata.labels.oncall added by kubectl-label")
	check.Contains(t, result.Unchecked[0].Reason, "shape")
}

func TestRepeatedEnvNameIsComparedWithoutADryRun(t *testing.T) {
	s := applied(t, strings.Replace(web, "name: B", "name: A", 1), "--server-side=false")
	s.want()
	s.kubectl("set image deployment/web web=web:2")
	s.want("Deployment web.image changed web:1 to web:2 by kubectl-set")
}

func TestLimitedAccounts(t *testing.T) {
	s := applied(t, web+`--- {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: a}, rules: [{apiGroups: [""], resources: [pods], verbs: [delete]}]}`)
	if result := s.checkAs(s.reader()); !result.ReadOnly || result.Checked != 4 || len(result.NotCompared) > 0 {
		t.Errorf("a reader got %+v", result)
	}
	s.kubectl("patch role/a --type=json -p", `[{"op": "replace", "path": "/rules/0/verbs/0", "value": "get"}]`)
	result := s.checkAs(apiserver.Shared(t).User(t, apiserver.Rule{
		APIGroups: []string{"*"}, Resources: []string{"deployments", "roles", "configmaps"}, Verbs: []string{"get", "patch"},
	}))
	wantLines(t, "without escalate, or any right to services", describe(result), "Service unchecked",
		"Role rules[0].verbs[0] changed delete to get by kubectl-patch")
	check.Contains(t, result.Unchecked[0].Reason, `resources: ["services"], verbs: ["get"]`)
	if !result.ReadOnly || result.Checked != 3 {
		t.Errorf("got %+v", result)
	}
}

func TestAbsentObjects(t *testing.T) {
	s := applied(t, `{apiVersion: v1, kind: ConfigMap, metadata: {name: held, finalizers: [example.com/hold]}}`)
	s.kubectl("delete configmap/held --wait=false")
	s.commit(`{apiVersion: v1, kind: ConfigMap, metadata: {name: held, finalizers: [example.com/hold]}}
--- {apiVersion: v1, kind: Secret, metadata: {name: a, namespace: nowhere}}
--- {apiVersion: absent.example/v1, kind: Gadget, metadata: {name: a}}
--- {apiVersion: policy/v1beta1, kind: PodDisruptionBudget, metadata: {name: a}}
--- {apiVersion: v1, kind: Pod, metadata: {name: test, annotations: {helm.sh/hook: test}}}
--- {apiVersion: v1, kind: ServiceAccount, metadata: {name: sync, annotations: {argocd.argoproj.io/hook: PreSync}}}
--- {apiVersion: batch/v1, kind: Job, metadata: {name: once}, spec: {ttlSecondsAfterFinished: 0}}
--- {apiVersion: batch/v1, kind: Job, metadata: {generateName: each-}}`)
	result := s.want("ConfigMap changed", "Secret missing", "Gadget missing", "PodDisruptionBudget unchecked")
	wantLines(t, "ignored", paths(result.Ignored), "Pod", "ServiceAccount", "Job")
	wantLines(t, "not compared", paths(result.NotCompared), "Job")
}

func TestCheckOnlyReadsAndAsksTwiceAnObject(t *testing.T) {
	s := applied(t, web)
	s.kubectl("set image deployment/web web=web:2")
	before := s.kubectl("get deployments,services,configmaps -o yaml --show-managed-fields")
	var requests atomic.Int32
	c, err := cluster.Open(cluster.Options{Kubeconfig: apiserver.Shared(t).Kubeconfig, OnRequest: func() { requests.Add(1) }})
	check.NoError(t, err)
	const forDiscovery = 3
	pass := cluster.NewPass(c)
	for round := range int32(2) {
		if _, err := drift.Check(t.Context(), pass, s.input); err != nil || requests.Load() != forDiscovery+(round+1)*2*3 {
			t.Errorf("%d requests, %v", requests.Load(), err)
		}
	}
	if after := s.kubectl("get deployments,services,configmaps -o yaml --show-managed-fields"); after != before {
		t.Errorf("the cluster changed:\n%s", after)
	}
	if fresh, _ := object.Parse("commit", []byte(web)); !diff.Equal(fresh[0].Fields(), s.input.Objects[0].Fields()) {
		t.Error("the input changed")
	}
}

func TestNothingToCompareIsAnError(t *testing.T) {
	objects, _ := object.Parse("commit", []byte(web))
	live, _ := cluster.Open(cluster.Options{Kubeconfig: apiserver.Shared(t).Kubeconfig})
	stopped := httptest.NewServer(nil)
	stopped.Close()
	dead, _ := cluster.Open(cluster.Options{KubeconfigData: []byte(`{apiVersion: v1, kind: Config, current-context: a,
  contexts: [{name: a, context: {cluster: a}}], clusters: [{name: a, cluster: {server: "` + stopped.URL + `"}}]}`)})
	for _, test := range []struct {
		cluster cluster.Cluster
		input   drift.Input
		want    string
	}{
		{cluster.Offline(), drift.Input{Objects: objects}, "needs a live cluster"},
		{live, drift.Input{}, "no committed manifests"},
		{live, drift.Input{Objects: objects, Ignore: []settings.IgnoreRule{{}}}, "ignore rule 1"},
		{dead, drift.Input{Objects: objects}, "cannot reach the cluster"},
	} {
		_, err := drift.Check(t.Context(), test.cluster, test.input)
		check.Contains(t, fmt.Sprint(err), test.want)
	}
}
