package field

import (
	"regexp"
	"strings"
)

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
	now, was := here.census(), there.census()
	lost := map[string]bool{}
	for _, w := range there.words {
		at := setting{key: there.settingAt(w.part, w.start), value: there.parts[w.part].text[w.start:w.end]}
		hasGone := now.byValue[at.value] < was.byValue[at.value] && now.bySetting[at] < was.bySetting[at]
		if !hasGone || !there.isValue(w) {
			continue
		}
		lost[at.key] = true
		if !now.names[at.key] && MayBePassword(at.key, at.value) {
			lost[wholeSetting] = true
		}
	}
	return lost
}

// census counts the words of a text, and names its settings.
type census struct {
	byValue   map[string]int
	bySetting map[setting]int
	names     map[string]bool
}

func (t *Text) census() census {
	c := census{byValue: map[string]int{}, bySetting: map[setting]int{}, names: map[string]bool{}}
	for _, w := range t.words {
		at := setting{key: t.settingAt(w.part, w.start), value: t.parts[w.part].text[w.start:w.end]}
		c.byValue[at.value]++
		c.bySetting[at]++
		c.names[at.key] = true
	}
	return c
}

var (
	switchValue  = regexp.MustCompile(`(?i)^(?:true|false|yes|no|on|off|0|1)$`)
	shortOrHost  = regexp.MustCompile(`^(?:.{0,7}|[a-z\d-]+(?:\.[a-z\d-]+)+(?::\d+)?)$`)
	passwordName = regexp.MustCompile(`(?i)pass|pw|secret|token|key|auth|cred|ur[il]|dsn`)
)

// MayBePassword is for a value of unknown origin that goes with its setting. It is false for
// a switch, and for a short value or a host under a name that does not suggest a password.
func MayBePassword(name, value string) bool {
	return !switchValue.MatchString(value) && (passwordName.MatchString(name) || !shortOrHost.MatchString(value))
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
