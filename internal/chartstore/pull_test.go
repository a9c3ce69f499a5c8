package chartstore

import (
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"helm.sh/helm/v3/pkg/chart/loader"

	"github.com/rendergate/rendergate/test/chartserver"
	"github.com/rendergate/rendergate/test/check"
)

func TestPullGivesWhatHelmUnpacks(t *testing.T) {
	forEachServer(t, func(t *testing.T, server *chartserver.Server) {
		publish(t, server, "web", "1.0.0", "1.2.0+build.1", "1.10.0", "2.0.0-rc.1")
		server.Publish(t, merged(chartserver.Chart("web", "1.9.0"), under("charts/db", web(files{"a.md": ""})), files{".helmignore": "*.md\nci/", "ci/x/y": "", "a/b": "", "a.b": ""}))
		home := write(t, t.TempDir(), files{"ca.pem": server.CA})
		for _, request := range []Request{{Version: "1.0.0"}, {Version: "~1.9"}, {Version: "1.2.0+build.1"}, {}, {Devel: true}} {
			request.Repo, request.Name = server.URL+"/", "web"
			dir := t.TempDir()
			arguments := []string{"pull", "--untar", "--untardir", dir, "--username=ci", "--password=" + password, "--ca-file=ca.pem", "--version=" + request.Version}
			if request.Devel {
				arguments = append(arguments, "--devel")
			}
			if isRegistry(server) {
				helm(t, home, append(arguments, server.URL+"/web")...)
			} else {
				helm(t, home, append(arguments, "--repo", server.URL, "web")...)
			}
			sameChart(t, load(t, optionsFor(t, server), request).Helm, must(loader.LoadDir(filepath.Join(dir, "web"))))
		}
	})
}

func TestPinHoldsARangeUntilTheRangeChanges(t *testing.T) {
	forEachServer(t, func(t *testing.T, server *chartserver.Server) {
		digests, options := publish(t, server, "web", "1.0.0"), optionsFor(t, server)
		request := Request{Repo: server.URL, Name: "web", Version: "^1"}
		request.Pins = load(t, options, request).Pulled
		check.Equal(t, "pulled", request.Pins, []Resolved{{"web", server.URL, "^1", "1.0.0", digests["1.0.0"]}})
		publish(t, server, "web", "1.1.0")
		asked := len(server.Requests())
		check.Equal(t, "pinned", load(t, options, request).Pulled, request.Pins)
		check.Equal(t, "requests", len(server.Requests()), asked)

		request.Version = "^1.0"
		check.Equal(t, "another range", load(t, options, request).Version, "1.1.0")
		request.Pins = []Resolved{{"web", server.URL, "^1.0", "0.1.0", ""}, {"web", server.URL + "2", "^1.0", "1.0.0", ""}}
		check.Equal(t, "pins that do not apply", load(t, options, request).Version, "1.1.0")
	})
}

func TestRepublishedChartShowsOnlyWhenDigestsAreChecked(t *testing.T) {
	forEachServer(t, func(t *testing.T, server *chartserver.Server) {
		first, options := server.Publish(t, web()), optionsFor(t, server)
		checking := options
		checking.CheckDigests = true
		request := Request{Repo: server.URL, Name: "web", Version: "1.0.0"}
		load(t, options, request)
		check.Equal(t, "unchanged", load(t, checking, request).Digest, first)
		check.Equal(t, "downloads", downloads(server, first), 1)

		second := server.Publish(t, web(files{"values.yaml": "greeting: changed"}))
		check.Equal(t, "cached", load(t, options, request).Digest, first)
		republished := load(t, checking, request)
		check.Equal(t, "checked", []any{republished.Digest, republished.Helm.Values["greeting"]}, []any{second, "changed"})

		server.Close()
		check.Equal(t, "offline", load(t, options, request).Digest, second)
		wantError(t, loadError(t, checking, request), server.URL, "refused")
	})
}

// downloads counts the requests with a login for an archive.
func downloads(server *chartserver.Server, digest string) (count int) {
	for _, request := range server.Requests() {
		if request.Authorization != "" && (strings.HasSuffix(request.Path, digest) || strings.HasSuffix(request.Path, ".tgz")) {
			count++
		}
	}
	return count
}

func TestIndexWithoutDigestsStillShowsARepublishedChart(t *testing.T) {
	server := chartserver.NewRepository(t, chartserver.Options{})
	serveIndex(server, "web-1.0.0.tgz")
	options, request := optionsFor(t, server), Request{Repo: server.URL, Name: "web", Version: "1.0.0"}
	options.CheckDigests = true
	for _, greeting := range []string{"a", "b"} {
		digest := server.Publish(t, web(files{"values.yaml": "greeting: " + greeting}))
		check.Equal(t, "digest", load(t, options, request).Digest, digest)
	}
}

func serveIndex(server *chartserver.Server, url string) {
	server.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		isIndex := strings.HasSuffix(r.URL.Path, "index.yaml")
		if isIndex {
			_, _ = w.Write([]byte(`{"apiVersion": "v1", "entries": {"web": [{"name": "web", "version": "1.0.0", "urls": ["` + url + `"]}]}}`))
		}
		return isIndex
	})
}

func TestIndexMayPointToARegistry(t *testing.T) {
	server, registry := chartserver.NewRepository(t, chartserver.Options{}), chartserver.NewRegistry(t, chartserver.Options{Tokens: true})
	digest := registry.Publish(t, web())
	serveIndex(server, registry.URL+"/web:1.0.0")
	check.Equal(t, "pulled", load(t, optionsFor(t, server), Request{Repo: server.URL, Name: "web"}).Pulled, []Resolved{{"web", server.URL, "", "1.0.0", digest}})
}

func TestOneRunAsksOnceAndKeepsRepositoriesApart(t *testing.T) {
	one, two := chartserver.NewRepository(t, chartserver.Options{}), chartserver.NewRepository(t, chartserver.Options{})
	digests := publish(t, one, "web", "1.0.0", "1.1.0")
	other := two.Publish(t, web(files{"extra": ""}))
	store := New(Options{CacheDir: t.TempDir(), CheckDigests: true})
	var stages sync.WaitGroup
	for range 8 {
		for want, request := range map[string]Request{
			digests["1.0.0"]: {Repo: one.URL, Version: "1.0.0"}, digests["1.1.0"]: {Repo: one.URL, Version: "1.x"}, other: {Repo: two.URL, Version: "1.0.0"},
		} {
			stages.Go(func() {
				request.Name = "web"
				if got := must(store.Fresh().Load(t.Context(), request)); got.Digest != want || got != must(store.Load(t.Context(), request)) {
					t.Errorf("%v: got %s, or a second copy", request, got.Digest)
				}
			})
		}
	}
	stages.Wait()
	check.Equal(t, "requests", []int{len(one.Requests()), len(two.Requests())}, []int{3, 2})
}

func TestUnknownChartOrVersion(t *testing.T) {
	forEachServer(t, func(t *testing.T, server *chartserver.Server) {
		publish(t, server, "web", "1.0.0", "1.1.0", "1.2.0", "1.4.0", "1.5.0", "2.0.0", "3.0.0", "4.0.0")
		publish(t, server, "beta", "1.0.0-rc.1")
		failure := func(name, version string) error {
			return loadError(t, optionsFor(t, server), Request{Repo: server.URL, Name: name, Version: version})
		}
		wantError(t, failure("web", "1.3.0"), "chart web 1.3.0 from "+server.URL, "nearest are 1.1.0, 1.2.0, 1.4.0, 1.5.0, 2.0.0")
		wantError(t, failure("web", ">=9"), "3.0.0, 4.0.0")
		wantError(t, failure("web", "latest"), "neither a version nor a range")
		wantError(t, failure("beta", ""), "only prereleases", "1.0.0-rc.1")
		wantError(t, failure("webb", "1.0.0"), server.URL, "no such chart")
		if !isRegistry(server) {
			wantError(t, failure("webb", ""), `["web" "beta"]`)
		}
	})
	for _, repo := range []string{"stable", "s3://bucket/charts", "https://ci:" + password + "@bad host/", "ci:" + password + "@host", "x?" + password} {
		wantError(t, loadError(t, Options{}, Request{Repo: repo, Name: "web"}), "not a valid https://")
	}
	wantError(t, loadError(t, Options{}, Request{Name: "web"}), "no repo is named")
}

func TestDamagedCacheIsFetchedAgain(t *testing.T) {
	server := chartserver.NewRepository(t, chartserver.Options{})
	digest, options := server.Publish(t, web()), optionsFor(t, server)
	request := Request{Repo: server.URL, Name: "web", Version: "1.0.0"}
	load(t, options, request)
	stored := must(filepath.Glob(filepath.Join(options.CacheDir, "charts", "*", "*")))
	check.Equal(t, "cached files", len(stored), 2)
	abandoned := filepath.Join(write(t, options.CacheDir, files{"charts/partial/1": "half"}), "charts/partial/1")
	check.NoError(t, os.Chtimes(abandoned, time.Time{}, time.Now().Add(-2*abandonedAfter)))
	for _, path := range stored {
		whole := string(must(os.ReadFile(path)))
		for _, damaged := range []string{"", whole[:len(whole)/2], strings.Replace(whole, `"chartName":"web"`, `"chartName":"wob"`, 1) + " "} {
			check.NoError(t, os.WriteFile(path, []byte(damaged), 0o600))
			check.Equal(t, "digest", load(t, options, request).Digest, digest)
			check.Equal(t, "repaired", string(must(os.ReadFile(path))) == whole, true)
		}
	}
	check.Equal(t, "partial files", len(must(os.ReadDir(filepath.Dir(abandoned)))), 0)
}

func TestStoresShareACacheFolder(t *testing.T) {
	server := chartserver.NewRepository(t, chartserver.Options{})
	digest, options := server.Publish(t, web()), optionsFor(t, server)
	var runs sync.WaitGroup
	for range 16 {
		runs.Go(func() {
			if got, err := New(options).Load(t.Context(), Request{Repo: server.URL, Name: "web", Version: "1.0.0"}); err != nil || got.Digest != digest || got.Warnings != nil {
				t.Errorf("got %v, %v", got, err)
			}
		})
	}
	runs.Wait()
}

func TestCacheFolder(t *testing.T) {
	server := chartserver.NewRepository(t, chartserver.Options{})
	server.Publish(t, web())
	request := Request{Repo: server.URL, Name: "web", Version: "1.0.0"}
	for variable, pattern := range map[string]string{"XDG_CACHE_HOME": "rendergate", "TMPDIR": "rendergate-cache-*"} {
		dir := t.TempDir()
		load(t, Options{Getenv: environment(files{variable: dir})}, request)
		folders := must(filepath.Glob(filepath.Join(dir, pattern, "charts", "archives")))
		check.Equal(t, variable, len(folders), 1)
		if variable == "TMPDIR" {
			check.NoError(t, os.Chmod(filepath.Join(folders[0], "..", ".."), 0o777))
			wantError(t, errors.New(load(t, Options{Getenv: environment(files{variable: dir})}, request).Warnings[0]), "not a private folder")
		}
	}
	notAFolder := filepath.Join(write(t, t.TempDir(), files{"file": ""}), "file")
	wantError(t, errors.New(load(t, Options{CacheDir: notAFolder}, request).Warnings[0]), "cannot write to the chart cache")
}

func TestCorruptArchiveIsFetchedAgainOrRefused(t *testing.T) {
	server := chartserver.NewRepository(t, chartserver.Options{})
	digest := server.Publish(t, web())
	var failures atomic.Int64
	server.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		isFailing := strings.HasSuffix(r.URL.Path, ".tgz") && failures.Add(-1) >= 0
		if isFailing {
			_, _ = w.Write(chartserver.Archive(t, web(files{"other": ""})))
		}
		return isFailing
	})
	options, request := optionsFor(t, server), Request{Repo: server.URL, Name: "web", Version: "1.0.0"}
	failures.Store(2)
	wantError(t, loadError(t, options, request), "the index promises "+digest)
	check.Equal(t, "cached", len(must(os.ReadDir(options.CacheDir))), 0)
	failures.Store(1)
	check.Equal(t, "digest", load(t, options, request).Digest, digest)
}

func TestBusyServerIsRetriedWithProgress(t *testing.T) {
	forEachServer(t, func(t *testing.T, server *chartserver.Server) {
		server.Publish(t, web())
		var count, progress atomic.Int64
		server.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
			var isBusy bool
			if isBusy = count.Add(1) <= 3; isBusy {
				w.Header().Set("Retry-After", "0")
				w.WriteHeader(http.StatusTooManyRequests)
			}
			return isBusy
		})
		options := optionsFor(t, server)
		options.Progress = func(name string, done, total int64) {
			if name == "web 1.0.0" && done == total {
				progress.Add(done)
			}
		}
		load(t, options, Request{Repo: server.URL, Name: "web", Version: "1.0.0"})
		check.Equal(t, "bytes reported", int(progress.Load()), len(chartserver.Archive(t, web())))
	})
}

func TestOneStagesDeadlineDoesNotFailAnother(t *testing.T) {
	forEachServer(t, func(t *testing.T, server *chartserver.Server) {
		server.Publish(t, web())
		ctx, cancel := context.WithCancel(t.Context())
		server.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
			cancel()
			<-r.Context().Done()
			return true
		})
		store, request := New(optionsFor(t, server)), Request{Repo: server.URL, Name: "web"}
		_, err := store.Load(ctx, request)
		check.Equal(t, "cancelled", errors.Is(err, context.Canceled), true)
		server.Intercept(nil)
		check.Equal(t, "version", must(store.Load(t.Context(), request)).Version, "1.0.0")
	})
}

func TestSatisfies(t *testing.T) {
	for _, each := range []struct {
		version, constraint string
		want                bool
	}{
		{"1.10.3", "1.10", true}, {"1.1.0", "1.10", false}, {"v1.2.3", "1.2.3", true}, {"1.2.4", "1.2.3", false}, {"1.0.0", "", true},
		{"1.0.0-rc.1", "", false}, {"1.0.0-rc.1", anyVersion, true}, {"1.0.0", "latest", false}, {"1.5.0", ">=1 <2", true},
	} {
		check.Equal(t, each.version+" in "+each.constraint, Satisfies(each.version, each.constraint), each.want)
	}
}
