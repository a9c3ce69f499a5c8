package phrase

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/test/check"
)

func TestALongListIsCounted(t *testing.T) {
	for names, want := range map[string]string{"": "", "a": "a", "a b c": "a, b, c", "a b c d": "a, b, c and 1 more"} {
		check.Equal(t, names, Some(strings.Fields(names)), want)
	}
}

func TestTheRealShellReadsAnyTextAsOneWord(t *testing.T) {
	texts := []string{"", "it's", "''", `\'`, "a\n", "$(echo a)", "{a,b}", "größe", "\xff"}
	for character := byte(1); character < 128; character++ {
		texts = append(texts, string(character), "a"+string(character)+"b")
	}
	script := `printf '%s\0'`
	for _, text := range texts {
		script += " " + ShellWord(text)
	}
	shell := exec.Command("sh", "-c", script)
	shell.Dir, shell.Env = t.TempDir(), []string{"PATH=", "HOME=/home"}
	check.Equal(t, "words", strings.Split(string(check.Value(shell.Output())(t)), "\x00"), append(texts, ""))
}

func TestAPlainWordIsNotQuoted(t *testing.T) {
	for _, text := range []string{"web/stages/prod", "web=registry.test:5000/web@sha256:0a", "a.b_c-d,e"} {
		check.Equal(t, "word", ShellWord(text), text)
	}
}

func TestACommitIsNamedByTwelveCharacters(t *testing.T) {
	for id, want := range map[string]string{"": "", "abc": "abc", "0123456789abcdef": "0123456789ab"} {
		check.Equal(t, id, ShortCommit(id), want)
	}
}
