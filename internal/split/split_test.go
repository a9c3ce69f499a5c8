package split

import (
	"fmt"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	"github.com/rogpeppe/go-internal/txtar"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/rendergate/rendergate/test/check"
)

func newKustomizer() *krusty.Kustomizer {
	options := krusty.MakeDefaultOptions()
	options.Reorder, options.LoadRestrictions = krusty.ReorderOptionUnspecified, types.LoadRestrictionsNone
	return krusty.MakeKustomizer(options)
}

func inMemory(t *testing.T, archive *txtar.Archive) filesys.FileSystem {
	t.Helper()
	files := filesys.MakeFsInMemory()
	for _, file := range archive.Files {
		check.NoError(t, files.WriteFile("/"+file.Name, file.Data))
	}
	return files
}

func asText(resources []*resource.Resource) string {
	var text strings.Builder
	for _, r := range resources {
		text.WriteString("---\n" + r.MustYaml())
	}
	return text.String()
}

// forEachCase takes each folder at the top of an archive as a case, with each group of objects in a part of its own.
func forEachCase(t *testing.T, name string, compare func(t *testing.T, got, wanted []*resource.Resource, err, wantedErr error)) {
	files := inMemory(t, check.Value(txtar.ParseFile("testdata/"+name+".txtar"))(t))
	for _, dir := range check.Value(files.ReadDir("/"))(t) {
		t.Run(dir, func(t *testing.T) {
			got, err := Run(newKustomizer(), files, "/"+dir, Sizes{Part: 1, EvenIfSlower: true})
			var wanted []*resource.Resource
			whole, wantedErr := newKustomizer().Run(files, "/"+dir)
			if wantedErr == nil {
				wanted = whole.Resources()
			}
			compare(t, got, wanted, err, wantedErr)
		})
	}
}

func TestPartsGiveTheWholeBuildsOutput(t *testing.T) {
	forEachCase(t, "same", func(t *testing.T, got, wanted []*resource.Resource, err, wantedErr error) {
		check.NoError(t, wantedErr)
		check.NoError(t, err)
		if difference := udiff.Unified("whole", "parts", asText(wanted), asText(got)); difference != "" {
			t.Error(difference)
		}
	})
}

func TestPartsFailWhereTheWholeBuildFails(t *testing.T) {
	forEachCase(t, "wrong", func(t *testing.T, _, _ []*resource.Resource, err, wantedErr error) {
		if err == nil || wantedErr == nil {
			t.Errorf("the parts gave the error %v, and the whole %v", err, wantedErr)
		}
	})
}

func TestWhatTheRulesDoNotCoverIsLeftWhole(t *testing.T) {
	const manifest = "apiVersion: v1\nkind: Service\nmetadata: {name: web}\n"
	patch := func(text string) string { return fmt.Sprintf("patches: [{target: {name: web}, patch: %q}]", text) }
	for _, c := range []struct{ field, reason string }{
		{"vars: [{name: A, objref: {apiVersion: v1, kind: Service, name: web}}]", "Vars"},
		{"replacements: [{path: other.yaml}]", "Replacements"},
		{"configurations: [other.yaml]", "Configurations"},
		{"crds: [other.yaml]", "Crds"},
		{"generators: [other.yaml]", "Generators"},
		{"transformers: [other.yaml]", "Transformers"},
		{"validators: [other.yaml]", "Validators"},
		{"openapi: {path: other.yaml}", "OpenAPI"},
		{"buildMetadata: [originAnnotations]", "buildMetadata"},
		{"labels: [{pairs: {a: b}, fields: [{path: spec}]}]", "fields of its own"},
		{"commonAnnotations: {internal.config.kubernetes.io/prefixes: a}", "own annotations"},
		{"configMapGenerator: [{name: '010'}]", "not a plain name"},
		{"configMapGenerator: [{name: a}, {name: a-2456789bcd}]", "a generated object's name"},
		{"configMapGenerator: [{name: a, files: [component/kustomization.yaml]}]", "read a kustomization"},
		{patch("{kind: Service, metadata: {name: web, annotations: null}}"), "own annotations"},
		{patch("{kind: Service, metadata: {name: web}, $patch: replace}"), "own annotations"},
		{patch("{kind: Service, metadata: {name: web}, a: !!binary d2Vi}"), "base64"},
		{patch("- {op: copy, from: /metadata/name, path: /a}"), "operation copy"},
		{patch("- {op: replace, path: /kind, value: Secret}"), `changes "/kind"`},
		{patch("- {op: replace, path: /metadata, value: {name: other}}"), `changes "/metadata"`},
	} {
		files := inMemory(t, txtar.Parse([]byte("-- web.yaml --\n"+manifest+"-- kustomization.yaml --\nresources: [web.yaml]\n"+c.field)))
		_, err := Run(newKustomizer(), files, "/", Sizes{Part: 1, EvenIfSlower: true})
		check.Error(t, err, c.reason)
	}
}

// The work is counted, since a time would depend on the machine.
func TestPartsStaySmallAsAStageGrows(t *testing.T) {
	const service = `---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: NAME, labels: {app: web}}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: NAME}, subjects: [{kind: ServiceAccount, name: NAME, namespace: default}]}
---
{apiVersion: v1, kind: Pod, metadata: {name: NAME}, spec: {serviceAccountName: NAME, containers: [{image: example.com/NAME}], volumes: [{configMap: {name: shared}}]}}
`
	const copies, size = 200, 12
	for shape, own := range map[string]string{"names": "", "namespaces": "namespace: NAME", "prefixes": "namePrefix: NAME-"} {
		text := "-- base/kustomization.yaml --\nresources: [all.yaml]\n-- base/all.yaml --\n" + strings.ReplaceAll(service, "NAME", "web")
		top := "-- kustomization.yaml --\nnameSuffix: -prod\nconfigMapGenerator: [{name: shared}]\nresources:\n"
		images := "images:\n"
		for i := range copies {
			entry, files := "NAME", "-- NAME/kustomization.yaml --\nresources: [../base]\n"+own+"\n"
			if own == "" {
				entry, files = "NAME.yaml", "-- NAME.yaml --\n"+service
			}
			named := strings.NewReplacer("NAME", fmt.Sprint("copy-", i))
			text, top = text+named.Replace(files), top+"- "+named.Replace(entry)+"\n"
			images += named.Replace("- {name: example.com/NAME, newTag: new}\n")
		}
		stage := check.Value(readTree(inMemory(t, txtar.Parse([]byte(text+top+images))), "/"))(t)
		parts := stage.divide(size)
		for _, p := range parts {
			if p.objects > 2*size {
				t.Fatalf("with many %s, a part has %d objects", shape, p.objects)
			}
		}
		if taken := len(kept(stage.top.images, parts[1])); taken > size {
			t.Errorf("with many %s, a part has %d items of images", shape, taken)
		}
		check.Equal(t, "whether parts are cheaper with many "+shape, stage.isCheaperIn(parts), true)
	}
}
