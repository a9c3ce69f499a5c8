package gate_test

import (
	"testing"

	"github.com/rendergate/rendergate/step"
	"github.com/rendergate/rendergate/test/check"
)

func TestDiffShowsOnlyRealChanges(t *testing.T) {
	t.Parallel()
	w := newWorld(t, files{
		templates + "secret.yaml":           "apiVersion: v1\nkind: Secret\nmetadata: {name: web}\nstringData:\n  password: {{ randAlphaNum 20 }}\n  greeting: {{ .Values.greeting }}-in-secret\n",
		"web/stages/old/kustomization.yaml": "resources: [../../base]\n",
		"web/stages/qa/kustomization.yaml":  "resources: [../../base]\n",
	})
	w.Git("tag", "base")
	w.remove("web/stages/old")
	w.Commit("Change", files{"web/stages/new/kustomization.yaml": "resources: [../../base]\n"})
	w.Write(files{values: "greeting: hi\n"})
	before := w.state()
	args := []string{"diff", "web/stages/*", "web/stages/old", "--base", "base", "--offline"}
	got := map[string][]string{}
	for _, result := range w.JSON(0, args...).Stages {
		got[result.Stage] = append(changed(result.Changes), string(result.Verdict))
		check.Contains(t, result.Unanswered[0], "ConfigMap shop/sizing, read by web/templates/")
	}
	check.Equal(t, "changes", got, map[string][]string{
		"web/stages/new": {"ConfigMap web added", "Deployment web added", "Secret web added", "changed"},
		"web/stages/old": {"ConfigMap web removed", "Deployment web removed", "Secret web removed", "changed"},
		"web/stages/qa":  {"unchanged"},
		stage: {
			"Deployment web changed spec.template.spec.containers[name=web].env[name=GREETING].value", "Secret web changed stringData.greeting", "changed",
		},
	})
	w.Run(0, append(args, "--output", "markdown")...).Says("GREETING").Lacks("in-secret")
	check.Equal(t, "the repository", w.state(), before)

	w.where = nil
	w.refuses("diff", "--base", "nowhere").Says("nowhere")
	w.refuses("diff").Says("--base")
	w.Run(2, "diff", "web/stages/typo", "--base", "base", "--offline").Says("neither now nor at base")
}

func TestDiffWithOutUsesWhatTheLockCarried(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.promote("--set", "extra=true", "--set", "greeting=carried")
	w.Write(files{values: "greeting: overridden anyway\n"})
	check.Equal(t, "a change that a carried value hides", w.result(0, "diff", "--base", "HEAD").Verdict, step.Unchanged)
	w.replace(templates+"extra.yaml", "a: b", "a: c")
	check.Equal(t, "with --out", changed(w.result(0, "diff", "--base", "HEAD").Changes), []string{"ConfigMap extra changed data.a"})
	w.where = nil
	check.Equal(t, "without", changed(w.result(0, "diff", "--base", "HEAD").Changes), []string{
		"Deployment web changed spec.template.spec.containers[name=web].env[name=GREETING].value",
	})
}
