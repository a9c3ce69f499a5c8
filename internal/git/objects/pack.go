package objects

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/go-git/go-billy/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
)

// Pack is a packfile with its index, on disk or in memory.
type Pack struct {
	content *io.SectionReader
	// file is behind content if the pack is a repository's. mu guards it.
	file *packFile
	// Shallow lists the commits whose parents a download left out.
	Shallow []ID

	// go-git's index and reader both change as they are read.
	mu     sync.Mutex
	index  *idxfile.MemoryIndex
	reader *packfile.Packfile
}

// InMemory gives bytes as IndexPack takes them.
func InMemory(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}

// WholeFile gives an open file as IndexPack takes it.
func WholeFile(file *os.File) (*io.SectionReader, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	return io.NewSectionReader(file, 0, info.Size()), nil
}

// IndexPack hashes every object of a pack that came from elsewhere.
func IndexPack(content *io.SectionReader) (*Pack, error) {
	p := &Pack{content: content}
	var writer idxfile.Writer
	parser, err := packfile.NewParser(packfile.NewScanner(p.Open()), &writer)
	if err != nil {
		return nil, err
	}
	_, err = parser.Parse()
	if errors.Is(err, packfile.ErrReferenceDeltaNotFound) {
		p.index, err = indexUnordered(p.Open())
		return p, err
	}
	if err != nil {
		return nil, err
	}
	p.index, err = writer.Index()
	return p, err
}

// Open reads the pack's bytes from their start.
func (p *Pack) Open() *io.SectionReader { return io.NewSectionReader(p.content, 0, p.content.Size()) }

// Name is what git calls the pack's files, less their extensions.
func (p *Pack) Name() string { return fmt.Sprintf("pack-%x", p.index.PackfileChecksum) }

// IsEmpty reports whether the pack has no object.
func (p *Pack) IsEmpty() bool { return len(p.index.Names) == 0 }

// EncodeIndex gives the content of the pack's .idx file.
func (p *Pack) EncodeIndex() ([]byte, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var index bytes.Buffer
	_, err := idxfile.NewEncoder(&index).Encode(p.index)
	return index.Bytes(), err
}

// Has reports whether an object is in the pack.
func (p *Pack) Has(id ID) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	found, _ := p.index.Contains(id)
	return found
}

// seekable is as much of a billy.File as go-git needs to read a pack.
type seekable struct {
	billy.File
	content *io.SectionReader
}

func (f seekable) Read(buffer []byte) (int, error) { return f.content.Read(buffer) }
func (f seekable) Seek(offset int64, whence int) (int64, error) {
	return f.content.Seek(offset, whence)
}

func (p *Pack) get(id ID) (plumbing.ObjectType, []byte, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.file != nil {
		opened, err := os.Open(p.file.path)
		if err != nil {
			return 0, nil, err
		}
		defer func() { _ = opened.Close() }()
		p.file.File = opened
	}
	if p.reader == nil {
		p.reader = packfile.NewPackfileWithCache(p.index, nil, seekable{content: p.Open()}, cache.NewObjectLRU(16*cache.MiByte), 0)
	}
	object, err := p.reader.Get(id)
	if err != nil {
		return 0, nil, err
	}
	data, err := contentOf(object)
	return object.Type(), data, err
}

func contentOf(object plumbing.EncodedObject) ([]byte, error) {
	reader, err := object.Reader()
	if err != nil {
		return nil, err
	}
	data := make([]byte, object.Size())
	_, err = io.ReadFull(reader, data)
	return data, err
}

func (p *Pack) appendIDs(ids []ID, prefix string) []ID {
	p.mu.Lock()
	defer p.mu.Unlock()
	entries, err := p.index.Entries()
	for err == nil {
		var entry *idxfile.Entry
		if entry, err = entries.Next(); err == nil && entry.Hash.String()[:len(prefix)] == prefix {
			ids = append(ids, entry.Hash)
		}
	}
	return ids
}
