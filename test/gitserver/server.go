package gitserver

import (
	"bytes"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/tool"
)

// The one account of every server.
const (
	User  = "deployer"
	Token = check.Token
)

// Options vary a server. The zero value asks for Token on plain HTTP.
type Options struct {
	// Anonymous asks for no credentials over HTTP.
	Anonymous bool
	// TLS serves HTTPS, with the certificate in Server.CAFile.
	TLS bool
	// OldProtocol answers in version 0 of git's protocol, with no filters.
	OldProtocol bool
	// NoBlobsByID leaves blobs out when asked to, and then refuses them by their ids, over HTTP.
	NoBlobsByID bool
}

// Request is one that the HTTP server received.
type Request struct{ Method, Path, Authorization string }

// Server serves bare repositories with git http-backend, and over SSH with
// git-upload-pack and git-receive-pack. Any user name goes with Token.
type Server struct {
	// CAFile is set with Options.TLS.
	CAFile string
	// SSHKey is the private key that the server accepts, and KnownHosts its own line.
	SSHKey, KnownHosts string

	options    Options
	dir        string
	http       *httptest.Server
	sshAddress string

	mu       sync.Mutex
	requests []Request

	choosing sync.Mutex
	choose   func(isPush bool) Failure
}

// Start starts a server with no repositories.
func Start(t testing.TB, options Options) *Server {
	t.Helper()
	tool.SkipIfShort(t, "needs git")
	git, err := exec.LookPath("git")
	check.NoError(t, err)
	s := &Server{options: options, dir: TempDir(t)}
	s.http = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { s.serveHTTP(git, w, r) }))
	s.http.Config.ErrorLog = log.New(io.Discard, "", 0)
	if options.TLS {
		s.http.StartTLS()
		s.CAFile = filepath.Join(s.dir, "ca.pem")
		check.NoError(t, os.WriteFile(s.CAFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.http.Certificate().Raw}), 0o666))
	} else {
		s.http.Start()
	}
	t.Cleanup(s.http.Close)
	s.startSSH(t)
	return s
}

func (s *Server) serveHTTP(git string, w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	s.requests = append(s.requests, Request{r.Method, r.URL.Path, r.Header.Get("Authorization")})
	s.mu.Unlock()
	if _, password, _ := r.BasicAuth(); password != Token && !s.options.Anonymous {
		w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
		http.Error(w, "bad credentials", http.StatusUnauthorized)
		return
	}
	// CGI needs the body's length, which git does not give for a large push.
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
	if s.options.NoBlobsByID && s.wantsBlob(r.URL.Path, body) {
		http.Error(w, "not our ref", http.StatusBadRequest)
		return
	}
	if s.options.OldProtocol {
		r.Header.Del("Git-Protocol")
	}
	backend := cgi.Handler{
		Path: git, Args: []string{"http-backend"}, Dir: s.dir, Stderr: io.Discard, Logger: s.http.Config.ErrorLog,
		Env: append(Env(), "GIT_PROJECT_ROOT="+s.dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER="+User),
	}
	if failure := s.failure(strings.HasSuffix(r.URL.Path, "/git-receive-pack")); failure != Works {
		failure.serveHTTP(&backend, w, r)
		return
	}
	// Go's CGI host kills git when a client goes away, which leaves git's locks behind.
	backend.ServeHTTP(patient{w}, r)
}

var wantLine = regexp.MustCompile(`want ([0-9a-f]{40})`)

func (s *Server) wantsBlob(path string, request []byte) bool {
	wanted := wantLine.FindSubmatch(request)
	if wanted == nil {
		return false
	}
	kind, _ := Try(filepath.Join(s.dir, strings.TrimSuffix(path, "/git-upload-pack")), "cat-file", "-t", string(wanted[1]))
	return kind == "blob"
}

type patient struct{ http.ResponseWriter }

func (w patient) Write(data []byte) (int, error) {
	_, _ = w.ResponseWriter.Write(data)
	return len(data), nil
}

// Requests lists the HTTP requests so far.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Env gives the variables with which rendergate can reach the server both ways.
func (s *Server) Env() map[string]string {
	env := map[string]string{"RENDERGATE_GIT_TOKEN": Token, "RENDERGATE_SSH_KEY": s.SSHKey, "RENDERGATE_SSH_KNOWN_HOSTS": s.KnownHosts}
	if s.CAFile != "" {
		env["GIT_SSL_CAINFO"] = s.CAFile
	}
	return env
}

// Repo is a bare repository on a Server.
type Repo struct {
	// Dir is its folder, where Git can look at it.
	Dir string
	// URL has no credentials. AuthURL has them, for the real git.
	URL, AuthURL, SSHURL string
}

// Repo makes NAME.git, whose default branch is main. Name may have folders. If
// files is not nil, they are main's first commit.
func (s *Server) Repo(t testing.TB, name string, files map[string]string) *Repo {
	t.Helper()
	path := "/" + name + ".git"
	r := &Repo{Dir: filepath.Join(s.dir, path), URL: s.http.URL + path, SSHURL: "ssh://git@" + s.sshAddress + path}
	r.AuthURL = strings.Replace(r.URL, "://", "://"+User+":"+Token+"@", 1)
	Git(t, s.dir, "init", "--quiet", "--bare", "--template=", r.Dir)
	config, err := os.ReadFile(filepath.Join(r.Dir, "config"))
	check.NoError(t, err)
	more := "[receive]\nfsckObjects = true\ndenyNonFastForwards = true\nautogc = false\n"
	if !s.options.OldProtocol {
		more += "[uploadpack]\nallowFilter = true\n"
	}
	Write(t, r.Dir, map[string]string{"config": string(config) + more})
	if files != nil {
		r.Commit(t, "main", "First", files)
	}
	return r
}

// Commit adds a commit to a branch, as someone else's push would, and gives its
// id. A missing branch starts as an orphan.
func (r *Repo) Commit(t testing.TB, branch, message string, files map[string]string) string {
	t.Helper()
	dir := Init(t)
	if r.Tip(t, branch) != "" {
		Git(t, dir, "pull", "--quiet", r.Dir, "refs/heads/"+branch)
	}
	id := Commit(t, dir, message, files)
	Git(t, dir, "push", "--quiet", r.Dir, "HEAD:refs/heads/"+branch)
	return id
}

// Tip gives a branch's commit, or "" if there is no such branch.
func (r *Repo) Tip(t testing.TB, branch string) string {
	t.Helper()
	id, _ := Try(r.Dir, "rev-parse", "--quiet", "--verify", "refs/heads/"+branch)
	return id
}

// Hook installs a shell script as a hook, such as pre-receive.
func (r *Repo) Hook(t testing.TB, name, script string) {
	t.Helper()
	Write(t, r.Dir, map[string]string{"hooks/" + name: "#!/bin/sh\n" + script + "\n"})
	check.NoError(t, os.Chmod(filepath.Join(r.Dir, "hooks", name), 0o755))
}
