package cluster

import (
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/rendergate/rendergate/test/check"
)

const requestsAtOnce = 8

// askAtOnce gives the number of requests that were answered.
func askAtOnce(server *httptest.Server) int64 {
	web := &http.Client{Transport: newFirstAlone(server.Client().Transport)}
	var answered atomic.Int64
	var asking sync.WaitGroup
	for range requestsAtOnce {
		asking.Go(func() {
			if response, err := web.Get(server.URL); err == nil {
				_ = response.Body.Close()
				answered.Add(1)
			}
		})
	}
	asking.Wait()
	return answered.Load()
}

func TestTheFirstRequestsShareAConnectionAndStillRunSideBySide(t *testing.T) {
	var arrivals sync.WaitGroup
	arrivals.Add(requestsAtOnce)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		arrivals.Done()
		arrivals.Wait()
	}))
	var connections atomic.Int64
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	check.Equal(t, "answers", askAtOnce(server), requestsAtOnce)
	check.Equal(t, "connections", connections.Load(), 1)
}

func TestAFirstRequestThatFailsLeavesNoneWaiting(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	server.Close()
	check.Equal(t, "answers", askAtOnce(server), 0)
}
