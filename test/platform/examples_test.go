package platform_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"gopkg.in/yaml.v3"

	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/harness"
	"github.com/rendergate/rendergate/test/tool"
)

func validate(t *testing.T, schemaFile string, document any) error {
	t.Helper()
	compiled, err := jsonschema.NewCompiler().Compile(inRepository(schemaFile))
	check.NoError(t, err)
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(asJSON(t, document)))
	check.NoError(t, err)
	return compiled.Validate(value)
}

func TestExampleSettingsMatchTheSchema(t *testing.T) {
	paths, err := doublestar.Glob(os.DirFS(tool.Repository()), "examples/**/rendergate.yaml")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no example has a rendergate.yaml: %v", err)
	}
	for _, path := range paths {
		if err := validate(t, "schemas/rendergate.schema.json", documents[object](t, path)[0]); err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestSchemasTellGoodFromBad(t *testing.T) {
	const step, settings = "schemas/step.schema.json", "schemas/rendergate.schema.json"
	for _, test := range []struct {
		schema, document string
		isValid          bool
	}{
		{step, `{stages: [a], out: o, chartVersion: "1.10", push: true, timeout: 1m30s, jobs: 2}`, true},
		{step, `{command: drift, out: [a, b], wait: 2m, gitToken: t}`, true},
		{step, `{stages: a, chartVersion: 1.10}`, false},
		{step, `{stages: a, chartVersoin: "1"}`, false},
		{step, `{stages: a, drift: true}`, false},
		{step, `{command: verify, stages: a, push: true}`, false},
		{step, `{stages: a, timeout: "5"}`, false},
		{settings, `{charts: [{version: 1.10, valuesFiles: [], values: {a: null}, valuesFrom: [{kind: Secret, name: s, hashed: true}]}]}`, true},
		{settings, `{secrets: {policy: sops, recipients: [age1x]}, stages: {exclude: ["hack/**"]}}`, true},
		{settings, `{charts: [{valueFiles: [a]}]}`, false},
		{settings, `{charts: [{valuesFrom: [{kind: Secret}]}]}`, false},
		{settings, `{secrets: {policy: open}}`, false},
	} {
		var document object
		check.NoError(t, yaml.Unmarshal([]byte(test.document), &document))
		if err := validate(t, test.schema, document); (err == nil) != test.isValid {
			t.Errorf("%s: %v", test.document, err)
		}
	}
}

func TestDemo(t *testing.T) {
	t.Parallel()
	run(t, t.TempDir(), []string{"PATH=" + os.Getenv("PATH")}, inRepository("scripts/demo.sh"), harness.Binary(t)).
		expect(t, 0, "Deployment shop/web spec.replicas: 2 -> 5", "ConfigMap platform/sizing", "(exit status 1)")
}

func TestVersionNamesWhatTheReferenceToolsAreBuiltFrom(t *testing.T) {
	t.Parallel()
	version := run(t, t.TempDir(), nil, harness.Binary(t), "--version").expect(t, 0)
	for line, module := range map[string]string{
		"Helm %s\n": "helm.sh/helm/v3", "Helm %s (with helm: 4)\n": "helm.sh/helm/v4", "Kustomize API %s\n": "sigs.k8s.io/kustomize/api",
	} {
		pinned := regexp.MustCompile(`\t` + module + ` (\S+)`).FindStringSubmatch(read(t, inRepository("tools/go.mod")))
		if pinned == nil {
			t.Fatalf("tools/go.mod lacks %s", module)
		}
		version.expect(t, 0, fmt.Sprintf(line, pinned[1]))
	}
}
