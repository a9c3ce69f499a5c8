package drift

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/rendergate/rendergate/internal/diff"
)

// normalized gives the committed object as the server spells it: 1000m as "1",
// and without the false, 0 and "" that it does not store.
func (s *subject) normalized() map[string]any {
	if !s.builtin {
		return s.committed
	}
	if !s.id.IsCRD() {
		typed, err := scheme.Scheme.New(schema.FromAPIVersionAndKind(s.source.APIVersion, s.id.Kind))
		if err == nil && runtime.DefaultUnstructuredConverter.FromUnstructured(s.committed, typed) == nil {
			if spelled, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed); err == nil {
				stored := asMap(respelled(s.committed, spelled))
				s.dropUnsetValues(stored)
				return stored
			}
		}
	}
	return asMap(withoutUnstoredZeros(s.committed, s.live))
}

// respelled adds nothing that committed lacks. It keeps a field that the Go types
// do not know, since the server may be newer than they are.
func respelled(committed, spelled any) any {
	switch committed := committed.(type) {
	case map[string]any:
		fields := make(map[string]any, len(committed))
		for key, value := range committed {
			if other := asMap(spelled)[key]; other != nil {
				fields[key] = respelled(value, other)
			} else if !isZero(value) {
				fields[key] = value
			}
		}
		return fields
	case []any:
		items, _ := spelled.([]any)
		for i := range min(len(items), len(committed)) {
			items[i] = respelled(committed[i], items[i])
		}
	}
	return spelled
}

// withoutUnstoredZeros stands in for the Go types of CRDs and APIServices.
func withoutUnstoredZeros(committed, live any) any {
	switch committed := committed.(type) {
	case map[string]any:
		fields := make(map[string]any, len(committed))
		for key, value := range committed {
			other := asMap(live)[key]
			_, isMap := value.(map[string]any)
			zeroCounts := isMap || key == "default" || key == "additionalProperties" || strings.HasPrefix(key, "min") || strings.HasPrefix(key, "max")
			if other != nil || !isZero(value) || zeroCounts {
				fields[key] = withoutUnstoredZeros(value, other)
			}
		}
		return fields
	case []any:
		items := make([]any, len(committed))
		for i, item := range committed {
			items[i] = withoutUnstoredZeros(item, stepInto(live, diff.Step{IsItem: true, Index: i}))
		}
		return items
	}
	return committed
}

func isZero(value any) bool {
	return isEmpty(value) || value == "" || value == false || value == int64(0)
}

// overlay estimates a dry run: it gives live with the committed values laid over it.
func overlay(committed, live any, at place) any {
	switch committed := committed.(type) {
	case map[string]any:
		fields := map[string]any{}
		maps.Copy(fields, asMap(live))
		for key, value := range committed {
			fields[key] = overlay(value, fields[key], at.field(key))
		}
		return fields
	case []any:
		liveItems, _ := live.([]any)
		if sample := at.listIdentity(); sample != nil {
			items := slices.Clone(liveItems)
			for i, j := range pairItems(sample, committed, liveItems) {
				if j < 0 {
					items = append(items, committed[i])
				} else {
					items[j] = overlay(committed[i], liveItems[j], at.item(liveItems[j]))
				}
			}
			return items
		}
		return overlayWholeList(committed, liveItems, at.field(""))
	}
	return committed
}

// overlayWholeList gives the committed items, each with the defaults of the live
// item that matches it, or that stands in its place.
func overlayWholeList(committed, live []any, at place) []any {
	items := slices.Clone(committed)
	for i, item := range committed {
		if asMap(item) == nil {
			continue
		}
		if len(live) == len(committed) {
			items[i] = overlay(item, live[i], at)
			continue
		}
		for offset := range live {
			if other := live[(i+offset)%len(live)]; diff.Equal(overlay(item, other, at), other) {
				items[i] = other
				break
			}
		}
	}
	return items
}
