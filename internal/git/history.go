package git

import (
	"context"
	"slices"
	"strings"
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
	return d.search(ctx, trailerHorizon, noTrees, func(objects *store, tip oid) (oid, bool, error) {
		w := objects.walk(tip)
		for c := w.next(); c != nil && w.depth[c.Hash] <= trailerHorizon && ctx.Err() == nil; c = w.next() {
			if hasTrailer(c.Message, key, value) {
				return c.Hash, false, nil
			}
		}
		return oid{}, w.cut, ctx.Err()
	})
}

func hasTrailer(message, key, value string) bool {
	paragraphs := strings.Split(strings.TrimSpace(strings.ReplaceAll(message, "\r\n", "\n")), "\n\n")
	return len(paragraphs) > 1 && slices.ContainsFunc(strings.Split(paragraphs[len(paragraphs)-1], "\n"), func(line string) bool {
		name, text, ok := strings.Cut(line, ":")
		return ok && strings.EqualFold(name, key) && strings.TrimSpace(text) == value
	})
}

// LastVersion gives the newest commit that has a file at path, among the tip and
// its first parents up to 1,000 back, or nil. A shallow history is fetched from
// the remote if there is one.
func (d *Destination) LastVersion(ctx context.Context, path string) (*Revision, error) {
	return d.search(ctx, versionHorizon, noBlobs, func(objects *store, id oid) (oid, bool, error) {
		for range versionHorizon {
			if !objects.has(id) {
				return oid{}, true, nil
			}
			c, err := objects.commit(id)
			if err != nil {
				return oid{}, false, err
			}
			if found, err := objects.find(ctx, c.TreeHash, clean(path)); err != nil || found.isBlob() {
				return id, false, err
			}
			if len(c.ParentHashes) == 0 {
				break
			}
			id = c.ParentHashes[0]
		}
		return oid{}, false, nil
	})
}

// search repeats look with ever more history, for as long as it says that the
// history was cut short. What it fetches is never saved.
func (d *Destination) search(ctx context.Context, horizon int, filter string, look func(objects *store, tip oid) (found oid, cut bool, err error)) (*Revision, error) {
	d.mu.Lock()
	tip, remote := d.Tip().id, d.remote
	d.mu.Unlock()
	if tip.IsZero() {
		return nil, nil
	}
	objects := d.objects.layer()
	for _, depth := range []int{100, horizon, 0} {
		found, cut, err := look(objects, tip)
		if err != nil {
			return nil, err
		}
		if !found.IsZero() {
			return objects.revision(found)
		}
		if !cut || depth == 0 || objects.remote == nil {
			break
		}
		wants := deepenFrom(remote, d.objects.ends(tip, horizon+1))
		if len(wants) == 0 {
			break
		}
		if _, err := objects.fetch(ctx, fetchRequest{wants: wants, depth: depth, filter: filter}); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

// deepenFrom gives the commits to ask for to get more history: the remote's tip
// if it is known. Ours may be unpushed, but those where its history ends are not.
func deepenFrom(remote oid, ends []oid) []oid {
	if remote.IsZero() {
		return ends
	}
	return []oid{remote}
}
