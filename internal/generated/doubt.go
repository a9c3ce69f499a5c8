package generated

import (
	"slices"

	"github.com/rendergate/rendergate/internal/field"
	"github.com/rendergate/rendergate/internal/phrase"
)

// These are the warnings for a render that keeps every password, though perhaps not with its owner.

const checkOwners = " and the owners of its passwords cannot be told apart; check that each still has its own, or give the items names"

// warnIfUnsure is for a password that has come to another name, or to other neighbours.
func (j *judge) warnIfUnsure(l *Landing) {
	if !j.isPassword(l) || j.before(l).certain {
		return
	}
	for _, id := range l.ids() {
		if j.arrivalOf(id) != unsureOwner && !j.hasOtherNeighbours(id, l) {
			continue
		}
		value := j.values[id]
		if was := field.Parse(value.Places[0].Field); was.Lasting() == l.Field.Lasting() {
			j.warnings = append(j.warnings, j.Show(l.Field)+" has changed,"+checkOwners)
		} else {
			j.warnings = append(j.warnings, j.Show(l.Field)+" has the password that "+j.Show(was)+" had, since a new name and a new owner cannot be told apart; "+
				"if it is a new owner, pass --regenerate "+phrase.ShellWord(j.regenerateName(id)))
		}
	}
}

// warnIfBare is for a list of passwords that has changed, and that only their order tells apart.
func (j *judge) warnIfBare(l *Landing) {
	was, committed := j.Committed.Text(l.Field)
	now, _ := j.Fresh.Text(l.Field)
	existed := committed || len(j.Committed.Similar(l.Field)) > 0
	if existed && was != now && j.isPassword(l) && j.owners.IsBare(l.Slot) {
		j.warnings = append(j.warnings, j.Show(l.Field)+" has changed,"+checkOwners)
	}
}

// warnIfIdleIsAlike is for a new password that could be an idle one under another name.
func (j *judge) warnIfIdleIsAlike(l *Landing) {
	for _, id := range l.ids() {
		for _, idle := range j.idleLike[id.kind()] {
			isOtherItem := idle.family() != id.family() && idle.WithoutItems() == id.WithoutItems()
			if isOtherItem || j.Uses[id].State != New || j.consent.values[id] || j.Uses[idle.ID].Matters {
				continue
			}
			at := slices.IndexFunc(idle.Places, func(place Place) bool {
				was := field.Parse(place.Field)
				return was.Object.String() == l.Field.Object.String() || was.Path == l.Field.Path
			})
			if at >= 0 {
				j.warnings = append(j.warnings, j.Show(l.Field)+" gets a new password, while the lock has an idle one from "+j.Show(field.Parse(idle.Places[at].Field))+
					"; if those are meant to be the same, undo this promotion and bring that back as it was before you change it")
				return
			}
		}
	}
}
