package generated

import (
	"regexp"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/field"
)

// A password may turn up in a field that it did not have. This file tells a renamed
// field from another owner's. The key cannot, where it only counts items or calls.

// arrival is how a recorded password has come to its fields.
type arrival int

const (
	// sameOwner: it has kept a field, or its fields were renamed.
	sameOwner arrival = iota
	// unsureOwner: a rename and another owner would look alike, and no other password is at stake.
	unsureOwner
	// otherItem: its position in a list is another item's now, since the rest of the list is as it was.
	otherItem
	// otherOwner: it cannot be shown that the passwords of like calls have kept their owners.
	otherOwner
)

// family is the passwords whose keys differ only in a position.
type family struct {
	// unplaced have kept no field.
	unplaced []relative
	// anchored is true if another has, and changed if one has entered or left.
	anchored, changed bool
}

// relative is a password, with the words that name the places that it had and has.
type relative struct {
	id       ID
	had, has []string
}

var occurrence = regexp.MustCompile(`~[^/]*$`)

func (id ID) family() ID {
	key := positionalItem.ReplaceAllString(id.Key, "[]")
	return ID{Release: id.Release, Key: occurrence.ReplaceAllString(key, "")}
}

func (c *comparison) arrivalOf(id ID) arrival {
	if c.arrivals == nil {
		c.arrivals = map[ID]arrival{}
		for _, f := range c.families() {
			for _, member := range f.unplaced {
				c.arrivals[member.id] = c.judgeArrival(member, f)
			}
		}
	}
	return c.arrivals[id]
}

func (c *comparison) families() map[ID]family {
	families := map[ID]family{}
	for _, value := range c.Values {
		f := families[value.family()]
		member, keptField := c.relativeOf(value)
		if keptField {
			f.anchored = true
		} else {
			f.unplaced = append(f.unplaced, member)
		}
		entered := len(member.had) == 0 && len(member.has) > 0 && !c.wasRegenerated(value.ID)
		left := len(member.had) > 0 && len(member.has) == 0 && !value.Idle
		f.changed = f.changed || entered || left
		families[value.family()] = f
	}
	return families
}

func (c *comparison) relativeOf(value Value) (member relative, keptField bool) {
	var had, has []string
	fields := map[string]bool{}
	for _, place := range value.Places {
		if place.Password {
			lasting := field.Parse(place.Field).Lasting()
			had, fields[lasting] = append(had, lasting, place.Owner), true
		}
	}
	for _, l := range c.landingsOf[value.ID] {
		if !c.isPassword(l) {
			continue
		}
		has = append(has, l.Field.Lasting(), c.owners.Owner(l.Slot))
		// An idle item's field may be the whole list's, so it must be back in its place there.
		mayBeAnothers := value.Idle && value.isPositional() && !c.before(l).found && !c.owners.IsBare(l.Slot)
		keptField = keptField || (fields[l.Field.Lasting()] && !mayBeAnothers)
	}
	return relative{id: value.ID, had: nameWords(had), has: nameWords(has)}, keptField
}

var nameWord = regexp.MustCompile(`[[:alnum:]]+`)

func nameWords(fields []string) []string {
	return sortedOnce(nameWord.FindAllString(strings.Join(fields, " "), -1))
}

func wordsInCommon(these, those []string) int {
	count := 0
	for _, word := range these {
		if _, found := slices.BinarySearch(those, word); found {
			count++
		}
	}
	return count
}

// judgeArrival goes by names: a renamed field is more like its old self than like any other.
func (c *comparison) judgeArrival(member relative, f family) arrival {
	if len(member.had) == 0 || len(member.has) == 0 {
		return sameOwner
	}
	own, rival := wordsInCommon(member.had, member.has), 0
	for _, other := range f.unplaced {
		if other.id != member.id {
			rival = max(rival, wordsInCommon(other.had, member.has), wordsInCommon(member.had, other.has))
		}
	}
	inList := member.id.isPositional()
	isClearlyItself := rival > 0 && own > rival
	switch {
	case inList && f.anchored:
		return otherItem
	case rival > own, rival == own && f.changed:
		return otherOwner
	case (inList || f.anchored || c.values[member.id].Idle) && !isClearlyItself:
		return unsureOwner
	}
	return sameOwner
}

// hasMoved reports whether a word has come to a field that did not hold it.
func (c *comparison) hasMoved(word string) bool {
	if c.moved == nil {
		c.moved = c.movedWords()
	}
	return c.moved[word]
}

// movedWords covers what values fill, and what Secrets get from elsewhere.
func (c *comparison) movedWords() map[string]bool {
	moved := map[string]bool{}
	for i := range c.Landings {
		if l := &c.Landings[i]; !c.before(l).same && !c.Committed.Holds(l.Field, l.Text) {
			moved[l.Text] = true
		}
	}
	for id, text := range secretValues(c.Fresh) {
		if was, _ := c.Committed.Text(id); field.Normal(was) != text {
			moved[text] = true
		}
	}
	return moved
}

// isInherited reports whether a recorded password has come to another owner, in its field or in another.
func (j *judge) isInherited(l *Landing) bool {
	if was := j.before(l); (was.found && was.certain) || !j.isPassword(l) || j.owners.IsBare(l.Slot) {
		return false
	}
	return slices.ContainsFunc(l.ids(), func(id ID) bool {
		if arrival := j.arrivalOf(id); arrival == otherItem || arrival == otherOwner {
			return true
		}
		// Where every item has changed, as when a host is renamed in all, nothing says that this one is another.
		return j.hasOtherNeighbours(id, l) && (j.siblingIsInPlace(id) || j.before(l).disputed)
	})
}

// hasOtherNeighbours reports whether a password that is kept by its position in a list is in its field, among other settings.
func (j *judge) hasOtherNeighbours(id ID, l *Landing) bool {
	if !id.isPositional() || j.Uses[id].State != Recorded || j.isInPlace(id) {
		return false
	}
	wasAnothers := func(place Place) bool {
		inSameField := field.Parse(place.Field).Lasting() == l.Field.Lasting()
		return inSameField && !place.Idle && place.Text == l.Text && place.Owner != j.owners.Owner(l.Slot)
	}
	return slices.ContainsFunc(j.values[id].Places, wasAnothers)
}

func (j *judge) siblingIsInPlace(id ID) bool {
	return slices.ContainsFunc(j.Values, func(other Value) bool {
		return other.ID != id && other.family() == id.family() && j.isInPlace(other.ID)
	})
}
