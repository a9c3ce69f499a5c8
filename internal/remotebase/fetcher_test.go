package remotebase

import (
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/source"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
	"github.com/rendergate/rendergate/test/tool"
)

type files = map[string]string

const resource = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: x}\n"

func write(t *testing.T, dir string, all files) string {
	t.Helper()
	for name, text := range all {
		path := filepath.Join(dir, name)
		check.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		check.NoError(t, os.WriteFile(path, []byte(text), 0o700))
	}
	return dir
}

func commit(t *testing.T, dir string, all files) string {
	t.Helper()
	gitserver.Git(t, write(t, dir, all), "init", "-q", "-b", "main")
	return gitserver.Commit(t, dir, "Change", nil)
}

// A forge serves the repositories in dir over git's protocol, some plain files,
// and a web page for any other path below /org/.
type forge struct {
	*httptest.Server
	dir     string
	fetches atomic.Int64
}

func newForge(t *testing.T) *forge {
	tool.SkipIfShort(t, "needs git")
	program, err := exec.LookPath("git")
	check.NoError(t, err)
	f := &forge{dir: t.TempDir()}
	backend := &cgi.Handler{Path: program, Args: []string{"http-backend"}, Stderr: io.Discard, Env: append(gitserver.Env(), "GIT_PROJECT_ROOT="+f.dir, "GIT_HTTP_EXPORT_ALL=1")}
	f.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, _, _ := r.BasicAuth()
		switch name := filepath.Base(r.URL.Path); {
		case strings.Contains(r.URL.Path, "/slow/") && name == "refs":
			<-r.Context().Done()
		case name == "refs" || name == "git-upload-pack":
			if name == "refs" {
				f.fetches.Add(1)
			}
			backend.ServeHTTP(w, r)
		case name == "private.yaml" && user != "hidden":
			w.WriteHeader(http.StatusUnauthorized)
		case name == "moved.yaml":
			http.Redirect(w, r, "/files/v1/install.yaml", http.StatusFound)
		case name == "install.yaml" || name == "install" || name == "private.yaml":
			_, _ = w.Write([]byte(resource))
		case name == "settings.env":
			_, _ = w.Write([]byte("A=1\n"))
		case strings.HasPrefix(r.URL.Path, "/org/"):
			_, _ = w.Write([]byte("\n<!DOCTYPE html>\n<html>kind: page</html>"))
		default:
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(f.Close)
	return f
}

func newFetcher(t *testing.T, options Options) *Fetcher {
	fetcher := New(options)
	t.Cleanup(func() { check.NoError(t, fetcher.Close()) })
	return fetcher
}

func holds(t *testing.T, base Base, name, want string) {
	t.Helper()
	path := filepath.Join(base.Path, name)
	if got, err := base.Root.ReadFile(path, source.MaxConfig); err != nil || string(got) != want {
		t.Fatalf("%s holds %q, want %q: %v", path, got, want, err)
	}
}

func TestRepositoryByRefOrPinnedCommit(t *testing.T) {
	server, fetcher := newForge(t), newFetcher(t, Options{})
	dir := filepath.Join(server.dir, "org", "repo")
	first := commit(t, dir, files{"base/x": "1"})
	gitserver.Git(t, dir, "tag", "-a", "-m", "Release", "v1")
	second := commit(t, dir, files{"base/x": "2"})
	contents := map[string]string{first: "1", second: "2"}
	for _, repo := range []string{server.URL + "/org/repo", "file://" + dir} {
		for _, each := range []struct{ ref, pinned, want string }{{"", "", second}, {"v1", "", first}, {first, "", first}, {"main", "", second}, {"main", first, first}} {
			entry := repo + "//base?ref=" + each.ref
			got, err := fetcher.Fetch(t.Context(), strings.Replace(entry, "http://", "http://me:hidden@", 1), each.pinned)
			check.NoError(t, err)
			if want := (Base{Root: got.Root, Path: filepath.Join(got.Root.Dir(), "base"), URL: entry, Repo: repo, Ref: each.ref, Subpath: "base", Revision: each.want}); got != want {
				t.Fatalf("got %+v, want %+v", got, want)
			}
			holds(t, got, "x", contents[each.want])
		}
	}
}

func TestPrivateRepositoryOverHTTPSAndSSH(t *testing.T) {
	server := gitserver.Start(t, gitserver.Options{TLS: true})
	repo := server.Repo(t, "org/repo", files{"base/x": "1"})
	fetcher := newFetcher(t, Options{Getenv: gitserver.Getenv(server.Env()), Trusted: []string{repo.URL}})
	for _, address := range []string{repo.URL, repo.SSHURL} {
		got, err := fetcher.Fetch(t.Context(), address+"/base?ref=main", "")
		check.NoError(t, err)
		holds(t, got, "x", "1")
	}
}

func TestFoldersOfOneRepositoryShareAFetchUntilClose(t *testing.T) {
	server, fetcher := newForge(t), newFetcher(t, Options{})
	commit(t, filepath.Join(server.dir, "org", "repo"), files{"a/x": "", "b/x": ""})
	_, err := newFetcher(t, Options{}).Fetch(t.Context(), server.URL+"/org/repo", "")
	check.NoError(t, err)
	forOne := server.fetches.Swap(0)
	bases := make([]Base, 9)
	var stages sync.WaitGroup
	for i := range bases {
		stages.Go(func() {
			var err error
			if bases[i], err = fetcher.Fetch(t.Context(), server.URL+"/org/repo"+[]string{"", "/a", "//b"}[i%3], ""); err != nil {
				t.Error(err)
			}
		})
	}
	stages.Wait()
	if count := server.fetches.Load(); count != forOne || bases[0].Path != bases[8].Root.Dir() {
		t.Fatalf("%d requests gave %+v", count, bases)
	}
	check.NoError(t, fetcher.Close())
	if _, err := os.Stat(filepath.Dir(bases[0].Root.Dir())); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("the scratch folder is left: %v", err)
	}
}

func TestSubmodulesComeUnlessTurnedOff(t *testing.T) {
	server, fetcher := newForge(t), newFetcher(t, Options{})
	commit(t, filepath.Join(server.dir, "org", "shared"), files{"x": "shared"})
	dir := filepath.Join(server.dir, "org", "repo")
	commit(t, dir, files{"x": ""})
	gitserver.Git(t, dir, "-c", "protocol.file.allow=always", "submodule", "add", "-q", "../shared", "vendor")
	commit(t, dir, nil)
	with, err := fetcher.Fetch(t.Context(), server.URL+"/org/repo//vendor", "")
	check.NoError(t, err)
	holds(t, with, "x", "shared")
	without, err := fetcher.Fetch(t.Context(), server.URL+"/org/repo?submodules=false", "")
	check.NoError(t, err)
	if _, err := without.Root.Stat(filepath.Join(without.Path, "vendor", "x")); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("the submodule came: %v", err)
	}
}

func TestFiles(t *testing.T) {
	server, fetcher := newForge(t), newFetcher(t, Options{})
	for path, want := range map[string]string{
		"/install.yaml": resource, "/org/repo/releases/install": resource, "/files/moved.yaml": resource, "/files/private.yaml": resource, "/files/v1/settings.env": "A=1\n",
	} {
		got, err := fetcher.Fetch(t.Context(), strings.Replace(server.URL, "://", "://hidden@", 1)+path+"?token=hidden", source.Digest(nil))
		check.NoError(t, err)
		if want := (Base{Root: check.Value(source.OpenRoot(filepath.Dir(got.Path)))(t), Path: got.Path, URL: server.URL + path, Revision: source.Digest([]byte(want))}); got != want {
			t.Fatalf("got %+v, want %+v", got, want)
		}
		holds(t, got, "", want)
	}
}

func TestBadEntries(t *testing.T) {
	server, fetcher := newForge(t), newFetcher(t, Options{})
	dir := write(t, filepath.Join(server.dir, "org", "repo"), files{"x": ""})
	check.NoError(t, os.Symlink(t.TempDir(), filepath.Join(dir, "out")))
	commit(t, dir, nil)
	for path, want := range map[string]string{
		"/org/repo//gone":            "has no folder gone",
		"/org/repo//x":               "x is not a folder",
		"/org/repo//out":             "leads out of the repository",
		"/org/repo//a?ref=v9":        "v9",
		"/org/page/blob/main/a.yaml": "use the URL of the raw file",
		"/gone.yaml?token=hidden":    "404 Not Found",
		"/slow/r.git?timeout=50ms":   "timeout of 50ms",
	} {
		_, err := fetcher.Fetch(t.Context(), strings.Replace(server.URL, "://", "://me:hidden@", 1)+path, "")
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), server.URL) || strings.Contains(err.Error(), "hidden") {
			t.Errorf("%s: got %v, want %q", path, err, want)
		}
	}
}

func TestEveryKindOfURLMustBeAllowed(t *testing.T) {
	server, refused := newForge(t), errors.New("not on the list")
	dir := filepath.Join(server.dir, "org", "repo")
	commit(t, dir, files{"x": ""})
	fetcher := newFetcher(t, Options{Allow: func(url string) error {
		if url == server.URL+"/moved.yaml" {
			return nil
		}
		return refused
	}})
	for _, entry := range []string{"file://" + dir, server.URL + "/org/repo", server.URL + "/install.yaml", server.URL + "/moved.yaml", "ssh://git@" + server.Listener.Addr().String() + "/org/repo"} {
		if _, err := fetcher.Fetch(t.Context(), entry, ""); !errors.Is(err, refused) {
			t.Errorf("%s: got %v", entry, err)
		}
	}
}

func TestEachFailureHasItsKind(t *testing.T) {
	server, fetcher := newForge(t), newFetcher(t, Options{})
	stopped := httptest.NewServer(http.NotFoundHandler())
	stopped.Close()
	for entry, want := range map[string]fault.Kind{
		server.URL + "/files/private.yaml":      fault.Options,
		server.URL + "/slow/r.git?timeout=50ms": fault.Temporary,
		stopped.URL + "/install.yaml":           fault.Temporary,
		stopped.URL + "/org/repo/base":          fault.Temporary,
		server.URL + "/gone.yaml":               fault.Source,
		server.URL + "/org/page/a.yaml":         fault.Source,
	} {
		_, err := fetcher.Fetch(t.Context(), entry, "")
		check.Kind(t, err, want)
	}
}
