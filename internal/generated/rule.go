package generated

import (
	"slices"
)

// This file is the rule that a password stays. After a promotion each password
//
//   - is still there, unchanged and with the same owner; or
//   - has given way to a value from the source or the cluster, or was remade, and the report tells of it; or
//   - has left, and no new one has entered that release.
//
// Anything else needs --regenerate. A new draw also never replaces a committed or
// a live Secret value, whatever its origin.
//
// Every refusal is made here. These files answer the questions that it asks:
//
//	before.go    What stood in this word's place?
//	rename.go    Has a password come to another owner?
//	fate.go      Which passwords have left?
//	excuse.go    May this value replace one?
//	doubt.go     What deserves a warning?

// Verdict is what the rule makes of a render.
type Verdict struct {
	// Refusal is nil if the render may be written.
	Refusal *Refusal
	// Values are those that the lock is to keep.
	Values []Value
	// Replaced tells of each committed generated value that the render replaces.
	Replaced []string
	Warnings []string
}

// Refusal lists the passwords that a render would replace unasked.
type Refusal struct {
	// Committed and Live name each field, and say what would happen where that is not plain.
	Committed, Live []string
	// Regenerate holds the --regenerate arguments that would allow it all.
	Regenerate []string
	// Drawn is true if a new draw is to blame, and Adoptable if the cluster holds the field that it would go into.
	Drawn, Adoptable bool
	// Entangled is true if two changes look like a replacement only because they come together.
	Entangled bool
}

type judge struct {
	*comparison
	consent  consent
	refusal  Refusal
	replaced []string
	warnings []string
}

// Judge applies the rule. An error is a --regenerate that means nothing, or several things.
func Judge(e Evidence) (Verdict, error) {
	j := &judge{comparison: compare(e)}
	var err error
	if j.consent, err = j.findConsent(); err != nil {
		return Verdict{}, err
	}
	var entered []*Landing
	for i := range e.Landings {
		l := &e.Landings[i]
		j.checkLive(l)
		if isNew := j.checkCommitted(l); isNew {
			entered = append(entered, l)
		}
	}
	fates := j.fates()
	j.checkLeft(j.left(fates), entered)
	j.reportTheRest(fates)

	verdict := Verdict{Values: j.valuesToKeep(fates), Replaced: sortedOnce(j.replaced)}
	verdict.Warnings = slices.Concat(j.consent.warnings, sortedOnce(j.warnings), j.exposureWarnings(verdict.Values))
	if len(j.refusal.Committed)+len(j.refusal.Live) > 0 {
		refusal := j.refusal
		refusal.Committed, refusal.Live, refusal.Regenerate = sortedOnce(refusal.Committed), sortedOnce(refusal.Live), sortedOnce(refusal.Regenerate)
		verdict.Refusal = &refusal
	}
	return verdict, nil
}

func sortedOnce(lines []string) []string { return slices.Compact(slices.Sorted(slices.Values(lines))) }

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

// checkCommitted judges a word against what stood in its place. It reports whether
// the word is a password that took no other's place, and that the stage has not had before.
func (j *judge) checkCommitted(l *Landing) (entered bool) {
	if j.isInherited(l) {
		j.refuse(&j.refusal.Committed, j.Show(l.Field)+": one item's password would pass to another", l, j.causes(l))
		j.refusal.Entangled = true
		return false
	}
	j.warnIfUnsure(l)
	switch {
	case j.before(l).differs():
		j.checkReplacement(l)
	case j.isKnown(l):
		j.warnIfBare(l)
	case j.isGuarded(l) && (j.displacesCommitted(l) || j.changesIdlePassword(l)):
		j.checkReplacement(l)
	default:
		j.warnIfBare(l)
		return j.isPassword(l)
	}
	return false
}

// isKnown reports whether the lock or the committed field has had the word.
func (c *comparison) isKnown(l *Landing) bool {
	return c.before(l).same || len(c.byWord[l.Text]) > 0 || c.Committed.Holds(l.Field, l.Text)
}

// checkReplacement is for a word that takes another's place. It needs a reason, which the report gives.
func (j *judge) checkReplacement(l *Landing) {
	reason, unexcused := j.reasonToReplace(l)
	switch {
	case len(unexcused) == 0:
		j.replaced = append(j.replaced, j.Show(l.Field)+" has a new value: "+reason)
	case j.isGuarded(l):
		j.refuse(&j.refusal.Committed, j.Show(l.Field), l, unexcused)
	case j.hasNewValue(l):
		j.replaced = append(j.replaced, j.Show(l.Field)+" has a new value: the lock has none recorded for it")
	}
}

// displacesCommitted is the cautious answer for a new draw in a field whose form has changed, or cannot be seen.
func (j *judge) displacesCommitted(l *Landing) bool {
	return j.hasNewValue(l) && !j.before(l).renumbered && (j.inCommit.Displaces(l.Slot) || j.Unknown[l.Field])
}

// changesIdlePassword reports whether an idle password comes back, somewhere else, as another word.
func (j *judge) changesIdlePassword(l *Landing) bool {
	return j.isPassword(l) && slices.ContainsFunc(l.ids(), func(id ID) bool {
		// A position in a list is any item's.
		return !id.isPositional() && slices.ContainsFunc(j.idleAt[id.site()], func(idle Value) bool {
			isBack := slices.ContainsFunc(idle.Places, func(place Place) bool { return j.landed[place.Text] })
			isRedrawn := j.Uses[id].State != Recorded && !j.Uses[idle.ID].Matters && idle.Signature() != id.Signature()
			return (idle.ID == id || isRedrawn) && !isBack
		})
	})
}

// checkLive stops a new draw from replacing what the cluster holds, unless that is the committed value.
// A recorded password that does so gets a warning, since it is in use too.
func (j *judge) checkLive(l *Landing) {
	if !j.replacesLive(l) {
		return
	}
	if !j.hasNewValue(l) {
		j.warnings = append(j.warnings, "the cluster has another password in "+j.Show(l.Field)+", which the sync will replace with the lock's; "+
			"to keep the live one, give it to the chart through its values or its existing-secret setting")
		return
	}
	unexcused := slices.DeleteFunc(j.causes(l), func(id ID) bool {
		_, remade := j.predecessor(id)
		return remade || j.consent.values[id]
	})
	if len(unexcused) > 0 {
		j.refuse(&j.refusal.Live, j.Show(l.Field), l, unexcused)
	}
}

func (j *judge) replacesLive(l *Landing) bool {
	live, present := j.Live.Text(l.Field)
	if !present || !l.Field.InSecret() || !j.isGuarded(l) {
		return false
	}
	if !j.hasNewValue(l) && !j.meetsCluster(l) {
		return false
	}
	if committed, present := j.Committed.Text(l.Field); present && committed == live {
		return false
	}
	match, found := j.inLive.Match(l.Slot)
	if !found {
		return j.inLive.Displaces(l.Slot)
	}
	isCommitted := match.Text == j.before(l).text && !j.before(l).same
	return !j.inLive.Keeps(l.Slot, match) && !isCommitted
}

// checkLeft stops a password from leaving just as a new one enters. Whatever was
// set up with the old one would be locked out.
func (j *judge) checkLeft(left []departure, entered []*Landing) {
	for _, l := range entered {
		gone, found := likeliestFor(l, left)
		if !found {
			j.warnIfIdleIsAlike(l)
			continue
		}
		old, now := j.Show(gone.field), j.Show(l.Field)
		reason, unexcused := j.reasonToReplace(l)
		j.refusal.Entangled = j.refusal.Entangled || len(unexcused) > 0
		switch {
		case len(unexcused) == 0:
			j.replaced = append(j.replaced, old+" gave way to "+now+", with a new value: "+reason)
		case old == now:
			j.refuse(&j.refusal.Committed, old+": one password would leave as a new one enters", l, unexcused)
		default:
			j.refuse(&j.refusal.Committed, old+" would give way to "+now, l, unexcused)
		}
	}
}

func (j *judge) refuse(lines *[]string, line string, l *Landing, causes []ID) {
	*lines = append(*lines, line)
	if j.hasNewValue(l) {
		_, isLive := j.Live.Text(l.Field)
		j.refusal.Drawn, j.refusal.Adoptable = true, j.refusal.Adoptable || isLive
	}
	for _, id := range causes {
		j.refusal.Regenerate = append(j.refusal.Regenerate, j.regenerateName(id))
	}
}

func (c *comparison) hasNewValue(l *Landing) bool {
	return slices.ContainsFunc(l.From, func(part Part) bool { return c.Uses[part.ID].State != Recorded })
}

// meetsCluster reports whether a password is in a field, or goes to a cluster, that no commit has given it to.
func (c *comparison) meetsCluster(l *Landing) bool {
	_, committed := c.Committed.Text(l.Field)
	return c.isPassword(l) && (c.NewCluster || !committed)
}
