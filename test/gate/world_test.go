// Package gate_test runs promote, verify, diff and drift as a user would.
package gate_test

import (
	"fmt"
	"hash/crc32"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/step"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
	"github.com/rendergate/rendergate/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

type files = map[string]string

const (
	stage      = harness.Stage
	values     = stage + "/values.yaml"
	templates  = harness.ChartDir + "templates/"
	out        = "rendered/prod"
	lockFile   = out + "/.rendergate.lock"
	deployment = out + "/shop-deployment-web.yaml"
	settings   = out + "/shop-configmap-web.yaml"
)

// chart has a field and a whole object that depend on the ConfigMap sizing.
func chart() files {
	return files{
		"values.yaml": "greeting: hello\nextra: false\n",
		"templates/deployment.yaml": `apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: {{ lookup "v1" "ConfigMap" .Release.Namespace "sizing" | dig "data" "replicas" "1" }}
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
      - name: web
        image: web:1
        env:
        - {name: GREETING, value: {{ .Values.greeting | quote }}}
`,
		"templates/configmap.yaml": configMap("", "web", "colour: blue"),
		"templates/extra.yaml": `{{- if or .Values.extra (lookup "v1" "ConfigMap" .Release.Namespace "sizing" | dig "data" "extra" "") }}
` + configMap("", "extra", "a: b") + "{{- end }}\n",
	}
}

func app(namespace string) files {
	all := harness.App(namespace, chart())
	all["web/base/kustomization.yaml"] += "namespace: " + namespace + "\n"
	return all
}

func configMap(namespace, name, data string) string {
	if namespace != "" {
		namespace = "  namespace: " + namespace + "\n"
	}
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\n" + namespace + "data:\n  " + data + "\n"
}

func with(base files, more ...files) files {
	merged := maps.Clone(base)
	for _, each := range more {
		maps.Copy(merged, each)
	}
	return merged
}

// world is a checkout of the app, and where its stage goes and looks things up.
type world struct {
	*harness.Repo
	namespace string
	// snapshot is empty for a live cluster.
	snapshot       string
	cluster, where []string
}

func sources(more ...files) files { return with(app("shop"), more...) }

func newWorld(t *testing.T, more ...files) *world {
	t.Helper()
	return worldIn(t, harness.NewRepo(t, sources(more...)).Dir)
}

func worldIn(t *testing.T, dir string) *world {
	t.Helper()
	w := &world{Repo: harness.In(t, dir), namespace: "shop", snapshot: t.TempDir(), where: []string{"--out", out}}
	w.cluster = []string{"--snapshot", w.snapshot}
	w.size(`replicas: "2"`)
	return w
}

// liveWorld has a namespace of its own in the real cluster.
func liveWorld(t *testing.T, more ...files) *world {
	t.Helper()
	namespace := fmt.Sprintf("shop-%x", crc32.ChecksumIEEE([]byte(t.Name()+t.TempDir())))
	server := harness.Cluster(t)
	server.Apply(t, "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: "+namespace+"\n---\n"+configMap(namespace, "sizing", `replicas: "2"`))
	return &world{
		Repo: harness.NewRepo(t, with(app(namespace), more...)), namespace: namespace,
		cluster: []string{"--kubeconfig", server.Kubeconfig}, where: []string{"--out", out},
	}
}

func (w *world) size(data string) {
	w.T.Helper()
	if w.snapshot == "" {
		harness.Cluster(w.T).Apply(w.T, configMap(w.namespace, "sizing", data))
		return
	}
	gitserver.Write(w.T, w.snapshot, files{"sizing.yaml": configMap(w.namespace, "sizing", data)})
}

func (w *world) args(command string, more ...string) []string {
	return slices.Concat([]string{command, stage}, w.where, w.cluster, more)
}

func (w *world) run(status int, command string, more ...string) harness.Outcome {
	w.T.Helper()
	return w.Run(status, w.args(command, more...)...)
}

func (w *world) result(status int, command string, more ...string) step.StageResult {
	w.T.Helper()
	return w.JSON(status, w.args(command, more...)...).Stages[0]
}

// promote expects a new commit.
func (w *world) promote(more ...string) step.StageResult {
	w.T.Helper()
	result := w.result(0, "promote", more...)
	check.Equal(w.T, "the promotion's result", result.Verdict, step.Promoted)
	return result
}

// refuses expects exit status 2, and the repository as it was.
func (w *world) refuses(command string, more ...string) harness.Outcome {
	w.T.Helper()
	before := w.state()
	outcome := w.run(2, command, more...)
	check.Equal(w.T, "the repository after a refusal", w.state(), before)
	return outcome
}

func (w *world) state() string {
	w.T.Helper()
	return w.Git("show-ref", "--head") + w.Git("status", "--porcelain=v2", "--untracked-files=all") + w.Git("diff")
}

// fix runs the printed command in a real shell, and expects verify to pass afterwards.
func (w *world) fix(result step.StageResult, verifyFlags ...string) {
	w.T.Helper()
	script := `rendergate() { printf '%s\0' "$@"; }; ` + result.Fix
	words, err := exec.Command("sh", "-c", script).Output()
	check.NoError(w.T, err)
	w.Run(0, strings.Split(strings.TrimSuffix(string(words), "\x00"), "\x00")...)
	w.run(0, "verify", verifyFlags...)
}

// apply puts the committed manifests into the real cluster.
func (w *world) apply(flags ...string) {
	w.T.Helper()
	var documents []string
	for _, name := range w.tree("HEAD", out) {
		if strings.HasSuffix(name, ".yaml") {
			documents = append(documents, w.Read(out+"/"+name))
		}
	}
	harness.Cluster(w.T).Apply(w.T, strings.Join(documents, "---\n"), flags...)
}

func (w *world) kubectl(args ...string) string {
	w.T.Helper()
	return harness.Cluster(w.T).Kubectl(w.T, append([]string{"--namespace", w.namespace}, args...)...)
}

func (w *world) tree(revision, dir string) []string {
	w.T.Helper()
	return strings.Fields(w.Git("ls-tree", "-r", "--name-only", revision+":"+dir))
}

// replace edits a file of the work tree.
func (w *world) replace(name, old, now string) {
	w.T.Helper()
	text := w.Read(name)
	if !strings.Contains(text, old) {
		w.T.Fatalf("%s lacks %q:\n%s", name, old, text)
	}
	w.Write(files{name: strings.Replace(text, old, now, 1)})
}

func (w *world) remove(name string) {
	w.T.Helper()
	check.NoError(w.T, os.RemoveAll(filepath.Join(w.Dir, name)))
}

func (w *world) isSound() {
	w.T.Helper()
	gitserver.Fsck(w.T, w.Dir)
	check.Equal(w.T, "git status", w.Git("status", "--porcelain"), "")
}

// blames sums up differences as "Kind name change: cause (subject), ...".
func blames(result step.StageResult) []string {
	var lines []string
	for _, change := range result.Differences {
		var causes []string
		for _, cause := range change.Causes {
			causes = append(causes, cause.Kind+" ("+cause.Subject+")")
		}
		lines = append(lines, fmt.Sprintf("%s %s %s: %s", change.Kind, change.Name, change.Change, strings.Join(causes, ", ")))
	}
	return lines
}

// changed sums up changes as "Kind name change path...".
func changed(changes []step.ObjectChange) []string {
	var lines []string
	for _, change := range changes {
		line := change.Kind + " " + change.Name + " " + change.Change
		for _, field := range change.Fields {
			line += " " + field.Path
		}
		lines = append(lines, line)
	}
	return lines
}

// cases runs subtests in parallel.
func cases[T any](t *testing.T, all map[string]T, run func(*testing.T, T)) {
	t.Helper()
	for name, each := range all {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(t, each)
		})
	}
}
