package pipeline

import (
	"cmp"
	"context"
	"slices"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/rendering"
)

// view is the cluster as one render shows it to the charts.
type view struct {
	settler *settler
	// own is laid over the cluster's answers, and manifests finds its objects. It is nil in the first render.
	own       *rendering.Output
	manifests Manifests
	ownKinds  []cluster.Kind
	dataOnly  bool
	hidden    []hiddenFinding
	// releases are those that asked for capabilities.
	releases []string
}

// clusterError is a failure to get an answer, as opposed to a chart's failure with one.
type clusterError struct{ error }

func (e *clusterError) Unwrap() error { return e.error }

func fromCluster(err error) error {
	if err == nil {
		return nil
	}
	return &clusterError{err}
}

func (v *view) cluster() (cluster.Cluster, error) {
	result := v.settler.result
	if result.Cluster != nil {
		return result.Cluster, nil
	}
	opened, err := v.settler.in.Cluster()
	if err == nil {
		result.Cluster = opened
	}
	return opened, err
}

func (v *view) IsOffline() bool {
	c, err := v.cluster()
	return err == nil && c.Mode() == cluster.ModeOffline
}

func (v *view) Sets() []inputs.Set { return v.settler.in.Sets }

func (v *view) Draw(call generated.Call) (generated.Value, error) {
	return v.settler.in.Replay.Draw(call)
}

func (v *view) Capabilities(ctx context.Context, release string) (cluster.Capabilities, error) {
	c, err := v.cluster()
	if err != nil {
		return cluster.Capabilities{}, err
	}
	if !slices.Contains(v.releases, release) {
		v.releases = append(slices.Clip(v.releases), release)
	}
	capabilities, err := c.Capabilities(ctx)
	capabilities.APIVersions = cluster.WithKinds(capabilities.APIVersions, v.ownKinds)
	for _, hidden := range v.hidden {
		if hidden.release != release {
			continue
		}
		for _, crd := range hidden.objects {
			added := cluster.KindOf(crd.Fields()).APIVersions()
			capabilities.APIVersions = slices.DeleteFunc(capabilities.APIVersions, func(version string) bool { return slices.Contains(added, version) })
		}
	}
	return capabilities, fromCluster(err)
}

// Scope counts as a test for the kind, since the answer depends on its being there.
func (v *view) Scope(ctx context.Context, apiVersion, kind string) (cluster.Scope, error) {
	result := v.settler.result
	result.Read = result.Read.With(cluster.APIVersionsRead{Named: []string{apiVersion + "/" + kind}})
	return v.scope(ctx, apiVersion, kind)
}

func (v *view) scope(ctx context.Context, apiVersion, kind string) (cluster.Scope, error) {
	for _, own := range v.ownKinds {
		if slices.Contains(own.APIVersions(), apiVersion+"/"+kind) {
			return own.Scope, nil
		}
	}
	c, err := v.cluster()
	if err != nil {
		return cluster.ScopeUnknown, err
	}
	scope, err := c.Scope(ctx, apiVersion, kind)
	return scope, fromCluster(err)
}

type asking struct {
	cluster.Ask
	hashed bool
}

func (v *view) note(asked cluster.Asked) {
	s := v.settler
	if s.seen == nil {
		s.seen = map[asking]bool{}
	}
	if key := (asking{asked.Ask, asked.Hashed}); !s.seen[key] {
		s.seen[key] = true
		s.result.Asked = append(s.result.Asked, asked)
	}
}

func (v *view) Names(ctx context.Context, ask cluster.Ask) ([]cluster.Listed, error) {
	c, err := v.cluster()
	if err != nil {
		return nil, err
	}
	asked, err := cluster.Answer(ctx, c, ask, true)
	if err == nil {
		v.note(asked)
	}
	return asked.Names, fromCluster(err)
}

func (v *view) Lookup(ctx context.Context, ask cluster.Ask) (map[string]any, error) {
	scope, err := v.scope(ctx, ask.APIVersion, ask.Kind)
	if err != nil {
		return nil, err
	}
	if scope == cluster.ScopeCluster {
		ask.Namespace = ""
	}
	c, err := v.cluster()
	if err != nil {
		return nil, err
	}
	asked, err := cluster.Answer(ctx, c, ask, false)
	if err != nil {
		return nil, fromCluster(err)
	}
	v.note(asked)
	objects := asked.Objects()
	if alter := v.settler.in.alterLive; alter != nil {
		for i := range objects {
			objects[i] = alter(objects[i])
		}
		objects = slices.DeleteFunc(objects, func(fields map[string]any) bool { return fields == nil })
	}
	objects = v.hide(ask, v.layOver(ask.Query, scope, objects))
	if len(objects) == 0 && (ask.Name != "" || scope == cluster.ScopeUnknown || v.IsOffline()) {
		return nil, nil
	}
	if ask.Name != "" {
		return objects[0], nil
	}
	return asList(ask.Query, objects), nil
}

func (v *view) hide(ask cluster.Ask, objects []map[string]any) []map[string]any {
	for _, hidden := range v.hidden {
		if hidden.ask == ask {
			home := cmp.Or(ask.ReleaseNamespace, v.settler.in.Namespace, "default")
			manifests := NewManifests(hidden.objects)
			objects = slices.DeleteFunc(objects, func(fields map[string]any) bool {
				// A manifest with no namespace must not hide its namesake in another.
				own, namespace := manifests.Of(fields), object.IDOf(fields).Namespace
				return own != nil && (own.Namespace == namespace || namespace == "" || namespace == home)
			})
		}
	}
	return objects
}

func (v *view) layOver(query cluster.Query, scope cluster.Scope, objects []map[string]any) []map[string]any {
	if v.own == nil || (v.dataOnly && query.Kind != "Secret" && query.Kind != "ConfigMap") {
		return objects
	}
	positions := map[object.ID]int{}
	for at, live := range slices.Backward(objects) {
		positions[object.IDOf(live)] = at
	}
	for _, o := range v.manifests.Answering(query) {
		id := o.ID
		id.Namespace = cmp.Or(o.Namespace, v.own.Origins[o.ID].Namespace, v.settler.in.Namespace, "default")
		if scope == cluster.ScopeCluster {
			id.Namespace = ""
		}
		if !query.Matches(id) || (scope == cluster.ScopeUnknown && o.APIVersion != query.APIVersion) {
			continue
		}
		stored := asApplied(o, id.Namespace)
		stored["apiVersion"] = query.APIVersion
		if alter := v.settler.in.alterOwn; alter != nil {
			stored = alter(stored)
		}
		if at, isThere := positions[id]; isThere {
			objects[at], _ = applied(objects[at], stored).(map[string]any)
		} else {
			positions[id] = len(objects)
			objects = append(objects, stored)
		}
	}
	// The server's order is that of its storage keys.
	slices.SortStableFunc(objects, func(a, b map[string]any) int {
		one, other := object.IDOf(a), object.IDOf(b)
		return cmp.Compare(one.Namespace+"/"+one.Name, other.Namespace+"/"+other.Name)
	})
	return objects
}

func asList(query cluster.Query, objects []map[string]any) map[string]any {
	items := make([]any, len(objects))
	for i, fields := range objects {
		items[i] = fields
	}
	// The list's own resourceVersion moves with every write to the cluster.
	return map[string]any{"apiVersion": query.APIVersion, "kind": query.Kind + "List", "metadata": map[string]any{"resourceVersion": ""}, "items": items}
}
