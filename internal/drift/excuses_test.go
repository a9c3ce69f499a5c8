package drift_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/internal/drift"
	"github.com/rendergate/rendergate/internal/settings"
	"github.com/rendergate/rendergate/test/apiserver"
	"github.com/rendergate/rendergate/test/check"
)

// manyKinds leaves out every field that has a default.
const manyKinds = `
--- {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: all}, rules: [],
  aggregationRule: {clusterRoleSelectors: [{matchLabels: {part: "yes"}}]}}
--- {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: part, labels: {part: "yes"}},
  rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}
--- {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: none}, rules: []}
--- {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: a},
  roleRef: {kind: ClusterRole, name: all}, subjects: [{kind: User, name: a}, {kind: ServiceAccount, name: a, apiGroup: ""}]}
--- {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {selector: {matchLabels: {app: db}},
  template: {metadata: {labels: {app: db}}, spec: {serviceAccountName: a, containers: [{name: db, image: db}],
    volumes: [{name: a, configMap: {name: a}}, {name: b, projected: {sources: [{serviceAccountToken: {path: t}}]}}, {name: c, emptyDir: {}}]}},
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1024Mi}}}}]}}
--- {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: agent}, spec: {selector: {matchLabels: {app: agent}},
  template: {metadata: {labels: {app: agent}}, spec: {hostNetwork: true, volumes: [{name: a, hostPath: {path: /a}}],
    containers: [{name: a, image: a, ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}]}]}}}}
--- {apiVersion: batch/v1, kind: Job, metadata: {name: once}, spec: {template: {metadata: {labels: {a: b}},
  spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}
--- {apiVersion: batch/v1, kind: CronJob, metadata: {name: nightly}, spec: {schedule: "0 0 1 1 *",
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}}}
--- {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: a, resources: {limits: {cpu: 0.5}}}]}}
--- {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: a}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
--- {apiVersion: v1, kind: Service, metadata: {name: outside}, spec: {type: LoadBalancer, clusterIP: "", ports: [{port: 80, nodePort: null}]}}
--- {apiVersion: v1, kind: ServiceAccount, metadata: {name: a}}
--- {apiVersion: v1, kind: Secret, type: kubernetes.io/service-account-token, metadata: {name: a, annotations: {kubernetes.io/service-account.name: a}}}
--- {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: a}, spec: {podSelector: {}, ingress: [{ports: [{port: 80}]}, {}]}}
--- {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: a}, spec: {maxUnavailable: 0, selector: {}}}
--- {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web},
  spec: {minReplicas: 4, maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}
`

func TestControllersRaiseNoAlarm(t *testing.T) {
	t.Parallel()
	own := apiserver.New(t)
	check.NoError(t, own.StartControllers())
	// Both are applied first, since an autoscaler waits 15 seconds before it acts.
	var scenes []*scene
	for _, side := range []string{"false", "true"} {
		s := &scene{T: t, server: own, namespace: side, input: drift.Input{Namespace: side}}
		apart := strings.NewReplacer("name: all", "name: all-"+side, "name: part", "name: part-"+side, "example.com", side+".example.com")
		manifests := web + apart.Replace(manyKinds+
			fmt.Sprintf("--- {apiVersion: v1, kind: Namespace, metadata: {name: %q}}\n---", side)+apiserver.WidgetDefinition+widget)
		s.commit(manifests)
		s.apply(manifests, "--server-side="+side, "--force-conflicts="+side)
		scenes = append(scenes, s)
	}
	for _, s := range scenes {
		apiserver.Eventually(t, func() error {
			ignored := strings.Join(paths(s.check().Ignored), "\n")
			for _, part := range []string{"ClusterRole rules", "Deployment spec.replicas", "Secret data"} {
				if !strings.Contains(ignored, part) {
					return errors.New("the controllers have not set " + part)
				}
			}
			return nil
		})
		wantLines(t, "not compared", paths(s.want().NotCompared))
		wantLines(t, "not compared, read-only", paths(s.checkAs(s.reader()).NotCompared))

		s.kubectl("scale deployment/web --replicas=0")
		s.want("Deployment spec.replicas changed 2 to 0")
	}
}

func TestBookkeepingIsIgnoredAndCounted(t *testing.T) {
	s := newScene(t)
	s.commit(strings.Replace(web, "name: web, labels: {", "name: web, labels: {app.kubernetes.io/instance: release, ", 1))
	s.apply(strings.Replace(web, "name: web, labels: {", `name: web, annotations: {argocd.argoproj.io/tracking-id: a},
  labels: {app.kubernetes.io/instance: application, kustomize.toolkit.fluxcd.io/name: a, `, 1))
	s.kubectl("rollout restart deployment/web")
	s.kubectl("annotate service/web example.com/address=a --field-manager=cloud-controller-manager")
	s.kubectl("autoscale deployment/web --max=9")
	s.kubectl("scale deployment/web --replicas=7")
	wantLines(t, "ignored", paths(s.want().Ignored),
		`Deployment metadata.annotations["argocd.argoproj.io/tracking-id"]`,
		`Deployment metadata.labels["app.kubernetes.io/instance"]`,
		`Deployment metadata.labels["kustomize.toolkit.fluxcd.io/name"]`,
		`Deployment spec.template.metadata.annotations["kubectl.kubernetes.io/restartedAt"]`,
		`Deployment spec.replicas`,
		`Service metadata.annotations["example.com/address"]`)

	s.kubectl("label --overwrite deployment/web app.kubernetes.io/instance=mine")
	s.want(`Deployment metadata.labels["app.kubernetes.io/instance"] changed release to mine by kubectl-label`)
}

func TestCABundleIsDriftOnlyWhereAPersonReplacedARealOne(t *testing.T) {
	certificate := func(text string) string {
		return base64.StdEncoding.EncodeToString([]byte("-----BEGIN CERTIFICATE-----" + text))
	}
	hook := func(name, bundle string) string {
		return fmt.Sprintf(`{name: %s.example.com, sideEffects: None, admissionReviewVersions: [v1],
    clientConfig: {service: {namespace: a, name: a}, caBundle: %s}}`, name, bundle)
	}
	s := applied(t, "{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: bundles},\n  webhooks: ["+
		hook("absent", "null")+", "+hook("placeholder", "Cg==")+", "+hook("renewed", certificate("a"))+", "+hook("replaced", certificate("a"))+"]}")
	for i, manager := range []string{"some-job", "some-job", "cert-manager-cainjector", "kubectl-patch"} {
		s.kubectl("patch validatingwebhookconfiguration/bundles --type=json --field-manager="+manager+" -p",
			fmt.Sprintf(`[{"op": "add", "path": "/webhooks/%d/clientConfig/caBundle", "value": %q}]`, i, certificate("b")))
	}
	result := s.want(fmt.Sprintf("ValidatingWebhookConfiguration webhooks[name=replaced.example.com].clientConfig.caBundle changed %s to %s by kubectl-patch",
		certificate("a"), certificate("b")))
	if len(result.Ignored) != 3 {
		t.Errorf("ignored %v", result.Ignored)
	}
}

func TestIgnoreRules(t *testing.T) {
	s := applied(t, web)
	s.kubectl("patch deployment/web --type=json -p", `[
		{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": "web:2"},
		{"op": "add", "path": "/spec/template/spec/containers/0", "value": {"name": "debug", "image": "shell"}},
		{"op": "add", "path": "/spec/template/spec/nodeSelector", "value": {"a/b": "1", "c": "2"}}]`)
	s.kubectl("annotate deployment/web helm.toolkit.fluxcd.io/driftDetection=disabled")
	s.kubectl("delete service/web configmap/settings")
	s.commit(strings.Replace(web, "{name: settings}", "{name: settings, labels: {helm.toolkit.fluxcd.io/driftDetection: disabled}}", 1))
	everything := []string{""}
	s.input.Ignore = []settings.IgnoreRule{
		{Target: &settings.IgnoreTarget{Kind: "Service|Pod", Version: "v1", Namespace: "ns.*"}, Paths: everything},
		{Target: &settings.IgnoreTarget{Group: "apps", LabelSelector: "app in (web)"}, Paths: []string{"/spec/template/spec/containers/0/image"}},
		{Paths: []string{"/spec/template/spec/nodeSelector/a~1b"}},
		{Target: &settings.IgnoreTarget{Name: "we"}, Paths: everything},
		{Target: &settings.IgnoreTarget{AnnotationSelector: "team"}, Paths: everything},
	}
	result := s.want(
		"Deployment pod.containers[name=debug] added by kubectl-patch",
		"Deployment pod.nodeSelector.c added by kubectl-patch",
		`Deployment metadata.annotations["helm.toolkit.fluxcd.io/driftDetection"] added by kubectl-annotate`)
	wantLines(t, "ignored", paths(result.Ignored), "Service", "ConfigMap",
		"Deployment spec.template.spec.containers[name=web].image", `Deployment spec.template.spec.nodeSelector["a/b"]`)
}

func TestBadIgnoreRulesAreNamed(t *testing.T) {
	good := []string{"/spec"}
	for want, rule := range map[string]settings.IgnoreRule{
		"has no paths":              {},
		`"spec.replicas" is not`:    {Paths: []string{"spec.replicas"}},
		`"/a~b" is not`:             {Paths: []string{"/a~b"}},
		`"/" is not`:                {Paths: []string{"/"}},
		"target.name":               {Paths: good, Target: &settings.IgnoreTarget{Name: "*"}},
		"target.kind":               {Paths: good, Target: &settings.IgnoreTarget{Kind: "a)|(b"}},
		"target.labelSelector":      {Paths: good, Target: &settings.IgnoreTarget{LabelSelector: "a: b"}},
		"target.annotationSelector": {Paths: good, Target: &settings.IgnoreTarget{AnnotationSelector: "="}},
	} {
		check.Contains(t, fmt.Sprint(drift.ValidateRules([]settings.IgnoreRule{{Paths: good}, rule})), "ignore rule 2", want)
	}
}
