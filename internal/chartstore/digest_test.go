package chartstore

import (
	"net/http"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/test/chartserver"
	"github.com/rendergate/rendergate/test/check"
)

func TestADigestPinsAChartWhereverItsTagGoes(t *testing.T) {
	server := chartserver.NewRegistry(t, chartserver.Options{Username: "ci", Password: password, TLS: true, Tokens: true})
	archive, manifest := server.Publish(t, web()), server.Manifest(t, "web", "1.0.0")
	options := optionsFor(t, server)
	checking := options
	checking.CheckDigests = true
	tagged := Request{Repo: server.URL, Name: "web", Version: "1.0.0", Manifest: manifest}
	bare := Request{Repo: server.URL, Name: "web", Manifest: manifest, Devel: true}
	check.Equal(t, "with the tag", load(t, options, tagged).Pulled, []Resolved{{"web", server.URL, "1.0.0@" + manifest, "1.0.0", archive}})

	newer := server.Publish(t, web(files{"values.yaml": "greeting: changed"}))
	moved := server.Manifest(t, "web", "1.0.0")
	wantError(t, loadError(t, checking, tagged), "1.0.0@"+manifest, "the tag 1.0.0 now leads to "+moved)
	wantError(t, loadError(t, optionsFor(t, server), tagged), "now leads to")
	check.Equal(t, "alone", load(t, checking, bare).Pulled, []Resolved{{"web", server.URL, manifest, "1.0.0", archive}})

	// One run and one cache serve pinned and unpinned requests for a tag.
	store := New(options)
	repinned := tagged
	repinned.Manifest = moved
	check.Equal(t, "cached", must(store.Load(t.Context(), tagged)).Digest, archive)
	check.Equal(t, "pinned anew", must(store.Load(t.Context(), repinned)).Digest, newer)
	wantError(t, loadError(t, options, tagged), "now leads to")
	wantError(t, loadError(t, options, Request{Repo: server.URL, Name: "web", Manifest: "sha256:" + strings.Repeat("0", 64)}), "but not this digest")

	server.Close()
	check.Equal(t, "with no network", load(t, options, bare).Digest, archive)
	wantError(t, loadError(t, options, Request{Repo: "https://" + server.Host, Name: "web", Manifest: manifest}), "a digest pins a chart in an OCI registry")
}

func TestAnArchiveIsAskedForAsHelmAsks(t *testing.T) {
	server := chartserver.NewRepository(t, chartserver.Options{})
	digest := server.Publish(t, web())
	server.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		describes := strings.HasSuffix(r.URL.Path, ".tgz") && r.Header.Get("Accept") != "application/gzip,application/octet-stream"
		if describes {
			_, _ = w.Write([]byte(`{"name": "web-1.0.0.tgz"}`))
		}
		return describes
	})
	check.Equal(t, "digest", load(t, optionsFor(t, server), Request{Repo: server.URL, Name: "web"}).Digest, digest)
}

func TestARegistryMayGetHEADWrong(t *testing.T) {
	for name, status := range map[string]int{"no digest": http.StatusOK, "not allowed": http.StatusMethodNotAllowed, "not found": http.StatusNotFound} {
		server := chartserver.NewRegistry(t, chartserver.Options{})
		digest, manifest := server.Publish(t, web()), server.Manifest(t, "web", "1.0.0")
		server.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
			if r.Method == http.MethodHead {
				w.Header().Set("Content-Type", "application/vnd.oci.image.manifest.v1+json")
				w.Header().Set("Content-Length", "400")
				w.WriteHeader(status)
			}
			return r.Method == http.MethodHead
		})
		for _, request := range []Request{{Version: "1.0.0"}, {Version: "1.0.0", Manifest: manifest}, {Manifest: manifest}} {
			request.Repo, request.Name = server.URL, "web"
			check.Equal(t, name, load(t, optionsFor(t, server), request).Digest, digest)
		}
	}
}
