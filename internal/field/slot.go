package field

import (
	"slices"
	"strings"
	"unicode"
)

// Slot is a place for one password in a field: all of a one-word value, else the
// text between the nearest delimiters. Slots are equal only if they are the same place.
type Slot struct {
	Field ID
	// Text is what stands there, without the blanks around it or a PEM block's indent. Raw has those too.
	Text, Raw string

	shape      shape
	part       int
	start, end int
}

// shape is what a slot has in common with its like in another version of the field.
type shape struct {
	label string
	// whole is true if the slot is all of its part. The rest is then unset.
	whole bool
	lead  lead
	// gap stands between the lead and the slot, and the slot ends at stop or with its line.
	gap, stop string
}

func newSlot(p *part, index, start, end int) Slot {
	slot := Slot{Raw: p.text[start:end], shape: shape{label: p.label}, part: index, start: start, end: end}
	slot.Text = Normal(slot.Raw)
	if strings.TrimSpace(p.text[:start]) == "" && strings.TrimSpace(p.text[end:]) == "" {
		slot.shape.whole, slot.Raw, slot.start, slot.end = true, p.text, 0, len(p.text)
		return slot
	}
	lines := p.lineIndex()
	before := lines.before(start, separators)
	slot.shape.lead.section, slot.shape.gap = lines.lines[lines.lineAt(start)].section, before
	if spans := wordSpans(before); len(spans) > 0 {
		last := spans[len(spans)-1]
		slot.shape.lead.word, slot.shape.gap = before[last[0]:last[1]], before[last[1]:]
	}
	onLine := lines.before(start, "")
	if after := lines.after(end, ""); strings.TrimSpace(after) != "" {
		slot.shape.stop = after[:1]
	} else if at := strings.LastIndexAny(onLine, separators); at >= 0 {
		slot.shape.stop = onLine[at : at+1] // It is last in a list only for now.
	}
	return slot
}

// Normal gives text as Slot.Text has it.
func Normal(text string) string {
	text = strings.TrimSpace(text)
	if !isPEM(text) {
		return text
	}
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = strings.TrimSpace(line)
	}
	return strings.Join(lines, "\n")
}

func isPEM(text string) bool { return strings.HasPrefix(text, "-----BEGIN ") }

// Slots joins the words that one value fills, given by their sorted indexes, into
// its slots. value is that value's own text, whose ends may be delimiters.
func (t *Text) Slots(id ID, words []int, value string) []Slot {
	var slots []Slot
	for len(words) > 0 {
		slot, taken := t.wholeSlot(words)
		if taken == 0 {
			slot, taken = t.partialSlot(words, value)
		}
		slot.Field = id
		slots, words = append(slots, slot), words[taken:]
	}
	return slots
}

// wholeSlot gives the outermost part that the first words fill, and how many they are.
func (t *Text) wholeSlot(words []int) (slot Slot, taken int) {
	for index := t.words[words[0]].part; index >= 0 && t.fills(words, t.parts[index]); index = t.parts[index].parent {
		p := t.parts[index]
		slot = newSlot(p, index, 0, len(p.text))
		taken, _ = slices.BinarySearch(words, p.endWord)
	}
	return slot, taken
}

// fills reports whether the words include all those of a part that a value could vary.
func (t *Text) fills(words []int, p *part) bool {
	for i := p.firstWord; i < p.endWord; i++ {
		if _, filled := slices.BinarySearch(words, i); !filled && t.couldVary(i) {
			return false
		}
	}
	return true
}

// couldVary is false for a word of punctuation alone, which no probe changes.
func (t *Text) couldVary(index int) bool {
	w := t.words[index]
	return strings.ContainsFunc(t.parts[w.part].text[w.start:w.end], func(character rune) bool {
		return unicode.IsLetter(character) || unicode.IsDigit(character)
	})
}

// partialSlot gives the first run of words on one line, and how many they are.
func (t *Text) partialSlot(words []int, value string) (Slot, int) {
	first := t.words[words[0]]
	p := t.parts[first.part]
	start, end, taken := first.start, first.end, 1
	for next := words[0] + 1; taken < len(words) && next < p.endWord; next++ {
		w := t.words[next]
		if strings.Contains(p.text[end:w.start], "\n") || (next != words[taken] && t.couldVary(next)) {
			break
		}
		if next == words[taken] {
			end, taken = w.end, taken+1
		}
	}
	if value = strings.TrimSpace(value); len(value) > end-start {
		from := max(0, end-len(value))
		if at := strings.Index(p.text[from:min(len(p.text), start+len(value))], value); at >= 0 {
			start, end = from+at, from+at+len(value)
		}
	}
	return newSlot(p, first.part, start, end), taken
}

// find gives the slot that holds text, with a delimiter or an end on each side.
func (t *Text) find(text string) (Slot, bool) {
	if text == "" {
		return Slot{}, false
	}
	for index, p := range t.parts {
		if Normal(p.text) == text {
			return newSlot(p, index, 0, len(p.text)), true
		}
		if p.opened {
			continue
		}
		if start := indexOfWord(p.text, text); start >= 0 {
			return newSlot(p, index, start, start+len(text)), true
		}
	}
	if isPEM(text) {
		for _, w := range t.words {
			if p := t.parts[w.part]; Normal(p.text[w.start:w.end]) == text {
				return newSlot(p, w.part, w.start, w.end), true
			}
		}
	}
	return Slot{}, false
}

func indexOfWord(text, word string) int {
	for from := 0; ; {
		at := strings.Index(text[from:], word)
		if at < 0 {
			return -1
		}
		start, end := from+at, from+at+len(word)
		if (start == 0 || isDelimiter(text[start-1])) && (end == len(text) || isDelimiter(text[end])) {
			return start
		}
		from = start + 1
	}
}

// Holds reports whether text stands in the slot as a whole word.
func (s Slot) Holds(text string) bool {
	if s.Text == text {
		return true
	}
	_, found := Split(s.Raw).find(text)
	return found
}

// slotsLike gives every slot of that shape, whatever stands in it.
func (t *Text) slotsLike(id ID, like shape) []Slot {
	var slots []Slot
	for _, index := range t.partsLabelled(like.label) {
		p := t.parts[index]
		if like.whole {
			slots = append(slots, Slot{Field: id, Text: Normal(p.text), Raw: p.text, shape: like, part: index, end: len(p.text)})
			continue
		}
		for _, afterLead := range p.lineIndex().starts[like.lead] {
			if !strings.HasPrefix(p.text[afterLead:], like.gap) {
				continue
			}
			start := afterLead + len(like.gap)
			end := wordEnd(p.text, start)
			end += len(p.lineIndex().after(end, like.stop))
			slots = append(slots, Slot{Field: id, Text: Normal(p.text[start:end]), Raw: p.text[start:end], shape: like, part: index, start: start, end: end})
		}
	}
	return slots
}

func (t *Text) partsLabelled(label string) []int {
	if t.byLabel == nil {
		t.byLabel = map[string][]int{}
		for index, p := range t.parts {
			t.byLabel[p.label] = append(t.byLabel[p.label], index)
		}
	}
	return t.byLabel[label]
}
