package field

import (
	"slices"
	"strings"
)

// Matcher finds, for a slot of one render, the slot of the same owner in another
// version of the objects. It is for one goroutine.
type Matcher struct {
	from, to *Owners
	paired   map[groupID]map[int]Match
	lost     map[ID]map[string]bool
}

// Match is a slot of the other version.
type Match struct {
	Slot
	// Certain is false where only its position suggests that the owner is the same.
	Certain bool
	// Disputed is true if that position seems to be another item's: it has another name, or other items have kept theirs.
	Disputed bool
}

// NewMatcher matches slots of from with those of to.
func NewMatcher(from, to *Owners) *Matcher {
	return &Matcher{from: from, to: to, paired: map[groupID]map[int]Match{}, lost: map[ID]map[string]bool{}}
}

// Match gives false if the other version has nothing in that place.
func (m *Matcher) Match(slot Slot) (Match, bool) {
	here, there := m.from.groupLike(slot), m.to.groupLike(slot)
	if len(there.slots) == 0 {
		return m.matchLoneWord(slot)
	}
	if m.paired[slot.groupID()] == nil {
		m.paired[slot.groupID()] = pair(here, there)
	}
	at, present := here.byPlace[slot.place()]
	match, matched := m.paired[slot.groupID()][at]
	return match, present && matched && match.Text != ""
}

// Keeps reports whether the word of a slot stands unchanged in its match. Whoever reads a
// value that is only a password reads all of it, so no other text may join it or leave it,
// unless the value is then plainly more than one password.
func (m *Matcher) Keeps(slot Slot, match Match) bool {
	here, there := m.from.textAround(slot), m.to.textAround(match.Slot)
	// A word that ends in a delimiter, as base64 does, may have another right after it.
	startsAlike := slot.shape.stop != "" && strings.HasPrefix(there[match.start:], slot.Raw+slot.shape.stop)
	if !match.Holds(slot.Text) && !startsAlike {
		return false
	}
	aloneHere, aloneThere := Normal(here) == slot.Text, Normal(there) == slot.Text
	switch {
	case aloneHere && aloneThere:
		return here == there || isPEM(slot.Text)
	case aloneHere:
		return isURLOrFile(there) || m.to.listsPasswords(there)
	case aloneThere:
		return isURLOrFile(here) || m.from.listsPasswords(here)
	}
	return here == there || hasParts(here) || hasParts(there)
}

// hasParts is false for a password with fixed text that only looks delimited, as in "P@" before it.
func hasParts(text string) bool { return strings.ContainsAny(strings.TrimSpace(text), " \t\r\n:=,;/|") }

// textAround gives the value that a slot is in, which may be one of a document's.
func (o *Owners) textAround(slot Slot) string { return o.index.Words(slot.Field).parts[slot.part].text }

func isURLOrFile(text string) bool {
	return strings.Contains(text, "://") || strings.Contains(strings.TrimSpace(text), "\n")
}

// listsPasswords reports whether text is a bare list of generated words.
func (o *Owners) listsPasswords(text string) bool {
	items := strings.FieldsFunc(text, func(character rune) bool { return strings.ContainsRune(" \t\r\n,;", character) })
	return len(items) > 1 && !slices.ContainsFunc(items, func(item string) bool { return !o.generated[item] })
}

// matchLoneWord takes a field that held one word to have held a password, whatever it has become.
func (m *Matcher) matchLoneWord(slot Slot) (Match, bool) {
	text := m.to.index.Words(slot.Field)
	isLone := len(text.words) == 1 || (len(text.words) > 1 && !hasParts(text.parts[0].text))
	if !isLone || withoutIndexes(slot.Field.Path) != slot.Field.Path {
		return Match{}, false
	}
	whole := newSlot(text.parts[0], 0, 0, len(text.parts[0].text))
	whole.Field = slot.Field
	return Match{Slot: whole}, true
}

// pairing is two versions of a group, on their way to being paired off.
type pairing struct {
	here, there *group
	matches     map[int]Match
	taken       map[int]bool
	// someAreKnown is true once some slots have been paired by their neighbours.
	someAreKnown bool
}

// pair goes from the best evidence to the worst: names, other neighbours, several of those together, equal text, position.
func pair(here, there *group) map[int]Match {
	p := &pairing{here: here, there: there, matches: map[int]Match{}, taken: map[int]bool{}}
	if slices.EqualFunc(here.beside, there.beside, slices.Equal) && !p.reordered() {
		for i := range here.slots {
			p.join(i, i, true)
		}
		return p.matches
	}
	p.byNeighbours(func(neighbour setting, _, _ int) bool { return isName(neighbour) })
	p.byNeighbours(func(_ setting, here, there int) bool { return !p.namesDiffer(here, there) })
	p.byNearest(0, here.indexes(), there.indexes())
	p.someAreKnown = len(p.matches) > 0
	p.byText()
	p.byPosition()
	return p.matches
}

func (p *pairing) join(here, there int, certain bool) {
	disputed := !certain && (p.someAreKnown || p.namesDiffer(here, there))
	p.matches[here], p.taken[there] = Match{Slot: p.there.slots[there], Certain: certain, Disputed: disputed}, true
}

func (p *pairing) isFree(here, there int) bool {
	_, matched := p.matches[here]
	return !matched && !p.taken[there]
}

// reordered reports whether some text has another position than it had.
func (p *pairing) reordered() bool {
	positions := p.there.positions()
	for i, slot := range p.here.slots {
		if was, present := positions[slot.Text]; present && was != i && p.there.slots[i].Text != slot.Text {
			return true
		}
	}
	return false
}

func (g *group) positions() map[string]int {
	positions := map[string]int{}
	for i, slot := range g.slots {
		positions[slot.Text] = i
	}
	return positions
}

// byNeighbours joins slots that share a neighbour which no other slot has, on either side.
func (p *pairing) byNeighbours(counts func(neighbour setting, here, there int) bool) {
	holder := map[setting]int{}
	for there, beside := range p.there.beside {
		for _, neighbour := range beside {
			holder[neighbour] = there
		}
	}
	for here, beside := range p.here.beside {
		votes := map[int]int{}
		best := -1
		for _, neighbour := range beside {
			there := holder[neighbour]
			unique := p.here.uses[neighbour] == 1 && p.there.uses[neighbour] == 1
			if !unique || !p.isFree(here, there) || !counts(neighbour, here, there) {
				continue
			}
			votes[there]++
			if votes[there] > votes[best] {
				best = there
			}
		}
		if best >= 0 {
			p.join(here, best, true)
		}
	}
}

// byNearest joins slots that no one neighbour tells apart, but their nearest ones together
// do: a user and a database, or records that share a line. The given slots are alike up to depth.
func (p *pairing) byNearest(depth int, here, there []int) {
	others := p.there.byNeighbourAt(depth, there)
	for neighbour, alike := range p.here.byNeighbourAt(depth, here) {
		switch matching := others[neighbour]; {
		case len(matching) == 0:
		case len(alike) > 1 || len(matching) > 1:
			p.byNearest(depth+1, alike, matching)
		case p.isFree(alike[0], matching[0]) && nearestName(p.here.nearest[alike[0]]) == nearestName(p.there.nearest[matching[0]]):
			p.join(alike[0], matching[0], true)
		}
	}
}

func nearestName(neighbours []setting) setting {
	if at := slices.IndexFunc(neighbours, isName); at >= 0 {
		return neighbours[at]
	}
	return setting{}
}

func (p *pairing) namesDiffer(here, there int) bool {
	names, others := namesIn(p.here.beside[here]), namesIn(p.there.beside[there])
	return len(names) > 0 && len(others) > 0 && !slices.Equal(names, others)
}

func (p *pairing) byText() {
	positions := p.there.positions()
	for here, slot := range p.here.slots {
		if there, present := positions[slot.Text]; present && p.isFree(here, there) {
			p.join(here, there, p.areAlone(here, there))
		}
	}
}

func (p *pairing) byPosition() {
	there := 0
	for here := range p.here.slots {
		for p.taken[there] {
			there++
		}
		if there < len(p.there.slots) && p.isFree(here, there) {
			p.join(here, there, p.areAlone(here, there))
		}
	}
}

// areAlone reports whether two slots have no rival, and nothing says that their owners differ.
func (p *pairing) areAlone(here, there int) bool {
	return len(p.here.slots) == 1 && len(p.there.slots) == 1 && !p.namesDiffer(here, there)
}
