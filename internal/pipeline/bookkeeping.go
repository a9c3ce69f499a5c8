package pipeline

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/object"
)

// The server, the GitOps tools and the Sealed Secrets controller add these to the metadata of any object that they apply.
var (
	bookkeepingFields = []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "ownerReferences"}
	trackingKeys      = map[string][]string{
		"labels":      {"app.kubernetes.io/instance", "argocd.argoproj.io/instance", "kustomize.toolkit.fluxcd.io/name", "kustomize.toolkit.fluxcd.io/namespace"},
		"annotations": {cluster.LastApplied, "argocd.argoproj.io/tracking-id", "argocd.argoproj.io/installation-id"},
	}
)

func withoutBookkeeping(fields map[string]any) map[string]any {
	fields = cluster.Stable(fields)
	metadata := object.Map(fields, "metadata")
	for _, name := range bookkeepingFields {
		delete(metadata, name)
	}
	for section, keys := range trackingKeys {
		present := object.Map(metadata, section)
		for _, key := range keys {
			delete(present, key)
		}
		if len(present) == 0 {
			delete(metadata, section)
		}
	}
	return fields
}

// tripwire stands where a chart expects a map or text. A template that looks
// inside it or compares it fails, and one that prints it is noticed.
type tripwire struct {
	// Trip is exported because a template's deepCopy drops all other fields.
	Trip func()
}

func (w *tripwire) Format(fmt.State, rune) { w.Trip() }

func (w *tripwire) MarshalJSON() ([]byte, error) {
	w.Trip()
	return []byte("null"), nil
}

// MarshalText serves the encoders that do not go through JSON.
func (w *tripwire) MarshalText() ([]byte, error) { return w.MarshalJSON() }

// IgnoresBookkeeping reports whether the charts never read the uid, labels, annotations
// and the like of the stage's own objects. Trying other values could not show that,
// since a chart may test for just the one that a GitOps tool will write.
func IgnoresBookkeeping(ctx context.Context, render *Render) bool {
	manifests := NewManifests(render.Objects)
	findsOwn := func(asked cluster.Asked) bool { return len(manifests.Answering(asked.Query)) > 0 }
	if render.unsettled || !slices.ContainsFunc(render.Asked, findsOwn) {
		return !render.unsettled
	}
	var tripped atomic.Bool
	wire := &tripwire{Trip: func() { tripped.Store(true) }}
	in := render.in
	in.Replay = in.Replay.Probe()
	in.alterOwn = func(fields map[string]any) map[string]any {
		metadata := object.Map(fields, "metadata")
		for _, name := range slices.Concat(bookkeepingFields, slices.Collect(maps.Keys(trackingKeys))) {
			metadata[name] = wire
		}
		return fields
	}
	probed, err := settle(ctx, in)
	return err == nil && !probed.unsettled && !tripped.Load() && len(diff.Objects(render.Objects, probed.Objects)) == 0
}
