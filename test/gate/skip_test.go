package gate_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/step"
	"github.com/rendergate/rendergate/test/chartserver"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
	"github.com/rendergate/rendergate/test/harness"
)

func (w *world) skips(why string, want bool) {
	w.T.Helper()
	check.Equal(w.T, "skipped "+why, w.result(0, "verify", "--if-changed").Skipped, want)
}

const readBackSecret = `apiVersion: v1
kind: Secret
metadata: {name: web}
data:
  password: {{ lookup "v1" "Secret" .Release.Namespace "web" | dig "data" "password" (randAlphaNum 16 | b64enc) }}
  greeting: {{ .Values.greeting | b64enc }}
`

func TestSkippingSurvivesTheApply(t *testing.T) {
	t.Parallel()
	w := liveWorld(t, files{
		stage + "/rendergate.yaml":         "secrets: {policy: plain}\n",
		templates + "secret.yaml":          readBackSecret,
		harness.ChartDir + "crds/crd.yaml": crd("Skip"),
		templates + "list.yaml": configMap("", "list", `{served: "{{ .Capabilities.APIVersions.Has "skip.example/v1" }}", `+
			`listed: "{{ empty (lookup "skip.example/v1" "Skip" .Release.Namespace "") }}"}`),
	})
	w.promote()
	w.skips("before the apply", true)
	w.apply("--server-side=false")
	w.skips("after a client-side apply", true)
	w.kubectl("label", "secret/web", "argocd.argoproj.io/instance=web")
	w.skips("with a tracking label", true)

	w.Commit("Greet", files{values: "greeting: hi\n"})
	w.promote()
	w.skips("before the second apply", true)
	w.apply()
	w.skips("after the second apply", true)
	w.kubectl("patch", "secret/web", "-p", `{"stringData":{"password":"another-password"}}`)
	w.run(1, "verify", "--if-changed")
}

func TestSkippingWithAnObjectThatTheServerFillsIn(t *testing.T) {
	t.Parallel()
	w := liveWorld(t, files{templates + "service.yaml": `{{- $live := lookup "v1" "Service" .Release.Namespace "web" }}
apiVersion: v1
kind: Service
metadata:
  name: web
  labels: {greeting: {{ .Values.greeting }} }
spec:
  ports: [{port: 80}]
`})
	w.promote()
	w.apply()
	w.skips("when the render has never seen the address", false)
	w.Commit("Greet", files{values: "greeting: hi\n"})
	w.promote()
	w.apply()
	w.skips("once it has", true)
	w.kubectl("annotate", "service/web", "note=mine")
	w.skips("after someone's edit", false)
}

func TestChangesThatHideFromADigestAreNotSkipped(t *testing.T) {
	t.Parallel()
	type hidden struct{ expression, before, after string }
	noted := func(name, metadata, data string) string {
		return strings.Replace(configMap("shop", name, data), "data:\n  "+data, "  "+metadata+"\ndata:\n  "+data, 1)
	}
	secret := func(value string) string {
		return "apiVersion: v1\nkind: Secret\nmetadata: {name: theirs, namespace: shop}\nstringData: {" + value + ": x}\n"
	}
	other := configMap("shop", "other", "a: b")
	cases(t, map[string]hidden{
		"a kind arrives with no objects": {`empty (lookup "new.example/v1" "New" "" "")`, other, crd("New")},
		"an own object loses a note": {
			`lookup "v1" "ConfigMap" "shop" "web" | dig "metadata" "annotations" "note" ""`,
			noted("web", "annotations: {note: mine}", "colour: blue"), configMap("shop", "web", "colour: blue"),
		},
		"a generation in a snapshot": {
			`lookup "v1" "ConfigMap" "shop" "other" | dig "metadata" "generation" 0`,
			noted("other", "generation: 1", "a: b"), noted("other", "generation: 2", "a: b"),
		},
		"an own object gets its uid": {`lookup "v1" "ConfigMap" "shop" "web" | dig "metadata" "uid" ""`, other, noted("web", "uid: abc", "colour: blue")},
		"a Secret in a snapshot":     {`hasKey (lookup "v1" "Secret" "shop" "theirs").data "one"`, secret("one"), secret("two")},
	}, func(t *testing.T, c hidden) {
		w := newWorld(t, files{templates + "seen.yaml": configMap("", "seen", "seen: {{ "+c.expression+" | toString | quote }}")})
		gitserver.Write(t, w.snapshot, files{"object.yaml": c.before})
		w.promote("--secrets", "plain")
		gitserver.Write(t, w.snapshot, files{"object.yaml": c.after})
		result := w.result(1, "verify", "--if-changed")
		check.Equal(t, "differences", changed(result.Differences), []string{"ConfigMap seen changed data.seen"})
		if kind := result.Differences[0].Causes[0].Kind; kind != "cluster" && kind != "server assigned" {
			t.Errorf("the cause is %s", kind)
		}
	})
}

func TestSkippingWithAChartFromARepository(t *testing.T) {
	t.Parallel()
	server := chartserver.NewRepository(t, chartserver.Options{})
	publish := func(version, colour string) {
		server.Publish(t, files{
			"Chart.yaml": "apiVersion: v2\nname: remote\nversion: " + version + "\n", "templates/a.yaml": configMap("", "web", "colour: "+colour),
		})
	}
	publish("1.0.0", "blue")
	w := newWorld(t, files{"web/base/kustomization.yaml": "helmCharts:\n- {name: remote, releaseName: web, version: ^1.0.0, repo: '" + server.URL + "'}\n"})
	w.cluster = append(w.cluster, "--plain-http")
	w.promote()
	publish("1.1.0", "green")
	w.skips("with a newer version in the range", true)
	publish("1.0.0", "red")
	result := w.result(1, "verify", "--if-changed")
	check.Equal(t, "the cause", blames(result), []string{"ConfigMap web changed: chart republished (remote 1.0.0)"})
	w.fix(result)
}

// walk takes random steps through the life of a stage, whose cluster is a snapshot.
type walk struct {
	*world
	random *rand.Rand
}

func (w walk) pick(choices ...string) string { return choices[w.random.IntN(len(choices))] }

func (w walk) put(name, text string) { gitserver.Write(w.T, w.snapshot, files{name: text}) }

func (w walk) config() step.Config {
	return step.Config{
		Stages: []string{w.Dir + "/" + stage}, Out: []string{w.Dir + "/" + out}, Snapshot: w.snapshot,
		CacheDir: w.snapshot + "/.cache", Getenv: gitserver.Getenv(nil),
	}
}

func (w walk) steps() map[string]func() {
	commit := func(name, text string) { w.Commit("Step", files{name: text}) }
	promote := func() {
		config := w.config()
		config.Adopt, config.Carried, config.Layout = true, "drop", w.pick("kargo", "kargo", "single")
		config.Set = []string{w.pick("greeting=carried", "unused=1")}
		if result := step.Promote(w.T.Context(), config); result.ExitStatus() != 0 {
			w.T.Fatalf("the promotion failed: %+v", result)
		}
	}
	apply := func() {
		var documents []string
		for _, name := range w.tree("HEAD", out) {
			if strings.HasSuffix(name, ".yaml") && name != "mine.yaml" {
				documents = append(documents, w.Read(out+"/"+name))
			}
		}
		extra := w.pick("", "", "  uid: abc\n", "  annotations: {note: mine}\n")
		w.put("own.yaml", strings.ReplaceAll(strings.Join(documents, "---\n"), "\nmetadata:\n", "\nmetadata:\n"+extra))
	}
	return map[string]func(){
		"promote": promote, "promote too": promote, "promote and apply": func() { promote(); apply() }, "apply": apply,
		"prune": func() { w.put("own.yaml", "") },
		"resize": func() {
			w.size(w.pick(`replicas: "2"`, `replicas: "3"`, `{replicas: "2", extra: "1"}`, `{replicas: "2", unread: "1"}`))
		},
		"list": func() {
			w.put("listed.yaml", w.pick("", configMap("platform", "a", "a: b"), configMap("platform", "b", "a: b")))
		},
		"kind": func() { w.put("crd.yaml", w.pick("", crd("New"), crd("Tested"))) },
		"version": func() {
			w.put("capabilities.yaml", "kubeVersion: "+w.pick("v1.30.0", "v1.31.0")+"\n")
		},
		"values":    func() { commit(values, w.pick("{}\n", "# Note.\n", "extra: true\n", "greeting: hi\n")) },
		"dirty":     func() { w.Write(files{harness.ChartDir + "note.txt": w.pick("a\n", "b\n")}) },
		"template":  func() { commit(templates+"new.yaml", w.pick("", configMap("", "new", "a: b"))) },
		"settings":  func() { commit(stage+"/rendergate.yaml", w.pick("{}\n", "charts:\n- values: {extra: true}\n")) },
		"unrelated": func() { commit(w.pick("README.md", out+"/README.md"), w.pick("1", "2")) },
		"add":       func() { commit(out+"/mine.yaml", w.pick("", configMap("shop", "mine", "a: b"))) },
		"edit": func() {
			name := out + "/" + w.pick(w.tree("HEAD", out)...)
			commit(name, w.pick(w.Read(name)+"# Note.\n", strings.Replace(w.Read(name), "blue", "red", 1)))
		},
	}
}

// This calls package step itself, since starting a process would take most of the time.
func TestSkippingNeverChangesTheVerdict(t *testing.T) {
	t.Parallel()
	seen := configMap("", "seen", `listed: "{{ range (lookup "v1" "ConfigMap" "platform" "").items }}{{ .metadata.name }}{{ end }}"
  note: "{{ lookup "v1" "ConfigMap" "shop" "web" | dig "metadata" "annotations" "note" "" }}"
  kind: "{{ empty (lookup "new.example/v1" "New" "" "") }}"
  tested: "{{ .Capabilities.APIVersions.Has "tested.example/v1" }}"
  version: "{{ .Capabilities.KubeVersion.Minor }}"
  file: {{ .Files.Get "note.txt" | quote }}
  id: x{{ randAlpha 7 }}`)
	cases(t, map[string]uint64{"seed 1": 1, "seed 2": 2}, func(t *testing.T, seed uint64) {
		w := walk{newWorld(t, files{templates + "seen.yaml": seen}), rand.New(rand.NewPCG(seed, 0))}
		steps := w.steps()
		names, counts := slices.Sorted(maps.Keys(steps)), map[string]int{}
		var taken []string
		for next := "promote"; len(taken) < 60; {
			taken = append(taken, next)
			steps[next]()
			config := w.config()
			plain := step.Verify(t.Context(), config).Stages[0]
			config.IfChanged = true
			quick := step.Verify(t.Context(), config).Stages[0]
			counts[fmt.Sprint(quick.Verdict, " ", quick.Skipped)]++
			if quick.Skipped {
				quick.Skipped, quick.Warnings = false, plain.Warnings
			}
			want, _ := json.Marshal(plain)
			got, _ := json.Marshal(quick)
			if quick.Verdict != plain.Verdict || (plain.Verdict == step.Same && string(got) != string(want)) {
				t.Fatalf("after %q:\n got %s\nwant %s", taken, got, want)
			}
			// A stage that differs is soon promoted, or no step would start from a proof.
			if next = w.pick(names...); !strings.HasPrefix(next, "promote") && plain.Verdict != step.Same && w.random.IntN(4) > 0 {
				next = w.pick("promote", "promote and apply")
			}
		}
		for _, outcome := range []string{"same true", "same false", "differs false"} {
			if counts[outcome] < 5 {
				t.Errorf("the walk is too tame: %v", counts)
			}
		}
	})
}
