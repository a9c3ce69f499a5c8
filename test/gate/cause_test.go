package gate_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/internal/output"
	"github.com/rendergate/rendergate/step"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
	"github.com/rendergate/rendergate/test/harness"
)

func TestAClusterThatChangesAfterThePromotionFailsVerify(t *testing.T) {
	t.Parallel()
	w := liveWorld(t)
	w.promote()
	w.apply()
	w.run(0, "verify").Says("live cluster")
	before, sizing := w.state(), "ConfigMap "+w.namespace+"/sizing"

	w.size(`replicas: "5"`)
	w.run(1, "verify").Says("Deployment " + w.namespace + "/web spec.replicas: 2 -> 5, because " + sizing +
		" changed in the cluster (read by web/templates/deployment.yaml)")
	w.run(1, "verify", "--output", "markdown").Says("spec.replicas", sizing)
	check.Equal(t, "the repository after verify", w.state(), before)

	w.size(`{replicas: "2", extra: "yes"}`)
	result := w.result(1, "verify")
	check.Equal(t, "an object that starts appearing", blames(result), []string{"ConfigMap extra added: cluster (" + sizing + ")"})
	check.Equal(t, "its template", result.Differences[0].Causes[0].Template, "web/templates/extra.yaml")
	w.fix(result)

	w.kubectl("delete", "configmap", "sizing")
	result = w.result(1, "verify")
	check.Equal(t, "an object that stops appearing", blames(result), []string{
		"ConfigMap extra removed: cluster (" + sizing + ")", "Deployment web changed: cluster (" + sizing + ")",
	})
	check.Contains(t, result.Differences[0].Causes[0].Message, "was deleted from the cluster")
	w.fix(result)
}

func TestAClusterThatChangesBetweenTheTwoRendersStopsThePromotion(t *testing.T) {
	t.Parallel()
	w := liveWorld(t)
	var asked atomic.Int32
	w.cluster = []string{"--kubeconfig", harness.Kubeconfig(t, files{"prod": harness.Proxy(t, func(r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/configmaps/sizing") && asked.Add(1) == 2 {
			w.size(`replicas: "7"`)
		}
	})})}
	before, objects := w.state(), w.Git("count-objects", "-v")
	result := w.result(1, "promote")
	check.Equal(t, "the cause", blames(result), []string{"Deployment web changed: cluster (ConfigMap " + w.namespace + "/sizing)"})
	check.Equal(t, "the field", result.Differences[0].Fields, []step.FieldChange{{Path: "spec.replicas", Change: "changed", Old: 2.0, New: 7.0}})
	check.Equal(t, "the commit", result.Commit, w.Head())
	check.Equal(t, "the repository", w.state()+w.Git("count-objects", "-v"), before+objects)
	check.Equal(t, "requests for the object", asked.Load(), 2)
	w.fix(result)
}

func TestASourceThatChangesBetweenTheTwoRendersStopsThePromotion(t *testing.T) {
	t.Parallel()
	w := liveWorld(t)
	w.cluster = []string{"--kubeconfig", harness.Kubeconfig(t, files{"prod": harness.Proxy(t, func(r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/configmaps/sizing") {
			w.Write(files{templates + "configmap.yaml": configMap("", "web", "colour: red")})
		}
	})})}
	head := w.Head()
	check.Equal(t, "the cause", blames(w.result(1, "promote")), []string{"ConfigMap web changed: source (" + templates + "configmap.yaml)"})
	check.Equal(t, "the branch", w.Head(), head)
}

func TestEachDifferenceHasItsCauseAndAFixThatWorks(t *testing.T) {
	t.Parallel()
	type edit struct {
		make func(*world)
		want []string
	}
	adding := func(name, text, want string) edit {
		return edit{func(w *world) { w.Write(files{out + "/" + name: text}) }, []string{want + ": hand edit (" + out + "/" + name + ")"}}
	}
	cases(t, map[string]edit{
		"new values": {func(w *world) { w.Write(files{values: "greeting: hi\n"}) }, []string{"Deployment web changed: source (" + values + ")"}},
		"two templates": {func(w *world) {
			w.replace(templates+"configmap.yaml", "blue", "red")
			w.replace(templates+"deployment.yaml", "web:1", "web:2")
		}, []string{"ConfigMap web changed: source (" + templates + "configmap.yaml)", "Deployment web changed: source (" + templates + "deployment.yaml)"}},
		"a deleted template": {func(w *world) { w.remove(templates + "configmap.yaml") }, []string{"ConfigMap web removed: source (" + templates + "configmap.yaml)"}},
		"an edited file":     {func(w *world) { w.replace(deployment, "replicas: 2", "replicas: 9") }, []string{"Deployment web changed: hand edit (" + deployment + ")"}},
		"a number made text": {func(w *world) { w.replace(deployment, "replicas: 2", `replicas: "2"`) }, []string{"Deployment web changed: hand edit (" + deployment + ")"}},
		"a removed file":     {func(w *world) { w.remove(settings) }, []string{"ConfigMap web added: hand edit (" + settings + ")"}},
		"an emptied file":    {func(w *world) { w.Write(files{settings: ""}) }, []string{"ConfigMap web added: hand edit (" + settings + ")"}},
		"an object appended": {
			func(w *world) {
				w.Write(files{settings: w.Read(settings) + "---\n" + configMap("shop", "mine", "a: b")})
			},
			[]string{"ConfigMap mine removed: hand edit (" + settings + ")"},
		},
		"a file that Argo CD skips": {
			func(w *world) { w.Write(files{settings: "# +argocd:skip-file-rendering\n" + w.Read(settings)}) },
			[]string{"File " + settings + " changed: hand edit (" + settings + ")"},
		},
		"a broken file": {
			func(w *world) { w.Write(files{settings: "a: [\n"}) },
			[]string{"ConfigMap web added: hand edit (" + settings + ")", "File " + settings + " changed: hand edit (" + settings + ")"},
		},
		"a file made a link": {func(w *world) {
			w.Write(files{"elsewhere.yaml": w.Read(settings)})
			w.remove(settings)
			check.NoError(w.T, os.Symlink("../../elsewhere.yaml", filepath.Join(w.Dir, settings)))
		}, []string{"ConfigMap web added: hand edit (" + settings + ")", "File " + settings + " changed: hand edit (" + settings + ")"}},
		"an added file":          adding("mine.yaml", configMap("shop", "mine", "a: b"), "ConfigMap mine removed"),
		"added JSON, deep":       adding("a/b/mine.json", `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"mine"}}`, "ConfigMap mine removed"),
		"a second copy":          adding("copy.yml", configMap("shop", "web", "colour: blue"), "ConfigMap web removed"),
		"an added kustomization": adding("kustomization.yaml", "resources: []\n", "File "+out+"/kustomization.yaml removed"),
		"a backup with the lock": {
			func(w *world) {
				w.Write(files{out + "/old/.rendergate.lock": w.Read(lockFile), out + "/old/web.yaml": w.Read(settings)})
			},
			[]string{"ConfigMap web removed: hand edit (" + out + "/old/web.yaml)"},
		},
		"an edit and the cluster": {func(w *world) {
			w.replace(settings, "blue", "red")
			w.size(`replicas: "3"`)
		}, []string{"ConfigMap web changed: hand edit (" + settings + ")", "Deployment web changed: cluster (ConfigMap shop/sizing)"}},
		"a comment and the cluster": {func(w *world) {
			w.Write(files{deployment: "# Looked at.\n" + w.Read(deployment)})
			w.size(`replicas: "3"`)
		}, []string{"Deployment web changed: cluster (ConfigMap shop/sizing)"}},
	}, func(t *testing.T, c edit) {
		w := newWorld(t)
		w.promote()
		c.make(w)
		w.Commit("Edit", nil)
		result := w.result(1, "verify", "--if-changed")
		check.Equal(t, "the causes", blames(result), c.want)
		if isAdded := len(w.tree("HEAD", out)) > len(w.tree("HEAD~", out)); isAdded {
			// Deleting someone's file takes their consent, which a line to paste must not give.
			check.Equal(t, "the fix", result.Fix, "")
			check.Contains(t, strings.Join(result.Warnings, "\n"), "pass --adopt")
			w.promote("--adopt")
		} else {
			w.fix(result)
		}
		w.isSound()
	})
}

func TestAChartFileInTheFolderIsADifference(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.promote()
	w.Commit("Edit", files{out + "/Chart.yaml": "apiVersion: v2\nname: other\nversion: 1.0.0\n"})
	w.run(1, "verify").Says("render its folder with Helm")
	w.refuses("promote", "--adopt").Says("holds sources")
}

func TestCommentsKeyOrderAndFileNamesAreNoDifference(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.promote()
	w.Git("mv", deployment, out+"/renamed.yml")
	w.Commit("Tidy", files{
		settings:           "# Ours.\r\n---\r\nmetadata: {namespace: shop, name: 'web'}\r\nkind: ConfigMap\r\ndata:\r\n    colour: \"blue\"\r\napiVersion: v1\r\n",
		out + "/README.md": "kind: Nothing\n", out + "/owners.yaml": "team: web\n",
	})
	w.run(0, "verify")
	// The commit counts, not the work tree.
	w.Write(files{settings: "broken: ["})
	w.run(0, "verify")
}

func TestAnotherRendererIsBlamedWithBothVersions(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Env = append(w.Env, harness.VersionVariable+"=v1.2.0")
	w.promote()
	// What an older Helm, which kept a trailing blank, would have committed.
	w.replace(settings, "colour: blue", "colour: 'blue '")
	locked, err := lock.Parse(lockFile, []byte(w.Read(lockFile)))
	check.NoError(t, err)
	check.Equal(t, "the linker's version", locked.Renderer.Rendergate, "v1.2.0")
	helm := locked.Renderer.Helm
	locked.Renderer.Helm, locked.Files[filepath.Base(settings)] = "v3.1.0", output.Digest([]byte(w.Read(settings)))
	text, err := locked.Marshal()
	check.NoError(t, err)
	w.Commit("Older", files{lockFile: string(text)})

	w.Env[len(w.Env)-1] = harness.VersionVariable + "=v1.3.0"
	result := w.result(1, "verify", "--if-changed")
	check.Equal(t, "the cause", blames(result), []string{"ConfigMap web changed: renderer changed ()"})
	check.Contains(t, result.Differences[0].Causes[0].Message, "Helm v3.1.0 -> "+helm, "rendergate v1.2.0 -> v1.3.0")
	w.fix(result)
}

func TestTheArrivalOfOwnObjectsIsNeverBlamed(t *testing.T) {
	t.Parallel()
	w := liveWorld(t, files{templates + "count.yaml": `{{- $own := lookup "v1" "ConfigMap" .Release.Namespace "web" }}
` + configMap("", "count", `{colour: {{ dig "data" "colour" "none" $own }}, greeting: {{ .Values.greeting }} }`)})
	w.promote()
	w.apply()
	w.run(0, "verify")
	w.Commit("Edit", files{values: "greeting: hi\n"})
	check.Equal(t, "the causes", blames(w.result(1, "verify")), []string{"ConfigMap count changed: source (" + values + ")", "Deployment web changed: source (" + values + ")"})
}

func TestVerifyReusesWhatWasCarriedAndTheFixKeepsIt(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.where = []string{"--out", "it's $rendered"}
	w.promote("--image", "web=web:2", "--set", "greeting=hey", "--layout", "single")
	w.run(0, "verify")
	check.Equal(t, "another image", blames(w.result(1, "verify", "--image", "web=web:3")), []string{"Deployment web changed: carried (--image web=web:3)"})
	w.refuses("promote").Says("--image web", "--set greeting", "--carried keep")
	w.size(`replicas: "4"`)
	w.fix(w.result(1, "verify"))
	check.Contains(t, w.Read("it's $rendered/manifests.yaml"), "image: web:2", "value: hey", "replicas: 4")
	check.Equal(t, "what dropping changes", changed(w.promote("--carried", "drop").Changes), []string{
		"Deployment web changed spec.template.spec.containers[name=web].env[name=GREETING].value spec.template.spec.containers[name=web].image",
	})
}

func TestAnotherClusterIsRefusedUntilItIsAccepted(t *testing.T) {
	t.Parallel()
	w := liveWorld(t)
	w.promote()
	first := w.cluster
	w.cluster = []string{"--kubeconfig", harness.Kubeconfig(t, files{"other": harness.Proxy(t, func(r *http.Request) {
		r.URL.Path = strings.Replace(r.URL.Path, "/namespaces/kube-system", "/namespaces/default", 1)
	})})}
	for _, args := range [][]string{{"promote"}, {"verify"}, {"verify", "--if-changed"}, {"render"}, {"drift"}} {
		w.refuses(args[0], args[1:]...).Says("another cluster", "--new-cluster")
	}
	w.promote("--new-cluster")
	w.run(0, "verify")
	w.cluster = first
	w.refuses("verify").Says("another cluster")

	snapshot := t.TempDir()
	gitserver.Write(t, snapshot, files{"a.yaml": configMap(w.namespace, "sizing", `replicas: "2"`)})
	for _, w.cluster = range [][]string{{"--snapshot", snapshot}, {"--offline"}} {
		w.refuses("promote").Says("against a live cluster", "--new-cluster")
	}
	result := w.result(1, "verify")
	check.Contains(t, result.Differences[0].Causes[0].Message, "offline now, and was live")
	check.Equal(t, "the fix", result.Fix, "")
	check.Contains(t, strings.Join(result.Warnings, "\n"), "verify against the cluster")
	w.promote("--new-cluster")
	w.run(0, "verify")
}
