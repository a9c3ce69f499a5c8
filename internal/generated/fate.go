package generated

import (
	"iter"
	"maps"
	"slices"

	"github.com/rendergate/rendergate/internal/field"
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
	// left: the place is gone, and the word is not known to have moved.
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
				fates[value.ID] = append(fates[value.ID], c.fateOf(value, id, place))
			}
		}
	}
	return fates
}

func (c *comparison) fateOf(value Value, id field.ID, place Place) fate {
	now, present := c.Fresh.Text(id)
	was, committed := c.Committed.Text(id)
	switch {
	case place.Text == "" && c.landsIn(value.ID, id), c.landedIn[[2]string{id.Lasting(), place.Text}]:
		return filled
	case c.Fresh.Holds(id, place.Text), place.Text == "" && present && committed && now == was:
		return stayed
	case present && !place.Idle && c.isSupplied(id, place):
		return gaveWay
	case c.wasRenamed(value, place):
		return filled
	}
	return left
}

// wasRenamed reports whether a value's latest place has surely become another. If that is unsure, the lock remembers both.
func (c *comparison) wasRenamed(value Value, place Place) bool {
	isLatest := place.Idle == value.Idle
	landsElsewhere := c.landed[place.Text] && c.hasMoved(place.Text)
	return isLatest && landsElsewhere && c.arrivalOf(value.ID) != unsureOwner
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
	// words are those in the field's name.
	words []string
	// release is empty for a Secret value of which no lock knows.
	release string
	// wasSecret is true if such a value was no part of the source, as when a chart read it back.
	wasSecret bool
	// mayBePassword is false if it is plainly some other setting.
	mayBePassword bool
}

// mayGiveWayTo reports whether a new password could be meant to take this one's place.
func (d departure) mayGiveWayTo(l *Landing) bool {
	if d.release == "" {
		inItsSecret := d.mayBePassword && l.Field.Object == d.field.Object
		return l.Field.InSecret() && (d.wasSecret || inItsSecret || l.Field.Path == d.field.Path)
	}
	inRelease := slices.ContainsFunc(l.From, func(part Part) bool { return part.Release == d.release })
	return inRelease || l.Field.Object.String() == d.field.Object.String() // The release may have been renamed.
}

// likeliestFor gives the departure that a new password could take the place of, and is most like.
func likeliestFor(l *Landing, left []departure) (likeliest departure, found bool) {
	mostAlike, words := -1, nameWords([]string{l.Field.String()})
	for _, gone := range left {
		if alike := wordsInCommon(gone.words, words); alike > mostAlike && gone.mayGiveWayTo(l) {
			likeliest, mostAlike = gone, alike
		}
	}
	return likeliest, mostAlike >= 0
}

// left lists the recorded passwords that leave in this render, and the other Secret values that do.
func (c *comparison) left(fates map[ID][]fate) []departure {
	var all []departure
	for _, value := range c.Values {
		for i, place := range value.Places {
			if fates[value.ID][i] == left && place.Password && !place.Idle && !c.hasMoved(place.Text) {
				all = append(all, departure{field: field.Parse(place.Field), release: value.Release})
			}
		}
	}
	all = append(all, c.unrecordedDepartures()...)
	for i := range all {
		all[i].words = nameWords([]string{all[i].field.String()})
	}
	return all
}

func (c *comparison) unrecordedDepartures() []departure {
	recorded := map[string]bool{}
	for _, value := range c.Locked {
		for _, place := range value.Places {
			recorded[field.Parse(place.Field).Lasting()] = true
		}
	}
	wasSecret := map[string]bool{}
	for _, text := range c.SecretFields {
		wasSecret[text] = true
	}
	var all []departure
	for id, text := range secretValues(c.Committed) {
		if _, kept := c.Fresh.Text(id); kept || recorded[id.Lasting()] || c.hasMoved(text) {
			continue
		}
		all = append(all, departure{field: id, wasSecret: wasSecret[id.String()], mayBePassword: field.MayBePassword(id.Path, text)})
	}
	return all
}

// secretValues gives the values of the Secrets that are not blank, in order.
func secretValues(index *field.Index) iter.Seq2[field.ID, string] {
	return func(yield func(field.ID, string) bool) {
		for _, o := range index.Objects() {
			if !o.IsSecret() {
				continue
			}
			texts := index.Texts(o.ID)
			for _, path := range slices.Sorted(maps.Keys(texts)) {
				id, text := field.ID{Object: o.ID, Path: path}, field.Normal(texts[path])
				if id.InSecret() && text != "" && !yield(id, text) {
					return
				}
			}
		}
	}
}
