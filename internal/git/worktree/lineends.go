package worktree

import (
	"bytes"
	"context"

	"github.com/go-git/go-git/v5/plumbing"
)

// HoldsLF reports whether git holds a file with LF, or would once it is added,
// although data, its content in the work tree, has CRLF. Any doubt gives false.
func (t *Tree) HoldsLF(ctx context.Context, path string, data []byte) bool {
	name, inside := t.Inside(path)
	if !inside {
		return false
	}
	attributes, err := t.headLook(ctx).attributes.of(name)
	if err != nil || !attributes.isText(data) {
		return false
	}
	committed, err := t.head.Find(ctx, name)
	if err != nil || committed.ID == localID(data) {
		return false
	}
	// Whatever core.autocrlf says here, since it often comes from a file that we do not read.
	if committed.ID == localID(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))) {
		return true
	}
	if attributes["text"] == attributeSet || attributes["text"] == "" && attributes["eol"] != "" {
		return true
	}
	if attributes["text"] != "auto" && !t.git.Config.IsTrue("core", "", "autocrlf") && t.git.Config.Get("core", "", "autocrlf") != "input" {
		return false
	}
	// Left to guess, git spares a file that was committed with CRLF, or has a lone CR.
	if committed.IsBlob() {
		if blob, err := t.objects.Read(ctx, committed.ID, plumbing.BlobObject); err != nil || bytes.Contains(blob, []byte("\r\n")) {
			return false
		}
	}
	return bytes.Count(data, []byte("\r")) == bytes.Count(data, []byte("\r\n"))
}
