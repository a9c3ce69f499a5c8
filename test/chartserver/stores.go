package chartserver

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"

	"github.com/google/go-containerregistry/pkg/registry"
	"sigs.k8s.io/yaml"
)

type repository struct {
	mutex sync.Mutex
	// Both are by file name.
	entries map[string]map[string]any
	files   map[string][]byte
}

func (r *repository) put(metadata map[string]any, archive []byte) error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.files == nil {
		r.entries, r.files = map[string]map[string]any{}, map[string][]byte{}
	}
	name := fmt.Sprintf("%v-%v.tgz", metadata["name"], metadata["version"])
	metadata["urls"], metadata["digest"] = []string{name}, strings.TrimPrefix(digest(archive), "sha256:")
	r.entries[name], r.files[name] = metadata, archive
	return nil
}

func (r *repository) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	data := r.file(strings.TrimPrefix(request.URL.Path, "/charts/"))
	if data == nil {
		http.NotFound(w, request)
		return
	}
	w.Header().Set("Content-Length", fmt.Sprint(len(data)))
	_, _ = w.Write(data)
}

func (r *repository) file(name string) []byte {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if name != "index.yaml" {
		return r.files[name]
	}
	byChart := map[string][]any{}
	for _, file := range slices.Sorted(maps.Keys(r.entries)) {
		chart := fmt.Sprint(r.entries[file]["name"])
		byChart[chart] = append(byChart[chart], r.entries[file])
	}
	index, _ := yaml.Marshal(map[string]any{"apiVersion": "v1", "entries": byChart})
	return index
}

type ociRegistry struct{ http.Handler }

func newRegistry() ociRegistry {
	return ociRegistry{registry.New(registry.Logger(log.New(io.Discard, "", 0)))}
}

// put pushes as `helm push` does, past the login and the request log.
func (r ociRegistry) put(metadata map[string]any, archive []byte) error {
	const manifestType = "application/vnd.oci.image.manifest.v1+json"
	config, err := json.Marshal(metadata)
	if err != nil {
		return err
	}
	describe := func(mediaType string, blob []byte) map[string]any {
		return map[string]any{"mediaType": mediaType, "digest": digest(blob), "size": len(blob)}
	}
	manifest, err := json.Marshal(map[string]any{
		"schemaVersion": 2,
		"mediaType":     manifestType,
		"config":        describe("application/vnd.cncf.helm.config.v1+json", config),
		"layers":        []any{describe("application/vnd.cncf.helm.chart.content.v1.tar+gzip", archive)},
	})
	if err != nil {
		return err
	}
	base := fmt.Sprintf("/v2/charts/%v", metadata["name"])
	for _, blob := range [][]byte{config, archive} {
		if err := r.send(http.MethodPost, base+"/blobs/uploads/?digest="+digest(blob), "application/octet-stream", blob); err != nil {
			return err
		}
	}
	return r.send(http.MethodPut, base+"/manifests/"+strings.ReplaceAll(fmt.Sprint(metadata["version"]), "+", "_"), manifestType, manifest)
}

func (r ociRegistry) send(method, path, mediaType string, body []byte) error {
	request, answer := httptest.NewRequest(method, path, bytes.NewReader(body)), httptest.NewRecorder()
	request.Header.Set("Content-Type", mediaType)
	r.ServeHTTP(answer, request)
	if answer.Code != http.StatusCreated {
		return fmt.Errorf("%s %s: %d %s", method, path, answer.Code, answer.Body)
	}
	return nil
}
