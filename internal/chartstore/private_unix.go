//go:build unix

package chartstore

import (
	"io/fs"
	"os"
	"syscall"
)

func isPrivate(info fs.FileInfo) bool {
	details, isKnown := info.Sys().(*syscall.Stat_t)
	return isKnown && int(details.Uid) == os.Getuid() && info.Mode().Perm()&0o022 == 0
}
