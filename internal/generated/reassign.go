package generated

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
)

// Reassign follows values whose place in the chart has changed: a call that now fills
// a place gets the recorded value that used to. It gives the recorded values to
// render again with, and whether any has moved. No value is lost.
func Reassign(e Evidence) (recorded []Value, moved bool) {
	c := compare(e)
	// moves maps each call that gets another value to that value.
	moves := map[ID]ID{}
	for i := range e.Landings {
		c.followPlace(&e.Landings[i], moves)
	}
	for _, value := range e.Values {
		if _, decided := moves[value.ID]; !decided {
			c.followUnseen(value.ID, moves)
		}
	}
	vacated := c.idleForOthers()
	return c.applyMoves(moves, vacated), len(moves)+len(vacated) > 0
}

// isInPlace reports whether a recorded value gives some place the word that it had.
func (c *comparison) isInPlace(id ID) bool {
	return c.Uses[id].State == Recorded && slices.ContainsFunc(c.landingsOf[id], func(l *Landing) bool {
		was := c.before(l)
		return was.same && was.certain
	})
}

func (c *comparison) followPlace(l *Landing, moves map[ID]ID) {
	was := c.before(l)
	if !was.differs() || !was.certain {
		return
	}
	earlier := slices.Clone(c.byWord[was.text])
	if len(earlier) == 0 {
		earlier = slices.Clone(c.unlocated[l.Field.Lasting()])
	}
	earlier = slices.DeleteFunc(earlier, func(id ID) bool { return slices.Contains(l.ids(), id) })
	isKnownWord := len(c.byWord[was.text]) > 0
	for _, call := range l.ids() {
		if _, decided := moves[call]; decided || c.isInPlace(call) {
			continue
		}
		fitting := slices.DeleteFunc(slices.Clone(earlier), func(id ID) bool {
			// In a bare list, one item's place says nothing of another's.
			isOtherItem := id.WithoutItems() == call.WithoutItems() && c.owners.IsBare(l.Slot)
			return !id.canStandIn(call) || isOtherItem || (!isKnownWord && c.isInPlace(id))
		})
		if chosen, found := likeliest(call, fitting, isKnownWord); found {
			moves[call] = chosen
			earlier = slices.DeleteFunc(earlier, func(id ID) bool { return id == chosen })
		}
	}
}

// likeliest picks the value with the call's own labels, else the only one. With
// inOrder it takes the first of several, as for a password made of several draws.
func likeliest(call ID, fitting []ID, inOrder bool) (ID, bool) {
	if at := slices.IndexFunc(fitting, func(id ID) bool { return id.labels() == call.labels() }); at >= 0 {
		return fitting[at], true
	}
	if len(fitting) == 1 || (inOrder && len(fitting) > 1) {
		return fitting[0], true
	}
	return ID{}, false
}

// followUnseen is for a new value that matters though no field shows it, such as
// a CA's key. It can follow one of which that was true as well.
func (c *comparison) followUnseen(call ID, moves map[ID]ID) {
	if use := c.Uses[call]; use.State != New || !use.Matters || len(c.landingsOf[call]) > 0 {
		return
	}
	if c.wasRegenerated(call) {
		return
	}
	taken := slices.Collect(maps.Values(moves))
	var fitting []ID
	for _, old := range c.Values {
		use := c.Uses[old.ID]
		wasUnseen := use.State == Recorded && !old.Idle && len(old.Places) == 0
		if wasUnseen && !use.Matters && old.Release == call.Release && old.canStandIn(call) && !slices.Contains(taken, old.ID) {
			fitting = append(fitting, old.ID)
		}
	}
	if chosen, found := likeliest(call, fitting, false); found {
		moves[call] = chosen
	}
}

// idleForOthers finds the idle passwords that a new item would get only because it
// has come to their position in a list. They wait for their own owners instead.
func (c *comparison) idleForOthers() map[ID]bool {
	vacated := map[ID]bool{}
	for _, value := range c.Values {
		isLocated := slices.ContainsFunc(value.Places, func(place Place) bool { return place.Password && place.Text != "" })
		if value.Idle && isLocated && c.arrivalOf(value.ID) == otherItem {
			vacated[value.ID] = true
		}
	}
	return vacated
}

func (c *comparison) applyMoves(moves map[ID]ID, vacated map[ID]bool) []Value {
	var recorded []Value
	given := map[ID]bool{}
	for _, call := range slices.SortedFunc(maps.Keys(moves), ID.Compare) {
		given[moves[call]] = true
		recorded = append(recorded, c.values[moves[call]].under(call))
	}
	for _, value := range c.Values {
		_, displaced := moves[value.ID]
		switch {
		case c.Uses[value.ID].State != Recorded:
		case given[value.ID] && (displaced || !c.isInPlace(value.ID)):
			// It has moved. One that is still in its place has been copied, since two calls now draw what one did.
		case displaced || vacated[value.ID]:
			recorded = append(recorded, value.under(c.spareID(value.ID)))
		default:
			recorded = append(recorded, value)
		}
	}
	return recorded
}

// under gives the value with another ID.
func (v Value) under(id ID) Value {
	v.lockedAs = cmp.Or(v.lockedAs, v.String())
	v.ID = id
	return v
}

// spareID gives an ID that no call has, for a value that must give up its own.
func (c *comparison) spareID(id ID) ID {
	for n := 1; ; n++ {
		spare := id
		spare.Key += "~spare" + strconv.Itoa(n)
		if _, taken := c.values[spare]; !taken {
			return spare
		}
	}
}
