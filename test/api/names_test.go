// Package api holds the public packages to what they have released.
//
// testdata/released.txt lists what another module can name or reach. Each line
// must stay true, and additions are free. To hold those too, run
//
//	go test ./test/api -update
package api

import (
	"flag"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/test/check"
)

const (
	module       = "github.com/rendergate/rendergate/"
	releasedFile = "testdata/released.txt"
)

var update = flag.Bool("update", false, "add today's names to "+releasedFile+"; none is removed")

func TestReleasedNamesStay(t *testing.T) {
	today := describe(load(t, module+"step", module+"kustomize", module+"render"))
	text := check.Value(os.ReadFile(releasedFile))(t)
	released := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	if *update {
		released = slices.Compact(slices.Sorted(slices.Values(slices.Concat(released, today))))
		check.NoError(t, os.WriteFile(releasedFile, []byte(strings.Join(released, "\n")+"\n"), 0o600))
	}
	if len(released) == 0 {
		t.Fatalf("%s is empty, so nothing would be checked", releasedFile)
	}
	for _, line := range released {
		if !slices.Contains(today, line) {
			t.Errorf("released, but now gone or changed: %s", line)
		}
	}
}

// load reads packages as the compiler shows them to an importer.
func load(t *testing.T, paths ...string) []*types.Package {
	t.Helper()
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		list := exec.Command("go", "list", "-export", "-f", "{{.Export}}", path)
		list.Stderr = os.Stderr
		file, err := list.Output()
		if err != nil {
			return nil, err
		}
		return os.Open(strings.TrimSpace(string(file)))
	})
	var packages []*types.Package
	for _, path := range paths {
		packages = append(packages, check.Value(compiled.Import(path))(t))
	}
	return packages
}
