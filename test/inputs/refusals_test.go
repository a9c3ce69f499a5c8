package inputs

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/test/harness"
	"github.com/rendergate/rendergate/test/tool"
)

// aliasBomb expands to just over the limit, so that a missing check cannot take all memory.
func aliasBomb() string {
	text := "a0: &a0 [x]\n"
	for i := 1; i < 7; i++ {
		text += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 10))
	}
	return text
}

func TestBadInputGetsOneClearMessage(t *testing.T) {
	tool.SkipIfShort(t, "is slow")
	const (
		secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: login}\nstringData: {password: hunter2}\n"
		extra  = stage + "/extra.yaml"
	)
	withExtra := func(field, text string) files { return files{kustomization: onBase + field + "\n", extra: text} }
	withResource := func(text string) files {
		return files{kustomization: "resources: [../../base, extra.yaml]", extra: text}
	}
	for name, test := range map[string]struct {
		files files
		flags []string
		says  []string
	}{
		"missing base":          {files: files{kustomization: "# ../../bass\nresources:\n- ../../bass\n"}, says: []string{kustomization + ":3", "web/bass does not exist", "correct the path"}},
		"base with no file":     {files: files{kustomization: "resources: [../../other]", "web/other/Kustomization.yaml": "{}"}, says: []string{"web/other has no kustomization.yaml", "rename Kustomization.yaml"}},
		"two kustomizations":    {files: files{stage + "/kustomization.yml": onBase}, says: []string{"has both", "keep one"}},
		"cycle":                 {files: files{base: "resources: [../stages/prod]"}, says: []string{base, "web/stages/prod -> web/base -> web/stages/prod"}},
		"empty kustomization":   {files: files{kustomization: "# soon\n"}, says: []string{kustomization + " is empty"}},
		"broken kustomization":  {files: files{kustomization: "resources:\n- a\n b: c\n"}, says: []string{kustomization + ":3: invalid YAML"}},
		"kustomization as text": {files: files{kustomization: "resources:[a]"}, says: []string{kustomization + ":1: a kustomization must be a map"}},
		"wrong kind":            {files: files{kustomization: onBase + "kind: Kustomisation"}, says: []string{kustomization + ":2", "kind should be"}},
		"unknown field":         {files: files{base: "helmCharts:\n- name: web\n  valuesInline: {values: 1}\n  values: {}\n"}, says: []string{base + `:4: unknown field "values"`}},
		"number for text":       {files: files{kustomization: onBase + "images:\n- {name: a, newTag: v1}\n- {name: b, newTag: 1.10}\n"}, says: []string{kustomization + ":4: images.newTag must be text; put it in quotes"}},
		"text for a list":       {files: files{kustomization: onBase + "configMapGenerator:\n- name: a\n  literals: a=b\n"}, says: []string{kustomization + ":4: configMapGenerator.literals must be a list"}},
		"component as a base":   {files: files{base: "kind: Component\nnamePrefix: a"}, says: []string{kustomization + ":2", "web/base is a Component", "under components"}},
		"base as a component":   {files: files{kustomization: "components: [../../base]"}, says: []string{kustomization + ":1", "not a Component", "under resources"}},
		"broken resource":       {files: withResource(secret + "---\na: [hunter2\n"), says: []string{extra + ":6: invalid YAML"}},
		"not a manifest":        {files: withResource("password: hunter2\n"), says: []string{extra, "not a Kubernetes object"}},
		"repeated key":          {files: withResource(secret + "stringData: {a: hunter2}\n"), says: []string{extra + ":5", `"stringData"`}},
		"object twice":          {files: withResource("{apiVersion: v1, kind: ConfigMap, metadata: {name: web, namespace: shop}}"), says: []string{kustomization, "extra.yaml", "adds ConfigMap shop/web"}},
		"patch with no match":   {files: withExtra("patches: [{path: extra.yaml}]", secret), says: []string{kustomization, "login"}},
		"patch that fails":      {files: withExtra("patches: [{path: extra.yaml, target: {name: web}}]", "- {op: replace, path: /a/b, value: hunter2}"), says: []string{kustomization, "/a/b"}},
		"patch that is none":    {files: withExtra("patches: [{path: extra.yaml}]", "password: hunter2"), says: []string{kustomization, "extra.yaml"}},
		"JSON patch as YAML":    {files: files{kustomization: onBase + "patchesJson6902: [{target: {name: web}, patch: '[{op: add, value: hunter2}]'}]"}, says: []string{kustomization, "strict JSON"}},
		"missing patch":         {files: files{kustomization: onBase + "patches: [{path: gone.yaml}]"}, says: []string{kustomization + ":2", "gone.yaml does not exist"}},
		"bad secret literal":    {files: files{kustomization: onBase + "secretGenerator: [{name: a, literals: [hunter2]}]"}, says: []string{kustomization, "literal"}},
		"repeated secret key":   {files: files{kustomization: onBase + "secretGenerator: [{name: a, literals: [a=hunter2, a=hunter2]}]"}, says: []string{kustomization, "repeats"}},
		"bad secret env file":   {files: withExtra("secretGenerator: [{name: a, envs: [extra.yaml]}]", "a=hunter2\xff\n"), says: []string{"extra.yaml"}},
		"exec plugin":           {files: withExtra("generators: [extra.yaml]", "{apiVersion: example.com/v1, kind: Maker, metadata: {name: a}}"), says: []string{extra, "Maker", "under resources"}},
		"ksops file in clear":   {files: withExtra("generators: [extra.yaml]", "{apiVersion: viaduct.ai/v1, kind: ksops, metadata: {name: a}, files: [extra.yaml]}"), says: []string{extra, "no sops block"}},
		"unknown built-in":      {files: withExtra("transformers: [extra.yaml]", "{apiVersion: builtin, kind: Nothing, metadata: {name: a}}"), says: []string{kustomization, "Nothing"}},

		"no such chart":             {files: files{base: "namePrefix: wed\nhelmCharts:\n- name: wed\n"}, says: []string{base + ":3", "no chart in web/base/charts/wed", "chartHome"}},
		"entry with no name":        {files: files{base: "helmCharts:\n- name: web\n- releaseName: a\n"}, says: []string{base + ":3", "has no name"}},
		"unknown valuesMerge":       {files: files{base: "helmCharts: [{name: web, valuesMerge: deep}]"}, says: []string{base + ":1", "use merge, override or replace"}},
		"missing valuesFile":        {files: files{base: "helmCharts: [{name: web, valuesFile: gone.yaml}]"}, says: []string{base + ":1", "web/base/gone.yaml does not exist"}},
		"bad release name":          {files: files{base: "helmCharts: [{name: web, releaseName: Web_1}]"}, says: []string{base + ":1", "correct the entry's releaseName"}},
		"broken Chart.yaml":         {files: files{harness.ChartDir + "Chart.yaml": "name: web\nversion: [\n"}, says: []string{"Chart.yaml"}},
		"template syntax":           {files: files{template: "a: 1\nb: {{ if }}\n"}, says: []string{"web/templates/web.yaml:2", "Correct the template"}},
		"required value":            {files: files{template: configMap(`a: {{ required "name a host" .Values.host }}`)}, says: []string{"web/templates/web.yaml:5", "name a host"}},
		"template prints bad YAML":  {files: files{template: configMap("a: [")}, says: []string{"output of web/templates/web.yaml:5"}},
		"template prints no name":   {files: files{template: "kind: Pod\napiVersion: v1\n"}, says: []string{"web/templates/web.yaml", "metadata.name"}},
		"template includes itself":  {files: files{template: `{{ define "a" }}{{ include "a" . }}{{ end }}{{ include "a" . }}`}, says: []string{"web/templates/web.yaml", "nested"}},
		"function of Helm 4":        {files: files{template: configMap("a: {{ mustToYaml 1 }}")}, says: []string{"web/templates/web.yaml:5", "set helm: 4"}},
		"includes itself in Helm 4": {files: files{settings: "helm: 4", template: `{{ define "a" }}{{ include "a" . }}{{ end }}{{ include "a" . }}`}, says: []string{"web/templates/web.yaml", "nested"}},
		"one huge call in Helm 4":   {files: files{settings: "helm: 4", template: "\n{{ range until 10000000000 }}{{ end }}"}, says: []string{".yaml:2", "limit of 64 MiB"}},
		"schema in Helm 4":          {files: files{settings: "helm: 4", harness.ChartDir + "values.schema.json": `{"required": ["host"]}`}, says: []string{"web/values.schema.json", "host"}},
		"malformed digest":          {files: files{base: "helmCharts:\n- {name: web, repo: 'oci://registry.test', version: '1.0.0@sha256:abc'}"}, says: []string{base + ":2", "not a digest"}},
		"digest of a folder":        {flags: []string{"--chart-version", "sha256:" + strings.Repeat("0", 64)}, says: []string{"--chart-version", "OCI registry"}},
		"unknown Helm":              {files: files{"rendergate.yaml": "# Newest\nhelm: 5"}, says: []string{"rendergate.yaml:2: helm must be the number 3 or 4"}},
		"schema violation": {
			files: files{harness.ChartDir + "values.schema.json": `{"properties": {"size": {"type": "integer"}}}`, values: "size: large"},
			says:  []string{"web/values.schema.json", "/size", "want integer"},
		},

		"values with a tab":      {files: files{values: "map:\n\ta: 1\n"}, says: []string{values + ":2", "indented with a tab"}},
		"values from a web page": {files: files{values: "size:\u00a02\nmap:\n  a: 1\n"}, says: []string{values + ":1", "no-break space"}},
		"values from a chat":     {files: files{values: "```yaml\nsize: 2\n```\n"}, says: []string{values + ":1", "code fence"}},
		"values as a list":       {files: files{values: "# sizes\n- 1\n"}, says: []string{values + ":2: values must be a map"}},
		"values in Latin-1":      {files: files{values: "a: 1\nb: gr\xf6\xdfe\n"}, says: []string{values + ":2", "save the file as UTF-8"}},
		"values with a conflict": {files: files{values: "a: 1\n<<<<<<< HEAD\nsize: 2\n=======\nsize: 3\n>>>>>>> other\n"}, says: []string{values + ":2", "merge conflict"}},
		"values with a template": {files: files{values: "a: 1\nsize: {{ .Values.a }}\n"}, says: []string{values + ":2", "quotes"}},
		"unknown anchor":         {files: files{values: "a: 1\nb: *gone\n"}, says: []string{values + ":2", "anchor"}},
		"Values.yaml":            {files: files{stage + "/Values.yaml": "size: 2"}, says: []string{stage + "/Values.yaml", "rename it to values.yaml"}},
		"both values files":      {files: files{values: "", stage + "/values.yml": ""}, says: []string{"both values.yaml and values.yml"}},
		"values for two charts":  {files: files{base: twoCharts, values: "size: 2"}, says: []string{settings, "- release: web\n", "valuesFiles: [values.yaml]", "- release: api\n"}},
		"one of two opts out":    {files: files{base: twoCharts, values: "size: 2", settings: "charts: [{release: api, valuesFiles: []}]"}, says: []string{values + " could be meant"}},

		"rendergate.yml":        {files: files{stage + "/rendergate.yml": "charts: []"}, says: []string{"rendergate.yml", "rename it to rendergate.yaml"}},
		"unknown setting":       {files: files{settings: "charts:\n- valueFiles: [a]\n"}, says: []string{settings + `:2: unknown field "valueFiles"`, "valuesFiles"}},
		"setting of wrong type": {files: files{settings: "charts:\n- valuesFiles: a.yaml\n"}, says: []string{settings + ":2: valuesFiles must be a list"}},
		"setting twice":         {files: files{settings: "charts: []\ncharts: []\n"}, says: []string{settings + ":2", "charts"}},
		"unknown release":       {files: files{settings: "charts:\n- release: wed\n"}, says: []string{settings + ":2", `"wed"`, "the releases are web"}},
		"release left out":      {files: files{base: twoCharts, settings: "charts: [{values: {}}]"}, says: []string{settings + ":1", "web, api"}},
		"release set twice":     {files: files{settings: "charts:\n- release: web\n- values: {}\n"}, says: []string{settings + ":3", "join the two"}},
		"missing valuesFiles":   {files: files{settings: "charts:\n- valuesFiles: [gone.yaml]\n"}, says: []string{settings + ":2", "gone.yaml does not exist"}},
		"valuesFrom of a Pod":   {files: files{settings: "charts:\n- valuesFrom:\n  - {kind: Pod, name: a}\n"}, says: []string{settings + ":3", "use ConfigMap or Secret"}},
		"valuesFrom offline":    {files: files{settings: "charts: [{valuesFrom: [{kind: Secret, name: a}]}]"}, says: []string{settings, "Secret shop/a", "--snapshot"}},
		"version not on disk":   {files: files{settings: "charts:\n- version: 1.10\n"}, says: []string{settings + ":2 asks for version 1.10", "is 1.0.0"}},

		"flag version not on disk": {flags: []string{"--chart-version", "2.0.0"}, says: []string{"--chart-version asks for version 2.0.0", "is 1.0.0"}},
		"flag for no release":      {flags: []string{"--chart-version", "wed:1.0.0"}, says: []string{`"wed"`, "the releases are web"}},
		"set for no release":       {flags: []string{"--set", "wed:a=hunter2"}, says: []string{"--set wed:a", "the releases are web"}},
		"set for two charts":       {files: files{base: twoCharts}, flags: []string{"--set", "a=hunter2"}, says: []string{"--set a", "web, api"}},
		"set with no key":          {flags: []string{"--set", "a=b,hunter2"}, says: []string{"KEY=VALUE"}},
		"set through a number":     {files: files{values: "size: 2"}, flags: []string{"--set", "size.a=hunter2"}, says: []string{"--set size.a cannot be applied"}},
		"image with no tag":        {flags: []string{"--image", "nginx=nginx:"}, says: []string{"NAME=NAME:TAG"}},
		"image that is ambiguous":  {flags: []string{"--image", "nginx=stable"}, says: []string{"nginx=nginx:stable for a tag"}},

		"large values":          {files: files{values: strings.Repeat("#", 16<<20+1)}, says: []string{values, "limit of 16 MiB"}},
		"large file in a chart": {files: files{harness.ChartDir + "data": strings.Repeat("#", 5<<20+1)}, says: []string{"data", "5 MiB"}},
		"aliases in values":     {files: files{values: aliasBomb()}, says: []string{values, "aliases expand"}},
		"aliases in settings":   {files: files{settings: aliasBomb()}, says: []string{settings, "aliases expand"}},
		"aliases in a resource": {files: withResource(secret + strings.Repeat("# padding\n", 10_000) + aliasBomb()), says: []string{extra, "aliases expand"}},
		"aliases in an inline patch": {
			files: files{kustomization: onBase + fmt.Sprintf("patches: [{patch: %q}]", secret+aliasBomb())}, says: []string{kustomization, "aliases expand"},
		},
		"aliases in a plugin's patch": {
			files: withExtra("transformers: [extra.yaml]", fmt.Sprintf("{apiVersion: builtin, kind: PatchTransformer, metadata: {name: a}, patch: %q}", secret+aliasBomb())),
			says:  []string{kustomization, "aliases expand"},
		},
		"aliases in a chart's output": {files: files{template: configMap("a: b") + aliasBomb()}, says: []string{"web/templates/web.yaml", "alias"}},
		"alias that holds itself":     {files: files{values: "a: &a [*a]"}, says: []string{values + ":1", "holds itself"}},
		"deep values":                 {files: files{values: "a: " + strings.Repeat("[", 300) + strings.Repeat("]", 300)}, says: []string{values + ":1", "more than 200 levels"}},
		"one huge call":               {files: files{template: "\n{{ range until 10000000000 }}{{ end }}"}, says: []string{".yaml:2", "limit of 64 MiB"}},
		"large output":                {files: files{template: `{{ $part := repeat 1048576 "#" }}{{ range until 257 }}{{ $part }}{{ end }}`}, says: []string{"limit of 256 MiB"}},
		"base outside the root":       {flags: []string{"--root", "web/stages"}, says: []string{"kustomization.yaml:2", "outside the root", "--root"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			outcome := folder(t, app("shop", test.files)).Run(2, args("render", append(test.flags, "--offline")...)...)
			t.Log(outcome.Stderr)
			outcome.Says(test.says...).Lacks("hunter2", "104 117 110", ".rendergate-chart", "accumulat")
			if outcome.Stdout != "" || strings.Count(strings.ToLower("\n"+outcome.Stderr), "\nerror") != 1 || len(outcome.Stderr) > 600 {
				t.Errorf("wanted one short error and no manifests from %s", outcome)
			}
		})
	}
}

func TestAStageThatIsNoFolder(t *testing.T) {
	t.Parallel()
	repo := folder(t, app("shop", nil))
	repo.Run(2, "render", "web/stages/prd", "--offline").Says("web/stages/prd does not exist").Lacks(repo.Dir)
	repo.Run(2, "render", kustomization, "--offline").Says(kustomization + " is not a folder")
}

func TestBadInputLeavesTheCheckoutAlone(t *testing.T) {
	t.Parallel()
	repo := harness.NewRepo(t, app("shop", nil))
	repo.Run(0, args("promote", "--offline")...)
	lock := repo.Read("rendered/.rendergate.lock")
	for wanted, changes := range map[string]files{
		values + ":1":        {values: "a: ["},
		"it broke":           {values: "", template: `{{ fail "it broke" }}`},
		"upgrade rendergate": {"rendered/.rendergate.lock": strings.Replace(lock, "format: ", "format: 9", 1)},
	} {
		start := repo.Head()
		head := repo.Commit("Break it", changes)
		repo.Run(2, args("promote", "--offline")...).Says(wanted)
		repo.Run(2, args("render", "--offline", "--out", "rendered")...).Says(wanted)
		if status := repo.Git("status", "--porcelain", "--ignored"); repo.Head() != head || status != "" {
			t.Errorf("after %q the branch moved or files changed:\n%s", wanted, status)
		}
		repo.Git("reset", "--hard", start)
	}
}

func TestLinksStayInsideTheRoot(t *testing.T) {
	t.Parallel()
	outside := folder(t, files{"file": "size: 2\n"})
	link := func(repo *harness.Repo, target, name string) {
		if err := os.Symlink(target, filepath.Join(repo.Dir, name)); err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range []string{values, settings, harness.ChartDir + "data"} {
		repo := folder(t, app("shop", nil))
		link(repo, filepath.Join(outside.Dir, "file"), name)
		repo.Run(2, args("render", "--offline")...).Says(name, "outside the root")
	}
	for _, field := range []string{"configMapGenerator: [{name: a, files: [%q]}]", "patches: [{path: %q}]", "helmCharts: [{name: web, valuesFile: %q}]"} {
		folder(t, app("shop", files{base: fmt.Sprintf(field, filepath.Join(outside.Dir, "file"))})).Run(2, args("render", "--offline")...).Says("outside the root")
	}
	repo := folder(t, app("shop", files{"shared.yaml": "size: 3\n"}))
	link(repo, "../../../shared.yaml", values)
	wantValues(t, repo.Run(0, args("render", "--offline")...), "web", `{"size":3}`)
}

func TestATemplateThatNeverEndsFailsAlone(t *testing.T) {
	tool.SkipIfShort(t, "is slow")
	t.Parallel()
	repo := folder(t, app("shop", files{
		template:                            configMap("a: b{{ if .Values.spin }}" + harness.EndlessTemplate + "{{ end }}"),
		values:                              "spin: true",
		"web/stages/dev/kustomization.yaml": onBase,
	}))
	repo.Run(2, "render", stage, "web/stages/dev", "--offline", "--jobs", "1", "--timeout", "2s").Says("a: b", stage, "time limit of 2s", "--timeout")
}
