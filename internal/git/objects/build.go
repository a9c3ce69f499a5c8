package objects

import (
	"bytes"
	"context"
	"hash/maphash"
	"maps"
	"sort"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/git/repopath"
)

// Change writes or deletes one file. Deleting one that is not there does nothing.
type Change struct {
	// Path starts at the repository's root.
	Path   string
	Data   []byte
	Delete bool
}

// Built is a commit that exists only in memory.
type Built struct {
	ID ID
	// Pack holds the new objects, and Data is its bytes.
	Pack *Pack
	Data []byte
}

// Sign gives the armoured signature of a commit's text. Nil leaves a commit unsigned.
type Sign func(text []byte) (string, error)

// Build makes a commit of changes to these files, with the message and the people of
// c. It gives the zero Built if they change nothing.
func (s Snapshot) Build(ctx context.Context, changes []Change, c Commit, sign Sign) (Built, error) {
	b := builder{objects: s.Store, writer: newPackWriter(), hasher: newHasher()}
	var err error
	if c.TreeHash, err = b.build(ctx, "", s.Root, changes); err != nil || !b.changed {
		return Built{}, err
	}
	c.ParentHashes = Distinct([]ID{s.ID})
	return finishCommit(b.writer, c, sign)
}

// BuildEmpty makes a commit with no files and no parent.
func BuildEmpty(c Commit, sign Sign) (Built, error) { return finishCommit(newPackWriter(), c, sign) }

func finishCommit(writer *packWriter, c Commit, sign Sign) (Built, error) {
	var err error
	if c.TreeHash.IsZero() {
		if c.TreeHash, err = writer.addEncoded(&object.Tree{}); err != nil {
			return Built{}, err
		}
	}
	if sign != nil {
		if c.PGPSignature, err = signatureOf(&c, sign); err != nil {
			return Built{}, fault.Errorf(fault.Options, "cannot sign the commit: %w; check the signing key", err)
		}
	}
	id, err := writer.addEncoded(&c)
	if err != nil {
		return Built{}, err
	}
	data, p, err := writer.finish()
	return Built{ID: id, Pack: p, Data: data}, err
}

func signatureOf(c *Commit, sign Sign) (string, error) {
	var unsigned plumbing.MemoryObject
	if err := c.Encode(&unsigned); err != nil {
		return "", err
	}
	text, err := contentOf(&unsigned)
	if err != nil {
		return "", err
	}
	return sign(text)
}

// hasher hashes equal content once: a fleet's stages share most of their files.
type hasher struct {
	seed maphash.Seed
	seen map[uint64]hashed
}

type hashed struct {
	data []byte
	id   ID
}

func newHasher() hasher { return hasher{maphash.MakeSeed(), map[uint64]hashed{}} }

func (h hasher) id(data []byte) ID {
	key := maphash.Bytes(h.seed, data)
	if known, ok := h.seen[key]; !ok || !bytes.Equal(known.data, data) {
		h.seen[key] = hashed{data, BlobID(data)}
	}
	return h.seen[key].id
}

type builder struct {
	objects *Store
	writer  *packWriter
	hasher  hasher
	changed bool
}

// build applies changes, which all lie below dir, to its tree. It gives the zero
// id for a tree that it empties.
func (b *builder) build(ctx context.Context, dir string, id ID, changes []Change) (ID, error) {
	before, err := b.objects.Tree(ctx, id)
	if err != nil {
		return ID{}, err
	}
	after := Tree{}
	maps.Copy(after, before)
	below, written := map[string][]Change{}, map[string]Change{}
	for _, change := range changes {
		name, _, deeper := strings.Cut(strings.TrimPrefix(change.Path[len(dir):], "/"), "/")
		switch {
		case deeper:
			below[name] = append(below[name], change)
		case !change.Delete:
			written[name] = change
		case !after[name].IsDir():
			delete(after, name)
		}
	}
	for name, changes := range below {
		file, subtree := after[name].Split()
		if subtree, err = b.build(ctx, repopath.Join(dir, name), subtree, changes); err != nil {
			return ID{}, err
		}
		switch {
		case !file.Absent() && !subtree.IsZero():
			return ID{}, fault.Errorf(fault.Source, "%s is a file, link or submodule in the branch, where a folder is needed; remove it, or choose another --out", repopath.Join(dir, name))
		case !subtree.IsZero():
			after[name] = Node{filemode.Dir, subtree}
		case file.Absent():
			delete(after, name)
		}
	}
	for name, change := range written {
		old := after[name]
		if old.IsDir() || old.IsSubmodule() {
			return ID{}, fault.Errorf(fault.Source, "%s is a folder or submodule in the branch, where a file is needed; remove it, or choose another --out", change.Path)
		}
		if after[name] = FileNode(old, b.hasher.id(change.Data)); after[name] != old {
			b.writer.add(after[name].ID, plumbing.BlobObject, change.Data)
		}
	}
	if maps.Equal(before, after) {
		return id, nil
	}
	b.changed = true
	if len(after) == 0 {
		return ID{}, nil
	}
	var encoded object.Tree
	for name, n := range after {
		encoded.Entries = append(encoded.Entries, object.TreeEntry{Name: name, Mode: n.Mode, Hash: n.ID})
	}
	sort.Sort(object.TreeEntrySorter(encoded.Entries))
	return b.writer.addEncoded(&encoded)
}

// FileNode keeps the executable bit of the file that it replaces.
func FileNode(old Node, id ID) Node {
	if old.Mode == filemode.Executable {
		return Node{old.Mode, id}
	}
	return Node{filemode.Regular, id}
}
