package output

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/rendergate/rendergate/internal/lock"
)

// Write brings a folder on disk up to date. Its order lets a run that was
// killed be repeated: no file is ever there without a lock that lists it and
// holds its values.
func Write(dir string, deletions []string, lockText []byte, files []File) error {
	if err := os.MkdirAll(dir, 0o755); err != nil { //nolint:gosec // Manifests, for git to commit.
		return err
	}
	for _, name := range deletions {
		if err := os.Remove(filepath.Join(dir, filepath.FromSlash(name))); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	for _, file := range append([]File{{Name: lock.FileName, Data: lockText}}, files...) {
		if err := replace(filepath.Join(dir, file.Name), file.Data); err != nil {
			return err
		}
	}
	return nil
}

// replace renames a whole file into place, which also never writes through a link.
func replace(path string, data []byte) error {
	partial := filepath.Join(filepath.Dir(path), ".rendergate.partial")
	_ = os.Remove(partial)
	if err := os.WriteFile(partial, data, 0o644); err != nil { //nolint:gosec // Manifests, for git to commit.
		return errors.Join(err, os.Remove(partial))
	}
	return os.Rename(partial, path)
}

// LockText gives the lock as it is stored.
func (f *Folder) LockText() ([]byte, error) { return f.text(lock.FileName) }
