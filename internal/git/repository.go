package git

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/rendergate/rendergate/internal/git/gitdir"
	"github.com/rendergate/rendergate/internal/git/objects"
	"github.com/rendergate/rendergate/internal/git/transport"
)

// Repository answers questions about any commit of a checkout or a URL. What it must fetch
// for that is never saved. It is safe for concurrent use.
type Repository struct {
	// checkout is nil for a URL, and remote for a checkout with no origin.
	checkout *Checkout
	remote   *transport.Remote
	objects  *objects.Store

	// graph holds commits that came without their files. fetching guards it.
	graph    *objects.Store
	fetching sync.Mutex
}

// Repository gives the checkout's repository, with its origin behind it.
func (c *Checkout) Repository() *Repository {
	return &Repository{checkout: c, remote: c.origin, objects: c.objects.Layer(), graph: c.objects.Layer()}
}

// RepositoryAt reaches nothing yet. As in Fetch, the token goes only to a host that opts trusts.
func RepositoryAt(opts Options, url string) (*Repository, error) {
	settings, err := opts.config()
	if err != nil {
		return nil, err
	}
	remote := opts.remote(settings, settings.Rewrite(url, "insteadof"), "")
	return &Repository{remote: remote, objects: objects.NewStore(nil, remote), graph: objects.NewStore(nil, remote)}, nil
}

// Find gives a commit. The revision is as in FilesAt, or for a URL as in Fetch.
func (r *Repository) Find(ctx context.Context, revision string) (*Revision, error) {
	if r.checkout != nil {
		found, err := r.checkout.resolveIn(ctx, r.objects, revision)
		if err != nil {
			return nil, err
		}
		return &Revision{snapshot: found}, nil
	}
	id, err := finder{objects: r.objects, remote: r.remote, filter: objects.NoBlobs}.onRemote(ctx, revision)
	if err != nil {
		return nil, fmt.Errorf("cannot find the revision %q: %w", revision, err)
	}
	return revisionAt(r.objects, id)
}

// Branches lists, sorted, the local branches and the remote's.
func (r *Repository) Branches(ctx context.Context) ([]string, error) {
	refs := map[string]objects.ID{}
	if r.checkout != nil {
		local, err := r.checkout.git.Refs()
		if err != nil {
			return nil, err
		}
		maps.Copy(refs, local)
	}
	if r.remote != nil {
		listed, err := r.remote.List(ctx, gitdir.BranchPrefix)
		if err != nil {
			return nil, err
		}
		maps.Copy(refs, listed.Refs)
	}
	var names []string
	for _, ref := range slices.Sorted(maps.Keys(refs)) {
		if name, isBranch := strings.CutPrefix(ref, gitdir.BranchPrefix); isBranch {
			names = append(names, name)
		}
	}
	return names, nil
}

// Order is how one commit stands to another.
type Order int

// The orders.
const (
	// Apart: neither contains the other, or one of them is not to be had.
	Apart Order = iota
	Older
	Equal
	Newer
)

// Compare says how commit stands to other. Both are full ids. A shallow history is
// fetched as far as it is needed, up to 10,000 commits back.
func (r *Repository) Compare(ctx context.Context, commit, other string) (Order, error) {
	one, oneIsID := objects.ParseID(commit)
	two, twoIsID := objects.ParseID(other)
	switch {
	case !oneIsID || !twoIsID || one.IsZero() || two.IsZero():
		return Apart, nil
	case one == two:
		return Equal, nil
	}
	r.fetching.Lock()
	defer r.fetching.Unlock()
	for _, depth := range []int{100, lineHorizon} {
		if order := r.orderAtHand(one, two); order != Apart || r.remote == nil {
			return order, nil
		}
		for _, id := range []objects.ID{one, two} {
			if err := r.deepen(ctx, id, depth); err != nil {
				return Apart, err
			}
		}
	}
	return r.orderAtHand(one, two), nil
}

// Fork gives the newest commit that both contain, among those that Compare has at hand, or "".
func (r *Repository) Fork(commit, other string) string {
	one, _ := objects.ParseID(commit)
	two, _ := objects.ParseID(other)
	r.fetching.Lock()
	defer r.fetching.Unlock()
	inOne := map[objects.ID]bool{}
	for _, c := range r.graph.Recent([]objects.ID{one}, lineHorizon) {
		inOne[c.Hash] = true
	}
	for _, c := range objects.NewestFirst(r.graph.Recent([]objects.ID{two}, lineHorizon)) {
		if inOne[c.Hash] {
			return c.Hash.String()
		}
	}
	return ""
}

func (r *Repository) orderAtHand(one, two objects.ID) Order {
	switch newer, related := r.graph.Newer(one, two); {
	case !related:
		return Apart
	case newer == one:
		return Newer
	}
	return Older
}

// deepen fetches a commit's history where it is cut short. A commit that the remote lacks is no error.
func (r *Repository) deepen(ctx context.Context, id objects.ID, depth int) error {
	wants := []objects.ID{id}
	if r.graph.Has(id) {
		wants = r.graph.Ends(id, lineHorizon)
	}
	if len(wants) == 0 {
		return nil
	}
	_, err := r.graph.Fetch(ctx, objects.Request{Wants: wants, Depth: depth, Filter: objects.NoTrees})
	if transport.IsRefusal(err) {
		return finder{objects: r.graph, remote: r.remote}.everything(ctx)
	}
	return err
}
