package secrets_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/harness"
)

// job takes its name's line, and the events of a hook or "".
func job(nameLine, hook string) string {
	if hook != "" {
		nameLine += "\n  annotations: {helm.sh/hook: '" + hook + "'}"
	}
	return "\n---\napiVersion: batch/v1\nkind: Job\nmetadata:\n  " + nameLine +
		"\nspec: {template: {spec: {containers: [{name: a, image: '{{ $.Values.image }}'}]}}}\n"
}

func (a *app) names() []string {
	a.T.Helper()
	var names []string
	for _, o := range a.objects() {
		names = append(names, o.ShownName())
	}
	slices.Sort(names)
	return names
}

func TestAppliedByLeavesOutTheHooksThatItsToolWouldMisread(t *testing.T) {
	t.Parallel()
	a := newApp(t, files{
		"hooks.yaml": job("name: test", "test") + job("name: rollback", "pre-rollback, post-rollback") + job("name: delete", "pre-delete") +
			job("name: both", "pre-install,pre-delete") + job("name: plain", ""),
		kustomization: "resources: [../../base]\npatches: [{patch: '{apiVersion: batch/v1, kind: Job, metadata: {name: test, labels: {a: b}}}'}]\n",
	})
	a.refuses("--strict").Says("under --strict", "appliedBy")
	a.promote(0).Says("first apply: Job delete, Job rollback;")
	check.Equal(t, "with no tool named", a.names(), []string{"both", "delete", "plain", "rollback", "test"})

	a.Commit("For all stages", files{"rendergate.yaml": "appliedBy: argocd\n"})
	a.promote(0, "--strict").Lacks("appliedBy")
	check.Equal(t, "for Argo CD", a.names(), []string{"both", "delete", "plain"})
	a.edit(files{settings: "appliedBy: flux\n"})
	a.verify(1, "--if-changed")
	a.promote(0)
	check.Equal(t, "for Flux", a.names(), []string{"both", "plain"})
	a.edit(files{settings: "appliedBy: ArgoCD\n"})
	a.refuses().Says("rendergate.yaml:1", "use argocd or flux")
}

func TestAHookThatSharesANameGetsAdviceThatWorks(t *testing.T) {
	t.Parallel()
	const base = "../../../kustomization.yaml"
	a := newApp(t, nil)
	entry := a.Read("web/base/kustomization.yaml")
	for hook, advice := range map[string]files{
		"pre-install": {base: entry + "  skipHooks: true\n"},
		"test":        {base: entry + "  skipTests: true\n"},
		"pre-delete":  {settings: "appliedBy: flux\n"},
	} {
		a.edit(files{"plain.yaml": job("name: same", ""), "hook.yaml": job("name: same", hook), base: entry, settings: removed})
		refusal := a.refuses().Says("templates/plain.yaml and web/templates/hook.yaml both make Job same")
		for _, text := range advice {
			refusal.Says(strings.TrimSpace(strings.TrimPrefix(text, entry)))
		}
		a.edit(advice)
		a.promote(0)
		check.Lacks(t, a.Read(out+"/job-same.yaml"), "helm.sh/hook")
	}
}

func TestARandomJobNameIsDrawnAnewExactlyWhenItsSpecChanges(t *testing.T) {
	t.Parallel()
	const migration = `{{ $name := printf "migrate-%s" (randAlphaNum 8 | lower) }}
apiVersion: batch/v1
kind: Job
metadata: {name: {{ $name }}, annotations: {note: '{{ .Values.note }}'}}
spec: {template: {metadata: {labels: {job: {{ $name }} } }, spec: {serviceAccountName: {{ $name }}, containers: [{name: a, image: '{{ .Values.image }}'}]}}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: {{ $name }} } }`
	// Another name for the claim would lose its data.
	withClaim := `{{ $name := printf "with-claim-%s" (randAlphaNum 5 | lower) }}` + job("name: {{ $name }}", "") +
		"---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: {{ $name }} } }"
	a := newPlainApp(t, files{
		"migrate.yaml": migration, "claim.yaml": withClaim, "db.yaml": secret("db", "password: "+password), values: "image: a:1",
		"revision.yaml": job("name: revision-{{ .Release.Revision }}", ""), "timed.yaml": job(`name: timed-{{ now | date "150405.000000" }}`, ""),
	})
	a.promote(0)
	first, before := a.names(), a.data()
	a.edit(files{values: "image: a:1\nnote: new"})
	a.promote(0).Lacks("immutable", "new value")
	check.Equal(t, "after a change beside the spec", a.names(), first)

	a.edit(files{values: "image: a:2"})
	a.verify(1).Says("Job "+first[1], "a:2")
	a.promote(0).Says("Job or Pod whose spec changed", "Job revision-1 keeps its name and changes spec.template", "Job "+first[5]+" keeps its name")
	var stayed []bool
	for i, name := range a.names() {
		stayed = append(stayed, name == first[i])
	}
	check.Equal(t, "which of "+strings.Join(first, " ")+" stayed", stayed, []bool{true, false, false, true, false, true, true})
	a.changed(before)
	a.isAtRest()
}

func TestObjectsWithOnlyAGenerateNameAreRenderedAndGuarded(t *testing.T) {
	t.Parallel()
	a := newApp(t, files{
		"jobs.yaml": job("generateName: before-", "pre-install") + job("generateName: after-", "post-install"),
		values:      "image: a:1",
		kustomization: "resources: [../../base, own.yaml]\nnamespace: shop\nnamePrefix: prod-\nimages: [{name: a, newTag: '2'}]\n" +
			"patches: [{target: {kind: Job, name: after-.*}, patch: '{kind: Job, metadata: {name: any, labels: {patched: here}}}'}]\n",
		"../../../../stages/prod/own.yaml": strings.Replace(job("generateName: own-", ""), "{{ $.Values.image }}", "a:1", 1) +
			"---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: named}}",
	})
	a.promote(0)
	check.Equal(t, "the objects", a.names(), []string{"after-*", "before-*", "own-*", "prod-named"})
	jobs := a.Read(out + "/shop-job-.yaml")
	check.Equal(t, "the images that Kustomize set", strings.Count(jobs, "image: a:2"), 3)
	check.Equal(t, "the Jobs that the patch selected", strings.Count(jobs, "patched: here"), 1)
	check.Lacks(t, jobs, "rendergate", "prod-")
	a.isAtRest()
	a.Commit("Edit", files{out + "/shop-job-.yaml": strings.Replace(jobs, "image: a:2", "image: a:3", 1)})
	a.verify(1).Says("Job shop/after-*")

	leaking := strings.Replace(job("generateName: before-", ""), "name: a,", "name: a, args: ["+password+"],", 1)
	a.edit(files{"jobs.yaml": leaking + job("generateName: after-", ""), settings: "appliedBy: flux"})
	a.refuses().Says(refusing, "Job shop/before-* ", "Flux will fail")
}

func TestAdoptingWarnsOfObjectsThatChangeNamespace(t *testing.T) {
	t.Parallel()
	role := func(namespace string) string {
		return "{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: leader, namespace: " + namespace + "}}"
	}
	a := newApp(t, files{"role.yaml": role("kube-system"), kustomization: "resources: [../../base]\nnamespace: shop\n"})
	a.Commit("By an older Kustomize", files{out + "/shop-role-leader.yaml": role("shop")})
	a.promote(0, "--adopt").Says("Role kube-system/leader (from shop)", "patch its metadata.namespace")

	a.Git("reset", "--hard", "HEAD~")
	a.Commit("As the docs say", files{harness.Stage + "/kustomization.yaml": a.Read(harness.Stage+"/kustomization.yaml") +
		"patches:\n- target: {kind: Role, name: leader}\n  patch: '[{\"op\": \"replace\", \"path\": \"/metadata/namespace\", \"value\": \"shop\"}]'\n"})
	a.promote(0, "--adopt").Lacks("another namespace")
	check.Contains(t, a.Read(out+"/shop-role-leader.yaml"), "namespace: shop")
}
