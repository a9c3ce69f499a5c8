// Package structure holds the rules on which package may know of which.
package structure

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/internal/version"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/tool"
)

const module = "github.com/rendergate/rendergate/"

// imports maps each package of the product to what it imports, with our own
// packages named from the module's root.
func imports(t *testing.T) map[string][]string {
	t.Helper()
	all := map[string][]string{}
	walkProduct(t, func(dir, name string, text []byte) {
		file := check.Value(parser.ParseFile(token.NewFileSet(), name, text, parser.ImportsOnly))(t)
		if all[dir] == nil {
			all[dir] = []string{} // A package that imports nothing is still one.
		}
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			all[dir] = append(all[dir], strings.TrimPrefix(imported, module))
		}
	})
	if !slices.Contains(all["internal/stage"], "kustomize") || !slices.Contains(all["kustomize"], "render") {
		t.Fatal("the main chain of imports was not found, so no rule would be checked")
	}
	return all
}

// namesUsed maps each package of the product to the names that it takes from one other.
func namesUsed(t *testing.T, from string) map[string]map[string]bool {
	t.Helper()
	used := map[string]map[string]bool{}
	walkProduct(t, func(dir, name string, text []byte) {
		file := check.Value(parser.ParseFile(token.NewFileSet(), name, text, parser.SkipObjectResolution))(t)
		for node := range ast.Preorder(file) {
			selector, isSelector := node.(*ast.SelectorExpr)
			if !isSelector || types.ExprString(selector.X) != from {
				continue
			}
			if used[dir] == nil {
				used[dir] = map[string]bool{}
			}
			used[dir][selector.Sel.Name] = true
		}
	})
	if len(used) == 0 {
		t.Fatalf("nothing uses %s, so no rule would be checked", from)
	}
	return used
}

// walkProduct visits the Go files that are neither tests nor tools.
func walkProduct(t *testing.T, visit func(dir, name string, text []byte)) {
	t.Helper()
	walk(t, ".go", func(name string, text []byte) {
		if !strings.HasSuffix(name, "_test.go") && !within(name, "test", "tools") {
			visit(path.Dir(name), name, text)
		}
	})
}

func walk(t *testing.T, extension string, visit func(name string, text []byte)) {
	t.Helper()
	repository := os.DirFS(tool.Repository())
	err := fs.WalkDir(repository, ".", func(name string, item fs.DirEntry, err error) error {
		if err == nil && item.IsDir() && name != "." && (item.Name()[0] == '.' || item.Name() == "testdata") {
			return fs.SkipDir
		}
		if err != nil || path.Ext(name) != extension {
			return err
		}
		text, err := fs.ReadFile(repository, name)
		visit(name, text)
		return err
	})
	check.NoError(t, err)
}

func within(name string, dirs ...string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return name == dir || strings.HasPrefix(name, dir+"/") })
}

func TestOnlySomePackagesImportTheseDirectly(t *testing.T) {
	allowed := map[string][]string{
		"helm.sh/helm":           {"render", "internal/chartstore"},
		"github.com/go-git":      {"internal/git"},
		"github.com/spf13/cobra": {"internal/cli"},
		"os/exec":                {"internal/server", "internal/chartstore"},
		"internal/cli":           {"cmd"},
		"kustomize":              {"internal/workspace", "internal/stage"},
		"render":                 {"kustomize"},
		"test":                   {},
	}
	for importer, imported := range imports(t) {
		for _, name := range imported {
			for guarded, importers := range allowed {
				if within(name, guarded) && !within(importer, importers...) {
					t.Errorf("%s imports %s, which only %v may", importer, name, importers)
				}
			}
		}
	}
}

// Helm 3 gets no more security fixes, so it only loads and renders what is already in memory.
func TestOnlyHelm3sRenderingIsUsed(t *testing.T) {
	const prefix = "helm.sh/helm/v3/pkg/"
	allowed := map[string][]string{
		"render":              {"chart", "chartutil", "engine", "release", "releaseutil"},
		"internal/chartstore": {"chart", "chart/loader"},
	}
	for importer, imported := range imports(t) {
		for _, name := range imported {
			if part, isHelm3 := strings.CutPrefix(name, prefix); isHelm3 && !slices.Contains(allowed[importer], part) {
				t.Errorf("%s imports %s; use Helm 4's package", importer, name)
			}
		}
	}
}

func TestRenderingKnowsNothingOfCommitsOrCallers(t *testing.T) {
	all := imports(t)
	var follow func(chain ...string)
	seen := map[string]bool{}
	follow = func(chain ...string) {
		name := chain[len(chain)-1]
		if within(name, "step", "internal/git", "internal/lock", "internal/output", "internal/report") {
			t.Errorf("%s", strings.Join(chain, " imports "))
		}
		if !seen[name] {
			seen[name] = true
			for _, next := range all[name] {
				follow(append(slices.Clip(chain), next)...)
			}
		}
	}
	follow("kustomize")
}

func TestTheVersionsThatChartsSeeAreTheOnesBuiltIn(t *testing.T) {
	kubernetes := "v0." + strings.Split(version.DefaultKubernetes, ".")[1] + "."
	for file, lines := range map[string][]string{
		"go.mod":       {"helm.sh/helm/v3 " + version.Helm3.String(), "helm.sh/helm/v4 " + version.Helm4.String(), "k8s.io/client-go " + kubernetes},
		"tools/go.mod": {"sigs.k8s.io/kustomize/kustomize/v5 " + version.Kustomize},
	} {
		text, err := os.ReadFile(path.Join(tool.Repository(), file))
		for _, line := range lines {
			if err != nil || !strings.Contains(string(text), line) {
				t.Errorf("%s lacks %q; update the constants in internal/version (%v)", file, line, err)
			}
		}
	}
}
