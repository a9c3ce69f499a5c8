package kustomize

import (
	"context"
	"fmt"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/kustomization"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/source"
)

// declareCharts takes the charts out of a kustomization: its helmCharts, and
// the Helm generators among its plugins.
func (s *Stage) declareCharts(ctx context.Context, f *folder) error {
	var globals types.HelmGlobals
	if f.spec.HelmGlobals != nil {
		globals = *f.spec.HelmGlobals
	}
	for _, chart := range f.spec.HelmCharts {
		if err := s.declare(ctx, f, chartConfig{HelmGlobals: globals, HelmChart: chart}, f.file); err != nil {
			return err
		}
	}
	f.spec.HelmCharts, f.spec.HelmGlobals = nil, nil
	for _, list := range []*[]string{&f.spec.Generators, &f.spec.Transformers, &f.spec.Validators} {
		var kept []string
		for _, written := range *list {
			remaining, err := s.readPlugins(ctx, f, written)
			if err != nil {
				return err
			}
			kept = append(kept, remaining...)
		}
		*list = kept
	}
	return nil
}

// readPlugins gives what Kustomize should get in place of one plugin entry.
func (s *Stage) readPlugins(ctx context.Context, f *folder, written string) ([]string, error) {
	file, text, asWritten := f.file, []byte(written), true
	if isInline(written) {
		r := referenceReader{ctx: ctx, stage: s, folder: f}
		if r.inline(written); r.err != nil {
			return nil, r.err
		}
	} else {
		path, isFolder, err := s.include(ctx, f, &written)
		switch {
		case err != nil || path == "":
			return nil, err
		case isFolder:
			text, err = s.buildPlugins(ctx, f, path)
		default:
			text, err = s.files.readYAML(path, source.MaxConfig)
		}
		if file = path; err != nil {
			return nil, err
		}
	}
	name := s.files.name(file)
	configs, err := object.Parse(name, text)
	if err != nil {
		return nil, err
	}
	var others []string
	for _, config := range configs {
		switch {
		case isKsops(config):
			asWritten = false
			err = s.runKsops(ctx, f, config, name)
		case config.APIVersion != "builtin":
			return nil, fmt.Errorf("%s: %s is an exec or container plugin, and rendergate runs no program that the source names. "+
				"Commit what it makes and list that under resources", name, config.Kind)
		case config.Kind == "HelmChartInflationGenerator":
			asWritten = false
			err = s.declareGenerator(ctx, f, config, file)
		default:
			others = append(others, string(config.YAML))
			err = s.readPluginFiles(ctx, f, config, name)
		}
		if err != nil {
			return nil, err
		}
	}
	if asWritten {
		return []string{written}, nil
	}
	return others, nil
}

// buildPlugins builds a folder whose output is plugin configs.
func (s *Stage) buildPlugins(ctx context.Context, parent *folder, dir string) ([]byte, error) {
	inner := &Stage{loader: s.loader, request: s.request, files: s.files}
	var err error
	if inner.top, _, err = inner.walk(ctx, dir, parent, nil); err != nil {
		return nil, err
	}
	if len(inner.entries) > 0 {
		return nil, fmt.Errorf("%s: a folder of plugin configs cannot have charts of its own; list it under resources", s.files.name(dir))
	}
	s.folders = append(s.folders, inner.folders...)
	s.warnOfEach(inner.source.Warnings)
	output, err := inner.kustomize(variant{unsorted: true, keepLocal: true}, nil)
	if err != nil && s.request.Depth == inputs.LocalFiles {
		return nil, nil // It may need a remote base.
	}
	if err != nil {
		return nil, err
	}
	return object.Join(output.Objects), nil
}

func (s *Stage) declareGenerator(ctx context.Context, f *folder, config *object.Object, file string) error {
	text, err := kustomization.QuoteVersions(s.files.name(file), config.YAML)
	if err != nil {
		return err
	}
	var chart chartConfig
	if err := yaml.Unmarshal(text, &chart); err != nil {
		return fmt.Errorf("%s: %w; correct that field", s.files.name(file), err)
	}
	chart.generatorName = config.Name
	return s.declare(ctx, f, chart, file)
}

// readPluginFiles reads the files that a built-in plugin's config names.
func (s *Stage) readPluginFiles(ctx context.Context, f *folder, config *object.Object, name string) error {
	var named struct {
		types.KvPairSources
		Path           string                   `json:"path"`
		TargetFilePath string                   `json:"targetFilePath"`
		Paths          []string                 `json:"paths"`
		Replacements   []types.ReplacementField `json:"replacements"`
		// These three hold patches.
		Patch, Patches, JSONOp string
	}
	if err := yaml.Unmarshal(config.YAML, &named); err != nil {
		return fmt.Errorf("%s: %w; correct that field", name, err)
	}
	paths := append(named.Paths, named.Path, named.TargetFilePath) //nolint:gocritic // named is not used again.
	for _, replacement := range named.Replacements {
		paths = append(paths, replacement.Path)
	}
	for _, list := range [][]string{paths, named.FileSources, named.EnvSources, {named.EnvSource}} {
		for _, path := range list {
			if _, afterKey, _ := strings.Cut(path, "="); !isInline(path) && (isWebAddress(path) || isWebAddress(afterKey)) {
				return fmt.Errorf("%s: a plugin config cannot name an http(s) address; use the kustomization's own field for it, or commit the file", name)
			}
		}
	}
	r := referenceReader{ctx: ctx, stage: s, folder: f}
	use := inputs.AsData
	if config.Kind == "SecretGenerator" {
		use = inputs.ForSecret
	}
	r.sources(&named.KvPairSources, use)
	for _, patch := range []string{named.Patch, named.Patches, named.JSONOp} {
		r.inline(patch)
	}
	for _, path := range paths {
		if isInline(path) {
			r.inline(path)
		} else {
			r.yaml(&path)
		}
	}
	return r.err
}
