package generated

import (
	"slices"

	"github.com/rendergate/rendergate/internal/field"
	"github.com/rendergate/rendergate/internal/object"
)

// comparison indexes an Evidence.
type comparison struct {
	Evidence
	values     map[ID]Value
	landingsOf map[ID][]*Landing
	// landed holds each word that a value fills now.
	landed map[string]bool
	// landedIn holds the same by field, and anyWord for each field that has one.
	landedIn map[[2]string]bool
	// These are filled on first need. spelt has an object's values as keys would spell them.
	moved    map[string]bool
	arrivals map[ID]arrival
	spelt    map[*object.Object]string

	owners                    *field.Owners
	inCommit, inLive, inFresh *field.Matcher
	befores                   map[*Landing]before

	// byWord and byOwner find the recorded values that had a place.
	byWord  map[string][]ID
	byOwner map[[2]string][]placedWord
	// unlocated has, by field, the recorded values whose word there is not known.
	unlocated map[string][]ID
	// idleAt has the idle passwords by the site of their call, and idleLike by its kind.
	idleAt, idleLike map[ID][]Value
}

const anyWord = "\x00"

// placedWord is a recorded value's word in a place.
type placedWord struct {
	id   ID
	text string
}

func compare(e Evidence) *comparison {
	c := &comparison{
		Evidence: e, values: map[ID]Value{}, landingsOf: map[ID][]*Landing{}, landed: map[string]bool{}, befores: map[*Landing]before{},
		byWord: map[string][]ID{}, byOwner: map[[2]string][]placedWord{}, unlocated: map[string][]ID{},
		landedIn: map[[2]string]bool{}, idleAt: map[ID][]Value{}, idleLike: map[ID][]Value{}, spelt: map[*object.Object]string{},
	}
	for i := range e.Landings {
		landing := &e.Landings[i]
		c.landed[landing.Text] = true
		c.landedIn[[2]string{landing.Field.Lasting(), landing.Text}] = true
		c.landedIn[[2]string{landing.Field.Lasting(), anyWord}] = true
		for _, id := range landing.ids() {
			c.landingsOf[id] = append(c.landingsOf[id], landing)
		}
	}
	for _, value := range e.Values {
		c.values[value.ID] = value
		c.indexPlaces(value)
	}
	lockedWords := map[string]bool{}
	for _, value := range e.Locked {
		for _, place := range value.Places {
			lockedWords[place.Text] = place.Text != ""
		}
	}
	c.owners = field.NewOwners(e.Fresh, c.landed)
	committed := field.NewOwners(e.Committed, lockedWords)
	c.inCommit, c.inFresh = field.NewMatcher(c.owners, committed), field.NewMatcher(committed, c.owners)
	c.inLive = field.NewMatcher(c.owners, field.NewOwners(e.Live, lockedWords))
	return c
}

func (c *comparison) indexPlaces(value Value) {
	isKnownPassword := func(place Place) bool { return place.Password && place.Text != "" }
	if value.Idle && value.Class() == Password && slices.ContainsFunc(value.Places, isKnownPassword) {
		c.idleAt[value.site()] = append(c.idleAt[value.site()], value)
		c.idleLike[value.kind()] = append(c.idleLike[value.kind()], value)
	}
	for _, place := range value.Places {
		lasting := field.Parse(place.Field).Lasting()
		if place.Text == "" {
			c.unlocated[lasting] = append(c.unlocated[lasting], value.ID)
			continue
		}
		c.byWord[place.Text] = append(c.byWord[place.Text], value.ID)
		key := [2]string{lasting, place.Owner}
		c.byOwner[key] = append(c.byOwner[key], placedWord{id: value.ID, text: place.Text})
	}
}

func (c *comparison) landsIn(id ID, where field.ID) bool {
	return slices.ContainsFunc(c.landingsOf[id], func(l *Landing) bool { return l.Field.Lasting() == where.Lasting() })
}

// asTraced gives a value with what this render shows of its key and its fields.
func (c *comparison) asTraced(value Value) Value {
	value.SecretKey = value.SecretKey || c.Uses[value.ID].SecretKey
	if landings := c.landingsOf[value.ID]; len(landings) > 0 {
		value.Fields = nil
		for _, l := range landings {
			value.Fields = append(value.Fields, l.Field.String())
		}
		value.Fields = sortedOnce(value.Fields)
	}
	return value
}

// predecessor gives the locked value that a new certificate or hash is made in place of.
func (c *comparison) predecessor(id ID) (Value, bool) {
	if class := id.Class(); class != Certificate && class != Derived {
		return Value{}, false
	}
	for _, old := range c.Locked {
		if old.Function() != id.Function() {
			continue
		}
		heldItsPlace := func(l *Landing) bool {
			was := c.before(l)
			return was.differs() && slices.ContainsFunc(old.Places, func(place Place) bool { return place.Text == was.text && place.Field == l.Field.String() })
		}
		if old.call() == id.call() || (old.Args != id.Args && slices.ContainsFunc(c.landingsOf[id], heldItsPlace)) {
			return old, true
		}
	}
	return Value{}, false
}
