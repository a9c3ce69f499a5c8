package pipeline

import (
	"maps"
	"math/bits"
	"slices"

	"github.com/rendergate/rendergate/internal/field"
	"github.com/rendergate/rendergate/internal/object"
)

// This file finds out which variation has which effect, in far fewer probes than one for each:
//
//  1. One probe changes everything. A word that became just what one input became is that input's.
//  2. For the other effects, each further probe changes half of the inputs, which halves every effect's suspects at once.
//  3. The suspects that remain are tried one by one, for many effects in each probe.

// reach is what one variation does.
type reach struct {
	effects map[effect]sighting
	// These are as in observation. They are set only where the variation was probed alone.
	vanished []*object.Object
	failed   bool
}

// observer renders with some variations, and says what that changed.
type observer func([]variation) observation

// attribute gives the reach of each variation.
func attribute(observe observer, variations []variation) []reach {
	if len(variations) == 0 {
		return nil
	}
	all := observe(variations)
	switch {
	case len(variations) == 1:
		return []reach{{effects: all.effects, vanished: all.vanished, failed: all.failed}}
	case all.isDisrupted():
		half := len(variations) / 2
		return append(attribute(observe, variations[:half]), attribute(observe, variations[half:])...)
	}
	plain, faint := splitFaint(all.effects)
	reaches := share(observe, variations, plain)

	// A faint effect matters only as the one sign of an input that shows nowhere.
	var unseen []int
	for i, r := range reaches {
		if !r.movesWords() {
			unseen = append(unseen, i)
		}
	}
	if len(faint) == 0 || len(unseen) == 0 {
		return reaches
	}
	if len(unseen) < len(variations) {
		_, faint = splitFaint(observe(pick(variations, unseen)).effects)
	}
	for i, r := range share(observe, pick(variations, unseen), faint) {
		maps.Copy(reaches[unseen[i]].effects, r.effects)
	}
	return reaches
}

// splitFaint sets apart checksums and additions, which many inputs share.
func splitFaint(effects map[effect]sighting) (plain, faint map[effect]sighting) {
	plain, faint = map[effect]sighting{}, map[effect]sighting{}
	for e, seen := range effects {
		if seen.checksum || e.kind == addsSomething {
			faint[e] = seen
		} else {
			plain[e] = seen
		}
	}
	return plain, faint
}

func (r reach) movesWords() bool {
	for e := range r.effects {
		if e.kind == movesWord {
			return true
		}
	}
	return false
}

func pick(variations []variation, indexes []int) []variation {
	picked := make([]variation, len(indexes))
	for i, index := range indexes {
		picked[i] = variations[index]
	}
	return picked
}

// share hands out the effects that all the variations have together.
func share(observe observer, variations []variation, effects map[effect]sighting) []reach {
	reaches := make([]reach, len(variations))
	for i := range reaches {
		reaches[i].effects = map[effect]sighting{}
	}
	signatures := signaturesOf(variations)
	var doubts []*doubt
	for e, seen := range effects {
		if i, evident := signatures.find(seen); evident {
			reaches[i].effects[e] = seen
		} else {
			doubts = append(doubts, &doubt{effect: e, seen: seen})
		}
	}
	narrow(observe, variations, doubts)
	confirm(observe, variations, doubts)
	for _, d := range doubts {
		for _, i := range d.causes() {
			reaches[i].effects[d.effect] = d.seen
		}
	}
	return reaches
}

// telling is how long a word must be for its text to be evidence.
const telling = 6

// signatures maps a word and what it becomes to the variation that does that, or to ambiguous.
type signatures map[[2]string]int

const ambiguous = -1

func signaturesOf(variations []variation) signatures {
	all := signatures{}
	for i, v := range variations {
		words, varied := field.Split(v.text).Words(), field.Split(v.varied).Words()
		if len(words) != len(varied) {
			continue
		}
		for j, word := range words {
			key := [2]string{word, varied[j]}
			if other, taken := all[key]; taken && other != i {
				all[key] = ambiguous
			} else {
				all[key] = i
			}
		}
	}
	return all
}

func (s signatures) find(seen sighting) (int, bool) {
	inner, probedInner := differingParts(seen.text, seen.probed)
	for _, key := range [][2]string{{seen.text, seen.probed}, {inner, probedInner}} {
		if i, found := s[key]; found && i != ambiguous && len(key[0]) >= telling {
			return i, true
		}
	}
	return 0, false
}

// doubt is an effect whose causes are not known yet.
type doubt struct {
	effect effect
	seen   sighting
	// Each suspect's code has the bits of known as they are in wanted.
	known, wanted uint
	// untried and confirmed are among suspects.
	suspects, untried, confirmed []int
}

// code is a Gray code, in which neighbours differ in one bit. Draws that make up one
// word follow each other, so few halves separate them, and few suspects remain.
func code(index int) uint { return uint(index ^ index>>1) } //nolint:gosec // Never negative.

// fewSuspects are quicker to try one by one.
const fewSuspects = 4

// narrow finds each doubt's suspects.
func narrow(observe observer, variations []variation, doubts []*doubt) {
	if len(variations) > fewSuspects && len(doubts) > 0 {
		for bit := range bits.Len(uint(len(variations) - 1)) { //nolint:gosec // Never negative.
			if open := probeHalf(observe, variations, doubts, 1<<bit, 1<<bit); len(open) > 0 {
				probeHalf(observe, variations, open, 1<<bit, 0)
			}
		}
	}
	for _, d := range doubts {
		for i := range variations {
			if code(i)&d.known == d.wanted {
				d.suspects = append(d.suspects, i)
			}
		}
		if len(d.suspects) == 0 {
			// The probes contradict each other, as where an effect needs two inputs at once.
			for i := range variations {
				d.suspects = append(d.suspects, i)
			}
		}
	}
}

// probeHalf changes the inputs whose code has side in bit. It gives the doubts that this left open.
func probeHalf(observe observer, variations []variation, doubts []*doubt, bit, side uint) (open []*doubt) {
	var half []int
	for i := range variations {
		if code(i)&bit == side {
			half = append(half, i)
		}
	}
	observed := observe(pick(variations, half))
	if observed.isDisrupted() {
		return nil
	}
	for _, d := range doubts {
		switch seen, moved := observed.effects[d.effect]; {
		case !moved:
			d.known, d.wanted = d.known|bit, d.wanted|(bit^side)
		case len(seen.probed) >= telling && seen.probed == d.seen.probed:
			d.known, d.wanted = d.known|bit, d.wanted|side // The other half adds nothing.
		case len(seen.probed) < telling:
			open = append(open, d)
		}
	}
	return open
}

// confirm tries the suspects of each doubt that has several.
func confirm(observe observer, variations []variation, doubts []*doubt) {
	var open []*doubt
	for _, d := range doubts {
		if len(d.suspects) > 1 {
			d.untried = slices.Clone(d.suspects)
			open = append(open, d)
		}
	}
	for len(open) > 0 {
		batch, tried := nextBatch(open)
		observed := observe(pick(variations, batch))
		for d, suspect := range tried {
			if _, moved := observed.effects[d.effect]; moved || observed.isDisrupted() {
				d.confirmed = append(d.confirmed, suspect)
			}
			d.untried = slices.DeleteFunc(d.untried, func(i int) bool { return i == suspect })
		}
		open = slices.DeleteFunc(open, func(d *doubt) bool { return len(d.untried) == 0 })
	}
}

// nextBatch picks variations of which no doubt suspects two, and says which each doubt then tries.
func nextBatch(open []*doubt) (batch []int, tried map[*doubt]int) {
	suspectedBy, wanted := map[int][]*doubt{}, map[int]bool{}
	for _, d := range open {
		for _, i := range d.suspects {
			suspectedBy[i] = append(suspectedBy[i], d)
		}
		for _, i := range d.untried {
			wanted[i] = true
		}
	}
	tried = map[*doubt]int{}
	busy := map[*doubt]bool{}
	for _, i := range slices.Sorted(maps.Keys(wanted)) {
		if slices.ContainsFunc(suspectedBy[i], func(d *doubt) bool { return busy[d] }) {
			continue
		}
		batch = append(batch, i)
		for _, d := range suspectedBy[i] {
			busy[d] = true
			if slices.Contains(d.untried, i) {
				tried[d] = i
			}
		}
	}
	return batch, tried
}

// causes are all the suspects unless some have the effect alone.
func (d *doubt) causes() []int {
	if len(d.confirmed) == 0 {
		return d.suspects
	}
	return d.confirmed
}
