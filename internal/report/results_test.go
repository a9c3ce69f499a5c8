package report

import (
	"fmt"
	"strings"

	"github.com/rendergate/rendergate/step"
)

const commit = "1a2b3c4d5e6f708192a3b4c5d6e7f8091a2b3c4d"

func resultOf(command string, requests int, stages ...step.StageResult) *step.Result {
	r := &step.Result{Command: command, Requests: requests}
	r.Add(stages...)
	return r
}

func stageOf(name string, verdict step.Verdict) step.StageResult {
	return step.StageResult{
		Stage: "web/stages/" + name, Verdict: verdict, Out: "rendered/" + name, Branch: "main", Commit: commit,
		Cluster: "live", Objects: 12, Charts: []step.ChartResult{{Release: "web", Chart: "web", Version: "1.4.0"}},
	}
}

func changed(path string, old, new any) step.FieldChange {
	return step.FieldChange{Path: path, Change: "changed", Old: old, New: new}
}

func objectOf(kind, name, change string, fields ...step.FieldChange) step.ObjectChange {
	return step.ObjectChange{Kind: kind, Namespace: "shop", Name: name, Change: change, Fields: fields}
}

func because(c step.ObjectChange, causes ...step.Cause) step.ObjectChange {
	c.Causes = causes
	return c
}

func sizing() step.Cause {
	return step.Cause{Kind: "cluster", Subject: "ConfigMap platform/sizing", Template: "web/templates/deployment.yaml",
		Message: "ConfigMap platform/sizing changed in the cluster"}
}

func scaledStage() step.StageResult {
	s := stageOf("prod", step.Differs)
	s.Changed, s.UsesCluster, s.Fix = true, true, "rendergate promote web/stages/prod --out rendered/prod"
	s.Differences = []step.ObjectChange{because(objectOf("Deployment", "web", "changed", changed("spec.replicas", int64(2), int64(5))), sizing())}
	return s
}

func manyDifferences() *step.Result {
	s := scaledStage()
	s.Cluster, s.Resolved = "snapshot", []string{"ConfigMap shop/tuning-7g2k5m9b4t"}
	edited := step.Cause{Kind: "source", Message: "web/stages/prod/values.yaml changed"}
	inClear := objectOf("Secret", "tls", "changed")
	inClear.Note = "committed in clear"
	const container = "spec.template.spec.containers"
	s.Differences = append(s.Differences,
		because(objectOf("ConfigMap", "nginx", "changed", changed(`data["nginx.conf"]`,
			"server {\n\tlisten 80;\n\troot /srv;\n}\n", "server {\n\tlisten 8080;\n\troot /srv;\n}\n")), edited),
		because(objectOf("Deployment", "api", "changed",
			changed(container+"[name=api].image", "example.com/api:1.4", "example.com/api:1.5"),
			changed(container+"[name=api].env[name=WORKERS].value", "4", int64(4)),
			changed(container+"[name=api].env", []any{"A", "B"}, []any{"B", "A"}),
			step.FieldChange{Path: container + "[name=api].args[1]", Change: "removed", Old: "--debug"},
			step.FieldChange{Path: container + "[name=proxy]", Change: "added", New: map[string]any{
				"name": "proxy", "tty": true, "image": "example.com/proxy:2", "args": []any{"--listen=:8443", "--upstream=http://localhost:8080"}}},
			step.FieldChange{Path: "spec.template.spec.nodeSelector", Change: "added", New: map[string]any{"disk": "ssd", "spot": "no"}},
			changed("spec.paused", nil, false),
		), edited, sizing()),
		because(objectOf("Ingress", "web", "added"), edited),
		because(objectOf("Service", "debug", "removed"), step.Cause{Kind: "hand edit", Message: "rendered/prod/debug.yaml was added by hand"}),
		objectOf("Secret", "db", "changed", step.FieldChange{Path: "data.password", Change: "changed", Hidden: true}),
		inClear,
	)
	s.Warnings = []string{"the certificate in Secret shop/tls expires in 12 days"}
	return resultOf("verify", 0, s)
}

func firstPromotion() *step.Result {
	s := stageOf("prod", step.Promoted)
	s.Changed, s.Pushed, s.Objects = true, true, 132
	for i := range s.Objects {
		s.Changes = append(s.Changes, objectOf([]string{"PrometheusRule", "ConfigMap", "PrometheusRule", "Service"}[i%4], fmt.Sprint("o", i), "added"))
	}
	return resultOf("promote", 9, s)
}

func upgrade() *step.Result {
	s := stageOf("prod", step.Promoted)
	crd := step.ObjectChange{Kind: "CustomResourceDefinition", Name: "widgets.example.com", Change: "changed"}
	for i := range 25 {
		crd.Fields = append(crd.Fields, changed(fmt.Sprintf("spec.f%d", i), int64(i), 0.5))
	}
	s.Changed, s.Changes = true, []step.ObjectChange{crd, objectOf("Job", "migrate", "added"), objectOf("Service", "old", "removed")}
	s.Replaced = []string{"Secret shop/tls data[\"tls.crt\"]: its names changed"}
	return resultOf("promote", 4, s)
}

func drifted() *step.Result {
	s := stageOf("prod", step.Failed)
	scaled := changed("spec.replicas", int64(2), int64(5))
	scaled.Manager, scaled.Time = "kubectl", "2026-03-01T02:14:00Z"
	image := changed("spec.template.spec.containers[name=api].image", "api:2", "api:1")
	image.Manager, image.Note = "argocd-controller", "the commit may not be synced yet"
	s.Charts, s.Drift = nil, &step.DriftResult{
		ReadOnly: true, Checked: 11,
		Objects: []step.ObjectChange{objectOf("Deployment", "api", "changed", image), objectOf("Deployment", "web", "changed", scaled), objectOf("Service", "web", "missing")},
		Ignored: []step.Omission{
			{Object: "Deployment shop/worker", Path: "spec.replicas", Reason: "an autoscaler manages it"},
			{Object: "Job shop/migrate", Reason: "a hook that ran and was removed"},
		},
		NotCompared: []step.Omission{{Object: "Secret shop/db", Path: "data", Reason: "encrypted, and there is no age identity"}},
		Unchecked:   []step.Omission{{Object: "Role shop/reader", Reason: "the account may not get roles"}},
	}
	return resultOf("drift", 14, s)
}

func fleet() *step.Result {
	skipped := stageOf("dev", step.Same)
	skipped.Skipped, skipped.Cluster = true, "none"
	stages := []step.StageResult{skipped, scaledStage(), stageOf("qa", step.Same)}
	for name := range strings.FieldsSeq("eu1 eu2 eu3 eu4") {
		stages = append(stages, step.StageResult{Stage: "web/stages/" + name, Verdict: step.Failed, Cluster: "live",
			Error: "cannot reach the cluster: connection refused\nCheck --context, or use --snapshot."})
	}
	stages[2].Warnings = []string{"values.yaml is not used", "values.yaml is not used"}
	return resultOf("verify", 31, stages...)
}

func examples() map[string]*step.Result {
	preview := stageOf("prod", step.Changed)
	preview.Cluster, preview.Changes = "offline", []step.ObjectChange{objectOf("Deployment", "web", "changed", changed("spec.replicas", int64(2), int64(3)))}
	preview.Unanswered = []string{"ConfigMap platform/sizing, asked by web/templates/deployment.yaml"}
	held := stageOf("dev", step.Held)
	held.Changes = preview.Changes
	return map[string]*step.Result{
		"scaled":          resultOf("verify", 7, scaledStage()),
		"differences":     manyDifferences(),
		"first-promotion": firstPromotion(),
		"upgrade":         upgrade(),
		"drift":           drifted(),
		"fleet":           fleet(),
		"preview":         resultOf("diff", 0, preview),
		"held":            resultOf("promote", 8, held, scaledStage()),
		"not-started":     {Command: "verify", Verdict: step.Failed, Error: "--out is missing; name the folder of manifests"},
	}
}
