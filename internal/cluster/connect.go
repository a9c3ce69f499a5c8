package cluster

import (
	"net/http"
	"net/http/httptrace"
	"sync"
	"sync/atomic"
)

// firstAlone holds other requests back until the first has its connection, or has failed.
// Over HTTP/2 they then share it, where each would have made a TLS handshake of its own.
type firstAlone struct {
	next      http.RoundTripper
	hasBegun  atomic.Bool
	connected chan struct{}
}

func newFirstAlone(next http.RoundTripper) *firstAlone {
	return &firstAlone{next: next, connected: make(chan struct{})}
}

func (f *firstAlone) RoundTrip(r *http.Request) (*http.Response, error) {
	if f.hasBegun.Swap(true) {
		select {
		case <-f.connected:
		case <-r.Context().Done():
		}
		return f.next.RoundTrip(r)
	}
	release := sync.OnceFunc(func() { close(f.connected) })
	defer release()
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { release() }}
	return f.next.RoundTrip(r.WithContext(httptrace.WithClientTrace(r.Context(), trace)))
}
