package pipeline

import (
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
