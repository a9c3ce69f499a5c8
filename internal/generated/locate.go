package generated

import (
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/field"
)

// Locate gives values from a lock of format 1, which lists only fields, their places.
// It finds each value's word in the committed fields: as it is, as one of the words that
// it gives now, or as all that the field holds. A word that it cannot find stays unknown.
func Locate(values []Value, e Evidence) []Value {
	committed := e.Committed
	words := map[ID][]string{}
	for _, l := range e.Landings {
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
			id := field.Parse(text)
			slot, keep := locateIn(committed, id, value, slices.Concat(words[value.ID], longerCuts(value, words[value.ID], e.Fresh, id)))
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

// longestCut keeps the search for other cuts to passwords. No chart cuts a key.
const longestCut = 512

// longerCuts gives the pieces of a value that go on past one of its words, and that the fresh field lacks.
// If the value has delimiters, the commit would otherwise seem to hold the shorter word.
func longerCuts(value Value, words []string, fresh *field.Index, id field.ID) []string {
	var cuts []string
	for _, word := range words {
		start := strings.Index(value.Text, word)
		if start < 0 || len(value.Text) > longestCut {
			continue
		}
		end := start + len(word)
		for later := end + 1; later <= len(value.Text); later++ {
			cuts = append(cuts, value.Text[start:later])
		}
		for earlier := range start {
			cuts = append(cuts, value.Text[earlier:end])
		}
	}
	return slices.DeleteFunc(cuts, func(cut string) bool { return fresh.Holds(id, field.Normal(cut)) })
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
