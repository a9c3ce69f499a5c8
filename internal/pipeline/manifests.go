package pipeline

import (
	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/object"
)

// Manifests finds a stage's objects by name, so that many lookups in a large stage do not each read all of it.
type Manifests struct {
	all    []*object.Object
	byName map[string][]*object.Object
}

// NewManifests indexes objects. Whatever is found keeps their order.
func NewManifests(objects []*object.Object) Manifests {
	m := Manifests{all: objects, byName: map[string][]*object.Object{}}
	for _, o := range objects {
		m.byName[o.Name] = append(m.byName[o.Name], o)
	}
	return m
}

func (m Manifests) candidates(query cluster.Query) []*object.Object {
	if query.Name == "" {
		return m.all
	}
	return m.byName[query.Name]
}

// Answering is the function of that name, for these objects.
func (m Manifests) Answering(query cluster.Query) []*object.Object {
	return Answering(query, m.candidates(query))
}

// Of finds the manifest for a live object, or gives nil.
func (m Manifests) Of(live map[string]any) *object.Object {
	id := object.IDOf(live)
	query := cluster.Query{APIVersion: object.Text(live, "apiVersion"), Kind: id.Kind, Namespace: id.Namespace, Name: id.Name}
	for _, o := range m.candidates(query) {
		if query.Matches(o.ID) {
			return o
		}
	}
	return nil
}
