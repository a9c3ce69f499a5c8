package worktree

import (
	"path"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/git/repopath"
)

// pattern is a line of .gitignore, .gitattributes or a sparse checkout's list.
type pattern struct {
	// dir holds the file that the line is from.
	dir, glob                  string
	negated, dirOnly, anchored bool
}

func parsePattern(dir, line string) pattern {
	p := pattern{dir: dir}
	line, p.negated = strings.CutPrefix(line, "!")
	line, p.dirOnly = strings.CutSuffix(line, "/")
	p.anchored = strings.Contains(line, "/")
	p.glob = strings.TrimPrefix(line, "/")
	return p
}

// matches takes a path below the pattern's folder.
func (p pattern) matches(name string, isDir bool) bool {
	switch {
	case p.dirOnly && !isDir:
		return false
	case !p.anchored:
		name = path.Base(name)
	case p.dir != "":
		name = name[len(p.dir)+1:]
	}
	return repopath.Match(p.glob, name)
}

type patterns []pattern

// with never changes the list that it extends.
func (list patterns) with(dir string, lines []string) patterns {
	list = slices.Clip(list)
	for _, line := range lines {
		list = append(list, parsePattern(dir, line))
	}
	return list
}

// decide gives the say of the last pattern that matches, if one does.
func (list patterns) decide(name string, isDir bool) (selected, decided bool) {
	for _, p := range slices.Backward(list) {
		if p.matches(name, isDir) {
			return !p.negated, true
		}
	}
	return false, false
}
