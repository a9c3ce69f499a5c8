package chartstore

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"

	"github.com/rendergate/rendergate/test/chartserver"
	"github.com/rendergate/rendergate/test/check"
)

func needing(name string, dependencies ...string) files {
	all := chartserver.Chart(name, "1.0.0")
	all["Chart.yaml"] += "dependencies:\n"
	for _, dependency := range dependencies {
		all["Chart.yaml"] += "- {" + dependency + "}\n"
	}
	return all
}

func family(c *chart.Chart) map[string]bool {
	members := map[string]bool{c.ChartFullPath() + " " + c.Metadata.Version: true}
	for _, sub := range c.Dependencies() {
		for member := range family(sub) {
			members[member] = true
		}
	}
	return members
}

func TestDependenciesFollowTheLockThatHelmWrote(t *testing.T) {
	repository, registry := chartserver.NewRepository(t, chartserver.Options{}), chartserver.NewRegistry(t, chartserver.Options{})
	publish(t, repository, "db", "1.0.0", "2.0.0")
	publish(t, repository, "queue", "1.0.0")
	publish(t, registry, "cache", "1.0.0")
	all := merged(under("../common", chartserver.Chart("common", "0.1.0")), under("charts/own", chartserver.Chart("own", "1.0.0")), needing("web",
		"name: db, version: ^1, repository: "+repository.URL,
		"name: db, alias: same, version: ^1, condition: same.enabled, repository: "+repository.URL,
		"name: db, alias: newer, version: '>=2', repository: "+repository.URL,
		"name: queue, version: 1.x, repository: '@ours'",
		"name: cache, version: ~1, repository: "+registry.URL,
		"name: common, version: '*', repository: file://../common",
		"name: own, version: 1.0.0",
	))
	built, home := onDisk(t, all), t.TempDir()
	helm(t, home, "repo", "add", "ours", repository.URL)
	helm(t, home, "dependency", "update", "--plain-http", built.Dir)
	want := family(must(loader.LoadDir(built.Dir)))
	check.Equal(t, "charts that Helm added", len(want), 7)

	options := Options{CacheDir: t.TempDir(), PlainHTTP: true, Getenv: environment(files{"HOME": home})}
	unlocked := onDisk(t, all)
	first := load(t, options, unlocked)
	check.Equal(t, "with no lock", family(first.Helm), want)
	check.Equal(t, "pulled", len(first.Pulled), 4)
	check.Equal(t, "folders", first.Dirs, []string{unlocked.Dir, filepath.Join(unlocked.Root.Dir(), "common")})
	check.Equal(t, "file:// is read", first.Files[filepath.Join(first.Dirs[1], "values.yaml")] != "", true)

	publish(t, repository, "db", "1.1.0")
	publish(t, registry, "cache", "1.0.1")
	newer := load(t, options, unlocked)
	check.Equal(t, "ranges move on", family(newer.Helm)["web/charts/db 1.1.0"] && newer.Digest != first.Digest, true)
	unlocked.Pins = first.Pulled
	check.Equal(t, "with pins", load(t, options, unlocked).Digest, first.Digest)

	all["Chart.lock"] = string(must(os.ReadFile(filepath.Join(built.Dir, "Chart.lock"))))
	check.Equal(t, "with the lock", family(load(t, options, onDisk(t, all)).Helm), want)
	repository.Close()
	options.Getenv = nil
	check.Equal(t, "with no home and no network", family(load(t, options, onDisk(t, all)).Helm), want)
	check.Equal(t, "vendored", load(t, options, built).Pulled, []Resolved(nil))

	all["Chart.yaml"] += "- {name: more, version: 1.0.0, repository: " + registry.URL + "}\n"
	wantError(t, loadError(t, options, onDisk(t, all)), "web/Chart.lock is out of step")
}

func TestDependenciesOfDependencies(t *testing.T) {
	server := chartserver.NewRepository(t, chartserver.Options{})
	publish(t, server, "db", "1.0.0")
	digest := server.Publish(t, needing("api", "name: db, repository: "+server.URL))
	pulled := load(t, optionsFor(t, server), Request{Repo: server.URL, Name: "api"})
	check.Equal(t, "pulled", []any{pulled.Digest, len(pulled.Pulled)}, []any{digest, 2})

	request := onDisk(t, merged(needing("web", "name: common, repository: file://../common"), under("../common", needing("common", "name: api, repository: "+server.URL))))
	store := New(optionsFor(t, server))
	check.Equal(t, "innermost", family(must(store.Load(t.Context(), request)).Helm)["web/charts/common/charts/api/charts/db 1.0.0"], true)
	write(t, request.Dir, files{"../common/values.yaml": "greeting: changed"})
	check.Equal(t, "read again", must(store.Fresh().Load(t.Context(), request)).Helm.Dependencies()[0].Values["greeting"], "changed")

	server.Publish(t, needing("api", "name: web, repository: file://"+request.Dir))
	wantError(t, loadError(t, optionsFor(t, server), Request{Root: request.Root, Repo: server.URL, Name: "api"}), "package the chart with its dependencies")
}

func TestBadDependencies(t *testing.T) {
	outside := write(t, t.TempDir(), chartserver.Chart("db", "1.0.0"))
	for want, dependency := range map[string]string{
		"names no repository":           "name: db",
		`no repository is named "ours"`: "name: db, repository: '@ours'",
		"leads outside the root":        "name: db, repository: file://" + outside,
		"cannot open the chart folder":  "name: db, repository: file://../gone",
		"has version 1.0.0, not ^2":     "name: db, version: ^2, repository: file://../db",
		"holds the chart db":            "name: other, repository: file://../db",
		"circle: web -> web":            "name: web, repository: file://.",
	} {
		request := onDisk(t, merged(needing("web", dependency), under("../db", chartserver.Chart("db", "1.0.0"))))
		wantError(t, loadError(t, Options{}, request), "web: dependency ", want)
	}

	// Each level doubles the charts below it.
	doubling := merged(needing("web", "name: c0, repository: file://../c0"), under("../c12", chartserver.Chart("c12", "1.0.0")))
	for i := range 12 {
		next := fmt.Sprintf("name: c%d, repository: file://../c%[1]d", i+1)
		doubling = merged(doubling, under(fmt.Sprint("../c", i), needing(fmt.Sprint("c", i), next, next+"/, alias: again")))
	}
	wantError(t, loadError(t, Options{}, onDisk(t, doubling)), "more than 500 dependencies")
}
