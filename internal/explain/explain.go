// Package explain prints each release's merged values, with the secret ones hidden, and says where each was set.
package explain

import (
	"bytes"
	"context"
	"fmt"
	"maps"

	"gopkg.in/yaml.v3"

	"github.com/rendergate/rendergate/internal/fleet"
	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/pipeline"
	"github.com/rendergate/rendergate/internal/rendering"
	"github.com/rendergate/rendergate/internal/stage"
	"github.com/rendergate/rendergate/internal/workspace"
)

// Result is a stage's values.
type Result struct {
	stage.Summary
	// YAML has a document for each release.
	YAML []byte
}

// Values renders the stage, since only that shows which values reach a Secret. If it does
// not render, its values are still given, and all that could be secret is hidden.
func Values(ctx context.Context, pass *workspace.Pass, target fleet.Target, options stage.Options, withPlaces bool) (Result, error) {
	loaded, err := stage.LoadToShow(ctx, pass, target, options)
	if err != nil {
		return Result{Summary: loaded.Summary(nil)}, loaded.Blame(err)
	}
	fresh, hider, err := renderAndTrace(ctx, loaded)
	if err == nil {
		err = hider.hideFiles(ctx, loaded)
	}
	if err != nil {
		return Result{Summary: loaded.Summary(nil)}, loaded.Blame(err)
	}
	result := Result{Summary: loaded.Summary(fresh).With(hider.warnings...)}
	if len(fresh.Values) == 0 {
		result.Summary = result.With("the stage has no chart, and so no values")
	}
	var documents [][]byte
	for _, values := range fresh.Values {
		text, err := document(target.Name(), values, hider, withPlaces)
		if err != nil {
			return result, err
		}
		documents = append(documents, text)
	}
	result.YAML = bytes.Join(documents, []byte("---\n"))
	return result, nil
}

func renderAndTrace(ctx context.Context, loaded *stage.Stage) (*pipeline.Render, *hider, error) {
	fresh, failure := loaded.RenderAlone(ctx, generated.NewReplay(nil, true))
	if failure == nil {
		traces, err := pipeline.Trace(ctx, fresh, loaded.Locked.SecretSets)
		return fresh, tracedHider(fresh, traces), err
	}
	fresh, err := loaded.ValuesAlone(ctx)
	if err != nil {
		return nil, nil, failure
	}
	warning := "the stage does not render, so every value that could be secret is hidden: " + loaded.Blame(failure).Error()
	return fresh, &hider{isBlind: true, finder: fresh.Finder(), warnings: []string{warning}}, nil
}

func document(stageName string, values rendering.Values, hider *hider, withPlaces bool) ([]byte, error) {
	writer := treeWriter{layers: newLayers(values.Layers), hider: hider, withPlaces: withPlaces}
	top, err := writer.mapping(nil, overDefaults(values.Layers[0].Values, values.Merged))
	if err != nil {
		return nil, err
	}
	text := bytes.NewBufferString("# " + oneLine(fmt.Sprintf("Release %s of %s", values.Release, stageName)) + "\n")
	encoder := yaml.NewEncoder(text)
	encoder.SetIndent(2)
	if err := encoder.Encode(top); err != nil {
		return nil, err
	}
	err = encoder.Close()
	return text.Bytes(), err
}

// overDefaults fills in the chart's defaults. A null stays, since it is what removes one.
func overDefaults(defaults, values map[string]any) map[string]any {
	all := map[string]any{}
	maps.Copy(all, defaults)
	for key, value := range values {
		under, wasMap := all[key].(map[string]any)
		if over, isMap := value.(map[string]any); isMap && wasMap {
			value = overDefaults(under, over)
		}
		all[key] = value
	}
	return all
}
