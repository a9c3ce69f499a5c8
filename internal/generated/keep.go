package generated

import (
	"fmt"
	"slices"

	"github.com/rendergate/rendergate/internal/phrase"
)

// valuesToKeep are all recorded values that nothing has superseded, and the new ones that matter.
func (c *comparison) valuesToKeep(fates map[ID][]fate) []Value {
	superseded := map[string]bool{}
	for _, value := range c.Values {
		if use := c.Uses[value.ID]; use.State != Recorded && use.Matters {
			if old, remade := c.predecessor(value.ID); remade {
				superseded[old.Text] = true
			}
		}
	}
	var kept []Value
	for _, value := range c.Values {
		use := c.Uses[value.ID]
		if !use.Matters && (use.State != Recorded || superseded[value.Text]) {
			continue
		}
		places := c.placesNow(value, fates[value.ID])
		value = c.asTraced(value)
		value.Places = places
		value.Idle = !use.Matters && !slices.ContainsFunc(places, func(place Place) bool { return !place.Idle })
		if use.Matters {
			value.Secret = use.Secret || value.SecretKey || value.Class() == Certificate
		}
		kept = append(kept, value)
	}
	return kept
}

// placesNow gives where a value lands, and the earlier places that are still its own.
func (c *comparison) placesNow(value Value, fates []fate) []Place {
	var places []Place
	for _, l := range c.landingsOf[value.ID] {
		places = append(places, Place{Field: l.Field.String(), Owner: c.owners.Owner(l.Slot), Text: l.Text, Password: c.isPassword(l)})
	}
	lands := len(places) > 0
	for i, place := range value.Places {
		if fates[i] != stayed && fates[i] != left {
			continue
		}
		// A value that is in use needs no memory of the names and the like that it once was.
		if place.Password || !lands {
			place.Idle = fates[i] == left
			places = append(places, place)
		}
	}
	return places
}

// exposureWarnings tell of values that were harmless when the lock first held them.
func (c *comparison) exposureWarnings(kept []Value) []string {
	inClear := map[string]bool{}
	for _, old := range c.Locked {
		inClear[old.Text] = !old.Secret
	}
	var warnings []string
	for _, value := range kept {
		inSecret := slices.ContainsFunc(c.landingsOf[value.ID], func(l *Landing) bool { return l.Field.InSecret() })
		if inSecret && value.Class() == Password && inClear[value.Text] {
			warnings = append(warnings, fmt.Sprintf("%s now reaches a Secret, but git history holds it in clear; replace it with --regenerate %s", value, phrase.ShellWord(value.String())))
		}
	}
	return warnings
}
