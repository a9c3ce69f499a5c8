package generated

import (
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/field"
	"github.com/rendergate/rendergate/internal/object"
)

// Evidence is one traced render and all that it must respect.
type Evidence struct {
	// Committed is in clear, as far as it can be opened.
	Committed, Fresh *field.Index
	// Live holds those of the fresh objects that were read from the cluster, under their fresh IDs.
	Live *field.Index
	// ReadsBack holds the fresh objects that a chart has found in the cluster.
	ReadsBack map[object.ID]bool

	// NewCluster is true if the commit was not made for this cluster.
	NewCluster bool
	// SecretFields are the committed fields that the lock has as secret.
	SecretFields []string

	// Locked are the lock's values, idle ones too.
	Locked []Value
	// Regenerate is --regenerate, and Regenerated are the locked values that it names.
	Regenerate  []string
	Regenerated []Value

	// Values are those that the render could draw, in order of ID, and Uses say what became of each.
	Values   []Value
	Uses     map[ID]Use
	Landings []Landing

	Show ShowField
}

// Use is what a render did with one value.
type Use struct {
	State State
	// Matters is true if the output depends on the value in any way.
	Matters bool
	// Secret and SecretKey are as in Value.
	Secret, SecretKey bool
	// Hashed is true if a field shows a hash of the value, and not as a checksum.
	Hashed bool
	// Feeds are the certificates and hashes that have it among their arguments.
	Feeds []ID
}

// Landing is a word of the output that depends on generated values. A checksum is none.
type Landing struct {
	field.Slot
	From []Part
}

// Part is a value's text, or a certificate's private key.
type Part struct {
	ID
	PrivateKey bool
}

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
	byOwner map[[2]string][]claim
	// unlocated has, by field, the recorded values whose word there is not known.
	unlocated map[string][]ID
	// idleAt has the idle passwords by the site of their call, and idleLike by its kind.
	idleAt, idleLike map[ID][]Value
}

const anyWord = "\x00"

// claim is a recorded value's word in a place.
type claim struct {
	id   ID
	text string
}

func compare(e Evidence) *comparison {
	c := &comparison{
		Evidence: e, values: map[ID]Value{}, landingsOf: map[ID][]*Landing{}, landed: map[string]bool{}, befores: map[*Landing]before{},
		byWord: map[string][]ID{}, byOwner: map[[2]string][]claim{}, unlocated: map[string][]ID{},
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
		c.byOwner[key] = append(c.byOwner[key], claim{id: value.ID, text: place.Text})
	}
}

// ids lists the values that a landing depends on, each once.
func (l *Landing) ids() []ID {
	var ids []ID
	for _, part := range l.From {
		if !slices.Contains(ids, part.ID) {
			ids = append(ids, part.ID)
		}
	}
	return ids
}

// isPassword reports whether a word depends on a secret generated value. A time is none, unless it is hashed into one.
func (c *comparison) isPassword(l *Landing) bool {
	return slices.ContainsFunc(l.From, func(part Part) bool {
		use := c.Uses[part.ID]
		isRandom := part.Class() == Password || (part.Class() == Time && use.Hashed)
		return part.PrivateKey || (isRandom && use.Secret)
	})
}

// isGuarded reports whether a word needs a reason to replace another: a password,
// or anything in a Secret but a time.
func (c *comparison) isGuarded(l *Landing) bool {
	isNoTime := func(part Part) bool { return part.Class() != Time }
	return c.isPassword(l) || (l.Field.InSecret() && slices.ContainsFunc(l.From, isNoTime))
}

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
	claims := slices.DeleteFunc(slices.Clone(c.byOwner[[2]string{l.Field.Lasting(), c.owners.Owner(l.Slot)}]), func(other claim) bool {
		return c.Committed.Holds(l.Field, other.text)
	})
	if len(claims) > 0 && !c.owners.IsBare(l.Slot) {
		same := slices.ContainsFunc(claims, func(other claim) bool { return other.text == l.Text })
		return before{found: true, same: same, certain: true, text: claims[0].text}
	}
	if _, committed := c.Committed.Text(l.Field); committed {
		return before{}
	}
	claimants := c.unlocated[l.Field.Lasting()]
	if slices.ContainsFunc(l.ids(), func(id ID) bool { return slices.Contains(claimants, id) }) {
		return before{found: true, same: true}
	}
	missing := slices.ContainsFunc(claimants, func(id ID) bool { return !c.landsIn(id, l.Field) })
	return before{found: missing, certain: missing}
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
		slices.Sort(value.Fields)
		value.Fields = slices.Compact(value.Fields)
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
