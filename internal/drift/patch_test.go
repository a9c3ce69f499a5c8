package drift_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/test/apiserver"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/tool"
)

// stage is a kustomization that renames its base's objects and sets their namespace.
type stage struct {
	*scene
	dir string
}

func appliedStage(t *testing.T, base, generators string) stage {
	s := stage{scene: newScene(t), dir: t.TempDir()}
	s.write("base/all.yaml", base)
	s.write("base/kustomization.yaml", "resources: [all.yaml]\n"+generators)
	s.write("kustomization.yaml", "resources: [base]\nnamePrefix: prod-\nnamespace: "+s.namespace+"\npatches: [{path: drift.yaml}]\n")
	s.write("drift.yaml", "# nothing yet\n")
	s.apply(s.build())
	return s
}

func (s stage) write(name, content string) {
	path := filepath.Join(s.dir, name)
	check.NoError(s, os.MkdirAll(filepath.Dir(path), 0o755))
	check.NoError(s, os.WriteFile(path, []byte(content), 0o600))
}

// build commits what the real kustomize renders.
func (s stage) build() string {
	s.Helper()
	output, err := exec.Command(tool.Path(s, "kustomize"), "build", s.dir).CombinedOutput()
	if err != nil {
		s.Fatalf("%v\n%s", err, output)
	}
	s.commit(string(output))
	return string(output)
}

// closeLoop saves the patch into the stage, and wants no drift afterwards.
func (s stage) closeLoop() (patch string) {
	s.Helper()
	result := s.check()
	if len(result.Objects) == 0 {
		s.Fatal("there is no drift to patch")
	}
	text, err := result.Patch(func(id object.ID) object.ID {
		id.Name, _, _ = strings.Cut(strings.TrimPrefix(id.Name, "prod-"), "-")
		id.Namespace = ""
		return id
	})
	check.NoError(s, err)
	s.Logf("patch:\n%s", text)
	s.write("drift.yaml", string(text))
	if rendered := s.build(); strings.Contains(rendered, "$patch") {
		s.Errorf("a directive reached the output:\n%s", rendered)
	}
	s.want()
	return string(text)
}

func TestPatchClosesTheLoopAndKeepsTheOrder(t *testing.T) {
	t.Parallel()
	s := appliedStage(t, web+"---\n{apiVersion: v1, kind: ServiceAccount, metadata: {name: a}}", "")
	s.kubectl("scale deployment/prod-web --replicas=5")
	s.kubectl("set image deployment/prod-web web=web:2")
	s.kubectl("set env deployment/prod-web A- B=on LAST=$(POD)")
	s.kubectl("label deployment/prod-web oncall=yes app-")
	s.kubectl("patch deployment/prod-web --type=json -p", `[
		{"op": "add", "path": "/spec/template/spec/containers/-", "value": {"name": "debug", "image": "shell"}},
		{"op": "add", "path": "/spec/template/spec/containers/0/args/1", "value": "--new"},
		{"op": "remove", "path": "/spec/template/spec/containers/0/resources/limits/cpu"},
		{"op": "remove", "path": "/spec/template/spec/tolerations"}]`)
	s.kubectl("patch configmap/prod-settings -p", `{"data": {"mode": "true", "count": "010", "script": "cd ${HOME}\ntwo\n"}}`)
	s.kubectl("delete service/prod-web serviceaccount/prod-a")
	check.Contains(t, s.closeLoop(), "`images:` entry", "`replicas:` entry")

	var order []string
	for _, o := range s.input.Objects {
		for _, container := range object.List(o.Fields(), "spec", "template", "spec", "containers") {
			order = append(order, object.Text(container.(map[string]any), "name"))
			for _, variable := range object.List(container.(map[string]any), "env") {
				order = append(order, object.Text(variable.(map[string]any), "name"))
			}
		}
	}
	wantLines(t, "order", []string{strings.Join(order, " ")}, "web B POD LAST debug")
}

func TestPatchClosesTheLoopForAwkwardLists(t *testing.T) {
	const pod, container = "/spec/template/spec", "/spec/template/spec/containers/0"
	base := strings.Replace(web, "      containers:\n      - name: web\n", `      imagePullSecrets: [{name: one}, {name: two}]
      volumes: [{name: a, emptyDir: {}}, {name: b, emptyDir: {}}]
      containers:
      - name: web
        volumeMounts: [{name: a, mountPath: /a}, {name: b, mountPath: /b}]
`, 1)
	for name, test := range map[string][2]string{
		"a port's number":        {"service", `{"op": "replace", "path": "/spec/ports/0/port", "value": 81}`},
		"a port's protocol":      {"service", `{"op": "add", "path": "/spec/ports/-", "value": {"name": "dns", "port": 80, "protocol": "UDP"}}`},
		"a port's target":        {"service", `{"op": "replace", "path": "/spec/ports/0/targetPort", "value": "http"}`},
		"a container port":       {"deployment", `{"op": "replace", "path": "` + container + `/ports/0/containerPort", "value": 81}`},
		"a mount's path":         {"deployment", `{"op": "replace", "path": "` + container + `/volumeMounts/1/mountPath", "value": "/c"}`},
		"a second mount":         {"deployment", `{"op": "add", "path": "` + container + `/volumeMounts/-", "value": {"name": "a", "mountPath": "/c"}}`},
		"a volume's source":      {"deployment", `{"op": "replace", "path": "` + pod + `/volumes/1", "value": {"name": "b", "hostPath": {"path": "/"}}}`},
		"a pull secret removed":  {"deployment", `{"op": "remove", "path": "` + pod + `/imagePullSecrets/0"}`},
		"all env removed":        {"deployment", `{"op": "remove", "path": "` + container + `/env"}`},
		"a name to a number":     {"deployment", `{"op": "replace", "path": "` + container + `/readinessProbe/httpGet/port", "value": 80}`},
		"a reference to a value": {"deployment", `{"op": "replace", "path": "` + container + `/env/2", "value": {"name": "POD", "value": "1"}}`},
		"another strategy":       {"deployment", `{"op": "replace", "path": "/spec/strategy", "value": {"type": "Recreate"}}`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := appliedStage(t, base, "")
			s.kubectl("patch --type=json "+test[0]+"/prod-web -p", "["+test[1]+"]")
			s.closeLoop()
		})
	}
}

func TestPatchClosesTheLoopForCustomResources(t *testing.T) {
	t.Parallel()
	s := appliedStage(t, apiserver.WidgetDefinition+widget, "")
	s.want()
	s.kubectl("patch widget/prod-gear --type=merge -p", `{"spec": {"size": 2, "shape": "square", "old": null, "colour": "red",
		"ports": [{"name": "b", "port": 3}, {"name": "c"}], "steps": [{"run": "z", "fast": true}]}}`)
	s.kubectl("patch crd/widgets.example.com --type=json -p", `[{"op": "add", "path": "/spec/versions/0/schema/openAPIV3Schema/description", "value": "a"}]`)
	s.closeLoop()
}

func TestPatchKeepsReferencesToGeneratedObjectsAlive(t *testing.T) {
	t.Parallel()
	s := appliedStage(t, strings.Replace(web, "        args:", "        envFrom: [{configMapRef: {name: tuning}}]\n        args:", 1),
		"configMapGenerator: [{name: tuning, literals: [a=b]}]")
	s.kubectl("patch deployment/prod-web --type=json -p",
		`[{"op": "add", "path": "/spec/template/spec/containers/0/envFrom/-", "value": {"secretRef": {"name": "extra"}}}]`)
	check.Contains(t, s.closeLoop(), "name: tuning\n")
}

func TestPatchKeepsClusterTextInComments(t *testing.T) {
	s := newScene(t)
	s.commit(`{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: "a\nkind: Pod"}}`)
	patch, err := s.check().Patch(nil)
	check.NoError(t, err)
	if objects, err := object.Parse("patch", patch); err != nil || len(objects) != 1 || strings.Contains(string(patch), "\nkind: Pod") {
		t.Errorf("%v in:\n%s", err, patch)
	}
}
