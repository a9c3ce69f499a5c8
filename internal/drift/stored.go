package drift

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/object"
)

// This file knows where one manifest is stored in more than one way, or not as it is written.

// resolveBlanks gives each key that the commit has with no value the form that it has live.
// A server-side apply stores it as its type's zero, and a client-side apply leaves it out.
func (s *subject) resolveBlanks() {
	if !s.builtin || s.id.IsCRD() {
		return
	}
	diff.Leaves(s.source.Fields(), func(path diff.Path, value any) {
		if value != nil || path[len(path)-1].IsItem {
			return
		}
		if s.id.IsSecret() && path.HasPrefix("stringData") {
			path[0].Key = "data"
		} else if s.id.IsSecret() && path.HasPrefix("data") && object.Get(s.source.Fields(), "stringData", path[len(path)-1].Key) != nil {
			return // stringData gives it a value.
		}
		parent, key := asMap(valueAt(s.committed, path[:len(path)-1])), path[len(path)-1].Key
		switch live := valueAt(s.live, path); {
		case parent == nil:
		case live == nil:
			delete(parent, key)
		case isBlank(path, live) && !s.placeOf(path).author().isEditor():
			parent[key] = live
		}
	})
}

// isBlank reports whether a live value is what the server makes of a null.
func isBlank(path diff.Path, live any) bool {
	if fields, isMap := live.(map[string]any); isMap {
		return len(fields) == 0
	}
	return live == "" || (live == "0" && isInResourceList(path))
}

func isInResourceList(path diff.Path) bool {
	resourceLists := []string{"limits", "requests", "hard", "capacity", "overhead", "max", "min", "default", "defaultRequest", "maxLimitRequestRatio"}
	parent, _ := tail(path)
	return slices.Contains(resourceLists, parent)
}

// isRounded reports whether the live value is the committed quantity, which the server rounds up to thousandths.
func (s *subject) isRounded(c change) bool {
	if !s.builtin || !isInResourceList(c.Path) {
		return false
	}
	committed, committedErr := resource.ParseQuantity(fmt.Sprint(c.Old))
	live, liveErr := resource.ParseQuantity(fmt.Sprint(c.New))
	committed.RoundUp(resource.Milli)
	return committedErr == nil && liveErr == nil && committed.Equal(live)
}

// dropUnsetValues takes out what the server reads as left out, and so fills in or drops, such as `targetPort: 0`.
func (s *subject) dropUnsetValues(spelled map[string]any) {
	diff.Leaves(spelled, func(path diff.Path, value any) {
		if last := path[len(path)-1]; !last.IsItem && isZero(value) && isDerived(path) {
			delete(asMap(valueAt(spelled, path[:len(path)-1])), last.Key)
		}
	})
	if spec := object.Map(spelled, "spec"); s.id.Kind == "Service" && spec["sessionAffinity"] != "ClientIP" {
		delete(spec, "sessionAffinityConfig")
	}
}
