package lock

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

	"github.com/rendergate/rendergate/internal/build"
)

// Renderer names the code that rendered.
type Renderer struct {
	Rendergate string `yaml:"rendergate"`
	Helm       string `yaml:"helm"`
	Kustomize  string `yaml:"kustomize"`
}

var releaseOrCommit = regexp.MustCompile(`^(v?\d+\.\d+|[0-9a-f]{7,40}$)`)

// ThisRenderer describes the running program. An empty version stands for the one
// that Go recorded. One that different code could share gets the build's mark,
// or a lock would prove a render that this code does not give.
func ThisRenderer(version string) Renderer {
	version = cmp.Or(version, moduleVersion(), "(devel)")
	if !releaseOrCommit.MatchString(version) || strings.Contains(version, "dirty") {
		version += buildMark()
	}
	return Renderer{Rendergate: version, Helm: build.HelmVersion, Kustomize: build.KustomizeVersion}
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
