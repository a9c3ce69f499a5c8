package source

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// This file follows a commit's links as the system would, with the same errors. They may lead to the disk, and back.

const separator = string(filepath.Separator)

// filepath.EvalSymlinks follows mostLinks in one path, and Linux mostLinksToOpen.
const (
	mostLinks       = 255
	mostLinksToOpen = 40
)

var errTooManyLinks = errors.New("EvalSymlinks: too many links")

// followLinks takes an absolute path.
func (f Files) followLinks(path string, most int) (string, error) {
	done, rest := f.startOf(path)
	for links := 0; rest != ""; {
		name, after, hasMore := strings.Cut(rest, separator)
		next := filepath.Join(done, name)
		info, err := f.lstatResolved(next)
		if err != nil {
			return "", err
		}
		if info.Mode()&fs.ModeSymlink == 0 {
			if hasMore && !info.IsDir() {
				return "", syscall.ENOTDIR
			}
			done, rest = next, after
			continue
		}
		if links++; links > most {
			return "", errTooManyLinks
		}
		if rest, err = f.readLink(next); err != nil {
			return "", err
		}
		if hasMore {
			rest += separator + after
		}
		if filepath.IsAbs(rest) {
			done, rest = f.startOf(rest)
		}
	}
	return done, nil
}

// startOf splits an absolute path after the part that is known to be free of links.
func (f Files) startOf(path string) (done, rest string) {
	if below, isMounted := strings.CutPrefix(path, f.mount.dir+separator); isMounted {
		return f.mount.dir, below
	}
	volume := filepath.VolumeName(path)
	return volume + separator, path[len(volume):]
}

func (f Files) readLink(path string) (string, error) {
	name, isMounted := f.nameOf(path)
	if !isMounted {
		return os.Readlink(path)
	}
	target, err := f.readMounted(name)
	if err == nil && len(target) == 0 {
		err = &fs.PathError{Op: "readlink", Path: path, Err: syscall.ENOENT}
	}
	return filepath.FromSlash(string(target)), err
}

// reach follows a path as a system call does.
func (f Files) reach(path string) (string, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return f.followLinks(absolute, mostLinksToOpen)
}

// failedCall words an error of reach as package os would.
func (f Files) failedCall(call, path string, err error) error {
	if errors.Is(err, errTooManyLinks) {
		err = syscall.ELOOP
	}
	if cause, isSystems := errors.AsType[syscall.Errno](err); isSystems && f.Failure() == nil {
		return &fs.PathError{Op: call, Path: path, Err: cause}
	}
	return err
}
