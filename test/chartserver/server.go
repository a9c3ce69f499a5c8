// Package chartserver runs a chart repository or an OCI registry on loopback,
// for tests.
package chartserver

import (
	"crypto/rand"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Options describe a server. The zero value is open to all, over plain HTTP.
type Options struct {
	// Username and Password, if set, are required of every request.
	Username, Password string
	// Tokens makes a registry hand out bearer tokens, as the public ones do. With
	// no Username, anyone gets one.
	Tokens bool
	TLS    bool
}

// Server stops when the test ends. It is safe for concurrent use.
type Server struct {
	// URL is what a kustomization's repo field takes: http(s)://HOST/charts or
	// oci://HOST/charts.
	URL string
	// Host includes the port.
	Host string
	// CA is the PEM certificate to trust, with TLS.
	CA string

	options Options
	token   string
	web     *httptest.Server
	store   store

	mutex     sync.Mutex
	requests  []Request
	intercept func(http.ResponseWriter, *http.Request) bool
}

// Request is one that a server got.
type Request struct {
	Method, Path string
	// Authorization is the header, or empty.
	Authorization string
}

type store interface {
	http.Handler
	put(metadata map[string]any, archive []byte) error
}

// NewRepository starts an HTTP chart repository.
func NewRepository(t testing.TB, options Options) *Server {
	t.Helper()
	server := start(t, options, new(repository))
	server.URL = server.web.URL + "/charts"
	return server
}

// NewRegistry starts an OCI registry.
func NewRegistry(t testing.TB, options Options) *Server {
	t.Helper()
	server := start(t, options, newRegistry())
	server.URL = "oci://" + server.Host + "/charts"
	return server
}

func start(t testing.TB, options Options, store store) *Server {
	s := &Server{options: options, store: store, token: rand.Text()}
	s.web = httptest.NewUnstartedServer(http.HandlerFunc(s.serve))
	s.web.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.Host = s.web.Listener.Addr().String()
	if options.TLS {
		s.web.StartTLS()
		s.CA = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.web.Certificate().Raw}))
	} else {
		s.web.Start()
	}
	t.Cleanup(s.Close)
	return s
}

// Close stops the server early, as for a test that must need no network.
func (s *Server) Close() { s.web.Close() }

// Env gives the variables with which rendergate logs in and trusts the server.
func (s *Server) Env() map[string]string {
	env := map[string]string{}
	if s.options.Username != "" {
		env["RENDERGATE_CHART_HOST"] = s.Host
		env["RENDERGATE_CHART_USERNAME"] = s.options.Username
		env["RENDERGATE_CHART_PASSWORD"] = s.options.Password
	}
	if s.CA != "" {
		env["RENDERGATE_CA_CERT"] = s.CA
	}
	return env
}

// Requests gives all requests so far, refused ones too.
func (s *Server) Requests() []Request {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Clone(s.requests)
}

// Intercept shows each later request to handle first, which returns true if it
// has answered. Nil ends that.
func (s *Server) Intercept(handle func(http.ResponseWriter, *http.Request) bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.intercept = handle
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	s.mutex.Lock()
	s.requests = append(s.requests, Request{r.Method, r.URL.Path, r.Header.Get("Authorization")})
	intercept := s.intercept
	s.mutex.Unlock()
	if intercept != nil && intercept(w, r) {
		return
	}
	username, password, _ := r.BasicAuth()
	isKnown := s.options.Username == "" || username == s.options.Username && password == s.options.Password
	switch {
	case s.options.Tokens && r.URL.Path != "/token" && r.Header.Get("Authorization") != "Bearer "+s.token:
		realm := "http://" + r.Host + "/token"
		if s.options.TLS {
			realm = strings.Replace(realm, "http", "https", 1)
		}
		refuse(w, fmt.Sprintf(`Bearer realm=%q,service="charts"`, realm))
	case !isKnown && (!s.options.Tokens || r.URL.Path == "/token"):
		refuse(w, `Basic realm="charts"`)
	case r.URL.Path == "/token":
		_ = json.NewEncoder(w).Encode(map[string]string{"token": s.token})
	default:
		s.store.ServeHTTP(w, r)
	}
}

func refuse(w http.ResponseWriter, challenge string) {
	w.Header().Set("WWW-Authenticate", challenge)
	http.Error(w, "unauthorized", http.StatusUnauthorized)
}
