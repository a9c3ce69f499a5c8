package apiserver

import (
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/tool"
)

const sharedVariable = "TEST_APISERVER_DIR"

var (
	// sharedDir is read before the tests start, so that Go keeps their results from one server to the next.
	sharedDir = os.Getenv(sharedVariable)
	// started is the shared server, if this process started it.
	started *Server

	shared = sync.OnceValues(func() (server *Server, err error) {
		if sharedDir != "" {
			server = &Server{dir: sharedDir}
			return server, server.connect()
		}
		started, err = Start()
		return started, err
	})
)

// Shared gives the one server that `make test` runs for all packages. Without
// that, the package starts one on first use. Either way a test keeps to names
// that no other uses. Under -short it skips the test. The package needs
//
//	func TestMain(m *testing.M) { os.Exit(apiserver.Run(m)) }
func Shared(t testing.TB) *Server {
	t.Helper()
	tool.SkipIfShort(t, "needs kube-apiserver")
	return check.Value(shared())(t)
}

// Isolate is for a TestMain, and keeps other packages off this one's Shared server. It
// is for tests that break an API, or look at the whole cluster.
func Isolate() { sharedDir = "" }

// Variable is the entry in the environment that makes this the Shared server of another process.
func (s *Server) Variable() string { return sharedVariable + "=" + s.dir }

// Run runs the tests, stops the server if Shared started one, and gives the exit status.
func Run(m *testing.M) int {
	status := m.Run()
	if started != nil {
		if err := started.Stop(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			return 1
		}
	}
	return status
}
