package generated

import (
	"slices"

	"github.com/rendergate/rendergate/internal/field"
)

// Locate gives values from a lock of format 1, which lists only fields, their places.
// It finds each value's word in the committed fields: as it is, as one of the words that
// it gives now, or as all that the field holds. A word that it cannot find stays unknown.
func Locate(values []Value, committed *field.Index, landings []Landing) []Value {
	words := map[ID][]string{}
	for _, l := range landings {
		for _, id := range l.ids() {
			words[id] = append(words[id], l.Text)
		}
	}
	located, slots, found := slices.Clone(values), make([][]field.Slot, len(values)), map[string]bool{}
	for i, value := range values {
		if len(value.Places) > 0 {
			continue
		}
		for _, text := range value.Fields {
			slot, keep := locateIn(committed, field.Parse(text), value, words[value.ID])
			if keep {
				slots[i], found[slot.Text] = append(slots[i], slot), slot.Text != ""
			}
		}
	}
	owners := field.NewOwners(committed, found)
	for i, value := range values {
		for _, slot := range slots[i] {
			place := Place{Field: slot.Field.String(), Text: slot.Text, Password: value.wasPassword(slot), Idle: value.Idle}
			if slot.Text != "" {
				place.Owner = owners.Owner(slot)
			}
			located[i].Places = append(located[i].Places, place)
		}
	}
	return located
}

// locateIn gives a slot with no text if the word is not known, and false if the field is no place of the value.
func locateIn(committed *field.Index, id field.ID, value Value, words []string) (field.Slot, bool) {
	// The longest comes first, since a word that is now cut at a delimiter would be found too.
	texts := slices.Concat(words, []string{value.PrivateKey, value.Text, encode64(value.Text)})
	slices.SortStableFunc(texts, func(a, b string) int { return len(b) - len(a) })
	for _, text := range texts {
		if slot, found := committed.Find(id, field.Normal(text)); found {
			return slot, true
		}
	}
	whole, present := committed.Text(id)
	switch {
	case value.Secret && !id.InSecret():
		return field.Slot{}, false // Those locks list checksums too.
	case present && value.Idle:
		return field.Slot{}, false // It was replaced there.
	case len(committed.Words(id).Words()) == 1:
		return committed.Find(id, field.Normal(whole))
	}
	return field.Slot{Field: id}, true
}

// wasPassword is isPassword as far as a lock of format 1 tells.
func (v Value) wasPassword(slot field.Slot) bool {
	if v.Class() == Certificate {
		return v.PrivateKey != "" && slot.Text == field.Normal(v.PrivateKey)
	}
	return v.Secret && v.Class() == Password
}
