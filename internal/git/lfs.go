package git

import (
	"cmp"
	"path/filepath"

	"github.com/rendergate/rendergate/internal/git/disk"
)

// LargeFile gives the path at which git-lfs keeps the content with a SHA-256 id, once it has fetched it.
func (c *Checkout) LargeFile(id string) string {
	storage := disk.RelativeTo(c.git.Common, cmp.Or(c.git.Config.Get("lfs", "", "storage"), "lfs"))
	return filepath.Join(storage, "objects", id[:2], id[2:4], id)
}
