package chartstore

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/repo"
	"sigs.k8s.io/yaml"

	"github.com/rendergate/rendergate/test/chartserver"
	"github.com/rendergate/rendergate/test/check"
)

const usualIndex = `apiVersion: v1
entries:
  db: []
  web:
  - annotations:
      changes: |
        - version: 9.0.0
        version: 9.0.0
    dependencies:
    - name: db
      version: 8.0.0
    name: web
    urls:
    - a.tgz
    version: 1.2.0
  # A comment.

  - version: "1.10"
    name: web
    urls: [b.tgz]
  - {name: web, version: 1.3.0, urls: [c.tgz]}
  - name: web
    type: invalid
    version: 1.4.0
  - name: web
    urls: [d.tgz]
    version: v2.0.0-rc.1 # Not final.
generated: "2024-01-01T00:00:00Z"
`

func indexLayouts() map[string]string {
	deeper := strings.NewReplacer("\n  -", "\n    -", "\n    ", "\n      ").Replace(usualIndex)
	return map[string]string{
		"usual":   usualIndex,
		"windows": byteOrderMark + "---\r\n" + strings.ReplaceAll(usualIndex, "\n", "\r\n"),
		"deeper":  deeper,
		"anchors": strings.NewReplacer("urls: [b.tgz]", "urls: &b [b.tgz]", "urls: [d.tgz]", "urls: *b").Replace(usualIndex),
		"json":    string(must(yaml.YAMLToJSON([]byte(usualIndex)))),
	}
}

func TestIndexPicksWhatHelmPicks(t *testing.T) {
	for name, text := range indexLayouts() {
		reference := must(repo.LoadIndexFile(filepath.Join(write(t, t.TempDir(), files{"index.yaml": text}), "index.yaml")))
		ours := newIndex([]byte(text))
		check.Equal(t, name+" is sliced", ours.sliced != nil, name != "json")
		for _, constraint := range []string{"", "1.2.0", "v1.2.0", "1.10", "<1.10", "1.4.0", "8.0.0", "9.0.0", "2.0.0-rc.1", anyVersion} {
			var want *listedChart
			if picked, err := reference.Get("web", constraint); err == nil {
				check.NoError(t, yaml.Unmarshal(must(yaml.Marshal(picked)), &want))
			}
			got, _ := ours.find("web", constraint)
			check.Equal(t, name+" "+constraint, got, want)
		}
	}
	_, err := newIndex([]byte("<html>Sign in</html>")).find("web", "")
	wantError(t, err, "not a chart repository's index")
	_, err = newIndex([]byte(strings.Replace(usualIndex, "[b.tgz]", "b.tgz", 1))).find("web", "")
	wantError(t, err, "malformed entry")
}

// FuzzIndex holds the shortcut to the whole parser, on what that parser would
// write back: any index, in the layout that servers use.
func FuzzIndex(f *testing.F) {
	for _, text := range indexLayouts() {
		f.Add(text, "^1")
	}
	f.Add("entries: {web: [{name: web, version: 1.0.0}]}", "1")
	f.Fuzz(func(t *testing.T, text, constraint string) {
		_, _ = newIndex([]byte(text)).find("web", constraint)
		var parsed repo.IndexFile
		if yaml.Unmarshal([]byte(text), &parsed) != nil {
			return
		}
		written, err := yaml.Marshal(parsed)
		if err != nil {
			return
		}
		quick, slow := newIndex(written), newIndex(written)
		slow.sliced = nil
		got, _ := quick.find("web", constraint)
		want, _ := slow.find("web", constraint)
		check.Equal(t, "entry", got, want)
	})
}

func TestReferencesResolveAsInHelm(t *testing.T) {
	for _, base := range []string{"https://h", "https://h/a/b", "https://h/a%2Fb?token=1"} {
		for _, reference := range []string{"index.yaml", "c/x.tgz", "../x.tgz", "/x.tgz", "//other/x.tgz", "x.tgz?v=2", "http://other/x.tgz?v=2", "x%2By.tgz"} {
			check.Equal(t, base+" "+reference, must(resolveReference(*must(url.Parse(base)), reference)), must(repo.ResolveReferenceURL(base, reference)))
		}
	}
}

// FuzzArchive varies the tar stream, since gzip's checksum would stop most inputs.
func FuzzArchive(f *testing.F) {
	for _, name := range []string{"a/b", "../x", "/x", `a\b`, "c:/x", "./a//b", strings.Repeat("long/", 40) + "x"} {
		f.Add(must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(chartserver.Archive(f, web(files{name: byteOrderMark + "x"}))))))))
	}
	f.Fuzz(func(t *testing.T, stream []byte) {
		var archive bytes.Buffer
		zipped := must(gzip.NewWriterLevel(&archive, gzip.NoCompression))
		must(zipped.Write(stream))
		check.NoError(t, zipped.Close())
		got, _, err := unpack("web.tgz", archive.Bytes(), "")
		want, helmErr := loader.LoadArchiveFiles(&archive)
		check.Equal(t, fmt.Sprint("refused: ", err, helmErr), err != nil, helmErr != nil)
		check.Equal(t, "files", len(got), len(want))
		for i, file := range want {
			check.Equal(t, "file", []string{got[i].name, string(got[i].data())}, []string{file.Name, string(file.Data)})
		}
		_, _ = new(parser).parse("web.tgz", got, 0)
		_, _ = asFolder("web.tgz", got)
	})
}

func TestArchiveWithAWrongChecksumIsRefused(t *testing.T) {
	archive := chartserver.Archive(t, web())
	_, _, err := unpack("web.tgz", append(bytes.Clone(archive), make([]byte, 512)...), "")
	check.NoError(t, err)
	archive[len(archive)-6]++
	_, _, err = unpack("web.tgz", archive, "")
	wantError(t, err, "checksum")
}

func TestOverlongPathIsRefused(t *testing.T) {
	_, err := asFolder("web.tgz", []file{{strings.Repeat("a/", maxPath), new(content)}})
	wantError(t, err, "too long to unpack")
}

func FuzzDockerConfig(f *testing.F) {
	f.Add(dockerJSON("charts.example.com"))
	f.Fuzz(func(t *testing.T, text string) {
		logins, err := environmentLogins(environment(files{credentialsVariable: text}))
		if err == nil && strings.TrimSpace(text) != "" && len(logins) == 0 {
			t.Fatal("the setting was ignored in silence")
		}
	})
}

// BenchmarkLoad measures a generated chart, or the one in RENDERGATE_BENCH_CHART.
func BenchmarkLoad(b *testing.B) {
	all := web()
	for i := range 300 {
		all[fmt.Sprintf("templates/t%d.yaml", i)] = strings.Repeat(all["templates/configmap.yaml"], 40)
		all["values.yaml"] += fmt.Sprintf("# About part %d.\npart%[1]d: {enabled: true, replicas: 2, image: {tag: v1}}\n", i)
	}
	request := onDisk(b, all)
	if dir := os.Getenv("RENDERGATE_BENCH_CHART"); dir != "" {
		check.NoError(b, os.RemoveAll(request.Dir))
		check.NoError(b, os.CopyFS(request.Dir, os.DirFS(dir)))
	}
	server := chartserver.NewRepository(b, chartserver.Options{})
	options := optionsFor(b, server)
	store := New(options)
	local := must(store.Load(b.Context(), request))
	sameChart(b, local.Helm, must(loader.LoadDir(request.Dir)))
	packaged := files{}
	for _, file := range must(loader.LoadDir(request.Dir)).Raw {
		packaged[file.Name] = string(file.Data)
	}
	server.Publish(b, packaged)
	remote := Request{Repo: server.URL, Name: local.Name, Version: local.Version}
	load(b, options, remote)
	server.Close()

	measure := func(name string, work func()) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				work()
			}
		})
	}
	measure("helm", func() { must(loader.LoadDir(request.Dir)) })
	archive := chartserver.Archive(b, packaged)
	measure("unpack-helm", func() { must(loader.LoadArchiveFiles(bytes.NewReader(archive))) })
	measure("unpack", func() {
		_, _, err := unpack("chart.tgz", archive, "")
		check.NoError(b, err)
	})
	measure("folder", func() { must(New(options).Load(b.Context(), request)) })
	measure("cached", func() { must(New(options).Load(b.Context(), remote)) })
	measure("fresh", func() { must(store.Fresh().Load(b.Context(), request)) })
	measure("fingerprint-folder", func() { must(New(options).Fingerprint(b.Context(), request)) })
	measure("fingerprint-cached", func() { must(New(options).Fingerprint(b.Context(), remote)) })
}

// BenchmarkIndex picks one version from an index of 30 MB.
func BenchmarkIndex(b *testing.B) {
	text := []byte("apiVersion: v1\nentries:\n")
	for chart := range 100 {
		text = fmt.Appendf(text, "  chart%d:\n", chart)
		for version := range 300 {
			text = fmt.Appendf(text, "  - keywords:\n%s    name: chart%d\n    urls: [a.tgz]\n    version: 1.%d.0\n", strings.Repeat("    - a keyword of usual length\n", 30), chart, version)
		}
	}
	path := filepath.Join(write(b, b.TempDir(), files{"index.yaml": string(text)}), "index.yaml")
	b.Run("helm", func(b *testing.B) {
		for b.Loop() {
			must(must(repo.LoadIndexFile(path)).Get("chart50", "^1"))
		}
	})
	b.Run("sliced", func(b *testing.B) {
		for b.Loop() {
			must(newIndex(text).find("chart50", "^1"))
		}
	})
}
