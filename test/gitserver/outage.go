package gitserver

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
)

// Failure is what becomes of one HTTP request or SSH session.
type Failure int

// The failures. Over HTTP, the first two are a 502. Over SSH, each ends the connection.
const (
	// Works is no failure.
	Works Failure = iota
	// Before fails without acting.
	Before
	// After acts, and loses the answer.
	After
	// Midway acts, and breaks off in the middle of the answer.
	Midway
)

// Fail has choose decide on each request from now on. It is told whether the request
// can move a branch, and runs before the server acts. Nil ends the outage.
func (s *Server) Fail(choose func(isPush bool) Failure) {
	s.choosing.Lock()
	defer s.choosing.Unlock()
	s.choose = choose
}

// FailOnePush fails the next push, and calls meanwhile before it answers the request after that.
func (s *Server) FailOnePush(failure Failure, meanwhile func()) {
	hasFailed, once := false, sync.OnceFunc(meanwhile)
	s.Fail(func(isPush bool) Failure {
		if isPush && !hasFailed {
			hasFailed = true
			return failure
		}
		if hasFailed {
			once()
		}
		return Works
	})
}

func (s *Server) failure(isPush bool) Failure {
	s.choosing.Lock()
	defer s.choosing.Unlock()
	if s.choose == nil {
		return Works
	}
	return s.choose(isPush)
}

func (f Failure) serveHTTP(backend http.Handler, w http.ResponseWriter, r *http.Request) {
	answer := httptest.NewRecorder()
	if f != Before {
		backend.ServeHTTP(answer, r)
	}
	if f != Midway {
		http.Error(w, "bad gateway", http.StatusBadGateway)
		return
	}
	w.Header().Set("Content-Type", answer.Header().Get("Content-Type"))
	_, _ = w.Write(answer.Body.Bytes()[:answer.Body.Len()/2])
	_ = http.NewResponseController(w).Flush()
	panic(http.ErrAbortHandler)
}

// failingSession lets git's greeting through, and hangs up at its answer to what the client then says.
type failingSession struct {
	io.ReadWriter
	failure Failure
	hangUp  func() error
	asked   atomic.Bool
}

func (s *failingSession) Read(buffer []byte) (int, error) {
	n, err := s.ReadWriter.Read(buffer)
	s.asked.Store(true)
	return n, err
}

func (s *failingSession) Write(data []byte) (int, error) {
	if !s.asked.Load() {
		return s.ReadWriter.Write(data)
	}
	if s.failure == Midway {
		_, _ = s.ReadWriter.Write(data[:len(data)/2])
	}
	_ = s.hangUp()
	return len(data), nil
}
