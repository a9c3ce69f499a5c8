package inputs

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/test/harness"
)

func TestValuesReachTheChart(t *testing.T) {
	const component = "kind: Component\n"
	for name, test := range map[string]struct {
		files files
		flags []string
		// want holds the values of each ConfigMap.
		want    files
		warning string
	}{
		"one value changes": {files: files{harness.ChartDir + "values.yaml": "{size: 1, map: {a: 1, b: 1}}", values: "map: {b: 2}"}, want: files{"web": `{"size":1,"map":{"a":1,"b":2}}`}},
		"null removes":      {files: files{values: "size: null"}, want: files{"web": `{}`}},
		"empty file":        {files: files{values: ""}, want: files{"web": `{"size":1}`}},
		"only comments":     {files: files{values: "---\n# size: 2\n"}, want: files{"web": `{"size":1}`}},
		"inline values over an empty file": {
			files: files{base: "helmCharts: [{name: web, releaseName: web, valuesFile: empty.yaml, valuesInline: {a: 1}}]", "web/base/empty.yaml": "# none\n"},
			want:  files{"web": `{"size":1,"a":1}`},
		},
		"each layer beats the one before": {
			files: files{
				base:                       "helmCharts: [{name: web, releaseName: web, valuesInline: {a: entry, b: entry}}]",
				"web/base/rendergate.yaml": "charts: [{values: {b: base, c: base}}]",
				kustomization:              onBase + "configMapGenerator: [{name: tuning, literals: ['values.yaml={e: from, f: from}']}]",
				settings:                   "charts:\n- values: {f: inline, g: inline}\n  valuesFrom: [{kind: ConfigMap, name: tuning, hashed: true}]\n  valuesFiles: [values.yaml, more.yaml]\n",
				values:                     "{c: first, d: first}", stage + "/more.yaml": "{d: second, e: second}",
			},
			flags: []string{"--set-string", "h=1", "--set", "g=set,h=2"},
			want:  files{"web": `{"size":1,"a":"entry","b":"base","c":"first","d":"second","e":"from","f":"inline","g":"set","h":"1"}`},
		},
		"set parses as Helm does": {
			flags: []string{"--set", `list={a,b},map.a\.b=1,text=a\,b,url=http://x?a=b,size=null`, "--set", `web:list[1]=c,a\:b=true`, "--set", `c\:d=1`},
			want:  files{"web": `{"list":["a","c"],"map":{"a.b":1},"text":"a,b","url":"http://x?a=b","a:b":true,"c:d":1}`},
		},
		"set does not see the chart's defaults": {
			files: files{
				harness.ChartDir + "values.yaml": "{labels: null, list: [a, b], map: {own: [a, b], kept: 1}}",
				base:                             "helmCharts: [{name: web, releaseName: web, valuesInline: {map: {own: [c, d]}}}]",
			},
			flags: []string{"--set", "labels.a=b,list[0]=x,map.own[0]=x"},
			want:  files{"web": `{"labels":{"a":"b"},"list":["x"],"map":{"own":["x","d"],"kept":1}}`},
		},
		"the convention holds beside inline values": {files: files{values: "size: 2", settings: "charts: [{values: {a: 1}}]"}, want: files{"web": `{"size":2,"a":1}`}},
		"opting out": {files: files{values: "size: 2", settings: "charts: [{valuesFiles: []}]"}, want: files{"web": `{"size":1}`}},
		"several charts": {
			files: files{base: twoCharts, values: "size: 2", settings: "charts:\n- {release: api, valuesFiles: [values.yaml]}\n"},
			flags: []string{"--set", "web:size=3"}, want: files{"web": `{"size":3}`, "api": `{"size":2}`},
		},
		"the inherited chart, not the declared one": {
			files: files{kustomization: onBase + "helmGlobals: {chartHome: ../../base/charts}\nhelmCharts: [{name: web, releaseName: own}]", values: "size: 2"},
			want:  files{"web": `{"size":2}`, "own": `{"size":1}`},
		},
		"equal releases told apart by path": {
			files: files{
				kustomization:                 "resources: [../../blue, ../../green]",
				"web/blue/kustomization.yaml": "resources: [../base]\nnamePrefix: blue-", "web/green/kustomization.yaml": "resources: [../base]\nnamePrefix: green-",
				settings: "charts:\n- {path: web/blue, values: {size: 2}}\n- {path: ../../green, release: web, values: {size: 3}}\n",
			},
			want: files{"blue-web": `{"size":2}`, "green-web": `{"size":3}`},
		},
		"a component's values": {
			files: files{kustomization: onBase + "components: [large]", stage + "/large/kustomization.yaml": component, stage + "/large/values.yaml": "size: 9"},
			want:  files{"web": `{"size":9}`},
		},
		"a file that a generator names is left alone": {
			files: files{kustomization: onBase + "configMapGenerator: [{name: other, files: [values.yaml]}]", values: "size: 2"}, want: files{"web": `{"size":1}`},
		},
		"a kustomization inside its chart": {
			files: files{kustomization: "resources: [../../base/charts/web]", harness.ChartDir + "kustomization.yaml": "helmGlobals: {chartHome: ..}\nhelmCharts: [{name: web, releaseName: web}]"},
			want:  files{"web": `{"size":1}`},
		},
		"unused beside the entry": {files: files{"web/base/values.yaml": "size: 2"}, want: files{"web": `{"size":1}`}, warning: "web/base/values.yaml is not used"},
		"unused under another name": {
			files: files{stage + "/values-prod.yaml": "size: 2"}, want: files{"web": `{"size":1}`}, warning: "values-prod.yaml is not used by this stage",
		},
		"unused beside valuesFiles": {
			files: files{values: "size: 2", stage + "/a.yaml": "size: 3", settings: "charts: [{valuesFiles: [a.yaml]}]"}, want: files{"web": `{"size":3}`}, warning: values + " is not used",
		},
		"a second document in Helm 4": {files: files{settings: "helm: 4", values: "size: 2\n---\nsize: 3\n"}, want: files{"web": `{"size":3}`}},
		"a second document under inline values": {
			files: files{settings: "helm: 4", base: "helmCharts: [{name: web, releaseName: web, valuesFile: own.yaml, valuesInline: {a: 1}}]", "web/base/own.yaml": "size: 2\n---\nsize: 3\n"},
			want:  files{"web": `{"a":1,"size":2}`}, warning: "web/base/own.yaml:3: Kustomize merges valuesInline with only the first document",
		},
		"keys below braces": {files: files{values: "# None yet\n{}\nsize: 2\n"}, want: files{"web": `{"size":1}`}, warning: values + ":2: Helm reads nothing after the closing brace"},
		"helm in a base":    {files: files{"web/base/rendergate.yaml": "helm: 4"}, want: files{"web": `{"size":1}`}, warning: "web/base/rendergate.yaml sets helm, which counts only"},
		"a second document": {files: files{values: "size: 2\n---\nsize: 3\n"}, want: files{"web": `{"size":2}`}, warning: values + ":3: Helm 3 reads only the first document"},
		"a repeated key":    {files: files{values: "map: {a: 1}\nmap: {b: 1}\n"}, want: files{"web": `{"size":1,"map":{"b":1}}`}, warning: values + `:2: "map" is already set on line 1`},
		"charts above the stage": {
			files: files{"web/rendergate.yaml": "charts: [{values: {size: 2}}]"}, want: files{"web": `{"size":1}`}, warning: "web/rendergate.yaml has charts",
		},
		"a deprecated field warns once": {files: files{kustomization: onBase + "commonLabels: {a: b}"}, want: files{"web": `{"size":1}`}, warning: "uses commonLabels"},
		"a version that the chart on disk lacks": {
			files: files{base: "helmCharts: [{name: web, releaseName: web, version: 2.0.0}]"}, want: files{"web": `{"size":1}`}, warning: "holds 1.0.0, which is used",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			outcome := folder(t, app("shop", test.files)).Run(0, args("render", append(test.flags, "--offline")...)...)
			for name, wanted := range test.want {
				wantValues(t, outcome, name, wanted)
			}
			wantWarning(t, outcome, test.warning)
		})
	}
}

func TestAKeyThatTheChartDoesNotKnowGetsAWarning(t *testing.T) {
	t.Parallel()
	repo := folder(t, app("shop", files{
		template: configMap("text: '{{ .Values.size }} {{ .Values.undeclared }}'"),
		values:   "size: 2\nundeclared: 1\nglobal: {a: 1}\nsise: 3\n",
	}))
	wantWarning(t, repo.Run(0, args("render", "--offline")...), values+` sets "sise"`)
	repo.Write(files{values: ""})
	wantWarning(t, repo.Run(0, args("render", "--offline", "--set", "sizes.a=1")...), `--set sizes.a sets "sizes"`)
	repo.Write(files{
		base: "helmCharts: [{name: web, valuesFile: own.yaml}]", "web/base/own.yaml": "disk: 20Gi",
		template: configMap("disk: '{{ .Values.size }} {{ if false }}{{ .Values.primary.disk }}{{ end }}'"),
	})
	wantWarning(t, repo.Run(0, args("render", "--offline")...), `web/base/own.yaml sets "disk"`)
	repo.Write(files{kustomization: "helmGlobals: {chartHome: ../../base/charts}\nhelmCharts:\n- {name: web, valuesFile: values.yaml, valuesInline: {Size: 2}}\n"})
	wantWarning(t, repo.Run(0, args("render", "--offline")...), kustomization+`:3 sets "Size"`)
}

func TestUpgradeSetting(t *testing.T) {
	t.Parallel()
	folder(t, app("shop", files{template: configMap("release: upgrade {{ .Release.IsUpgrade }}, install {{ .Release.IsInstall }}"), settings: "charts: [{upgrade: true}]"})).
		Run(0, args("render", "--offline")...).Says("upgrade true, install false")
}

func TestTheLastOfARepeatedKeyInAChartWins(t *testing.T) {
	t.Parallel()
	outcome := folder(t, app("shop", files{template: configMap("a: first\n  a: last")})).Run(0, args("render", "--offline")...).Says("a: last").Lacks("first")
	wantWarning(t, outcome, `web/templates/web.yaml prints the key "a" twice`)
}

func TestTheOverlaysNamespace(t *testing.T) {
	t.Parallel()
	repo := folder(t, app("", files{
		kustomization: onBase + `namespace: retail
configMapGenerator: [{name: tuning, literals: [a=b]}]
patches:
- patch: '{apiVersion: v1, kind: Pod, metadata: {name: unplaced, labels: {patched: here}}}'
`,
		template: configMap("a: b") + `---
{apiVersion: v1, kind: Pod, metadata: {name: unplaced}, spec: {volumes: [{name: a, configMap: {name: tuning}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: placed, namespace: kube-system}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: wide}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: issuers.example.test}
spec: {group: example.test, scope: Cluster, names: {kind: Issuer}, versions: [{name: v1, served: true}]}
---
{apiVersion: example.test/v1, kind: Issuer, metadata: {name: own-kind}}
`,
	}))
	outcome := repo.Run(0, args("render", "--offline", "--namespace", "weaker")...).Says("name: tuning-", "patched: here").Lacks("name: tuning\n", "config.kubernetes.io")
	for _, want := range [][3]string{
		{"ConfigMap", "web", "retail"}, {"Pod", "unplaced", "retail"}, {"Pod", "placed", "kube-system"}, {"ClusterRole", "wide", ""}, {"Issuer", "own-kind", ""},
	} {
		if got := object.Text(find(t, outcome, want[0], want[1]), "metadata", "namespace"); got != want[2] {
			t.Errorf("%s %s is in namespace %q, not %q", want[0], want[1], got, want[2])
		}
	}
	repo.Write(files{kustomization: onBase})
	outcome = repo.Run(0, args("render", "--offline", "--namespace", "flagged")...).Says("namespace: flagged")
	if got := object.Get(find(t, outcome, "Pod", "unplaced"), "metadata", "namespace"); got != nil {
		t.Errorf("with no namespace in a kustomization, the Pod got %v", got)
	}
}

func TestOneChartDeclaredAgainInComponents(t *testing.T) {
	t.Parallel()
	component := func(name string) string {
		return "kind: Component\nhelmGlobals: {chartHome: ../base/charts}\nhelmCharts: [{name: web, valuesInline: {name: " + name + "}}]\n"
	}
	repo := harness.NewRepo(t, app("", files{
		base:          "helmCharts: [{name: web, valuesInline: {name: main}}]",
		template:      "{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Values.name }}}, data: {id: x{{ randAlpha 7 }}, size: '{{ .Values.size }}'}}",
		kustomization: onBase + "components: [../../cache, ../../queue]",
		settings:      "charts: [{path: web/queue, values: {size: 5}}]",

		"web/cache/kustomization.yaml": component("cache"), "web/queue/kustomization.yaml": component("queue"),
	}))
	repo.Run(0, args("promote", "--offline", "--set", "web@web/cache:size=4")...)
	repo.Run(0, args("verify", "--offline")...)
	for name, size := range (files{"main": "1", "cache": "4", "queue": "5"}) {
		if text := repo.Read("rendered/configmap-" + name + ".yaml"); !strings.Contains(text, `size: "`+size+`"`) {
			t.Errorf("wanted size %s in:\n%s", size, text)
		}
	}
	lockHas(t, repo, "rendered", "release: web@web/base", "release: web@web/cache", "release: web@web/queue")
}

func lockHas(t *testing.T, repo *harness.Repo, out string, texts ...string) {
	t.Helper()
	lock := repo.Read(out + "/.rendergate.lock")
	for _, text := range texts {
		if !strings.Contains(lock, text) {
			t.Errorf("wanted %q in the lock:\n%s", text, lock)
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	clean := files{
		kustomization:                    "resources:\n- ../../my base\npatches:\n- path: patch.yaml\n",
		"web/my base/kustomization.yaml": "helmGlobals: {chartHome: ../base/charts}\nhelmCharts:\n- &web {name: web, releaseName: web, version: 1.0}\n- <<: *web\n  releaseName: api\n",
		stage + "/patch.yaml":            "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: web\n  labels:\n    patched: größe\n",
		values:                           "a: &a {text: größe}\nb:\n  <<: *a\nlines: |\n  one\n  two\n",
		settings:                         "charts:\n- &web\n  release: web\n  version: 1.0\n  valuesFiles: [values.yaml]\n- <<: *web\n  release: api\n  values: {size: 日本}\n",
	}
	utf16 := func(order unicode.Endianness, mark unicode.BOMPolicy) func(string) string {
		return func(text string) string {
			encoded, _ := unicode.UTF16(order, mark).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
			return encoded
		}
	}
	repo := folder(t, app("shop", clean))
	wanted := repo.Run(0, args("render", "--offline")...).Says("patched: größe")
	wantValues(t, wanted, "api", `{"size":"日本","a":{"text":"größe"},"b":{"text":"größe"},"lines":"one\ntwo\n"}`)
	for name, save := range map[string]func(string) string{
		"CRLF":            func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
		"BOM":             func(text string) string { return "\ufeff" + text },
		"markers":         func(text string) string { return "\ufeff# about\n---\n" + text + "...\n" },
		"trailing marker": func(text string) string { return "---\n" + text + "---\n" },
		"UTF-16LE":        utf16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE":        utf16(unicode.BigEndian, unicode.IgnoreBOM),
	} {
		for path, text := range clean {
			repo.Write(files{path: save(text)})
		}
		if got := repo.Try(args("render", "--offline")...); got.Stdout != wanted.Stdout || got.Stderr != "" {
			t.Errorf("%s changes the result: %s", name, got)
		}
	}
}
