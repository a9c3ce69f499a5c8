package gate_test

import (
	"strings"
	"testing"

	"github.com/rendergate/rendergate/step"
	"github.com/rendergate/rendergate/test/apiserver"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/harness"
)

const (
	migration = "apiVersion: batch/v1\nkind: Job\nmetadata: {name: migrate}\nspec:\n  template:\n    spec:\n      restartPolicy: Never\n      containers: [{name: job, image: 'job:1'}]\n"
	inClear   = "secrets: {policy: plain}\n"
)

func omitted(list []step.Omission) string {
	var lines []string
	for _, one := range list {
		lines = append(lines, one.Object+": "+one.Reason)
	}
	return strings.Join(lines, "\n")
}

// rejects expects exit status 1, and the branch where it was.
func (w *world) rejects(want ...string) harness.Outcome {
	w.T.Helper()
	before := w.state()
	outcome := w.run(1, "promote", "--check-apply").Says("cannot be applied, so the branch did not move").Says(want...)
	check.Equal(w.T, "the repository after a rejection", w.state(), before)
	return outcome
}

func TestCheckApplyCatchesWhatTheServerWouldReject(t *testing.T) {
	t.Parallel()
	const password = "hunter2-hunter2"
	secret := "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nimmutable: true\nstringData: {password: " + password + "}\n"
	w := liveWorld(t, files{templates + "job.yaml": migration, templates + "secret.yaml": secret, "rendergate.yaml": inClear})
	check.Equal(t, "the objects tried", w.promote("--check-apply").Apply.Checked, 4)
	check.Equal(t, "the Jobs that the dry run made", w.kubectl("get", "jobs", "--output", "name"), "")
	w.apply()

	w.Write(files{
		templates + "deployment.yaml": strings.ReplaceAll(w.Read(templates+"deployment.yaml"), "app: web", "app: shop"),
		templates + "job.yaml":        strings.Replace(migration, "job:1", "job:2", 1),
		templates + "secret.yaml":     strings.Replace(secret, password, password+"-new", 1),
		templates + "gadget.yaml":     "apiVersion: example.test/v1\nkind: Gadget\nmetadata: {name: one}\n",
		templates + "typo.yaml":       "apiVersion: v1\nkind: Service\nmetadata: {name: typo}\nspec: {prots: []}\n",
		templates + "port.yaml":       "apiVersion: v1\nkind: Service\nmetadata: {name: port}\nspec: {ports: [{port: 70000}]}\n",
		templates + "nested.yaml":     "apiVersion: v1\nkind: Secret\nmetadata: {name: nested}\nstringData: {key: [" + password + "]}\n",
	})
	w.rejects("Rejected by the API server (7)", "web: spec.selector: ", "migrate: spec.template: Invalid value: field is immutable",
		"db: data: Forbidden: field is immutable", "the server has no kind Gadget", "prots", "between 1 and 65535").Lacks(password, "aHVudGVy")
	w.promote()
	check.Equal(t, "what verify rejects", len(w.result(1, "verify", "--check-apply", "--if-changed").Apply.Rejected), 7)
}

func TestCheckApplyTriesAnObjectAsItWasApplied(t *testing.T) {
	cases(t, map[string][]string{"client-side": nil, "server-side": {"--server-side", "--field-manager", "argocd-controller"}}, func(t *testing.T, flags []string) {
		w := liveWorld(t)
		w.promote()
		w.apply(flags...)
		// An apply that left the old value in place would be refused, since a variable cannot have both.
		w.replace(templates+"deployment.yaml", "value: {{ .Values.greeting | quote }}", "valueFrom: {fieldRef: {fieldPath: metadata.name}}")
		check.Equal(t, "the objects tried", w.promote("--check-apply").Apply.Checked, 1)
		w.replace(templates+"deployment.yaml", "image: web:1", "imgae: web:1\n        args: ['${HOME}']\n        image: web:1")
		w.rejects("imgae")
		w.replace(templates+"deployment.yaml", "imgae: web:1", "terminationMessagePolicy: ${POLICY}")
		check.Contains(t, omitted(w.promote("--check-apply").Apply.Unchecked), "it has a placeholder")

		repeated := strings.Replace(migration, "image: 'job:1'", "image: 'job:1', env: [{name: A}, {name: A}]", 1)
		w.Write(files{templates + "job.yaml": repeated + "  parallelism: -1\n"})
		w.rejects("spec.parallelism")
		w.Write(files{templates + "job.yaml": repeated})
		check.Equal(t, "the objects tried", w.promote("--check-apply").Apply.Checked, 1)
	})
}

func TestCheckApplyLeavesWhatTheSameCommitBringsUnchecked(t *testing.T) {
	t.Parallel()
	const crd = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gizmos.apply.test}
spec:
  group: apply.test
  scope: Namespaced
  names: {kind: Gizmo, plural: gizmos}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`
	w := liveWorld(t, files{
		templates + "gizmo.yaml":              "apiVersion: apply.test/v1\nkind: Gizmo\nmetadata: {name: one}\n",
		templates + "elsewhere.yaml":          configMap("not-yet", "elsewhere", "a: b"),
		"base/stages/prod/kustomization.yaml": "resources: [all.yaml]\n",
		"base/stages/prod/all.yaml":           crd + "---\napiVersion: v1\nkind: Namespace\nmetadata: {name: not-yet}\n",
	})
	w.rejects(`namespaces "not-yet" not found`, "no kind Gizmo")

	w.where = []string{"base/stages/prod", "--out", "rendered/{app}"}
	for _, command := range []string{"promote", "verify"} {
		unchecked := omitted(w.JSON(0, w.args(command, "--check-apply")...).Stages[1].Apply.Unchecked)
		check.Contains(t, unchecked, "one: the same commit brings its CRD", "elsewhere: the same commit brings its namespace")
	}
}

func TestCheckApplyNamesTheRulesThatTheAccountLacks(t *testing.T) {
	t.Parallel()
	w := liveWorld(t)
	mayPatch := apiserver.Rule{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"patch"}}
	w.cluster = []string{"--kubeconfig", harness.Cluster(t).User(t, apiserver.ReadOnly(), mayPatch)}
	w.refuses("promote", "--check-apply").Says(`{apiGroups: ["apps"], resources: ["deployments"], verbs: [get, create, patch]}`, `resources: ["configmaps"]`)
	w.cluster = []string{"--offline"}
	w.refuses("promote", "--check-apply").Says("needs a live cluster")
}

func TestDriftOfABranchChecksEveryLockBelowItsRoot(t *testing.T) {
	t.Parallel()
	w := liveWorld(t, files{"api/stages/prod/kustomization.yaml": "resources: [api.yaml]\n"})
	w.Commit("Add api", files{"api/stages/prod/api.yaml": configMap(w.namespace, "api", "a: b")})
	w.where = []string{"api/stages/prod", "--branch", "stage/prod", "--out", "{app}"}
	w.run(0, "promote")
	harness.Cluster(t).Apply(t, w.Read("api/stages/prod/api.yaml"))

	stages := w.JSON(1, append([]string{"drift", "--branch", "stage/prod"}, w.cluster...)...).Stages
	check.Equal(t, "the verdicts", []any{len(stages), stages[0].Stage, stages[0].Verdict, stages[1].Verdict}, []any{2, "api/stages/prod", step.Same, step.Differs})
}
