package cluster

import (
	"context"
	"slices"

	"github.com/rendergate/rendergate/internal/object"
)

// Ask is a question to the cluster, and who asked it.
type Ask struct {
	Query
	Release string
	// Template is the chart's file, or the rendergate.yaml or HelmRelease that has the valuesFrom.
	Template string
	// Values is true for a valuesFrom.
	Values bool
	// ReleaseNamespace is where objects that name none are taken to live.
	ReleaseNamespace string
}

// Asked is a question, and the cluster's own answer to it.
type Asked struct {
	Ask
	Answer map[string]any
	// Hashed marks a search for a hashed name, which Names answers.
	Hashed bool
	Names  []Listed
}

// Objects gives the object of an answer, or the items of a list.
func (a Asked) Objects() []map[string]any { return objectsIn(a.Query, a.Answer) }

func objectsIn(query Query, answer map[string]any) []map[string]any {
	if query.Name != "" && answer != nil {
		return []map[string]any{answer}
	}
	var objects []map[string]any
	for _, item := range object.List(answer, "items") {
		if fields, isMap := item.(map[string]any); isMap {
			objects = append(objects, fields)
		}
	}
	return objects
}

// Answer puts one question to the cluster itself.
func Answer(ctx context.Context, c Cluster, ask Ask, hashed bool) (Asked, error) {
	asked := Asked{Ask: ask, Hashed: hashed}
	if !hashed {
		var err error
		asked.Answer, err = c.Lookup(ctx, ask.Query)
		return asked, err
	}
	all := ask.Query
	all.Name = ""
	listed, err := c.Names(ctx, all)
	asked.Names = slices.DeleteFunc(slices.Clone(listed), func(item Listed) bool { return !object.IsHashOf(item.Name, ask.Name) })
	return asked, err
}
