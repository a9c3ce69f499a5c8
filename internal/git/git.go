// Package git is all of rendergate's git. It never runs the git program.
//
// The source side is a [Checkout], or [Fetch] for a URL. The destination side is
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
// is "" or ".". Nothing here needs closing.
package git

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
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
	// Submodules makes Fetch write submodules too, instead of empty folders.
	Submodules bool

	// distrustOrigin is set for a submodule's checkout.
	distrustOrigin bool
}

func (o Options) env(name string) string {
	if o.Getenv == nil {
		return ""
	}
	return o.Getenv(name)
}

func (o Options) config() (*config, error) {
	if o.Checkout != nil {
		return o.Checkout.git.config, nil
	}
	return loadConfig(o, nil)
}

var (
	// ErrNoCheckout is wrapped by Find when no checkout encloses the path.
	ErrNoCheckout = errors.New("not inside a git checkout")
	// ErrMoved is wrapped by Publish when someone else moved the local or the
	// remote branch. Nothing was changed: call Refresh, rebuild and try again.
	ErrMoved = errors.New("the branch has moved")
)

// RejectedError is a push that the server refused, by a hook or a branch
// protection for example. Trying again will not help.
type RejectedError struct {
	URL, Branch string
	// Reason is in the server's own words, and may have several lines.
	Reason string
}

func (e *RejectedError) Error() string {
	return fmt.Sprintf("%s refused the push to %s: %s", e.URL, e.Branch, e.Reason)
}

// UncommittedError refuses to overwrite or delete someone's uncommitted work.
type UncommittedError struct{ Paths []string }

func (e *UncommittedError) Error() string {
	const most = 10
	list := strings.Join(e.Paths[:min(most, len(e.Paths))], ", ")
	if len(e.Paths) > most {
		list += fmt.Sprintf(" and %d more", len(e.Paths)-most)
	}
	return "uncommitted changes would be overwritten in " + list + "; commit, stash or remove them, and run again"
}

// BlobID gives the id that git gives a file with this content.
func BlobID(data []byte) string { return blobID(data).String() }

type oid = plumbing.Hash

func blobID(data []byte) oid { return plumbing.ComputeHash(plumbing.BlobObject, data) }

func parseID(text string) (oid, bool) { return plumbing.NewHash(text), plumbing.IsHash(text) }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// firstLine gives "" for a file that cannot be read.
func firstLine(path string) string {
	data, _ := os.ReadFile(path)
	line, _, _ := strings.Cut(string(data), "\n")
	return strings.TrimSpace(line)
}
