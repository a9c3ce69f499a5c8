package git

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1" //nolint:gosec // Git's formats fix the checksum.
	"encoding/binary"
	"hash/crc32"
	"io"
	"os"
	"sync"

	"github.com/go-git/go-billy/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
)

// pack is a packfile with its index, on disk or in memory.
type pack struct {
	content *io.SectionReader
	// shallow lists the commits whose parents a download left out.
	shallow []oid

	// go-git's index and reader both change as they are read.
	mu     sync.Mutex
	index  *idxfile.MemoryIndex
	reader *packfile.Packfile
}

func inMemory(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}

func wholeFile(file *os.File) (*io.SectionReader, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	return io.NewSectionReader(file, 0, info.Size()), nil
}

// indexPack hashes every object of a pack that came from elsewhere.
func indexPack(content *io.SectionReader) (*pack, error) {
	p := &pack{content: content}
	var writer idxfile.Writer
	parser, err := packfile.NewParser(packfile.NewScanner(p.open()), &writer)
	if err != nil {
		return nil, err
	}
	if _, err := parser.Parse(); err != nil {
		return nil, err
	}
	p.index, err = writer.Index()
	return p, err
}

func (p *pack) open() *io.SectionReader { return io.NewSectionReader(p.content, 0, p.content.Size()) }

func (p *pack) has(id oid) bool {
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

func (p *pack) get(id oid) (plumbing.ObjectType, []byte, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.reader == nil {
		p.reader = packfile.NewPackfileWithCache(p.index, nil, seekable{content: p.open()}, cache.NewObjectLRU(16*cache.MiByte), 0)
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

func (p *pack) appendIDs(ids []oid, prefix string) []oid {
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

// packWriter builds a pack without deltas. The same bytes are read back by the
// gate, pushed and saved, so each object is compressed once.
type packWriter struct {
	data       bytes.Buffer
	index      idxfile.Writer
	added      map[oid]bool
	compressor *zlib.Writer
}

func newPackWriter() *packWriter {
	w := &packWriter{added: map[oid]bool{}}
	w.data.WriteString("PACK\x00\x00\x00\x02\x00\x00\x00\x00")
	w.compressor, _ = zlib.NewWriterLevel(&w.data, zlib.BestSpeed)
	return w
}

func (w *packWriter) add(id oid, kind plumbing.ObjectType, data []byte) {
	if w.added[id] {
		return
	}
	w.added[id] = true
	start := w.data.Len()
	next := byte(kind)<<4 | byte(len(data)&0x0f)
	for size := len(data) >> 4; size > 0; size >>= 7 {
		w.data.WriteByte(next | 0x80)
		next = byte(size & 0x7f)
	}
	w.data.WriteByte(next)
	// Writing to memory cannot fail.
	w.compressor.Reset(&w.data)
	_, _ = w.compressor.Write(data)
	_ = w.compressor.Close()
	w.index.Add(id, uint64(start), crc32.ChecksumIEEE(w.data.Bytes()[start:]))
}

func (w *packWriter) addEncoded(value interface {
	Encode(plumbing.EncodedObject) error
}) (oid, error) {
	var object plumbing.MemoryObject
	if err := value.Encode(&object); err != nil {
		return oid{}, err
	}
	data, err := contentOf(&object)
	if err != nil {
		return oid{}, err
	}
	id := plumbing.ComputeHash(object.Type(), data)
	w.add(id, object.Type(), data)
	return id, nil
}

func (w *packWriter) finish() ([]byte, *pack, error) {
	binary.BigEndian.PutUint32(w.data.Bytes()[8:], uint32(len(w.added)))
	sum := sha1.Sum(w.data.Bytes()) //nolint:gosec // See the import.
	w.data.Write(sum[:])
	if err := w.index.OnFooter(sum); err != nil {
		return nil, nil, err
	}
	index, err := w.index.Index()
	return w.data.Bytes(), &pack{content: inMemory(w.data.Bytes()), index: index}, err
}
