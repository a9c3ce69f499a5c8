package kustomize

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/rendergate/rendergate/internal/chartstore"
	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/source"
	"github.com/rendergate/rendergate/internal/version"
)

type valuesFile struct {
	name   string
	text   []byte
	values map[string]any
}

var topLevelAnchor = regexp.MustCompile(`(?m)^\S.*:\s+&\w`)

func (v *valuesFile) layer() layer {
	return layer{by: v.name, values: v.values, text: v.text, anchors: topLevelAnchor.Match(v.text)}
}

func (s *Stage) readValues(ctx context.Context, dir, written string) (*valuesFile, error) {
	path, err := s.files.locate(ctx, dir, written)
	if errors.Is(err, errNeedsNetwork) {
		return &valuesFile{}, nil
	}
	if err != nil {
		return nil, err
	}
	file := &valuesFile{name: s.files.name(path)}
	if file.text, err = s.files.readYAML(path, source.MaxConfig); err != nil {
		return nil, err
	}
	if file.text, err = s.files.inClear(file.name, file.text); err != nil {
		return nil, err
	}
	var warnings []string
	file.values, warnings, err = parseValues(s.source.Helm, file.name, file.text)
	s.warnOfEach(warnings)
	return file, err
}

// parseValues reads text as Helm reads a -f file, and warns of what Helm would drop in silence.
func parseValues(helm version.Helm, name string, text []byte) (values map[string]any, warnings []string, err error) {
	documents, err := source.ParseYAML(name, text)
	if err != nil || len(documents) == 0 {
		return nil, nil, err
	}
	if documents[0].Tag != "!!map" {
		return nil, nil, fmt.Errorf("%s:%d: values must be a map; write each as `key: value`, with a space after the colon", name, documents[0].Line)
	}
	if values, err = chartstore.ReadValues(helm, name, text); err != nil {
		return nil, nil, err
	}
	read := 1
	if helm == version.Helm4 {
		read = len(documents)
	} else if values == nil {
		read = 0 // An empty document came first.
	}
	for _, document := range documents[:read] {
		warnings = append(warnings, source.RepeatedKeys(name, document)...)
	}
	if line := textAfterBraces(text, documents[0]); line > 0 {
		warnings = append(warnings, fmt.Sprintf("%s:%d: Helm reads nothing after the closing brace; remove the braces, or move the rest inside them", name, line))
	}
	if unread := documents[read:]; len(unread) > 0 {
		warnings = append(warnings, fmt.Sprintf("%s:%d: Helm 3 reads only the first document of a values file; "+
			"join the documents into one, or set helm: 4 in rendergate.yaml", name, unread[0].Line))
	}
	return values, warnings, nil
}

// textAfterBraces finds keys that were added below a map such as {}, which ends the document.
// It gives the map's line, or 0.
func textAfterBraces(text []byte, root *yaml.Node) int {
	if root.Style != yaml.FlowStyle {
		return 0
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		if err := decoder.Decode(new(yaml.Node)); errors.Is(err, io.EOF) {
			return 0
		} else if err != nil {
			return root.Line
		}
	}
}

// warnOfLostDocuments is for Helm 4, which would read the documents that Kustomize's merge drops.
func (s *Stage) warnOfLostDocuments(e *entry) {
	if s.source.Helm != version.Helm4 || e.valuesFile == nil || len(e.config.ValuesInline) == 0 {
		return
	}
	if documents, _ := source.ParseYAML(e.valuesFile.name, e.valuesFile.text); len(documents) > 1 {
		s.warn("%s:%d: Kustomize merges valuesInline with only the first document of a valuesFile; "+
			"join the documents into one, or list the file under additionalValuesFiles", e.valuesFile.name, documents[1].Line)
	}
}

func (s *Stage) warnOfUnknownKeys(e *entry) {
	own := []layer{{by: e.place, values: e.config.ValuesInline}}
	for _, file := range append([]*valuesFile{e.valuesFile}, e.additional...) {
		if file != nil {
			own = append(own, file.layer())
		}
	}
	for _, added := range slices.Concat(own, e.layers) {
		for _, key := range slices.Sorted(maps.Keys(added.values)) {
			if _, holder := added.values[key].(map[string]any); (!added.anchors || !holder) && !s.isKnown(e, key) {
				s.warnOfUnknown(e, key, added.by)
			}
		}
	}
	for _, set := range s.setsFor(e, s.request.Carried.Sets) {
		key := set.Key[:strings.IndexAny(set.Key+".", ".[")]
		switch {
		case strings.HasSuffix(key, `\`) || s.isKnown(e, key):
		case set.After != "":
			// The key may be the tail of a password.
			s.doubt(`%s sets a key that chart %s neither declares nor reads; check its spelling, or write a comma in a value as \,`, set, e.config.Name)
		default:
			s.warnOfUnknown(e, key, set.String())
		}
	}
}

func (s *Stage) isKnown(e *entry, key string) bool {
	if s.loader.renderer.Knows(e.chart, key) {
		return true
	}
	for path, data := range s.files.contents {
		// Another value may be a template that reads it.
		if !s.files.verbatim[path] && bytes.Contains(data, []byte(".Values."+key)) {
			return true
		}
	}
	return false
}

func (s *Stage) warnOfUnknown(e *entry, key, by string) {
	s.doubt("%s sets %q, which chart %s neither declares nor reads; check its spelling", by, key, e.config.Name)
}

var existingSecret = regexp.MustCompile(`(?i)existing.*secret|^secretName$|secret.*existing`)

// SecretSettings lists values of the stage's charts that seem to name a Secret made elsewhere.
func (s *Stage) SecretSettings() []string {
	var found []string
	for _, e := range s.entries {
		diff.Leaves(e.chart.Helm.Values, func(path diff.Path, _ any) {
			if key := path[len(path)-1].Key; existingSecret.MatchString(key) && !strings.HasSuffix(key, "Key") {
				found = append(found, path.String())
			}
		})
	}
	// The shallow ones are for the chart's main password.
	slices.SortStableFunc(found, func(a, b string) int { return strings.Count(a, ".") - strings.Count(b, ".") })
	return found[:min(len(found), 8)]
}
