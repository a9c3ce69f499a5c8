package git

import (
	"context"
	"slices"
	"strings"
	"sync"
)

// past is the history that all calls of Versions share.
type past struct {
	// byTip lists the commits of a branch, newest first.
	byTip answers[[]*Revision]

	mu sync.Mutex
	// objects holds what was fetched, which is never saved.
	objects *store
	// haves and shallow describe that to the server.
	haves, shallow []oid
}

// Versions gives, for each earlier content of the file at path that is not the
// tip's, the newest commit that holds it. They come newest first, and are no
// more than most. It follows all parents of a merge, up to 1,000 commits back.
// A shallow history is fetched from the remote, if there is one, once for all calls.
func (d *Destination) Versions(ctx context.Context, path string, most int) ([]*Revision, error) {
	d.mu.Lock()
	tip, remote := d.Tip().id, d.remote
	d.mu.Unlock()
	if tip.IsZero() || most <= 0 {
		return nil, nil
	}
	history, err := d.past.byTip.get(ctx, tip, func() ([]*Revision, error) { return d.loadHistory(ctx, tip, remote) })
	if err != nil {
		return nil, err
	}
	file := versionFinder{parts: strings.Split(clean(path), "/"), seen: map[placed]bool{}}
	var versions []*Revision
	for _, revision := range history {
		isNew, err := file.isNewIn(ctx, revision)
		if err != nil {
			return nil, err
		}
		if isNew && revision.id != tip {
			versions = append(versions, revision)
		}
		if len(versions) == most {
			break
		}
	}
	return versions, nil
}

// versionFinder tells the commits that hold a content of one file which no commit before them did.
type versionFinder struct {
	parts []string
	seen  map[placed]bool
}

// placed is a tree on the way to the file, or the file, with its depth.
type placed struct {
	depth int
	id    oid
}

// isNewIn stops at the first folder that it has seen, as nothing in it can be new.
func (f versionFinder) isNewIn(ctx context.Context, revision *Revision) (bool, error) {
	id := revision.root
	for depth, part := range f.parts {
		entries, err := revision.objects.tree(ctx, id)
		if err != nil {
			return false, err
		}
		entry := entries[part]
		fits := entry.isDir()
		if depth == len(f.parts)-1 {
			fits = entry.isBlob()
		}
		if !fits || f.seen[placed{depth, entry.id}] {
			return false, ctx.Err()
		}
		f.seen[placed{depth, entry.id}] = true
		id = entry.id
	}
	return true, nil
}

// loadHistory lists the commits within the horizon, with their trees at hand.
func (d *Destination) loadHistory(ctx context.Context, tip, remote oid) ([]*Revision, error) {
	p := &d.past
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.objects == nil {
		p.objects = d.objects.layer()
	}
	ends := p.objects.ends(tip, versionHorizon)
	if len(ends) > 0 && p.objects.remote != nil {
		wants := deepenFrom(remote, ends)
		fetched, err := p.objects.fetch(ctx, fetchRequest{wants: wants, haves: p.haves, shallow: p.shallow, depth: versionHorizon, filter: noBlobs})
		if err != nil {
			return nil, err
		}
		p.haves = wants
		p.shallow = distinct(slices.Concat(p.shallow, fetched.shallow))
	}
	var history []*Revision
	var roots []oid
	for _, c := range newestFirst(p.objects.recent([]oid{tip}, versionHorizon)) {
		history = append(history, &Revision{objects: p.objects, id: c.Hash, root: c.TreeHash})
		if c.TreeHash != emptyTree {
			roots = append(roots, c.TreeHash)
		}
	}
	// A treeless clone would otherwise ask for them one by one.
	return history, p.objects.need(ctx, roots)
}
