package generated

import (
	"maps"
	"slices"

	"github.com/rendergate/rendergate/internal/field"
	"github.com/rendergate/rendergate/internal/object"
)

// fate is what has become of one place of a recorded value.
type fate int

const (
	// filled: a generated value fills the place, or has taken its word elsewhere. That landing answers for it.
	filled fate = iota
	// stayed: the word is still there, though no value is drawn for it, as when a chart reads it back.
	stayed
	// gaveWay: the source or the cluster supplies another word.
	gaveWay
	// left: the place is gone, and so is the word.
	left
)

// fates has one for each place of each value.
func (c *comparison) fates() map[ID][]fate {
	// taken holds the words in whose places other generated ones stand now.
	taken := map[[2]string]bool{}
	for i := range c.Landings {
		if was := c.before(&c.Landings[i]); was.differs() {
			taken[[2]string{c.Landings[i].Field.Lasting(), was.text}] = true
		}
	}
	fates := map[ID][]fate{}
	for _, value := range c.Values {
		for _, place := range value.Places {
			id := field.Parse(place.Field)
			if taken[[2]string{id.Lasting(), place.Text}] {
				fates[value.ID] = append(fates[value.ID], filled)
			} else {
				fates[value.ID] = append(fates[value.ID], c.fateOf(value.ID, id, place))
			}
		}
	}
	return fates
}

func (c *comparison) fateOf(value ID, id field.ID, place Place) fate {
	now, present := c.Fresh.Text(id)
	was, committed := c.Committed.Text(id)
	switch {
	case place.Text == "" && c.landsIn(value, id), c.landedIn[[2]string{id.Lasting(), place.Text}]:
		return filled
	case c.Fresh.Holds(id, place.Text), place.Text == "" && present && committed && now == was:
		return stayed
	case present && !place.Idle && c.isSupplied(id, place):
		return gaveWay
	case c.landed[place.Text]:
		return filled
	}
	return left
}

// isSupplied reports whether a place is still in its field, with a word that is not generated.
func (c *comparison) isSupplied(id field.ID, place Place) bool {
	slot, located := c.Committed.Find(id, place.Text)
	if !located {
		return !c.landedIn[[2]string{id.Lasting(), anyWord}]
	}
	match, found := c.inFresh.Match(slot)
	return found && !c.landed[match.Text]
}

// departure is a password that the render no longer has.
type departure struct {
	field field.ID
	// release is empty for a Secret value of which no lock knows.
	release string
}

// mayGiveWayTo reports whether a new password could be meant to take this one's place.
func (d departure) mayGiveWayTo(l *Landing) bool {
	if d.release != "" {
		return slices.ContainsFunc(l.From, func(part Part) bool { return part.Release == d.release })
	}
	return l.Field.InSecret() && (l.Field.Object == d.field.Object || l.Field.Path == d.field.Path)
}

// left lists the recorded passwords that leave in this render, and the other Secret values that do.
func (c *comparison) left(fates map[ID][]fate) []departure {
	var all []departure
	for _, value := range c.Values {
		for i, place := range value.Places {
			if fates[value.ID][i] == left && place.Password && !place.Idle && !c.freshSecretValues()[place.Text] {
				all = append(all, departure{field: field.Parse(place.Field), release: value.Release})
			}
		}
	}
	return append(all, c.unrecordedDepartures()...)
}

func (c *comparison) unrecordedDepartures() []departure {
	recorded := map[string]bool{}
	for _, value := range c.Locked {
		for _, place := range value.Places {
			recorded[field.Parse(place.Field).Lasting()] = true
		}
	}
	var all []departure
	for _, o := range c.Committed.Objects() {
		if !o.IsSecret() {
			continue
		}
		texts := c.Committed.Texts(o.ID)
		for _, path := range slices.Sorted(maps.Keys(texts)) {
			id, text := field.ID{Object: o.ID, Path: path}, field.Normal(texts[path])
			if _, kept := c.Fresh.Text(id); kept || !id.InSecret() || recorded[id.Lasting()] {
				continue
			}
			if text != "" && !c.freshSecretValues()[text] {
				all = append(all, departure{field: id})
			}
		}
	}
	return all
}

// freshSecretValues holds what the render's Secrets hold, wherever it is from.
func (c *comparison) freshSecretValues() map[string]bool {
	if c.secretValues != nil {
		return c.secretValues
	}
	c.secretValues = map[string]bool{}
	for _, o := range c.Fresh.Objects() {
		if o.IsSecret() {
			for _, text := range object.SecretData(o.Fields()) {
				c.secretValues[field.Normal(text)] = text != ""
			}
		}
	}
	return c.secretValues
}
