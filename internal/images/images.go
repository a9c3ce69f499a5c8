// Package images finds the container images that manifests name.
package images

import (
	"bytes"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/object"
)

// Use is one field that names an image.
type Use struct {
	Path      diff.Path
	Reference string
}

// MayBeIn is a quick test of a manifest's text, which spares most of them a parse.
func MayBeIn(text []byte) bool {
	return bytes.Contains(text, []byte("image:")) || bytes.Contains(text, []byte(`image"`))
}

// In takes each field called image for one, so that it also finds those of custom resources.
func In(o *object.Object) []Use {
	holdsOnlyData := o.IsCRD() || o.IsSecret() || (o.Group == "" && o.Kind == "ConfigMap")
	if holdsOnlyData || !MayBeIn(o.YAML) {
		return nil
	}
	var uses []Use
	diff.Leaves(o.Fields(), func(path diff.Path, value any) {
		if text, _ := value.(string); isImageField(path) && text != "" && !strings.ContainsAny(text, " \n") {
			uses = append(uses, Use{Path: slices.Clone(path), Reference: text})
		}
	})
	return uses
}

func isImageField(path diff.Path) bool {
	if len(path) < 2 {
		return false
	}
	parent, key := path[len(path)-2].Key, path[len(path)-1].Key
	isOwnText := parent == "labels" || parent == "annotations" || parent == "matchLabels" || parent == "selector"
	return (key == "image" && !isOwnText) || (parent == "image" && key == "reference")
}

// Name gives a reference without its tag and its digest.
func Name(reference string) string {
	name, _, _ := strings.Cut(reference, "@")
	if colon := strings.LastIndexByte(name, ':'); colon > strings.LastIndexByte(name, '/') {
		return name[:colon]
	}
	return name
}
