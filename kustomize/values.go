package kustomize

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	yamlv2 "go.yaml.in/yaml/v2"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/kustomize/kyaml/yaml/merge2"
	"sigs.k8s.io/yaml"

	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/source"
)

type valuesFile struct {
	name   string
	text   []byte
	values map[string]any
}

var topLevelAnchor = regexp.MustCompile(`(?m)^\S.*:\s+&\w`)

func (v *valuesFile) layer() layer {
	return layer{by: v.name, values: v.values, anchors: topLevelAnchor.Match(v.text)}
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
	var warnings []string
	file.values, warnings, err = parseValues(file.name, file.text)
	s.warnOfEach(warnings)
	return file, err
}

// parseValues reads text as Helm reads a -f file, and warns of what Helm would drop in silence.
func parseValues(name string, text []byte) (values map[string]any, warnings []string, err error) {
	documents, err := source.ParseYAML(name, text)
	if err != nil || len(documents) == 0 {
		return nil, nil, err
	}
	if documents[0].Tag != "!!map" {
		return nil, nil, fmt.Errorf("%s:%d: values must be a map; write each as `key: value`, with a space after the colon", name, documents[0].Line)
	}
	if err := yaml.Unmarshal(text, &values); err != nil {
		return nil, nil, source.YAMLError(name, source.Document{Text: text, Line: 1}, err)
	}
	warnings = source.RepeatedKeys(name, documents[0])
	// With no values, an empty document came first.
	if values != nil {
		documents = documents[1:]
	}
	if len(documents) > 0 {
		warnings = append(warnings, fmt.Sprintf("%s:%d: Helm reads only the first document of a values file; join the documents into one", name, documents[0].Line))
	}
	return values, warnings, nil
}

// mergeValues is how Helm joins -f files: maps merge, and all else replaces.
// It changes neither argument.
func mergeValues(weaker, stronger map[string]any) map[string]any {
	merged := make(map[string]any, len(weaker)+len(stronger))
	maps.Copy(merged, weaker)
	for key, value := range stronger {
		over, isMap := value.(map[string]any)
		if under, wasMap := merged[key].(map[string]any); isMap && wasMap {
			value = mergeValues(under, over)
		}
		merged[key] = value
	}
	return merged
}

// entryValues combines the values of a helmCharts entry as Kustomize does.
func (l *Loader) entryValues(e *entry) (map[string]any, error) {
	file := e.valuesFile
	if file == nil {
		// Kustomize passes the chart's own values as a -f file, which is not the
		// same as passing none: a null there then removes its key.
		file = &valuesFile{text: e.chart.DefaultValues, values: e.chart.Helm.Values}
	}
	values := file.values
	if len(e.config.ValuesInline) > 0 {
		inline, err := yaml.Marshal(e.config.ValuesInline)
		if err != nil {
			return nil, err
		}
		values, err = l.inlined.Get([3]string{string(file.text), string(inline), e.config.ValuesMerge}, func() (map[string]any, error) {
			return mergeInline(file, e.config.ValuesInline, cmp.Or(e.config.ValuesMerge, "override"))
		})
		if err != nil {
			return nil, fmt.Errorf("cannot merge valuesInline with the values file: %w; "+
				"give the two the same shape, or move the inline values to additionalValuesFiles", err)
		}
	}
	for _, additional := range e.additional {
		values = mergeValues(values, additional.values)
	}
	return values, nil
}

func mergeInline(file *valuesFile, inline map[string]any, mode string) (map[string]any, error) {
	merged := inline
	if mode != "replace" && len(file.values) > 0 {
		var err error
		if merged, err = mergeAsKustomize(file.text, inline, mode); err != nil {
			return nil, err
		}
		keepNulls(merged, inline, mode == "override")
	}
	// Kustomize hands the result to Helm as a file, which decides the types.
	text, err := yaml.Marshal(merged)
	if err != nil {
		// It fails on keys that are numbers, such as ports, which Helm takes.
		text, err = yamlv2.Marshal(merged)
	}
	if err != nil {
		return nil, err
	}
	var values map[string]any
	err = yaml.Unmarshal(text, &values)
	return values, err
}

func mergeAsKustomize(text []byte, inline map[string]any, mode string) (merged map[string]any, err error) {
	defer recoverAsError(&err)
	defer kustomizeGlobals.acquire(false)()
	weaker, err := kyaml.Parse(string(bytes.TrimPrefix(text, []byte("\xef\xbb\xbf"))))
	if err != nil {
		return nil, err
	}
	stronger, err := kyaml.FromMap(inline)
	if err != nil {
		return nil, err
	}
	if mode == "merge" {
		weaker, stronger = stronger, weaker
	}
	result, err := merge2.Merge(stronger, weaker.Copy(), kyaml.MergeOptions{})
	if err == nil {
		merged, err = result.Map()
	}
	if err != nil {
		// The rest of such a message quotes the values.
		problem, _, _ := strings.Cut(err.Error(), "\n")
		return nil, errors.New(strings.TrimSuffix(problem, ": node contents:"))
	}
	return merged, nil
}

// keepNulls puts back the inline nulls that Kustomize's merge drops. Helm needs
// them to remove the chart's default.
func keepNulls(merged, inline map[string]any, inlineWins bool) {
	for key, value := range inline {
		nested, isMap := value.(map[string]any)
		into, intoMap := merged[key].(map[string]any)
		_, present := merged[key]
		switch {
		case value == nil && (inlineWins || !present):
			merged[key] = nil
		case isMap && intoMap:
			keepNulls(into, nested, inlineWins)
		}
	}
}

func (s *Stage) warnOfUnknownKeys(e *entry) {
	var own []layer
	if e.folder == s.top {
		own = []layer{{by: e.place, values: e.config.ValuesInline}}
		for _, file := range append([]*valuesFile{e.valuesFile}, e.additional...) {
			if file != nil {
				own = append(own, file.layer())
			}
		}
	}
	for _, added := range slices.Concat(own, e.layers) {
		for _, key := range slices.Sorted(maps.Keys(added.values)) {
			if _, holder := added.values[key].(map[string]any); !added.anchors || !holder {
				s.warnIfUnknown(e, key, added.by)
			}
		}
	}
	for _, set := range s.setsFor(e, s.request.Carried.Sets) {
		if key := set.Key[:strings.IndexAny(set.Key+".", ".[")]; !strings.HasSuffix(key, `\`) {
			s.warnIfUnknown(e, key, set.String())
		}
	}
}

func (s *Stage) warnIfUnknown(e *entry, key, by string) {
	if s.loader.renderer.Knows(e.chart, key) {
		return
	}
	for path, data := range s.files.contents {
		// Another value may be a template that reads it.
		if !s.files.verbatim[path] && bytes.Contains(data, []byte(".Values."+key)) {
			return
		}
	}
	s.warn("%s sets %q, which chart %s neither declares nor reads; check its spelling", by, key, e.config.Name)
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
