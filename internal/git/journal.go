package git

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// journal is written before a checkout's branch moves, and removed once its
// work tree and index have followed. One that is found tells of a kill.
type journal struct {
	Ref, From, To string
	Ours          []string
}

func (g *gitDir) journalPath() string { return filepath.Join(g.own, "rendergate.journal") }

// advance saves the objects, moves the checkout's branch, and then its files.
// The caller holds exclude.
func (d *Destination) advance(ctx context.Context, from, to *Revision, prepared *draft) error {
	c, ref, ours := d.checkout, d.ref, prepared.paths
	unlock, err := c.git.lock(ctx, c.git.indexPath())
	if err != nil {
		return err
	}
	defer unlock()
	u, err := c.checkedUpdate(ctx, ref, from, to, ours)
	if err != nil {
		return err
	}
	if err := d.save(ctx, prepared); err != nil {
		return err
	}
	record, err := json.Marshal(journal{Ref: ref, From: from.ID(), To: to.ID(), Ours: ours})
	if err != nil {
		return err
	}
	if err := c.git.replace(c.git.journalPath(), bytes.NewReader(record)); err != nil {
		return err
	}
	if err := c.git.moveRef(ctx, ref, from.id, to.id, prepared.note()); err != nil {
		return errors.Join(err, os.Remove(c.git.journalPath()))
	}
	// From here on, finishing is better than stopping.
	if err := u.apply(context.WithoutCancel(ctx)); err != nil {
		return fmt.Errorf("the branch is at %s, but its files could not follow: %w; correct that and run again", to.ID(), err)
	}
	return os.Remove(c.git.journalPath())
}

// checkedUpdate makes sure that advance can succeed.
func (c *Checkout) checkedUpdate(ctx context.Context, ref string, from, to *Revision, ours []string) (*update, error) {
	head, err := c.headOn(ref)
	if err != nil {
		return nil, err
	}
	if head != from.id {
		return nil, ErrMoved
	}
	u, err := c.planUpdate(ctx, from, to, ours)
	if err != nil {
		return nil, err
	}
	if err := u.check(); err != nil {
		return nil, err
	}
	return u, u.prefetch(ctx)
}

// headOn gives HEAD, if the checkout is still on ref and git is not busy with it.
func (c *Checkout) headOn(ref string) (oid, error) {
	if err := c.git.checkIdle(); err != nil {
		return oid{}, err
	}
	current, id, err := c.git.head()
	if err == nil && current != ref {
		err = fmt.Errorf("the checkout %s was switched from %s to %s during this run; run again", c.root, ref, current)
	}
	return id, err
}

// recoverKill finishes what a killed process began. The caller holds exclude.
func (c *Checkout) recoverKill(ctx context.Context) error {
	removeStaleLock(c.git.indexPath())
	data, err := os.ReadFile(c.git.journalPath())
	if isAbsent(err) {
		return nil
	} else if err != nil {
		return err
	}
	ref, head, err := c.git.head()
	if err != nil {
		return err
	}
	// If the branch never moved, nothing was touched. If it has moved again, the
	// files are the user's business.
	var j journal
	if json.Unmarshal(data, &j) == nil && j.Ref == ref && j.To == head.String() {
		if err := c.replay(ctx, j, head); err != nil {
			return fmt.Errorf("cannot finish an interrupted promotion in %s: %w", c.root, err)
		}
	}
	return os.Remove(c.git.journalPath())
}

func (c *Checkout) replay(ctx context.Context, j journal, head oid) error {
	unlock, err := c.git.lock(ctx, c.git.indexPath())
	if err != nil {
		return err
	}
	defer unlock()
	before, _ := parseID(j.From)
	from, err := c.objects.revision(before)
	if err != nil {
		return err
	}
	to, err := c.objects.revision(head)
	if err != nil {
		return err
	}
	u, err := c.planUpdate(ctx, from, to, j.Ours)
	if err != nil {
		return err
	}
	for path := range u.deltas {
		if u.obstacle(path) == "" {
			_ = os.Remove(u.path(join(parent(path), temporaryName)))
		}
	}
	if err := u.prefetch(ctx); err != nil {
		return err
	}
	return u.apply(ctx)
}
