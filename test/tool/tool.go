// Package tool finds the real programs that tests use as references.
package tool

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// Repository is the root of this module's checkout.
func Repository() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// Dir is where `make tools` installs programs.
func Dir() string { return filepath.Join(Repository(), ".tools", "bin") }

// Path gives an installed program. It fails the test if the program is missing,
// and never falls back to PATH, where the version could be any.
func Path(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(Dir(), name)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("%s is not installed; run `make tools`: %v", name, err)
	}
	return path
}
