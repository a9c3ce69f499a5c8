package generated

import (
	"slices"
	"strings"
)

// before is what stood in a landing's place at the last promotion that had that place.
type before struct {
	found bool
	// same is true if that was the landing's own word.
	same bool
	// certain is false where only a position suggests that the place is the same.
	certain bool
	// disputed is as in field.Match.
	disputed bool
	// text is empty if the lock does not show it.
	text string
	// renumbered is true if the place was another item's, so that nothing stood there for this one.
	renumbered bool
}

func (b before) differs() bool { return b.found && !b.same }

// before asks the commit first. The lock knows of idle passwords, and of files that are gone.
func (c *comparison) before(l *Landing) before {
	known, done := c.befores[l]
	if done {
		return known
	}
	if known = c.beforeInCommit(l); !known.found && !known.renumbered {
		known = c.beforeInLock(l)
	}
	c.befores[l] = known
	return known
}

func (c *comparison) beforeInCommit(l *Landing) before {
	if longer, isCut := c.cutFrom(l); isCut {
		return before{found: true, certain: true, text: longer}
	}
	match, found := c.inCommit.Match(l.Slot)
	if !found {
		return before{}
	}
	switch {
	case c.inCommit.Keeps(l.Slot, match):
		return before{found: true, same: true, certain: match.Certain, disputed: match.Disputed, text: match.Text}
	case c.wasAnotherItems(l, match.Text):
		return before{renumbered: true}
	case !match.Certain && !match.Holds(l.Text) && c.Fresh.Holds(l.Field, match.Text):
		return before{} // That word has only moved.
	}
	return before{found: true, certain: match.Certain, text: match.Text}
}

// cutFrom gives the committed word of which a landing is only a piece. Where the cut is at a
// delimiter, as when base64 loses its padding, the commit seems to hold that piece as a word.
func (c *comparison) cutFrom(l *Landing) (longer string, isCut bool) {
	if len(c.byWord[l.Text]) > 0 {
		return "", false
	}
	for _, id := range l.ids() {
		for _, place := range c.values[id].Places {
			if strings.Contains(place.Text, l.Text) && c.Committed.Holds(l.Field, place.Text) && !c.Fresh.Holds(l.Field, place.Text) {
				return place.Text, true
			}
		}
	}
	return "", false
}

func (c *comparison) beforeInLock(l *Landing) before {
	// A word that the commit has is somebody else's, or the commit would have shown it in this place.
	recorded := slices.DeleteFunc(slices.Clone(c.byOwner[[2]string{l.Field.Lasting(), c.owners.Owner(l.Slot)}]), func(other placedWord) bool {
		return c.Committed.Holds(l.Field, other.text)
	})
	if len(recorded) > 0 && !c.owners.IsBare(l.Slot) {
		same := slices.ContainsFunc(recorded, func(other placedWord) bool { return other.text == l.Text })
		return before{found: true, same: same, certain: true, text: recorded[0].text}
	}
	if _, committed := c.Committed.Text(l.Field); committed {
		return before{}
	}
	unlocated := c.unlocated[l.Field.Lasting()]
	if slices.ContainsFunc(l.ids(), func(id ID) bool { return slices.Contains(unlocated, id) }) {
		return before{found: true, same: true}
	}
	missing := slices.ContainsFunc(unlocated, func(id ID) bool { return !c.landsIn(id, l.Field) })
	return before{found: missing, certain: missing}
}
