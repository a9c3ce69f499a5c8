package objects

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
)

// unorderedPack indexes a pack in which a chain of deltas comes before its base. Git accepts
// those and some hosts send them, but go-git's parser resolves deltas only in the pack's order.
type unorderedPack struct {
	scanner *packfile.Scanner
	index   idxfile.Writer
	// The deltas that still wait for their base, by the two ways to name one.
	byOffset map[int64][]packEntry
	byID     map[ID][]packEntry
}

type packEntry struct {
	offset int64
	crc    uint32
	kind   plumbing.ObjectType
}

// mostDeltas is the longest chain that git makes.
const mostDeltas = 4095

func indexUnordered(content io.Reader) (*idxfile.MemoryIndex, error) {
	p := &unorderedPack{scanner: packfile.NewScanner(content), byOffset: map[int64][]packEntry{}, byID: map[ID][]packEntry{}}
	whole, err := p.scan()
	if err != nil {
		return nil, err
	}
	checksum, err := p.scanner.Checksum()
	if err != nil {
		return nil, err
	}
	for _, entry := range whole {
		data, err := p.inflate(entry)
		if err != nil {
			return nil, err
		}
		if err := p.add(entry, entry.kind, data, 0); err != nil {
			return nil, err
		}
	}
	if len(p.byOffset)+len(p.byID) > 0 {
		return nil, packfile.ErrReferenceDeltaNotFound
	}
	if err := p.index.OnFooter(checksum); err != nil {
		return nil, err
	}
	return p.index.Index()
}

// scan notes each delta under its base, and gives the objects that are no deltas.
func (p *unorderedPack) scan() (whole []packEntry, err error) {
	_, count, err := p.scanner.Header()
	if err != nil {
		return nil, err
	}
	for range count {
		header, err := p.scanner.NextObjectHeader()
		if err != nil {
			return nil, err
		}
		entry := packEntry{offset: header.Offset, kind: header.Type}
		if _, entry.crc, err = p.scanner.NextObject(io.Discard); err != nil {
			return nil, err
		}
		switch header.Type {
		case plumbing.OFSDeltaObject:
			p.byOffset[header.OffsetReference] = append(p.byOffset[header.OffsetReference], entry)
		case plumbing.REFDeltaObject:
			p.byID[header.Reference] = append(p.byID[header.Reference], entry)
		default:
			whole = append(whole, entry)
		}
	}
	return whole, nil
}

func (p *unorderedPack) inflate(entry packEntry) ([]byte, error) {
	if _, err := p.scanner.SeekObjectHeader(entry.offset); err != nil {
		return nil, err
	}
	var data bytes.Buffer
	_, _, err := p.scanner.NextObject(&data)
	return data.Bytes(), err
}

// add indexes an object, and then all that are built on it.
func (p *unorderedPack) add(entry packEntry, kind plumbing.ObjectType, data []byte, depth int) error {
	if depth > mostDeltas {
		return errors.New("a chain of deltas is too long")
	}
	id := plumbing.ComputeHash(kind, data)
	p.index.Add(id, uint64(entry.offset), entry.crc)
	waiting := slices.Concat(p.byOffset[entry.offset], p.byID[id])
	delete(p.byOffset, entry.offset)
	delete(p.byID, id)
	for _, next := range waiting {
		delta, err := p.inflate(next)
		if err != nil {
			return err
		}
		patched, err := packfile.PatchDelta(data, delta)
		if err != nil {
			return err
		}
		if err := p.add(next, kind, patched, depth+1); err != nil {
			return err
		}
	}
	return nil
}
