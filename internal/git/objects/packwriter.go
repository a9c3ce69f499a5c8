package objects

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"encoding/binary"
	"hash/crc32"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
)

// packWriter builds a pack without deltas. The same bytes are read back by the
// gate, pushed and saved, so each object is compressed once.
type packWriter struct {
	data       bytes.Buffer
	index      idxfile.Writer
	added      map[ID]bool
	compressor *zlib.Writer
}

func newPackWriter() *packWriter {
	w := &packWriter{added: map[ID]bool{}}
	w.data.WriteString("PACK\x00\x00\x00\x02\x00\x00\x00\x00")
	w.compressor, _ = zlib.NewWriterLevel(&w.data, zlib.BestSpeed)
	return w
}

func (w *packWriter) add(id ID, kind plumbing.ObjectType, data []byte) {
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
}) (ID, error) {
	var object plumbing.MemoryObject
	if err := value.Encode(&object); err != nil {
		return ID{}, err
	}
	data, err := contentOf(&object)
	if err != nil {
		return ID{}, err
	}
	id := plumbing.ComputeHash(object.Type(), data)
	w.add(id, object.Type(), data)
	return id, nil
}

func (w *packWriter) finish() ([]byte, *Pack, error) {
	binary.BigEndian.PutUint32(w.data.Bytes()[8:], uint32(len(w.added)))
	sum := sha1.Sum(w.data.Bytes()) //nolint:gosec // See the import.
	w.data.Write(sum[:])
	if err := w.index.OnFooter(sum); err != nil {
		return nil, nil, err
	}
	index, err := w.index.Index()
	return w.data.Bytes(), &Pack{content: InMemory(w.data.Bytes()), index: index}, err
}
