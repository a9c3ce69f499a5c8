package settle

import (
	"context"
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

// bookkeeping is what the server and the GitOps tools add to any object.
func bookkeeping() map[string]any {
	return map[string]any{
		"uid": "5d0c7a0e-0000-4000-8000-000000000000", "resourceVersion": "7", "generation": int64(7),
		"creationTimestamp": "2001-02-03T04:05:06Z", "managedFields": []any{map[string]any{"manager": "probe"}},
		"labels": map[string]any{
			"app.kubernetes.io/instance": "probe", "argocd.argoproj.io/instance": "probe",
			"kustomize.toolkit.fluxcd.io/name": "probe", "kustomize.toolkit.fluxcd.io/namespace": "probe",
		},
		"annotations": map[string]any{
			cluster.LastApplied: "{}", "argocd.argoproj.io/tracking-id": "probe", "argocd.argoproj.io/installation-id": "probe",
		},
	}
}

// Foreseen gives what a render sees of an own object: its manifest laid over the
// live one, which may be nil. It leaves out bookkeeping, version and namespace.
func Foreseen(live map[string]any, manifest *object.Object) map[string]any {
	merged, _ := applied(live, asApplied(manifest, "")).(map[string]any)
	merged = withoutBookkeeping(merged)
	delete(merged, "apiVersion")
	delete(object.Map(merged, "metadata"), "namespace")
	return merged
}

func withoutBookkeeping(fields map[string]any) map[string]any {
	fields = cluster.Stable(fields)
	metadata := object.Map(fields, "metadata")
	for key, added := range bookkeeping() {
		names, isMap := added.(map[string]any)
		present := object.Map(metadata, key)
		for name := range maps.Keys(names) {
			delete(present, name)
		}
		if !isMap || len(present) == 0 {
			delete(metadata, key)
		}
	}
	return fields
}

// IgnoresBookkeeping reports whether the render stays the same when the stage's
// own objects get a uid, tracking labels and the like.
func IgnoresBookkeeping(ctx context.Context, in Inputs, result *Result) bool {
	if !slices.ContainsFunc(result.Asked, func(asked cluster.Asked) bool { return len(Answering(asked.Query, result.Objects)) > 0 }) {
		return !result.unsettled
	}
	in.Tape = in.Tape.Probe()
	in.AlterOwn = func(fields map[string]any) map[string]any {
		decorated, _ := applied(map[string]any{"metadata": bookkeeping()}, fields).(map[string]any)
		return decorated
	}
	probed, err := Run(ctx, in)
	return err == nil && !result.unsettled && !probed.unsettled && len(diff.Objects(result.Objects, probed.Objects)) == 0
}
