package secrets

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/settle"
)

// liveValue is one key of a Secret in the cluster.
type liveValue struct {
	secret object.ID
	key    string
	text   string
	own    bool
}

func (v liveValue) what() string { return "data of " + v.secret.String() + " in the cluster" }

func liveSecrets(asked []settle.Asked) []map[string]any {
	var found []map[string]any
	seen := map[object.ID]bool{}
	for _, question := range asked {
		for _, live := range question.Objects() {
			if id := object.IDOf(live); id.IsSecret() && !seen[id] {
				seen[id], found = true, append(found, live)
			}
		}
	}
	return found
}

func liveValues(live map[string]any, own bool) []liveValue {
	var values []liveValue
	data := object.SecretData(live)
	for _, key := range slices.Sorted(maps.Keys(data)) {
		if !isPublic(data[key]) {
			values = append(values, liveValue{secret: object.IDOf(live), key: key, text: data[key], own: own})
		}
	}
	return values
}

func (t *tracer) followClusterSecrets(ctx context.Context) {
	var own, foreign []liveValue
	for _, live := range liveSecrets(t.asked) {
		if t.unaided != nil && t.isOwn(live) {
			own = append(own, liveValues(live, true)...)
		} else {
			foreign = append(foreign, liveValues(live, false)...)
		}
	}
	t.bisect(ctx, foreign)
	if len(t.readChanged) > 0 {
		t.bisect(ctx, own)
	}
}

// bisect changes many values at once, and splits them only to learn which one
// moved a field or broke the render.
func (t *tracer) bisect(ctx context.Context, values []liveValue) {
	if len(values) == 0 || ctx.Err() != nil {
		return
	}
	found, rendered := t.probeLive(ctx, values, scrambleValue)
	clean := rendered && len(found.vanished) == 0
	switch oneSecret := values[0].secret == values[len(values)-1].secret; {
	case clean && (oneSecret || len(found.moves) == 0):
		t.markLive(found.moves, values[0])
	case len(values) > 1:
		t.bisect(ctx, values[:len(values)/2])
		t.bisect(ctx, values[len(values)/2:])
	default:
		t.followCheckedValue(ctx, values[0], found)
	}
	for _, value := range values {
		if strings.Contains(value.text, "PRIVATE KEY-----") && !value.own {
			t.net.Add(value.text, value.what()) // A probe leaves a key's body as it is.
		}
	}
}

// followCheckedValue handles a value that the chart tests, so that changing it
// removes objects or fails the render.
func (t *tracer) followCheckedValue(ctx context.Context, value liveValue, first movement) {
	t.markLive(first.moves, value)
	found, rendered := t.probeLive(ctx, []liveValue{value}, scrambleEnd)
	t.markLive(found.moves, value)
	if !value.own {
		t.net.Add(value.text, value.what())
	}
	if !rendered {
		t.Warnings = append(t.Warnings, fmt.Sprintf("a chart fails on any other value for key %s of %s, so that value was only searched for, and a transformed copy would be missed", value.key, value.secret))
	}
	if len(value.text) < shortestSought {
		return // A switch, which decides whether the objects are there.
	}
	for _, o := range found.vanished {
		for path := range Texts(o) {
			if path != "kind" && path != "apiVersion" && !strings.HasPrefix(path, "metadata.name") {
				t.markLive([]Move{{Field: Field{Object: o.ID, Path: path}}}, value)
			}
		}
	}
}

// markLive leaves out what the chart would render without its own Secret: that
// only went through the cluster, and came from the source or a generated value.
func (t *tracer) markLive(moves []Move, value liveValue) {
	t.mark(slices.DeleteFunc(slices.Clone(moves), func(move Move) bool { return value.own && !t.readChanged[move.Field] }), value.what())
}

func (t *tracer) probeLive(ctx context.Context, values []liveValue, scramble func(string) string) (movement, bool) {
	in := t.in
	in.Tape, in.AlterLive = in.Tape.Probe(), alterValues(values, scramble)
	result, err := settle.Run(ctx, in)
	if err != nil {
		return movement{}, false
	}
	for _, asked := range t.asked {
		// A question that the probe asked of another name was made from the secret.
		again := func(other settle.Asked) bool { return other.Query == asked.Query }
		instead := func(other settle.Asked) bool {
			return other.Template == asked.Template && other.Kind == asked.Kind && !slices.ContainsFunc(t.asked, func(real settle.Asked) bool { return real.Query == other.Query })
		}
		if !slices.ContainsFunc(result.Asked, again) && slices.ContainsFunc(result.Asked, instead) {
			t.SecretQuestions[asked.Query] = true
		}
	}
	return compare(t.output, result.Output), true
}

func alterValues(values []liveValue, scramble func(string) string) func(map[string]any) map[string]any {
	return func(live map[string]any) map[string]any {
		id, altered := object.IDOf(live), live
		copied := false
		for _, value := range values {
			if value.secret != id {
				continue
			}
			if !copied {
				altered, copied = runtime.DeepCopyJSON(live), true
			}
			encoded, replacement := base64.StdEncoding.EncodeToString([]byte(value.text)), scramble(value.text)
			newEncoded := base64.StdEncoding.EncodeToString([]byte(replacement))
			if data := object.Map(altered, "data"); data != nil {
				data[value.key] = newEncoded
			}
			// kubectl and others keep a copy of the whole manifest in an annotation.
			annotations := object.Map(altered, "metadata", "annotations")
			for name, annotation := range annotations {
				if text, _ := annotation.(string); strings.HasPrefix(text, "{") || text == value.text {
					annotations[name] = strings.NewReplacer(encoded, newEncoded, value.text, replacement).Replace(text) + " "
				}
			}
		}
		return altered
	}
}

// scrambleValue keeps the keys of a JSON or YAML document, by which a chart finds its parts.
func scrambleValue(text string) string {
	document, structured := parseStructured(text)
	if !structured {
		return vary(text)
	}
	encode := yaml.Marshal
	if strings.HasPrefix(strings.TrimSpace(text), "{") {
		encode = json.Marshal
	}
	scrambled, err := encode(scrambleLeaves(document))
	if err != nil {
		return vary(text)
	}
	// The blank line makes a copy of the whole text move, whatever its values are.
	return string(scrambled) + "\n\n"
}

func scrambleLeaves(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for key, child := range value {
			value[key] = scrambleLeaves(child)
		}
	case []any:
		for i, child := range value {
			value[i] = scrambleLeaves(child)
		}
	case string:
		if !isPublic(value) {
			return vary(value)
		}
	case float64:
		return value + 1
	}
	return value
}

// scrambleEnd passes a check on how a value starts.
func scrambleEnd(text string) string {
	kept := len(text) * 3 / 4
	return text[:kept] + generated.Scramble(text[kept:])
}
