package drift

import (
	"maps"
	"regexp"
	"slices"

	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/object"
)

// The server merges most lists by key, and their order means nothing. This file finds those where it does.

// withReorderings adds the lists whose items act differently in their live order.
func (s *subject) withReorderings(found []diff.Field) []diff.Field {
	if s.id.IsCRD() {
		return found
	}
	var visit func(path diff.Path, committed, live any)
	visit = func(path diff.Path, committed, live any) {
		for _, key := range sortedKeys(asMap(committed)) {
			if other := asMap(live)[key]; other != nil {
				visit(withKey(path, key), asMap(committed)[key], other)
			}
		}
		items, _ := committed.([]any)
		liveItems, _ := live.([]any)
		if len(items) == 0 {
			return
		}
		isReported := slices.ContainsFunc(found, func(field diff.Field) bool { return field.Reordered && field.Path.String() == path.String() })
		was, now := sharedNames(items, liveItems), sharedNames(liveItems, items)
		if !isReported && len(was) == len(now) && !diff.Equal(was, now) && s.orderMatters(path, items, was, now) {
			found = append(found, diff.Field{Path: path, Kind: diff.Changed, Old: was, New: now, Reordered: true})
		}
		key := diff.ListKey(items)
		for i, item := range items {
			below := withItem(path, key, i, item)
			visit(below, item, stepInto(live, below[len(path)]))
		}
	}
	visit(nil, s.committed, s.live)
	return found
}

// sharedNames lists, in order, the names of those items that the others have too.
func sharedNames(items, others []any) []any {
	var names []any
	for _, item := range items {
		if name := object.Text(asMap(item), "name"); name != "" && itemWith(others, "name", name) != nil {
			names = append(names, name)
		}
	}
	return names
}

func (s *subject) orderMatters(list diff.Path, committed, was, now []any) bool {
	switch _, key := tail(list); key {
	case "initContainers":
		return true
	case "webhooks":
		return s.id.Kind == "MutatingWebhookConfiguration" // Each sees what the one before it changed.
	case "env":
		return !maps.Equal(expandedReferences(committed, was), expandedReferences(committed, now))
	}
	return false
}

// variableReference also matches $$, which keeps what follows it as it is.
var variableReference = regexp.MustCompile(`\$\$|\$\(([^)]+)\)`)

// expandedReferences gives each variable and one that it refers to, if that comes before it in this order.
func expandedReferences(env, order []any) map[[2]any]bool {
	expanded := map[[2]any]bool{}
	for i, name := range order {
		value := object.Text(asMap(itemWith(env, "name", name)), "value")
		for _, match := range variableReference.FindAllStringSubmatch(value, -1) {
			if slices.Contains(order[:i], any(match[1])) {
				expanded[[2]any{name, match[1]}] = true
			}
		}
	}
	return expanded
}
