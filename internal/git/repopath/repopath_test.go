package repopath

import (
	"testing"

	"github.com/rendergate/rendergate/test/check"
)

func TestCheckKeepsPathsBelowTheRootAndOutsideGit(t *testing.T) {
	for _, name := range []string{"a", "a/b.yaml", ".gitignore", "a/.github/x", "git~2", "..a"} {
		check.NoError(t, Check(name))
	}
	for _, name := range []string{"", ".", "..", "/a", "a/", "a//b", "a/../b", `a\..\b`, "a\x00", ".git", "a/.GIT/x", ".git. ", "git~1/x", ".git:stream", ".g\u200cit"} {
		check.Error(t, Check(name), "below the root and outside .git")
	}
}

func TestTheRootIsEmpty(t *testing.T) {
	check.Equal(t, "paths", []string{Clean("."), Clean("./a/"), Parent("a"), Parent("a/b/c"), Join("", "a"), Join("a", "..")}, []string{"", "a", "", "a/b", "a", "a/.."})
	check.Equal(t, "below", []bool{IsBelow("a", ""), IsBelow("a/b", "a"), IsBelow("a", "a"), IsBelow("ab/c", "a")}, []bool{true, true, false, false})
}

func TestMatchDiffersFromDoublestarAsGitDoes(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"{a,b}", "a"}: false, {"{a,b}", "{a,b}"}: true, {"a/**", "a"}: false, {"a/**", "a/b/c"}: true, {"*", "a/b"}: false,
	} {
		check.Equal(t, pair[0]+" on "+pair[1], Match(pair[0], pair[1]), want)
	}
}
