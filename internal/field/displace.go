package field

import "strings"

// Displaces reports whether a slot that has no match may still have taken the place of
// something in the other version of its field: a value has gone, together with
// its setting or from the setting that the slot is in.
func (m *Matcher) Displaces(slot Slot) bool {
	here, there := m.from.index.Words(slot.Field), m.to.index.Words(slot.Field)
	if withoutIndexes(slot.Field.Path) != slot.Field.Path || len(there.words) == 0 {
		return false
	}
	if m.lost[slot.Field] == nil {
		m.lost[slot.Field] = lostSettings(here, there)
	}
	lost := m.lost[slot.Field]
	return lost[wholeSetting] || lost[here.settingAt(slot.part, slot.start)]
}

// wholeSetting stands, among lost settings, for one that is gone with its value.
const wholeSetting = "\x00"

// lostSettings names the settings of there that have a value which here lacks.
func lostSettings(here, there *Text) map[string]bool {
	words, settings := map[string]bool{}, map[string]bool{}
	for _, w := range here.words {
		words[here.parts[w.part].text[w.start:w.end]] = true
		settings[here.settingAt(w.part, w.start)] = true
	}
	lost := map[string]bool{}
	for _, w := range there.words {
		p := there.parts[w.part]
		if words[p.text[w.start:w.end]] || !there.isValue(w) {
			continue
		}
		name := there.settingAt(w.part, w.start)
		lost[name], lost[wholeSetting] = true, lost[wholeSetting] || !settings[name]
	}
	return lost
}

// settingAt names the setting that an offset is in: a document's scalar, or a segment by its first word.
func (t *Text) settingAt(index, offset int) string {
	p := t.parts[index]
	if p.endWord-p.firstWord == 1 || p.opened {
		return p.label
	}
	lines := p.lineIndex()
	segment := strings.TrimLeft(lines.before(offset, separators)+lines.after(offset, separators), delimiters)
	return p.label + lines.lines[lines.lineAt(offset)].section + " " + segment[:wordEnd(segment, 0)]
}

// isValue is false for a key, a heading and a comment.
func (t *Text) isValue(w word) bool {
	p := t.parts[w.part]
	if p.label == keyLabel || p.label == commentLabel {
		return false
	}
	lines := p.lineIndex()
	line := lines.before(w.start, "") + lines.after(w.start, "")
	if strings.HasPrefix(line, "#") || strings.HasPrefix(line, ";") || sectionHeading.MatchString(line) {
		return false
	}
	isFirst := len(wordSpans(lines.before(w.start, separators))) == 0
	isLast := len(wordSpans(lines.after(w.end, separators))) == 0
	return !isFirst || isLast
}
