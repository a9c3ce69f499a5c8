package chartstore

import (
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"helm.sh/helm/v3/pkg/chart/loader"

	"github.com/rendergate/rendergate/internal/source"
	"github.com/rendergate/rendergate/test/chartserver"
	"github.com/rendergate/rendergate/test/check"
)

// likeHelm loads a folder both ways.
func likeHelm(t *testing.T, request Request) (isLoaded bool) {
	t.Helper()
	defer log.SetOutput(log.Writer())
	log.SetOutput(io.Discard)
	want, helmErr := loader.LoadDir(request.Dir)
	if helmErr != nil {
		if loadError(t, Options{}, request) == nil {
			t.Fatalf("loaded a chart that Helm refuses: %v", helmErr)
		}
		return false
	}
	sameChart(t, load(t, Options{}, request).Helm, want)
	return true
}

func TestFolderLoadsAsInHelm(t *testing.T) {
	db := chartserver.Chart("db", "2.0.0")
	packed := string(chartserver.Archive(t, merged(db, under("charts/inner", chartserver.Chart("inner", "0.1.0")))))
	for name, changes := range map[string]files{
		"plain":            {},
		"byte order marks": {"values.yaml": byteOrderMark + "a: 1\r\n", "files/x": byteOrderMark + "x", ".helmignore": byteOrderMark + "y\r\n", "y": ""},
		"order":            {"a/b": "", "a.b": "", "a-b/c": "", "B": "", "crds/z.yaml": "", "templates/.hidden": "", "templates/sub/.kept": ""},
		"ignore":           {".helmignore": "*.bak\nci/\n/top\ndocs/*.md\n.helmignore\n", "a.bak": "", "ci/x": "", "d/ci": "", "top": "", "d/top": "", "docs/a.md": ""},
		"negation":         {".helmignore": "!*.yaml\n", "notes.txt": ""},
		"late bad pattern": {".helmignore": "x*[\n", "x1": ""},
		"subcharts":        merged(under("charts/a", chartserver.Chart("a", "1.0.0")), files{"charts/db-2.0.0.tgz": packed, "charts/db.prov": "", "charts/_off/x": "", "charts/.gitkeep": ""}),
		"links":            {"../shared/t.tpl": "x", "templates/_t.tpl": "-> ../../shared/t.tpl", "more": "-> ../shared", "same": "-> values.yaml"},
		"v1":               merged(under("charts/db", db), files{"Chart.yaml": "name: web\nversion: 1.10\n", "requirements.yaml": "dependencies: [{name: db}]", "requirements.lock": "digest: x"}),
		"v2 requirements":  {"requirements.yaml": "dependencies: []", "requirements.lock": "", "values.schema.json": "{}"},
		"empty values":     {"values.yaml": "# nothing\n"},
		"odd values":       {"values.yaml": "a: &a {1: y, big: 12345678901234567890, t: 2001-01-01, o: 0o7}\nb: {<<: *a, c: !!binary /w==}\n"},
	} {
		t.Run(name, func(t *testing.T) { check.Equal(t, "loaded", likeHelm(t, onDisk(t, web(changes))), true) })
	}
}

func TestRandomFoldersLoadAsInHelm(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	loaded := 0
	for range 150 {
		all := web(under("charts/db", chartserver.Chart("db", "1.0.0")))
		for range 8 {
			all[pick("", "templates/", "ci/", "a/ci/", "charts/db/", "charts/db/templates/", "charts/_x/")+pick("x.md", ".x", "é y.txt", "z.prov", "values.yaml")] = pick("", "a: 1\r\n", byteOrderMark+"b: 2")
		}
		for range 3 {
			all[".helmignore"] += pick("*.md", "ci/", "/ci", ".*", "charts/*/x.md", "templates/", "#c", "db", "?.prov", "a/ci", "!*", "Chart.yaml", "x*[") + "\n"
		}
		if likeHelm(t, onDisk(t, all)) {
			loaded++
		}
	}
	if loaded < 75 {
		t.Fatalf("only %d charts were compared", loaded)
	}
}

func TestBadFolderNamesTheCause(t *testing.T) {
	outside := write(t, t.TempDir(), files{"secret": password})
	bomb := "a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a,", 70) + "]\n"
	for want, changes := range map[string]files{
		"web/values.yaml:2: invalid YAML: indented with":        {"values.yaml": "a:\n\tb: 1\n"},
		"web/values.yaml:1: values must be a map":               {"values.yaml": "- " + password},
		"web/values.yaml:1: aliases expand":                     {"values.yaml": bomb},
		`web/Chart.yaml:3: chart.metadata.version "${V}" is in`: {"Chart.yaml": "apiVersion: v2\nname: web\nversion: ${V}\n"},
		"web/Chart.yaml:1: chart.metadata.version is required":  {"Chart.yaml": "name: web\n"},
		"web/Chart.yaml:3: cannot unmarshal string":             {"Chart.yaml": "name: web\nversion: 1.0.0\nkeywords: x\n"},
		"web is a library chart":                                {"Chart.yaml": "name: web\nversion: 1.0.0\ntype: library\n"},
		"web/.helmignore:2: double-star":                        {".helmignore": "a\n**/b\n"},
		"web/charts/db has chart.yml where":                     {"charts/db/chart.yml": ""},
		"web/charts/README.md is not a chart":                   {"charts/README.md": ""},
		"web/charts/db.tgz is not a sound chart archive":        {"charts/db.tgz": "text"},
		"web/charts/db.tgz is a Git LFS pointer":                {"charts/db.tgz": "version https://git-lfs.github.com/spec/v1\n"},
		"web/big is larger than Helm 3's limit of 5 MiB":        {"big": strings.Repeat("x", 5<<20+1)},
		"web/leak leads outside the root":                       {"leak": "-> " + filepath.Join(outside, "secret")},
		"web/files leads outside the root":                      {"files": "-> " + outside},
		"web/.helmignore leads outside the root":                {".helmignore": "-> " + filepath.Join(outside, "secret")},
		"web/a/loop links to a folder that holds it":            {"a/loop": "-> .."},
		"cannot read web/gone":                                  {"gone": "-> nowhere"},
	} {
		t.Run(want, func(t *testing.T) { wantError(t, loadError(t, Options{}, onDisk(t, web(changes))), want) })
	}
	request := onDisk(t, web(files{"leak": "-> " + outside, ".helmignore": "leak/"}))
	load(t, Options{}, request)
	request.Dir = write(t, t.TempDir(), web())
	if _, isOutside := errors.AsType[*source.OutsideError](loadError(t, Options{}, request)); !isOutside {
		t.Fatal("loaded a chart outside the root")
	}
}

func TestArchivesInArchivesAreBounded(t *testing.T) {
	nested := web()
	for range maxNesting + 1 {
		nested = web(files{"charts/web.tgz": string(chartserver.Archive(t, nested))})
	}
	wantError(t, loadError(t, Options{}, onDisk(t, nested)), "nested more than 32 deep")

	large := string(chartserver.Archive(t, web(files{"zeros": string(make([]byte, 5<<20))})))
	many := files{}
	for i := range maxNestedBytes>>20/5 + 1 {
		many[fmt.Sprintf("charts/%d.tgz", i)] = large
	}
	wantError(t, loadError(t, Options{}, onDisk(t, web(many))), "more than 256 MiB together")
}

func TestWarnings(t *testing.T) {
	all := merged(under("charts/db", chartserver.Chart("db", "1.0.0")), files{
		"Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.0\ndeprecated: true\ndependencies: [{name: db, version: ^2}]\n",
		"values.yml": "a: 1",
	})
	check.Equal(t, "warnings", load(t, Options{}, onDisk(t, all)).Warnings, []string{
		"web asks for db ^2, but charts/ holds 1.0.0, which is used; run `helm dependency update`",
		"Helm does not read web/values.yml; name it values.yaml if it holds the chart's defaults",
		"chart web 1.0.0 is deprecated",
	})
}

func TestDigestFollowsNamesAndContentButNotLineEnds(t *testing.T) {
	of := func(changes files) *Chart { return load(t, Options{}, onDisk(t, web(changes))) }
	plain, windows := of(files{"a": "x\ny\n"}), of(files{"a": "x\r\ny\r\n"})
	check.Equal(t, "digest", windows.Digest, plain.Digest)
	check.Equal(t, "file's digest", windows.Files[filepath.Join(windows.Dirs[0], "a")], source.Digest([]byte("x\ny\n")))
	check.Equal(t, "what templates see", string(windows.Helm.Files[0].Data), "x\r\ny\r\n")
	seen := map[string]bool{plain.Digest: true}
	for _, digest := range []string{
		windows.ExactDigest, of(files{"b": "x\ny\n"}).Digest, of(files{"a": "x\n"}).Digest, of(files{"a": "\x00\n"}).Digest, of(files{"a": "\x00\r\n"}).Digest,
	} {
		check.Equal(t, "digest seen before", seen[digest], false)
		seen[digest] = true
	}
}

func TestFilesListsAllThatWasRead(t *testing.T) {
	request := onDisk(t, files{
		"Chart.yaml": web()["Chart.yaml"], ".helmignore": ".helmignore\nskipped", "skipped": "", "../shared/x": "x", "linked": "-> ../shared",
	})
	loaded, got := load(t, Options{}, request), map[string]bool{}
	for path := range loaded.Files {
		got[request.Root.Rel(path)] = true
	}
	check.Equal(t, "files", got, map[string]bool{"web/Chart.yaml": true, "web/.helmignore": true, "web/linked/x": true, "shared/x": true})
	check.Equal(t, "folders", loaded.Dirs, []string{request.Dir, filepath.Join(request.Root.Dir(), "shared")})
}

func TestStagesShareAChartUntilAFreshStoreSeesAChange(t *testing.T) {
	request, store := onDisk(t, web(files{"a": "x\n", ".helmignore": "*.bak", "same": "-> values.yaml", "large": strings.Repeat("x", 1<<17)})), New(Options{})
	results := make([]*Chart, 12)
	var stages sync.WaitGroup
	for i := range results {
		stages.Go(func() { results[i] = must(store.Load(t.Context(), request)) })
	}
	stages.Wait()
	last := results[0]
	check.Equal(t, "unchanged", must(store.Fresh().Load(t.Context(), request)) == last, true)
	for _, each := range results {
		check.Equal(t, "same pointer", each == last, true)
	}
	check.Equal(t, "defaults", string(last.DefaultValues), "greeting: hello\n")
	for _, change := range []func(){
		func() { write(t, request.Dir, files{"a": "y\n"}) },
		func() { write(t, request.Dir, files{"a": "y\r\n"}) },
		func() { write(t, request.Dir, files{"b": ""}) },
		func() { write(t, request.Dir, files{"large": strings.Repeat("x", 1<<17-1) + "y"}) },
		func() { check.NoError(t, os.Remove(filepath.Join(request.Dir, "a"))) },
	} {
		change()
		fresh := must(store.Fresh().Load(t.Context(), request))
		sameChart(t, fresh.Helm, must(loader.LoadDir(request.Dir)))
		check.Equal(t, "digest is new", fresh.ExactDigest != last.ExactDigest, true)
		check.Equal(t, "first store keeps its chart", must(store.Load(t.Context(), request)) == results[0], true)
		last = fresh
	}
}
