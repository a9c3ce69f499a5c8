// Package transport lists, fetches from and pushes to another repository, over
// HTTP, SSH or a path. Callers hold a [Remote]. All that knows a protocol is
// behind one interface, transport, so that a library can take its place.
package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/git/objects"
)

// transport moves refs and objects to and from another repository.
type transport interface {
	// list gives at least the refs that start with one of the prefixes.
	list(ctx context.Context, prefixes ...string) (Listing, error)
	// fetch writes a pack, and gives the commits whose parents it left out.
	fetch(ctx context.Context, request objects.Request, pack io.Writer) (shallow []objects.ID, err error)
	// push gives ErrMoved if the ref is not at request.From.
	push(ctx context.Context, request PushRequest) error
	// redact hides the credentials that were sent.
	redact(text string) string
}

// Listing is a repository's refs, by their full names.
type Listing struct {
	Refs map[string]objects.ID
	// Head is the default branch's ref, if the server says.
	Head string
}

// PushRequest moves one ref.
type PushRequest struct {
	Ref      string
	From, To objects.ID
	// Pack gives what a repository that has these commits lacks.
	Pack func(theirs []objects.ID) ([]byte, error)
}

// Options say how repositories are reached.
type Options struct {
	// Getenv supplies credentials. Nil means an empty environment.
	Getenv func(name string) string
	// Allow is asked before every request, redirects included, with the
	// repository's URL (or local path) free of credentials. It may be nil.
	Allow func(url string) error
	// Scratch is a folder for downloaded packs. If it is empty, they stay in memory.
	Scratch string
	// Trusted lists the URLs whose hosts get the environment's token.
	Trusted []string
	// DistrustOrigin keeps the token from the configuration's origin, unless it is in Trusted.
	DistrustOrigin bool
	// NamedBySource says that the address comes from a file in a repository, not from the user.
	NamedBySource bool
}

func (o Options) env(name string) string {
	if o.Getenv == nil {
		return ""
	}
	return o.Getenv(name)
}

// misnamed is the kind of error for an address that leads to no repository.
func (o Options) misnamed() fault.Kind {
	if o.NamedBySource {
		return fault.Source
	}
	return fault.Options
}

func (o Options) allow(address string) error {
	if o.Allow == nil {
		return nil
	}
	return o.Allow(address)
}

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

// Unwrap gives every RejectedError its kind.
func (e *RejectedError) Unwrap() error { return fault.Errorf(fault.Refused, "the push was refused") }

// refusal is an error that the server reported within the protocol.
type refusal struct{ words string }

func (e *refusal) Error() string { return "the server said: " + strings.TrimSpace(e.words) }

// IsRefusal reports whether the server answered a request with an error of its own.
func IsRefusal(err error) bool {
	_, found := errors.AsType[*refusal](err)
	return found
}
