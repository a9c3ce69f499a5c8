package structure

import (
	"slices"
	"strings"
	"testing"
)

// layers lists every package, from the ways in down to the foundations. A package
// may import only those of later layers. Names in internal go without that prefix.
var layers = []string{
	"cmd/rendergate",
	"cli",
	"server",
	"options platform report",
	"step",

	"promotion status",
	"explain gate preview",
	"stage",
	"admission drift pipeline",
	"workspace",
	"fleet output secrets",
	"lock",

	"kustomize",
	"split",
	"render",
	"rendering templates",
	"budget generated",
	"gitops sealed",
	"chartstore cluster field images remotebase sops",

	"git",
	"git/transport git/worktree",
	"git/gitdir git/signing",
	"git/config git/objects",
	"git/disk git/repopath",

	"diff inputs",
	"kustomization object settings transfer",
	"fault heap memo phrase source version",
}

func short(name string) string { return strings.TrimPrefix(name, "internal/") }

func layerOf(name string) int {
	return slices.IndexFunc(layers, func(layer string) bool { return slices.Contains(strings.Fields(layer), short(name)) })
}

func TestCallsGoOneWay(t *testing.T) {
	all, listed := imports(t), strings.Fields(strings.Join(layers, " "))
	for importer, imported := range all {
		if layerOf(importer) < 0 {
			t.Errorf("%s is in no layer; add it to the list", importer)
			continue
		}
		for _, name := range imported {
			if _, ours := all[name]; ours && layerOf(name) >= 0 && layerOf(name) <= layerOf(importer) {
				t.Errorf("%s imports %s, which is not in a later layer", importer, name)
			}
		}
	}
	if len(listed) > len(all) {
		t.Errorf("the layers have %d names for %d packages; take out what is gone or listed twice", len(listed), len(all))
	}
}

// The lock stores generated values, so it uses that package's types, and none of its verdicts.
func TestTheLockIsOnlyAFileFormat(t *testing.T) {
	rules := []string{"internal/secrets", "internal/output", "internal/gate", "internal/pipeline"}
	for _, name := range imports(t)["internal/lock"] {
		if within(name, rules...) {
			t.Errorf("internal/lock imports %s, which holds a rule", name)
		}
	}
	stored := []string{"ID", "Place", "Value"}
	for name := range namesUsed(t, "generated")["internal/lock"] {
		if !slices.Contains(stored, name) {
			t.Errorf("internal/lock uses generated.%s, and may use only %v", name, stored)
		}
	}
}

// No stage can be built without a rendering.Environment to answer it.
func TestOnlyThePipelineAnswersARender(t *testing.T) {
	var users []string
	for importer, names := range namesUsed(t, "rendering") {
		if names["Environment"] {
			users = append(users, importer)
		}
	}
	slices.Sort(users)
	if want := []string{"internal/pipeline", "kustomize", "render"}; !slices.Equal(users, want) {
		t.Errorf("rendering.Environment is used by %v, and is only for %v", users, want)
	}
	walkProduct(t, func(dir, name string, text []byte) {
		if strings.Contains(string(text), ".Build(") && !within(dir, "internal/pipeline", "internal/git") {
			t.Errorf("%s builds a stage; leave that to internal/pipeline", name)
		}
	})
}
