// Package git is all of rendergate's git. It never runs the git program.
//
// The source side is a [Checkout], or a commit's [Files]. The destination side is
// a [Destination], from [Checkout.OpenCurrent], [Checkout.OpenBranch] or
// [OpenRemote]. A promotion goes:
//
//	for { // bounded by the caller
//		changes := build(dest.Tip())
//		commit, err := dest.Prepare(ctx, changes, message, author)
//		gate(commit)
//		if err = dest.Publish(ctx, commit); !errors.Is(err, ErrMoved) {
//			return err
//		}
//		dest.Refresh(ctx)
//	}
//
// Paths inside a repository have forward slashes and start at its root, which
// is "" or ".". Nothing here needs closing. An error has a kind from package
// fault where its cause tells one.
//
// The packages below this one each do one job, and only this one calls them
// from outside. Each imports only those that come after it:
//
//	worktree   a checkout's files and index
//	transport  other repositories, over HTTP, SSH or a path
//	signing    the keys that commits are signed with
//	gitdir     a repository's folder: refs, locks and saved packs
//	config     git's configuration
//	objects    commits, trees, blobs and packs
//	repopath   paths inside a repository
//	disk       small files and paths on this machine
package git

import (
	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/git/config"
	"github.com/rendergate/rendergate/internal/git/gitdir"
	"github.com/rendergate/rendergate/internal/git/objects"
	"github.com/rendergate/rendergate/internal/git/transport"
	"github.com/rendergate/rendergate/internal/git/worktree"
)

// Options say how repositories are reached. Several may be in use at once.
type Options struct {
	// Getenv supplies credentials and the places of config files. Nil means an
	// empty environment.
	Getenv func(name string) string
	// Allow is asked before every request, redirects included, with the
	// repository's URL (or local path) free of credentials. Its error comes back
	// wrapped. It may be nil.
	Allow func(url string) error
	// Scratch is an existing folder for downloaded packs, which the caller removes.
	// If it is empty, they stay in memory, compressed.
	Scratch string
	// Trusted lists repository URLs that the user named, such as --repo. Their
	// hosts get the environment's token. A checkout's origin and the URL given to
	// OpenRemote are trusted without being listed; the URL given to Fetch is not.
	Trusted []string
	// Checkout, if not nil, lends its git configuration and its trust in its
	// origin to Fetch and OpenRemote.
	Checkout *Checkout
	// Submodules makes Fetch give submodules their files, instead of empty folders.
	Submodules bool
	// DryRun makes each Destination read and check as its Access says, and write nothing.
	DryRun bool

	// distrustOrigin is set for a submodule's checkout.
	distrustOrigin bool
	// namedBySource is set for a repository that a remote base or a submodule names.
	namedBySource bool
}

func (o Options) env(name string) string {
	if o.Getenv == nil {
		return ""
	}
	return o.Getenv(name)
}

func (o Options) config() (*config.Config, error) {
	if o.Checkout != nil {
		return o.Checkout.git.Config, nil
	}
	return config.Load(o.env, nil)
}

var (
	// ErrNoCheckout is wrapped by Find when no checkout encloses the path.
	ErrNoCheckout = fault.Errorf(fault.Options, "not inside a git checkout")
	// ErrMoved is wrapped by Publish when someone else moved the local or the
	// remote branch. Nothing was changed: call Refresh, rebuild and try again.
	ErrMoved = gitdir.ErrMoved
	// ErrMovedInOutage is ErrMoved for a push that an outage held up. A commit
	// that is rebuilt could undo a promotion that began later.
	ErrMovedInOutage = transport.ErrMovedInOutage
)

// RejectedError is a push that the server refused, by a hook or a branch
// protection for example. Trying again will not help.
type RejectedError = transport.RejectedError

// UncommittedError refuses to overwrite or delete someone's uncommitted work.
type UncommittedError = worktree.UncommittedError

// BlobID gives the id that git gives a file with this content.
func BlobID(data []byte) string { return objects.BlobID(data).String() }

// remote takes an address that is already rewritten. A relative path starts at base.
func (o Options) remote(settings *config.Config, address, base string) *transport.Remote {
	reach := transport.Options{
		Getenv: o.env, Allow: o.Allow, Scratch: o.Scratch,
		Trusted: o.Trusted, DistrustOrigin: o.distrustOrigin, NamedBySource: o.namedBySource,
	}
	return transport.NewRemote(reach, settings, address, base)
}

// StripCredentials gives a repository's URL as messages and locks may show it:
// with no password, and for HTTP with no user name or query either.
func StripCredentials(address string) string { return transport.StripCredentials(address) }
