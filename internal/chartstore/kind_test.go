package chartstore

import (
	"net/http"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/test/chartserver"
	"github.com/rendergate/rendergate/test/check"
)

func TestEachFailureHasItsKind(t *testing.T) {
	forEachServer(t, func(t *testing.T, server *chartserver.Server) {
		server.Publish(t, web())
		wantKind := func(want fault.Kind, env files, request Request) {
			t.Helper()
			err := loadError(t, Options{CacheDir: t.TempDir(), Getenv: environment(server.Env(), env)}, request)
			check.Kind(t, err, want)
		}
		published := Request{Repo: server.URL, Name: "web", Version: "1.0.0"}
		wantKind(fault.Source, nil, Request{Repo: server.URL, Name: "gone", Version: "1.0.0"})
		wantKind(fault.Source, nil, Request{Repo: server.URL, Name: "web", Version: "9.0.0"})
		wantKind(fault.Source, nil, onDisk(t, web(files{"Chart.yaml": "["})))
		wantKind(fault.Options, files{passwordVariable: "wrong"}, published)
		wantKind(fault.Options, files{usernameVariable: "", passwordVariable: ""}, published)
		wantKind(fault.Options, files{hostVariable: ""}, published)
		wantKind(fault.Options, files{"RENDERGATE_CA_CERT": ""}, published)

		for _, only := range []func(path string) bool{
			func(string) bool { return true },
			func(path string) bool { return strings.HasSuffix(path, ".tgz") || strings.Contains(path, "/blobs/") },
		} {
			server.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
				if !only(r.URL.Path) {
					return false
				}
				w.Header().Set("Retry-After", "0")
				w.WriteHeader(http.StatusServiceUnavailable)
				return true
			})
			wantKind(fault.Temporary, nil, published)
		}

		server.Close()
		wantKind(fault.Temporary, nil, published)
		wantKind(fault.Temporary, nil, Request{Repo: server.URL, Name: "web", Version: "^1"})
		dependency := "apiVersion: v2\nname: app\nversion: 1.0.0\ndependencies: [{name: web, version: 1.0.0, repository: '" + server.URL + "'}]\n"
		wantKind(fault.Temporary, nil, onDisk(t, files{"Chart.yaml": dependency}))
	})
}
