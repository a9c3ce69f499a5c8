package git

import (
	"cmp"
	"context"
	"iter"
	"strings"

	"github.com/rendergate/rendergate/internal/git/objects"
	"github.com/rendergate/rendergate/internal/git/repopath"
)

// lineHorizon is how many commits back Edits and LastEdit look.
const lineHorizon = 10_000

// line lists the commits at which a branch has stood, newest first, as far as they were asked for.
type line struct {
	commits []*objects.Commit
	// fetched is the depth of the last fetch for it.
	fetched int
}

// Edits gives the commits that gave the file at path a new content on this branch, newest
// first, back to the one that added it. A merged pull request counts as one edit, its merge.
// A shallow history is fetched as far as it is needed, if there is a remote.
func (d *Destination) Edits(ctx context.Context, path string) iter.Seq2[*Revision, error] {
	path = repopath.Clean(path)
	d.mu.Lock()
	tip, remote := d.Tip().snapshot.ID, d.remote
	d.mu.Unlock()
	return func(yield func(*Revision, error) bool) {
		store := d.pastObjects()
		var later *objects.Commit
		var laterFile objects.Node
		for back := 0; ; back++ {
			var file objects.Node
			c, err := d.commitOnLine(ctx, tip, remote, back)
			if c != nil {
				file, err = store.Find(ctx, c.TreeHash, path)
			}
			if err != nil {
				yield(nil, err)
				return
			}
			isEdit := later != nil && file.ID != laterFile.ID
			if isEdit && !yield(&Revision{snapshot: objects.Snapshot{Store: store, ID: later.Hash, Root: later.TreeHash}}, nil) {
				return
			}
			if !file.IsBlob() {
				return
			}
			later, laterFile = c, file
		}
	}
}

// LastEdit gives the newest commit on this branch that added, changed or deleted the file at
// path, or nil. It looks only at the commits after since, unless that is empty.
func (d *Destination) LastEdit(ctx context.Context, path, since string) (*Revision, error) {
	path = repopath.Clean(path)
	d.mu.Lock()
	tip, remote := d.Tip().snapshot.ID, d.remote
	d.mu.Unlock()
	store := d.pastObjects()
	var later *objects.Commit
	var laterFile objects.Node
	for back := range lineHorizon {
		var file objects.Node
		c, err := d.commitOnLine(ctx, tip, remote, back)
		if c != nil {
			file, err = store.Find(ctx, c.TreeHash, path)
		}
		if err != nil {
			return nil, err
		}
		if later != nil && file.ID != laterFile.ID {
			return &Revision{snapshot: objects.Snapshot{Store: store, ID: later.Hash, Root: later.TreeHash}}, nil
		}
		if c == nil || c.Hash.String() == since {
			break
		}
		later, laterFile = c, file
	}
	return nil, nil
}

func (d *Destination) pastObjects() *objects.Store {
	d.past.mu.Lock()
	defer d.past.mu.Unlock()
	if d.past.objects == nil {
		d.past.objects = d.objects.Layer()
	}
	return d.past.objects
}

// commitOnLine gives nil past the start of the history, or of what can be had of it.
func (d *Destination) commitOnLine(ctx context.Context, tip, remote objects.ID, back int) (*objects.Commit, error) {
	p := &d.past
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.lines == nil {
		p.lines = map[objects.ID]*line{}
	}
	if p.lines[tip] == nil {
		p.lines[tip] = &line{}
	}
	l := p.lines[tip]
	for len(l.commits) <= back {
		next, oldest := tip, tip
		if len(l.commits) > 0 {
			last := l.commits[len(l.commits)-1]
			next, oldest = d.before(last), last.Hash
		}
		if next.IsZero() || len(l.commits) == lineHorizon {
			return nil, nil
		}
		if p.objects.Has(next) {
			c, err := p.objects.Commit(next)
			if err != nil {
				return nil, err
			}
			l.commits = append(l.commits, c)
			continue
		}
		if !p.objects.CanFetch() || l.fetched >= lineHorizon {
			return nil, nil
		}
		depth := max(100, l.fetched*10)
		request := objects.Request{Wants: deepenFrom(remote, []objects.ID{oldest}), Depth: depth, Filter: objects.NoBlobs}
		if _, err := p.objects.Fetch(ctx, request); err != nil {
			return nil, err
		}
		l.fetched = depth
	}
	return l.commits[back], ctx.Err()
}

// before gives the commit at which the branch stood before c. That is the first parent, except
// in the merge that `git pull` makes, which has the shared branch as its second. Only git's
// default message tells such a merge.
func (d *Destination) before(c *objects.Commit) objects.ID {
	if len(c.ParentHashes) == 0 {
		return objects.ID{}
	}
	shared := cmp.Or(d.start, d).Branch()
	pulled := strings.HasPrefix(c.Message, "Merge branch '"+shared+"'") ||
		strings.HasPrefix(c.Message, "Merge remote-tracking branch 'origin/"+shared+"'")
	if pulled && len(c.ParentHashes) == 2 {
		return c.ParentHashes[1]
	}
	return c.ParentHashes[0]
}

// Find gives a commit of the destination's repository. The revision is as in Export, or with no
// checkout as in Fetch.
func (d *Destination) Find(ctx context.Context, revision string) (*Revision, error) {
	return (&Repository{checkout: d.checkout, objects: d.pastObjects(), remote: d.upstream}).Find(ctx, revision)
}
