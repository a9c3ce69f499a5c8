package chartserver

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"testing"

	"sigs.k8s.io/yaml"
)

// Chart gives the files of a small chart, for the caller to change. It renders
// one ConfigMap, named after the release, that holds the chart's version and the
// value "greeting".
func Chart(name, version string) map[string]string {
	return map[string]string{
		"Chart.yaml":  fmt.Sprintf("apiVersion: v2\nname: %s\nversion: %q\n", name, version),
		"values.yaml": "greeting: hello\n",
		"templates/configmap.yaml": `apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-{{ .Chart.Name }}
data:
  version: {{ .Chart.Version | quote }}
  greeting: {{ .Values.greeting | quote }}
`,
	}
}

// Publish serves a chart under the name and version in its Chart.yaml, in place
// of any that was there. It gives the archive's digest, as "sha256:...".
func (s *Server) Publish(t testing.TB, files map[string]string) string {
	t.Helper()
	archive := Archive(t, files)
	if err := s.store.put(metadata(t, files), archive); err != nil {
		t.Fatalf("cannot publish the chart: %v", err)
	}
	return digest(archive)
}

// PublishDir is Publish for all the files in a folder.
func (s *Server) PublishDir(t testing.TB, dir string) string {
	t.Helper()
	files, folder := map[string]string{}, os.DirFS(dir)
	err := fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(folder, name)
		files[name] = string(data)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return s.Publish(t, files)
}

// Archive packs a chart. The same files give the same bytes.
func Archive(t testing.TB, files map[string]string) []byte {
	t.Helper()
	top := fmt.Sprint(metadata(t, files)["name"])
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	entries := tar.NewWriter(zipped)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		headerErr := entries.WriteHeader(&tar.Header{Name: top + "/" + name, Mode: 0o644, Size: int64(len(files[name]))})
		if _, err := entries.Write([]byte(files[name])); headerErr != nil || err != nil {
			t.Fatal(headerErr, err)
		}
	}
	if err := errors.Join(entries.Close(), zipped.Close()); err != nil {
		t.Fatal(err)
	}
	return archive.Bytes()
}

func metadata(t testing.TB, files map[string]string) (fields map[string]any) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(files["Chart.yaml"]), &fields); err != nil || fields["name"] == nil || fields["version"] == nil {
		t.Fatalf("the chart needs a Chart.yaml with a name and a version: %v", err)
	}
	return fields
}

func digest(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }

// Manifest gives the digest that a registry's tag leads to, as "sha256:...".
func (s *Server) Manifest(t testing.TB, name, tag string) string {
	t.Helper()
	answer := httptest.NewRecorder()
	s.store.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/v2/charts/"+name+"/manifests/"+tag, nil))
	if answer.Code != http.StatusOK {
		t.Fatalf("the registry has no %s:%s", name, tag)
	}
	return digest(answer.Body.Bytes())
}
