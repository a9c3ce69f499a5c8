package git

import (
	"bytes"
	"context"

	"github.com/go-git/go-git/v5/plumbing"
)

// HoldsLF reports whether git holds a file with LF, or would once it is added,
// although data, its content in the work tree, has CRLF. Any doubt gives false.
func (c *Checkout) HoldsLF(ctx context.Context, path string, data []byte) bool {
	name, inside := c.inside(path)
	if !inside {
		return false
	}
	attributes, err := c.headLook(ctx).attributes.of(name)
	if err != nil || !attributes.isText(data) {
		return false
	}
	committed, err := c.objects.find(ctx, c.head.root, name)
	if err != nil || committed.id == localID(data) {
		return false
	}
	// Whatever core.autocrlf says here, since it often comes from a file that we do not read.
	if committed.id == localID(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))) {
		return true
	}
	if attributes["text"] == attributeSet || attributes["text"] == "" && attributes["eol"] != "" {
		return true
	}
	if attributes["text"] != "auto" && !c.git.config.isTrue("core", "", "autocrlf") && c.git.config.get("core", "", "autocrlf") != "input" {
		return false
	}
	// Left to guess, git spares a file that was committed with CRLF, or has a lone CR.
	if committed.isBlob() {
		if blob, err := c.objects.read(ctx, committed.id, plumbing.BlobObject); err != nil || bytes.Contains(blob, []byte("\r\n")) {
			return false
		}
	}
	return bytes.Count(data, []byte("\r")) == bytes.Count(data, []byte("\r\n"))
}

// headLook is shared by all files, so that each .gitattributes is read once.
func (c *Checkout) headLook(ctx context.Context) *workTree {
	c.looked.Do(func() { c.lookAtHead = c.look(context.WithoutCancel(ctx), c.head) })
	return c.lookAtHead
}
