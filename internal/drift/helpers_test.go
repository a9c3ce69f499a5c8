package drift_test

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/drift"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/test/apiserver"
	"github.com/rendergate/rendergate/test/check"
)

var namespaces atomic.Int32

func TestMain(m *testing.M) { os.Exit(apiserver.Run(m)) }

// scene is some manifests, applied to a namespace of their own.
type scene struct {
	*testing.T
	server    *apiserver.Server
	namespace string
	input     drift.Input
}

func newScene(t *testing.T) *scene {
	server := apiserver.Shared(t)
	namespace := fmt.Sprintf("ns%d", namespaces.Add(1))
	created := &core.Namespace{ObjectMeta: meta.ObjectMeta{Name: namespace}}
	if _, err := kubernetes.NewForConfigOrDie(server.Config).CoreV1().Namespaces().Create(t.Context(), created, meta.CreateOptions{}); err != nil {
		t.Fatal(err)
	}
	return &scene{T: t, server: server, namespace: namespace, input: drift.Input{Namespace: namespace}}
}

// applied commits manifests and applies them, by default as Argo CD does server-side.
func applied(t *testing.T, manifests string, flags ...string) *scene {
	t.Helper()
	s := newScene(t)
	s.commit(manifests)
	s.apply(manifests, flags...)
	return s
}

func (s *scene) commit(manifests string) {
	s.Helper()
	var err error
	if s.input.Objects, err = object.Parse("commit", []byte(manifests)); err != nil {
		s.Fatal(err)
	}
}

func (s *scene) apply(manifests string, flags ...string) {
	s.Helper()
	if len(flags) == 0 {
		flags = []string{"--server-side", "--field-manager=argocd-controller"}
	}
	s.server.Apply(s, manifests, append(slices.Clip(flags), "--namespace="+s.namespace)...)
}

// kubectl splits command at spaces, and passes the rest as it is.
func (s *scene) kubectl(command string, rest ...string) string {
	s.Helper()
	return s.server.Kubectl(s, slices.Concat([]string{"--namespace=" + s.namespace}, strings.Fields(command), rest)...)
}

func (s *scene) checkAs(kubeconfig string) *drift.Result {
	s.Helper()
	c, err := cluster.Open(cluster.Options{Kubeconfig: kubeconfig})
	check.NoError(s, err)
	result, err := drift.Check(s.Context(), c, s.input)
	check.NoError(s, err)
	return result
}

func (s *scene) check() *drift.Result {
	s.Helper()
	return s.checkAs(s.server.Kubeconfig)
}

var sharedReader atomic.Value

func (s *scene) reader() string {
	if s.server != apiserver.Shared(s) {
		return s.server.User(s, apiserver.ReadOnly())
	}
	if sharedReader.Load() == nil {
		sharedReader.Store(s.server.User(s, apiserver.ReadOnly()))
	}
	return sharedReader.Load().(string)
}

// want checks that a dry run and a read-only account both find just these
// differences, and gives the dry run's result.
func (s *scene) want(lines ...string) *drift.Result {
	s.Helper()
	full, readOnly := s.check(), s.checkAs(s.reader())
	wantLines(s.T, "with a dry run", describe(full), lines...)
	wantLines(s.T, "read-only", describe(readOnly), lines...)
	return full
}

func wantLines(t *testing.T, what string, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Errorf("%s:\n  %s\nwant:\n  %s", what, strings.Join(got, "\n  "), strings.Join(want, "\n  "))
	}
}

// describe shortens the pod template's path to "pod", and its web container's to "web".
func describe(result *drift.Result) []string {
	short := strings.NewReplacer("spec.template.spec.containers[name=web]", "web", "spec.template.spec", "pod")
	var lines []string
	for _, o := range result.Objects {
		if len(o.Fields) == 0 {
			lines = append(lines, o.Kind+" "+o.Change)
		}
		for _, field := range o.Fields {
			line := o.Kind + " " + short.Replace(field.Path) + " " + field.Change
			switch {
			case field.Hidden:
				line += " (hidden)"
			case field.Change == "changed" && field.Diff == "":
				line += fmt.Sprintf(" %v to %v", field.Old, field.New)
			}
			if field.Manager != "" {
				line += " by " + field.Manager
			}
			lines = append(lines, line)
		}
	}
	for _, unchecked := range result.Unchecked {
		lines = append(lines, strings.Fields(unchecked.Object)[0]+" unchecked")
	}
	return lines
}

func paths(omissions []drift.Omission) []string {
	var lines []string
	for _, omission := range omissions {
		lines = append(lines, strings.TrimSpace(strings.Fields(omission.Object)[0]+" "+omission.Path))
	}
	return lines
}

// wantNoTrace looks in the result and in its patch.
func wantNoTrace(t *testing.T, result *drift.Result, secrets ...string) {
	t.Helper()
	report, err := json.Marshal(result)
	check.NoError(t, err)
	patch, err := result.Patch(nil)
	check.NoError(t, err)
	for _, secret := range secrets {
		if shown := string(report) + string(patch); strings.Contains(shown, secret) {
			t.Errorf("%q is shown:\n%s", secret, shown)
		}
	}
}

const web = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, labels: {app: web}, creationTimestamp: null}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}, annotations: {}}
    spec:
      hostNetwork: false
      automountServiceAccountToken: false
      tolerations: [{key: spot, operator: Exists}]
      containers:
      - name: web
        image: web:1
        args: [--a, --b]
        env:
        - {name: A, value: "1"}
        - {name: B, value: ""}
        - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        ports: [{name: http, containerPort: 80}]
        resources: {limits: {cpu: 1000m, memory: 1024Mi}}
        readinessProbe: {httpGet: {port: http}, initialDelaySeconds: 0}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {selector: {app: web}, ports: [{name: http, port: 80}]}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {mode: fast, script: "echo ${HOME}\nexit 0\n"}
`

const widget = `
---
apiVersion: example.com/v1
kind: Widget
metadata: {name: gear}
spec: {size: 1, shape: {round: true}, old: x, ports: [{name: a, port: 1}, {name: b, port: 2}], steps: [{run: x}, {run: z}]}
`
