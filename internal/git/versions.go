package git

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/rendergate/rendergate/internal/git/objects"
	"github.com/rendergate/rendergate/internal/git/repopath"
)

// past is the history that all calls of Versions and Edits share.
type past struct {
	// byTip lists the commits of a branch, newest first.
	byTip answers[[]*Revision]

	mu sync.Mutex
	// objects holds what was fetched, which is never saved.
	objects *objects.Store
	// haves and shallow describe that to the server.
	haves, shallow []objects.ID
	// lines are by their tips.
	lines map[objects.ID]*line
}

// Versions gives, for each earlier content of the file at path that is not the
// tip's, the newest commit that holds it. They come newest first, and are no
// more than most. It follows all parents of a merge, up to 1,000 commits back.
// A shallow history is fetched from the remote, if there is one, once for all calls.
func (d *Destination) Versions(ctx context.Context, path string, most int) ([]*Revision, error) {
	d.mu.Lock()
	tip, remote := d.Tip().snapshot.ID, d.remote
	d.mu.Unlock()
	if tip.IsZero() || most <= 0 {
		return nil, nil
	}
	history, err := d.past.byTip.get(ctx, tip, func() ([]*Revision, error) { return d.loadHistory(ctx, tip, remote) })
	if err != nil {
		return nil, err
	}
	file := versionFinder{parts: strings.Split(repopath.Clean(path), "/"), seen: map[placed]bool{}}
	var versions []*Revision
	for _, revision := range history {
		isNew, err := file.isNewIn(ctx, revision)
		if err != nil {
			return nil, err
		}
		if isNew && revision.snapshot.ID != tip {
			versions = append(versions, revision)
		}
		if len(versions) == most {
			break
		}
	}
	return versions, nil
}

// LostInMerge reports whether only a merge has replaced the content that one of Versions has at path.
func (d *Destination) LostInMerge(ctx context.Context, path string, version *Revision) (bool, error) {
	store, path := version.snapshot.Store, repopath.Clean(path)
	content, err := version.snapshot.Find(ctx, path)
	if err != nil {
		return false, err
	}
	d.past.mu.Lock()
	defer d.past.mu.Unlock()
	commits := store.Recent([]objects.ID{d.Tip().snapshot.ID}, versionHorizon)
	holds := map[objects.ID]bool{}
	for _, c := range commits {
		file, err := store.Find(ctx, c.TreeHash, path)
		if err != nil {
			return false, err
		}
		holds[c.Hash] = file.ID == content.ID
	}
	replacesIt := func(c *objects.Commit) bool {
		return len(c.ParentHashes) == 1 && holds[c.ParentHashes[0]] && !holds[c.Hash]
	}
	return !slices.ContainsFunc(commits, replacesIt), nil
}

// versionFinder tells the commits that hold a content of one file which no commit before them did.
type versionFinder struct {
	parts []string
	seen  map[placed]bool
}

// placed is a tree on the way to the file, or the file, with its depth.
type placed struct {
	depth int
	id    objects.ID
}

// isNewIn stops at the first folder that it has seen, as nothing in it can be new.
func (f versionFinder) isNewIn(ctx context.Context, revision *Revision) (bool, error) {
	id := revision.snapshot.Root
	for depth, part := range f.parts {
		entries, err := revision.snapshot.Store.Tree(ctx, id)
		if err != nil {
			return false, err
		}
		entry := entries[part]
		fits := entry.IsDir()
		if depth == len(f.parts)-1 {
			fits = entry.IsBlob()
		}
		if !fits || f.seen[placed{depth, entry.ID}] {
			return false, ctx.Err()
		}
		f.seen[placed{depth, entry.ID}] = true
		id = entry.ID
	}
	return true, nil
}

// loadHistory lists the commits within the horizon, with their trees at hand.
func (d *Destination) loadHistory(ctx context.Context, tip, remote objects.ID) ([]*Revision, error) {
	store, p := d.pastObjects(), &d.past
	p.mu.Lock()
	defer p.mu.Unlock()
	ends := store.Ends(tip, versionHorizon)
	if len(ends) > 0 && store.CanFetch() {
		wants := deepenFrom(remote, ends)
		fetched, err := store.Fetch(ctx, objects.Request{Wants: wants, Haves: p.haves, Shallow: p.shallow, Depth: versionHorizon, Filter: objects.NoBlobs})
		if err != nil {
			return nil, err
		}
		p.haves = wants
		p.shallow = objects.Distinct(slices.Concat(p.shallow, fetched.Shallow))
	}
	var history []*Revision
	var roots []objects.ID
	for _, c := range objects.NewestFirst(store.Recent([]objects.ID{tip}, versionHorizon)) {
		history = append(history, &Revision{snapshot: objects.Snapshot{Store: store, ID: c.Hash, Root: c.TreeHash}})
		if c.TreeHash != objects.EmptyTree {
			roots = append(roots, c.TreeHash)
		}
	}
	// A treeless clone would otherwise ask for them one by one.
	return history, store.Need(ctx, roots)
}
