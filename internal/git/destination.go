package git

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	gitconfig "github.com/go-git/go-git/v5/config"
	"github.com/go-git/go-git/v5/plumbing"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/git/config"
	"github.com/rendergate/rendergate/internal/git/gitdir"
	"github.com/rendergate/rendergate/internal/git/objects"
	"github.com/rendergate/rendergate/internal/git/signing"
	"github.com/rendergate/rendergate/internal/git/transport"
	"github.com/rendergate/rendergate/internal/memo"
)

// Access is what may be done to a Destination.
type Access int

const (
	// ReadOnly writes nothing at all to the checkout or its repository.
	ReadOnly Access = iota
	// Commit moves the local branch.
	Commit
	// Push moves the remote branch, then the local one.
	Push
)

// Destination is a branch that holds rendered manifests. It is safe for concurrent use.
type Destination struct {
	opts   Options
	config *config.Config
	access Access
	// checkout is nil for OpenRemote. Its files follow the branch if hasWorkTree.
	checkout    *Checkout
	hasWorkTree bool
	// ref is "HEAD" when detached.
	ref     string
	objects *objects.Store
	// upstream is where the branch is fetched from, and pushTo where it is sent. Either may be nil.
	upstream, pushTo *transport.Remote

	// start is the branch that a missing one starts from, or nil. isStart is set in that one.
	start   *Destination
	isStart bool

	tip  atomic.Pointer[Revision]
	past past
	key  memo.Table[struct{}, signing.Key]

	mu sync.Mutex
	// local and remote are where the two copies of the branch were last seen.
	local, remote objects.ID
	// unsaved are the fetched packs that the local branch will need.
	unsaved []*objects.Pack
	// unstarted is true while the tip is start's.
	unstarted bool
}

// OpenCurrent opens the checkout's current branch, or its detached HEAD, whose
// work tree and index follow each Publish. With Push, the branch of that name
// on origin is fetched, and is the tip if the local one is merely behind.
// Unless ReadOnly, it first finishes the work of a run that was killed.
func (c *Checkout) OpenCurrent(ctx context.Context, access Access) (*Destination, error) {
	ref, _, err := c.git.Head()
	if err != nil {
		return nil, err
	}
	d := c.destination(ref, access)
	d.hasWorkTree = true
	if access != ReadOnly {
		if err := c.git.CheckIdle(); err != nil {
			return nil, err
		}
	}
	if access != Push {
		d.upstream = nil
	} else if ref == "HEAD" {
		return nil, fault.Errorf(fault.Options, "cannot push from %s, whose HEAD is detached; check out a branch, or name one with --branch", c.root)
	}
	return d.open(ctx)
}

// OpenBranch opens a branch of the checkout's repository, and touches no work
// tree. If there is an origin, its branch is the tip unless the local one is
// ahead. A branch that exists nowhere has an empty tip, and starts as an orphan.
func (c *Checkout) OpenBranch(ctx context.Context, branch string, access Access) (*Destination, error) {
	return c.OpenBranchFrom(ctx, branch, "", access)
}

// OpenBranchFrom is OpenBranch for a branch that, if it is missing, has start's tip. Publishing
// its first commit makes it, and first makes a missing start, with one empty commit.
func (c *Checkout) OpenBranchFrom(ctx context.Context, branch, start string, access Access) (*Destination, error) {
	ref, err := branchRef(branch)
	if err != nil {
		return nil, err
	}
	d := c.destination(ref, access)
	if err := d.startingFrom(start); err != nil {
		return nil, err
	}
	if access != ReadOnly {
		if err := d.checkMovable(); err != nil {
			return nil, err
		}
	}
	return d.open(ctx)
}

// OpenRemote opens a branch of the repository at url, with no checkout. Branch
// "" is the default branch. Commit means Push, as there is nowhere else to keep one.
func OpenRemote(ctx context.Context, opts Options, url, branch string, access Access) (*Destination, error) {
	return OpenRemoteFrom(ctx, opts, url, branch, "", access)
}

// OpenRemoteFrom is OpenRemote with a start, as in OpenBranchFrom.
func OpenRemoteFrom(ctx context.Context, opts Options, url, branch, start string, access Access) (*Destination, error) {
	settings, err := opts.config()
	if err != nil {
		return nil, err
	}
	opts.Trusted = append([]string{url}, opts.Trusted...)
	d := &Destination{opts: opts, config: settings, access: access}
	d.upstream = opts.remote(settings, settings.Rewrite(url, "insteadof"), "")
	d.objects = objects.NewStore(nil, d.upstream)
	if access != ReadOnly {
		d.access, d.pushTo = Push, opts.remote(settings, settings.PushAddress(url), "")
	}
	if branch == "" {
		listed, err := d.upstream.List(ctx, "HEAD")
		if err != nil {
			return nil, err
		}
		var named bool
		if branch, named = strings.CutPrefix(listed.Head, gitdir.BranchPrefix); !named {
			return nil, fault.Errorf(fault.Options, "%s has no default branch; name one with --branch", d.upstream.Shown)
		}
	}
	if d.ref, err = branchRef(branch); err != nil {
		return nil, err
	}
	if err := d.startingFrom(start); err != nil {
		return nil, err
	}
	return d.open(ctx)
}

func branchRef(branch string) (string, error) {
	name := strings.TrimPrefix(branch, gitdir.BranchPrefix)
	if name == "HEAD" || plumbing.NewBranchReferenceName(name).Validate() != nil {
		return "", fault.Errorf(fault.Options, "%q is not a valid branch name; see `git help check-ref-format`", branch)
	}
	return gitdir.BranchPrefix + name, nil
}

func (c *Checkout) destination(ref string, access Access) *Destination {
	settings := c.git.Config
	d := &Destination{opts: c.opts, config: settings, access: access, checkout: c, ref: ref, objects: c.objects.Layer(), upstream: c.origin}
	if access == Push && d.upstream != nil {
		address := cmp.Or(settings.Rewrite(settings.Get("remote", "origin", "pushurl"), "insteadof"), settings.PushAddress(settings.Origin()))
		d.pushTo = c.opts.remote(settings, address, c.root)
	}
	return d
}

func (d *Destination) open(ctx context.Context) (*Destination, error) {
	if d.access == Push && d.pushTo == nil {
		return nil, fault.Errorf(fault.Options, "cannot push from %s, which has no remote called origin; run `git remote add origin URL`, or use --repo", d.checkout.root)
	}
	if err := d.Refresh(ctx); err != nil {
		return nil, err
	}
	return d, nil
}

// checkMovable refuses to move a branch from under a work tree.
func (d *Destination) checkMovable() error {
	if dir := d.checkout.git.CheckedOut(d.ref); dir != "" {
		return fault.Errorf(fault.Refused, "the branch %s is checked out in %s, whose files would not follow; leave out --branch and give --out a folder in that checkout, or switch it to another branch", d.Branch(), dir)
	}
	refs, err := d.checkout.git.Refs()
	if err != nil {
		return err
	}
	return gitdir.CheckRoom(refs, d.ref)
}

// Branch is the branch's short name, or "" for a detached HEAD.
func (d *Destination) Branch() string {
	if d.ref == "HEAD" {
		return ""
	}
	return strings.TrimPrefix(d.ref, gitdir.BranchPrefix)
}

// SharesBranch reports whether two destinations are one branch of one checkout.
func (d *Destination) SharesBranch(other *Destination) bool {
	return d.checkout != nil && d.checkout == other.checkout && d.ref == other.ref
}

// Tip is the branch's commit as of the last opening, Refresh or Publish.
func (d *Destination) Tip() *Revision { return d.tip.Load() }

// Refresh looks again where the branch is, locally and on the remote.
func (d *Destination) Refresh(ctx context.Context) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	var local, remote, tracked objects.ID
	// The local branch comes first. Pushes reach the remote before they move it,
	// so it cannot seem to be ahead because of one that is under way.
	if d.checkout != nil {
		release, err := d.exclude(ctx)
		if err != nil {
			return err
		}
		local, err = d.checkout.git.Ref(d.ref)
		if tracking := d.trackingRef(); tracking != "" {
			tracked, _ = d.checkout.git.Ref(tracking)
		}
		release()
		if err != nil {
			return err
		}
		// Another process may have added the packs that these refs need.
		_ = d.checkout.git.Objects.LookAgain()
	}
	tip := local
	if d.upstream != nil {
		var err error
		// To a reader, a local copy with nothing of its own says nothing.
		if d.access == ReadOnly && d.isPushed(local, tracked) {
			local = objects.ID{}
		}
		if remote, err = d.fetchBranch(ctx, local); err != nil {
			return err
		}
		if tip, err = d.choose(local, remote, tracked); err != nil {
			return err
		}
	}
	unstarted := d.start != nil && tip.IsZero()
	if d.start != nil {
		if err := d.start.Refresh(ctx); err != nil {
			return err
		}
	}
	if unstarted {
		tip = d.start.Tip().snapshot.ID
	}
	revision, err := revisionAt(d.objects, tip)
	if err != nil {
		return err
	}
	d.local, d.remote, d.unstarted = local, remote, unstarted
	d.tip.Store(revision)
	return nil
}

// isPushed reports whether origin once had all of the local branch.
func (d *Destination) isPushed(local, tracked objects.ID) bool {
	if tracked.IsZero() {
		return false
	}
	newer, _ := d.objects.Newer(tracked, local)
	return newer == tracked
}

// choose picks the copy of the branch that counts.
func (d *Destination) choose(local, remote, tracked objects.ID) (objects.ID, error) {
	newer, related := d.objects.Newer(remote, local)
	if related && newer == remote {
		return remote, nil
	}
	if d.isStart && !remote.IsZero() && (d.access == Push || !related || d.isPushed(local, tracked)) {
		return remote, nil // The pull request is against origin's, whatever the local copy holds.
	}
	if d.start != nil && remote.IsZero() && d.hasEnded(local, tracked) {
		return remote, nil // Its pull request has ended, so the name is free for another.
	}
	discard := fmt.Sprintf("`git branch -D %s`", d.Branch())
	if d.hasWorkTree {
		discard = fmt.Sprintf("`git fetch origin %s && git reset --keep FETCH_HEAD`", d.Branch())
	}
	if d.isPushed(local, tracked) {
		// Pushing would bring back what someone took away.
		return objects.ID{}, fault.Errorf(fault.Refused, "the branch %s was rewound, rewritten or deleted on origin since it was last fetched; drop the local commits with %s, or push them with git", d.Branch(), discard)
	}
	if !related {
		return objects.ID{}, fault.Errorf(fault.Refused, "the local branch %s has diverged from origin's; rebase it (`git pull --rebase`), or drop the local commits with %s", d.Branch(), discard)
	}
	return local, nil
}

// fetchBranch gives the remote's tip, with enough history to compare it with local.
func (d *Destination) fetchBranch(ctx context.Context, local objects.ID) (objects.ID, error) {
	for attempt := 0; ; attempt++ {
		listed, err := d.upstream.List(ctx, d.ref)
		id := listed.Refs[d.ref]
		if err != nil || id.IsZero() || d.objects.Has(id) {
			return id, err
		}
		request, err := d.request(id, local)
		if err != nil {
			return id, err
		}
		p, err := d.objects.Fetch(ctx, request)
		if err == nil {
			d.unsaved = append(d.unsaved, p)
			return id, nil
		}
		// An older server refuses a commit that has just stopped being the tip.
		if !transport.IsRefusal(err) || attempt == 5 {
			return id, err
		}
	}
}

func (d *Destination) request(want, local objects.ID) (objects.Request, error) {
	const mostHaves = 256
	request := objects.Request{Wants: []objects.ID{want}, Haves: []objects.ID{d.remote}, Depth: 1, Filter: objects.NoBlobs}
	for _, p := range d.unsaved {
		request.Shallow = append(request.Shallow, p.Shallow...)
	}
	if d.checkout != nil {
		git := d.checkout.git
		refs, err := git.Refs()
		if err != nil {
			return request, err
		}
		request.Haves = append(request.Haves, refs[d.trackingRef()], d.checkout.head.ID)
		for _, c := range d.objects.Recent([]objects.ID{local}, 32) {
			request.Haves = append(request.Haves, c.Hash)
		}
		for _, name := range slices.Sorted(maps.Keys(refs)) {
			if len(request.Haves) < mostHaves && !strings.HasPrefix(name, gitdir.TagPrefix) {
				request.Haves = append(request.Haves, refs[name])
			}
		}
		request.Shallow = append(request.Shallow, git.Shallow()...)
		// A clone that has all history, or all files, must stay that way.
		if !local.IsZero() || d.access != ReadOnly && len(git.Shallow()) == 0 {
			request.Depth = 0
		}
		if !git.IsPartial() {
			request.Filter = ""
		}
	}
	request.Haves, request.Shallow = objects.Distinct(request.Haves), objects.Distinct(request.Shallow)
	return request, nil
}

// trackingRef is where git notes origin's copy of the branch, or "".
func (d *Destination) trackingRef() string {
	for _, value := range d.config.All("remote", "origin", "fetch") {
		spec, name := gitconfig.RefSpec(value), plumbing.ReferenceName(d.ref)
		if spec.Validate() == nil && spec.Match(name) && spec.Dst(name).IsRemote() {
			return spec.Dst(name).String()
		}
	}
	return ""
}
