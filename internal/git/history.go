package git

import (
	"context"
	"slices"

	"github.com/rendergate/rendergate/internal/git/objects"
	"github.com/rendergate/rendergate/internal/git/repopath"
)

// How many commits back each search looks.
const (
	trailerHorizon = 10_000
	versionHorizon = 1_000
)

// FindTrailer gives the nearest of the branch's last 10,000 commits whose
// message ends with a paragraph that has the line "key: value", or nil. It
// fetches the history that it needs, without files where the server allows.
func (d *Destination) FindTrailer(ctx context.Context, key, value string) (*Revision, error) {
	return d.search(ctx, trailerHorizon, objects.NoTrees, func(store *objects.Store, tip objects.ID) (objects.ID, bool, error) {
		return store.Nearest(ctx, tip, trailerHorizon, func(c *objects.Commit) bool { return slices.Contains(trailers(c.Message, key), value) })
	})
}

// LastVersion gives the newest commit that has a file at path, among the tip and
// its first parents up to 1,000 back, or nil. A shallow history is fetched from
// the remote if there is one.
func (d *Destination) LastVersion(ctx context.Context, path string) (*Revision, error) {
	return d.search(ctx, versionHorizon, objects.NoBlobs, func(store *objects.Store, id objects.ID) (objects.ID, bool, error) {
		for range versionHorizon {
			if !store.Has(id) {
				return objects.ID{}, true, nil
			}
			c, err := store.Commit(id)
			if err != nil {
				return objects.ID{}, false, err
			}
			if found, err := store.Find(ctx, c.TreeHash, repopath.Clean(path)); err != nil || found.IsBlob() {
				return id, false, err
			}
			if len(c.ParentHashes) == 0 {
				break
			}
			id = c.ParentHashes[0]
		}
		return objects.ID{}, false, nil
	})
}

// search repeats look with ever more history, for as long as it says that the
// history was cut short. What it fetches is never saved.
func (d *Destination) search(ctx context.Context, horizon int, filter string, look func(store *objects.Store, tip objects.ID) (found objects.ID, cut bool, err error)) (*Revision, error) {
	d.mu.Lock()
	tip, remote := d.Tip().snapshot.ID, d.remote
	d.mu.Unlock()
	if tip.IsZero() {
		return nil, nil
	}
	store := d.objects.Layer()
	for _, depth := range []int{100, horizon, 0} {
		found, cut, err := look(store, tip)
		if err != nil {
			return nil, err
		}
		if !found.IsZero() {
			return revisionAt(store, found)
		}
		if !cut || depth == 0 || !store.CanFetch() {
			break
		}
		wants := deepenFrom(remote, d.objects.Ends(tip, horizon+1))
		if len(wants) == 0 {
			break
		}
		if _, err := store.Fetch(ctx, objects.Request{Wants: wants, Depth: depth, Filter: filter}); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

// deepenFrom gives the commits to ask for to get more history: the remote's tip
// if it is known. Ours may be unpushed, but those where its history ends are not.
func deepenFrom(remote objects.ID, ends []objects.ID) []objects.ID {
	if remote.IsZero() {
		return ends
	}
	return []objects.ID{remote}
}
