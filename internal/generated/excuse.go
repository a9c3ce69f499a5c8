package generated

import (
	"slices"

	"github.com/rendergate/rendergate/internal/field"
	"github.com/rendergate/rendergate/internal/phrase"
)

// These say which values are to blame for a changed word, and whether they may be.

// causes are the values that account for a changed word: its new ones, else all.
func (c *comparison) causes(l *Landing) []ID {
	if !c.hasNewValue(l) {
		return l.ids()
	}
	return slices.DeleteFunc(l.ids(), func(id ID) bool { return c.Uses[id].State == Recorded })
}

// displacedBy gives the values whose word another that is in use would take the place of.
// One that is not in use was replaced itself, and is not to come back.
func (c *comparison) displacedBy(l *Landing) []ID {
	was := c.before(l)
	isInUse := func(id ID) bool { return !c.values[id].Idle }
	if !was.differs() || c.hasNewValue(l) || !slices.ContainsFunc(l.ids(), isInUse) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(c.byWord[was.text]), func(id ID) bool { return slices.Contains(l.ids(), id) })
}

// reasonToReplace says why a word may replace a password, and lists the causes that may not.
func (j *judge) reasonToReplace(l *Landing) (reason string, unexcused []ID) {
	if displaced := j.displacedBy(l); len(displaced) > 0 {
		return "", displaced
	}
	if was := j.before(l); !j.hasNewValue(l) && was.differs() && j.consent.words[was.text] {
		return askedFor, nil
	}
	for _, id := range j.causes(l) {
		if excuse := j.excuse(id, l); excuse == "" {
			unexcused = append(unexcused, id)
		} else if reason == "" || j.consent.values[id] {
			reason = excuse
		}
	}
	return reason, unexcused
}

const askedFor = "--regenerate asked for it"

func (j *judge) excuse(id ID, l *Landing) string {
	state := j.Uses[id].State
	old, remade := j.predecessor(id)
	switch {
	case state == Recorded:
		return ""
	case j.consent.values[id]:
		return askedFor
	case j.wasRenewed(id):
		return renewedForJob
	case state == Adopted && j.Live.Holds(l.Field, l.Text):
		return "--adopt took it from the cluster"
	case id.Class() == Derived:
		return "it is a salted hash or ciphertext, made anew for its input"
	case remade && old.Args == id.Args:
		return "the certificate was remade, because its private key is now needed and was not kept"
	case remade:
		return "the certificate was remade, because its names, validity or CA changed"
	}
	return ""
}

// reportTheRest tells of the replacements that no changed word has shown.
func (j *judge) reportTheRest(fates map[ID][]fate) {
	var adopted []string
	for _, value := range j.Values {
		landings := j.landingsOf[value.ID]
		// It may be in a name, which makes another object and changes no field.
		inNoOldPlace := !slices.ContainsFunc(landings, func(l *Landing) bool { return j.before(l).found })
		if inNoOldPlace && j.Uses[value.ID].Matters && j.consent.values[value.ID] && j.wasRegenerated(value.ID) {
			j.replaced = append(j.replaced, j.asTraced(value).String()+" has a new value: "+askedFor)
		}
		if inNoOldPlace && j.wasRenewed(value.ID) {
			j.replaced = append(j.replaced, value.String()+" has a new value: "+renewedForJob)
		}
		for i, place := range value.Places {
			if fates[value.ID][i] == gaveWay {
				j.replaced = append(j.replaced, j.Show(field.Parse(place.Field))+" no longer has its generated value: the cluster or the source now supplies it")
			}
		}
		for _, l := range landings {
			if j.Uses[value.ID].State == Adopted {
				adopted = append(adopted, j.Show(l.Field))
			}
		}
	}
	if len(adopted) > 0 {
		j.warnings = append(j.warnings, "--adopt took the live values of "+phrase.Some(sortedOnce(adopted))+" into the lock")
	}
}

func (c *comparison) wasRegenerated(id ID) bool {
	return slices.ContainsFunc(c.Regenerated, func(old Value) bool { return old.call() == id.call() })
}
