package kustomize

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/settings"
)

// layer is one step in a chart's values. It has values, or else says where they come from.
type layer struct {
	// by is the file that adds it.
	by     string
	values map[string]any
	// text is that file's. The values are all of it, or those of the item of charts that starts on line.
	text []byte
	line int
	from *settings.ValuesFrom
	// folder holds the rendergate.yaml that has from.
	folder *folder
	// anchors is true if some top-level keys may be there only to hold YAML anchors.
	anchors bool
}

// layer adds each folder's values to its charts, weakest first: bases, the
// folder's own charts, its components, then the charts that it inherits.
func (s *Stage) layer(ctx context.Context, f *folder) error {
	for _, base := range f.bases {
		if err := s.layer(ctx, base); err != nil {
			return err
		}
	}
	choices, err := s.chartSettings(f)
	if err != nil {
		return err
	}
	for _, e := range f.declared {
		if err := s.applySettings(ctx, f, e, choices[e]); err != nil {
			return err
		}
	}
	for _, component := range f.components {
		if err := s.layer(ctx, component); err != nil {
			return err
		}
	}
	if err := s.applyValuesConvention(ctx, f, choices); err != nil {
		return err
	}
	for _, e := range f.inherited {
		if err := s.applySettings(ctx, f, e, choices[e]); err != nil {
			return err
		}
	}
	return nil
}

// chartSettings matches the items of a folder's rendergate.yaml to its charts.
func (s *Stage) chartSettings(f *folder) (map[*entry]*settings.Chart, error) {
	file, err := s.readSettings(f.dir, f.names)
	if err != nil || file == nil {
		return nil, err
	}
	choices := map[*entry]*settings.Chart{}
	for i := range file.Charts {
		item := &file.Charts[i]
		matches, err := pick(slices.Concat(f.inherited, f.declared), item.Release, s.declaredIn(f, item.Path))
		if err != nil && s.request.Depth == inputs.LocalFiles {
			continue // The chart may be in a remote base.
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", file.Name, item.Line, err)
		}
		for _, e := range matches {
			if earlier := choices[e]; earlier != nil {
				return nil, fmt.Errorf("%s:%d: line %d already has settings for %s; join the two", file.Name, item.Line, earlier.Line, e.id)
			}
			choices[e] = item
		}
	}
	return choices, nil
}

// declaredIn takes a path from the root or from f. It may also be a folder that
// the entry is included through, which tells apart a base included twice.
func (s *Stage) declaredIn(f *folder, written string) func(*entry) bool {
	return func(e *entry) bool {
		for via := e.folder; via != nil && (via != f || via == e.folder); via = via.parent {
			if written == "" || s.files.name(via.dir) == path.Clean(written) || via.dir == filepath.Join(f.dir, written) {
				return true
			}
		}
		return false
	}
}

// noMatch is pick's error for a name that means no chart, as opposed to several.
type noMatch struct{ error }

// pick finds the entries that a release name means. It is one entry, or one
// declaration that is included several times.
func pick(entries []*entry, release string, keep func(*entry) bool) ([]*entry, error) {
	var matches []*entry
	var ids []string
	for _, e := range entries {
		ids = append(ids, e.id)
		if (release == "" || release == e.id || release == e.release()) && keep(e) {
			matches = append(matches, e)
		}
	}
	known := strings.Join(ids, ", ")
	switch {
	case len(entries) == 0:
		return nil, noMatch{errors.New("there is no chart here for this to apply to; remove it, or add the base that has the chart")}
	case len(matches) == 0 && release == "":
		return nil, fmt.Errorf("no chart is declared in that path; the releases are %s", known)
	case len(matches) == 0:
		return nil, noMatch{fmt.Errorf("no chart matches release %q; the releases are %s", release, known)}
	}
	position := func(e *entry) int { return slices.Index(e.folder.declared, e) }
	for _, e := range matches[1:] {
		if e.folder.dir != matches[0].folder.dir || position(e) != position(matches[0]) {
			return nil, fmt.Errorf("this could mean several charts; name the release, which is one of %s", known)
		}
	}
	return matches, nil
}

func (s *Stage) applySettings(ctx context.Context, f *folder, e *entry, item *settings.Chart) error {
	if item == nil {
		return nil
	}
	path := filepath.Join(f.dir, settings.FileName)
	file := s.files.name(path)
	if item.ValuesFiles != nil {
		for _, written := range *item.ValuesFiles {
			values, err := s.readValues(ctx, f.dir, written)
			if err != nil {
				return fmt.Errorf("%s:%d: %w", file, item.Line, err)
			}
			e.layers = append(e.layers, values.layer())
		}
	}
	for i := range item.ValuesFrom {
		e.layers = append(e.layers, layer{by: file, from: &item.ValuesFrom[i], folder: f})
	}
	if item.Values != nil {
		e.layers = append(e.layers, layer{by: file, values: item.Values, text: s.files.contents[path], line: item.Line})
	}
	if item.Version != "" {
		e.override, e.overriddenBy = item.Version, fmt.Sprintf("%s:%d", file, item.Line)
	}
	if item.Upgrade != nil {
		e.upgrade = *item.Upgrade
	}
	return nil
}

var (
	nearValues  = regexp.MustCompile(`(?i)^\s*values?(\.(ya?ml|json|txt))*\s*$`)
	otherValues = regexp.MustCompile(`(?i)(^values?[-_.].+|[-_.]values)\.ya?ml$`)
)

// applyValuesConvention gives a folder's values.yaml to the chart that the folder inherits.
func (s *Stage) applyValuesConvention(ctx context.Context, f *folder, choices map[*entry]*settings.Chart) error {
	listed, optedOut := 0, false
	for e, item := range choices {
		if item.ValuesFiles != nil && slices.Contains(f.inherited, e) {
			listed++
		}
		optedOut = optedOut || (item.ValuesFiles != nil && len(*item.ValuesFiles) == 0)
	}
	applies := listed < len(f.inherited)
	var found []string
	for _, name := range f.names {
		file := s.files.name(filepath.Join(f.dir, name))
		exact := name == "values.yaml" || name == "values.yml"
		switch {
		case (!nearValues.MatchString(name) && !otherValues.MatchString(name)) || s.isNamed(f.dir, name):
		case exact && applies:
			found = append(found, name)
		case nearValues.MatchString(name) && applies:
			return fmt.Errorf("%s looks like this folder's values, but is not used; rename it to values.yaml", file)
		case optedOut, slices.Contains(f.names, "Chart.yaml"):
		case exact && len(f.inherited)+len(f.declared) == 0:
			s.warn("%s is not used: its folder inherits no chart. Move it to a folder that includes the chart's base", file)
		case exact && len(f.inherited) == 0:
			s.warn("%s is not used: a folder's values.yaml goes only to a chart that it inherits. To use it, name it as the entry's valuesFile", file)
		case exact || applies:
			s.warn("%s is not used by this stage. To use it, list it under valuesFiles in %s", file, settings.FileName)
		}
	}
	switch {
	case len(found) == 0:
		return nil
	case len(found) > 1:
		return fmt.Errorf("%s has both values.yaml and values.yml; keep one", s.files.name(f.dir))
	case len(f.inherited) > 1:
		return s.ambiguousValues(f, found[0])
	}
	values, err := s.readValues(ctx, f.dir, found[0])
	if err == nil {
		f.inherited[0].layers = append(f.inherited[0].layers, values.layer())
	}
	return err
}

func (s *Stage) ambiguousValues(f *folder, name string) error {
	var example strings.Builder
	for i, e := range f.inherited {
		files := ""
		if i == 0 {
			files = name
		}
		fmt.Fprintf(&example, "\n  - release: %s\n    valuesFiles: [%s]", e.id, files)
	}
	return fmt.Errorf("%s could be meant for any of %d charts. Say which in %s, for example:\n\n  charts:%s",
		s.files.name(filepath.Join(f.dir, name)), len(f.inherited), s.files.name(filepath.Join(f.dir, settings.FileName)), example.String())
}

// noteNamedFiles lists the files that the build names, before any is taken by convention.
func (s *Stage) noteNamedFiles() error {
	s.named = map[string]bool{}
	for path := range s.files.contents {
		s.named[path] = true
	}
	for _, f := range s.folders {
		file, err := s.readSettings(f.dir, f.names)
		if err != nil {
			return err
		}
		if file == nil {
			continue
		}
		for _, item := range file.Charts {
			if item.ValuesFiles == nil {
				continue
			}
			for _, written := range *item.ValuesFiles {
				if path, err := s.files.resolve(f.dir, written); err == nil {
					s.named[path] = true
				}
			}
		}
	}
	return nil
}

func (s *Stage) isNamed(dir, name string) bool {
	path, err := s.files.resolve(dir, name)
	return err == nil && s.named[path]
}
