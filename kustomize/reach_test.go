package kustomize

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/internal/rendering"
	"github.com/rendergate/rendergate/test/check"
)

func TestOnlyASpecThatKustomizeLeavesAloneIsHeld(t *testing.T) {
	for text, isHeld := range map[string]bool{
		"kind: Rule\nspec: {groups: [{name: containers}]}":   true,
		"kind: Rule\nspec: {groups: [{containers: []}]}":     false,
		"kind: Rule\nspec: {template: text}":                 false,
		"kind: Rule\nspec: {<<: {a: b}}":                     false,
		"kind: Rule\nspec: text":                             false,
		"kind: Service\nspec: {groups: [{name: unrelated}]}": false,
	} {
		document := rendering.Document{Template: "a", Text: "apiVersion: example.com/v1\nmetadata: {name: a}\n" + text + "\n"}
		objects := check.Value(parseChartObjects(document, holding{customResources: true}))(t)
		check.Equal(t, text, objects[0].held != nil, isHeld)
	}
}

// Kustomize does not export its rules, so this reads them in its source.
func TestKustomizeHasNoRuleForACustomKind(t *testing.T) {
	module := check.Value(exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "sigs.k8s.io/kustomize/api").Output())(t)
	files := check.Value(filepath.Glob(filepath.Join(strings.TrimSpace(string(module)), "internal/konfig/builtinpluginconsts/*.go")))(t)
	kinds := map[string]bool{}
	for _, file := range files {
		for _, match := range regexp.MustCompile(`kind: (\w+)`).FindAllStringSubmatch(string(check.Value(os.ReadFile(file))(t)), -1) {
			kinds[match[1]] = true
		}
	}
	check.Equal(t, "the rules were found", kinds["Deployment"], true)
	for kind := range kinds {
		check.Equal(t, kind+" is custom", isCustom(kind), false)
	}
}
