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

// openPack leaves the file open until the pack is garbage, so that a
// concurrent git gc cannot take it away.
func openPack(base string) (*Pack, error) {
	data, err := os.ReadFile(base + ".idx")
	if err != nil {
		return nil, err
	}
	index := idxfile.NewMemoryIndex()
	if err := idxfile.NewDecoder(bytes.NewReader(data)).Decode(index); err != nil {
		return nil, err
	}
	file, err := os.Open(base + ".pack")
	if err != nil {
		return nil, err
	}
	content, err := WholeFile(file)
	return &Pack{content: content, index: index}, err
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
	if p := packWith(packs, id); p != nil {
		return p.get(id)
	}
	if kind, data, err := readLoose(d.loosePath(id)); !errors.Is(err, fs.ErrNotExist) {
		return kind, data, err
	}
	packs, damage := d.list(true)
	if p := packWith(packs, id); p != nil {
		return p.get(id)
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
