package git

import (
	"bufio"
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
)

var errMissing = errors.New("is missing from the repository")

// objectDir reads a repository's objects folder and its alternates. Unlike
// go-git's storage, it is safe for concurrent use, and sees the packs that
// other processes add.
type objectDir struct {
	dirs []string

	mu    sync.Mutex
	seen  map[string]bool
	packs []*pack
}

func openObjectDir(dir string) *objectDir {
	d := &objectDir{dirs: []string{dir}}
	for i := 0; i < len(d.dirs) && i < 32; i++ {
		for _, line := range readRules(filepath.Join(d.dirs[i], "info", "alternates")) {
			if other := relativeTo(d.dirs[i], line); !slices.Contains(d.dirs, other) {
				d.dirs = append(d.dirs, other)
			}
		}
	}
	return d
}

func relativeTo(dir, path string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	return resolved(filepath.Clean(path))
}

// list gives the packs, after looking for new ones if asked or on first use.
func (d *objectDir) list(again bool) ([]*pack, error) {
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
func openPack(base string) (*pack, error) {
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
	content, err := wholeFile(file)
	return &pack{content: content, index: index}, err
}

func packWith(packs []*pack, id oid) *pack {
	for _, p := range packs {
		if p.has(id) {
			return p
		}
	}
	return nil
}

func (d *objectDir) loosePath(id oid) string {
	name := id.String()
	for _, dir := range d.dirs {
		if path := filepath.Join(dir, name[:2], name[2:]); exists(path) {
			return path
		}
	}
	return ""
}

func (d *objectDir) has(id oid) bool {
	packs, _ := d.list(false)
	return packWith(packs, id) != nil || d.loosePath(id) != ""
}

func (d *objectDir) get(id oid) (plumbing.ObjectType, []byte, error) {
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
	return 0, nil, errMissing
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

func (d *objectDir) appendIDs(ids []oid, prefix string) []oid {
	packs, _ := d.list(true)
	for _, p := range packs {
		ids = p.appendIDs(ids, prefix)
	}
	for _, dir := range d.dirs {
		entries, _ := os.ReadDir(filepath.Join(dir, prefix[:2]))
		for _, entry := range entries {
			if id, ok := parseID(prefix[:2] + entry.Name()); ok && strings.HasPrefix(entry.Name(), prefix[2:]) {
				ids = append(ids, id)
			}
		}
	}
	return ids
}

// savePack adds a pack to the repository. Git sees it only once its index is
// there, so a kill leaves all of its objects or none. A promisor pack may refer
// to objects that a partial clone has yet to fetch. The caller holds exclude.
func (g *gitDir) savePack(p *pack, promisor bool) error {
	base := filepath.Join(g.common, "objects", "pack", fmt.Sprintf("pack-%x", p.index.PackfileChecksum))
	if exists(base+".idx") || len(p.index.Names) == 0 {
		return nil
	}
	var index bytes.Buffer
	p.mu.Lock()
	_, err := idxfile.NewEncoder(&index).Encode(p.index)
	p.mu.Unlock()
	if err == nil && promisor {
		err = g.replace(base+".promisor", strings.NewReader(""))
	}
	if err == nil {
		err = g.replace(base+".pack", bufio.NewReaderSize(p.open(), 1<<20))
	}
	if err == nil {
		err = g.replace(base+".idx", &index)
	}
	if err != nil {
		return err
	}
	_, err = g.objects.list(true)
	return err
}
