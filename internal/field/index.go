package field

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/object"
)

// Index gives the fields of some objects, decoding each on first need. It is for one goroutine.
type Index struct {
	objects []*object.Object
	byID    map[object.ID]*object.Object
	// byName goes by what stays when a generator's hash changes, and what a lock's spelling has.
	byName map[string]*object.Object

	texts   map[*object.Object]map[string]string
	similar map[*object.Object]map[string][]string
	parsed  map[ID]*Text
}

// NewIndex decodes nothing yet.
func NewIndex(objects []*object.Object) *Index {
	x := &Index{
		objects: objects, byID: object.ByID(objects), byName: map[string]*object.Object{},
		texts: map[*object.Object]map[string]string{}, similar: map[*object.Object]map[string][]string{}, parsed: map[ID]*Text{},
	}
	for _, o := range objects {
		x.byName[lastingName(o.ID)] = o
	}
	return x
}

func lastingName(id object.ID) string { return object.WithoutHash(id.String()) }

// Objects gives what the index was made of.
func (x *Index) Objects() []*object.Object { return x.objects }

// Object gives the object that an ID means here, or nil.
func (x *Index) Object(id object.ID) *object.Object {
	if o := x.byID[id]; o != nil {
		return o
	}
	if o := x.byName[lastingName(id)]; o != nil {
		return o
	}
	id.Namespace = "" // Kustomize leaves chart objects without the namespace that we give them.
	return x.byName[lastingName(id)]
}

// Texts gives an object's fields by path. Callers must not change the map.
func (x *Index) Texts(id object.ID) map[string]string {
	o := x.Object(id)
	if x.texts[o] == nil {
		x.texts[o] = Texts(o)
	}
	return x.texts[o]
}

// Text gives one field, and whether the index has it.
func (x *Index) Text(id ID) (string, bool) {
	text, present := x.Texts(id.Object)[id.Path]
	return text, present
}

// Words gives a field cut into words. One that is missing has none.
func (x *Index) Words(id ID) *Text {
	if x.parsed[id] == nil {
		text, _ := x.Text(id)
		x.parsed[id] = Split(text)
	}
	return x.parsed[id]
}

// Similar lists the fields that are id, or would be but for their place in a list.
func (x *Index) Similar(id ID) []ID {
	o := x.Object(id.Object)
	if o == nil {
		return nil
	}
	if x.similar[o] == nil {
		x.similar[o] = map[string][]string{}
		for _, path := range slices.SortedFunc(maps.Keys(x.Texts(o.ID)), inListOrder) {
			x.similar[o][withoutIndexes(path)] = append(x.similar[o][withoutIndexes(path)], path)
		}
	}
	var fields []ID
	for _, path := range x.similar[o][withoutIndexes(id.Path)] {
		fields = append(fields, ID{Object: o.ID, Path: path})
	}
	return fields
}

// inListOrder puts [2] before [10].
func inListOrder(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) }

// Find gives the slot in which a field, or a similar one, holds text as a whole word.
func (x *Index) Find(id ID, text string) (Slot, bool) {
	for _, similar := range x.Similar(id) {
		if slot, found := x.Words(similar).find(text); found {
			slot.Field = similar
			return slot, true
		}
	}
	return Slot{}, false
}

// Holds reports whether Find would find the text.
func (x *Index) Holds(id ID, text string) bool {
	_, found := x.Find(id, text)
	return found
}
