package git

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/test/gitserver"
	"github.com/rendergate/rendergate/test/gitserver/expect"
)

func hasKind(t *testing.T, want fault.Kind, err error, words string) {
	t.Helper()
	expect.Error(t, err, words)
	expect.Equal(t, "the kind of "+err.Error(), fault.KindOf(err), want)
}

func openError(t *testing.T, opts Options, url string) error {
	_, err := OpenRemote(t.Context(), opts, url, "main", Push)
	return err
}

func TestKindsOfHTTPErrors(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := strings.Split(r.URL.Path, "/")[1]
		if code, err := strconv.Atoi(name); err == nil {
			w.WriteHeader(code)
			return
		}
		w.Header().Set("Content-Type", "application/x-git-upload-pack-advertisement")
		switch name {
		case "cut":
			fmt.Fprint(w, "0020version")
		case "denied":
			fmt.Fprint(w, "000eERR denied")
		case "silent":
			<-r.Context().Done()
		default:
			panic(http.ErrAbortHandler)
		}
	}))
	defer server.Close()
	for code, want := range map[string]fault.Kind{
		"401": fault.Options, "403": fault.Options, "404": fault.Options, "418": "",
		"408": fault.Temporary, "429": fault.Temporary, "500": fault.Temporary, "503": fault.Temporary,
	} {
		hasKind(t, want, openError(t, Options{}, server.URL+"/"+code), "HTTP "+code)
	}
	hasKind(t, fault.Options, openError(t, Options{}, server.URL+"/200"), "not from a git server")
	hasKind(t, fault.Options, openError(t, Options{}, server.URL+"/denied"), "the server said: denied")
	hasKind(t, fault.Temporary, openError(t, Options{}, server.URL+"/cut"), "hung up")
	hasKind(t, fault.Temporary, openError(t, Options{}, server.URL+"/dropped"), "the network")
	hasKind(t, fault.Options, openError(t, Options{}, strings.Replace(server.URL, "http", "https", 1)), "TLS")

	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	_, err := OpenRemote(ctx, Options{}, server.URL+"/silent", "main", Push)
	hasKind(t, fault.Temporary, err, "cannot read")
}

func TestKindsOfCredentialAndSSHErrors(t *testing.T) {
	t.Parallel()
	server, repo := served(t, gitserver.Options{TLS: true})
	_, strangersKey := gitserver.NewKey(t)
	with := func(name, value string) Options { return withEnv(server.Env(), files{name: value}) }
	hasKind(t, fault.Options, openError(t, with("RENDERGATE_GIT_TOKEN", ""), repo.URL), "no credentials")
	hasKind(t, fault.Options, openError(t, with("GIT_SSL_CAINFO", ""), repo.URL), "certificate")
	hasKind(t, fault.Options, openError(t, with("RENDERGATE_SSH_KEY", ""), repo.SSHURL), "no SSH key")
	hasKind(t, fault.Options, openError(t, with("RENDERGATE_SSH_KEY", strangersKey), repo.SSHURL), "accepted no key")
	other := gitserver.Start(t, gitserver.Options{})
	hasKind(t, fault.Options, openError(t, with("RENDERGATE_SSH_KNOWN_HOSTS", other.KnownHosts), repo.SSHURL), "is unknown")

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	expect.NoError(t, err)
	defer func() { _ = listener.Close() }()
	go func() {
		if client, err := listener.Accept(); err == nil {
			_ = client.Close()
		}
	}()
	hasKind(t, fault.Temporary, openError(t, withEnv(server.Env()), "ssh://"+listener.Addr().String()+"/repo.git"), "handshake failed")
}

func TestAWrongNameIsTheFaultOfWhoeverGaveIt(t *testing.T) {
	eachTransport(t, func(t *testing.T, _ *gitserver.Repo, url string, opts Options) {
		for _, wrong := range [][2]string{{url, "nope"}, {url, strings.Repeat("1", 40)}, {url + "x", "main"}, {"ftp://" + url, "main"}} {
			// A neighbour keeps the host trusted without naming this repository.
			for want, named := range map[fault.Kind]string{fault.Options: wrong[0], fault.Source: url + "-other"} {
				opts.Trusted = []string{named}
				_, err := Fetch(t.Context(), opts, wrong[0], wrong[1], t.TempDir())
				hasKind(t, want, err, "")
			}
		}
	})
}

func TestKindsOfCheckoutErrors(t *testing.T) {
	t.Parallel()
	_, repo := served(t, gitserver.Options{})
	dir := gitserver.Clone(t, repo.AuthURL)
	c := find(t, dir, Options{})
	_, err := Find(t.TempDir(), Options{})
	hasKind(t, fault.Options, err, "not inside a git checkout")
	hasKind(t, fault.Options, CheckAuthor("Bot"), "Name <email>")
	_, err = c.OpenBranch(t.Context(), "a..b", Commit)
	hasKind(t, fault.Options, err, "not a valid branch")
	for _, revision := range []string{"nope", "HEAD~9", "HEAD^{tree}"} {
		_, err = c.Export(t.Context(), revision, t.TempDir())
		hasKind(t, fault.Options, err, revision)
	}

	d := current(t, dir, Push)
	commit := prepare(t, d, promotion())
	gitserver.Write(t, dir, files{"out/a.yaml": "mine\n"})
	hasKind(t, fault.Refused, d.Publish(t.Context(), commit), "uncommitted changes would be overwritten")
	git(t, dir, "restore", "out")
	repo.Commit(t, "main", "Theirs", nil)
	hasKind(t, fault.Temporary, d.Publish(t.Context(), commit), "the branch has moved")
	repo.Hook(t, "pre-receive", "exit 1")
	hasKind(t, fault.Refused, tryPromote(t.Context(), d, promotion()), "refused the push")
	gitserver.Write(t, dir, files{".git/index.lock": ""})
	hasKind(t, fault.Temporary, tryPromote(t.Context(), d, promotion()), "git has locked")
}
