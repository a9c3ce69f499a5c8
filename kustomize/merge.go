package kustomize

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"strings"

	yamlv2 "go.yaml.in/yaml/v2"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/kustomize/kyaml/yaml/merge2"
	"sigs.k8s.io/yaml"

	"github.com/rendergate/rendergate/internal/rendering"
	"github.com/rendergate/rendergate/render"
)

// merged is a chart's values so far. Its maps are never changed.
type merged struct {
	// all may have the chart's defaults, since Kustomize passes those as a file.
	all map[string]any
	// supplied leaves them out. Helm's --set never sees them, so it can replace a
	// default list, or make a map where the default is null.
	supplied map[string]any
}

func (m merged) with(values map[string]any) merged {
	return merged{all: mergeValues(m.all, values), supplied: mergeValues(m.supplied, values)}
}

func (m merged) set(assignment string, parsing rendering.Parsing) (merged, error) {
	supplied, err := render.SetValue(m.supplied, assignment, parsing)
	return merged{all: mergeValues(m.all, supplied), supplied: supplied}, err
}

// within gives the part of values under the keys that shape has.
func within(values, shape map[string]any) map[string]any {
	part := map[string]any{}
	for key, wanted := range shape {
		value, present := values[key]
		nested, isMap := value.(map[string]any)
		if below, hasKeys := wanted.(map[string]any); isMap && hasKeys {
			part[key] = within(nested, below)
		} else if present {
			part[key] = value
		}
	}
	return part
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
func (l *Loader) entryValues(e *entry) (merged, error) {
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
			return merged{}, err
		}
		values, err = l.inlined.Get([3]string{string(file.text), string(inline), e.config.ValuesMerge}, func() (map[string]any, error) {
			return mergeInline(file, e.config.ValuesInline, cmp.Or(e.config.ValuesMerge, "override"))
		})
		if err != nil {
			return merged{}, fmt.Errorf("cannot merge valuesInline with the values file: %w; "+
				"give the two the same shape, or move the inline values to additionalValuesFiles", err)
		}
	}
	result := merged{all: values, supplied: values}
	if e.valuesFile == nil {
		result.supplied = within(values, e.config.ValuesInline)
	}
	for _, additional := range e.additional {
		result = result.with(additional.values)
	}
	return result, nil
}

func mergeInline(file *valuesFile, inline map[string]any, mode string) (map[string]any, error) {
	values := inline
	if mode != "replace" && len(file.values) > 0 {
		var err error
		if values, err = mergeAsKustomize(file.text, inline, mode); err != nil {
			return nil, err
		}
		keepNulls(values, inline, mode == "override")
	}
	// Kustomize hands the result to Helm as a file, which decides the types.
	text, err := yaml.Marshal(values)
	if err != nil {
		// It fails on keys that are numbers, such as ports, which Helm takes.
		text, err = yamlv2.Marshal(values)
	}
	if err != nil {
		return nil, err
	}
	var read map[string]any
	err = yaml.Unmarshal(text, &read)
	return read, err
}

func mergeAsKustomize(text []byte, inline map[string]any, mode string) (values map[string]any, err error) {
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
		values, err = result.Map()
	}
	if err != nil {
		// The rest of such a message quotes the values.
		problem, _, _ := strings.Cut(err.Error(), "\n")
		return nil, errors.New(strings.TrimSuffix(problem, ": node contents:"))
	}
	return values, nil
}

// keepNulls puts back the inline nulls that Kustomize's merge drops. Helm needs
// them to remove the chart's default.
func keepNulls(values, inline map[string]any, inlineWins bool) {
	for key, value := range inline {
		nested, isMap := value.(map[string]any)
		into, intoMap := values[key].(map[string]any)
		_, present := values[key]
		switch {
		case value == nil && (inlineWins || !present):
			values[key] = nil
		case isMap && intoMap:
			keepNulls(into, nested, inlineWins)
		}
	}
}
