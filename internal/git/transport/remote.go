package transport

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

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/git/config"
	"github.com/rendergate/rendergate/internal/git/objects"
	"github.com/rendergate/rendergate/internal/transfer"
)

// Remote is another repository. Its errors name it and hold no credential. It tries
// again after a failure that may pass.
type Remote struct {
	// Misnamed is the kind of error for a name that is not in the repository.
	Misnamed  fault.Kind
	transport transport
	Shown     string
	scratch   string
	// broken says why the address cannot be used, which matters only once it is needed.
	broken error
}

// NewRemote takes an address that is already rewritten. A relative path starts at base.
func NewRemote(opts Options, settings *config.Config, address, base string) *Remote {
	r := &Remote{Misnamed: opts.misnamed(), Shown: StripCredentials(address), scratch: opts.Scratch}
	parsed, err := ParseAddress(address, base)
	switch {
	case address == "":
		r.broken = fault.Errorf(r.Misnamed, "the repository's URL is empty")
	case err != nil:
		r.broken = fault.Mark(r.Misnamed, err)
	case parsed.Scheme == "file":
		r.transport = &localTransport{opts: opts, path: parsed.Path, shown: r.Shown}
	case parsed.Scheme == "ssh":
		r.transport = wire{&sshDialer{opts: opts, config: settings, address: parsed, shown: r.Shown, base: base}}
	default:
		r.transport = wire{&httpDialer{credentials: credentials{opts, settings, parsed, settings.SuppliesLogin(address)}, transports: map[string]*http.Transport{}}}
	}
	return r
}

// remoteError has a cleaned text, and still matches its cause.
type remoteError struct {
	text  string
	cause error
}

func (e *remoteError) Error() string { return e.text }
func (e *remoteError) Unwrap() error { return e.cause }

func (r *Remote) explain(ctx context.Context, verb string, err error) error {
	if err == nil {
		return nil
	}
	if rejected := (*RejectedError)(nil); errors.As(err, &rejected) {
		return &RejectedError{URL: r.Shown, Branch: rejected.Branch, Reason: r.clean(rejected.Reason)}
	}
	if ctx.Err() != nil {
		err = ctx.Err()
	}
	return &remoteError{fmt.Sprintf("cannot %s %s: %s", verb, r.Shown, r.clean(err.Error())), err}
}

// clean keeps a server's words from steering a terminal or echoing a token.
func (r *Remote) clean(text string) string {
	return r.transport.redact(strings.Map(func(c rune) rune {
		if unicode.IsControl(c) && c != '\n' && c != '\t' {
			return -1
		}
		return c
	}, text))
}

// List gives at least the refs that start with one of the prefixes.
func (r *Remote) List(ctx context.Context, prefixes ...string) (Listing, error) {
	if r.broken != nil {
		return Listing{}, r.broken
	}
	var refs Listing
	err := transfer.Retry(ctx, func() (err error) {
		refs, err = r.transport.list(ctx, prefixes...)
		return err
	})
	return refs, r.explain(ctx, "read", err)
}

// Fetch downloads a pack and indexes it.
func (r *Remote) Fetch(ctx context.Context, request objects.Request) (*objects.Pack, error) {
	if r.broken != nil {
		return nil, r.broken
	}
	var p *objects.Pack
	err := transfer.Retry(ctx, func() (err error) {
		p, err = r.download(ctx, request)
		if err != nil && request.Filter != "" && strings.Contains(err.Error(), "filter") {
			// A server may offer filters and still forbid this one.
			request.Filter = ""
			p, err = r.download(ctx, request)
		}
		return err
	})
	return p, r.explain(ctx, "fetch from", err)
}

func (r *Remote) download(ctx context.Context, request objects.Request) (*objects.Pack, error) {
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
		_ = file.Close() // A nil file only gives an error.
		return nil, err
	}
	content := objects.InMemory(memory.Bytes())
	if file != nil {
		if content, err = contentOf(file); err != nil {
			return nil, err
		}
	}
	p, err := objects.IndexPack(content)
	if err != nil {
		return nil, fmt.Errorf("the server sent a damaged pack: %w", err)
	}
	p.Shallow = shallow
	return p, nil
}

// largestInMemory is the size above which a downloaded pack stays in its file.
const largestInMemory = 1 << 20

// contentOf closes a small pack's file. A run may fetch more packs than it may keep files open.
func contentOf(file *os.File) (*io.SectionReader, error) {
	content, err := objects.WholeFile(file)
	if err != nil || content.Size() > largestInMemory {
		return content, err
	}
	defer func() { _ = file.Close() }()
	data := make([]byte, content.Size())
	_, err = io.ReadFull(content, data)
	return objects.InMemory(data), err
}
