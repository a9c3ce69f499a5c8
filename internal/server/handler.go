package server

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/rendergate/rendergate/internal/options"
	"github.com/rendergate/rendergate/step"
)

const maxRequestBytes = 1 << 20

// The results of a request that has no verdict yet.
const (
	resultRunning = "running"
	resultBusy    = "busy"
)

func (s *server) routes() http.Handler {
	mux := http.NewServeMux()
	for _, command := range []string{options.Promote, options.Rollback, options.Remove, options.Verify, options.Drift, options.Status} {
		mux.HandleFunc("/v1/"+command, func(w http.ResponseWriter, r *http.Request) { s.handle(w, r, command) })
	}
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if s.queue.state().isDraining {
			http.Error(w, "stopping", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	mux.Handle("GET /metrics", s.metrics.handler)
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		s.notice(w, http.StatusNotFound, string(step.Failed), "no such path; POST to /v1/promote, /v1/verify, /v1/drift, /v1/status, /v1/rollback or /v1/remove")
	})
	return mux
}

func (s *server) handle(w http.ResponseWriter, incoming *http.Request, command string) {
	deadline := time.NewTimer(s.wait)
	defer deadline.Stop()
	from := s.config.authenticate(incoming.Header.Get("Authorization"))
	r, status, err := s.admit(w, incoming, from, command)
	if err != nil {
		// A reason may quote a field, which can be as long as the body.
		name, reason := "", fmt.Sprintf("%.1000s", err)
		if from != nil {
			name = from.Name
		}
		s.log.Warn("refused", "status", status, "caller", name, "command", command, "from", incoming.RemoteAddr, "reason", reason)
		s.notice(w, status, string(step.Failed), reason)
		return
	}
	joined, err := s.queue.join(r)
	if err != nil {
		s.log.Warn("turned away", append(r.logFields(), "reason", err.Error())...)
		s.busy(w, err)
		return
	}
	defer s.queue.leave(joined)
	select {
	case <-joined.done:
		switch answer := s.queue.collect(joined); {
		case answer == nil:
			s.busy(w, errStopping)
		case answer.isOutage:
			s.write(w, http.StatusServiceUnavailable, answer.body)
		default:
			s.write(w, http.StatusOK, answer.body)
		}
	case <-deadline.C:
		s.notice(w, http.StatusAccepted, resultRunning, "the job has not finished; send the same request again")
	case <-incoming.Context().Done():
		// The job goes on, and a resend collects its result. An empty 200 must not go out.
		panic(http.ErrAbortHandler)
	}
}

// admit gives the request, or the status and reason with which to refuse it.
func (s *server) admit(w http.ResponseWriter, incoming *http.Request, from *caller, command string) (*request, int, error) {
	if from == nil {
		w.Header().Set("WWW-Authenticate", "Bearer")
		return nil, http.StatusUnauthorized, errors.New("the token is missing or wrong; send the header Authorization: Bearer TOKEN")
	}
	if incoming.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		return nil, http.StatusMethodNotAllowed, errors.New("the method must be POST")
	}
	if incoming.URL.RawQuery != "" {
		return nil, http.StatusBadRequest, errors.New("the URL takes no query; put the options in the body")
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, incoming.Body, maxRequestBytes))
	if _, isTooLarge := errors.AsType[*http.MaxBytesError](err); isTooLarge {
		return nil, http.StatusRequestEntityTooLarge, errors.New("the body is over 1 MiB; put large values in the repository")
	} else if err != nil {
		return nil, http.StatusBadRequest, errors.New("the body did not arrive whole; send it again")
	}
	r, err := parseRequest(from, command, body)
	if err != nil {
		return nil, http.StatusBadRequest, err
	}
	if err := r.authorize(s.config.Limits.Timeout); err != nil {
		return nil, http.StatusForbidden, err
	}
	return r, http.StatusOK, nil
}

func (s *server) busy(w http.ResponseWriter, reason error) {
	status := http.StatusServiceUnavailable
	if errors.Is(reason, errFull) {
		status = http.StatusTooManyRequests
	}
	s.notice(w, status, resultBusy, reason.Error())
}

// notice answers without a job's result.
func (s *server) notice(w http.ResponseWriter, status int, result, message string) {
	s.write(w, status, noticeBody(result, forCaller(message)))
}

// noticeBody has the three fields that every answer has.
func noticeBody(result, message string) []byte {
	body, _ := json.Marshal(map[string]string{"result": result, "message": message, "reason": oneLine(message)}) // Text always marshals.
	return body
}

func (s *server) write(w http.ResponseWriter, status int, body []byte) {
	if slices.Contains([]int{http.StatusAccepted, http.StatusTooManyRequests, http.StatusServiceUnavailable}, status) {
		w.Header().Set("Retry-After", "10")
	}
	s.metrics.answers.WithLabelValues(strconv.Itoa(status)).Inc()
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	fmt.Fprintf(w, "%s\n", body)
}
