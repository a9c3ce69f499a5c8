package pipeline

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/field"
	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/phrase"
)

// liveReader reads the cluster's versions of a render's objects, each once.
type liveReader struct {
	// found is nil for an object that the cluster lacks, or that the account may not read.
	found     map[object.ID]*object.Object
	forbidden []object.ID
	// homeless are the Secrets that name no namespace, and that the default one lacks.
	homeless []object.ID
}

const parallelReads = 16

// read gives these objects and all that were read before, under their IDs in the render.
func (r *liveReader) read(ctx context.Context, render *Render, ids []object.ID) (*field.Index, error) {
	if r.found == nil {
		r.found = map[object.ID]*object.Object{}
	}
	ids = slices.DeleteFunc(ids, func(id object.ID) bool {
		_, read := r.found[id]
		return read || render.Cluster == nil
	})
	rendered := object.ByID(render.Objects)
	answers, failures := make([]*object.Object, len(ids)), make([]error, len(ids))
	var group errgroup.Group
	group.SetLimit(parallelReads)
	for i, id := range ids {
		group.Go(func() error {
			answers[i], failures[i] = ReadLive(ctx, render, rendered[id])
			return nil
		})
	}
	_ = group.Wait()
	for i, id := range ids {
		r.found[id] = answers[i]
		switch {
		case cluster.IsForbidden(failures[i]):
			r.forbidden = append(r.forbidden, id)
		case failures[i] != nil:
			return nil, failures[i]
		case answers[i] == nil && id.IsSecret() && render.NamespaceOf(id) == "" && render.Cluster.Mode() != cluster.ModeOffline:
			r.homeless = append(r.homeless, id)
		}
	}
	objects := slices.DeleteFunc(slices.Collect(maps.Values(r.found)), func(o *object.Object) bool { return o == nil })
	return field.NewIndex(objects), nil
}

// NamespaceOf gives "" if nothing says where an object will be applied.
func (r *Render) NamespaceOf(id object.ID) string {
	return cmp.Or(id.Namespace, r.Origins[id].Namespace, r.in.Namespace)
}

// ReadLive gives the cluster's version of a rendered object, under its ID in the render, or nil.
func ReadLive(ctx context.Context, render *Render, manifest *object.Object) (*object.Object, error) {
	if manifest.Name == "" {
		return nil, nil
	}
	namespace := cmp.Or(render.NamespaceOf(manifest.ID), "default")
	live, err := render.Cluster.Lookup(ctx, cluster.Query{APIVersion: manifest.APIVersion, Kind: manifest.Kind, Namespace: namespace, Name: manifest.Name})
	if live == nil || err != nil {
		return nil, err
	}
	fields := cluster.Stable(live)
	object.Map(fields, "metadata")["namespace"] = manifest.Namespace
	return object.FromFields(fields)
}

func (r *liveReader) warnings(show generated.ShowField) []string {
	const unknown = ", so it is not known whether a new password replaces a live one; "
	named := func(ids []object.ID) string {
		names := make([]string, len(ids))
		for i, id := range ids {
			names[i] = strings.TrimSpace(show(field.ID{Object: id}))
		}
		return phrase.Some(names)
	}
	var warnings []string
	if len(r.forbidden) > 0 {
		warnings = append(warnings, "this account may not read "+named(r.forbidden)+unknown+"let it get Secrets in that namespace, or check that by hand before the sync")
	}
	if len(r.homeless) > 0 {
		warnings = append(warnings, "nothing names the namespace of "+named(r.homeless)+unknown+"check that by hand before the sync, and pass --namespace from now on")
	}
	return warnings
}
