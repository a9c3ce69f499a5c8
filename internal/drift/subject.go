package drift

import (
	"maps"
	"slices"
	"strconv"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/object"
)

// subject is one object under comparison.
type subject struct {
	source *object.Object
	// id has the namespace where the object is looked for.
	id      object.ID
	ignored []pointer
	// builtin is true where Kubernetes' own code, not a CRD, defines the kind.
	builtin bool
	// sealed is true of a SealedSecret that the sealed policy made, and of its Secret.
	sealed bool

	// committed and live hold only what is compared.
	committed   map[string]any
	live        map[string]any
	lastApplied map[string]any
	owners      *owners
	// secrets are the fields whose values must not be shown.
	secrets []diff.Path
	// secretKeys are the paths whose last key is secret itself.
	secretKeys []diff.Path
	changes    []change
}

// change is a difference that counts as drift.
type change struct {
	diff.Field
	author *manager
}

func (s *subject) omit(path diff.Path, reason string) []Omission {
	return []Omission{{Object: s.id.String(), Path: path.String(), Reason: reason}}
}

func (s *subject) isSecretData(path diff.Path) bool { return s.id.IsSecret() && path.HasPrefix("data") }

// comparedPart copies an object without its status, the server's bookkeeping and its nulls.
func comparedPart(fields map[string]any) map[string]any {
	part := cluster.AsStored(fields)
	delete(part, "status")
	metadata := map[string]any{}
	for _, key := range []string{"name", "namespace", "labels", "finalizers", "ownerReferences"} {
		if value := object.Get(part, "metadata", key); value != nil {
			metadata[key] = value
		}
	}
	annotations := object.Map(part, "metadata", "annotations")
	delete(annotations, cluster.LastApplied)
	delete(annotations, "deprecated.daemonset.template.generation")
	if len(annotations) > 0 {
		metadata["annotations"] = annotations
	}
	part["metadata"] = metadata
	return part
}

// valueAt finds list items by their key where the path has one, else by place.
func valueAt(value any, path diff.Path) any {
	for _, step := range path {
		value = stepInto(value, step)
	}
	return value
}

func stepInto(value any, step diff.Step) any {
	items, _ := value.([]any)
	switch {
	case !step.IsItem:
		return asMap(value)[step.Key]
	case step.MatchKey != "":
		return itemWith(items, step.MatchKey, step.MatchValue)
	case step.Index < len(items):
		return items[step.Index]
	}
	return nil
}

func itemWith(items []any, key string, value any) any {
	for _, item := range items {
		if diff.Equal(asMap(item)[key], value) {
			return item
		}
	}
	return nil
}

func asMap(value any) map[string]any {
	fields, _ := value.(map[string]any)
	return fields
}

func sortedKeys(fields map[string]any) []string { return slices.Sorted(maps.Keys(fields)) }

func withKey(path diff.Path, key string) diff.Path {
	return append(slices.Clip(path), diff.Step{Key: key})
}

// withItem takes key from diff.ListKey.
func withItem(path diff.Path, key string, index int, item any) diff.Path {
	return append(slices.Clip(path), diff.Step{IsItem: true, Index: index, MatchKey: key, MatchValue: asMap(item)[key]})
}

// tail gives a path's last map key and the one before it, passing over list items.
func tail(path diff.Path) (parent, key string) {
	for _, step := range path {
		if !step.IsItem {
			parent, key = key, step.Key
		}
	}
	return parent, key
}

func isPath(path diff.Path, keys ...string) bool {
	return len(path) == len(keys) && path.HasPrefix(keys...)
}

func isIndex(token string) (int, bool) {
	index, err := strconv.Atoi(token)
	return index, err == nil && index >= 0
}
