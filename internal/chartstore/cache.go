package chartstore

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rendergate/rendergate/internal/source"
)

// abandonedAfter is the age at which a partial file is taken for a killed run's.
const abandonedAfter = time.Hour

// A cache keeps archives under their digests, and records that lead from a
// repository, name and version to a digest. Files arrive by rename and are
// checked on each read, so it needs neither locks nor fsync.
type cache struct {
	dir func() (string, error)
}

type record struct {
	Repo    string `json:"repo"`
	Name    string `json:"name"`
	Version string `json:"version"`
	Digest  string `json:"digest"`
	// Manifest is the digest by which a registry knows the chart.
	Manifest string `json:"manifest,omitempty"`
	// The rest spares Fingerprint the unpacking. IsWhole means that no dependency
	// is missing.
	ChartName    string `json:"chartName"`
	ChartVersion string `json:"chartVersion"`
	IsWhole      bool   `json:"isWhole"`
}

var digestForm = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)

func isDigest(text string) bool { return digestForm.MatchString(text) }

func newCache(chosen string, getenv func(string) string) *cache {
	return &cache{dir: sync.OnceValues(func() (string, error) {
		if chosen != "" {
			return filepath.Join(chosen, "charts"), nil
		}
		own := below(userFolder(getenv, "XDG_CACHE_HOME", ".cache", "Caches", "LOCALAPPDATA"), "rendergate", "charts")
		if filepath.IsAbs(own) && os.MkdirAll(own, 0o700) == nil {
			return own, nil
		}
		return temporaryCache(getenv)
	})}
}

// temporaryCache refuses a folder that another user made or could fill.
func temporaryCache(getenv func(string) string) (string, error) {
	parent := getenv("TMPDIR")
	if parent == "" {
		parent = os.TempDir()
	}
	dir := filepath.Join(parent, fmt.Sprintf("rendergate-cache-%d", os.Getuid()))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() || !isPrivate(info) {
		return "", fmt.Errorf("%s is not a private folder of this user", dir)
	}
	return filepath.Join(dir, "charts"), nil
}

func archivePath(dir, digest string) string {
	return filepath.Join(dir, "archives", strings.TrimPrefix(digest, "sha256:")+".tgz")
}

func recordPath(dir, repo, name, version string) string {
	key := source.Digest(fmt.Appendf(nil, "%q %q %q", repo, name, version))
	return filepath.Join(dir, "versions", strings.TrimPrefix(key, "sha256:"))
}

// read gives nil for a version that is missing or damaged in any way.
func (c *cache) read(repo, name, version string) *release {
	dir, err := c.dir()
	if err != nil {
		return nil
	}
	stored, _ := os.ReadFile(recordPath(dir, repo, name, version))
	checksum, encoded, _ := bytes.Cut(stored, []byte("\n"))
	found := new(release)
	if string(checksum) != source.Digest(encoded) || json.Unmarshal(encoded, &found.record) != nil ||
		found.Repo != repo || found.Name != name || !isDigest(found.Digest) {
		return nil
	}
	if found.archive, err = os.ReadFile(archivePath(dir, found.Digest)); err != nil || source.Digest(found.archive) != found.Digest {
		return nil
	}
	return found
}

// write files a release under each spelling of its version.
func (c *cache) write(pulled *release, versions ...string) error {
	dir, err := c.dir()
	if err != nil {
		return err
	}
	encoded, err := json.Marshal(pulled.record)
	if err != nil {
		return err
	}
	partial := filepath.Join(dir, "partial")
	removeAbandoned(partial)
	if err := writeWhole(partial, archivePath(dir, pulled.Digest), pulled.archive); err != nil {
		return err
	}
	for _, version := range slices.Compact(versions) {
		if err := writeWhole(partial, recordPath(dir, pulled.Repo, pulled.Name, version), append([]byte(source.Digest(encoded)+"\n"), encoded...)); err != nil {
			return err
		}
	}
	return nil
}

func writeWhole(partialDir, path string, data []byte) error {
	for _, dir := range []string{partialDir, filepath.Dir(path)} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
	}
	partial, err := os.CreateTemp(partialDir, "")
	if err != nil {
		return err
	}
	_, err = partial.Write(data)
	if err = errors.Join(err, partial.Close()); err == nil {
		err = os.Rename(partial.Name(), path)
	}
	if err != nil {
		_ = os.Remove(partial.Name())
	}
	return err
}

func removeAbandoned(partialDir string) {
	entries, _ := os.ReadDir(partialDir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > abandonedAfter {
			_ = os.Remove(filepath.Join(partialDir, entry.Name()))
		}
	}
}
