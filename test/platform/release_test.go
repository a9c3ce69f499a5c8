package platform_test

import (
	"archive/zip"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/tool"
)

func makeDist(t *testing.T, variables ...string) (dist string, done finished) {
	dist, bin := t.TempDir(), inRepository("test/platform/testdata/compiler")
	environment := append([]string{"PATH=" + bin + string(os.PathListSeparator) + os.Getenv("PATH"), "DIST=" + dist}, variables...)
	return dist, run(t, tool.Repository(), environment, "make", "dist")
}

func TestTheActionUsesTheReleaseOfItsTag(t *testing.T) {
	t.Parallel()
	dist, done := makeDist(t, "VERSION=v1.2.3", "TARGETS=linux/amd64 linux/arm64 darwin/amd64 darwin/arm64")
	done.expect(t, 0)
	var requests atomic.Int32
	files := http.StripPrefix("/shop/rendergate/releases/download/v1.2.3/", http.FileServer(http.Dir(dist)))
	github := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		files.ServeHTTP(w, r)
	}))
	defer github.Close()
	at := func(ref string) *runner {
		r := newRunner(t, t.TempDir())
		r.contexts["github.action_repository"], r.contexts["github.action_ref"] = "shop/rendergate", ref
		r.variables = []string{"GITHUB_SERVER_URL=" + github.URL}
		return r
	}
	list := map[string]string{"command": "stages"}

	for platform, variables := range map[string][]string{
		"linux/amd64": nil, "linux/arm64": {"RUNNER_ARCH=ARM64"},
		"darwin/amd64": {"RUNNER_OS=macOS"}, "darwin/arm64": {"RUNNER_OS=macOS", "RUNNER_ARCH=ARM64"},
	} {
		r := at("v1.2.3")
		r.variables = append(r.variables, variables...)
		for range 2 {
			r.action(t, list).expect(t, 0, "released v1.2.3 "+platform)
		}
		check.Equal(t, "requests in two runs", requests.Swap(0), 2)
		check.Equal(t, "other actions", r.used, nil)
	}

	// The cache stands in for the build that would follow.
	for ref, want := range map[string]int32{"v1.2.4": 1, "v1": 0, "main": 0, "": 0} {
		r := at(ref)
		r.workspace, _ = shop(t)
		check.Contains(t, r.action(t, list).expect(t, 0).outputs["stages"], "web/stages/dev")
		check.Equal(t, "requests at "+ref, requests.Swap(0), want)
		check.Equal(t, "other actions at "+ref, r.used, []string{"actions/cache/restore"})
	}

	// This archive is sound and is in the checksums, but under another name.
	write(t, filepath.Join(dist, "rendergate_v1.2.3_linux_amd64.tar.gz"), read(t, filepath.Join(dist, "rendergate_v1.2.3_linux_arm64.tar.gz")))
	r := at("v1.2.3")
	for range 2 {
		r.action(t, list).expect(t, 1, "does not match the release's checksums.txt")
	}
}

func TestDistZipsForWindowsAndRefusesBadSettings(t *testing.T) {
	t.Parallel()
	dist, done := makeDist(t, "VERSION=v1.2.3", "TARGETS=windows/amd64")
	done.expect(t, 0)
	const name = "rendergate_v1.2.3_windows_amd64.zip"
	data := read(t, filepath.Join(dist, name))
	check.Equal(t, "the checksums", read(t, filepath.Join(dist, "checksums.txt")), fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(data)), name))
	var names []string
	for _, file := range check.Value(zip.NewReader(strings.NewReader(data), int64(len(data))))(t).File {
		names = append(names, file.Name)
	}
	check.Equal(t, "the archive's files", names, []string{"rendergate.exe", "LICENSE", "README.md"})

	_, done = makeDist(t, "TARGETS=linux/amd64 linux")
	done.expect(t, 2, "linux is not a target")
	_, done = makeDist(t, "VERSION=release/1")
	done.expect(t, 2, "set VERSION")
}

func TestTheActionWorksFromAFolderOfTheRepository(t *testing.T) {
	t.Parallel()
	checkout, _ := shop(t)
	r := newRunner(t, checkout)
	own := filepath.Join(checkout, "tools/rendergate")
	r.variables = []string{"GITHUB_ACTION_PATH=" + own}
	check.NoError(t, os.CopyFS(filepath.Join(own, "scripts"), os.DirFS(inRepository("scripts"))))
	for _, name := range []string{"go.mod", "go.sum", "cmd/a.go", "internal/a b.go", "kustomize/a.go", "render/a.go", "step/a.go"} {
		write(t, filepath.Join(own, name), name)
	}
	list := map[string]string{"command": "stages"}
	r.action(t, list).expect(t, 0)
	r.action(t, list).expect(t, 0)
	check.Equal(t, "looks in the cache", len(r.used), 1)
	write(t, filepath.Join(own, "internal/a b.go"), "changed")
	r.action(t, list).expect(t, 0)
	check.Equal(t, "looks in the cache, once the source has changed", len(r.used), 2)
}
