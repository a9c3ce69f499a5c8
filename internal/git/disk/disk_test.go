package disk

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
)

func TestLinesLeavesOutBlanksAndComments(t *testing.T) {
	check.Equal(t, "lines", Lines([]byte("\xef\xbb\xbfa \r\n\n# b\n c\\ \nd")), []string{"a", ` c\ `, "d"})
}

func TestAMissingFileSaysNothing(t *testing.T) {
	dir := gitserver.TempDir(t)
	gitserver.Write(t, dir, map[string]string{"file": " one \ntwo\n"})
	below := filepath.Join(dir, "file", "below")
	_, err := os.Stat(below)
	check.Equal(t, "absent, exists", []bool{IsAbsent(err), Exists(below)}, []bool{true, false})
	check.Equal(t, "first lines", []string{FirstLine(below), FirstLine(filepath.Dir(below))}, []string{"", "one"})
	check.Equal(t, "a file under no home", Under("", ".gitconfig"), "")
}

func TestRemoveEmptySparesFiles(t *testing.T) {
	dir := gitserver.TempDir(t)
	gitserver.Write(t, dir, map[string]string{"full/file": ""})
	check.NoError(t, os.MkdirAll(filepath.Join(dir, "empty", "deeper"), 0o777))
	RemoveEmpty(dir)
	check.Equal(t, "what is left", []bool{Exists(filepath.Join(dir, "full", "file")), Exists(filepath.Join(dir, "empty"))}, []bool{true, false})
}
