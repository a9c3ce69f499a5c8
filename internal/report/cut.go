package report

import (
	"math"
	"slices"
	"strings"
)

// This file makes Markdown fit a limit, and says what that cost.

// maxComment is the most that GitHub takes in a comment. It counts characters, of which no text has more than bytes.
const maxComment = 65_536

const (
	cutNotice   = "_The report is cut here to fit. `--verbose` and JSON have all of it._"
	briefNotice = "_The report is cut here and there to fit. Left out: the line diffs of the changes, and most fields of objects that have many. `--verbose` and JSON have all of it._"
	// noticeRoom is enough for a notice with three long names.
	noticeRoom = 600
)

// block is a paragraph, list or table, or with a language a fenced block. It
// stays well formed when it loses its last lines.
type block struct {
	lines    []string
	language string
	isTable  bool
	// about names the part of the report that it belongs to.
	about string
}

func whole(blocks []block) string {
	text, _ := upTo(blocks, math.MaxInt)
	return text
}

// cut gives the first blocks, and a notice that names the others.
func cut(blocks []block, limit int) string {
	heading := len(blocks[0].lines[0]) + len("\n\n\n")
	if limit <= heading+len(cutNotice) {
		text, _ := upTo(blocks, limit)
		return text
	}
	if limit < 4*noticeRoom {
		text, _ := upTo(blocks, limit-len(cutNotice)-2)
		return text + "\n" + cutNotice + "\n"
	}
	text, written := upTo(blocks, limit-noticeRoom)
	var parts []string
	for _, b := range blocks[written:] {
		if b.about != "" && !slices.Contains(parts, b.about) {
			parts = append(parts, b.about)
		}
	}
	const named = 3
	if len(parts) > named+1 {
		parts = append(parts[:named], count(len(parts)-named, "more part"))
	}
	lost := count(strings.Count(whole(blocks), "\n")-strings.Count(text, "\n"), "line")
	notice := cutNotice + " _Left out: " + lost + after(", of ", strings.Join(parts, ", ")) + "._"
	if len(notice)+2 > noticeRoom {
		notice = cutNotice + " _Left out: " + lost + "._"
	}
	return text + "\n" + notice + "\n"
}

// upTo writes whole lines until the next would pass limit, and counts the blocks that it wrote
// in full. A fenced line is cut instead, since one long error may be all there is to say.
func upTo(blocks []block, limit int) (text string, written int) {
	var b strings.Builder
	for i, one := range blocks {
		text := joinLines(one.lines)
		opening, closing := when(b.Len() > 0, "\n"), ""
		if one.language != "" {
			text = shortRuns(text)
			fence := backticks(text, 3)
			opening, closing = opening+fence+one.language+"\n", fence+"\n"
		}
		room := limit - b.Len() - len(opening) - len(closing)
		if len(text) <= room {
			b.WriteString(opening + text + closing)
			continue
		}
		kept := text[:strings.LastIndexByte(text[:max(room, 0)], '\n')+1]
		if kept == "" && one.language == "text" && room > 1 {
			kept = shorten(text, room-1) + "\n"
		}
		// Half a command is worse than none, and a table's header alone is no table.
		if kept != "" && one.language != "sh" && (!one.isTable || strings.Count(kept, "\n") > 1) {
			b.WriteString(opening + kept + closing)
		}
		return b.String(), i
	}
	return b.String(), len(blocks)
}
