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
	beside [][]setting
	uses   map[setting]int
	// nearest is beside without the lines around a slot, whose order says nothing of whose they are.
	nearest [][]setting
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
			slot = o.fitted(slot)
			beside, nearest := o.beside(slot)
			for _, neighbour := range beside {
				g.uses[neighbour]++
			}
			g.byPlace[slot.place()] = len(g.slots)
			g.slots, g.beside, g.nearest = append(g.slots, slot), append(g.beside, beside), append(g.nearest, nearest)
		}
	}
	o.groups[like.groupID()] = g
	return g
}

// longestFitted bounds the search for a generated word's end in a long line.
const longestFitted = 512

// fitted ends a slot where the generated word in it ends. Its shape alone would cut a
// password that holds a separator, or run on into the next record.
func (o *Owners) fitted(slot Slot) Slot {
	if slot.shape.whole {
		return slot
	}
	p := o.index.Words(slot.Field).parts[slot.part]
	rest := p.lineIndex().after(slot.start, "")
	for length := min(len(rest), longestFitted); length > 0; length-- {
		endsWord := length == len(rest) || isDelimiter(rest[length])
		if endsWord && o.generated[Normal(rest[:length])] {
			slot.Raw, slot.Text, slot.end = rest[:length], Normal(rest[:length]), slot.start+length
			break
		}
	}
	return slot
}

// beside gives a slot's neighbours, nearest first and each once, with and without those on other lines.
func (o *Owners) beside(slot Slot) (all, nearest []setting) {
	p := o.index.Words(slot.Field).parts[slot.part]
	var inLine, inBlock []setting
	if !slot.shape.whole {
		inLine, inBlock = p.lineIndex().inLine(slot.start, slot.end), p.lineIndex().inBlock(slot.start)
	}
	inItem := slices.Concat(p.beside, o.besideInManifest(slot.Field))
	return o.useful(slices.Concat(inLine, inBlock, inItem), p), o.useful(slices.Concat(inLine, inItem), p)
}

// useful drops repeats, what was drawn, and the part's own text.
func (o *Owners) useful(neighbours []setting, p *part) []setting {
	seen := map[setting]bool{}
	return slices.DeleteFunc(neighbours, func(neighbour setting) bool {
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
	beside, _ := o.beside(slot)
	distinctive := o.groupLike(slot).distinctive(slot)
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
	if unique := slices.DeleteFunc(slices.Clone(g.beside[at]), func(neighbour setting) bool { return g.uses[neighbour] > 1 }); len(unique) > 0 {
		return unique
	}
	return g.distinctiveTogether(at)
}

// distinctiveTogether gives the nearest neighbours that each rule out some rivals, if they rule out all.
func (g *group) distinctiveTogether(at int) []setting {
	var telling []setting
	alike := g.indexes()
	for depth, neighbour := range g.nearest[at] {
		still := g.byNeighbourAt(depth, alike)[neighbour]
		if len(still) < len(alike) {
			telling = append(telling, neighbour)
		}
		if alike = still; len(alike) == 1 {
			return telling
		}
	}
	return nil
}

func (g *group) indexes() []int {
	indexes := make([]int, len(g.slots))
	for i := range indexes {
		indexes[i] = i
	}
	return indexes
}

// byNeighbourAt sorts some slots by one of their nearest neighbours. It leaves out those with too few.
func (g *group) byNeighbourAt(depth int, slots []int) map[setting][]int {
	sorted := map[setting][]int{}
	for _, i := range slots {
		if depth < len(g.nearest[i]) {
			sorted[g.nearest[i][depth]] = append(sorted[g.nearest[i][depth]], i)
		}
	}
	return sorted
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
