// Package transfer is the HTTP client for charts and remote files: it asks
// permission for each request, retries, and bounds what it reads. Git shares
// its connections and its rule for retries.
package transfer

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/rendergate/rendergate/internal/fault"
)

const (
	maxRedirects = 10
	// maxErrorBody is what is kept of a response that is not a success.
	maxErrorBody = 64 << 10
)

// Transport reads each response whole before it hands it on, so that a
// connection cut in mid-body is retried like any other passing failure.
type Transport struct {
	Base http.RoundTripper
	// Allow, if set, may refuse any request. It gets the URL as Public gives it.
	Allow func(url string) error
	// PlainHTTP lets requests go out without TLS.
	PlainHTTP bool
	// Authorize, if set, adds credentials. It sees each redirect by itself.
	Authorize func(*http.Request)
	// Limit is the largest body, in bytes.
	Limit int64
	// Progress, if set, follows each successful body. The total is -1 while
	// unknown; the last call has done == total.
	Progress func(done, total int64)
	// ArchivesOnly keeps Progress to bodies in the gzip format.
	ArchivesOnly bool
}

// Client gives an http.Client that uses t.
func (t *Transport) Client() *http.Client {
	return &http.Client{Transport: t, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if len(via) >= maxRedirects {
			return fmt.Errorf("more than %d redirects", maxRedirects)
		}
		// Go would pass credentials on to a subdomain or another port, and a token in
		// the query on to anyone.
		if !SameOrigin(next.URL, via[0].URL) {
			next.Header.Del("Authorization")
		}
		next.Header.Del("Referer")
		return nil
	}}
}

// RoundTrip implements http.RoundTripper.
func (t *Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if t.Allow != nil {
		if err := t.Allow(Public(request.URL)); err != nil {
			return nil, err
		}
	}
	if request.URL.Scheme == "http" && !t.PlainHTTP {
		return nil, errors.New("refusing to leave TLS for plain HTTP; correct the server, or name an http:// URL yourself")
	}
	request = request.Clone(request.Context())
	request.Header.Set("User-Agent", "rendergate")
	if t.Authorize != nil {
		t.Authorize(request)
	}
	for attempt := 1; ; attempt++ {
		response, err := t.once(request)
		pause, isPassing := pauseAfter(attempt, response, err)
		if !isPassing || attempt == attempts || request.Body != nil && request.GetBody == nil {
			return response, err
		}
		if err := wait(request.Context(), pause); err != nil {
			return nil, err
		}
		if request.Body != nil {
			request = request.Clone(request.Context())
			if request.Body, err = request.GetBody(); err != nil {
				return nil, err
			}
		}
	}
}

func (t *Transport) once(request *http.Request) (*http.Response, error) {
	response, err := t.Base.RoundTrip(request)
	if isNotTLS(err) {
		return nil, err // http.Client knows it only unwrapped, so Explain marks it.
	}
	if err != nil {
		return nil, fault.Mark(KindOfFailure(err), err)
	}
	if request.Method == http.MethodHead {
		return response, nil
	}
	defer func(network io.Closer) { _ = network.Close() }(response.Body)
	var data []byte
	if response.StatusCode/100 == 2 {
		data, err = t.read(response)
	} else {
		data, err = io.ReadAll(io.LimitReader(response.Body, maxErrorBody))
	}
	if err != nil {
		return nil, fault.Mark(fault.Temporary, err)
	}
	response.Body = body{bytes.NewReader(data), data}
	// The registry client checks this against a manifest's claim before it
	// allocates, so a known length puts Limit on that too.
	response.ContentLength = int64(len(data))
	return response, nil
}

type body struct {
	*bytes.Reader
	data []byte
}

func (body) Close() error { return nil }

func (t *Transport) read(response *http.Response) ([]byte, error) {
	tooLarge := fault.Errorf(fault.Source, "the answer is larger than the limit of %d MiB", t.Limit>>20)
	if response.ContentLength > t.Limit {
		return nil, tooLarge
	}
	var buffer bytes.Buffer
	buffer.Grow(int(max(response.ContentLength, 0)) + bytes.MinRead)
	report := func(total int64) {
		if t.Progress != nil && (!t.ArchivesOnly || bytes.HasPrefix(buffer.Bytes(), []byte("\x1f\x8b"))) {
			t.Progress(int64(buffer.Len()), total)
		}
	}
	defer func() { report(int64(buffer.Len())) }()
	const step = 128 << 10
	for {
		count, err := buffer.ReadFrom(io.LimitReader(response.Body, step))
		switch {
		case err != nil:
			return nil, err
		case int64(buffer.Len()) > t.Limit:
			return nil, tooLarge
		case count < step:
			return buffer.Bytes(), nil
		case int64(buffer.Len()) != response.ContentLength:
			report(response.ContentLength)
		}
	}
}
