package chartstore

import (
	"path/filepath"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
)

// WithFile gives a copy of a chart from disk in which .Files has other content for
// one path. A file of that name in a subchart changes too. Digests stay as they are.
func (c *Chart) WithFile(path string, data []byte) *Chart {
	changed := *c
	changed.Helm = withFile(c.Helm, filepath.ToSlash(path), data)
	return &changed
}

func withFile(original *chart.Chart, path string, data []byte) *chart.Chart {
	changed := *original
	changed.Files = slices.Clone(original.Files)
	for i, file := range changed.Files {
		if strings.HasSuffix(path, "/"+file.Name) {
			changed.Files[i] = &chart.File{Name: file.Name, Data: data}
		}
	}
	changed.SetDependencies()
	for _, subchart := range original.Dependencies() {
		changed.AddDependency(withFile(subchart, path, data))
	}
	return &changed
}
