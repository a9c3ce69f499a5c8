package docs

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/tool"
)

// endOfBlock is printed after each block, to tell their outputs apart.
const endOfBlock = "=== end of block ==="

// exercise is an sh block, and the output in the text block after it. With no such block, it must print nothing.
type exercise struct{ commands, output string }

func exercisesIn(t *testing.T, p page) []exercise {
	t.Helper()
	var exercises []exercise
	previous := ""
	for _, b := range p.blocks {
		switch {
		case b.language == "sh":
			exercises = append(exercises, exercise{commands: b.text})
		case b.language == "text" && previous == "sh":
			exercises[len(exercises)-1].output = b.text
		default:
			t.Fatalf("this block is neither commands nor their output, so it would go unchecked:\n%s", b.text)
		}
		previous = b.language
	}
	return exercises
}

// readersPath makes a folder with rendergate, git and a few POSIX tools, and nothing else.
func readersPath(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	check.NoError(t, os.Symlink(check.Value(os.Executable())(t), filepath.Join(dir, "rendergate")))
	for _, name := range []string{"git", "cat", "grep", "mkdir"} {
		check.NoError(t, os.Symlink(check.Value(exec.LookPath(name))(t), filepath.Join(dir, name)))
	}
	return dir
}

var (
	commitID = regexp.MustCompile(`\b[0-9a-f]{8}\b`)
	moment   = regexp.MustCompile(`\d{4}-\d\d-\d\d \d\d:\d\dZ`)
)

// commitNumbers has the commit ids in order of appearance. Comparing their
// places, not their text, still shows that the same commit is meant.
type commitNumbers []string

func (seen *commitNumbers) generalise(output string) string {
	return commitID.ReplaceAllStringFunc(moment.ReplaceAllString(output, "TIME"), func(id string) string {
		if !slices.Contains(*seen, id) {
			*seen = append(*seen, id)
		}
		return fmt.Sprintf("COMMIT-%d", slices.Index(*seen, id))
	})
}

func TestTheTutorialRunsAsPrinted(t *testing.T) {
	tool.SkipIfShort(t, "needs git")
	exercises := exercisesIn(t, parsePage(check.Value(fs.ReadFile(repository(), "docs/tutorial.md"))(t)))
	var script strings.Builder
	for _, e := range exercises {
		fmt.Fprintf(&script, "%secho '%s'\n", e.commands, endOfBlock)
	}

	shell := exec.CommandContext(t.Context(), "sh", "-euc", script.String())
	shell.Dir = t.TempDir()
	shell.Env = []string{"PATH=" + readersPath(t), "HOME=" + t.TempDir(), "TMPDIR=" + t.TempDir(), "GIT_CONFIG_NOSYSTEM=1"}
	printed, err := shell.CombinedOutput()
	if err != nil {
		t.Fatalf("the shell ended with %v, after:\n%s", err, printed)
	}
	check.Contains(t, string(printed), "promoted:", "differs:", "Back to:")

	outputs := strings.Split(string(printed), endOfBlock+"\n")
	check.Equal(t, "the blocks that ran", len(outputs)-1, len(exercises))
	var inRun, onPage commitNumbers
	for i, e := range exercises {
		if inRun.generalise(outputs[i]) != onPage.generalise(e.output) {
			t.Errorf("%s--- printed\n%s--- but the page shows\n%s", e.commands, outputs[i], e.output)
		}
	}
}
