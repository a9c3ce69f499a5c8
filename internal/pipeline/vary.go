package pipeline

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/secrets"
)

// variation is one change of one input. A probe is a render with some of them.
type variation struct {
	// text becomes varied. Where the output shows just that, no more probes are needed.
	text, varied string
	apply        func(*changes)
}

// changes are the variations of one probe.
type changes struct {
	values map[generated.ID]generated.Value
	sets   []inputs.Set
	// live has the edits of each key of each Secret, and files the new content of each file.
	live  map[object.ID]map[string][]edit
	files map[string]string
}

type edit func(string) string

// renderVaried is one probe. Its render is set beside an error too.
func renderVaried(ctx context.Context, in Inputs, variations []variation) (*Render, error) {
	c := &changes{values: map[generated.ID]generated.Value{}, sets: slices.Clone(in.Sets), live: map[object.ID]map[string][]edit{}, files: map[string]string{}}
	for _, v := range variations {
		v.apply(c)
	}
	in.Replay, in.Sets = in.Replay.Probe(slices.Collect(maps.Values(c.values))...), c.sets
	if len(c.live) > 0 {
		in.alterLive = editingLive(in.alterLive, c.live)
	}
	if len(c.files) > 0 {
		replaced := map[string][]byte{}
		for name, text := range c.files {
			replaced[name] = []byte(text)
		}
		var err error
		if in.Stage, err = in.Source.Reload(ctx, replaced); err != nil {
			return &Render{in: in}, err
		}
	}
	return settle(ctx, in)
}

func varyText(value generated.Value, varied string) variation {
	return variation{text: value.Text, varied: varied, apply: func(c *changes) {
		changed := c.valueOr(value)
		changed.Text = varied
		c.values[value.ID] = changed
	}}
}

func varyPrivateKey(value generated.Value) variation {
	key := cmp.Or(value.PrivateKey, generated.MissingKey)
	return variation{text: key, varied: generated.Scramble(key), apply: func(c *changes) {
		changed := c.valueOr(value)
		changed.PrivateKey = generated.Scramble(key)
		c.values[value.ID] = changed
	}}
}

func (c *changes) valueOr(value generated.Value) generated.Value {
	if changed, present := c.values[value.ID]; present {
		return changed
	}
	return value
}

func varySet(index int, set inputs.Set, change edit) variation {
	varied := change(set.Value)
	return variation{text: set.Value, varied: varied, apply: func(c *changes) { c.sets[index].Value = varied }}
}

// leaveOutSet must be the only variation of its probe.
func leaveOutSet(index int) variation {
	return variation{apply: func(c *changes) { c.sets = slices.Delete(c.sets, index, index+1) }}
}

// editingLive adds edits of Secrets to an earlier alteration, which may be nil.
func editingLive(earlier func(map[string]any) map[string]any, edits map[object.ID]map[string][]edit) func(map[string]any) map[string]any {
	return func(live map[string]any) map[string]any {
		if earlier != nil && earlier(live) == nil {
			return nil
		}
		byKey := edits[object.IDOf(live)]
		if len(byKey) == 0 {
			return live
		}
		edited, data := runtime.DeepCopyJSON(live), object.SecretData(live)
		for key, steps := range byKey {
			change := func(text string) string {
				for _, step := range steps {
					text = step(text)
				}
				return text
			}
			editKey(edited, key, change)
			editAnnotations(object.Map(edited, "metadata", "annotations"), key, data[key], change)
		}
		return edited
	}
}

func editKey(secret map[string]any, key string, change edit) {
	if text, present := object.Map(secret, "data")[key].(string); present {
		object.Map(secret, "data")[key] = base64.StdEncoding.EncodeToString([]byte(change(object.Decoded(text))))
	}
	if text, present := object.Map(secret, "stringData")[key].(string); present {
		object.Map(secret, "stringData")[key] = change(text)
	}
}

// editAnnotations is for kubectl and others that keep a copy of the manifest there, at times with older data.
func editAnnotations(annotations map[string]any, key, value string, change edit) {
	for name, annotation := range annotations {
		text, _ := annotation.(string)
		var manifest map[string]any
		if json.Unmarshal([]byte(text), &manifest) == nil && (manifest["data"] != nil || manifest["stringData"] != nil) {
			editKey(manifest, key, change)
			encoded, _ := json.Marshal(manifest) // It was just decoded.
			annotations[name] = string(encoded) + " "
		} else if len(value) >= secrets.ShortestSought {
			annotations[name] = strings.ReplaceAll(text, value, change(value))
		}
	}
}
