package pipeline

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"
	"text/template"

	"github.com/Masterminds/sprig/v3"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/rendering"
	"github.com/rendergate/rendergate/internal/sops"
	"github.com/rendergate/rendergate/test/check"
)

const (
	password = "Xk3v9QmZ7rTw"
	other    = "Lp8d2NcY5hGs"
)

// fakeStage is one Go template. Besides Sprig's functions it has:
//
//	emit KIND NAME KEY VALUE...   an object with that data
//	draw LABEL FUNCTION ARG...    a generated value
//	lookup KIND NAME              as Helm's
//	live KIND NAME KEY            that object's data, decoded, or ""
//	serves KIND                   whether the capabilities have example.com/v1/KIND
//	setValue KEY                  a --set
//	file                          the content of its one source file
type fakeStage struct {
	template, file string
	builds         int
}

var sprigFunctions = sprig.TxtFuncMap()

func (s *fakeStage) Build(ctx context.Context, env rendering.Environment) (*rendering.Output, error) {
	s.builds++
	if _, err := env.Capabilities(ctx, "web"); err != nil {
		return nil, err
	}
	output := &rendering.Output{Origins: map[object.ID]rendering.Origin{}}
	parsed, err := template.New("web.yaml").Funcs(sprigFunctions).Funcs(s.functions(ctx, env, output)).Parse(s.template)
	if err != nil {
		return nil, err
	}
	var text strings.Builder
	if err := parsed.Execute(&text, nil); err != nil {
		return nil, err
	}
	written, err := object.Parse("web.yaml", []byte(strings.TrimSpace(text.String())))
	output.Objects = append(output.Objects, written...)
	for _, o := range output.Objects {
		output.Origins[o.ID] = rendering.Origin{Release: "web", Template: "web.yaml", Rendered: o.ID}
		if o.IsCRD() {
			output.Kinds = append(output.Kinds, cluster.KindOf(o.Fields()))
		}
	}
	return output, err
}

func (s *fakeStage) functions(ctx context.Context, env rendering.Environment, output *rendering.Output) template.FuncMap {
	lookup := func(kind, name string) (map[string]any, error) {
		return env.Lookup(ctx, cluster.Ask{Query: cluster.Query{APIVersion: "v1", Kind: kind, Namespace: "shop", Name: name}, Release: "web", Template: "web.yaml"})
	}
	return template.FuncMap{
		"lookup": lookup,
		"file":   func() string { return s.file },
		"emit": func(kind, name string, data ...string) (string, error) {
			o, err := object.FromFields(fieldsOf(kind, name, data...))
			output.Objects = append(output.Objects, o)
			return "", err
		},
		"draw": func(label, function string, args ...any) (any, error) { return draw(env, label, function, args) },
		"live": func(kind, name, key string) (string, error) {
			found, err := lookup(kind, name)
			if kind == "Secret" {
				return object.SecretData(found)[key], err
			}
			return object.Text(found, "data", key), err
		},
		"serves": func(kind string) (bool, error) {
			capabilities, err := env.Capabilities(ctx, "web")
			output.APIVersions.Named = append(output.APIVersions.Named, "example.com/v1/"+kind)
			return slices.Contains(capabilities.APIVersions, "example.com/v1/"+kind), err
		},
		"setValue": func(key string) string {
			for _, set := range env.Sets() {
				if set.Key == key {
					return set.Value
				}
			}
			return ""
		},
		"sha256sum": func(text string) string {
			sum := fmt.Sprintf("%x", sha256.Sum256([]byte(text)))
			output.Checksums, output.WordHashes = append(output.Checksums, sum), append(output.WordHashes, sum)
			return sum
		},
	}
}

func draw(env rendering.Environment, label, function string, args []any) (any, error) {
	call := generated.Call{Release: "web", Key: "web.yaml/" + label + "/" + function, Function: function, Args: args}
	if strings.HasPrefix(function, "rand") {
		call.Key += fmt.Sprintf("(%v)", args[0])
	}
	value, err := env.Draw(call)
	if value.Class() == generated.Certificate {
		pair, _ := generated.PairOf(value.ForTemplate())
		return pair, err
	}
	return value.Text, err
}

// fieldsOf takes data as keys and values in turn.
func fieldsOf(kind, name string, data ...string) map[string]any {
	section, values := "data", map[string]any{}
	if kind == "Secret" {
		section = "stringData"
	}
	for pair := range slices.Chunk(data, 2) {
		values[pair[0]] = pair[1]
	}
	return map[string]any{"apiVersion": "v1", "kind": kind, "metadata": map[string]any{"name": name, "namespace": "shop"}, section: values}
}

// fakeCluster is a live cluster with some objects. Every lookup fails with failure, if that is set.
type fakeCluster struct {
	cluster.Cluster
	objects     []map[string]any
	apiVersions []string
	failure     error
}

func clusterWith(objects ...map[string]any) fakeCluster {
	return fakeCluster{Cluster: cluster.Offline(), objects: objects}
}

// clusterAfter holds what an apply of the objects leaves.
func clusterAfter(objects []*object.Object) fakeCluster {
	c := clusterWith()
	for _, o := range objects {
		c.objects = append(c.objects, o.Fields())
	}
	return c
}

func (fakeCluster) Mode() cluster.Mode { return cluster.ModeLive }

func (c fakeCluster) Capabilities(context.Context) (cluster.Capabilities, error) {
	return cluster.Capabilities{APIVersions: slices.Clone(c.apiVersions)}, nil
}

func (c fakeCluster) Lookup(_ context.Context, query cluster.Query) (map[string]any, error) {
	var items []map[string]any
	for _, fields := range c.objects {
		if query.Matches(object.IDOf(fields)) {
			items = append(items, cluster.AsStored(fields))
		}
	}
	switch {
	case c.failure != nil:
		return nil, c.failure
	case query.Name == "":
		return asList(query, items), nil
	case len(items) == 0:
		return nil, nil
	}
	return items[0], nil
}

// fakeSource has one file that can be replaced, named local.
type fakeSource struct {
	template string
	ignored  []IgnoredFile
}

func (s fakeSource) Ignored(context.Context) ([]IgnoredFile, error) { return s.ignored, nil }

func (s fakeSource) Decrypted() map[string]sops.File { return nil }

func (s fakeSource) Reload(_ context.Context, replaced map[string][]byte) (Stage, error) {
	return &fakeStage{template: s.template, file: string(replaced["local"])}, nil
}

func inputsOf(chart string, c cluster.Cluster) Inputs {
	return Inputs{
		Stage: &fakeStage{template: chart}, Source: fakeSource{}, Replay: generated.NewReplay(nil, true),
		Cluster: func() (cluster.Cluster, error) { return c, nil },
	}
}

func run(t *testing.T, in Inputs) *Render {
	t.Helper()
	return check.Value(Run(t.Context(), in))(t)
}

func committed(objects []*object.Object) func([]*object.Object) ([]*object.Object, error) {
	return func([]*object.Object) ([]*object.Object, error) { return objects, nil }
}

// dataOf gives all the data of some objects, by NAME.KEY.
func dataOf(objects []*object.Object) map[string]string {
	data := map[string]string{}
	for _, o := range objects {
		for _, section := range []string{"data", "stringData"} {
			for key := range object.Map(o.Fields(), section) {
				data[o.Name+"."+key] = object.Text(o.Fields(), section, key)
			}
		}
	}
	return data
}
