package kustomize

import (
	"cmp"
	"fmt"
	"path"

	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/rendering"
)

// This file tells where each layer of a chart's values is from, for `values --explain`.

// entryLayers gives the chart's defaults and what its helmCharts entry adds.
func (s *Stage) entryLayers(e *entry) []rendering.Layer {
	home := cmp.Or(e.chartDir, e.chart.Name+"-"+e.chart.Version)
	layers := []rendering.Layer{{By: path.Join(home, "values.yaml"), Values: e.chart.Helm.Values, Text: e.chart.DefaultValues}}
	if e.valuesFile != nil {
		layers = append(layers, e.valuesFile.layer().described())
	}
	if len(e.config.ValuesInline) > 0 {
		layers = append(layers, rendering.Layer{
			By: s.files.name(e.file), Values: e.config.ValuesInline, Text: s.files.contents[e.file], Key: "valuesInline", Line: e.line,
		})
	}
	for _, file := range e.additional {
		layers = append(layers, file.layer().described())
	}
	return layers
}

func (l layer) described() rendering.Layer {
	described := rendering.Layer{By: l.by, Values: l.values, Text: l.text, Line: l.line}
	if l.line > 0 {
		described.Key = "values"
	}
	return described
}

func objectLayer(ref reference, before, after merged) rendering.Layer {
	by := fmt.Sprintf("%s, by valuesFrom in %s", ref.id(), ref.ask.Template)
	return rendering.Layer{By: by, IsStep: true, Before: before.all, Values: after.all, FromSecret: ref.Kind == "Secret"}
}

func setLayer(set inputs.Set, before, after merged) rendering.Layer {
	alone, _ := merged{}.set(set.Key+"="+set.Value, parsingOf(set)) // It has just been applied.
	return rendering.Layer{By: set.String(), IsStep: true, Before: before.all, Values: after.all, Set: &set, Written: alone.all}
}
