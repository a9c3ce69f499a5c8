package drift

import (
	"slices"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/diff"
)

// additions finds what people added to an object, which an apply would keep.
type additions struct {
	*subject
	result *Result
	// estimated is true where no dry run has replaced the values that are owned whole.
	estimated bool
}

// without gives applied less those additions. The values committed and last are
// what the commit and the last client-side apply have at the same path.
func (a additions) without(path diff.Path, applied, committed, last any, at place) any {
	if at.isWhole() && (!a.estimated || diff.Equal(applied, committed)) {
		return applied
	}
	switch applied := applied.(type) {
	case map[string]any:
		kept := make(map[string]any, len(applied))
		for _, key := range sortedKeys(applied) {
			below, sent := withKey(path, key), asMap(last)[key]
			if wanted := asMap(committed)[key]; wanted != nil {
				kept[key] = a.without(below, applied[key], wanted, sent, at.field(key))
			} else if rest, remains := a.uncommitted(below, applied[key], sent, at.field(key)); remains {
				kept[key] = rest
			}
		}
		return kept
	case []any:
		wanted, _ := committed.([]any)
		sent, _ := last.([]any)
		return a.withoutItems(path, applied, wanted, sent, at)
	}
	return applied
}

func (a additions) withoutItems(path diff.Path, applied, committed, last []any, at place) []any {
	sample, key := at.listIdentity(), diff.ListKey(applied)
	if sample == nil && len(applied) != len(committed) {
		return applied
	}
	counterpart := func(others []any) func(int) any {
		if sample == nil {
			return func(i int) any { return stepInto(others, diff.Step{IsItem: true, Index: i}) }
		}
		pairs := pairItems(sample, applied, others)
		return func(i int) any {
			if pairs[i] < 0 {
				return nil
			}
			return others[pairs[i]]
		}
	}
	wanted, sent := counterpart(committed), counterpart(last)
	kept := make([]any, 0, len(applied))
	for i, item := range applied {
		below := withItem(path, key, i, item)
		if sample == nil || wanted(i) != nil {
			kept = append(kept, a.without(below, item, wanted(i), sent(i), at.item(item)))
		} else if !a.wasAdded(below, item, sent(i), at.item(item)) {
			kept = append(kept, item)
		}
	}
	return kept
}

// uncommitted gives what remains of a value that the commit does not have.
func (a additions) uncommitted(path diff.Path, value, last any, at place) (rest any, remains bool) {
	_, isList := value.([]any)
	hasParts := len(asMap(value)) > 0 && (!at.isWhole() || at.inWhole) || isList && at.listIdentity() != nil
	if !hasParts {
		return value, !a.wasAdded(path, value, last, at)
	}
	rest = a.without(path, value, nil, last, at)
	if diff.Equal(rest, value) {
		return value, true
	}
	// An added probe is one difference, though its defaults are nobody's addition.
	_, key := tail(path)
	alwaysThere := slices.Contains([]string{"spec", "resources", "strategy", "updateStrategy", "rollingUpdate"}, key)
	// A list stays even if empty, so that each difference's path names its item.
	return rest, isList || alwaysThere || (!isEmpty(rest) && !a.isDefault(path, rest))
}

// wasAdded reports whether someone asked for a value that the commit does not have.
func (a additions) wasAdded(path diff.Path, value, last any, at place) bool {
	if a.isDefault(path, value) || a.isAssigned(path) && at.inWhole {
		return false
	}
	author := at.author()
	if a.owners == nil {
		author = &manager{}
	}
	switch {
	case author == nil:
		// Admission and defaults leave no owner. Nor does the first scale of an
		// object whose replicas nobody had set, or a key that an apply once sent as stringData.
		return a.isSecretData(path) || (a.builtin && isPath(path, "spec", "replicas"))
	case a.controllerThatAdded(path, author) != "":
		a.result.Ignored = append(a.result.Ignored, a.omit(path, addedByController+a.controllerThatAdded(path, author))...)
		return false
	case !author.isEditor() && a.isLeftToServer(path):
		return false
	case !author.ownsDefaults() && (!author.applies || !at.inWhole), last != nil:
		return true
	case a.isAssigned(path), isEmpty(value):
		return false
	case a.isNeverDefault(path, value):
		return true
	case !a.recordedWhatItSent(author) && !a.isIgnored(path):
		a.result.NotCompared = append(a.result.NotCompared, a.omit(path, "it is not in the commit, and may be a default")...)
	}
	return false
}

// recordedWhatItSent reports whether the last-applied annotation speaks for
// this writer, so that what it owns beyond that is a default.
func (a additions) recordedWhatItSent(author *manager) bool {
	record := a.owners.root().field("metadata").field("annotations").field(cluster.LastApplied)
	return a.lastApplied != nil && (record.node == nil || slices.Contains(record.node.managers, author))
}

// isLeftToServer reports whether the commit has a field with no value, as in
// `nodePort: null`. Whoever applies that comes to own what the server fills in.
func (a additions) isLeftToServer(path diff.Path) bool {
	value, isThere := asMap(valueAt(a.source.Fields(), path[:len(path)-1]))[path[len(path)-1].Key]
	return isThere && isZero(value) && (a.isAssigned(path) || !a.builtin)
}

func isEmpty(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return len(value) == 0
	case []any:
		return len(value) == 0
	}
	return value == nil
}
