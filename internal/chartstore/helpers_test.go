package chartstore

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/rendergate/rendergate/internal/source"
	"github.com/rendergate/rendergate/test/chartserver"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/tool"
)

type files = map[string]string

func TestMain(m *testing.M) {
	// Helm's registry client opens Docker's file even when it will not use it.
	if err := os.Setenv("DOCKER_CONFIG", os.DevNull); err != nil {
		panic(err)
	}
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	check.ErrorHiding(t, err, password, parts...)
}

// write takes "-> TARGET" for a link.
func write(t testing.TB, dir string, all files) string {
	t.Helper()
	for name, text := range all {
		path := filepath.Join(dir, name)
		check.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		if target, isLink := strings.CutPrefix(text, "-> "); isLink {
			check.NoError(t, os.Symlink(target, path))
		} else {
			check.NoError(t, os.WriteFile(path, []byte(text), 0o700))
		}
	}
	return dir
}

func merged(sets ...files) files {
	all := files{}
	for _, set := range sets {
		maps.Copy(all, set)
	}
	return all
}

func under(prefix string, all files) files {
	moved := files{}
	for name, text := range all {
		moved[prefix+"/"+name] = text
	}
	return moved
}

// web is a small chart with changes.
func web(changes ...files) files {
	return merged(chartserver.Chart("web", "1.0.0"), merged(changes...))
}

// onDisk puts a chart at web/ in a new root. Names may start with "../".
func onDisk(t testing.TB, all files) Request {
	t.Helper()
	root := must(source.OpenRoot(t.TempDir()))
	return Request{Root: root, Dir: write(t, filepath.Join(root.Dir(), "web"), all)}
}

func environment(sets ...files) func(string) string {
	all := merged(sets...)
	return func(name string) string { return all[name] }
}

func optionsFor(t testing.TB, server *chartserver.Server) Options {
	return Options{CacheDir: t.TempDir(), PlainHTTP: server.CA == "", Getenv: environment(server.Env())}
}

// load also holds Fingerprint to the same answer.
func load(t testing.TB, options Options, request Request) *Chart {
	t.Helper()
	store := New(options)
	full, err := store.Load(t.Context(), request)
	check.NoError(t, err)
	brief, err := store.Fresh().Fingerprint(t.Context(), request)
	check.NoError(t, err)
	facts := func(c *Chart) []any {
		return []any{c.Name, c.Version, c.Digest, c.ExactDigest, c.Files, c.Dirs, c.Pulled}
	}
	check.Equal(t, "fingerprint", facts(brief), facts(full))
	check.Equal(t, "fingerprint's chart", brief.Helm == nil, true)
	return full
}

func loadError(t testing.TB, options Options, request Request) error {
	t.Helper()
	_, err := New(options).Load(t.Context(), request)
	return err
}

func sameChart(t testing.TB, got, want *chart.Chart) {
	t.Helper()
	fields := func(c *chart.Chart) map[string]any {
		return map[string]any{
			"path": c.ChartFullPath(), "metadata": c.Metadata, "lock": c.Lock, "values": c.Values, "schema": string(c.Schema),
			"templates": listing(c.Templates), "files": listing(c.Files), "subcharts": len(c.Dependencies()),
		}
	}
	wanted := fields(want)
	for name, value := range fields(got) {
		check.Equal(t, want.Name()+" "+name, value, wanted[name])
	}
	sorted := func(c *chart.Chart) []*chart.Chart {
		return slices.SortedFunc(slices.Values(c.Dependencies()), func(a, b *chart.Chart) int {
			return strings.Compare(a.Name()+a.Metadata.Version, b.Name()+b.Metadata.Version)
		})
	}
	for i, sub := range sorted(want) {
		sameChart(t, sorted(got)[i], sub)
	}
}

func listing(all []*chart.File) (lines []string) {
	for _, file := range all {
		lines = append(lines, file.Name+" "+source.Digest(file.Data)[7:15])
	}
	return lines
}

// helm runs the real program with a home of the test's own.
func helm(t testing.TB, home string, arguments ...string) {
	t.Helper()
	command := exec.CommandContext(t.Context(), tool.Path(t, "helm"), arguments...)
	command.Env, command.Dir = []string{"HOME=" + home}, home
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("helm %s: %v\n%s", arguments[0], err, output)
	}
}

const password = "s3cr3t-pa55"

type serverKind struct {
	name  string
	start func(testing.TB, chartserver.Options) *chartserver.Server
}

// forEachServer runs a test against a repository and against a registry with
// either kind of login, all with TLS.
func forEachServer(t *testing.T, test func(*testing.T, *chartserver.Server)) {
	for _, kind := range []serverKind{{"repository", chartserver.NewRepository}, {"registry", chartserver.NewRegistry}, {"tokens", chartserver.NewRegistry}} {
		t.Run(kind.name, func(t *testing.T) {
			t.Parallel()
			test(t, kind.start(t, chartserver.Options{Username: "ci", Password: password, TLS: true, Tokens: kind.name == "tokens"}))
		})
	}
}

func publish(t testing.TB, server *chartserver.Server, name string, versions ...string) map[string]string {
	t.Helper()
	digests := map[string]string{}
	for _, version := range versions {
		digests[version] = server.Publish(t, chartserver.Chart(name, version))
	}
	return digests
}

func isRegistry(server *chartserver.Server) bool { return strings.HasPrefix(server.URL, "oci://") }
