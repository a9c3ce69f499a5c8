package git

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/git/objects"
	"github.com/rendergate/rendergate/internal/git/repopath"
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
	c := objects.Commit{Message: strings.TrimSpace(strings.ReplaceAll(message, "\x00", "")) + "\n"}
	var err error
	if c.Author, c.Committer, err = d.signatures(author); err != nil {
		return nil, err
	}
	if err := d.checkChanges(ctx, tip, changes); err != nil {
		return nil, err
	}
	made, err := tip.snapshot.Build(ctx, changes, c)
	if err != nil {
		return nil, err
	}
	prepared := &draft{base: tip.snapshot.ID, pack: made.Pack, data: made.Data}
	prepared.subject, _, _ = strings.Cut(c.Message, "\n")
	for _, change := range changes {
		prepared.paths = append(prepared.paths, change.Path)
	}
	if made.Pack == nil {
		return &Revision{snapshot: tip.snapshot, draft: prepared}, nil
	}
	store := d.objects.Layer()
	store.Add(prepared.pack)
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
