package git

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/git/objects"
	"github.com/rendergate/rendergate/internal/git/repopath"
	"github.com/rendergate/rendergate/internal/git/signing"
	"github.com/rendergate/rendergate/internal/git/worktree"
)

// Change writes or deletes one file. Deleting one that is not there does nothing.
type Change = objects.Change

// draft is what Publish needs of a prepared commit.
type draft struct {
	base objects.ID
	// paths are those of all changes, effective or not.
	paths   []string
	subject string
	// pack is nil if nothing changed. Its bytes are data.
	pack *objects.Pack
	data []byte
	// first is the commit that a missing Start begins with, and this one's parent. It is mostly nil.
	first *Revision
}

// note is the reflog's entry.
func (d *draft) note() string { return "rendergate: " + d.subject }

var errReadOnly = errors.New("the destination was opened read-only")

// CheckSigning gives the error that Prepare would for the signing key, so that it can come
// before any work. The warning tells why commits stay unsigned although git would sign them.
func (d *Destination) CheckSigning() (warning string, err error) {
	key, err := d.signingKey()
	return key.Warning, err
}

func (d *Destination) signingKey() (signing.Key, error) {
	return d.key.Get(struct{}{}, func() (signing.Key, error) {
		dir := "."
		if d.checkout != nil {
			dir = d.checkout.root
		}
		return signing.Find(d.opts.env, d.config, dir)
	})
}

// Prepare builds a commit on the tip, in memory, and gives it as a Revision that
// reads from the encoded objects. If the changes change nothing, its ID is the
// tip's. Author is "Name <email>", or "" for GIT_AUTHOR_*, git's configuration or
// a default, in that order. Trailers belong in the message's last paragraph.
// The commit is signed if package signing finds a key.
func (d *Destination) Prepare(ctx context.Context, changes []Change, message, author string) (*Revision, error) {
	if d.access == ReadOnly {
		return nil, errReadOnly
	}
	tip := d.Tip()
	c := objects.Commit{Message: strings.TrimSpace(strings.ReplaceAll(message, "\x00", "")) + "\n"}
	key, err := d.signingKey()
	if err != nil {
		return nil, err
	}
	if c.Author, c.Committer, err = d.people(author, key); err != nil {
		return nil, err
	}
	if err := d.checkChanges(ctx, tip, changes); err != nil {
		return nil, err
	}
	prepared := &draft{base: tip.snapshot.ID}
	prepared.subject, _, _ = strings.Cut(c.Message, "\n")
	for _, change := range changes {
		prepared.paths = append(prepared.paths, change.Path)
	}
	parent, store := tip.snapshot, d.objects
	if d.start != nil && tip.ID() == "" {
		if prepared.first, err = d.firstCommit(c, key.Sign); err != nil {
			return nil, err
		}
		parent, store = prepared.first.snapshot, prepared.first.snapshot.Store
	}
	made, err := parent.Build(ctx, changes, c, key.Sign)
	if err != nil {
		return nil, err
	}
	if made.Pack == nil {
		return &Revision{snapshot: tip.snapshot, draft: prepared}, nil
	}
	return drafted(made, prepared, store)
}

// drafted gives a built commit as a Revision, whose other objects are in below.
func drafted(made objects.Built, prepared *draft, below *objects.Store) (*Revision, error) {
	prepared.pack, prepared.data = made.Pack, made.Data
	store := below.Layer()
	store.Add(made.Pack)
	revision, err := revisionAt(store, made.ID)
	if err != nil {
		return nil, err
	}
	revision.draft = prepared
	return revision, nil
}

func (d *Destination) checkChanges(ctx context.Context, tip *Revision, changes []Change) error {
	attributes := d.attributes(ctx, tip)
	seen := make(map[string]bool, len(changes))
	for _, change := range changes {
		if err := repopath.Check(change.Path); err != nil {
			return err
		}
		if seen[change.Path] {
			return fmt.Errorf("%s is changed twice in one commit", change.Path)
		}
		seen[change.Path] = true
		rewriter, err := attributes.Rewriter(change.Path)
		if err != nil {
			return err
		}
		// With git-crypt, say, going past the filter would commit in clear what is meant to be encrypted.
		if rewriter != "" && !change.Delete {
			return fault.Errorf(fault.Refused, "%s has the git attribute %s, which rendergate cannot apply; unset it for that folder in .gitattributes, or use `render --out` and commit with git", change.Path, rewriter)
		}
	}
	return nil
}

func (d *Destination) attributes(ctx context.Context, tip *Revision) *worktree.Attributes {
	switch {
	case d.hasWorkTree:
		return d.checkout.tree.Attributes(ctx, tip.snapshot)
	case d.checkout != nil:
		return worktree.CommittedAttributes(ctx, d.checkout.git, tip.snapshot)
	}
	return worktree.CommittedAttributes(ctx, nil, tip.snapshot)
}
