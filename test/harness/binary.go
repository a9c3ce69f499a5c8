package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/tool"
)

// binaryDir is for Main to remove.
var binaryDir string

var build = sync.OnceValues(func() (path string, err error) {
	if binaryDir, err = os.MkdirTemp("", "rendergate-binary-"); err != nil {
		return "", err
	}
	path = filepath.Join(binaryDir, programName)
	// Unlike `go build`, `go run` keeps the program in the build cache, so
	// all packages share one link. It copies the program in place of running it.
	command := exec.Command("go", "run", "-exec=cp", "./cmd/rendergate", path)
	command.Dir = tool.Repository()
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", programName, err, output)
	}
	return path, nil
})

// Binary gives the path of the real program, for a test in which a script or the
// program itself starts it. Under -short it skips the test.
func Binary(t testing.TB) string {
	t.Helper()
	tool.SkipIfShort(t, "builds the program")
	return check.Value(build())(t)
}
