// Package repopath handles paths inside a repository. They have forward slashes
// and start at its root, which is "".
package repopath

import (
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Join does not clean, so that Check sees what a tree really says.
func Join(dir, name string) string {
	if dir == "" {
		return name
	}
	return dir + "/" + name
}

// Parent gives "" for a name at the root.
func Parent(name string) string { return name[:max(0, strings.LastIndex(name, "/"))] }

// IsBelow reports whether name is in dir, at any depth.
func IsBelow(name, dir string) bool { return dir == "" || strings.HasPrefix(name, dir+"/") }

// Clean gives "" for the root.
func Clean(name string) string {
	if name = path.Clean(name); name == "." {
		return ""
	}
	return name
}

// Check refuses a path that could leave a work tree or enter its .git, on
// any system: git fsck does the same.
func Check(name string) error {
	valid := filepath.IsLocal(name) && !strings.Contains(name, "\x00")
	for part := range strings.SplitSeq(strings.ReplaceAll(name, `\`, "/"), "/") {
		folded, _, _ := strings.Cut(strings.ToLower(strings.Map(visibleOnMac, part)), ":")
		folded = strings.TrimRight(folded, ". ")
		valid = valid && part != "" && part != "." && part != ".." && folded != ".git" && folded != "git~1"
	}
	if !valid {
		return fmt.Errorf("%q cannot be a path in a repository: it must stay below the root and outside .git", name)
	}
	return nil
}

// visibleOnMac drops the characters that HFS+ ignores in a name.
func visibleOnMac(c rune) rune {
	if c >= 0x200c && c <= 0x200f || c >= 0x202a && c <= 0x202e || c >= 0x206a && c <= 0x206f || c == 0xfeff {
		return -1
	}
	return c
}

// Match differs from doublestar as git does: braces are plain, and "a/**" is not "a".
func Match(glob, name string) bool {
	if strings.ContainsAny(glob, "{}") {
		glob = strings.NewReplacer(`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`).Replace(glob)
	}
	if strings.HasSuffix(glob, "/**") {
		glob += "/*"
	}
	matches, _ := doublestar.Match(glob, name)
	return matches
}
