package generated

import (
	"fmt"
	"maps"
	"slices"

	"github.com/rendergate/rendergate/internal/field"
	"github.com/rendergate/rendergate/internal/phrase"
)

// Earlier is a version of the lock from git history.
type Earlier struct {
	Commit string
	// Values are those that today's lock lacks. One that cannot be opened has no Text.
	Values []Value
	// LostInMerge is true if a merge took the other side, and nobody replaced or reverted this lock.
	LostInMerge bool
}

// WantsHistory reports whether the render draws a value that an earlier lock may
// have had: a password, or anything else in a committed place.
func WantsHistory(e Evidence) bool {
	c := compare(e)
	return slices.ContainsFunc(c.unaskedDraws(), func(l *Landing) bool { return c.isPassword(l) || c.before(l).differs() })
}

// unaskedDraws are the landings of new values that are neither regenerated nor remade.
func (c *comparison) unaskedDraws() []*Landing {
	given, _ := c.findConsent() // Judge gives the error.
	var landings []*Landing
	for i := range c.Landings {
		isUnasked := func(id ID) bool {
			if c.Uses[id].State != New || given.values[id] || c.wasRenewed(id) {
				return false
			}
			_, remade := c.predecessor(id)
			return !remade
		}
		if slices.ContainsFunc(c.Landings[i].ids(), isUnasked) {
			landings = append(landings, &c.Landings[i])
		}
	}
	return landings
}

// Recover finds the values that the lock has lost, as when one side of a merge was taken: those that
// the commit shows, and those whose manifest the merge has dropped too. history has the newest first.
func Recover(e Evidence, history []Earlier) (values []Value, warnings []string) {
	e.Uses = maps.Clone(e.Uses)
	c := compare(e)
	wanted, held := map[string]bool{}, c.recordedTexts()
	// vacant holds the fields and owners that a new value would be the first to fill.
	vacant := map[[2]string]bool{}
	for _, l := range c.unaskedDraws() {
		switch was := c.before(l); {
		case !was.found:
			vacant[[2]string{l.Field.Lasting(), c.owners.Owner(l.Slot)}] = true
		case was.differs() && len(c.byWord[was.text]) == 0:
			wanted[was.text] = was.text != ""
		}
	}
	for _, earlier := range history {
		var shown, unseen []Value
		isWanted := func(place Place) bool { return wanted[place.Text] || (earlier.LostInMerge && vacant[place.owned()]) }
		for _, value := range Locate(earlier.Values, Evidence{Committed: e.Committed}) {
			switch {
			case value.Text == "" || value.Idle || held[value.Text]:
			case slices.ContainsFunc(value.Places, isWanted):
				shown = append(shown, value)
			case len(value.Places) == 0:
				unseen = append(unseen, value) // Such as the key of a CA that is shown.
			}
		}
		if len(shown) == 0 {
			continue
		}
		for _, value := range slices.Concat(shown, unseen) {
			if _, taken := c.values[value.ID]; taken && c.Uses[value.ID].State == Recorded {
				value = value.under(c.spareID(value.ID)) // Both sides used that key. Reassign finds its call.
			}
			values, held[value.Text] = append(values, value), true
			c.values[value.ID], c.Uses[value.ID] = value, Use{}
			for _, place := range value.Places {
				delete(wanted, place.Text)
				delete(vacant, place.owned())
			}
		}
		warnings = append(warnings, fmt.Sprintf("the lock lacked values that were promoted before, so they were taken from the lock of commit %s", phrase.ShortCommit(earlier.Commit)))
	}
	return values, warnings
}

func (c *comparison) recordedTexts() map[string]bool {
	texts := map[string]bool{}
	for _, value := range c.Locked {
		texts[value.Text] = true
	}
	return texts
}

// LostWarnings tell of new passwords for fields that had others in an earlier lock, as before a revert.
func LostWarnings(e Evidence, history []Earlier, lockPath string) []string {
	c := compare(e)
	held := c.recordedTexts()
	// holders has the newest commit by field and owner, and by the field alone under anyWord.
	holders := map[[2]string]string{}
	for _, earlier := range slices.Backward(history) {
		for _, value := range earlier.Values {
			if !value.Secret || held[value.Text] {
				continue
			}
			for _, text := range value.Fields {
				holders[[2]string{field.Parse(text).Lasting(), anyWord}] = earlier.Commit
			}
			for _, place := range value.Places {
				holders[place.owned()] = earlier.Commit
			}
		}
	}
	var warnings []string
	for _, l := range c.unaskedDraws() {
		commit := holders[[2]string{l.Field.Lasting(), c.owners.Owner(l.Slot)}]
		if _, committed := e.Committed.Text(l.Field); !committed {
			commit = holders[[2]string{l.Field.Lasting(), anyWord}]
		}
		if commit = phrase.ShortCommit(commit); commit != "" && c.isPassword(l) && !c.before(l).found {
			warnings = append(warnings, fmt.Sprintf("%s gets a new password, though it had another in commit %s. If that one is still in use, "+
				"undo this promotion, run `git checkout %s -- %s`, commit that and promote again", e.Show(l.Field), commit, commit, phrase.ShellWord(lockPath)))
		}
	}
	return sortedOnce(warnings)
}
