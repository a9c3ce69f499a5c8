package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/step"
	"github.com/rendergate/rendergate/test/check"
)

func upgradeChanges() []step.ObjectChange {
	label := func(at string) step.FieldChange {
		return changed(at+`labels["helm.sh/chart"]`, "web-1.0.0", "web-1.1.0")
	}
	const schema = "spec.versions[name=v1].schema.openAPIV3Schema.properties.spec.properties."
	changes := []step.ObjectChange{
		objectOf("ConfigMap", "web", "changed", label("metadata."), changed("data.colour", "blue", "red")),
		objectOf("CustomResourceDefinition", "widgets.example.com", "changed",
			step.FieldChange{Path: schema + "size", Change: "removed", Old: map[string]any{"type": "string"}},
			step.FieldChange{Path: schema + "shape", Change: "added", New: map[string]any{"type": "string"}},
			changed(schema+"name.description", "a", "b"), changed(schema+"name.maxLength", int64(5), int64(6))),
		objectOf("Deployment", "web", "changed", label("metadata."), label("spec.template.metadata."),
			changed(`spec.template.metadata.annotations["checksum/config"]`, strings.Repeat("a", 64), strings.Repeat("b", 64)),
			changed("spec.replicas", int64(1), int64(2)), changed("spec.template.spec.containers[name=web].image", "web:1", "web:2")),
		objectOf("Service", "old", "removed"),
		objectOf("StatefulSet", "db", "changed", label("metadata."), label("spec.volumeClaimTemplates[0].metadata.")),
	}
	changes[2].APIVersion, changes[4].APIVersion = "apps/v1", "apps/v1"
	for i := range 20 {
		changes = append(changes, objectOf("Service", fmt.Sprint("s", i), "changed", label("metadata.")))
	}
	return changes
}

func stagesWith(command string, count int, changes func(i int) []step.ObjectChange) *step.Result {
	var stages []step.StageResult
	for i := range count {
		s := stageOf(fmt.Sprint("s", i), step.Changed)
		s.Changes = changes(i)
		stages = append(stages, s)
	}
	return resultOf(command, 0, stages...)
}

func TestAnUpgradeIsFoldedWithTheRiskiestFirst(t *testing.T) {
	r := stagesWith("diff", 2, func(int) []step.ObjectChange { return upgradeChanges() })
	golden(t, "folded.txt", view(t, r, Options{}))
	golden(t, "folded.md", view(t, r, Options{Format: "markdown"}))
	for _, o := range []Options{{Verbose: true}, {Format: "markdown", Verbose: true}, {Format: "json"}} {
		check.Equal(t, "the labels that are shown", strings.Count(view(t, r, o), "web-1.1.0"), 2*25)
	}
}

func TestDifferencesThatFailTheGateAreNeverFolded(t *testing.T) {
	s := stageOf("prod", step.Differs)
	s.Differences = upgradeChanges()
	for _, format := range []string{"text", "markdown"} {
		got := view(t, resultOf("verify", 0, s, s), Options{Format: format})
		check.Equal(t, "the labels that are shown", strings.Count(got, "web-1.1.0"), 2*25)
		check.Contains(t, got, "name.maxLength")
	}
}

func TestMarkdownFitsACommentAndSaysWhatItLeftOut(t *testing.T) {
	long := func(i int) []step.ObjectChange {
		lines := step.FieldChange{Path: "data.a", Change: "changed", Diff: strings.Repeat(fmt.Sprintf("+line of stage %d\n", i), 200)}
		return []step.ObjectChange{objectOf("ConfigMap", fmt.Sprint("c", i), "changed", lines)}
	}
	for count, want := range map[int][]string{
		40:  {"Left out: the line diffs", "`ConfigMap shop/c39`"},
		600: {"Left out: the line diffs", " lines, of `web/stages/s", "more parts"},
	} {
		r := stagesWith("diff", count, long)
		got := view(t, r, Options{Format: "markdown"})
		check.Equal(t, "whether it fits", len(got) <= 65_536, true)
		check.Contains(t, got, want...)
		check.Lacks(t, view(t, r, Options{Format: "markdown", Verbose: true}), "Left out")
	}
}

func TestStatusIsOneTable(t *testing.T) {
	promotion := step.Promotion{
		Commit: commit, Time: "2026-03-01T02:14:00Z", SourceCommit: "9f8e7d6c5b4a", Charts: stageOf("", "").Charts,
		Images: []string{"example.com/proxy:2", "example.com/web:1.4"},
	}
	dev, prod, qa := stageOf("dev", step.Listed), stageOf("prod", step.Listed), stageOf("qa", step.Listed)
	dev.Status = &step.StageStatus{Promotion: promotion, Source: "gone", Remove: "rendergate remove --out rendered/dev"}
	prod.Status = &step.StageStatus{Promotion: promotion, Source: "moved", History: []step.Promotion{{Commit: "5e6f708192", Uncommitted: true, SourceCommit: commit}}}
	r := resultOf("status", 0, dev, prod, qa)
	golden(t, "status.txt", view(t, r, Options{}))
	golden(t, "status.md", view(t, r, Options{Format: "markdown"}))
}
