package objects

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/format/objfile"

	"github.com/rendergate/rendergate/internal/git/disk"
)

// ErrMissing is wrapped in the error for an object that is not at hand.
var ErrMissing = errors.New("is missing from the repository")

// Dir reads a repository's objects folder and its alternates. Unlike
// go-git's storage, it is safe for concurrent use, and sees the packs that
// other processes add.
type Dir struct {
	dirs []string

	mu    sync.Mutex
	seen  map[string]bool
	packs []*Pack
}

// OpenDir takes a repository's objects folder, whose packs it reads when first needed.
func OpenDir(dir string) *Dir {
	d := &Dir{dirs: []string{dir}}
	for i := 0; i < len(d.dirs) && i < 32; i++ {
		for _, line := range disk.ReadLines(filepath.Join(d.dirs[i], "info", "alternates")) {
			if other := disk.RelativeTo(d.dirs[i], line); !slices.Contains(d.dirs, other) {
				d.dirs = append(d.dirs, other)
			}
		}
	}
	return d
}

// list gives the packs, after looking for new ones if asked or on first use.
func (d *Dir) list(again bool) ([]*Pack, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.seen == nil {
		d.seen = map[string]bool{}
	} else if !again {
		return d.packs, nil
	}
	var damage error
	for _, dir := range d.dirs {
		entries, _ := os.ReadDir(filepath.Join(dir, "pack"))
		for _, entry := range entries {
			base, ok := strings.CutSuffix(filepath.Join(dir, "pack", entry.Name()), ".idx")
			if !ok || d.seen[base] {
				continue
			}
			if p, err := openPack(base); err == nil {
				d.seen[base], d.packs = true, append(d.packs, p)
			} else if !errors.Is(err, fs.ErrNotExist) { // git gc may just have removed it.
				damage = fmt.Errorf("cannot read %s.pack: %w; run `git fsck`", base, err)
			}
		}
	}
	return d.packs, damage
}

// openPack reads only the index.
func openPack(base string) (*Pack, error) {
	data, err := os.ReadFile(base + ".idx")
	if err != nil {
		return nil, err
	}
	index := idxfile.NewMemoryIndex()
	if err := idxfile.NewDecoder(bytes.NewReader(data)).Decode(index); err != nil {
		return nil, err
	}
	file := &packFile{path: base + ".pack"}
	info, err := os.Stat(file.path)
	if err != nil {
		return nil, err
	}
	return &Pack{content: io.NewSectionReader(file, 0, info.Size()), file: file, index: index}, nil
}

// packFile is open only while an object is read from it. Each promotion adds a pack
// until git gc runs, so a repository can have more of them than a process may open.
type packFile struct {
	path string
	*os.File
}

// forget drops a pack that is gone.
func (d *Dir) forget(gone *Pack) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.packs = slices.DeleteFunc(slices.Clone(d.packs), func(p *Pack) bool { return p == gone })
	delete(d.seen, strings.TrimSuffix(gone.file.path, ".pack"))
}

// getPacked gives an fs.ErrNotExist if no pack has the object, as when git gc has just replaced the one that did.
func (d *Dir) getPacked(packs []*Pack, id ID) (plumbing.ObjectType, []byte, error) {
	for _, p := range packs {
		if !p.Has(id) {
			continue
		}
		if kind, data, err := p.get(id); !errors.Is(err, fs.ErrNotExist) {
			return kind, data, err
		}
		d.forget(p)
	}
	return 0, nil, fs.ErrNotExist
}

func packWith(packs []*Pack, id ID) *Pack {
	for _, p := range packs {
		if p.Has(id) {
			return p
		}
	}
	return nil
}

func (d *Dir) loosePath(id ID) string {
	name := id.String()
	for _, dir := range d.dirs {
		if path := filepath.Join(dir, name[:2], name[2:]); disk.Exists(path) {
			return path
		}
	}
	return ""
}

// Has sees the packs as of the last look, and all loose objects.
func (d *Dir) Has(id ID) bool {
	packs, _ := d.list(false)
	return packWith(packs, id) != nil || d.loosePath(id) != ""
}

func (d *Dir) get(id ID) (plumbing.ObjectType, []byte, error) {
	packs, _ := d.list(false)
	if kind, data, err := d.getPacked(packs, id); !errors.Is(err, fs.ErrNotExist) {
		return kind, data, err
	}
	if kind, data, err := readLoose(d.loosePath(id)); !errors.Is(err, fs.ErrNotExist) {
		return kind, data, err
	}
	packs, damage := d.list(true)
	if kind, data, err := d.getPacked(packs, id); !errors.Is(err, fs.ErrNotExist) {
		return kind, data, err
	}
	if damage != nil {
		return 0, nil, damage
	}
	return 0, nil, ErrMissing
}

func readLoose(path string) (plumbing.ObjectType, []byte, error) {
	compressed, err := os.ReadFile(path)
	if err != nil {
		return 0, nil, err
	}
	reader, err := objfile.NewReader(bytes.NewReader(compressed))
	if err != nil {
		return 0, nil, err
	}
	defer func() { _ = reader.Close() }()
	kind, _, err := reader.Header()
	if err != nil {
		return 0, nil, err
	}
	data, err := io.ReadAll(reader)
	return kind, data, err
}

func (d *Dir) appendIDs(ids []ID, prefix string) []ID {
	packs, _ := d.list(true)
	for _, p := range packs {
		ids = p.appendIDs(ids, prefix)
	}
	for _, dir := range d.dirs {
		entries, _ := os.ReadDir(filepath.Join(dir, prefix[:2]))
		for _, entry := range entries {
			if id, ok := ParseID(prefix[:2] + entry.Name()); ok && strings.HasPrefix(entry.Name(), prefix[2:]) {
				ids = append(ids, id)
			}
		}
	}
	return ids
}

// LookAgain notices the packs that other processes have added.
func (d *Dir) LookAgain() error {
	_, err := d.list(true)
	return err
}
