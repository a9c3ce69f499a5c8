package chartstore

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/rendergate/rendergate/internal/source"
)

const (
	byteOrderMark = "\xef\xbb\xbf"
	// maxFiles bounds what links or empty files could make of a small chart.
	maxFiles = 100_000
	// maxChart is both Helms' limit on the bytes of a folder or archive.
	maxChart = 100 << 20
)

// A bundle is the files of one chart folder or archive, unparsed. It never
// changes once made.
type bundle struct {
	// id is unique in a run.
	id int64
	// where names the folder or archive in messages.
	where string
	files []file
	size  int64
	// outline is parsed at first use.
	outline func() (*outline, error)

	// For an archive.
	digest string

	// For a folder: its path, the folders walked, and all that was read by path.
	dir    string
	dirs   []string
	onDisk map[string]*content
}

// A file's name is its path in the chart, with forward slashes.
type file struct {
	name string
	*content
}

type content struct {
	stored []byte
	// absent says why stored is a Git LFS pointer, and not what it stands for.
	absent error

	hashed        sync.Once
	folded, exact string
}

// data is what Helm sees.
func (c *content) data() []byte { return bytes.TrimPrefix(c.stored, []byte(byteOrderMark)) }

// digests gives one digest that ignores the line ends of text, and one that
// does not.
func (c *content) digests() (folded, exact string) {
	c.hashed.Do(func() {
		c.exact = source.Digest(c.stored)
		c.folded = c.exact
		if bytes.Contains(c.stored, []byte("\r\n")) && bytes.IndexByte(c.stored, 0) < 0 {
			c.folded = source.Digest(bytes.ReplaceAll(c.stored, []byte("\r\n"), []byte("\n")))
		}
	})
	return c.folded, c.exact
}

func (b *bundle) digests() (folded, exact string) {
	if b.dir == "" {
		return b.digest, b.digest
	}
	inParallel(len(b.files), func(i int) { b.files[i].digests() })
	foldedSum, exactSum := sha256.New(), sha256.New()
	for _, file := range b.files {
		folded, exact := file.digests()
		_, _ = foldedSum.Write([]byte(file.name + "\x00" + folded + "\n"))
		_, _ = exactSum.Write([]byte(file.name + "\x00" + exact + "\n"))
	}
	return fmt.Sprintf("sha256:%x", foldedSum.Sum(nil)), fmt.Sprintf("sha256:%x", exactSum.Sum(nil))
}

// find gives the last file of a name, which is the one that Helm ends up with.
func find(files []file, name string) (found *content) {
	for _, file := range files {
		if file.name == name {
			found = file.content
		}
	}
	return found
}

// A tally holds one folder or archive to Helm's limits.
type tally struct {
	files int
	bytes int64
}

func (t *tally) add(name string, size int64) error {
	t.files++
	t.bytes += size
	const fix = "remove what the templates do not need, or list it in .helmignore"
	switch {
	case t.bytes >= maxChart || t.bytes < size:
		return fmt.Errorf("%s takes the chart past Helm's limit of %d MiB; %s", name, maxChart>>20, fix)
	case t.files > maxFiles:
		return fmt.Errorf("%s takes the chart past the limit of %d files and folders; %s", name, maxFiles, fix)
	}
	return nil
}

// inParallel calls work for each index below count, on all cores.
func inParallel(count int, work func(int)) {
	var next atomic.Int64
	drain := func() {
		for i := int(next.Add(1)) - 1; i < count; i = int(next.Add(1)) - 1 {
			work(i)
		}
	}
	var helpers sync.WaitGroup
	for range min(count, runtime.GOMAXPROCS(0)) - 1 {
		helpers.Go(drain)
	}
	drain()
	helpers.Wait()
}

func firstError(errs []error) error {
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}
