//go:build !unix

package worktree

import "os"

// stampOf gives the zero stamp, which matches nothing, if the file cannot be seen.
func stampOf(path string) stamp {
	info, err := os.Lstat(path)
	if err != nil {
		return stamp{}
	}
	return stamp{mtime: uint32(info.ModTime().Unix()), mtimeNanos: uint32(info.ModTime().Nanosecond()), size: uint32(info.Size())}
}
