package pipeline

import (
	"maps"
	"slices"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/sops"
)

// Answering gives those of the stage's objects that the query would find once
// they are applied. It leaves out what is only filled in at apply time, since
// the cluster will not hold that as it is written.
func Answering(query cluster.Query, objects []*object.Object) []*object.Object {
	var matching []*object.Object
	for _, o := range objects {
		if query.Matches(o.ID) && !sops.IsEncrypted(o) && !o.HoldsPlaceholder() {
			matching = append(matching, o)
		}
	}
	return matching
}

// Holds reports whether a live object has all that its manifest says. For a
// Secret or ConfigMap it must have no other data either.
func Holds(live map[string]any, manifest *object.Object) bool {
	stored := asApplied(manifest, object.IDOf(live).Namespace)
	stored["apiVersion"] = live["apiVersion"]
	sameData := (!manifest.IsSecret() && manifest.Kind != "ConfigMap") || len(object.Map(live, "data")) == len(object.Map(stored, "data"))
	return sameData && diff.Equal(applied(live, stored), live)
}

// Expected gives what a render sees of an own object: its manifest laid over the
// live one, which may be nil. It leaves out bookkeeping, version and namespace.
func Expected(live map[string]any, manifest *object.Object) map[string]any {
	merged, _ := applied(live, asApplied(manifest, "")).(map[string]any)
	merged = withoutBookkeeping(merged)
	delete(merged, "apiVersion")
	delete(object.Map(merged, "metadata"), "namespace")
	return merged
}

// asApplied gives a manifest as the server would store it in a namespace, or with none.
func asApplied(o *object.Object, namespace string) map[string]any {
	stored := cluster.AsStored(o.Fields())
	metadata := object.Map(stored, "metadata")
	if delete(metadata, "namespace"); namespace != "" {
		metadata["namespace"] = namespace
	}
	return stored
}

// applied lays own over live, keeping what the server and others have added.
func applied(live, own any) any {
	switch own := own.(type) {
	case map[string]any:
		under, _ := live.(map[string]any)
		merged := map[string]any{}
		maps.Copy(merged, under)
		for key, value := range own {
			merged[key] = applied(under[key], value)
		}
		return merged
	case []any:
		under, _ := live.([]any)
		merged := slices.Clone(own)
		for i := range min(len(own), len(under)) {
			item, _ := own[i].(map[string]any)
			if old, _ := under[i].(map[string]any); item != nil && object.Text(item, "name") == object.Text(old, "name") {
				merged[i] = applied(old, item)
			}
		}
		return merged
	default:
		return own
	}
}
