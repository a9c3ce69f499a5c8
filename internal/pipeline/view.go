package pipeline

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/rendering"
)

// view is the cluster as one pass shows it to the charts.
type view struct {
	settler *settler
	// own is laid over the cluster's answers. It is nil in the first pass.
	own      *rendering.Output
	ownKinds []cluster.Kind
	dataOnly bool
	hidden   []hiddenFinding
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
			objects = slices.DeleteFunc(objects, func(fields map[string]any) bool {
				// A manifest with no namespace must not hide its namesake in another.
				own, namespace := OwnAmong(hidden.objects, fields), object.IDOf(fields).Namespace
				return own != nil && (own.Namespace == namespace || namespace == "" || namespace == home)
			})
		}
	}
	return objects
}

// OwnAmong finds the stage's manifest for a live object.
func OwnAmong(own []*object.Object, live map[string]any) *object.Object {
	id := object.IDOf(live)
	query := cluster.Query{APIVersion: object.Text(live, "apiVersion"), Kind: id.Kind, Namespace: id.Namespace, Name: id.Name}
	if index := slices.IndexFunc(own, func(o *object.Object) bool { return query.Matches(o.ID) }); index >= 0 {
		return own[index]
	}
	return nil
}

func (v *view) layOver(query cluster.Query, scope cluster.Scope, objects []map[string]any) []map[string]any {
	if v.own == nil || (v.dataOnly && query.Kind != "Secret" && query.Kind != "ConfigMap") {
		return objects
	}
	for _, o := range Answering(query, v.own.Objects) {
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
		if at := slices.IndexFunc(objects, func(live map[string]any) bool { return object.IDOf(live) == id }); at >= 0 {
			objects[at], _ = applied(objects[at], stored).(map[string]any)
		} else {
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

func asList(query cluster.Query, objects []map[string]any) map[string]any {
	items := make([]any, len(objects))
	for i, fields := range objects {
		items[i] = fields
	}
	// The list's own resourceVersion moves with every write to the cluster.
	return map[string]any{"apiVersion": query.APIVersion, "kind": query.Kind + "List", "metadata": map[string]any{"resourceVersion": ""}, "items": items}
}
