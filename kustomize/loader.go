// Package kustomize turns a stage into manifests. It finds the stage's charts,
// layers their values, has package render inflate them, and runs Kustomize over
// an in-memory view of the source in which each chart is a file of resources.
//
// Its signatures use internal types on purpose. Other programs use package step.
package kustomize

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/rendergate/rendergate/internal/chartstore"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/memo"
	"github.com/rendergate/rendergate/internal/rendering"
	"github.com/rendergate/rendergate/internal/settings"
	"github.com/rendergate/rendergate/internal/sops"
	"github.com/rendergate/rendergate/internal/source"
	"github.com/rendergate/rendergate/render"
)

// Loader reads stages, which share its charts and its pure results. It is safe
// for concurrent use.
type Loader struct {
	charts    *chartstore.Store
	remotes   inputs.Remotes
	renderer  *render.Renderer
	keyring   *sops.Keyring
	documents *memo.Table[documentKey, []chartObject]
	inlined   *memo.Table[[3]string, map[string]any]
	// checked holds what came of parsing a YAML file, by its name and digest.
	checked *memo.Table[[2]string, struct{}]

	shortcuts shortcuts
}

// NewLoader takes the places that charts and remote bases come from.
func NewLoader(charts *chartstore.Store, remotes inputs.Remotes) *Loader {
	l := &Loader{
		charts: charts, remotes: remotes, shortcuts: allShortcuts(),
		documents: memo.Keeping[documentKey, []chartObject](4096), inlined: memo.Keeping[[3]string, map[string]any](64),
		checked: memo.Keeping[[2]string, struct{}](4096),
	}
	l.renderer = render.New(func(ctx context.Context, url string) ([]byte, error) {
		files := newFiles(l, inputs.Request{})
		path, err := files.fetch(ctx, url)
		if err != nil {
			return nil, err
		}
		return files.read(path, source.MaxConfig)
	})
	return l
}

// Fresh gives a Loader that reads the charts on disk again.
func (l *Loader) Fresh() *Loader {
	fresh := *l
	fresh.charts = l.charts.Fresh()
	return &fresh
}

// Stage is a stage's source, held in memory. It is for one goroutine.
type Stage struct {
	loader  *Loader
	request inputs.Request
	files   *files
	top     *folder
	// folders are in the order in which Kustomize opens them.
	folders []*folder
	entries []*entry
	source  inputs.Source
	// named holds the files that the build names itself.
	named map[string]bool
	// settings holds each folder's rendergate.yaml, or nil.
	settings map[string]*settings.File

	// writtenImages are the stage's own, before any was carried.
	writtenImages []types.Image

	builds map[string]*rendering.Output
	// withoutCharts is built on first need, for valuesFrom.
	withoutCharts *rendering.Output
	// whyWhole is nil if the last build was in parts.
	whyWhole error
}

// Load reads everything that a stage is made from.
func (l *Loader) Load(ctx context.Context, request inputs.Request) (*Stage, error) {
	request.Root = request.Root.During(ctx)
	s := &Stage{
		loader: l, request: request, files: newFiles(l, request),
		settings: map[string]*settings.File{}, builds: map[string]*rendering.Output{},
	}
	err := s.load(ctx)
	if err = cmp.Or(s.files.failure(), err); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Stage) load(ctx context.Context) error {
	if s.request.Depth == inputs.Settings {
		s.top = &folder{dir: s.request.Dir}
		return s.readInheritedSettings()
	}
	if err := s.walkStage(ctx); err != nil {
		return err
	}
	s.writtenImages = slices.Clone(s.top.spec.Images)
	if s.request.Depth == inputs.Whole {
		s.source.Overrides = s.overrides()
		go kustomizeGlobals.warmUp()
	}
	s.nameEntries()
	if err := s.noteNamedFiles(); err != nil {
		return err
	}
	if err := s.layer(ctx, s.top); err != nil {
		return err
	}
	if err := s.readInheritedSettings(); err != nil {
		return err
	}
	s.warnOfStrayHelm()
	if err := s.applyCarried(); err != nil {
		return err
	}
	for _, e := range s.entries {
		if err := s.loadChart(ctx, e); err != nil {
			return e.blame(err)
		}
	}
	return nil
}

// Source describes what was read.
func (s *Stage) Source() inputs.Source {
	described := s.source
	described.Files, described.Remotes = maps.Clone(s.files.digests), s.files.remotes
	described.Uses, described.Links = maps.Clone(s.files.uses), maps.Clone(s.files.links)
	for _, f := range s.folders {
		if name, local := s.files.local(f.dir); local && !slices.Contains(described.Folders, name) {
			described.Folders = append(described.Folders, name)
		}
	}
	return described
}

func (s *Stage) warnOfEach(warnings []string) {
	for _, warning := range warnings {
		s.warn("%s", warning)
	}
}

func (s *Stage) warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(s.source.Warnings, warning) {
		s.source.Warnings = append(s.source.Warnings, warning)
	}
}

// doubt is warn for what --strict refuses.
func (s *Stage) doubt(format string, args ...any) {
	if doubt := fmt.Sprintf(format, args...); !slices.Contains(s.source.Doubts, doubt) {
		s.source.Doubts = append(s.source.Doubts, doubt)
	}
}
