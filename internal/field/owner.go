package field

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Owners tells the slots of one render apart by who they belong to: their key,
// and the item, section or line that they are in. It is for one goroutine.
type Owners struct {
	index *Index
	// generated holds the words that say nothing of an owner, since they were drawn.
	generated map[string]bool
	groups    map[groupID]*group
}

// NewOwners takes the texts of the index's generated slots.
func NewOwners(index *Index, generated map[string]bool) *Owners {
	return &Owners{index: index, generated: generated, groups: map[groupID]*group{}}
}

// group is the slots of an object that only their neighbours tell apart, as in a list.
type group struct {
	slots []Slot
	// beside has each slot's neighbours, and uses counts the slots that have each.
	beside  [][]setting
	uses    map[setting]int
	byPlace map[place]int
}

type groupID struct {
	field ID
	shape shape
}

type place struct {
	path        string
	part, start int
}

func (s Slot) place() place { return place{path: s.Field.Path, part: s.part, start: s.start} }

func (s Slot) groupID() groupID {
	return groupID{field: ID{Object: s.Field.Object, Path: withoutIndexes(s.Field.Path)}, shape: s.shape}
}

// groupLike gives the slots that look like one, which may be another index's.
func (o *Owners) groupLike(like Slot) *group {
	if known := o.groups[like.groupID()]; known != nil {
		return known
	}
	g := &group{uses: map[setting]int{}, byPlace: map[place]int{}}
	for _, id := range o.index.Similar(like.Field) {
		for _, slot := range o.index.Words(id).slotsLike(id, like.shape) {
			beside := o.beside(slot)
			for _, neighbour := range beside {
				g.uses[neighbour]++
			}
			g.byPlace[slot.place()] = len(g.slots)
			g.slots, g.beside = append(g.slots, slot), append(g.beside, beside)
		}
	}
	o.groups[like.groupID()] = g
	return g
}

// beside gives a slot's neighbours, nearest first and each once.
func (o *Owners) beside(slot Slot) []setting {
	p := o.index.Words(slot.Field).parts[slot.part]
	var all []setting
	if !slot.shape.whole {
		all = p.lineIndex().beside(slot.start, slot.end)
	}
	all = slices.Concat(all, p.beside, o.besideInManifest(slot.Field))
	seen := map[setting]bool{}
	return slices.DeleteFunc(all, func(neighbour setting) bool {
		drawn := o.generated[neighbour.key] || o.generated[neighbour.value]
		useless := drawn || seen[neighbour] || neighbour.value == p.text
		seen[neighbour] = true
		return useless
	})
}

// besideInManifest gives the other scalars of the unnamed list item that a field is in.
func (o *Owners) besideInManifest(id ID) []setting {
	indexes := listIndex.FindAllStringIndex(id.Path, -1)
	if len(indexes) == 0 {
		return nil
	}
	item, texts := id.Path[:indexes[len(indexes)-1][1]], o.index.Texts(id.Object)
	var settings []setting
	for _, path := range slices.Sorted(maps.Keys(texts)) {
		if key, within := strings.CutPrefix(path, item+"."); within && path != id.Path {
			settings = append(settings, setting{key: key, value: texts[path]})
		}
	}
	return settings
}

var namingKey = regexp.MustCompile(`(?i)^(?:name|user|user_?name|login)$`)

func isName(neighbour setting) bool { return namingKey.MatchString(neighbour.key) }

// namesIn gives the neighbours that say whose item this is.
func namesIn(beside []setting) []setting {
	return slices.DeleteFunc(slices.Clone(beside), func(neighbour setting) bool { return !isName(neighbour) })
}

// Owner gives text that is equal for a slot and its like in a later render of the
// same field, and that differs between the slots of one field where anything does.
func (o *Owners) Owner(slot Slot) string {
	beside, distinctive := o.beside(slot), o.groupLike(slot).distinctive(slot)
	telling := namesIn(beside)
	isInItem := strings.Contains(withoutIndexes(slot.Field.Path)+slot.shape.label, "[]")
	switch {
	case len(namesIn(distinctive)) > 0:
	case len(telling) == 0 && isInItem:
		telling = beside
	default:
		telling = append(telling, distinctive...)
	}
	words := []string{slot.shape.label, slot.shape.lead.section, slot.shape.lead.word}
	for _, neighbour := range telling {
		words = append(words, neighbour.key+"="+neighbour.value)
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}

// distinctive gives the neighbours that tell a slot from the rest of its group.
func (g *group) distinctive(slot Slot) []setting {
	at, present := g.byPlace[slot.place()]
	if !present || len(g.slots) == 1 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(g.beside[at]), func(neighbour setting) bool { return g.uses[neighbour] > 1 })
}

// IsBare reports whether only its position tells a slot from another, as in a bare list.
func (o *Owners) IsBare(slot Slot) bool {
	g := o.groupLike(slot)
	if len(g.distinctive(slot)) > 0 {
		return false
	}
	at := g.byPlace[slot.place()]
	for other, beside := range g.beside {
		if other != at && o.generated[g.slots[other].Text] && slices.Equal(beside, g.beside[at]) {
			return true
		}
	}
	return false
}
