//go:build unix

package worktree

import "golang.org/x/sys/unix"

// stampOf gives the zero stamp, which matches nothing, if the file cannot be seen.
func stampOf(path string) stamp {
	var s unix.Stat_t
	if unix.Lstat(path, &s) != nil {
		return stamp{}
	}
	return stamp{
		uint32(s.Ctim.Sec), uint32(s.Ctim.Nsec), uint32(s.Mtim.Sec), uint32(s.Mtim.Nsec),
		uint32(s.Dev), uint32(s.Ino), s.Uid, s.Gid, uint32(s.Size),
	}
}
