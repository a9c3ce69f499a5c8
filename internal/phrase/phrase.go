// Package phrase writes the small pieces that many messages share.
package phrase

import (
	"fmt"
	"regexp"
	"strings"
)

// Some names the first few of a list, and counts the rest.
func Some(names []string) string {
	const most = 3
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}

var safeInShell = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// ShellWord writes text so that a POSIX shell reads it as one word.
func ShellWord(text string) string {
	if safeInShell.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// ShortCommit is enough of a commit's id to name it.
func ShortCommit(id string) string { return id[:min(len(id), 12)] }
