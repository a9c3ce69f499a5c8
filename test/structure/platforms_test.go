package structure

import (
	"errors"
	"go/ast"
	"go/build"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/tool"
)

// A cross-build compiles Helm and client-go for minutes. So this type-checks our own packages that
// differ between platforms, against each platform's system packages, and leaves other imports unknown.

// systemPackages differ between platforms, or hand on the types of those that do.
var systemPackages = []string{"syscall", "os", "os/exec", "io/fs", "golang.org/x/sys/unix", "golang.org/x/sys/windows"}

type systemImporter struct{ source types.ImporterFrom }

func (i systemImporter) Import(path string) (*types.Package, error) {
	if !slices.Contains(systemPackages, path) {
		return nil, errors.New("left unknown")
	}
	return i.source.ImportFrom(path, tool.Repository(), 0)
}

// typeErrors gives what is wrong in the folders on a platform, but for the unknown imports.
func typeErrors(t *testing.T, platform string, dirs []string) []string {
	tool.SkipIfShort(t, "is slow")
	// The source importer takes its platform only from here.
	defer func(host build.Context) { build.Default = host }(build.Default)
	build.Default.GOOS, build.Default.GOARCH, _ = strings.Cut(platform, "/")
	build.Default.CgoEnabled = false

	var found []string
	positions := token.NewFileSet()
	config := types.Config{
		Importer: systemImporter{importer.ForCompiler(positions, "source", nil).(types.ImporterFrom)},
		Sizes:    types.SizesFor("gc", build.Default.GOARCH),
		Error: func(err error) {
			if !strings.HasSuffix(err.Error(), "(left unknown)") {
				found = append(found, err.Error())
			}
		},
	}
	for _, dir := range dirs {
		var files []*ast.File
		for _, name := range check.Value(build.ImportDir(dir, 0))(t).GoFiles {
			files = append(files, check.Value(parser.ParseFile(positions, filepath.Join(dir, name), nil, 0))(t))
		}
		_, _ = config.Check(dir, positions, files, nil)
	}
	return found
}

func releasedPlatforms(t *testing.T) []string {
	script := check.Value(os.ReadFile(filepath.Join(tool.Repository(), "scripts/build-archives.sh")))(t)
	list := regexp.MustCompile(`ALL_TARGETS='(.+)'`).FindSubmatch(script)
	if list == nil {
		t.Fatal("scripts/build-archives.sh has no ALL_TARGETS")
	}
	return strings.Fields(string(list[1]))
}

func TestEachPlatformCompilesTheFilesWrittenForIt(t *testing.T) {
	differs := regexp.MustCompile(`(?m)^//go:build |"syscall"|"golang.org/x/sys/|_(linux|darwin|windows|amd64|arm64)\.go$`)
	differing := map[string]bool{}
	walkProduct(t, func(dir, name string, text []byte) {
		if differs.MatchString(name) || differs.Match(text) {
			differing[filepath.Join(tool.Repository(), dir)] = true
		}
	})
	check.Equal(t, "the server is among them", differing[filepath.Join(tool.Repository(), "internal/server")], true)

	// The control calls what Windows lacks, and so shows that the check can fail.
	control := t.TempDir()
	check.NoError(t, os.WriteFile(filepath.Join(control, "a.go"), []byte("package a\nimport \"syscall\"\nvar _ = syscall.Kill\n"), 0o644))
	dirs := append(slices.Sorted(maps.Keys(differing)), control)

	// The compiler accepts the code for this machine, so what is reported here comes from the unknown imports.
	host := runtime.GOOS + "/" + runtime.GOARCH
	harmless := typeErrors(t, host, dirs)
	for _, platform := range releasedPlatforms(t) {
		if platform == host {
			continue
		}
		var want []string
		if strings.HasPrefix(platform, "windows/") {
			want = []string{filepath.Join(control, "a.go") + ":3:17: undefined: syscall.Kill"}
		}
		found := slices.DeleteFunc(typeErrors(t, platform, dirs), func(text string) bool { return slices.Contains(harmless, text) })
		check.Equal(t, "the errors on "+platform, strings.Join(found, "\n"), strings.Join(want, "\n"))
	}
}
