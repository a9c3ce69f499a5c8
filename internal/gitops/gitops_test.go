package gitops

import (
	"strings"
	"testing"

	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/settings"
	"github.com/rendergate/rendergate/test/check"
)

func manifest(t *testing.T, apiVersion, kind, annotations, rest string) *object.Object {
	t.Helper()
	text := "{apiVersion: " + apiVersion + ", kind: " + kind + ", metadata: {name: a, annotations: {" + annotations + "}}, " + rest + "}"
	return check.Value(object.Parse("test", []byte(text)))(t)[0]
}

func TestEachToolsReadingOfAHook(t *testing.T) {
	for annotations, want := range map[string]struct{ leftOut, madeAnew string }{
		"":                                       {},
		"helm.sh/hook: test-success":             {"argocd flux", "argocd"},
		"helm.sh/hook: 'Pre-Rollback, test'":     {"argocd flux", "argocd"},
		"helm.sh/hook: post-delete":              {"flux", "argocd"},
		"helm.sh/hook: 'pre-delete,pre-upgrade'": {"", "argocd"},
		"helm.sh/hook-weight: '1'":               {},

		"helm.sh/hook: test, argocd.argoproj.io/hook: PostSync":      {"flux", "argocd none"},
		"argocd.argoproj.io/sync-options: 'Force=true,Replace=true'": {"", "argocd none"},
		"kustomize.toolkit.fluxcd.io/force: Enabled":                 {"", "flux none"},
	} {
		o := manifest(t, "batch/v1", "Job", annotations, "")
		var leftOut, madeAnew []string
		for _, tool := range []string{settings.ArgoCD, settings.Flux, "none"} {
			if HookOfObject(o).IsLeftOutFor(tool) {
				leftOut = append(leftOut, tool)
			}
			if IsMadeAnew(o, tool) {
				madeAnew = append(madeAnew, tool)
			}
		}
		check.Equal(t, annotations, []string{strings.Join(leftOut, " "), strings.Join(madeAnew, " ")}, []string{want.leftOut, want.madeAnew})
	}
}

func TestOnlyAChangeThatNoApplyCanMakeIsImmutable(t *testing.T) {
	for _, test := range []struct{ apiVersion, kind, old, now, want string }{
		{"batch/v1", "Job", "spec: {template: {a: 1}}", "spec: {template: {a: 2}}", "spec.template"},
		{"batch/v1", "Job", "spec: {template: {a: null}, parallelism: 1}", "spec: {template: {}, parallelism: 2}", ""},
		{"apps/v1", "Deployment", "spec: {template: {a: 1}}", "spec: {template: {a: 2}}", ""},
		{"apps/v1", "StatefulSet", "spec: {serviceName: a}", "spec: {serviceName: b, podManagementPolicy: OrderedReady}", "spec.serviceName"},
		{"v1", "Service", "spec: {clusterIP: None}", "spec: {clusterIP: 10.0.0.1}", "spec.clusterIP"},
		{"v1", "Secret", "stringData: {a: b}", "type: Opaque, stringData: {a: c}", ""},
		{"v1", "Secret", "immutable: true, stringData: {a: b}", "immutable: true, stringData: {a: c}", "data"},
		{"example.com/v1", "Job", "spec: {template: {a: 1}}", "spec: {template: {a: 2}}", ""},
	} {
		found := ImmutableChanges(manifest(t, test.apiVersion, test.kind, "", test.old), manifest(t, test.apiVersion, test.kind, "", test.now))
		check.Equal(t, test.kind+" "+test.now, strings.Join(found, " "), test.want)
	}
}
