package stage

import (
	"context"
	"errors"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/git"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/output"
	"github.com/rendergate/rendergate/internal/pipeline"
	"github.com/rendergate/rendergate/internal/source"
)

// Ignored gives the files that the stage read from a work tree and that git ignores.
func (s *Stage) Ignored(ctx context.Context) ([]pipeline.IgnoredFile, error) {
	w, target := s.Request.Pass.Workspace, s.Request.Target
	if s.loading.Root.Dir() != target.Root.Dir() || w.Options.Service.SourceRepo != "" {
		return nil, nil // They are from a commit.
	}
	checkout, err := w.SourceCheckout(target)
	if errors.Is(err, git.ErrNoCheckout) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	root, err := checkout.Rel(target.Root.Dir())
	if err != nil {
		return nil, err
	}
	paths, err := checkout.Ignored(ctx, s.filesFrom(root))
	if err != nil {
		return nil, err
	}
	ignored := map[string]bool{}
	for _, file := range paths {
		ignored[output.Within(root, file)] = true
	}
	var files []pipeline.IgnoredFile
	for _, name := range slices.Sorted(maps.Keys(ignored)) {
		use := s.Source.Uses[name]
		if use == inputs.InChart && isInDownloadedChart(name, ignored) {
			continue
		}
		text, err := target.Root.ReadFile(filepath.Join(target.Root.Dir(), filepath.FromSlash(name)), source.MaxOutput)
		if err == nil && use == inputs.AsYAML {
			text, err = source.Text(name, text)
		}
		if err != nil {
			return nil, err
		}
		files = append(files, pipeline.IgnoredFile{Name: name, Text: string(text), Use: use})
	}
	return files, nil
}

// isInDownloadedChart reports whether a chart's file is ignored along with its whole chart.
// Teams ignore the charts that Helm and Kustomize download, which are no secret.
func isInDownloadedChart(name string, ignored map[string]bool) bool {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if ignored[path.Join(dir, "Chart.yaml")] {
			return true
		}
	}
	return strings.HasSuffix(name, ".tgz")
}
