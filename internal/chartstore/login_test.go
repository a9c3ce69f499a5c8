package chartstore

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/test/chartserver"
	"github.com/rendergate/rendergate/test/check"
)

func dockerJSON(host string) string {
	return fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, host, base64.StdEncoding.EncodeToString([]byte("ci:"+password)))
}

func repositoriesYAML(url, more string) string {
	return fmt.Sprintf("repositories:\n- {name: ours, url: %s/, username: ci, password: %s, %s}\n", url, password, more)
}

func TestEachPlaceForCredentials(t *testing.T) {
	forEachServer(t, func(t *testing.T, server *chartserver.Server) {
		server.Publish(t, web())
		try := func(request Request, env files) {
			t.Helper()
			request.Name = "web"
			loaded := load(t, Options{CacheDir: t.TempDir(), Getenv: environment(files{"RENDERGATE_CA_CERT": server.CA}, env)}, request)
			check.Equal(t, "repository", loaded.Pulled[0].Repo, server.URL)
		}
		plain := Request{Repo: server.URL}
		try(plain, merged(server.Env(), files{hostVariable: server.URL, passwordVariable: password + "\n"}))
		try(plain, files{credentialsVariable: dockerJSON("https://" + server.Host + "/v1/")})
		try(plain, files{credentialsVariable: base64.StdEncoding.EncodeToString([]byte(dockerJSON(server.Host)))})
		try(Request{Repo: strings.Replace(server.URL, "://", "://ci:"+password+"@", 1)}, nil)

		inSource := onDisk(t, files{"repositories.yaml": repositoriesYAML(server.URL, ""), "registry/config.json": dockerJSON(server.Host)})
		try(Request{Repo: server.URL, Root: inSource.Root, ConfigHome: inSource.Dir}, nil)

		home := write(t, t.TempDir(), files{"ca.pem": server.CA})
		ca := filepath.Join(home, "ca.pem")
		if !isRegistry(server) {
			helm(t, home, "repo", "add", "ours", server.URL, "--username=ci", "--password="+password, "--ca-file="+ca)
			try(plain, files{"HOME": home, "RENDERGATE_CA_CERT": ""})
			try(Request{Repo: "@ours"}, files{"HOME": home})
			return
		}
		helm(t, home, "registry", "login", server.Host, "--username=ci", "--password="+password, "--ca-file="+ca)
		try(plain, files{"HOME": home, "RENDERGATE_CA_CERT": ca})
		try(plain, files{"HOME": write(t, t.TempDir(), files{".docker/config.json": dockerJSON(server.Host)})})
		dir := write(t, t.TempDir(), files{"config.json": `{"credsStore": "test"}`, "docker-credential-test": helperScript(server.Host)})
		try(plain, files{"DOCKER_CONFIG": dir, "PATH": dir})
	})
}

func helperScript(host string) string {
	return fmt.Sprintf("#!/bin/sh\n: > \"$0.ran\"\nread host\n[ \"$host\" = %s ] && echo '{\"Username\": \"ci\", \"Secret\": %q}'\n", host, password)
}

func TestRefusalSaysWhereCredentialsWereSought(t *testing.T) {
	forEachServer(t, func(t *testing.T, server *chartserver.Server) {
		server.Publish(t, web())
		failure := func(env files) error {
			return loadError(t, Options{CacheDir: t.TempDir(), Getenv: environment(server.Env(), env)}, Request{Repo: server.URL, Name: "web", Version: "1.0.0"})
		}
		home := write(t, t.TempDir(), files{"repositories.yaml": "{" + password, "registry/config.json": "{" + password})
		wantError(t, failure(files{hostVariable: "charts.example.com", "HELM_CONFIG_HOME": home}), "401", "names another host", credentialsVariable, home, "(malformed)")
		for _, request := range server.Requests() {
			check.Equal(t, "sent to the wrong host", request.Authorization, "")
		}
		wantError(t, failure(files{passwordVariable: password + "x"}), "401", "refused the credentials from "+usernameVariable)
		wantError(t, failure(files{hostVariable: ""}), "need "+hostVariable)
		wantError(t, failure(files{usernameVariable: ""}), "set both")
		wantError(t, failure(files{credentialsVariable: password}), "must hold a Docker config.json")
		wantError(t, failure(files{"RENDERGATE_CA_CERT": ""}), "certificate", "RENDERGATE_CA_CERT")
		wantError(t, failure(files{"RENDERGATE_CA_CERT": password}), "neither a PEM certificate")
	})
}

func TestBrokenHelperLeavesAnonymousPullsAlone(t *testing.T) {
	server := chartserver.NewRegistry(t, chartserver.Options{Tokens: true})
	server.Publish(t, web())
	for _, helper := range []string{"missing", "failing"} {
		dir := write(t, t.TempDir(), files{"config.json": `{"credsStore": "` + helper + `"}`, "docker-credential-failing": "#!/bin/sh\nexit 1"})
		options := Options{CacheDir: t.TempDir(), PlainHTTP: true, Getenv: environment(files{"DOCKER_CONFIG": dir, "PATH": dir})}
		check.Equal(t, "version", load(t, options, Request{Repo: server.URL, Name: "web"}).Version, "1.0.0")
	}
}

func TestConfigHomeRunsNothingAndStaysInTheRoot(t *testing.T) {
	registry := chartserver.NewRegistry(t, chartserver.Options{Username: "ci", Password: password})
	repository := chartserver.NewRepository(t, chartserver.Options{TLS: true})
	registry.Publish(t, web())
	outside := write(t, t.TempDir(), files{"docker-credential-test": helperScript(registry.Host), "ca.pem": repository.CA, "registry/config.json": dockerJSON(registry.Host)})
	try := func(repo string, home files) error {
		request := onDisk(t, home)
		options := Options{CacheDir: t.TempDir(), PlainHTTP: true, Getenv: environment(files{"PATH": outside})}
		return loadError(t, options, Request{Root: request.Root, ConfigHome: request.Dir, Repo: repo, Name: "web"})
	}
	wantError(t, try(registry.URL, files{"registry/config.json": `{"credsStore": "test"}`}), "401", "may not run programs")
	_, err := os.Stat(filepath.Join(outside, "docker-credential-test.ran"))
	check.Equal(t, "helper never ran", errors.Is(err, os.ErrNotExist), true)
	wantError(t, try(registry.URL, files{"registry": "-> " + filepath.Join(outside, "registry")}), "401", "outside the root")
	wantError(t, try(repository.URL, files{"repositories.yaml": repositoriesYAML(repository.URL, "caFile: "+filepath.Join(outside, "ca.pem"))}), "caFile", "outside the root")

	repository.Publish(t, web())
	loaded := load(t, optionsFor(t, repository), Request{Root: onDisk(t, nil).Root, ConfigHome: outside, Repo: repository.URL, Name: "web"})
	wantError(t, errors.New(loaded.Warnings[0]), "configHome is not read")
}

// redirect sends requests for content on to another server.
func redirect(from *chartserver.Server, to string) {
	from.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		isContent := strings.HasSuffix(r.URL.Path, ".tgz") || strings.Contains(r.URL.Path, "/blobs/")
		if isContent {
			http.Redirect(w, r, to+r.URL.Path+"?signature="+password, http.StatusFound)
		}
		return isContent
	})
}

func TestRedirectsAreCheckedAndCarryNoCredentials(t *testing.T) {
	forEachServer(t, func(t *testing.T, server *chartserver.Server) {
		start := chartserver.NewRepository
		if isRegistry(server) {
			start = chartserver.NewRegistry
		}
		storage, plain := start(t, chartserver.Options{TLS: true}), start(t, chartserver.Options{})
		for _, each := range []*chartserver.Server{server, storage, plain} {
			each.Publish(t, web())
		}
		request := Request{Repo: server.URL, Name: "web", Version: "1.0.0"}
		redirect(server, "http://"+plain.Host)
		wantError(t, loadError(t, optionsFor(t, server), request), "refusing to leave TLS")

		redirect(server, "https://"+storage.Host)
		options, refused := optionsFor(t, server), errors.New("not on the list")
		only := func(host string) func(string) error {
			return func(url string) error {
				if !strings.HasPrefix(url, "https://"+host+"/") || strings.Contains(url, password) {
					return refused
				}
				return nil
			}
		}
		options.Allow = only(server.Host)
		err := loadError(t, options, request)
		wantError(t, err, "not on the list")
		check.Equal(t, "wraps the refusal", errors.Is(err, refused), true)
		check.Equal(t, "requests", len(storage.Requests())+len(plain.Requests()), 0)

		options.Allow = nil
		load(t, options, request)
		check.Equal(t, "followed", len(storage.Requests()) > 0, true)
		for _, each := range storage.Requests() {
			check.Equal(t, "credentials", each.Authorization, "")
		}
		options.Allow = only(storage.Host)
		wantError(t, loadError(t, options, request), "not on the list")
	})
}

func TestTokenServiceIsChecked(t *testing.T) {
	server := chartserver.NewRegistry(t, chartserver.Options{Tokens: true})
	options := optionsFor(t, server)
	options.Allow = func(url string) error {
		if strings.HasSuffix(url, "/token") {
			return errors.New("not on the list")
		}
		return nil
	}
	wantError(t, loadError(t, options, Request{Repo: server.URL, Name: "web"}), "not on the list")
}

func TestArchiveOnAnotherHostGetsCredentialsOnlyIfHelmIsTold(t *testing.T) {
	index, storage := chartserver.NewRepository(t, chartserver.Options{}), chartserver.NewRepository(t, chartserver.Options{Username: "ci", Password: password})
	storage.Publish(t, web())
	serveIndex(index, storage.URL+"/web-1.0.0.tgz")
	try := func(setting string) error {
		home := write(t, t.TempDir(), files{"repositories.yaml": repositoriesYAML(index.URL, setting)})
		return loadError(t, Options{CacheDir: t.TempDir(), Getenv: environment(files{"HELM_CONFIG_HOME": home})}, Request{Repo: index.URL, Name: "web"})
	}
	wantError(t, try(""), storage.Host, "401")
	check.NoError(t, try("pass_credentials_all: true"))
}

func TestPlainHTTPIsAChoice(t *testing.T) {
	registry := chartserver.NewRegistry(t, chartserver.Options{})
	wantError(t, loadError(t, Options{CacheDir: t.TempDir()}, Request{Repo: registry.URL, Name: "web"}), "--plain-http")

	server := chartserver.NewRepository(t, chartserver.Options{Username: "ci", Password: password})
	options := Options{CacheDir: t.TempDir(), Getenv: environment(server.Env(), files{hostVariable: "https://" + server.Host})}
	wantError(t, loadError(t, options, Request{Repo: server.URL, Name: "web"}), "401")
	check.Equal(t, "credentials", server.Requests()[0].Authorization, "")
}
