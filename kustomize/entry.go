package kustomize

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"github.com/rendergate/rendergate/internal/chartstore"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/rendering"
	"github.com/rendergate/rendergate/internal/settings"
)

type chartConfig struct {
	types.HelmGlobals
	types.HelmChart
	// generatorName is set where a generator's config declares the chart.
	generatorName string
}

// entry is one chart to render.
type entry struct {
	config chartConfig
	folder *folder
	// file declares it, and place is that file and line for messages.
	file, place string
	// line is where it starts in file, or 0 in a generator's config.
	line int
	// id is unique in the stage.
	id        string
	namespace string

	// valuesFile is nil where the chart's own values.yaml stands in for it.
	valuesFile *valuesFile
	additional []*valuesFile
	layers     []layer
	upgrade    bool
	// override is a version that the stage chose, and overriddenBy says where.
	override, overriddenBy string

	chart *chartstore.Chart
	// chartDir is the chart's folder from the root, if it is on disk.
	chartDir   string
	baseValues merged
	baseLayers []rendering.Layer
	prepared   []*prepared
}

// release is what users call the entry.
func (e *entry) release() string { return cmp.Or(e.config.ReleaseName, e.config.Name) }

func (e *entry) blame(err error) error {
	return fmt.Errorf("chart %s (%s): %w", e.release(), e.place, err)
}

// blameOverride names the place that pinned a digest, if that is not the entry.
func (e *entry) blameOverride(request chartstore.Request, err error) error {
	if e.override == "" || request.Manifest == "" {
		return err
	}
	return fmt.Errorf("%s: %w", e.overriddenBy, err)
}

func (s *Stage) declare(ctx context.Context, f *folder, config chartConfig, file string) error {
	e := &entry{config: config, folder: f, file: file, place: s.files.name(file)}
	if index := len(f.declared); config.generatorName == "" && index < len(f.notes.ChartLines) {
		e.line = f.notes.ChartLines[index]
		e.place += ":" + strconv.Itoa(e.line)
	}
	if config.Name == "" {
		return fmt.Errorf("%s: a chart entry has no name; add the chart's name", e.place)
	}
	if !slices.Contains([]string{"", "merge", "override", "replace"}, config.ValuesMerge) {
		return e.blame(fmt.Errorf("valuesMerge is %q; use merge, override or replace", config.ValuesMerge))
	}
	e.namespace = cmp.Or(config.Namespace, f.namespace(), s.request.Namespace)
	var err error
	// Kustomize does not read a valuesFile that the inline values replace.
	if config.ValuesFile != "" && (config.ValuesMerge != "replace" || len(config.ValuesInline) == 0) {
		if e.valuesFile, err = s.readValues(ctx, f.dir, config.ValuesFile); err != nil {
			return e.blame(err)
		}
	}
	for _, path := range config.AdditionalValuesFiles {
		values, err := s.readValues(ctx, f.dir, path)
		if err != nil {
			return e.blame(err)
		}
		e.additional = append(e.additional, values)
	}
	f.declared, s.entries = append(f.declared, e), append(s.entries, e)
	return nil
}

// nameEntries gives each entry the shortest ID that no other has.
func (s *Stage) nameEntries() {
	spellings := []func(*entry) string{
		(*entry).release,
		func(e *entry) string { return e.release() + "@" + s.files.name(e.folder.dir) },
		func(e *entry) string {
			var chain []string
			for f := e.folder; f != nil && (f != s.top || chain == nil); f = f.parent {
				chain = append(chain, s.files.name(f.dir))
			}
			return e.release() + "@" + strings.Join(chain, "@")
		},
		func(e *entry) string {
			return e.release() + "@" + s.files.name(e.folder.dir) + "@" + cmp.Or(e.namespace, "default")
		},
		func(e *entry) string { return fmt.Sprintf("%s@%d", e.release(), slices.Index(s.entries, e)+1) },
	}
	for _, spell := range spellings {
		uses := map[string]int{}
		for _, e := range s.entries {
			uses[spell(e)]++
		}
		for _, e := range s.entries {
			if e.id == "" && uses[spell(e)] == 1 {
				e.id = spell(e)
			}
		}
	}
}

func (s *Stage) loadChart(ctx context.Context, e *entry) error {
	request, err := s.chartRequest(e)
	if err != nil {
		return err
	}
	load := s.loader.charts.Load
	if s.request.Depth != inputs.Whole {
		load = s.loader.charts.Fingerprint
	}
	described := inputs.Chart{Release: e.id, Path: s.files.name(e.folder.dir), Name: e.config.Name, Namespace: e.namespace}
	if request.Dir != "" {
		described.Dir, e.chartDir = s.files.name(request.Dir), s.files.name(request.Dir)
	}
	if s.request.Depth == inputs.LocalFiles {
		s.source.Charts = append(s.source.Charts, described)
		return s.noteChartFolders(ctx, request.Dir)
	}
	if e.chart, err = load(ctx, request); err != nil {
		return e.blameOverride(request, err)
	}
	if request.Dir != "" && request.Version != "" && !chartstore.Satisfies(e.chart.Version, request.Version) {
		if e.override != "" {
			return fmt.Errorf("%s asks for version %s, but the chart in %s is %s; put that version there, or remove the folder and give the entry a repo",
				e.overriddenBy, e.override, described.Dir, e.chart.Version)
		}
		s.warn("%s asks for version %s of %s, but %s holds %s, which is used", e.place, request.Version, e.config.Name, described.Dir, e.chart.Version)
	}
	for path, digest := range e.chart.Files {
		if name, local := s.files.local(path); local {
			s.files.digests[name] = digest
			if data, isReplaced := s.request.Replaced[name]; isReplaced {
				e.chart = e.chart.WithFile(path, data)
			}
		}
	}
	described.Version, described.Digest = e.chart.Version, e.chart.ExactDigest
	for _, pulled := range e.chart.Pulled {
		described.Pulled = append(described.Pulled, inputs.Pulled(pulled))
	}
	s.source.Charts = append(s.source.Charts, described)
	s.addChartFolders(e.chart.Dirs)
	s.warnOfEach(e.chart.Warnings)
	if s.request.Depth != inputs.Whole {
		return nil
	}
	s.startOnCRDs(e)
	s.warnOfLostDocuments(e)
	s.warnOfUnknownKeys(e)
	if e.baseValues, err = s.loader.entryValues(e); err != nil {
		return err
	}
	e.baseLayers = s.entryLayers(e)
	s.source.Beneath = append(s.source.Beneath, s.beneathSets(e)...)
	return nil
}

// noteChartFolders follows file:// dependencies without loading any chart.
func (s *Stage) noteChartFolders(ctx context.Context, dir string) error {
	if dir == "" || slices.Contains(s.source.ChartFolders, s.files.name(dir)) {
		return nil
	}
	s.addChartFolders([]string{dir})
	text, err := s.readConfig(dir, "Chart.yaml")
	if err != nil {
		return err
	}
	if s.request.WithChartFiles {
		digests, err := s.loader.charts.FilesIn(ctx, s.files.rootOf(dir), dir)
		if err != nil {
			return err
		}
		for path, digest := range digests {
			s.files.digests[s.files.name(path)], s.files.uses[s.files.name(path)] = digest, inputs.InChart
		}
	}
	var metadata struct{ Dependencies []struct{ Repository string } }
	if err := yaml.Unmarshal(text, &metadata); err != nil {
		return err
	}
	for _, dependency := range metadata.Dependencies {
		if path, local := strings.CutPrefix(dependency.Repository, "file://"); local {
			// One that is not there may be vendored instead.
			if resolved, err := s.files.resolve(dir, path); err == nil {
				if err := s.noteChartFolders(ctx, resolved); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (s *Stage) addChartFolders(dirs []string) {
	for _, dir := range dirs {
		if name, local := s.files.local(dir); local {
			s.source.ChartFolders = append(s.source.ChartFolders, name)
		}
	}
}

// chartRequest looks in chartHome first, as Kustomize does.
func (s *Stage) chartRequest(e *entry) (chartstore.Request, error) {
	config, dir := e.config, e.folder.dir
	request := chartstore.Request{
		Root: s.files.rootOf(dir), Name: config.Name, Repo: config.Repo,
		Devel: config.Devel, Helm: s.source.Helm,
	}
	var err error
	if request.Version, request.Manifest, err = settings.SplitChartVersion(cmp.Or(e.override, config.Version)); err != nil {
		return request, err
	}
	for _, pin := range s.request.Pins {
		request.Pins = append(request.Pins, chartstore.Resolved(pin))
	}
	if request.ConfigHome = config.ConfigHome; config.ConfigHome != "" && !filepath.IsAbs(config.ConfigHome) {
		request.ConfigHome = filepath.Join(dir, config.ConfigHome)
	}
	if request.Manifest != "" {
		return request, nil // Nothing on disk could be checked against the digest.
	}
	home := cmp.Or(config.ChartHome, types.HelmDefaultHome)
	var places []string
	if request.Version != "" && config.Repo != "" {
		places = append(places, filepath.Join(home, config.Name+"-"+request.Version, config.Name))
	}
	if config.Version == "" || !strings.Contains(config.Repo, "://") {
		places = append(places, filepath.Join(home, config.Name))
	}
	var missing error
	for _, place := range places {
		path, err := s.files.resolve(dir, place)
		if missing = err; errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return request, err
		}
		if s.files.rootOf(path).IsDir(path) {
			request.Dir = path
			return request, nil
		}
	}
	if config.Repo == "" && (missing == nil || s.request.Depth != inputs.LocalFiles) {
		return request, fmt.Errorf("there is no chart in %s; put it there, set helmGlobals.chartHome, or give the entry a repo",
			s.files.name(filepath.Join(dir, places[0])))
	}
	return request, nil
}
