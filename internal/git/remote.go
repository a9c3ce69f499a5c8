package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"unicode"
)

// transport moves refs and objects to and from another repository.
type transport interface {
	// list gives at least the refs that start with one of the prefixes.
	list(ctx context.Context, prefixes ...string) (listing, error)
	// fetch writes a pack, and gives the commits whose parents it left out.
	fetch(ctx context.Context, request fetchRequest, pack io.Writer) (shallow []oid, err error)
	// push gives ErrMoved if the ref is not at request.from.
	push(ctx context.Context, request pushRequest) error
	// redact hides the credentials that were sent.
	redact(text string) string
}

type listing struct {
	refs map[string]oid
	// head is the default branch's ref, if the server says.
	head string
}

type fetchRequest struct {
	wants, haves, shallow []oid
	// depth 0 asks for all history.
	depth int
	// filter is dropped for a server that could not supply the rest later.
	filter string
}

// Filters for fetchRequest.
const (
	noBlobs = "blob:none"
	noTrees = "tree:0"
)

type pushRequest struct {
	ref      string
	from, to oid
	// pack gives what a repository that has these commits lacks.
	pack func(theirs []oid) ([]byte, error)
}

// remote is another repository. Its errors name it and hold no credential.
type remote struct {
	transport transport
	shown     string
	scratch   string
	// broken says why the address cannot be used, which matters only once it is needed.
	broken error
}

func (o Options) allow(address string) error {
	if o.Allow == nil {
		return nil
	}
	return o.Allow(address)
}

// newRemote takes an address that is already rewritten. A relative path starts at base.
func newRemote(opts Options, config *config, address, base string) *remote {
	r := &remote{shown: StripCredentials(address), scratch: opts.Scratch}
	parsed, err := parseAddress(address, base)
	switch {
	case address == "":
		r.broken = errors.New("the repository's URL is empty")
	case err != nil:
		r.broken = err
	case parsed.Scheme == "file":
		r.transport = &localTransport{opts: opts, path: parsed.Path, shown: r.shown}
	case parsed.Scheme == "ssh":
		r.transport = wire{&sshDialer{opts: opts, config: config, address: parsed, shown: r.shown}}
	default:
		r.transport = wire{&httpDialer{credentials: credentials{opts, config, parsed}, transports: map[string]*http.Transport{}}}
	}
	return r
}

// pushAddress applies url.BASE.pushInsteadOf, or else insteadOf.
func pushAddress(config *config, address string) string {
	if rewritten := config.rewrite(address, "pushinsteadof"); rewritten != address {
		return rewritten
	}
	return config.rewrite(address, "insteadof")
}

// remoteError has a cleaned text, and still matches its cause.
type remoteError struct {
	text  string
	cause error
}

func (e *remoteError) Error() string { return e.text }
func (e *remoteError) Unwrap() error { return e.cause }

func (r *remote) explain(ctx context.Context, verb string, err error) error {
	if err == nil {
		return nil
	}
	if rejected := (*RejectedError)(nil); errors.As(err, &rejected) {
		return &RejectedError{URL: r.shown, Branch: rejected.Branch, Reason: r.clean(rejected.Reason)}
	}
	if ctx.Err() != nil {
		err = ctx.Err()
	}
	return &remoteError{fmt.Sprintf("cannot %s %s: %s", verb, r.shown, r.clean(err.Error())), err}
}

// clean keeps a server's words from steering a terminal or echoing a token.
func (r *remote) clean(text string) string {
	return r.transport.redact(strings.Map(func(c rune) rune {
		if unicode.IsControl(c) && c != '\n' && c != '\t' {
			return -1
		}
		return c
	}, text))
}

func (r *remote) list(ctx context.Context, prefixes ...string) (listing, error) {
	if r.broken != nil {
		return listing{}, r.broken
	}
	refs, err := r.transport.list(ctx, prefixes...)
	return refs, r.explain(ctx, "read", err)
}

func (r *remote) push(ctx context.Context, request pushRequest) error {
	if r.broken != nil {
		return r.broken
	}
	return r.explain(ctx, "push to", r.transport.push(ctx, request))
}

// fetch downloads a pack and indexes it.
func (r *remote) fetch(ctx context.Context, request fetchRequest) (*pack, error) {
	if r.broken != nil {
		return nil, r.broken
	}
	p, err := r.download(ctx, request)
	if err != nil && request.filter != "" && strings.Contains(err.Error(), "filter") {
		// A server may offer filters and still forbid this one.
		request.filter = ""
		p, err = r.download(ctx, request)
	}
	return p, r.explain(ctx, "fetch from", err)
}

func (r *remote) download(ctx context.Context, request fetchRequest) (*pack, error) {
	var memory bytes.Buffer
	var file *os.File
	sink := io.Writer(&memory)
	if r.scratch != "" {
		var err error
		if file, err = os.CreateTemp(r.scratch, "pack"); err != nil {
			return nil, err
		}
		// Where an open file can be removed, not even a kill leaves it behind.
		_ = os.Remove(file.Name())
		sink = file
	}
	shallow, err := r.transport.fetch(ctx, request, sink)
	if err != nil {
		return nil, err
	}
	content := inMemory(memory.Bytes())
	if file != nil {
		if content, err = wholeFile(file); err != nil {
			return nil, err
		}
	}
	p, err := indexPack(content)
	if err != nil {
		return nil, fmt.Errorf("the server sent a damaged pack: %w", err)
	}
	p.shallow = shallow
	return p, nil
}
