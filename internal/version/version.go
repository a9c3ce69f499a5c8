// Package version names the code that renders.
package version

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
)

// The versions built in. A test holds them to go.mod.
const (
	Kustomize = "v5.8.2"
	// DefaultKubernetes is what both Helms' own releases assume without a cluster.
	// The library alone would claim v1.20, which many charts refuse.
	DefaultKubernetes = "v1.37.0"
)

var releaseOrCommit = regexp.MustCompile(`^(v?\d+\.\d+|[0-9a-f]{7,40}$)`)

// Program names the running program. An empty version stands for the one
// that Go recorded. One that different code could share gets the build's mark,
// or a lock would prove a render that this code does not give.
func Program(version string) string {
	version = cmp.Or(version, moduleVersion(), "(devel)")
	if !releaseOrCommit.MatchString(version) || strings.Contains(version, "dirty") {
		version += buildMark()
	}
	return version
}

func moduleVersion() string {
	info, known := debug.ReadBuildInfo()
	if !known {
		return ""
	}
	for _, module := range append(slices.Clone(info.Deps), &info.Main) {
		if module.Path == "github.com/rendergate/rendergate" {
			return cmp.Or(module.Replace, module).Version
		}
	}
	return ""
}

// buildMark hashes the start of the program's file, where Go puts a hash of the whole.
func buildMark() string {
	path, err := os.Executable()
	if err != nil {
		return ""
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	sum := sha256.New()
	_, _ = io.CopyN(sum, file, 32<<10)
	return fmt.Sprintf(" build %x", sum.Sum(nil)[:6])
}
