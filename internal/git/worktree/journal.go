package worktree

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/git/disk"
	"github.com/rendergate/rendergate/internal/git/gitdir"
	"github.com/rendergate/rendergate/internal/git/objects"
	"github.com/rendergate/rendergate/internal/git/repopath"
)

// journal is written before a checkout's branch moves, and removed once its
// work tree and index have followed. One that is found tells of a kill.
type journal struct {
	Ref, From, To string
	Ours          []string
}

func (t *Tree) journalPath() string { return filepath.Join(t.git.Own, "rendergate.journal") }

// Move takes the checked-out branch from one commit to another.
type Move struct {
	Ref      string
	From, To objects.Snapshot
	// Ours are the paths that the promotion named, which come back even if they were deleted.
	Ours []string
	// Note is the reflog's entry.
	Note string
}

// Advance saves the objects by calling save, moves the branch, and then its files.
// The caller holds Exclude.
func (t *Tree) Advance(ctx context.Context, m Move, save func() error) error {
	unlock, err := t.git.Lock(ctx, t.git.IndexPath())
	if err != nil {
		return err
	}
	defer unlock()
	u, err := t.checkedUpdate(ctx, m)
	if err != nil {
		return err
	}
	if err := save(); err != nil {
		return err
	}
	record, err := json.Marshal(journal{Ref: m.Ref, From: m.From.Hex(), To: m.To.Hex(), Ours: m.Ours})
	if err != nil {
		return err
	}
	if err := t.git.Replace(t.journalPath(), bytes.NewReader(record)); err != nil {
		return err
	}
	if err := t.git.MoveRef(ctx, m.Ref, m.From.ID, m.To.ID, m.Note); err != nil {
		return errors.Join(err, os.Remove(t.journalPath()))
	}
	// From here on, finishing is better than stopping.
	if err := u.apply(context.WithoutCancel(ctx)); err != nil {
		return fmt.Errorf("the branch is at %s, but its files could not follow: %w; correct that and run again", m.To.Hex(), err)
	}
	return os.Remove(t.journalPath())
}

// CheckMove makes sure that Advance can succeed, and fetches the files that it will need.
func (t *Tree) CheckMove(ctx context.Context, m Move) error {
	_, err := t.checkedUpdate(ctx, m)
	return err
}

func (t *Tree) checkedUpdate(ctx context.Context, m Move) (*update, error) {
	head, err := t.HeadOn(m.Ref)
	if err != nil {
		return nil, err
	}
	if head != m.From.ID {
		return nil, gitdir.ErrMoved
	}
	u, err := t.planUpdate(ctx, m.From, m.To, m.Ours)
	if err != nil {
		return nil, err
	}
	if err := u.check(); err != nil {
		return nil, err
	}
	return u, u.prefetch(ctx)
}

// HeadOn gives HEAD, if the checkout is still on ref and git is not busy with it.
func (t *Tree) HeadOn(ref string) (objects.ID, error) {
	if err := t.git.CheckIdle(); err != nil {
		return objects.ID{}, err
	}
	current, id, err := t.git.Head()
	if err == nil && current != ref {
		err = fault.Errorf(fault.Temporary, "the checkout %s was switched from %s to %s during this run; run again", t.root, ref, current)
	}
	return id, err
}

// RecoverKill finishes what a killed process began. The caller holds Exclude.
func (t *Tree) RecoverKill(ctx context.Context) error {
	gitdir.RemoveStaleLock(t.git.IndexPath())
	data, err := os.ReadFile(t.journalPath())
	if disk.IsAbsent(err) {
		return nil
	} else if err != nil {
		return err
	}
	ref, head, err := t.git.Head()
	if err != nil {
		return err
	}
	// If the branch never moved, nothing was touched. If it has moved again, the
	// files are the user's business.
	var j journal
	if json.Unmarshal(data, &j) == nil && j.Ref == ref && j.To == head.String() {
		if err := t.replay(ctx, j, head); err != nil {
			return fmt.Errorf("cannot finish an interrupted promotion in %s: %w", t.root, err)
		}
	}
	return os.Remove(t.journalPath())
}

func (t *Tree) replay(ctx context.Context, j journal, head objects.ID) error {
	unlock, err := t.git.Lock(ctx, t.git.IndexPath())
	if err != nil {
		return err
	}
	defer unlock()
	before, _ := objects.ParseID(j.From)
	from, err := t.objects.At(before)
	if err != nil {
		return err
	}
	to, err := t.objects.At(head)
	if err != nil {
		return err
	}
	u, err := t.planUpdate(ctx, from, to, j.Ours)
	if err != nil {
		return err
	}
	for path := range u.deltas {
		if u.obstacle(path) == "" {
			_ = os.Remove(u.path(repopath.Join(repopath.Parent(path), temporaryName)))
		}
	}
	if err := u.prefetch(ctx); err != nil {
		return err
	}
	return u.apply(ctx)
}
