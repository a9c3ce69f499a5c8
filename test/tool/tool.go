// Package tool finds the real programs that tests use as references.
package tool

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// LessGC is a variable that saves a Go program much of the time that it takes to start.
const LessGC = "GOGC=400"

// SkipIfShort skips the test under -short, and says why. Each helper that gives a
// test a tool or a server calls it, so a test does so only if it is slow by itself.
func SkipIfShort(t testing.TB, reason string) {
	t.Helper()
	if testing.Short() {
		t.Skip("skipped by -short: " + reason)
	}
}

// Repository is the root of this module's checkout.
func Repository() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// Dir is where `make tools` installs programs.
func Dir() string { return filepath.Join(Repository(), ".tools", "bin") }

// Path gives an installed program. It fails the test if the program is missing,
// and never falls back to PATH, where the version could be any. Under -short it
// skips the test, whether the program is there or not.
func Path(t testing.TB, name string) string {
	t.Helper()
	SkipIfShort(t, "needs "+name)
	path := filepath.Join(Dir(), name)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("%s is not installed; run `make tools`: %v", name, err)
	}
	return path
}
