package worktree

import (
	"bytes"
	"context"
	"crypto/sha1" //nolint:gosec // Git's formats fix the checksum.
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	gitbinary "github.com/go-git/go-git/v5/utils/binary"

	"github.com/rendergate/rendergate/internal/git/disk"
	"github.com/rendergate/rendergate/internal/git/gitdir"
	"github.com/rendergate/rendergate/internal/git/objects"
	"github.com/rendergate/rendergate/internal/git/repopath"
)

// index is git's staging area. go-git's own codec drops the assume-unchanged
// bit, reorders conflicts, and refuses sparse indexes and index.skipHash.
type index struct {
	version uint32
	// entries has one entry for a path, or up to three in a conflict.
	entries map[string][]indexEntry
	// written is when, in seconds. A file changed that late may differ from its
	// entry even though its stamp does not.
	written uint32
	// resolveUndo is the one extension that stays true when entries change. The
	// other optional ones are caches, which git rebuilds.
	resolveUndo []byte
}

type indexEntry struct {
	objects.Node
	stamp           stamp
	flags, extended uint16
}

// stamp is the stat data by which git tells that a file has not changed.
type stamp struct {
	ctime, ctimeNanos, mtime, mtimeNanos, device, inode, uid, gid, size uint32
}

const (
	flagExtended = 0x4000
	flagStage    = 0x3000
	flagLength   = 0x0fff

	skipWorktree = 0x4000
	intentToAdd  = 0x2000

	entryHead = 62
	// maxGrowth bounds the paths of version 4, which can each repeat most of the
	// one before. It leaves room for every path to be longer than PATH_MAX.
	maxGrowth = 128
)

func (e indexEntry) skipped() bool  { return e.extended&skipWorktree != 0 }
func (e indexEntry) unmerged() bool { return e.flags&flagStage != 0 }

// get gives an absent entry for an unknown path.
func (x *index) get(path string) indexEntry {
	if entries := x.entries[path]; len(entries) > 0 {
		return entries[0]
	}
	return indexEntry{}
}

func (x *index) set(path string, entry indexEntry) { x.entries[path] = []indexEntry{entry} }

var (
	errSplitIndex = errors.New("it is a split index, which rendergate does not support; run `git config core.splitIndex false` and `git update-index --no-split-index`")
	errBadIndex   = errors.New("it is damaged or of an unknown format; remove it and run `git reset`")
)

// readIndex expands the folder entries of a sparse index, which git folds again.
func readIndex(ctx context.Context, g *gitdir.Dir, store *objects.Store) (*index, error) {
	x := &index{version: 2, entries: map[string][]indexEntry{}}
	// The time comes first: an earlier one only makes us trust fewer stamps.
	x.written = stampOf(g.IndexPath()).mtime
	data, err := os.ReadFile(g.IndexPath())
	if disk.IsAbsent(err) {
		return x, nil
	} else if err == nil {
		err = x.decode(data)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", g.IndexPath(), err)
	}
	for path, entries := range x.entries {
		if !entries[0].IsDir() {
			continue
		}
		delete(x.entries, path)
		files, err := store.Diff(ctx, nil, repopath.Clean(path), objects.ID{}, entries[0].ID)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			x.set(file.Path, indexEntry{Node: file.To, extended: skipWorktree})
		}
	}
	return x, nil
}

func (x *index) decode(data []byte) error {
	if len(data) < 12+sha1.Size || string(data[:4]) != "DIRC" {
		return errBadIndex
	}
	data, sum := data[:len(data)-sha1.Size], objects.ID(data[len(data)-sha1.Size:])
	x.version = binary.BigEndian.Uint32(data[4:])
	if x.version < 2 || x.version > 4 || !sum.IsZero() && sum != sha1.Sum(data) { //nolint:gosec // See the import.
		return errBadIndex
	}
	rest, path, count := data[12:], "", binary.BigEndian.Uint32(data[8:])
	x.entries = make(map[string][]indexEntry, min(uint64(count), uint64(len(data)/entryHead)))
	room := maxGrowth * int64(len(data))
	for range count {
		var entry indexEntry
		if entry, path, rest = x.decodeEntry(rest, path); rest == nil {
			return errBadIndex
		}
		room -= int64(len(path))
		if room < 0 {
			return errBadIndex
		}
		x.entries[path] = append(x.entries[path], entry)
	}
	for len(rest) > 0 {
		if len(rest) < 8 || uint64(binary.BigEndian.Uint32(rest[4:])) > uint64(len(rest)-8) {
			return errBadIndex
		}
		size := 8 + int(binary.BigEndian.Uint32(rest[4:]))
		switch name := string(rest[:4]); {
		case name == "link":
			return errSplitIndex
		case name == "REUC":
			x.resolveUndo = rest[:size]
		case name != "sdir" && (name[0] < 'A' || name[0] > 'Z'):
			return errBadIndex
		}
		rest = rest[size:]
	}
	return nil
}

// decodeEntry gives a nil rest if the entry is cut short.
func (x *index) decodeEntry(data []byte, previous string) (entry indexEntry, path string, rest []byte) {
	if len(data) < entryHead+2 {
		return entry, "", nil
	}
	word := func(i int) uint32 { return binary.BigEndian.Uint32(data[4*i:]) }
	entry.stamp = stamp{word(0), word(1), word(2), word(3), word(4), word(5), word(7), word(8), word(9)}
	entry.Node = objects.Node{Mode: filemode.FileMode(word(6)), ID: objects.ID(data[40:60])}
	entry.flags = binary.BigEndian.Uint16(data[60:])
	at := entryHead
	if entry.flags&flagExtended != 0 {
		entry.extended = binary.BigEndian.Uint16(data[at:])
		at += 2
	}
	if x.version == 4 {
		reader := bytes.NewReader(data[at:])
		drop, err := gitbinary.ReadVariableWidthInt(reader)
		if err != nil || drop < 0 || drop > int64(len(previous)) {
			return entry, "", nil
		}
		path, at = previous[:len(previous)-int(drop)], len(data)-reader.Len()
	}
	length := bytes.IndexByte(data[at:], 0)
	end := at + length + 1
	if x.version < 4 {
		end = (end + 7) &^ 7
	}
	if length < 0 || end > len(data) {
		return entry, "", nil
	}
	return entry, path + string(data[at:at+length]), data[end:]
}

func (x *index) encode() []byte {
	count, version := 0, x.version
	for _, entries := range x.entries {
		count += len(entries)
		if slices.ContainsFunc(entries, func(e indexEntry) bool { return e.extended != 0 }) {
			version = max(version, 3)
		}
	}
	order := binary.BigEndian
	data := order.AppendUint32(order.AppendUint32(append(make([]byte, 0, count*2*entryHead), "DIRC"...), version), uint32(count))
	previous := ""
	for _, path := range slices.Sorted(maps.Keys(x.entries)) {
		for _, e := range x.entries[path] {
			start, s := len(data), e.stamp
			for _, word := range [...]uint32{s.ctime, s.ctimeNanos, s.mtime, s.mtimeNanos, s.device, s.inode, uint32(e.Mode), s.uid, s.gid, s.size} {
				data = order.AppendUint32(data, word)
			}
			data = append(data, e.ID[:]...)
			flags := e.flags&^(flagExtended|flagLength) | uint16(min(len(path), flagLength))
			if e.extended == 0 {
				data = order.AppendUint16(data, flags)
			} else {
				data = order.AppendUint16(order.AppendUint16(data, flags|flagExtended), e.extended)
			}
			if version == 4 {
				data, previous = appendCompressed(data, previous, path), path
			} else {
				data = append(data, path...)
				data = append(data, make([]byte, 8-(len(data)-start)%8)...)
			}
		}
	}
	data = append(data, x.resolveUndo...)
	sum := sha1.Sum(data) //nolint:gosec // See the import.
	return append(data, sum[:]...)
}

// appendCompressed writes a path as version 4 does: what to drop of the previous one, and what to add.
func appendCompressed(data []byte, previous, path string) []byte {
	shared := 0
	for shared < min(len(previous), len(path)) && previous[shared] == path[shared] {
		shared++
	}
	buffer := bytes.NewBuffer(data)
	_ = gitbinary.WriteVariableWidthInt(buffer, int64(len(previous)-shared))
	return append(append(buffer.Bytes(), path[shared:]...), 0)
}
