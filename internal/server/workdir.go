package server

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

const (
	workDirPrefix = "rendergate-server-"
	workDirLock   = "in-use"
)

// workDir holds one server's scratch folders. Its lock tells it from the folder
// of a killed server, which the next one removes.
type workDir struct {
	path string
	lock *flock.Flock
}

func newWorkDir(parent string) (*workDir, error) {
	dir, err := claimWorkDir(cmp.Or(parent, os.TempDir()))
	if err != nil {
		return nil, fmt.Errorf("cannot make a folder for jobs: %w; set workDir to a writable one", err)
	}
	return dir, nil
}

func claimWorkDir(parent string) (*workDir, error) {
	parent, err := filepath.Abs(parent)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return nil, err
	}
	removeAbandoned(parent)
	path, err := os.MkdirTemp(parent, workDirPrefix)
	if err != nil {
		return nil, err
	}
	dir := &workDir{path, flock.New(filepath.Join(path, workDirLock))}
	return dir, dir.lock.Lock()
}

// removeAbandoned does what it can: a folder that stays only takes up room.
func removeAbandoned(parent string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), workDirPrefix) {
			continue
		}
		path := filepath.Join(parent, entry.Name())
		// Without O_CREATE, a folder that has no lock is left alone.
		dir := workDir{path, flock.New(filepath.Join(path, workDirLock), flock.SetFlag(os.O_RDONLY))}
		if isFree, _ := dir.lock.TryLock(); isFree {
			_ = dir.remove()
		}
	}
}

func (d *workDir) remove() error {
	return errors.Join(d.lock.Unlock(), os.RemoveAll(d.path))
}
