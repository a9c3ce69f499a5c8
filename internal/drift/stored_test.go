package drift_test

import (
	"strings"
	"testing"

	"github.com/rendergate/rendergate/test/check"
)

// eachWay runs a test for each way of applying. Its scene's want also asks a read-only account.
func eachWay(t *testing.T, manifests string, test func(s *scene, flags []string)) {
	for name, flags := range map[string][]string{"client-side": {"--server-side=false"}, "server-side": {"--server-side"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(applied(t, manifests, flags...), flags)
		})
	}
}

const storedOtherwise = `
--- {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: none}, rules: null}
--- {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: none}, subjects: null, roleRef: {apiGroup: "", kind: Role, name: none}}
--- {apiVersion: v1, kind: ConfigMap, metadata: {name: some, labels: {blank: null, a: b}, annotations: {blank: null}}, data: {blank: null, a: b}}
--- {apiVersion: v1, kind: ConfigMap, metadata: {name: only, labels: {blank: null}}, data: {blank: null}}
--- {apiVersion: v1, kind: Secret, metadata: {name: blank}, data: {a: null, both: null}, stringData: {b: null, both: x}}
--- {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web, blank: null}, ports: [{port: 80, targetPort: 0}],
  sessionAffinity: None, sessionAffinityConfig: {clientIP: {timeoutSeconds: 60}}}}
--- {apiVersion: v1, kind: ResourceQuota, metadata: {name: a}, spec: {hard: {limits.cpu: 1.0005}}}
--- {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}}, template: {
  metadata: {labels: {app: web, blank: null}, annotations: {blank: null}},
  spec: {nodeSelector: {blank: null}, volumes: [{name: scratch, emptyDir: null}], securityContext: null,
    containers: [{name: web, image: web, env: null, resources: {requests: {cpu: 0.0125, memory: 0.1Gi, ephemeral-storage: null}}}]}}}}
`

func TestWhatTheServerStoresInAnotherFormIsNoDrift(t *testing.T) {
	eachWay(t, storedOtherwise, func(s *scene, flags []string) {
		s.want()
		s.apply(storedOtherwise, flags...)
		s.want()

		s.kubectl("patch role/none --type=merge -p", `{"rules": [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]}`)
		s.kubectl("patch configmap/some -p", `{"data": {"blank": "filled"}}`)
		s.kubectl("patch service/web -p", `{"spec": {"ports": [{"port": 80, "targetPort": 81}]}}`)
		s.kubectl("set resources deployment/web --requests=cpu=14m")
		for _, account := range []string{s.server.Kubeconfig, s.reader()} {
			found := describe(s.checkAs(account))
			check.Equal(s, strings.Join(found, "\n"), len(found), 4)
			check.Contains(s, strings.Join(found, "\n"), "Role rules", "data.blank changed  to filled", "targetPort", "to 14m")
		}
	})
}

func TestAKeyThatWasDroppedFromStringDataAndStaysLiveIsDrift(t *testing.T) {
	secret := func(data string) string {
		return "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {" + data + "}}"
	}
	eachWay(t, secret("kept: a, dropped: b"), func(s *scene, flags []string) {
		s.commit(secret("kept: a"))
		s.apply(secret("kept: a"), flags...)
		for _, account := range []string{s.server.Kubeconfig, s.reader()} {
			found := describe(s.checkAs(account))
			check.Equal(s, "differences", len(found), 1)
			check.Contains(s, found[0], "Secret data.dropped added (hidden)")
		}
		s.kubectl("patch secret/db --type=json -p", `[{"op": "remove", "path": "/data/dropped"}]`)
		s.want()
	})
}

func TestAControllersKeyInASelectorIsIgnored(t *testing.T) {
	const hash = `{"metadata": {"annotations": {"argo-rollouts.argoproj.io/managed-by-rollouts": "web"}}, "spec": {"selector": {"rollouts-pod-template-hash": "7d9f"}}}`
	eachWay(t, web, func(s *scene, _ []string) {
		s.kubectl("patch service/web --field-manager=rollouts-controller -p", hash)
		check.Contains(s, strings.Join(paths(s.want().Ignored), "\n"), "rollouts-pod-template-hash")

		s.kubectl("patch service/web -p", `{"spec": {"selector": {"track": "canary"}}}`)
		wantNoTrace(s.T, s.want("Service spec.selector.track added by kubectl-patch"), "7d9f")
		// The controller now owns the whole selector, and with it the person's key.
		s.kubectl("patch service/web --field-manager=rollouts-controller -p", strings.Replace(hash, "7d9f", "8e0a", 1))
		s.want("Service spec.selector.track added by rollouts-controller")
	})
}

func TestArgoCDsOwnKeysAreIgnored(t *testing.T) {
	const secrets = `{apiVersion: v1, kind: Secret, metadata: {name: argocd-secret}, type: Opaque}
--- {apiVersion: v1, kind: Secret, metadata: {name: other}, type: Opaque}`
	eachWay(t, secrets, func(s *scene, _ []string) {
		const keys = `{"stringData": {"server.secretkey": "a"}}`
		s.kubectl("patch secret/argocd-secret --field-manager=argocd-server -p", keys)
		wantLines(s.T, "ignored", paths(s.want().Ignored), `Secret data["server.secretkey"]`)

		s.kubectl("patch secret/other --field-manager=argocd-server -p", keys)
		s.kubectl("patch secret/argocd-secret -p", `{"stringData": {"mine": "a"}}`)
		s.want(`Secret data["server.secretkey"] added (hidden) by argocd-server`, "Secret data.mine added (hidden) by kubectl-patch")
	})
}

func TestAnOrderThatHasMeaningIsCompared(t *testing.T) {
	const ordered = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {initContainers: [{name: wait, image: a}, {name: migrate, image: a}],
  containers: [{name: web, image: a, env: [{name: A, value: a}, {name: B, value: $(A)}, {name: C, value: $$(A)}]}]}}}}`
	const pod, env = "/spec/template/spec", "/spec/template/spec/containers/0/env"
	eachWay(t, ordered, func(s *scene, _ []string) {
		moveToFront := func(list, index string) {
			s.kubectl("patch deployment/web --type=json -p", `[{"op": "move", "from": "`+list+"/"+index+`", "path": "`+list+`/0"}]`)
		}
		moveToFront(env, "2")
		s.kubectl("patch deployment/web --type=json --field-manager=sidecar-injector -p",
			`[{"op": "add", "path": "`+pod+`/initContainers/1", "value": {"name": "proxy", "image": "a"}}]`)
		s.want()

		moveToFront(env, "2")
		moveToFront(pod+"/initContainers", "2")
		result := s.want("Deployment web.env changed [A B C] to [B C A]", "Deployment pod.initContainers changed [wait migrate] to [migrate wait]")
		check.Contains(s, string(check.Value(result.Patch(nil))(s)), "initContainers:\n      - image: a\n", "$patch: replace")
	})
}
