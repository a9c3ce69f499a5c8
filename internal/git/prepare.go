package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"maps"
	"sort"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// Change writes or deletes one file. Deleting one that is not there does nothing.
type Change struct {
	// Path starts at the repository's root.
	Path   string
	Data   []byte
	Delete bool
}

// draft is what Publish needs of a prepared commit.
type draft struct {
	base oid
	// paths are those of all changes, effective or not.
	paths   []string
	subject string
	// pack is nil if nothing changed. Its bytes are data.
	pack *pack
	data []byte
}

// note is the reflog's entry.
func (d *draft) note() string { return "rendergate: " + d.subject }

var errReadOnly = errors.New("the destination was opened read-only")

// Prepare builds a commit on the tip, in memory, and gives it as a Revision that
// reads from the encoded objects. If the changes change nothing, its ID is the
// tip's. Author is "Name <email>", or "" for GIT_AUTHOR_*, git's configuration or
// a default, in that order. Trailers belong in the message's last paragraph.
func (d *Destination) Prepare(ctx context.Context, changes []Change, message, author string) (*Revision, error) {
	if d.access == ReadOnly {
		return nil, errReadOnly
	}
	tip := d.Tip()
	c := &commit{Message: strings.TrimSpace(strings.ReplaceAll(message, "\x00", "")) + "\n"}
	var err error
	if c.Author, c.Committer, err = d.signatures(author); err != nil {
		return nil, err
	}
	if err := d.checkChanges(ctx, tip, changes); err != nil {
		return nil, err
	}
	b := builder{objects: d.objects, writer: newPackWriter(), hasher: newHasher()}
	if c.TreeHash, err = b.build(ctx, "", tip.root, changes); err != nil {
		return nil, err
	}
	prepared := &draft{base: tip.id}
	prepared.subject, _, _ = strings.Cut(c.Message, "\n")
	for _, change := range changes {
		prepared.paths = append(prepared.paths, change.Path)
	}
	if !b.changed {
		return &Revision{objects: d.objects, id: tip.id, root: tip.root, draft: prepared}, nil
	}
	if c.TreeHash.IsZero() {
		if c.TreeHash, err = b.writer.addEncoded(&object.Tree{}); err != nil {
			return nil, err
		}
	}
	c.ParentHashes = distinct([]oid{tip.id})
	id, err := b.writer.addEncoded(c)
	if err != nil {
		return nil, err
	}
	if prepared.data, prepared.pack, err = b.writer.finish(); err != nil {
		return nil, err
	}
	objects := d.objects.layer()
	objects.add(prepared.pack)
	revision, err := objects.revision(id)
	if err != nil {
		return nil, err
	}
	revision.draft = prepared
	return revision, nil
}

func (d *Destination) checkChanges(ctx context.Context, tip *Revision, changes []Change) error {
	attributes := newAttributes(d.config.git, func(path string) ([]byte, error) { return tip.readIfThere(ctx, path) })
	if d.hasWorkTree {
		attributes = d.checkout.look(ctx, tip).attributes
	} else if d.checkout == nil {
		attributes = newAttributes(nil, attributes.read)
	}
	seen := make(map[string]bool, len(changes))
	for _, change := range changes {
		if err := checkName(change.Path); err != nil {
			return err
		}
		if seen[change.Path] {
			return fmt.Errorf("%s is changed twice in one commit", change.Path)
		}
		seen[change.Path] = true
		found, err := attributes.of(change.Path)
		if err != nil {
			return err
		}
		// With git-crypt, say, going past the filter would commit in clear what is meant to be encrypted.
		if rewriter := found.rewriter(); rewriter != "" && !change.Delete {
			return fmt.Errorf("%s has the git attribute %s, which rendergate cannot apply; unset it for that folder in .gitattributes, or use `render --out` and commit with git", change.Path, rewriter)
		}
	}
	return nil
}

// hasher hashes equal content once: a fleet's stages share most of their files.
type hasher struct {
	seed maphash.Seed
	seen map[uint64]hashed
}

type hashed struct {
	data []byte
	id   oid
}

func newHasher() hasher { return hasher{maphash.MakeSeed(), map[uint64]hashed{}} }

func (h hasher) id(data []byte) oid {
	key := maphash.Bytes(h.seed, data)
	if known, ok := h.seen[key]; !ok || !bytes.Equal(known.data, data) {
		h.seen[key] = hashed{data, blobID(data)}
	}
	return h.seen[key].id
}

type builder struct {
	objects *store
	writer  *packWriter
	hasher  hasher
	changed bool
}

// build applies changes, which all lie below dir, to its tree. It gives the zero
// id for a tree that it empties.
func (b *builder) build(ctx context.Context, dir string, id oid, changes []Change) (oid, error) {
	before, err := b.objects.tree(ctx, id)
	if err != nil {
		return oid{}, err
	}
	after := tree{}
	maps.Copy(after, before)
	below, written := map[string][]Change{}, map[string]Change{}
	for _, change := range changes {
		name, _, deeper := strings.Cut(strings.TrimPrefix(change.Path[len(dir):], "/"), "/")
		switch {
		case deeper:
			below[name] = append(below[name], change)
		case !change.Delete:
			written[name] = change
		case !after[name].isDir():
			delete(after, name)
		}
	}
	for name, changes := range below {
		file, subtree := after[name].split()
		if subtree, err = b.build(ctx, join(dir, name), subtree, changes); err != nil {
			return oid{}, err
		}
		switch {
		case !file.absent() && !subtree.IsZero():
			return oid{}, fmt.Errorf("%s is a file, link or submodule in the branch, where a folder is needed; remove it, or choose another --out", join(dir, name))
		case !subtree.IsZero():
			after[name] = node{filemode.Dir, subtree}
		case file.absent():
			delete(after, name)
		}
	}
	for name, change := range written {
		old := after[name]
		if old.isDir() || old.isSubmodule() {
			return oid{}, fmt.Errorf("%s is a folder or submodule in the branch, where a file is needed; remove it, or choose another --out", change.Path)
		}
		if after[name] = fileNode(old, b.hasher.id(change.Data)); after[name] != old {
			b.writer.add(after[name].id, plumbing.BlobObject, change.Data)
		}
	}
	if maps.Equal(before, after) {
		return id, nil
	}
	b.changed = true
	if len(after) == 0 {
		return oid{}, nil
	}
	var encoded object.Tree
	for name, n := range after {
		encoded.Entries = append(encoded.Entries, object.TreeEntry{Name: name, Mode: n.mode, Hash: n.id})
	}
	sort.Sort(object.TreeEntrySorter(encoded.Entries))
	return b.writer.addEncoded(&encoded)
}

// fileNode keeps the executable bit of the file that it replaces.
func fileNode(old node, id oid) node {
	if old.mode == filemode.Executable {
		return node{old.mode, id}
	}
	return node{filemode.Regular, id}
}
