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
	"github.com/rendergate/rendergate/internal/transfer"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
)

func openError(t *testing.T, opts Options, url string) error {
	_, err := OpenRemote(transfer.WithoutPauses(t.Context()), opts, url, "main", Push)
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
		check.Kind(t, openError(t, Options{}, server.URL+"/"+code), want, "HTTP "+code)
	}
	check.Kind(t, openError(t, Options{}, server.URL+"/200"), fault.Options, "not from a git server")
	check.Kind(t, openError(t, Options{}, server.URL+"/denied"), fault.Options, "the server said: denied")
	check.Kind(t, openError(t, Options{}, server.URL+"/cut"), fault.Temporary, "hung up")
	check.Kind(t, openError(t, Options{}, server.URL+"/dropped"), fault.Temporary, "the network")
	check.Kind(t, openError(t, Options{}, strings.Replace(server.URL, "http", "https", 1)), fault.Options, "TLS")

	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	_, err := OpenRemote(ctx, Options{}, server.URL+"/silent", "main", Push)
	check.Kind(t, err, fault.Temporary, "cannot read")
}

func TestKindsOfCredentialAndSSHErrors(t *testing.T) {
	t.Parallel()
	server, repo := served(t, gitserver.Options{TLS: true})
	_, strangersKey := gitserver.NewKey(t)
	with := func(name, value string) Options { return withEnv(server.Env(), files{name: value}) }
	check.Kind(t, openError(t, with("RENDERGATE_GIT_TOKEN", ""), repo.URL), fault.Options, "no credentials")
	check.Kind(t, openError(t, with("GIT_SSL_CAINFO", ""), repo.URL), fault.Options, "certificate")
	check.Kind(t, openError(t, with("RENDERGATE_SSH_KEY", ""), repo.SSHURL), fault.Options, "no SSH key")
	check.Kind(t, openError(t, with("RENDERGATE_SSH_KEY", strangersKey), repo.SSHURL), fault.Options, "accepted no key")
	other := gitserver.Start(t, gitserver.Options{})
	check.Kind(t, openError(t, with("RENDERGATE_SSH_KNOWN_HOSTS", other.KnownHosts), repo.SSHURL), fault.Options, "is unknown")

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check.NoError(t, err)
	defer func() { _ = listener.Close() }()
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			_ = client.Close()
		}
	}()
	check.Kind(t, openError(t, withEnv(server.Env()), "ssh://"+listener.Addr().String()+"/repo.git"), fault.Temporary, "handshake failed")
}

func TestAWrongNameIsTheFaultOfWhoeverGaveIt(t *testing.T) {
	eachTransport(t, func(t *testing.T, _ *gitserver.Repo, url string, opts Options) {
		for _, wrong := range [][2]string{{url, "nope"}, {url, strings.Repeat("1", 40)}, {url + "x", "main"}, {"ftp://" + url, "main"}} {
			// A neighbour keeps the host trusted without naming this repository.
			for want, named := range map[fault.Kind]string{fault.Options: wrong[0], fault.Source: url + "-other"} {
				opts.Trusted = []string{named}
				_, err := Fetch(t.Context(), opts, wrong[0], wrong[1])
				check.Kind(t, err, want)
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
	check.Kind(t, err, fault.Options, "not inside a git checkout")
	check.Kind(t, CheckAuthor("Bot"), fault.Options, "Name <email>")
	_, err = c.OpenBranch(t.Context(), "a..b", Commit)
	check.Kind(t, err, fault.Options, "not a valid branch")
	for _, revision := range []string{"nope", "HEAD~9", "HEAD^{tree}"} {
		_, err = c.FilesAt(t.Context(), revision)
		check.Kind(t, err, fault.Options, revision)
	}

	d := current(t, dir, Push)
	commit := prepare(t, d, promotion())
	gitserver.Write(t, dir, files{"out/a.yaml": "mine\n"})
	check.Kind(t, d.Publish(t.Context(), commit), fault.Refused, "uncommitted changes would be overwritten")
	git(t, dir, "restore", "out")
	repo.Commit(t, "main", "Theirs", nil)
	check.Kind(t, d.Publish(t.Context(), commit), fault.Temporary, "the branch has moved")
	repo.Hook(t, "pre-receive", "exit 1")
	check.Kind(t, tryPromote(t.Context(), d, promotion()), fault.Refused, "refused the push")
	gitserver.Write(t, dir, files{".git/index.lock": ""})
	check.Kind(t, tryPromote(t.Context(), d, promotion()), fault.Temporary, "git has locked")
}
